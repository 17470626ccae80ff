"""Builds `report.html` from scored videos."""

import json
import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote_from_bytes

import numpy as np

from clean_anomaly.data.names import is_video
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.clips import EventClips
from clean_anomaly.reporting.pictures import peak_thumbnails
from clean_anomaly.reporting.scenes import fault_cause, fault_text, remarks
from clean_anomaly.system.atomic import atomic_write

_SCRIPTS = (
    *("elements.js", "place.js", "data.js", "timeline.js", "heat.js", "player.js", "marks.js"),
    *("viewer.js", "lists.js", "events.js", "videos.js", "results.js", "main.js"),
)
# Heat maps for the players, from the highest ranked video on. Thumbnails have theirs.
_MOST_OF_VIDEOS, _MOST_OF_EVENTS = 40_000, 100_000


@dataclass(frozen=True)
class ReportContent:
    """What a report shows.

    Attributes:
        note: Says where the threshold comes from.
        labelled: Whether the videos' labels are known.
        results: From `results.run_results`.
        cleaned: Anomalous training videos, with their pseudo labels as scores.
        problems: Why some videos have no scores, or only some.
        takes_marks: Whether users can mark events to retrain the model with.
        model: The model's file, which saved marks name.
        is_live: Whether the page's events are appended to it later, by `live.py`.
    """

    title: str
    note: str
    videos: Sequence[ScoredVideo]
    labelled: bool = False
    results: Mapping[str, Any] | None = None
    cleaned: Sequence[ScoredVideo] = ()
    problems: Sequence[str] = ()
    takes_marks: bool = True
    model: str | None = None
    clips: EventClips = field(default_factory=dict)
    is_live: bool = False


def write_report(folder: Path, page: ReportContent, decoders: DecoderPool) -> None:
    ranked = sorted(page.videos, key=lambda item: -item.scores.max())
    pictures = peak_thumbnails(ranked, decoders)
    videos = [_video(item, folder, pictures[item], page.clips) for item in ranked]
    whole, partly = _MOST_OF_VIDEOS, _MOST_OF_EVENTS
    for item, video in zip(ranked, videos, strict=True):
        if (heatmaps := item.heatmaps) is None:
            continue
        if len(heatmaps) <= whole:
            video["heat"], whole = [(0, packed(heatmaps))], whole - len(heatmaps)
            continue
        for first, last in (notice.span for notice in item.anomalies):
            if (partly := partly - (last - first)) >= 0:
                video["heat"].append((first, packed(heatmaps[first:last])))
    cleaned = [_video(item, folder, {}, {}) for item in page.cleaned]
    with atomic_write(folder / "report.html") as partial:
        partial.write_text(page_text(folder, page, videos=videos, cleaned=cleaned), "utf-8")


def page_text(folder: Path, page: ReportContent, **converted: Any) -> str:
    parts = files(__package__)
    data = vars(page) | {"clips": None, "folder": os.path.abspath(folder)} | converted
    data["model"] = page.model and os.path.abspath(os.path.expanduser(page.model))
    return Template((parts / "page.html").read_text("utf-8")).substitute(
        style=(parts / "page.css").read_text("utf-8"),
        script="\n".join((parts / name).read_text("utf-8") for name in _SCRIPTS),
        data=data_element("page", data),
    )


def data_element(kind: str, data: Mapping[str, Any]) -> str:
    """Escape <, so that a video's name cannot close the element that holds the data."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f'<script type="application/json" class="{kind}">{text}</script>\n'


def packed(scores: np.ndarray) -> str:
    return _base64(np.rint(255 * scores), "u1")


def _base64(values: np.ndarray, kind: str) -> str:
    return b64encode(values.astype(kind).tobytes()).decode()


def _video(
    item: ScoredVideo, folder: Path, pictures: dict[int, bytes], clips: EventClips
) -> dict[str, Any]:
    ends = item.timeline.ends

    def moment(first: int, last: int, fault: str | None = None) -> dict[str, Any]:
        peak = item.peak_of(first, last)
        picture = pictures.get(peak)
        return {
            "start": round(float(item.seconds[first]), 3),
            "end": round(float(ends[last - 1]), 3),
            "score": round(float(item.scores[peak]), 4),
            "at": round(float(item.seconds[peak] + ends[peak]) / 2, 3),
            "fault": fault,
            "heat": packed(item.heatmaps[peak]) if item.heatmaps is not None and picture else None,
            "picture": picture and f"data:image/jpeg;base64,{b64encode(picture).decode()}",
            "clips": clips.get((item, (first, last)), ()),
        }

    video = item.video
    events = [moment(*n.span, fault_text(fault_cause(item, n))) for n in item.notices]
    return {
        "name": video.name,
        "path": os.path.abspath(video.path),
        "sources": _sources(video.path, folder),
        "anomalous": video.anomalous,
        "kind": video.kind if video.anomalous else None,
        "frames": int(item.edges[-1]),
        "origin": max(item.timeline.origin_s, 0),
        "threshold": item.rule.threshold,
        "top": round(float(item.scores.max()), 4),
        "scores": packed(item.scores),
        "grid": None if item.heatmaps is None else item.heatmaps.shape[1:],
        "heat": [],
        "seconds": _base64(item.seconds, "<f4"),
        "edges": _base64(item.edges, "<u4"),
        "truth": [[item.time_of(frame) for frame in interval] for interval in video.intervals],
        "events": events,
        "gaps": [[gap.start_s, gap.end_s] for gap in item.gaps],
        "remarks": remarks(item),
        "peak": None if events else moment(0, len(item.scores)),
    }


def _sources(path: Path, folder: Path) -> list[str]:
    """Return a relative and an absolute URL, so the report can move with or without the video."""
    if not (is_video(path) and path.is_file()):
        return []
    sources = [path.resolve().as_uri()]
    with suppress(ValueError):  # On Windows, the two may be on different drives.
        relative = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
        sources.insert(0, quote_from_bytes(os.fsencode(relative)))
    return sources
