"""Users' own videos, in class folders such as `normal/` and `anomalous/`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.data.datasets.download import existing_root, files_in_use
from clean_anomaly.data.feature_folder import holds_features
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.labels import Words, is_label_word, label_of
from clean_anomaly.data.listed_features import as_one, joined_videos
from clean_anomaly.data.names import shared_length, unique_names
from clean_anomaly.data.splits import SPLIT_NAMES
from clean_anomaly.data.video import Split, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.media.discovery import find_videos
from clean_anomaly.media.passed_over import PassedOver, report_passed_over

_Place = tuple[bool, tuple[str, ...]]  # A label, and the folders below that label's own.


class _Class(NamedTuple):
    """A folder directly under the root or a split's folder, with its label if that is known."""

    folder: Path
    split: Split | None
    anomalous: bool | None


@dataclass(frozen=True)
class _Layout:
    root: Path
    normal: Words
    anomalous: Words

    def class_of(self, path: Path) -> _Class:
        parts = path.parts[len(self.root.parts) :]
        split = SPLIT_NAMES.get(parts[0].lower()) if parts else None
        side = self.root / parts[0] if split else self.root
        folder = self.root.joinpath(*parts[: 1 + bool(split)])
        if folder == side or (folder == path and not path.is_dir()):
            return _Class(side, split, False if self.normal in ("*", ["*"]) else None)
        return _Class(folder, split, label_of(folder.name, self.normal, self.anomalous))

    def check(self, classes: set[_Class]) -> None:
        """Refuse videos in an unknown folder, if it may be the class that its split lacks."""
        labels = defaultdict(set)
        for own in classes:
            if own.anomalous is not None:
                labels[own.split].add(own.anomalous)
        if None in labels and len(labels) > 1:
            raise InputError(
                f"{self.root} has class folders both directly and under train/, val/ or test/. "
                "Move all of them under those, or none."
            )
        unset = {
            label for label, own in ((False, self.normal), (True, self.anomalous)) if own is None
        }
        unknown = sorted(
            str(own.folder)
            for own in classes
            if own.anomalous is None
            and (
                not labels
                or ((own.split or None in labels) and unset - labels.get(own.split, set()))
            )
        )
        if unknown or not labels:
            raise InputError(
                f"{self.root} has "
                + (f"videos in no known class folder: {', '.join(unknown)}. " if unknown else "")
                + "no videos in normal/ and anomalous/. " * (not unknown)
                + "Put normal/ and anomalous/ directly under it, or under its train/ and test/. Or "
                "name your own folders, as in dataset.normal=NonFight "
                "'dataset.anomalous=[Fight,Arson]'. '*' takes all others, and [] none.\n"
                "If all your videos are normal, add 'dataset.normal=*'."
            )


def read_folder(
    root: str | Path,
    normal: Words = None,
    anomalous: Words = None,
    features: str | Path | Sequence[str] | None = None,
    join_files: bool | None = None,
) -> VideoDataset:
    """Read class folders that lie directly under `root`, or under its `train/`, `val/` and `test/`.

    If they hold no videos, their feature files are listed instead.
    """
    layout = _Layout(root := existing_root(root), normal, anomalous)
    found, used = find_videos(root), files_in_use(root, features)
    classes = {path: layout.class_of(path) for path in found.videos}
    has_videos = any(own.anomalous is not None for own in classes.values())
    if not has_videos:
        arrays = (own.file for own in found.passed if holds_features(own.file))
        classes |= {file: layout.class_of(file) for file in arrays}
    layout.check({own for path, own in classes.items() if has_videos or path not in used})
    # Normal videos come first in each split, as the order of the videos shapes the batches.
    order = {split: number for number, split in enumerate([None, *SPLIT_NAMES.values()])}
    videos = sorted(
        (Video("", p, c.anomalous, c.split) for p, c in classes.items() if c.anomalous is not None),
        key=lambda video: (order[video.split], video.anomalous),
    )
    if not has_videos:
        videos = [as_one(*own) for own in joined_videos(videos, root, join_files).items()]
    taken = {file for video in videos for file in video.files or [video.path]}
    why = "as outside the class folders (see dataset.normal and dataset.anomalous)"
    outside = {
        path: PassedOver(path, why) for path, own in classes.items() if own.anomalous is None
    }
    passed = {own.file: own for own in found.passed} | outside
    report_passed_over(
        own for file, own in passed.items() if file not in taken and file not in used
    )
    folders = [classes[(*video.files, video.path)[0]].folder for video in videos]
    return VideoDataset(with_root_counts(_described(videos, folders, root), root), root)


def _described(videos: Sequence[Video], folders: Sequence[Path], root: Path) -> list[Video]:
    """Give each video its name, group and class, by its place under its class folder."""
    places = [
        (folder.name,) * (video.anomalous and not is_label_word(folder.name))
        + video.path.parent.parts[len(folder.parts) :]
        for video, folder in zip(videos, folders, strict=True)
    ]
    sides = defaultdict(set)
    for video, place in zip(videos, places, strict=True):
        sides[video.split].add((video.anomalous, place))
    groups = {
        (split, *place): f"{split}/{group}" if split else group
        for split, own in sides.items()
        for place, group in _groups(own).items()
    }
    names = unique_names([video.path for video in videos], root)
    return [
        replace(
            video,
            name=name,
            group=groups.get((video.split, video.anomalous, own), video.group),
            kind=next(iter(own), None),
        )
        for video, name, own in zip(videos, names, places, strict=True)
    ]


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
    depth = shared_length(normal.values())
    groups = {place: names[depth] for place, names in normal.items() if names[depth:]}
    known, depth = set(groups.values()), max(1, shared_length(anomalous.values()))
    for place, names in anomalous.items():
        if candidates := [name for name in names if name in known] + names[depth:]:
            groups[place] = candidates[0]
    return groups
