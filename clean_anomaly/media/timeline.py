"""When a video's segments are shown, and where it has gaps or sees nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from clean_anomaly.media.blind import GRID, BlindnessTracker, Sight
from clean_anomaly.media.clips import LEAD_IN, Clip, ClipCutter
from clean_anomaly.media.frames import Frame, Gap

Run = tuple[int, int]
"""A first segment, and the one after the last."""

THUMBNAIL = (16, 12)
_MOST_THUMBNAILS = 128


@dataclass(frozen=True, eq=False)
class Timeline:
    """Segment `i` covers the frames from `edges[i]` and the time from `seconds[i]`, up to the next.

    A segment before a gap ends where the gap starts.

    Attributes:
        origin_s: The first frame's timestamp in the file, from which `seconds` count.
        sight: Each segment's `Sight`, if the pictures have been seen.
        is_timed: Whether the segments were cut by time. Only then are blind ones left unscored.
        thumbnails: (steps, 12, 16) grey levels, evenly spaced over the video.
        is_stamped: Whether the times come from the file's timestamps, and not from a frame rate.
    """

    edges: np.ndarray
    seconds: np.ndarray
    origin_s: float = 0
    gaps: tuple[Gap, ...] = ()
    sight: np.ndarray | None = None
    is_timed: bool = False
    thumbnails: np.ndarray | None = field(default=None, repr=False)
    is_stamped: bool = True

    @property
    def ends(self) -> np.ndarray:
        """When each segment ends."""
        ends = self.seconds[1:].astype(float)
        for gap in reversed(self.gaps):
            if gap.segment:
                ends[gap.segment - 1] = min(gap.start_s, ends[gap.segment - 1])
        return ends

    @property
    def fps(self) -> float:
        return float(
            (self.edges[-1] - self.edges[0]) / ((self.ends - self.seconds[:-1]).sum() or 1)
        )

    @property
    def seen_s(self) -> float:
        """How long the `seen_runs` last."""
        ends = self.ends
        return float(sum(ends[last - 1] - self.seconds[first] for first, last in self.seen_runs()))

    @property
    def damage(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.is_damage]

    def runs(self, *states: Sight) -> list[Run]:
        """Give the stretches without a gap that are in one of `states`, or in any."""
        count = len(self.edges) - 1
        cuts = {0, count, *(gap.segment for gap in self.gaps)}
        if not states:
            return [*pairwise(sorted(cuts))]
        inside = np.isin(np.zeros(count, np.uint8) if self.sight is None else self.sight, states)
        cuts.update((np.flatnonzero(np.diff(inside)) + 1).tolist())
        return [(first, last) for first, last in pairwise(sorted(cuts)) if inside[first]]

    def scored_runs(self) -> list[Run]:
        """Give the stretches that a network sees, each as a video of its own."""
        return self.runs(Sight.CLEAR) if self.is_timed else self.runs()

    def seen_runs(self) -> list[Run]:
        """Give the stretches in which there can be an anomaly."""
        return self.runs(Sight.CLEAR) if self.is_timed else self.runs(Sight.CLEAR, Sight.FADE)

    def cut(self, first: int, last: int) -> Self:
        return replace(
            self,
            edges=self.edges[first : last + 1],
            seconds=np.append(self.seconds[first:last], self.ends[last - 1]),
            gaps=tuple(
                gap._replace(segment=gap.segment - first)
                for gap in self.gaps
                if first < gap.segment < last
            ),
            sight=None if self.sight is None else self.sight[first:last],
        )

    def stretched(self, factor: float) -> Self:
        gaps = (g._replace(start_s=g.start_s * factor, end_s=g.end_s * factor) for g in self.gaps)
        return replace(self, seconds=self.seconds * factor, gaps=tuple(gaps))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if v is not None}
        arrays["gaps"] = np.array([[*map(str, gap)] for gap in self.gaps], str)
        with path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            parts = {name: part if part.ndim else part.item() for name, part in stored.items()}
        gaps = (Gap(float(a), float(b), cause, int(n)) for a, b, cause, n in parts["gaps"].tolist())
        parts["gaps"] = tuple(gaps)
        return cls(**parts)


class TimelineBuilder:
    """Cuts a video's frames into clips, and keeps their timeline."""

    def __init__(self, sample_fps: float | None) -> None:
        self._cutter, self._blindness = ClipCutter(sample_fps), BlindnessTracker()
        self._is_timed = bool(sample_fps)
        self._edges, self._seconds, self._end_s = [0], list[float](), 0.0
        self._gaps: list[Gap] = []
        self._sight: list[Sight] = []
        self._thumbnails = Thumbnails()

    def clips(self, items: Iterable[Frame | Gap]) -> Iterator[Clip]:
        for item in items:
            if isinstance(item, Frame):
                yield from map(self._note, self._cutter.add(item))
            else:
                yield from self._finish(item.start_s)
                self._gaps.append(item._replace(segment=len(self._seconds)))
        yield from self._finish(None)

    def timeline(self, origin_s: float = 0) -> Timeline:
        return Timeline(
            np.array(self._edges),
            np.array([*self._seconds, self._end_s]),
            origin_s,
            tuple(self._gaps),
            np.array(self._sight, np.uint8),
            self._is_timed,
            self._thumbnails.array(),
        )

    def _finish(self, end_s: float | None) -> Iterator[Clip]:
        yield from map(self._note, self._cutter.finish(end_s))
        self._sight += self._blindness.finish()

    def _note(self, clip: Clip) -> Clip:
        self._edges.append(clip.span.end_frame)
        self._seconds.append(clip.span.start_s)
        self._end_s = clip.span.end_s
        self._sight += self._blindness.add(clip)
        self._thumbnails.add(clip)
        return clip


class Thumbnails:
    """Tiny pictures of every fourth sample. In a long video, each is the mean of several."""

    def __init__(self) -> None:
        self._sums: list[np.ndarray] = []
        self._each, self._in_last, self._latest_s = 1, 1, -1.0

    def add(self, clip: Clip) -> None:
        # A short last segment's clip starts with frames that have been seen.
        frames = [frame for frame in clip.frames[::LEAD_IN] if frame.start_s > self._latest_s]
        for frame in frames:
            grey, self._latest_s = frame.grey(GRID).astype(np.float32), frame.start_s
            if self._in_last == self._each and len(self._sums) == _MOST_THUMBNAILS:
                self._sums = [*map(np.add, self._sums[::2], self._sums[1::2])]
                self._each = self._in_last = 2 * self._each
            if self._in_last == self._each:
                self._sums.append(np.zeros(THUMBNAIL[::-1], np.float32))
                self._in_last = 0
            self._sums[-1] += cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_AREA)
            self._in_last += 1

    def array(self) -> np.ndarray:
        counts = np.array([self._each] * (len(self._sums) - 1) + [self._in_last], np.float32)
        return np.asarray(np.stack(self._sums) / counts[:, None, None], np.float16)
