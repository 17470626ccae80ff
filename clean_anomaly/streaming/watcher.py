"""Scores a stream as it plays, and tells each event as it starts and as it ends."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Protocol

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.events.rule import EventRule, EventTracker, Notice
from clean_anomaly.features.encoder import parallel_batches
from clean_anomaly.features.scenes import NEW_SCENE, is_new_scene
from clean_anomaly.inference.detector import Detector
from clean_anomaly.media.blind import BlindnessTracker, Sight
from clean_anomaly.media.clips import Clip, Span
from clean_anomaly.media.timeline import Thumbnails
from clean_anomaly.streaming.feed import ClipStream, Discontinuity
from clean_anomaly.streaming.rolling import RollingScorer, Scored

log = logging.getLogger(__name__)

_SCENE_CLIPS = 12  # The scene is compared with the model's after so many clear segments.


class Listener(Protocol):
    def on_score(self, span: Span, score: float) -> None: ...

    def on_event(self, notice: Notice, moment: datetime) -> None: ...

    def on_idle(self) -> None:
        """Called at least every few frames, also while none come."""


class Watcher:
    """Works on as many clips at once as the device takes, and keeps their order.

    Args:
        context: How many segments stand for the whole video, if the network needs that.

    Attributes:
        delay: How many later segments a score waits for.
    """

    def __init__(self, detector: Detector, context: int) -> None:
        backend = detector.anomaly_backend("Watching")
        self._extractor, self._info = backend.extractor, backend.info
        self._extractor.load_for_clips()
        self._scorer = RollingScorer(backend.network, backend.info.scale, context)
        self._parallel = parallel_batches(backend.resources.devices[0])
        self.delay = self._scorer.delay
        self._anomalies = EventTracker(backend.alarms.rule)
        self._faults = EventTracker(EventRule(-1), "camera_fault")
        self._blindness, self._sights = BlindnessTracker(), deque[Sight]()
        self._thumbnails, self._clear_clips = Thumbnails(), 0
        self._clips: deque[tuple[Span, Future[np.ndarray]]] = deque()
        self._unscored: deque[tuple[Span, Sight]] = deque()
        self._epoch = 0.0  # The time of day at second 0, by the latest segment.

    def run(self, stream: ClipStream, listener: Listener) -> None:
        """Go on until the stream ends, or is stopped."""
        self._listener, clips = listener, self._clips
        try:
            with ThreadPoolExecutor(self._parallel) as threads:
                for item in stream.clips(self._info.sample_fps):
                    if isinstance(item, Clip):
                        clips.append(
                            (item.span, threads.submit(self._extractor.extract_clip, item))
                        )
                        self._look_at(item)
                    if is_break := isinstance(item, Discontinuity):
                        self._sights += self._blindness.finish()
                    while self._sights and (
                        is_break or len(self._sights) > self._parallel or clips[0][1].done()
                    ):
                        span, features = clips.popleft()
                        self._add(span, features.result(), self._sights.popleft())
                    if is_break:
                        self._take(self._scorer.finish())
                        self._end_events()
                    listener.on_idle()
        finally:
            self._end_events()

    def _look_at(self, clip: Clip) -> None:
        self._sights += (sights := self._blindness.add(clip))
        if sights == [Sight.CLEAR] and self._clear_clips < _SCENE_CLIPS:
            self._thumbnails.add(clip)
            self._clear_clips += 1
            if self._clear_clips == _SCENE_CLIPS and is_new_scene(
                self._thumbnails.array(), self._info.scenes
            ):
                log.warning(f"The camera shows {NEW_SCENE}")

    def _add(self, span: Span, features: np.ndarray, sight: Sight) -> None:
        is_scored = sight == Sight.CLEAR or not self._info.sample_fps
        if not is_scored:
            self._take(self._scorer.finish())
        self._unscored.append((span, sight))
        self._take(self._scorer.add(features) if is_scored else [(0.0, None)])

    def _take(self, scores: Sequence[Scored]) -> None:
        for score, box in scores:
            if math.isnan(score):
                raise InputError("A score is not a number. Try extraction.precision=float32.")
            span, sight = self._unscored.popleft()
            self._epoch, times = span.received - span.start_s, (span.start_s, span.end_s)
            self._listener.on_score(span, score)
            if sight in (Sight.BLANK, Sight.FROZEN):
                self._tell(self._anomalies.finish() + self._faults.add(*times, 0.0))
            elif sight == Sight.FADE and self._info.sample_fps:
                self._end_events()
            else:
                self._tell(self._faults.finish() + self._anomalies.add(*times, score, box=box))

    def _end_events(self) -> None:
        self._tell(self._anomalies.finish() + self._faults.finish())

    def _tell(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            seconds = notice.event.end_s if notice.kind == "end" else notice.event.start_s
            self._listener.on_event(notice, datetime.fromtimestamp(self._epoch + seconds, UTC))
