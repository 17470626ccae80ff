"""Decodes videos. Decoders can hang or crash, so tasks call this through a `WorkerProcess`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.media.clock import DEFAULT_FPS, frame_step, read_timestamps
from clean_anomaly.media.frame_folders import frame_files, is_frames
from clean_anomaly.media.frames import Frame, Gap, damage_text
from clean_anomaly.media.gaps import FrameClock, stamp_of
from clean_anomaly.media.length import refuse_too_long
from clean_anomaly.media.probe import (
    VideoInfo,
    has_timestamps,
    open_container,
    probe_video,
    video_stream,
)
from clean_anomaly.system.limits import check_frame_size, check_length

# decord decodes ahead of a slow reader without limit, and so may hold a whole video in memory.
_MAX_BYTES_FOR_DECORD = 256 << 20
_EMPTY_PACKETS = 2  # Codec delay can leave the first or last packets without a frame.


@dataclass
class VideoReader:
    """All of a video file or a folder of frames that decodes, with the gaps between.

    Args:
        fps: The rate of a folder's frames, and of a raw stream that declares none.
        as_rgb: Whether every frame is needed as RGB. If not, each is converted on demand.

    Attributes:
        stored: The number of frames in the file.
        origin_s: The first frame's timestamp, once it has been read.
        is_stamped: Whether it has timestamps, once it has been read.
        damage: What is known to be wrong before decoding, and later what was wrong with a frame.
    """

    path: Path
    threads: int = 1
    fps: float = DEFAULT_FPS
    as_rgb: bool = True

    def __post_init__(self) -> None:
        self.origin_s, path = 0.0, self.path
        self._files = _numbered_frames(path) if is_frames(path) else []
        self.is_stamped = not self._files
        refuse_too_long(path)
        self.info = VideoInfo(len(self._files), 0, True) if self._files else probe_video(path)
        self.stored, self.damage = self.info.packets, self.info.damage

    def __iter__(self) -> Iterator[Frame | Gap]:
        if self._files:
            yield from self._from_images()
            return
        # If a file is not `regular`, decord can silently drop the first frames or count hidden
        # ones. It also converts every frame, and rejects paths that are not UTF-8.
        info, done = self.info, 0
        is_small = info.packets * info.frame_bytes <= _MAX_BYTES_FOR_DECORD
        suits_decord = self.as_rgb and info.regular and is_small and not info.damage
        if suits_decord and str(self.path.absolute()).isprintable():
            for frame in self._with_decord():
                done += 1
                yield frame
            if done == info.packets:
                return
        for item in self.with_av():  # It goes on where decord has stopped.
            if done:
                done -= isinstance(item, Frame)
            else:
                yield item

    def _with_decord(self) -> Iterator[Frame]:
        """Stop at the first frame that does not decode."""
        import decord  # Lazy import: loading decord before torch can crash the process.

        stamps = read_timestamps(self.path)
        self.origin_s = stamps.origin
        errors = (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError, StopIteration)
        if not stamps.is_even:
            return  # Only PyAV can tell whether frames are lost or hidden there.
        try:
            # By default, decord replaces any number of corrupt frames with copies of other frames.
            name = str(self.path.absolute())
            reader = decord.VideoReader(name, num_threads=self.threads, fault_tol=1e-12)
            for number in range(self.stored):
                image = reader.next().asnumpy()
                # At some widths, such as 144, decord gives each row's padding as more channels.
                height, width = image.shape[:2]
                rows = np.ascontiguousarray(image.reshape(height, -1)[:, : 3 * width])
                start_s, end_s = stamps.at(number), stamps.at(number + 1)
                yield Frame(rows.reshape(height, width, 3), start_s, end_s)
        except errors:
            return

    def with_av(self) -> Iterator[Frame | Gap]:
        """Decode a file with PyAV, which unlike decord is safe beside torch and holds one frame."""
        info, size, is_damaged = self.info, None, False
        flags = {"fflags": "+sortdts"} if info.needs_index else {}
        with open_container(self.path, None, None, **flags) as container:
            stream = video_stream(container, self.path)
            stream.codec_context.thread_count = self.threads
            if info.regular and not info.damage:  # These threads would report damage late.
                stream.thread_type = "AUTO"
            clock = FrameClock(frame_step(container, self.path, self.fps))
            self.is_stamped = has_timestamps(container)
            clock.holes_are_lost = bool(info.damage) and not info.is_cut
            for picture in _pictures(container, stream, clock):
                stamp = stamp_of(picture, stream.time_base, container.format.name)
                gap, start_s = clock.place(stamp if self.is_stamped else None)
                size, self.origin_s = size or (picture.width, picture.height), clock.origin_s
                if gap:
                    is_damaged |= gap.is_damage
                    yield gap
                frame = Frame(picture, start_s, clock.end_s, size)
                yield Frame(frame.rgb(), start_s, frame.end_s) if self.as_rgb else frame
        if not size:
            cause = "cannot be decoded: it is damaged, or its codec is unknown."
            raise InputError(self.damage or f"{self.path} {cause}")
        end_s = clock.end_s
        if info.is_cut or (info.damage and not is_damaged):
            yield Gap(end_s, max(end_s, info.declared_s - clock.origin_s), "cut")
        elif clock.has_unplaced_damage or clock.undecoded > _EMPTY_PACKETS:
            yield Gap(end_s, end_s + clock.undecoded * clock.usual_s, "lost")

    def _from_images(self) -> Iterator[Frame | Gap]:
        shape, shown = None, 0  # The frames before `shown` have been given, or named as lost.
        for number, file in enumerate(self._files):
            try:
                image = read_image(file)
            except UnreadableImageError as error:
                self.damage = self.damage or str(error)
                continue
            shape = shape or image.shape
            if image.shape != shape:
                raise InputError(f"{file} has another size than {self._files[0].name}.")
            if number > shown:
                yield Gap(shown / self.fps, number / self.fps, "lost")
            shown = number + 1
            yield Frame(image, number / self.fps, shown / self.fps)
        if not shape:
            raise InputError(self.damage)
        if shown < self.stored:
            yield Gap(shown / self.fps, self.stored / self.fps, "lost")


@dataclass(frozen=True)
class Frames:
    """An intact video's frames as upright (height, width, 3) RGB bytes, decoded on demand.

    Attributes:
        stored: The number of frames in the file.
        all_shown: Whether `images` yields each stored frame once, except up to `_EMPTY_PACKETS`.
    """

    stored: int
    all_shown: bool
    images: Iterator[np.ndarray]


def open_frames(path: Path, threads: int = 1) -> Frames:
    """Open a video file or a folder of numbered frames, and refuse one that is damaged."""
    reader = VideoReader(path, threads)
    if reader.damage:
        raise InputError(reader.damage)

    def images() -> Iterator[np.ndarray]:
        for item in reader:
            if isinstance(item, Frame):
                yield item.rgb()
            elif item.is_damage:
                raise InputError(reader.damage or damage_text(path, [item]))

    return Frames(reader.stored, reader.info.regular, images())


def count_frames(path: Path) -> Iterator[int]:
    """Yield increasing frame counts, the last being the video's length. Decode only if needed."""
    frames, stamps = open_frames(path), read_timestamps(path)
    # A codec's hidden frames lie closer to the next than those that are shown.
    if frames.all_shown and (np.diff(stamps.times) > stamps.step / 2).all():
        yield frames.stored
    else:
        yield from (count for count, _ in enumerate(frames.images, start=1))


class UnreadableImageError(InputError):
    pass


def read_image(file: Path) -> np.ndarray:
    encoded = np.fromfile(file, np.uint8)
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB) if encoded.size else None
    if image is None:
        raise UnreadableImageError(f"{file} is empty, truncated or not an image.")
    check_frame_size(file, *image.shape[1::-1])
    return image


def _numbered_frames(folder: Path) -> list[Path]:
    if not (files := frame_files(folder)):
        raise InputError(f"{folder} holds no numbered frames.")
    check_length(folder, len(files))
    return files


def _pictures(
    container: av.container.InputContainer, stream: av.VideoStream, clock: FrameClock
) -> Iterator[av.VideoFrame]:
    """Decode all that can be, and tell `clock` of the rest. A recording may start in mid-frame."""
    started, codec = False, stream.codec_context
    try:
        for packet in container.demux(stream):
            if packet.size:
                if started := started or packet.is_keyframe:
                    clock.expect(packet)
                try:
                    yield from codec.decode(packet)
                except av.FFmpegError:
                    if started:
                        clock.damage()
    except av.FFmpegError:
        clock.damage()
    try:
        yield from codec.decode(None)
    except av.FFmpegError:
        clock.damage()
