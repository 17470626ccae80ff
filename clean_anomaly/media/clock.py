"""When each frame of a video is shown."""

import logging
import math
import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from clean_anomaly.errors import InputError
from clean_anomaly.media.files import CONTAINER_EXTENSIONS, extension
from clean_anomaly.media.frame_folders import is_frames
from clean_anomaly.media.frames import Gap
from clean_anomaly.media.gaps import is_pause
from clean_anomaly.media.probe import (
    has_header,
    has_timestamps,
    open_container,
    until_failure,
    video_stream,
)
from clean_anomaly.media.timeline import Timeline

log = logging.getLogger(__name__)

_NAMED = 10
_SAMPLED_FILES = 15
DEFAULT_FPS = 25
"""Used for folders of frames, and for files that declare no frame rate."""


@dataclass(frozen=True)
class Timestamps:
    """A video's timestamps.

    Attributes:
        origin: The first frame's timestamp in the file, used to align the audio.
        times: Seconds from the first frame. Frames beyond these follow at intervals of `step`.
    """

    origin: float
    times: np.ndarray
    step: float

    @property
    def is_stamped(self) -> bool:
        return len(self.times) > 1

    @property
    def is_even(self) -> bool:
        """Whether no frame seems to be lost, hidden or shown for longer."""
        return not (np.abs(np.diff(self.times) - self.step) > self.step / 2).any()

    def frames_before(self, seconds: float) -> int:
        """Count the frames that start before a time."""
        seconds -= self.step / 100
        beyond = math.ceil((seconds - self.times[-1]) / self.step) - 1
        return int(np.searchsorted(self.times, seconds)) + max(0, beyond)

    def at(self, frame: int) -> float:
        known = min(frame, len(self.times) - 1)
        return float(self.times[known] + (frame - known) * self.step)


def may_lack_rate(path: Path) -> bool:
    """Tell whether a video's times can depend on the `fps` setting."""
    return extension(path.name) not in CONTAINER_EXTENSIONS or is_frames(path)


def lacks_timestamps(path: Path) -> bool:
    """Tell whether a video that has been read before is frames or a raw stream."""
    if not may_lack_rate(path) or is_frames(path):
        return is_frames(path)
    with open_container(path) as container:
        return not has_timestamps(container)


def note_assumed_rates(rates: Mapping[Path, float], hint: str = "") -> None:
    """Say at which rates the videos without timestamps are taken."""
    names = defaultdict(list)
    for path, rate in rates.items():
        names[f"{rate:.4g}"].append(path.absolute().name)
    for text, own in names.items():
        named = ", ".join(own[:_NAMED]) + f" and {len(own) - _NAMED:,} more" * (len(own) > _NAMED)
        log.warning(f"No timestamps, so {text} frames a second are assumed: {named}.{hint}")


def frame_step(container: InputContainer, path: Path, fps: float) -> float:
    """Give the time between frames that a file declares. A raw stream may leave it to `fps`."""
    stream = video_stream(container, path)
    if not _declares_rate(container, stream) and may_lack_rate(path):
        return 1 / fps
    return 1 / float(stream.guessed_rate or DEFAULT_FPS)


def usual_rate(videos: Sequence[Path]) -> float:
    """Give the rate for those of a dataset's videos that declare none: the median of the others."""
    rates = []
    files = sorted(filter(Path.is_file, videos)) if any(map(may_lack_rate, videos)) else []
    for file in files[:: 1 + len(files) // _SAMPLED_FILES]:
        # Decoding it names the fault.
        with suppress(av.FFmpegError, OSError, InputError), open_container(file) as container:
            stream = video_stream(container, file)
            rate = stream.average_rate if has_header(container) else stream.guessed_rate
            if rate and _declares_rate(container, stream):
                rates.append(round(float(rate), 3))
    return statistics.median_low(rates) if rates else DEFAULT_FPS


def _declares_rate(container: InputContainer, stream: av.VideoStream) -> bool:
    return has_timestamps(container) or bool(
        stream.codec_context and stream.codec_context.framerate
    )


def read_timestamps(path: Path, fps: float = DEFAULT_FPS) -> Timestamps:
    """Read the packets' timestamps. If some are missing or they restart, use the frame rate."""
    if is_frames(path):
        return Timestamps(0, np.zeros(1), 1 / fps)
    stamps, usable, started, decoded_at = array("d"), True, False, -math.inf
    with open_container(path) as container:
        stream, step = video_stream(container, path), frame_step(container, path, fps)
        if not has_timestamps(container):
            return Timestamps(0, np.zeros(1), step)
        for packet in until_failure(container.demux(stream), []):
            started |= packet.is_keyframe
            if started and packet.size and not packet.is_discard:
                if packet.dts is not None:
                    usable, decoded_at = usable and packet.dts >= decoded_at, packet.dts
                if packet.pts is None or not packet.time_base:
                    usable = False
                else:
                    stamps.append(float(packet.pts * packet.time_base))
    origin = stamps[0] if stamps else 0
    times = np.sort(stamps) - origin
    times = times[times >= 0]
    if not (usable and len(times) > 1 and (usual := float(np.median(np.diff(times))))):
        return Timestamps(origin, np.zeros(1), step)
    return Timestamps(origin, times, usual)


def timeline_at(path: Path, edges: np.ndarray) -> Iterator[Timeline]:
    """Yield the timeline of segments with these edges, without decoding.

    Such a segment may hold a pause. It then counts only up to the pause.
    """
    try:
        clock = read_timestamps(path)
    except av.FFmpegError as error:
        raise InputError(f"{path} is damaged or not a video ({error.strerror}).") from error
    steps = np.diff(clock.times[: edges[-1]])
    gaps = tuple(
        Gap(clock.at(n) + clock.step, clock.at(n + 1), "pause", int(np.searchsorted(edges, n + 1)))
        for n in np.flatnonzero(is_pause(steps, np.append(clock.step, steps[:-1]))).tolist()
    )
    yield Timeline(edges, np.array([*map(clock.at, edges.tolist())]), clock.origin, gaps)
