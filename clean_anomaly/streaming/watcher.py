"""Scores a camera as it plays, and tells each event as it starts and as it ends."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.events.boxes import hot_box
from clean_anomaly.events.rule import Event, EventRule, EventTracker, Notice
from clean_anomaly.features.scenes import NEW_SCENE, is_new_scene
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.media.blind import BlindnessTracker, Sight
from clean_anomaly.media.clips import SEGMENT_FRAMES, Clip, Span
from clean_anomaly.media.frames import Frame
from clean_anomaly.media.timeline import Thumbnails
from clean_anomaly.streaming.batches import ClipBatcher
from clean_anomaly.streaming.feed import ClipStream, Discontinuity, Outage
from clean_anomaly.streaming.rolling import RollingScorer, Scored

log = logging.getLogger(__name__)

_SCENE_CLIPS = 12  # The scene is compared with the model's after so many clear segments.


class Segment(NamedTuple):
    span: Span
    score: float
    heatmap: np.ndarray | None


class Listener(Protocol):
    def on_score(self, segment: Segment, middle: Frame) -> None: ...

    def on_event(self, notice: Notice, moment: datetime, cause: str | None) -> None:
        """`cause` says what a camera fault is: `blank`, `frozen` or `lost`."""

    def on_break(self) -> None:
        """Called when all frames so far have been scored, and none go on from them."""

    def on_idle(self) -> None:
        """Called at least every few frames, also while none come."""

    def on_end(self) -> None: ...


class Watcher:
    """Keeps as many of a camera's clips at work as the `batcher` takes, and keeps their order.

    Args:
        context: How many segments stand for the whole video, if the network needs that.

    Attributes:
        delay: How many later segments a score waits for.
    """

    def __init__(
        self, stream: ClipStream, model: AnomalyBackend, batcher: ClipBatcher, context: int
    ) -> None:
        self.stream, self._batcher, self._info = stream, batcher, model.info
        self._scorer = RollingScorer(model.network, model.info.scale, context)
        self.delay, self.rule, self.grid = self._scorer.delay, model.alarms.rule, model.network.grid
        self._anomalies = EventTracker(self.rule)
        self._faults, self._fault = EventTracker(EventRule(-1), "camera_fault"), ""
        self._blindness, self._sights = BlindnessTracker(), deque[Sight]()
        self._thumbnails, self._clear_clips = Thumbnails(), 0
        self._clips: deque[tuple[Span, Frame, Future[np.ndarray]]] = deque()
        self._unscored: deque[tuple[Span, Frame, Sight]] = deque()
        self._epoch = 0.0  # The time of day at second 0, by the latest segment.

    def run(self, listener: Listener) -> None:
        """Go on until the stream ends, or is stopped."""
        self._listener, clips = listener, self._clips
        try:
            for item in self.stream.clips(self._info.sample_fps):
                if isinstance(item, Clip):
                    clips.append(
                        (item.span, item.frames[SEGMENT_FRAMES // 2], self._batcher.submit(item))
                    )
                    self._look_at(item)
                elif isinstance(item, Outage):
                    self._tell_outage(item)
                if is_break := isinstance(item, Discontinuity):
                    self._sights += self._blindness.finish()
                while self._sights and (
                    is_break or len(self._sights) > self._batcher.threads or clips[0][2].done()
                ):
                    span, middle, features = clips.popleft()
                    self._add(span, middle, features.result(), self._sights.popleft())
                if is_break:
                    self._take(self._scorer.finish())
                    self._end_events()
                    listener.on_break()
                listener.on_idle()
        finally:
            self._end_events()
            listener.on_end()

    def _look_at(self, clip: Clip) -> None:
        self._sights += (sights := self._blindness.add(clip))
        if sights == [Sight.CLEAR] and self._clear_clips < _SCENE_CLIPS:
            self._thumbnails.add(clip)
            self._clear_clips += 1
            if self._clear_clips == _SCENE_CLIPS and is_new_scene(
                self._thumbnails.array(), self._info.scenes
            ):
                log.warning(f"{self.stream.name} shows {NEW_SCENE}")

    def _add(self, span: Span, middle: Frame, features: np.ndarray, sight: Sight) -> None:
        is_scored = sight == Sight.CLEAR or not self._info.sample_fps
        if not is_scored:
            self._take(self._scorer.finish())
        self._unscored.append((span, middle, sight))
        self._take(self._scorer.add(features) if is_scored else [Scored(0.0)])

    def _take(self, scores: Sequence[Scored]) -> None:
        for score, heatmap in scores:
            if math.isnan(score):
                raise InputError("A score is not a number. Try extraction.precision=float32.")
            span, middle, sight = self._unscored.popleft()
            self._epoch, times = span.received - span.start_s, (span.start_s, span.end_s)
            self._listener.on_score(Segment(span, score, heatmap), middle)
            if sight in (Sight.BLANK, Sight.FROZEN):
                self._fault = sight.name.lower()
                self._tell(self._anomalies.finish() + self._faults.add(*times, 0.0))
            elif sight == Sight.FADE and self._info.sample_fps:
                self._end_events()
            else:
                is_hot = score > self.rule.threshold
                box = hot_box(heatmap) if is_hot and heatmap is not None else None
                self._tell(self._faults.finish() + self._anomalies.add(*times, score, box=box))

    def _end_events(self) -> None:
        self._tell(self._anomalies.finish() + self._faults.finish())

    def _tell_outage(self, outage: Outage) -> None:
        self._epoch, self._fault, end_s = outage.epoch, "lost", outage.end_s
        event = Event(outage.start_s, end_s or outage.start_s, 0.0, "camera_fault")
        self._tell([Notice("start" if end_s is None else "end", event, (0, 0))])

    def _tell(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            seconds = notice.event.end_s if notice.kind == "end" else notice.event.start_s
            cause = self._fault if notice.event.kind == "camera_fault" else None
            moment = datetime.fromtimestamp(self._epoch + seconds, UTC)
            self._listener.on_event(notice, moment, cause)
