"""Checks a video file's container before any frame is decoded.

This is needed because decoders silently open a truncated file as a shorter video.
"""

import struct
from collections.abc import Iterator, Sized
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
_TIMED_BY_HEADER = ("mov", "matroska", "avi", "flv", "asf", "mxf")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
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
        needs_index: Whether it is an AVI with a hole, after which only its index has true times.
    """

    packets: int
    frame_bytes: int
    regular: bool
    declared_s: float = 0
    damage: str | None = None
    is_cut: bool = False
    needs_index: bool = False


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
            found = _read_packets(container, path, errors, bool(cut))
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
    place: Any,
    kind: str | None = None,
    timeout_s: float | None = None,
    io_open: Any = None,
    **options: str,
) -> InputContainer:
    """Open a `Path`, a file object, or an FFmpeg input as a string, such as a URL or a camera.

    Args:
        io_open: Opens, in FFmpeg's place, what the input refers to.
    """
    name = str(place.absolute()) if isinstance(place, Path) else place
    opened: InputContainer = av.open(
        name, "r", kind, options, timeout=timeout_s, io_open=io_open, **_ANY_METADATA
    )
    return opened


def video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """Return the video track that a player would show."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & Disposition.attached_pic:
        raise InputError(f"{path} has no video track.")
    return stream


def has_timestamps(container: InputContainer) -> bool:
    """Tell a container from a raw stream, such as a recorder's `.h264`."""
    return av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)


def has_header(container: InputContainer) -> bool:
    """Tell whether a file's duration is its own statement, and not FFmpeg's estimate."""
    return container.format.name.startswith(_TIMED_BY_HEADER)


def _read_packets(
    container: InputContainer, path: Path, errors: Sized, lacks_bytes: bool
) -> VideoInfo:
    stream, kind = video_stream(container, path), container.format.name
    if stream.codec_context:
        check_frame_size(path, stream.codec_context.width, stream.codec_context.height)
    declared = (container.duration or 0) / av.time_base * has_header(container)
    is_indexed = False
    if kind == "avi" and stream.time_base:
        # FFmpeg shortens a truncated AVI's duration to fit the file, but keeps its frame count.
        # That also counts repeats of the last frame, which are not stored, and not in the index.
        index = () if lacks_bytes else stream.index_entries
        is_indexed = len(index) > 1 and stream.frames > 0
        ticks = index[len(index) - 1].timestamp + 1 if is_indexed else stream.frames
        declared = float(ticks * stream.time_base)
    regular = declared > 0
    packets, start, reached, step = 0, 0, 0.0, 0.0
    failures: list[av.FFmpegError] = []
    for packet in until_failure(container.demux(), failures):
        time = packet.dts if packet.pts is None else packet.pts
        if time is not None and packet.time_base:
            end = float((time + (packet.duration or 0)) * packet.time_base)
            if end > reached:
                step, reached = 0 if packet.duration else end - reached, end
        if packet.size and packet.stream.index == stream.index:
            if packets == 0:
                start = time or 0
                regular &= packet.is_keyframe
            regular &= not packet.is_discard and (time or 0) >= start
            packets += 1
            check_length(path, packets)
    origin, cut = float(start * (stream.time_base or 0)), None
    # Matroska need not say how long its last frame is shown, but its demuxer notices a cut.
    if (
        declared
        and reached + step < declared - _DURATION_SLACK_S
        and (errors or "matroska" not in kind)
    ):
        cut = (
            f"{path} is truncated: it holds {reached - origin:.1f} s of {declared - origin:.1f} s."
        )
    elif failures:
        cut = f"{path} is damaged after {max(0, reached - origin):.1f} s ({failures[0].strerror})."
    if packets == 0:
        raise InputError(cut or f"{path} holds no frames.")
    if stream.codec_context is None:
        raise InputError(f"{path} cannot be decoded: it is damaged, or its codec is unknown.")
    frame_bytes = 3 * stream.codec_context.width * stream.codec_context.height
    if cut and is_indexed:  # Its index follows its frames, so it is not cut off.
        hole = f"{path} is damaged: it has lost {declared - reached:.1f} s of {declared:.1f} s."
        return VideoInfo(packets, frame_bytes, regular, declared, hole, needs_index=True)
    return VideoInfo(packets, frame_bytes, regular, declared, cut, bool(cut))


def until_failure(packets: Iterator[Any], failures: list[av.FFmpegError]) -> Iterator[Any]:
    try:
        yield from packets
    except av.FFmpegError as error:
        failures.append(error)


def _declared_size(path: Path, size: int) -> int:
    """Return the minimum file size implied by the structure of MP4, AVI, ASF or TS, or else 0."""
    with path.open("rb") as file:
        head = file.read(1024)
        if head[:4] == b"RIFF" and head[4:8] != b"\xff" * 4:  # All ones is "unknown".
            end = 0
            while file.seek(end) < size and (chunk := file.read(8))[:4] == b"RIFF":  # One a GB.
                end += 8 + int.from_bytes(chunk[4:], "little")
            return end - 8  # Some programs count the chunk's own header.
        if (place := head.find(_ASF_PROPERTIES)) > 0 and head[place + 88 : place + 89] == b"\2":
            return int.from_bytes(head[place + 40 : place + 48], "little")  # It is no broadcast.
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
