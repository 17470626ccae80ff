"""Splits a dataset once its videos are loaded, so that near copies can stay together."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from clean_anomaly.config.settings import Settings
from clean_anomaly.data.intervals import in_range, labelled
from clean_anomaly.data.splits import FEW_VIDEOS, with_joined_groups, with_splits
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import ProblemHandler, refuse
from clean_anomaly.features.repeats import copy_groups
from clean_anomaly.features.segments import SegmentedVideo

log = logging.getLogger(__name__)


def has_few_videos(listed: VideoDataset, settings: Settings) -> bool:
    """Tell whether a test out of fold takes the place of a hold-out, if there are folds."""
    is_open = not listed.is_split and settings.dataset.holdout is None
    return is_open and len(listed.videos) < FEW_VIDEOS


def split_loaded(
    listed: VideoDataset,
    loaded: Sequence[SegmentedVideo],
    settings: Settings,
    out_of_fold: bool,
    report: ProblemHandler = refuse,
) -> tuple[VideoDataset, list[SegmentedVideo]]:
    """Hold out the test and validation videos, and check the labels of all that are scored."""
    if out_of_fold:
        log.info("The dataset has no split and few videos, so each is tested out of fold.")
    train = [item for item in loaded if item.video.split == "train"]
    copies = [[train[number].video.name for number in own] for own in copy_groups(train)]
    grouped = replace(listed, videos=with_joined_groups(listed.videos, copies))
    holdout = 0 if out_of_fold else settings.dataset.holdout
    dataset = with_splits(grouped, holdout, settings.validation)
    places = {video.name: {"split": video.split, "group": video.group} for video in dataset.videos}
    loaded = [replace(v, video=replace(v.video, **places[v.video.name])) for v in loaded]  # type: ignore[arg-type]
    labels, skip = dataset.frame_labels, settings.dataset.missing == "skip"
    kept = {*labelled([item.video for item in loaded], labels, skip, report)}
    if out_of_fold and any(v.video.anomalous and not v.video.intervals for v in train):
        dataset = replace(dataset, frame_labels=None)
    loaded = [item for item in loaded if item.video in kept]
    return dataset, in_range(
        loaded, labels, skip, report, out_of_fold and bool(dataset.frame_labels)
    )
