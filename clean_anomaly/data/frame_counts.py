"""Frame counts for videos whose features or scores were computed elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from clean_anomaly.data.names import FRAME_COUNTS, NameIndex, is_video, listed_path
from clean_anomaly.data.tables import read_table
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.media.decode import count_frames
from clean_anomaly.media.pool import DecodeJob, DecoderPool


def with_root_counts(videos: list[Video], root: Path) -> list[Video]:
    """Fill in unknown lengths from the `frame_counts.csv` in `root`, if there is one."""
    file = root / FRAME_COUNTS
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


def with_lengths(videos: Sequence[Video], decoders: DecoderPool) -> tuple[list[Video], list[str]]:
    """Count the frames of the video files of unknown length. Return the videos and the failures."""
    frames = {video: video.frames for video in videos}
    unknown = [video for video in videos if video.frames is None and is_video(video.path)]
    jobs = [DecodeJob(v.path, count_frames, partial(frames.__setitem__, v)) for v in unknown]
    failures = decoders.run(jobs)
    return [replace(v, frames=frames[v]) for v in videos if v.path not in failures], [
        *failures.values()
    ]
