"""Folds in which training videos are scored by models that have not seen them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clean_anomaly.features.segments import SegmentedVideo

LARGEST_SHARE = 2 / 3


class Fold(NamedTuple):
    """`held` is scored by a model of `train`. Those that are also `tested` count as test videos."""

    train: list[SegmentedVideo]
    held: list[SegmentedVideo]
    tested: list[SegmentedVideo]


def deal_folds(
    videos: Sequence[SegmentedVideo],
    marked: Sequence[SegmentedVideo],
    count: int,
    fewest: int = 1,
    test: bool = False,
) -> list[Fold]:
    """Deal the normal videos into folds of about equal length, with groups and copies together.

    A recording or a group that is most of the normal video is divided by time instead. It then
    serves the threshold, but is not tested.

    Args:
        marked: Marked stretches. They are trained on but not scored, since their scores chose them.
        fewest: A fold is left out if it would leave fewer videos of a class than this.
        test: Whether to deal the anomalous videos too, and test all.
    """
    prints = {item: item.fingerprint() for item in [*videos, *marked]}
    groups = {prints[item]: f"group {item.video.group}" for item in videos if item.video.group}
    keys = {item: groups.get(own, own) for item, own in prints.items()}
    lengths, sizes = Counter[str](), Counter(item.video.anomalous for item in prints)
    for item in (item for item in videos if not item.video.anomalous):
        lengths[keys[item]] += item.features.rows
    large = {key for key, rows in lengths.items() if rows > LARGEST_SHARE * lengths.total()}
    divided = [item for item in videos if keys[item] in large and not item.video.anomalous]
    parts = _by_time(divided, count)

    shares: list[dict[str, int]] = [{} for _ in range(count)]
    for key, length in lengths.most_common():
        if key not in large:
            min(shares, key=lambda share: sum(share.values()))[key] = length
    anomalous = Counter(keys[item] for item in videos if item.video.anomalous and test)
    for key, _ in anomalous.most_common() if len(anomalous) > 1 else ():
        if key not in lengths:
            min(shares, key=lambda share: sum(anomalous[own] for own in share))[key] = 0

    folds = []
    for share, part in zip(shares, parts, strict=True):
        train = [item for item in prints if keys[item] not in share and item not in divided]
        train += [piece for other in parts if other is not part for piece in other]
        held = [v for v in videos if keys[v] in share and (test or not v.video.anomalous)]
        left = Counter(item.video.anomalous for item in train)
        if (held or part) and all(left[label] >= min(fewest, n) for label, n in sizes.items()):
            folds.append(Fold(train, held + part, held * test))
    return folds


def _by_time(videos: Sequence[SegmentedVideo], count: int) -> list[list[SegmentedVideo]]:
    """Lay the videos end to end, and cut them into `count` parts. Exact copies count once."""
    videos = [*{item.fingerprint(): item for item in videos}.values()]
    starts = np.cumsum([0, *(item.features.rows for item in videos)])
    cuts, parts = np.arange(count + 1) * starts[-1] // count, []
    for number in range(count):
        pieces = []
        for item, start in zip(videos, starts, strict=False):
            first, last = np.clip(cuts[number : number + 2] - start, 0, item.features.rows).tolist()
            pieces += [item.cut(first, last)] if first < last else []
        parts.append([piece for piece in pieces if piece.scored_runs()])
    return parts
