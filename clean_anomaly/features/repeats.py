"""Exact and near copies among a dataset's videos."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from clean_anomaly.features.near_copies import Match, match_features, match_thumbnails
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.system.plurals import counted
from clean_anomaly.system.progress import progress

log = logging.getLogger(__name__)

_PAIRS_NAMED = 5


@dataclass(frozen=True)
class Repeat:
    """Two videos' names.

    Attributes:
        correlation: Between the two videos' changes over time; `None` for copies of one file.
    """

    test: str
    train: str
    correlation: float | None


def find_repeats(videos: Sequence[SegmentedVideo]) -> list[Repeat]:
    """Give each test video that repeats a training video, with the closest one."""
    train = [item for item in videos if item.video.split == "train"]
    test = [item for item in videos if item.video.split == "test"]
    if not (train and test):
        return []
    both = test + train
    matches = _near_copies(both, range(len(test)), range(len(test), len(both)))
    closest = {m.video: m for m in sorted(matches, key=lambda m: (m.correlation, -m.other))}
    files = {item.fingerprint(): item.video.name for item in train}
    repeats = []
    for number, item in enumerate(test):
        if twin := files.get(item.fingerprint()):
            repeats.append(Repeat(item.video.name, twin, None))
        elif match := closest.get(number):
            repeats.append(Repeat(item.video.name, both[match.other].video.name, match.correlation))
    return repeats


def copy_groups(videos: Sequence[SegmentedVideo]) -> list[list[int]]:
    """Give the indices of each set of two or more exact or near copies, whatever their split."""
    files: dict[str, list[int]] = {}
    for number, item in enumerate(videos):
        files.setdefault(item.fingerprint(), []).append(number)
    groups = list(files.values())
    every = range(len(groups))
    for match in _near_copies([videos[group[0]] for group in groups], every, every):
        if (first := groups[match.video]) is not (second := groups[match.other]):
            first += second
            groups = [first if group is second else group for group in groups]
    distinct = {group[0]: group for group in groups if len(group) > 1}
    return sorted(map(sorted, distinct.values()))


def repeat_notice(repeats: Sequence[Repeat]) -> str:
    """Name the first few repeats for a run's results. Without any, the text is empty.

    >>> print(repeat_notice([Repeat("gate_small", "gate", 0.99)]))
    1 test video repeats a training video, which inflates the figures:
    gate_small repeats gate.
    """
    if not repeats:
        return ""
    count = "1 test video repeats" if len(repeats) == 1 else f"{len(repeats):,} test videos repeat"
    pairs = ", ".join(f"{own.test} repeats {own.train}" for own in repeats[:_PAIRS_NAMED])
    if (more := len(repeats) - _PAIRS_NAMED) > 0:
        pairs += f", and {more:,} more, which task=check lists"
    return f"{count} a training video, which inflates the figures:\n{pairs}."


def without_training_videos(
    videos: Sequence[SegmentedVideo], trained_on: Sequence[str], purpose: str = "test"
) -> list[SegmentedVideo]:
    """Leave out the videos whose `fingerprint` a model was trained on, under whatever name."""
    known = set(trained_on)
    new = [item for item in videos if not (known and item.fingerprint() in known)]
    note_left_out(len(videos) - len(new), purpose)
    return new


def note_left_out(count: int, purpose: str = "test") -> None:
    if count:
        log.warning(
            f"{counted(count, 'video')} that the model was trained on "
            f"{'is' if count == 1 else 'are'} left out of the {purpose}."
        )


def _near_copies(videos: Sequence[SegmentedVideo], among: range, others: range) -> list[Match]:
    """Compare by thumbnails if every video has them, and otherwise by features."""
    if len(videos) < 2:
        return []
    thumbnails = [own for item in videos if (own := item.thumbnails) is not None]
    if len(thumbnails) == len(videos):
        return match_thumbnails(thumbnails, among, others)
    features = (item.features for item in progress(videos, "Comparing videos"))
    return match_features(features, among, others)
