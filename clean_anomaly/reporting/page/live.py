"""The entries that a watch appends to its report. The page is whole after each of them."""

import os
from collections.abc import Sequence
from datetime import datetime

from clean_anomaly.reporting.clips import SavedClip
from clean_anomaly.reporting.page.report import data_element, packed
from clean_anomaly.reporting.scenes import fault_text
from clean_anomaly.streaming.alerts import Alert
from clean_anomaly.streaming.watcher import Segment, Watcher


def event_entry(
    alert: Alert, began: datetime, watcher: Watcher, model: str, picture: str | None
) -> str:
    """Describe an event. That of its end replaces that of its start."""
    event, file = alert.event, watcher.stream.file
    data = {
        "id": alert.id,
        "name": alert.camera,
        "time": began.astimezone().isoformat(timespec="milliseconds"),
        "start": round(event.start_s, 3),
        "end": round(event.end_s, 3),
        "is_open": alert.stage == "start",
        "score": round(event.peak_score, 4),
        "fault": fault_text(alert.cause),
        "picture": picture,
        "path": file and os.path.abspath(file),
        "model": os.path.abspath(os.path.expanduser(model)),
        "threshold": watcher.rule.threshold,
        "grid": watcher.grid,
    }
    return data_element("event", data)


def part_entry(event: str, segments: Sequence[Segment], clip: SavedClip | None) -> str:
    """Give the scores for a part of an event's clip, and the file if it has been saved."""
    rows = [
        [
            *(round(time_s, 3) for time_s in (span.start_s, span.end_s)),
            *(span.start_frame, span.end_frame, round(255 * score)),
            None if heatmap is None else packed(heatmap),
        ]
        for span, score, heatmap in segments
    ]
    return data_element("part", {"id": event, "segments": rows, "clip": clip})
