"""Builds `report.html` from scored videos."""

import json
import os
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote_from_bytes

import numpy as np

from clean_anomaly.data.names import is_video
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.pictures import peak_thumbnails
from clean_anomaly.reporting.scenes import fault_text, remarks
from clean_anomaly.system.atomic import atomic_write

_SCRIPTS = (
    "elements.js",
    "timeline.js",
    "heat.js",
    "marks.js",
    "videos.js",
    "results.js",
    "main.js",
)
_MAX_HEATMAPS = 40_000  # For the players, from the highest ranked video on. Thumbnails have theirs.


@dataclass(frozen=True)
class ReportContent:
    """What a report shows.

    Attributes:
        note: Says where the threshold comes from.
        labelled: Whether the videos' labels are known.
        results: From `results.run_results`.
        cleaned: Anomalous training videos, with their pseudo labels as scores.
        problems: Why some videos have no scores, or only some.
        takes_marks: Whether users can mark false alarms to retrain the model with.
    """

    title: str
    note: str
    videos: Sequence[ScoredVideo]
    labelled: bool = False
    results: dict[str, Any] | None = None
    cleaned: Sequence[ScoredVideo] = ()
    problems: Sequence[str] = ()
    takes_marks: bool = True


def write_report(folder: Path, page: ReportContent, decoders: DecoderPool) -> None:
    ranked = sorted(page.videos, key=lambda item: -item.scores.max())
    pictures = peak_thumbnails(ranked, decoders)
    videos = [_video(item, folder, pictures[item]) for item in ranked]
    room = _MAX_HEATMAPS
    for item, video in zip(ranked, videos, strict=True):
        if item.heatmaps is not None and len(item.heatmaps) <= room:
            video["heat"], room = _packed(item.heatmaps), room - len(item.heatmaps)
    data = vars(page) | {
        "videos": videos,
        "cleaned": [_video(item, folder, {}) for item in page.cleaned],
    }
    parts = files(__package__)
    text = Template((parts / "page.html").read_text("utf-8")).substitute(
        style=(parts / "page.css").read_text("utf-8"),
        script="\n".join((parts / name).read_text("utf-8") for name in _SCRIPTS),
        # Escape <, so that a video's name cannot close the element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    with atomic_write(folder / "report.html") as partial:
        partial.write_text(text, encoding="utf-8")


def _video(item: ScoredVideo, folder: Path, pictures: dict[int, bytes]) -> dict[str, Any]:
    ends = item.timeline.ends

    def moment(first: int, last: int, fault: str | None = None) -> dict[str, Any]:
        peak = item.peak_of(first, last)
        return {
            "start": round(float(item.seconds[first]), 3),
            "end": round(float(ends[last - 1]), 3),
            "frames": item.edges[[first, last]].tolist(),
            "score": round(float(item.scores[peak]), 4),
            "at": round(float(item.seconds[peak] + ends[peak]) / 2, 3),
            "fault": fault,
            "heat": _packed(item.heatmaps[peak])
            if item.heatmaps is not None and peak in pictures
            else None,
            "picture": b64encode(pictures.get(peak, b"")).decode(),
        }

    video, events = item.video, [moment(*n.span, fault_text(item, n)) for n in item.notices]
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
        "scores": _packed(item.scores),
        "grid": None if item.heatmaps is None else item.heatmaps.shape[1:],
        "seconds": b64encode(item.seconds.astype("<f4").tobytes()).decode(),
        "truth": [[item.time_of(frame) for frame in interval] for interval in video.intervals],
        "events": events,
        "gaps": [[gap.start_s, gap.end_s] for gap in item.gaps],
        "remarks": remarks(item),
        "peak": None if events else moment(0, len(item.scores)),
    }


def _packed(scores: np.ndarray) -> str:
    return b64encode(np.rint(255 * scores).astype("u1").tobytes()).decode()


def _sources(path: Path, folder: Path) -> list[str]:
    """Return a relative and an absolute URL, so the report can move with or without the video."""
    if not (is_video(path) and path.is_file()):
        return []
    sources = [path.resolve().as_uri()]
    with suppress(ValueError):  # On Windows, the two may be on different drives.
        relative = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
        sources.insert(0, quote_from_bytes(os.fsencode(relative)))
    return sources
