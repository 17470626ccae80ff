"""`frame_counts.csv`: the lengths of videos that a user has only as features."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from clean_anomaly.data.names import NameIndex, listed_path
from clean_anomaly.data.tables import read_table
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError


def with_root_counts(videos: list[Video], root: Path) -> list[Video]:
    """Fill in unknown lengths from the `frame_counts.csv` in `root`, if there is one."""
    file = root / "frame_counts.csv"
    if not file.is_file():
        return videos
    rows = read_table(file, ["video", "frames"])
    counts = [(row["video"], line.frame_count(row["frames"])) for line, row in rows]
    return with_counts(videos, counts, file)


def with_counts(videos: list[Video], counts: Iterable[tuple[str, int]], file: Path) -> list[Video]:
    """Fill in unknown lengths from the (video, frames) pairs that `file` holds."""
    index = NameIndex((listed_path(name), frames) for name, frames in counts)

    def counted(video: Video) -> Video:
        found = set(index.find(video.name, video.path))
        if len(found) > 1:
            raise InputError(f"{file} gives {video.name} {len(found)} different lengths. Keep one.")
        return replace(video, frames=found.pop()) if found else video

    return [video if video.frames else counted(video) for video in videos]
