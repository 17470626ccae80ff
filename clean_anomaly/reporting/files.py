"""The result files of a run."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clean_anomaly.evaluation.metrics import BY_CLASS
from clean_anomaly.events.boxes import Box
from clean_anomaly.events.rule import Event
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.reporting.clips import EventClips, event_id
from clean_anomaly.reporting.scenes import fault_cause
from clean_anomaly.reporting.spreadsheet import as_text, csv_rows
from clean_anomaly.system.atomic import atomic_write

EVENT_COLUMNS = (
    *("video", *Event._fields[:-1], *(f"box_{side}" for side in Box._fields)),
    *("time", "clip", "id", "cause"),
)


def write_metrics(path: Path, metrics: Mapping[str, float | None]) -> None:
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(metrics, indent=2) + "\n")


def write_spans(
    path: Path, column: str, videos: Iterable[tuple[str, np.ndarray, np.ndarray]]
) -> None:
    """Write `video,start_frame,end_frame,<column>` from each video's name, edges and values."""
    with csv_rows(path, "video", "start_frame", "end_frame", column) as write:
        for name, edges, row in videos:
            text = as_text(name)
            for (start, end), value in zip(pairwise(edges), row, strict=True):
                if start < end:
                    write([text, start.item(), end.item(), value.item()])


def write_scored(folder: Path, videos: Sequence[ScoredVideo], clips: EventClips) -> None:
    """Write `scores.csv` and `events.csv`."""
    write_spans(folder / "scores.csv", "score", [(v.video.name, v.edges, v.scores) for v in videos])
    with csv_rows(folder / "events.csv", *EVENT_COLUMNS) as write:
        for item in videos:
            for notice in item.notices:
                name, event, parts = (
                    item.video.name,
                    notice.event,
                    clips.get((item, notice.span)),
                )
                told = Told(event_id(item, event), fault_cause(item, notice))
                write(event_row(name, event, told._replace(clip=parts[0].url) if parts else told))


def write_classes(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with csv_rows(path, "class", "videos", *BY_CLASS) as write:
        for row in rows:
            write([as_text(row["class"]), row["videos"], *(row[key] for key in BY_CLASS)])


class Told(NamedTuple):
    """What `events.csv` says of an event beside the `Event` itself."""

    id: str
    cause: str | None
    time: str | None = None
    clip: str | None = None


def event_row(name: str, event: Event, told: Told) -> list[object]:
    times, box = (round(event.start_s, 3), round(event.end_s, 3)), event.box or [None] * 4
    rest = told.time, told.clip, told.id, told.cause
    return [as_text(name), *times, event.peak_score, event.kind, *box, *rest]


def write_feature_index(
    path: Path, videos: Sequence[SegmentedVideo], backbones: Sequence[str]
) -> None:
    """Write `video,backbone,frames,file`: where in the cache each array lies."""
    with csv_rows(path, "video", "backbone", "frames", "file") as write:
        for item in videos:
            for backbone, part in zip(backbones, item.features.parts, strict=True):
                file = part.files[0].path.absolute()
                write([as_text(item.video.name), backbone, item.frames, file])
