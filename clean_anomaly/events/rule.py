"""The rule by which scores become events, for files and streams alike."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from clean_anomaly.events.boxes import Box

Kind = Literal["anomaly", "camera_fault"]


class Event(NamedTuple):
    start_s: float
    end_s: float
    peak_score: float
    kind: Kind = "anomaly"
    box: Box | None = None  # Where it is at its peak, for a model of regions.


class Notice(NamedTuple):
    """An event's `start` or `end`, with its first segment and the one after its last so far."""

    kind: Literal["start", "end"]
    event: Event
    span: tuple[int, int]


@dataclass(frozen=True)
class EventRule:
    """An event is a stretch that scores above `threshold`.

    Attributes:
        gap_s: Stretches that are less than this apart become one.
        shortest_s: What is then still shorter than this is dropped.
    """

    threshold: float
    gap_s: float = 0
    shortest_s: float = 0

    def find(self, scores: np.ndarray, seconds: np.ndarray, first: int = 0) -> list[Notice]:
        """Give the end of each event. Score `i` lasts from `seconds[i]` up to `seconds[i + 1]`.

        Args:
            first: The number of the first segment.
        """
        tracker, above = EventTracker(self, first=first), scores > self.threshold
        # Neighbours on one side of the threshold go to the tracker together, which is quicker.
        edges = np.append(np.flatnonzero(np.diff(above, prepend=~above[0])), len(scores))
        peaks = np.maximum.reduceat(scores, edges[:-1])
        runs = seconds[edges[:-1]], seconds[edges[1:]], peaks, np.diff(edges)
        rows = zip(*(column.tolist() for column in runs), strict=True)
        notices = [notice for row in rows for notice in tracker.add(*row)] + tracker.finish()
        return [notice for notice in notices if notice.kind == "end"]


class EventTracker:
    """Applies a rule while scores arrive. An event starts as soon as it has lasted long enough."""

    def __init__(self, rule: EventRule, kind: Kind = "anomaly", first: int = 0) -> None:
        self._rule, self._kind = rule, kind
        self._open: Notice | None = None
        self._started, self._segments = False, first

    def add(
        self, start_s: float, end_s: float, score: float, segments: int = 1, box: Box | None = None
    ) -> list[Notice]:
        """Take the next segment, or several with their highest score. Give what has happened."""
        first, before = self._segments, self._open
        self._segments += segments
        if score <= self._rule.threshold:
            is_over = before and end_s - before.event.end_s >= self._rule.gap_s
            return self.finish() if is_over else []
        if before:
            box = box if score > before.event.peak_score else before.event.box
            start_s, score = before.event.start_s, max(score, before.event.peak_score)
            first = before.span[0]
        event = Event(start_s, end_s, score, self._kind, box)
        self._open = Notice("start", event, (first, self._segments))
        if self._started or end_s == start_s or end_s - start_s < self._rule.shortest_s:
            return []
        self._started = True
        return [self._open]

    def finish(self) -> list[Notice]:
        """End the event that is under way, as when the video breaks off."""
        ended = [self._open._replace(kind="end")] if self._open and self._started else []
        self._open, self._started = None, False
        return ended
