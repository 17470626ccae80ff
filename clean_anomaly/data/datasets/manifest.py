"""Users' own videos, listed in a CSV file."""

import re
from pathlib import Path

from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.intervals import checked_intervals
from clean_anomaly.data.names import resolve_path, unique_names
from clean_anomaly.data.splits import SPLIT_NAMES
from clean_anomaly.data.tables import Line, read_table
from clean_anomaly.data.video import Interval, Split, Video, VideoDataset
from clean_anomaly.errors import InputError

_LABELS = {
    **dict.fromkeys(["0", "0.0", "0,0", "no", "false", "normal"], False),
    **dict.fromkeys(["1", "1.0", "1,0", "yes", "true", "anomalous", "abnormal", "anomaly"], True),
}
_INTERVAL = re.compile(r"(\d+)\s*[-\N{EN DASH}]\s*(\d+)")


def read_manifest(path: str | Path | None) -> VideoDataset:
    """Read `path` and `label`, and any of `split`, `group`, `frames`, `intervals` and `class`."""
    file = Path(path or "").expanduser()
    if not file.is_file():
        cause = f"{file} is not a file" if path else "dataset=manifest needs a file"
        raise InputError(f"{cause}. Set dataset.path to the CSV file that lists the videos.")
    rows = read_table(file, ["path", "label"], ["split", "group", "frames", "intervals", "class"])
    if not rows:
        raise InputError(f"{file} lists no videos. Add a row for each below the header.")
    for line, row in rows:
        if not row["path"]:
            raise line.error("the path is empty. Fill it in, or remove the row.")
    names = unique_names(paths := [resolve_path(file.parent, row["path"]) for _, row in rows], file)
    spellings = {name.casefold(): name for name in sorted(row["group"] for _, row in rows)}
    is_split = any(row["split"] for _, row in rows)
    videos = [
        _video(line, row | {"group": spellings[row["group"].casefold()]}, name, path, is_split)
        for (line, row), name, path in zip(rows, names, paths, strict=True)
    ]

    sides: dict[str, Split | None] = {}
    for (line, _), video in zip(rows, videos, strict=True):
        if video.group and sides.setdefault(video.group, video.split) != video.split:
            raise line.error(f"the group {video.group!r} is in two splits. Move it to one.")
    frame_labels = file if any(video.intervals for video in videos) else None
    return VideoDataset(with_root_counts(videos, file.parent), file, frame_labels)


def _video(line: Line, row: dict[str, str], name: str, path: Path, is_split: bool) -> Video:
    anomalous = _LABELS.get(row["label"].lower())
    if anomalous is None:
        raise line.error(f"{row['label']!r} is not a label. Write 0 (normal) or 1 (anomalous).")
    split = SPLIT_NAMES.get(row["split"].lower())
    if is_split and split is None:
        raise line.error(f"{row['split']!r} is not a split. Write train, val or test in every row.")
    return Video(
        name=name,
        path=path,
        anomalous=anomalous,
        split=split,
        frames=line.frame_count(row["frames"]) if row["frames"] else None,
        intervals=checked_intervals(line, anomalous, _intervals(line, row["intervals"])),
        group=row["group"] or None,
        kind=row["class"] or None,
    )


def _intervals(line: Line, text: str) -> list[Interval]:
    if re.search(r"[^\s,;]", _INTERVAL.sub("", text)):
        raise line.error(f"{text!r} is not a list of frame ranges. Write them as 60-180 400-450.")
    return [(int(start), int(end)) for start, end in _INTERVAL.findall(text)]
