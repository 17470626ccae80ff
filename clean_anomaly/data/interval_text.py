"""Reads a manifest's intervals, which are frames such as `60-180` or times such as `0:02-0:07`."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import av
import numpy as np

from clean_anomaly.data.names import is_video
from clean_anomaly.data.tables import Line
from clean_anomaly.data.video import Interval
from clean_anomaly.errors import InputError
from clean_anomaly.media.clock import DEFAULT_FPS, Timestamps, read_timestamps, usual_rate
from clean_anomaly.system.plurals import counted

log = logging.getLogger(__name__)

_TIME = r"\d+(?::[0-5]\d){1,2}(?:\.\d+)?|\d+(?:\.\d+)? ?s"
_TO = r"\s*(?:[-\N{EN DASH}\N{EM DASH}]|to)\s*"
_RANGE = re.compile(rf"(?<![\w:.])(?:({_TIME}){_TO}({_TIME})|(\d+){_TO}(\d+))(?![\w:.])")
_ROUNDING_S = 1  # A player shows whole seconds, so a time may be that far past the end.


class IntervalReader:
    """Turns times into frames by a video's timestamps, or by `fps` if it has no such file."""

    def __init__(self, fps: float | None, videos: Sequence[Path]) -> None:
        self._videos = videos
        self._fps, self._is_given, self._untimed = fps or DEFAULT_FPS, bool(fps), 0

    def read(self, line: Line, text: str, video: Path, frames: int | None) -> list[Interval]:
        if (ranges := _ranges(text)) is None:
            raise line.error(
                f"{text!r} is not a list of intervals. Write frames as 60-180 400-450, or times "
                "as 0:02-1:07.5 or 2s-67.5s."
            )
        clock, intervals = None, []
        for start, end in ranges:
            if start.isdecimal():
                intervals.append((int(start), int(end)))
                continue
            clock = clock or self._clock(video)
            first, last = (clock.frames_before(_seconds(time)) for time in (start, end))
            length = frames or (len(clock.times) if clock.is_stamped else last)
            is_rounded = first < length < last and _seconds(end) < clock.at(length) + _ROUNDING_S
            last = max(last, first + (_seconds(start) < _seconds(end)))
            intervals.append((first, length if is_rounded else last))
        return intervals

    def note_assumed_rate(self) -> None:
        if self._untimed and not self._is_given:
            log.warning(
                f"The intervals of {counted(self._untimed, 'video')} are times, but there is no "
                f"video file. They are taken at {self._fps:g} frames a second. dataset.fps sets "
                "another rate."
            )

    @cached_property
    def _undeclared_fps(self) -> float:
        return self._fps if self._is_given else usual_rate([*filter(is_video, self._videos)])

    def _clock(self, video: Path) -> Timestamps:
        with suppress(av.FFmpegError, OSError, InputError):  # Decoding it names the fault.
            if is_video(video):
                return read_timestamps(video, self._undeclared_fps)
        self._untimed += 1
        return Timestamps(0, np.zeros(1), 1 / self._fps)


def continues_intervals(text: str, following: str) -> bool:
    """Tell whether a cell holds intervals like the one before it, as after a stray comma."""
    if not (_ranges(text) and (more := _ranges(following))):
        return False
    start, end = more[0]
    # A group or a date such as 01-02 or 2024-03 is no interval.
    return _seconds(start) < _seconds(end) and not re.fullmatch(r"0\d+", start)


def _ranges(text: str) -> list[tuple[str, str]] | None:
    if re.search(r"[^\s,;|]", _RANGE.sub("", text)):
        return None
    return [(a or c, b or d) for a, b, c, d in _RANGE.findall(text)]


def _seconds(time: str) -> float:
    parts = reversed(time.rstrip("s ").split(":"))
    return sum(float(part) * 60.0**place for place, part in enumerate(parts))
