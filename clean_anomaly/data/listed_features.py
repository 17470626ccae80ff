"""Turns the feature files that a dataset lists in place of videos into one record a video."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.video import Video

log = logging.getLogger(__name__)


def joined_videos(
    files: Sequence[Video], source: Path, join: bool | None
) -> dict[Path, list[Video]]:
    """Give the records of each video's crops and streams, under a path without their tags.

    Unless `join` says so, numbered files are not one video if their labels differ, or if that
    would leave a single video of each label and split.
    """
    records = {video.path: video for video in files}
    folder = FeatureFolder(source, records, join)
    videos = {path: [records[file] for file in own] for path, own in folder.videos().items()}
    if join is None and folder.joins_endings:
        sides = [{(v.anomalous, v.split) for v in own} for own in videos.values()]
        is_mixed = any(len({label for label, _ in own}) > 1 for own in sides)
        if is_mixed or len(videos) <= len(set().union(*sides)):
            log.info(
                f"Files such as {folder.files[0].name} are read as a video each. If they are crops "
                "or streams of one, set dataset.join_files=true."
            )
            return joined_videos(files, source, False)
    folder.note_joined()
    return videos


def as_one(path: Path, files: Sequence[Video]) -> Video:
    """Make one record of those of a video's files, which agree."""
    return replace(files[0], path=path, files=tuple(video.path for video in files))
