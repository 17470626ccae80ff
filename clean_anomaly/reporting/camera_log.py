"""Turns one camera's events into alerts, snapshots, clips, and entries in the run's files."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

from clean_anomaly.events.rule import Notice
from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.media.encode import as_jpeg
from clean_anomaly.media.excerpts import cut_excerpts
from clean_anomaly.media.frames import Frame
from clean_anomaly.media.mp4 import LONGEST_SIDE, Window
from clean_anomaly.reporting.clips import LONGEST_PART_S, PART_S, SavedClip, clip_window, in_parts
from clean_anomaly.reporting.files import Told, event_row
from clean_anomaly.reporting.page.live import event_entry, part_entry
from clean_anomaly.reporting.site_log import SiteLog
from clean_anomaly.reporting.spreadsheet import as_text, csv_line
from clean_anomaly.streaming.alerts import Alert
from clean_anomaly.streaming.watcher import Segment, Watcher
from clean_anomaly.system.atomic import atomic_write
from clean_anomaly.system.slugs import slug

_CLIP_WAIT_S = 5  # The longest that an end waits for its clip.
_SLACK_S = 12  # For the slowest segment, and the scores that a frozen picture holds back.


@dataclass(eq=False)
class _Record:
    """An event, until its end has been told and its clip has been cut.

    Attributes:
        left: What its clip has yet to show. The end is infinite while that is not known.
        shown: The frame of its snapshot.
        due: When its end is told at the latest.
    """

    alert: Alert
    began: datetime
    left: Window | None
    shown: Frame | None = None
    parts: list[Future[bool]] = field(default_factory=list)
    count: int = 0
    due: float | None = None


class CameraLog:
    """The listener of a `watcher`. An event's end is told once its clip is there."""

    def __init__(self, site: SiteLog, watcher: Watcher, model: str) -> None:
        self._site, self._watcher, self._stream, self._model = site, watcher, watcher.stream, model
        self._store, rule = site.store, watcher.rule
        # An event is known at most this long after its clip begins.
        self._past_s = self._store.settings.before_s + rule.shortest_s + rule.gap_s + _SLACK_S
        self._segments: deque[Segment] = deque()
        self._records: list[_Record] = []
        self._latest: Frame | None = None
        self._peak: tuple[float, float, Frame] | None = None  # Its score, and the last hot time.

    def on_score(self, segment: Segment, middle: Frame) -> None:
        (span, score, _), rule, peak = segment, self._watcher.rule, self._peak
        row = as_text(self._stream.name), span.start_frame, span.end_frame, score
        self._site.scores.append(csv_line(row))
        if score > rule.threshold:
            goes_on = peak and span.start_s - peak[1] < rule.gap_s + 1e-6 and peak[0] >= score
            self._peak = (
                (peak[0], span.end_s, peak[2]) if peak and goes_on else (score, span.end_s, middle)
            )
        self._latest = middle
        self._segments.append(segment)
        needed = [record.left.start_s for record in self._records if record.left]
        oldest_s = min([span.end_s - self._past_s, *needed])
        while self._segments[0].span.end_s < oldest_s:
            self._segments.popleft()
        if self._stream.tape:
            self._stream.tape.keep_from(oldest_s)
        for record in self._records:
            if (
                (left := record.left)
                and left.end_s == math.inf
                and (span.end_s > left.start_s + LONGEST_PART_S)
            ):
                self._cut(record, Window(left.start_s, left.start_s + PART_S))
                record.left = left._replace(start_s=left.start_s + PART_S)

    def on_event(self, notice: Notice, moment: datetime, cause: str | None) -> None:
        event, window = notice.event, clip_window(notice.event, self._store.settings)
        if notice.kind == "end":
            record = self._records[-1]
            record.alert = replace(record.alert, stage="end", event=event, moment=moment)
            record.left = record.left and record.left._replace(end_s=window.end_s)
            record.due = time.monotonic() + _CLIP_WAIT_S
            if event.kind == "anomaly":
                self._take_snapshot(record)
                self._peak = None
            self._report(record)
            return
        self._tell_ends(at_once=True)
        name = f"{slug(self._stream.name)}_{moment.astimezone():%Y%m%d-%H%M%S}_{uuid4().hex[:4]}"
        has_clip = self._latest and self._store.is_open
        clip = self._store.clip(name) if has_clip else None
        alert = Alert("start", name, self._stream.name, event, moment, cause, clip=clip)
        left = window._replace(end_s=math.inf) if event.kind == "anomaly" else window
        self._records.append(record := _Record(alert, moment, left))
        self._take_snapshot(record)
        if cause == "lost":
            self._cut_rest(record)
        self._report(record)
        self._site.tell(record.alert)

    def on_break(self) -> None:
        for record in self._records:
            self._cut_rest(record)
        self._peak = None

    def on_idle(self) -> None:
        for record in self._records:
            if record.left and self._stream.reached_s >= record.left.end_s:
                self._cut_rest(record)
        self._tell_ends()

    def on_end(self) -> None:
        self.on_break()
        futures.wait([part for record in self._records for part in record.parts])
        self._tell_ends(at_once=True)

    def _report(self, record: _Record) -> None:
        alert = record.alert
        picture = self._store.url(alert.snapshot) if alert.snapshot else None
        self._site.report.append(
            event_entry(alert, record.began, self._watcher, self._model, picture)
        )

    def _tell_ends(self, at_once: bool = False) -> None:
        for record in self._records:
            is_cut = not record.left and all(part.done() for part in record.parts)
            if record.due and (at_once or is_cut or time.monotonic() > record.due):
                alert, parts, record.due = record.alert, record.parts, None
                has_failed = not parts[0].result() if parts and parts[0].done() else is_cut
                alert = replace(alert, clip=None if has_failed else alert.clip)
                began = record.began.astimezone().isoformat(timespec="seconds")
                told = Told(
                    alert.id,
                    alert.cause,
                    began,
                    self._store.url(alert.clip) if alert.clip else None,
                )
                self._site.events.append(csv_line(event_row(alert.camera, alert.event, told)))
                self._site.tell(alert)
        self._records = [r for r in self._records if r.alert.stage == "start" or r.due or r.left]

    def _take_snapshot(self, record: _Record) -> None:
        """Show an anomaly's highest score so far, or the last that a faulty camera has sent."""
        alert = record.alert
        frame = self._peak[2] if self._peak and alert.event.kind == "anomaly" else self._latest
        if not frame or frame is record.shown:
            return
        record.shown, file = frame, self._store.snapshot(alert.id)
        picture = as_jpeg(frame.rgb(), LONGEST_SIDE)
        if self._store.is_open:
            with self._store.writing(file):
                with atomic_write(file, sync=False) as partial:  # The alert waits for this.
                    partial.write_bytes(picture)
                alert = replace(alert, snapshot=file if self._store.keep(file) else None)
        record.alert = replace(alert, picture=picture)

    def _cut_rest(self, record: _Record) -> None:
        if left := record.left:
            end_s, record.left = min(left.end_s, self._stream.reached_s), None
            for part in in_parts(left._replace(end_s=end_s)) if left.start_s < end_s else ():
                self._cut(record, part)

    def _cut(self, record: _Record, window: Window) -> None:
        record.count += 1
        stream, store, name = self._stream, self._store, record.alert.id
        file, size = store.clip(name, record.count), 0
        segments = [
            own
            for own in self._segments
            if window.start_s < own.span.end_s and own.span.start_s < window.end_s
        ]
        write: Callable[[Path], Window | None] | None = None
        if stream.file:
            write = partial(_cut_file, stream.file, window, stream.origin_s)
        elif excerpt := stream.tape and stream.tape.cut(window):
            write, size = excerpt.write, excerpt.size

        def save() -> bool:
            clip = None
            with store.writing(file):
                if write and store.is_open and (covered := write(file)) and store.keep(file):
                    clip = SavedClip(store.url(file), *covered)
            self._site.report.append(part_entry(name, segments, clip))
            return bool(clip)

        if part := self._site.write_later(save, size):
            record.parts = [*record.parts[:1], part]  # They are written in order.
        else:
            store.failed(file, "too many are waiting to be written")
            self._site.report.append(part_entry(name, segments, None))


def _cut_file(path: Path, window: Window, origin_s: float | None, file: Path) -> Window | None:
    written = [*filter(None, cut_excerpts(path, {file: window}, origin_s, DEFAULT_FPS))]
    return written[0][1] if written else None
