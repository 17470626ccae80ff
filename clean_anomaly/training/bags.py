"""What training takes as one video, with one label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clean_anomaly.features.files import Features
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.training.folds import LARGEST_SHARE

_LONGEST_PIECE = 75


class Bag(NamedTuple):
    runs: list[Features]  # The stretches between gaps.
    anomalous: bool


def bags_of(videos: Sequence[SegmentedVideo], divide: bool, by_frame: bool = False) -> list[Bag]:
    """Give a bag for each video.

    Args:
        divide: Whether to cut long normal videos into pieces, whose label is as true. That bounds
            a step's cost. One that is most of the normal video gives at least three pieces,
            since a memory needs others to compare it with.
        by_frame: Whether a video with intervals gives two: its anomalous and its normal segments.
    """
    bags, normal_rows = [], sum(v.features.rows for v in videos if not v.video.anomalous)
    for item in videos:
        rows = item.features.rows
        count = max(-(-rows // _LONGEST_PIECE), 3 if rows > LARGEST_SHARE * normal_rows else 1)
        whole = Bag([item.features.cut(*run) for run in item.scored_runs()], item.video.anomalous)
        for bag in _by_frame(item) if by_frame and item.video.intervals else [whole]:
            if bag.anomalous or not divide or count == 1:
                bags.append(bag)
                continue
            size = -(-rows // count)
            starts = ((run, first) for run in bag.runs for first in range(0, run.rows, size))
            bags += [Bag([run.cut(at, min(at + size, run.rows))], False) for run, at in starts]
    return bags


def _by_frame(item: SegmentedVideo) -> list[Bag]:
    """A segment is anomalous if half its frames are, and normal if none is."""
    frames = np.zeros(item.frames)
    for start, end in item.video.intervals:
        frames[start:end] = 1
    shares = np.diff(np.append(0, frames.cumsum())[item.edges]) / np.diff(item.edges).clip(1)
    bags = []
    for anomalous, chosen in ((True, shares >= min(0.5, shares.max())), (False, shares == 0)):
        runs = []
        for first, last in item.scored_runs():
            changes = np.flatnonzero(np.diff(chosen[first:last], prepend=False, append=False))
            runs += [item.features.cut(*run) for run in (first + changes).reshape(-1, 2).tolist()]
        bags += [Bag(runs, anomalous)] * bool(runs)
    return bags
