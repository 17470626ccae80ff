"""The split into training, validation and test videos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clean_anomaly.data.video import Split, Video, VideoDataset
from clean_anomaly.errors import InputError, ProblemHandler, refuse
from clean_anomaly.system.hashing import digest

log = logging.getLogger(__name__)

DEFAULT_HOLDOUT = 0.2
FEW_VIDEOS = 50
"""With fewer, a hold-out says too little, and costs training too much."""

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def with_splits(dataset: VideoDataset, holdout: float | None, validation: float) -> VideoDataset:
    """Assign every video to a split.

    Args:
        holdout: The share to test on, if the dataset has no split of its own. By default a fifth.
        validation: The share of the training videos to validate on.
    """
    videos = dataset.videos
    if not dataset.is_split:
        share = DEFAULT_HOLDOUT if holdout is None else holdout
        videos = hold_out([replace(video, split="train") for video in videos], share, "test")
        if count := sum(video.split == "test" for video in videos):
            log.info(
                f"The dataset has no split, so {count:,} of its {len(videos):,} videos are held "
                "out for testing. dataset.holdout=0 trains on all."
            )
    if validation and any(video.split == "val" for video in videos):
        raise InputError(f"{dataset.source} has a val split of its own. Leave out validation.")
    return replace(dataset, videos=hold_out(videos, validation, "val"))


def hold_out(videos: Sequence[Video], share: float, split: Split) -> list[Video]:
    """Move about `share` of each class of the training videos to `split`.

    Groups are never divided, and each class keeps a training video. The choice depends on the names
    and not on the seed, so runs with different seeds are scored on the same videos.
    """
    groups: dict[str, list[Video]] = defaultdict(list)
    for video in (video for video in videos if video.split == "train"):
        groups[f"group {video.group}" if video.group else video.name].append(video)
    total = Counter(video.anomalous for group in groups.values() for video in group)
    wanted = {label: max(1, round(share * n)) if share else 0 for label, n in total.items()}
    held: Counter[bool] = Counter()
    moved: set[str] = set()

    def miss(counts: Counter[bool]) -> int:
        return sum(abs(counts[label] - wanted[label]) for label in total)

    for key in sorted(groups, key=digest):
        grown = held + Counter(video.anomalous for video in groups[key])
        if miss(grown) < miss(held) and all(grown[label] < total[label] for label in total):
            held = grown
            moved.update(video.name for video in groups[key])
    return [replace(video, split=split) if video.name in moved else video for video in videos]


def with_joined_groups(videos: Sequence[Video], sets: Sequence[Sequence[str]]) -> list[Video]:
    """Put each set of named videos into one group, with all that share a group with them."""
    groups = {video.name: video.group for video in videos}
    for names in sets:
        joined = {groups[name] for name in names} - {None}
        group = min(filter(None, joined), default=f"copies of {names[0]}")
        groups |= {name: group for name, own in groups.items() if own in joined or name in names}
    return [replace(video, group=groups[video.name]) for video in videos]


def videos_to_test(dataset: VideoDataset) -> list[Video]:
    """Return the test split, or all videos of a dataset that has no split."""
    videos = [replace(v, split="test") for v in dataset.videos if v.split in ("test", None)]
    if not videos:
        raise InputError(f"{dataset.source} has no test videos. Add some to its test split.")
    return videos


def check_classes(
    videos: Sequence[Video], source: Path, needs_anomalies: bool, report: ProblemHandler = refuse
) -> None:
    """Reject a training set without normal videos, or without anomalous ones if they are needed."""
    labels = {video.anomalous for video in videos if video.split == "train"}
    if False not in labels:
        report(
            [f"{source} has no normal training video."],
            "Add some, or check the labels and the split.",
        )
    elif needs_anomalies and True not in labels:
        report(
            [f"{source} has no anomalous training video."],
            "Add some, or use method=best, which needs none.",
        )
