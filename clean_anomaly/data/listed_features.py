"""Turns the feature files that a dataset lists in place of videos into one record a video."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.feature_names import is_note
from clean_anomaly.data.file_sets import FileSets
from clean_anomaly.data.names import stem, unique_names
from clean_anomaly.data.video import Video

log = logging.getLogger(__name__)


def joined_videos(
    files: Sequence[Video], source: Path, join: bool | None
) -> dict[Path, list[Video]]:
    """Give the records of each video's crops and streams, under a path without their tags.

    Unless `join` says otherwise, the files of a set are videos of their own if their labels differ,
    or if no class has a second set. If nothing tells, they are too, but each set becomes a group.
    """
    records = {video.path: video for video in files}
    folder = FeatureFolder(source, records, bool(join))
    groups: dict[Path, str] = {}
    names = {own[0]: (path.parent, stem(path)) for path, own in folder.videos().items()}
    found = FileSets({file: name for file, name in names.items() if not is_note(name[1])})
    if join is None and found.may_be_videos:
        sides = [{(records[f].anomalous, records[f].split) for f in own} for own in found.sets]
        sets_by_side = Counter(side for own in sides for side in own)
        is_mixed = any(len({label for label, _ in own}) > 1 for own in sides)
        if found.are_videos and not is_mixed and max(sets_by_side.values()) > 1:
            folder = FeatureFolder(source, records, True)
        else:
            titles = unique_names([*map(min, found.sets)], source)
            for title, own, (side, *others) in zip(titles, found.sets, sides, strict=True):
                if not others and sets_by_side[side] > 1:
                    groups |= dict.fromkeys(own, f"set of {title}")
            if groups or found.are_videos:
                log.info(
                    f"Files such as {found.sets[0][0].name} are read as a video each. If they are "
                    "crops or streams of one, set dataset.join_files=true."
                )
    folder.note_joined()
    return {
        path: [replace(records[f], group=records[f].group or groups.get(own[0])) for f in own]
        for path, own in folder.videos().items()
    }


def as_one(path: Path, files: Sequence[Video]) -> Video:
    """Make one record of those of a video's files, which agree."""
    return replace(files[0], path=path, files=tuple(video.path for video in files))
