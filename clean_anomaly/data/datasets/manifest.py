"""Users' own videos, listed in a CSV file."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.interval_text import IntervalReader, continues_intervals
from clean_anomaly.data.intervals import checked_intervals
from clean_anomaly.data.labels import Words, label_of
from clean_anomaly.data.listed_features import as_one, joined_videos
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.names import is_feature_file, resolve_path, unique_names
from clean_anomaly.data.splits import SPLIT_NAMES
from clean_anomaly.data.tables import Line, read_table
from clean_anomaly.data.video import Split, Video, VideoDataset
from clean_anomaly.errors import InputError

_OPTIONAL = ("split", "group", "frames", "intervals", "class")


def read_manifest(
    path: str | Path | None,
    normal: Words = None,
    anomalous: Words = None,
    fps: float | None = None,
    join_files: bool | None = None,
    missing: str = "error",
) -> VideoDataset:
    """Read `path` and `label`, and any of `split`, `group`, `frames`, `intervals` and `class`."""
    file = Path(path or "").expanduser()
    if not file.is_file():
        cause = f"{file} is not a file" if path else "dataset=manifest needs a file"
        raise InputError(f"{cause}. Set dataset.path to the CSV file that lists the videos.")
    if not (rows := read_table(file, ["path", "label"], _OPTIONAL, name_unread=True)):
        raise InputError(f"{file} lists no videos. Add a row for each below the header.")
    groups = {name.casefold(): name for name in sorted(row["group"] for _, row in rows)}
    paths = [resolve_path(file.parent, row["path"]) for _, row in rows]
    is_split, reader = any(row["split"] for _, row in rows), IntervalReader(fps, paths)
    videos, lines, problems = [], {}, []
    for (line, row), own in zip(rows, paths, strict=True):
        _check_cells(line, row, is_split)
        if (label := label_of(row["label"], normal, anomalous)) is None:
            raise line.error(
                f"{row['label']!r} is not a label. Write 0 (normal) or 1 (anomalous), or name "
                "your own words in dataset.normal and dataset.anomalous."
            )
        try:
            frames = line.frame_count(row["frames"]) if row["frames"] else None
            intervals = checked_intervals(
                line, label, reader.read(line, row["intervals"], own, frames)
            )
        except InputError as error:
            problems.append(str(error))
            continue
        lines[own] = line
        split, group = SPLIT_NAMES.get(row["split"].lower()), groups[row["group"].casefold()]
        kind = row["class"] or None
        videos.append(Video("", own, label, split, frames, intervals, group or None, kind=kind))
    refuse_or_skip(problems, missing == "skip", hint="Correct these rows", left=len(videos))
    reader.note_assumed_rate()

    unique_names([video.path for video in videos], file)  # No file may be listed twice.
    _check_groups(videos, lines)
    if join_files is not False and all(is_feature_file(video.path) for video in videos):
        videos = _one_row_a_video(videos, lines, file, join_files)
    names = unique_names([video.path for video in videos], file)
    videos = [replace(video, name=name) for video, name in zip(videos, names, strict=True)]
    frame_labels = file if any(video.intervals for video in videos) else None
    return VideoDataset(with_root_counts(videos, file.parent), file, frame_labels)


def _check_cells(line: Line, row: dict[str, str], is_split: bool) -> None:
    if not row["path"]:
        raise line.error("the path is empty. Fill it in, or remove the row.")
    for (column, text), (following, more) in pairwise(row.items()):
        if column == "intervals" and continues_intervals(text, more):
            raise line.error(
                f"{more!r} is an interval, but stands in the column {following}. Put spaces "
                "between intervals, or quotes around them."
            )
    if is_split and row["split"].lower() not in SPLIT_NAMES:
        raise line.error(f"{row['split']!r} is not a split. Write train, val or test in every row.")


def _check_groups(videos: list[Video], lines: dict[Path, Line]) -> None:
    sides: dict[str, Split | None] = {}
    for video in videos:
        if video.group and sides.setdefault(video.group, video.split) != video.split:
            raise lines[video.path].error(
                f"the group {video.group!r} is in two splits. Move it to one."
            )


def _one_row_a_video(
    videos: list[Video], lines: dict[Path, Line], file: Path, join: bool | None
) -> list[Video]:
    """Join the rows that list crops or streams of one video."""
    joined: dict[Path, Video | None] = {video.path: video for video in videos}
    for path, (first, *rest) in joined_videos(videos, file, join).items():
        for other in rest:
            if replace(other, path=first.path) != first:
                raise lines[other.path].error(
                    f"{other.path.name} and {first.path.name} in line {lines[first.path].number} "
                    "are features of one video. Give them the same split, label and other values. "
                    "If they are two videos, rename them or set dataset.join_files=false."
                )
            joined[other.path] = None
        joined[first.path] = as_one(path, [first, *rest]) if rest else first
    return [video for video in joined.values() if video]
