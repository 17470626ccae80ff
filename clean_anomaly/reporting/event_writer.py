"""Output of `task=watch`: CSV files written live, and a JSON line per event start and end."""

import json
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from clean_anomaly.events.rule import Notice
from clean_anomaly.media.clips import Span
from clean_anomaly.reporting.files import EVENT_COLUMNS, event_row
from clean_anomaly.reporting.spreadsheet import as_text, growing_csv
from clean_anomaly.streaming.background import BackgroundStream


class EventWriter:
    def __init__(self, name: str, folder: Path, output: BackgroundStream, stack: ExitStack) -> None:
        self._name, self._output = name, output
        scores = growing_csv(folder / "scores.csv", "video", "start_frame", "end_frame", "score")
        events = growing_csv(folder / "events.csv", *EVENT_COLUMNS)
        self._write_score, self._write_event = map(stack.enter_context, (scores, events))

    def on_score(self, span: Span, score: float) -> None:
        self._write_score([as_text(self._name), span.start_frame, span.end_frame, score])

    def on_event(self, notice: Notice, moment: datetime) -> None:
        kind, event, _ = notice
        if kind == "end":
            self._write_event(event_row(self._name, event))
        line = {
            "event": kind,
            "time": moment.isoformat(timespec="milliseconds"),
            "start_s": round(event.start_s, 3),
            "end_s": round(event.end_s, 3) if kind == "end" else None,
            "peak_score": event.peak_score,
            "kind": event.kind,
            "box": event.box,
        }
        self._output.write(f"{json.dumps(line)}\n")

    def on_idle(self) -> None:
        self._output.check()
