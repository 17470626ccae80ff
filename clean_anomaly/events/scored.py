"""A video with what a detector made of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clean_anomaly.data.video import Video
from clean_anomaly.events.boxes import hot_box
from clean_anomaly.events.rule import Event, EventRule, Notice
from clean_anomaly.media.blind import Sight
from clean_anomaly.media.frames import Gap
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.system.plurals import counted


@dataclass(frozen=True, eq=False, repr=False)
class ScoredVideo:
    """Score `i` covers the frames from `edges[i]` and the time from `seconds[i]`, up to the next.

    Attributes:
        logits: The scores before the sigmoid, if they are known. Metrics rank by these, because
            large ones all round to a score of 1.
        runs: A violence model's (5, shots) scores. The last row is `scores`.
        heatmaps: (segments, rows, columns) scores. `None` for a model without regions.
        is_new_scene: Whether it shows a scene unlike any that the model was trained on.
        is_out_of_fold: Whether it is a training video, scored by a model that had not seen it.

    >>> from pathlib import Path
    >>> scores, edges = np.array([0.1, 0.9, 0.8]), np.array([0, 16, 32, 48])
    >>> video = Video("gate", Path("gate.mp4"), anomalous=False)
    >>> ScoredVideo(video, scores, Timeline(edges, edges / 16), EventRule(0.5)).events
    [Event(start_s=1.0, end_s=3.0, peak_score=0.9, kind='anomaly', box=None)]
    """

    video: Video
    scores: np.ndarray
    timeline: Timeline
    rule: EventRule
    logits: np.ndarray | None = None
    runs: np.ndarray | None = None
    heatmaps: np.ndarray | None = None
    is_new_scene: bool = False
    is_out_of_fold: bool = False

    def __repr__(self) -> str:
        counts = counted(len(self.scores), "segment"), counted(len(self.events), "event")
        return f"<ScoredVideo {self.video.name!r}: {', '.join(counts)}>"

    @property
    def frame_scores(self) -> np.ndarray:
        """Each frame has the score of its segment."""
        return np.repeat(self.scores, np.diff(self.edges))

    @property
    def frame_labels(self) -> np.ndarray | None:
        """Whether each frame is anomalous. `None` unless the video's dataset says."""
        if not self.video.split or (self.video.anomalous and not self.video.intervals):
            return None
        labels = np.zeros(self.frames, bool)
        for start, end in self.video.intervals:
            labels[start:end] = True
        return labels

    @property
    def edges(self) -> np.ndarray:
        return self.timeline.edges

    @property
    def seconds(self) -> np.ndarray:
        return self.timeline.seconds

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """The stretches without video. A segment before one ends where the gap starts."""
        return self.timeline.gaps

    @property
    def frames(self) -> int:
        return int(self.edges[-1])

    @cached_property
    def notices(self) -> list[Notice]:
        """Give the end of each anomaly and each camera fault, in the order of time."""
        timeline, found = self.timeline, list[Notice]()
        starts, ends = timeline.seconds, timeline.ends
        # A video that is shorter than the shortest event may be one as a whole.
        rule = replace(self.rule, shortest_s=min(self.rule.shortest_s, ends[-1] - starts[0]))
        for first, last in timeline.seen_runs():
            seconds = np.append(starts[first:last], ends[last - 1])
            found += map(self._with_box, rule.find(self.scores[first:last], seconds, first))
        for first, last in timeline.runs(Sight.BLANK, Sight.FROZEN):
            fault = Event(float(starts[first]), float(ends[last - 1]), 0.0, "camera_fault")
            found.append(Notice("end", fault, (first, last)))
        return sorted(found, key=lambda notice: notice.span)

    def peak_of(self, first: int, last: int) -> int:
        return first + int(self.scores[first:last].argmax())

    def _with_box(self, notice: Notice) -> Notice:
        if self.heatmaps is None:
            return notice
        box = hot_box(self.heatmaps[self.peak_of(*notice.span)])
        return notice._replace(event=notice.event._replace(box=box))

    @property
    def events(self) -> list[Event]:
        return [notice.event for notice in self.notices]

    @property
    def anomalies(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.event.kind == "anomaly"]

    def to(self, *_: object, **__: object) -> "ScoredVideo":
        """Lightning moves predictions to the CPU, where these arrays are already."""
        return self

    def time_of(self, frame: float) -> float:
        edges, ends = self.edges, self._ends
        segment = np.clip(np.searchsorted(edges, frame, "right") - 1, 0, len(ends) - 1)
        times = self.seconds[segment], ends[segment]
        return float(np.interp(frame, edges[segment : segment + 2], times))

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.timeline.ends
