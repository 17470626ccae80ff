"""Checks a video file's container before any frame is decoded.

This is needed because decoders silently open a truncated file as a shorter video.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition

from clean_anomaly.errors import InputError
from clean_anomaly.system.limits import check_frame_size, check_length

_DURATION_SLACK_S = 0.5
# PyAV 18 rejects a file whose title is not UTF-8. PyAV 19 accepts it, and has no such argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__[:3] == "18." else {}
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"sidx", b"free", b"skip", b"wide", b"uuid")


@dataclass(frozen=True)
class VideoInfo:
    """Properties of a video that opened.

    Attributes:
        packets: The number of stored frames.
        frame_bytes: The size of one frame, decoded to RGB.
        regular: Whether the file has an index and a duration, and shows every stored frame.
        declared_s: The timestamp at which the file says that it ends.
        damage: The message for a file that is truncated or has lost data.
        is_cut: Whether that is at its end.
    """

    packets: int
    frame_bytes: int
    regular: bool
    declared_s: float = 0
    damage: str | None = None
    is_cut: bool = False


def probe_video(path: Path) -> VideoInfo:
    """Read all of a file's packets, and raise `InputError` if nothing in it can be read."""
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty.")
    cut = None
    if size < (declared := _declared_size(path, size)):
        cut = f"{path} is truncated: it holds {size:,} bytes of at least {declared:,}."
    try:
        with _logged_errors() as errors, open_container(path) as container:
            found = _read_packets(container, path)
    except av.FFmpegError as error:
        raise InputError(cut or f"{path} is damaged or not a video ({error.strerror}).") from error
    if cut:
        return replace(found, damage=cut, is_cut=True)
    # The Matroska demuxer skips damaged data and only logs an error.
    for _, source, message in errors:
        if source.startswith("matroska") and not found.damage:
            return replace(found, damage=f"{path} is truncated or damaged ({message.strip()}).")
    return found


def open_container(
    place: Path | str, kind: str | None = None, timeout_s: float | None = None, **options: str
) -> InputContainer:
    """Open a file, or any other FFmpeg input given as a string, such as a URL or a camera."""
    name = str(place.absolute()) if isinstance(place, Path) else place
    opened: InputContainer = av.open(name, "r", kind, options, timeout=timeout_s, **_ANY_METADATA)
    return opened


def video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """Return the video track that a player would show."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & Disposition.attached_pic:
        raise InputError(f"{path} has no video track.")
    return stream


def _read_packets(container: InputContainer, path: Path) -> VideoInfo:
    stream = video_stream(container, path)
    if stream.codec_context:
        check_frame_size(path, stream.codec_context.width, stream.codec_context.height)
    declared = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg shortens a truncated AVI's duration to fit the file, but keeps its frame count.
        declared = float(stream.frames * stream.time_base)
    regular = declared > 0 and container.format.name not in ("mpegts", "mpeg")
    packets, start, reached = 0, 0, 0.0
    failures: list[av.FFmpegError] = []
    for packet in until_failure(container.demux(), failures):
        time = packet.dts if packet.pts is None else packet.pts
        if time is not None and packet.time_base:
            reached = max(reached, float((time + (packet.duration or 0)) * packet.time_base))
        if packet.size and packet.stream.index == stream.index:
            if packets == 0:
                start = time or 0
                regular &= packet.is_keyframe
            regular &= not packet.is_discard and (time or 0) >= start
            packets += 1
            check_length(path, packets)
    cut = None
    if reached < declared - _DURATION_SLACK_S:
        cut = f"{path} is truncated: it holds {reached:.1f} s of {declared:.1f} s."
    elif failures:
        cut = f"{path} is damaged after {reached:.1f} s ({failures[0].strerror})."
    if packets == 0:
        raise InputError(cut or f"{path} holds no frames.")
    if stream.codec_context is None:
        raise InputError(f"{path} cannot be decoded: it is damaged, or its codec is unknown.")
    frame_bytes = 3 * stream.codec_context.width * stream.codec_context.height
    return VideoInfo(packets, frame_bytes, regular, declared, cut, bool(cut))


def until_failure(packets: Iterator[Any], failures: list[av.FFmpegError]) -> Iterator[Any]:
    try:
        yield from packets
    except av.FFmpegError as error:
        failures.append(error)


def _declared_size(path: Path, size: int) -> int:
    """Return the minimum file size implied by an MP4, AVI or TS file's structure, or else 0."""
    with path.open("rb") as file:
        head = file.read(1024)
        if head[:4] == b"RIFF" and head[4:8] != b"\xff" * 4:  # All ones is "unknown".
            return int.from_bytes(head[4:8], "little")
        for offset, packet in ((0, 188), (4, 192)):
            if head[offset::packet][:4] == b"GGGG":  # The sync byte of a transport stream.
                return size + -size % packet
        end = 0
        while file.seek(end) + 8 <= size:
            length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            length = long_length if length == 1 else length
            if kind not in _MP4_BOXES or length == 0:  # 0 is "to the end of the file".
                break
            end += length
            if (needed := end + 8 * (kind == b"moof")) > size:  # A fragment's frames follow it.
                return int(needed)
    return 0


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip_repeated)
