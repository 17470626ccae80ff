"""Refuses a video that is past the length limit, without reading all of it."""

import io
from contextlib import suppress
from itertools import islice
from pathlib import Path

import av

from clean_anomaly.errors import InputError
from clean_anomaly.media.probe import has_header, open_container, until_failure, video_stream
from clean_anomaly.system import limits

_LEAST_FRAME_BYTES = 4
_FIRST_PACKETS = 500
_SAMPLES, _SAMPLE_BYTES = 16, 1 << 18


def refuse_too_long(path: Path) -> None:
    """Go by an estimate. A file that it lets through is still counted when it is read."""
    frames = 0.0
    if path.is_file() and path.stat().st_size > _LEAST_FRAME_BYTES * limits.MAX_FRAMES:
        with suppress(av.FFmpegError, OSError, InputError):  # Reading it names the fault.
            frames = _estimated_frames(path, path.stat().st_size)
    limits.check_length(path, round(frames))


def _estimated_frames(path: Path, size: int) -> float:
    with open_container(path) as container:
        stream, kind = video_stream(container, path), container.format.name
        if kind.startswith("mov") and stream.frames > limits.MAX_FRAMES:
            return stream.frames
        packets = [*islice((p for p in container.demux(stream) if p.size), _FIRST_PACKETS)]
        if len(packets) < _FIRST_PACKETS:
            return 0
        # A clock that jumps makes a short file seem long, so its bytes must agree.
        if size * len(packets) / sum(packet.size for packet in packets) < limits.MAX_FRAMES / 2:
            return 0
        if not has_header(container):
            return _sampled_frames(path, size, kind)
        # Frames are stored out of order, but not far.
        times = sorted(time for p in packets if (time := p.dts if p.pts is None else p.pts))[:-16]
        if not (times and stream.time_base and times[-1] > times[0]):
            return 0
        rate = (len(times) - 1) / float((times[-1] - times[0]) * stream.time_base)
        return rate * (container.duration or 0) / av.time_base


def _sampled_frames(path: Path, size: int, kind: str) -> float:
    """Count the frames in evenly spaced pieces of a file that can be read from any place."""
    frames = read = 0
    with path.open("rb") as file:
        for number in range(_SAMPLES):
            file.seek(size * number // _SAMPLES)
            piece = file.read(_SAMPLE_BYTES)
            with suppress(av.FFmpegError), av.open(io.BytesIO(piece), "r", kind) as container:
                for stream in container.streams.video[:1]:
                    packets = until_failure(container.demux(stream), [])
                    frames += max(0, sum(packet.size > 0 for packet in packets) - 1)
                    read += len(piece)
    return frames * size / max(read, 1)
