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
        _check_whole(path)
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


def _check_whole(path: Path) -> None:
    """Refuse a cut-off file, which decord would open as a shorter video."""
    with av.open(str(path.absolute()), metadata_errors="ignore") as container:
        if not container.streams.video:
            raise InputError(f"{path} has no video track.")
        stream = container.streams.video[0]
        declared = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:
            # FFmpeg shortens a cut-off AVI's duration to fit the file, but keeps its frame count.
            declared = float(stream.frames * stream.time_base)
        reached = 0.0
        for packet in container.demux():
            time = packet.dts if packet.pts is None else packet.pts
            if time is not None and packet.time_base:
                reached = max(reached, float((time + (packet.duration or 0)) * packet.time_base))
    if reached < declared - _DURATION_SLACK_S:
        raise InputError(f"{path} is cut off: it holds {reached:.1f} s of {declared:.1f} s.")
