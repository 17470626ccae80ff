"""What training takes as one video, with one label."""

from collections.abc import Sequence
from typing import NamedTuple

from clean_anomaly.features.files import Features
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.training.folds import LARGEST_SHARE

_LONGEST_PIECE = 75


class Bag(NamedTuple):
    runs: list[Features]  # The stretches between gaps.
    anomalous: bool


def bags_of(videos: Sequence[SegmentedVideo], divide: bool) -> list[Bag]:
    """Give a bag for each video.

    Args:
        divide: Whether to cut long normal videos into pieces, whose label is as true. That bounds
            a step's cost. One that is most of the normal video gives at least three pieces,
            since a memory needs others to compare it with.
    """
    bags, normal_rows = [], sum(v.features.rows for v in videos if not v.video.anomalous)
    for item in videos:
        runs, rows = [item.features.cut(*run) for run in item.scored_runs()], item.features.rows
        count = max(-(-rows // _LONGEST_PIECE), 3 if rows > LARGEST_SHARE * normal_rows else 1)
        if item.video.anomalous or not divide or count == 1:
            bags.append(Bag(runs, item.video.anomalous))
            continue
        size = -(-rows // count)
        starts = ((run, first) for run in runs for first in range(0, run.rows, size))
        bags += [Bag([run.cut(first, min(first + size, run.rows))], False) for run, first in starts]
    return bags
