"""Videos to frames, and frames to clips."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import torch  # noqa: F401  decord can crash a process in which it loads before torch.

# isort: split
import decord
from av.container import InputContainer

from clean_anomaly.errors import InputError
from clean_anomaly.media.files import frame_files

SEGMENT_FRAMES = 16
_DURATION_SLACK_S = 0.5


@dataclass(frozen=True)
class Frames:
    """A video's length, and its frames as (height, width, 3) RGB bytes, decoded on demand."""

    count: int
    images: Iterator[np.ndarray]


def open_frames(path: Path) -> Frames:
    """Open a video file or a folder of numbered frames."""
    if path.is_dir():
        files = frame_files(path)
        if not files:
            raise InputError(f"{path} holds no numbered frames.")
        return Frames(len(files), _read_images(files))
    try:
        if not _survey(path):
            count = sum(1 for _ in _decode_with_av(path))
            if not count:
                raise InputError(f"{path} holds no frames.")
            return Frames(count, map(_upright, _decode_with_av(path)))
        reader = decord.VideoReader(str(path))
    except (av.FFmpegError, decord.DECORDError, RuntimeError) as error:
        raise InputError(f"{path} is empty, damaged or not a video.") from error
    return Frames(len(reader), _decode(reader, path))


def clips(images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield a (16, height, width, 3) clip for each segment.

    A short last segment is seen through the video's last 16 frames, because padding would look
    like a freeze. Only a video under 16 frames repeats its last one.
    """
    window: deque[np.ndarray] = deque(maxlen=SEGMENT_FRAMES)
    count = 0
    for count, image in enumerate(images, start=1):
        window.append(image)
        if count % SEGMENT_FRAMES == 0:
            yield np.stack(window)
    if count % SEGMENT_FRAMES:
        yield np.stack([*window, *[window[-1]] * (SEGMENT_FRAMES - len(window))])


def _decode(reader: decord.VideoReader, path: Path) -> Iterator[np.ndarray]:
    for number in range(len(reader)):
        try:
            yield reader.next().asnumpy()
        except (decord.DECORDError, StopIteration) as error:
            raise InputError(f"{path} cannot be decoded from frame {number:,} on.") from error


def _decode_with_av(path: Path) -> Iterator[av.VideoFrame]:
    with _open(path) as container:
        yield from container.decode(video=0)


def _upright(frame: av.VideoFrame) -> np.ndarray:
    return np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))


def _read_images(files: list[Path]) -> Iterator[np.ndarray]:
    shape = None
    for file in files:
        encoded = np.fromfile(file, np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB) if encoded.size else None
        if image is None:
            raise InputError(f"{file} is empty, damaged or not an image.")
        shape = shape or image.shape
        if image.shape != shape:
            raise InputError(f"{file} has another size than {files[0].name}.")
        yield image


def _open(path: Path) -> InputContainer:
    return av.open(str(path.absolute()), metadata_errors="ignore")


def _survey(path: Path) -> bool:
    """Refuse a cut-off file, and tell whether decord reads this one right.

    decord opens a cut-off file as a shorter video. It can lose the first frames of a stream
    without an index, and it counts the frames that a trimmed MP4 hides. It reports none of this.
    """
    with _open(path) as container:
        suits_decord = container.format.name not in ("mpegts", "mpeg")
        if not container.streams.video:
            raise InputError(f"{path} has no video track.")
        stream = container.streams.video[0]
        declared = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:
            # FFmpeg shortens a cut-off AVI's duration to fit the file, but keeps its frame count.
            declared = float(stream.frames * stream.time_base)
        reached = 0.0
        for packet in container.demux():
            if packet.is_discard and packet.stream.index == stream.index:
                suits_decord = False
            time = packet.dts if packet.pts is None else packet.pts
            if time is not None and packet.time_base:
                reached = max(reached, float((time + (packet.duration or 0)) * packet.time_base))
    if reached < declared - _DURATION_SLACK_S:
        raise InputError(f"{path} is cut off: it holds {reached:.1f} s of {declared:.1f} s.")
    return suits_decord
