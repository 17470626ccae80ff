"""Cuts a video into segments, each with a clip of 16 frames for the backbones."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, overload

import numpy as np

from clean_anomaly.media.frames import Frame

SEGMENT_FRAMES = 16
LEAD_IN = 4
"""How many samples before its own a clip keeps, so that no motion falls between two clips."""

_TOLERANCE = 0.1  # Of a sample's time. Containers round their timestamps.


class Span(NamedTuple):
    """The frames and the time that a segment covers, and when a stream's first of them came."""

    start_frame: int
    end_frame: int
    start_s: float
    end_s: float
    received: float = 0


@dataclass(frozen=True, eq=False)
class Clip(Sequence[np.ndarray]):
    """16 frames, each (height, width, 3) RGB bytes.

    Attributes:
        frames: The same with their times. Slow video repeats a frame.
        lead_in: The samples just before these, unless the video starts here.
        is_timed: Whether the frames are sampled at even times, and are not just the next 16.
    """

    span: Span
    frames: Sequence[Frame]
    lead_in: Sequence[Frame] = ()
    is_timed: bool = False

    def __len__(self) -> int:
        return len(self.frames)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...

    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...

    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        if isinstance(index, slice):
            return [frame.rgb() for frame in self.frames[index]]
        return self.frames[index].rgb()

    def pairs(self, step: int) -> list[tuple[Frame, Frame]]:
        """Give the pairs of different frames that are `step` samples apart, up to `LEAD_IN`."""
        picked = [*self.lead_in[-step:][:1], *self.frames[::step]]
        return [(before, after) for before, after in pairwise(picked) if before is not after]


class ClipCutter:
    """Cuts frames into segments as they arrive.

    If the last segment is short, its clip is the last 16 samples, because padding would look like a
    frozen image. Only a video of fewer samples is padded, by repeating its last frame.

    Args:
        sample_fps: Each sample is the frame that is shown at its time, so a segment lasts
            `16 / sample_fps` seconds at any frame rate. With `None`, each frame is a sample.
    """

    def __init__(self, sample_fps: float | None) -> None:
        self._rate, self._frames = sample_fps, 0
        self._start_run()

    def _start_run(self) -> None:
        self._samples: deque[Frame] = deque(maxlen=LEAD_IN + SEGMENT_FRAMES)
        self._shown: Frame | None = None
        self._taken, self._edge, self._first = 0, SEGMENT_FRAMES, self._frames
        self._origin_s = self._start_s = self._end_s = self._received = 0.0

    def add(self, frame: Frame) -> list[Clip]:
        """Give the clips that this frame completes."""
        if not self._shown:
            self._origin_s = self._start_s = frame.start_s
        clips = self._sample_up_to(frame.start_s, self._rate) if self._rate else []
        if not self._rate and self._taken == self._edge:
            clips = self._close(frame.start_s)
        if self._first == self._frames:
            self._received = frame.received
        self._frames, self._end_s = self._frames + 1, frame.end_s
        if not self._rate or not self._shown or frame.start_s > self._shown.start_s:
            self._shown = frame  # One that is out of order is counted, but not seen.
        if not self._rate:
            self._sample(self._taken + 1)
        return clips

    def finish(self, end_s: float | None = None) -> list[Clip]:
        """End the video, or its part before a gap. Give the last clip."""
        if not self._shown:
            return []
        end_s = max(self._end_s if end_s is None else end_s, self._start_s)
        if self._rate:
            self._sample(max(1, math.ceil((end_s - self._origin_s) * self._rate - _TOLERANCE)))
        self._sample(SEGMENT_FRAMES)
        clips = self._close(end_s)
        self._start_run()
        return clips

    def _sample_up_to(self, time_s: float, rate: float) -> list[Clip]:
        place, clips = (time_s - self._origin_s) * rate, []
        while place >= self._edge - _TOLERANCE:
            self._sample(self._edge)
            clips += self._close(min(self._origin_s + self._edge / rate, time_s))
        self._sample(math.ceil(place - _TOLERANCE))
        return clips

    def _sample(self, count: int) -> None:
        """Sample the frame that is shown, until there have been `count` samples."""
        if self._shown and count > self._taken:
            self._samples.extend([self._shown] * (count - self._taken))
            self._taken = count

    def _close(self, end_s: float) -> list[Clip]:
        """In very slow video, a segment without a frame of its own becomes part of the next."""
        self._edge += SEGMENT_FRAMES
        if self._first == self._frames:
            return []
        span = Span(self._first, self._frames, self._start_s, end_s, self._received)
        self._first, self._start_s, samples = self._frames, end_s, [*self._samples]
        own, lead_in = samples[-SEGMENT_FRAMES:], samples[:-SEGMENT_FRAMES]
        return [Clip(span, own, lead_in, bool(self._rate))]


def timed_frames(images: Iterable[np.ndarray], fps: float) -> Iterator[Frame]:
    return (Frame(image, n / fps, (n + 1) / fps) for n, image in enumerate(images))
