"""Users' own videos, in `normal/` and `anomalous/` folders."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from clean_anomaly.data.datasets.download import existing_root
from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.names import is_feature_file, unique_names
from clean_anomaly.data.splits import SPLIT_NAMES
from clean_anomaly.data.video import Split, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.media.files import extension, find_videos, walk

log = logging.getLogger(__name__)

_CLASSES = {"normal": False, "anomalous": True}
_Place = tuple[bool, tuple[str, ...]]  # A label, and the folders below that label's own.


def read_folder(root: str | Path) -> VideoDataset:
    """Read class folders that lie directly under `root`, or under its `train/`, `val/` and `test/`.

    If they hold no videos, their feature files are listed instead.
    """
    root = existing_root(root)
    sides: list[tuple[Split | None, Path]] = [(None, root)]
    sides += [(split, side) for name, split in SPLIT_NAMES.items() for side in _named(root, name)]
    classes = [
        (folder, anomalous, split)
        for split, side in sides
        for name, anomalous in _CLASSES.items()
        for folder in _named(side, name)
    ]
    if len({split is None for _, _, split in classes}) > 1:
        raise InputError(
            f"{root} has class folders both directly and under train/, val/ or test/. "
            "Move all of them under those, or none."
        )
    contents = [find_videos(folder) for folder, _, _ in classes]
    if not any(contents):
        contents = [FeatureFolder.scan(folder).videos() for folder, _, _ in classes]
    entries = [
        (path, anomalous, split, path.parent.relative_to(folder).parts)
        for (folder, anomalous, split), paths in zip(classes, contents, strict=True)
        for path in paths
    ]
    if not entries:
        raise InputError(
            f"{root} has no videos in normal/ and anomalous/. Put these two folders directly "
            "under it, or under its train/ and test/."
        )
    paths = [path for path, *_ in entries]
    _report_unused([folder for folder, _, _ in classes], set(paths))
    groups = {
        (split, *place): f"{split}/{group}" if split else group
        for split in {split for _, _, split in classes}
        for place, group in _groups({(a, f) for _, a, s, f in entries if s == split}).items()
    }
    videos = []
    for name, (path, anomalous, split, subfolders) in zip(
        unique_names(paths, root), entries, strict=True
    ):
        group, kind = groups.get((split, anomalous, subfolders)), next(iter(subfolders), None)
        videos.append(Video(name, path, anomalous, split, group=group, kind=kind))
    return VideoDataset(with_root_counts(videos, root), root)


def _groups(places: set[_Place]) -> dict[_Place, str]:
    """Name the group of each place that has one, within one split.

    Each subfolder of `normal/` is a group, which a folder of that name under `anomalous/` joins.
    Any other subfolder of `anomalous/` is a class, and its own subfolders are groups. A folder
    that holds all videos of its label starts no group, because they could then not be split.
    """
    folded = {place: [name.casefold() for name in place[1]] for place in places}
    normal, anomalous = (
        {place: names for place, names in folded.items() if place[0] == label}
        for label in (False, True)
    )
    depth = _shared_depth(normal.values())
    groups = {place: names[depth] for place, names in normal.items() if names[depth:]}
    known, depth = set(groups.values()), max(1, _shared_depth(anomalous.values()))
    for place, names in anomalous.items():
        if candidates := [name for name in names if name in known] + names[depth:]:
            groups[place] = candidates[0]
    return groups


def _shared_depth(paths: Iterable[list[str]]) -> int:
    """Count the leading folders that all paths share."""
    return len([*takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))])


def _report_unused(folders: list[Path], videos: set[Path]) -> None:
    """Warn about the file types that were ignored, in case one is a rare video format."""
    unused = Counter(
        extension(name) or name
        for top in folders
        for folder, names in walk(top)
        for name in names
        if not {folder, folder / name} & videos and not is_feature_file(folder / name)
    )
    if unused:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in unused.items())
        log.warning(f"Skipped files that are not known as videos: {kinds}.")


def _named(parent: Path, name: str) -> list[Path]:
    return sorted(path for path in parent.iterdir() if path.name.lower() == name and path.is_dir())
