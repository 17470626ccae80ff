"""The file of marks that a report saves: which events were right or false, and what was missed."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast, get_args

from clean_anomaly.data.feature_folder import as_paths
from clean_anomaly.data.names import resolve_path, stem
from clean_anomaly.data.tables import Line, read_table
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError

Verdict = Literal["false_alarm", "missed", "right"]
_Files = str | Sequence[str] | None
_COLUMNS = ("start_frame", "end_frame", "start_s", "end_s", "frames", "mark", "model")


@dataclass(frozen=True)
class Mark:
    """What a reviewer says of a video from `start` up to `end`.

    Attributes:
        unit: Seconds are for a watch's clips, whose frames the report does not know.
        model: The model that was reviewed.
    """

    line: Line
    video: Video
    verdict: Verdict
    start: float
    end: float
    unit: Literal["frames", "seconds"]
    model: Path | None


def read_marks(marks: _Files, false_alarms: _Files = None) -> list[Mark]:
    """Read the files that the two settings name. Of marks on one stretch, the last counts."""
    found = [mark for file in as_paths(false_alarms) for mark in _read(file, "false_alarm")]
    found += [mark for file in as_paths(marks) for mark in _read(file, "")]
    return [*{(m.video.path, m.start, m.end, m.unit): m for m in found}.values()]


def _read(file: Path, default: str) -> list[Mark]:
    if not file.is_file():
        raise InputError(f"{file} is not a file. Give the marks that a report has saved.")
    required = ["path"] if default else ["path", "mark"]
    rows = read_table(file, required, [name for name in _COLUMNS if name not in required])
    return [_mark(line, row, row["mark"] or default) for line, row in rows]


def _mark(line: Line, row: dict[str, str], word: str) -> Mark:
    if (verdict := re.sub(r"[\s-]+", "_", word.lower())) not in get_args(Verdict):
        raise line.error(f"the mark {word!r} is not one of {', '.join(get_args(Verdict))}.")
    by_frame = bool(row["start_frame"] or row["end_frame"])
    start, end = (
        line.integer(row[f"{side}_frame"]) if by_frame else _seconds(line, row[f"{side}_s"])
        for side in ("start", "end")
    )
    if not (row["path"] and 0 <= start < end):
        raise line.error(
            "a mark needs a path, and a start_frame before its end_frame, or else a start_s "
            "before its end_s."
        )
    folder = line.file.parent
    path = resolve_path(folder, row["path"])
    # A watch's folder has moved, and the marks were saved into it.
    moved = folder / "clips" / re.split(r"[/\\]", row["path"])[-1]
    path = moved if not path.exists() and moved.is_file() else path
    frames = line.frame_count(row["frames"]) if row["frames"] else None
    return Mark(
        line,
        Video(stem(path), path, False, "train", frames),
        cast(Verdict, verdict),
        start,
        end,
        "frames" if by_frame else "seconds",
        resolve_path(folder, row["model"]) if row["model"] else None,
    )


def _seconds(line: Line, text: str) -> float:
    with suppress(ValueError):
        return float(text.replace(",", ".") or math.nan)
    raise line.error(f"{text!r} is not a number of seconds. Write it as 12.5.")
