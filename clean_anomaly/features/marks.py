"""The stretches that a user has marked as false alarms in a report, as normal training video."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clean_anomaly.data.feature_folder import FeatureFolder, as_paths
from clean_anomaly.data.names import is_video, resolve_path, stem
from clean_anomaly.data.tables import Line, read_table
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.features.precomputed import load_alone
from clean_anomaly.features.segments import SegmentedVideo, pooled_to
from clean_anomaly.features.source import FeatureSource
from clean_anomaly.system.hashing import sampled_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mark:
    """The frames from `start` up to `end` of a video are normal."""

    line: Line
    video: Video
    start: int
    end: int

    def cut(self, whole: SegmentedVideo) -> SegmentedVideo:
        """Give the segments whose middle is marked."""
        middles = (whole.edges[:-1] + whole.edges[1:]) / 2
        first, last = np.searchsorted(middles, [self.start, self.end]).tolist()
        if first == last:
            raise self.line.error(
                f"frames {self.start:,} to {self.end:,} cover no segment of {self.video.path}, "
                f"which has {whole.frames:,} frames. Correct them, or remove the row."
            )
        return whole.cut(first, last)


def read_marks(file: Path) -> list[Mark]:
    """Read `path`, `start_frame`, `end_frame` and, if it is there, the video's length `frames`."""
    if not file.is_file():
        raise InputError(f"{file} is not a file. Set false_alarms to the marks saved by a report.")
    marks = []
    for line, row in read_table(file, ["path", "start_frame", "end_frame"], ["frames"]):
        start, end = line.integer(row["start_frame"]), line.integer(row["end_frame"])
        if not (row["path"] and 0 <= start < end):
            raise line.error("a mark needs a path, and a start_frame before its end_frame.")
        path = resolve_path(file.parent, row["path"])
        frames = line.frame_count(row["frames"]) if row["frames"] else None
        marks.append(Mark(line, Video(stem(path), path, False, "train", frames), start, end))
    return marks


def _marked_features(
    mark: Mark, folders: Sequence[FeatureFolder], cache_dir: Path, pooled_to: int | None, width: int
) -> SegmentedVideo:
    """Load the feature file that a mark names, or else its video's from the dataset's `folders`."""
    video = mark.video
    beside = FeatureFolder.beside(VideoDataset([video], video.path))
    try:
        own = beside.files_of(video)
        places = [beside] if own and len(folders) == 1 else folders
        whole = load_alone(video, places, cache_dir, pooled_to)
    except InputError as error:
        raise mark.line.error(f"{error} Add its features, or remove the row.") from error
    if own and sampled_digest(own[0]) != sampled_digest(found := whole.features.parts[0].source):
        raise mark.line.error(f"{own[0]} is not the video of {found}. Rename one of them.")
    if whole.features.width != width:
        raise mark.line.error(f"{video.path} has other features than the training videos.")
    return whole


def read_all_marks(files: str | Sequence[str] | None) -> list[Mark]:
    """Read the files. A stretch that stands in several counts once."""
    marks = [mark for file in as_paths(files) for mark in read_marks(file)]
    return list({(mark.video.path, mark.start, mark.end): mark for mark in marks}.values())


def marked_stretches(
    marks: Sequence[Mark], source: FeatureSource, train: Sequence[SegmentedVideo]
) -> list[SegmentedVideo]:
    if not marks:
        return []
    if source.extractor:
        for mark in marks:
            if not is_video(mark.video.path):
                raise mark.line.error(f"there is no video at {mark.video.path}. Correct the path.")
        videos = list(dict.fromkeys(mark.video for mark in marks))
        loaded = source.extractor.extract(videos)
        whole = [loaded[videos.index(mark.video)] for mark in marks]
    else:
        like = source.resources.cache_dir, pooled_to(train), train[0].features.width
        whole = [_marked_features(mark, source.folders, *like) for mark in marks]
    log.info(f"{len(marks):,} marked false alarms are trained on as normal video.")
    return [mark.cut(item) for mark, item in zip(marks, whole, strict=True)]


def leaked_videos(marked: Sequence[SegmentedVideo], videos: Sequence[SegmentedVideo]) -> list[str]:
    """Give the fingerprints of the marked videos, and of all others in their groups."""
    prints = {item.fingerprint() for item in marked}
    grouped = [item for item in videos if prints and item.video.group]
    groups = {item.video.group for item in grouped if item.fingerprint() in prints}
    return sorted(prints | {item.fingerprint() for item in grouped if item.video.group in groups})
