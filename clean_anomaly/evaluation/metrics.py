"""Test metrics, over every true frame exactly once."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clean_anomaly.data.video import HasFrameCount
from clean_anomaly.evaluation.events import measure_events
from clean_anomaly.events.alarms import ALARM_THRESHOLD
from clean_anomaly.events.scored import ScoredVideo

Metrics = dict[str, Any]
"""Fractions from 0 to 1 and counts, by name. `None` stands where the videos define no value."""

BY_CLASS = ("frame_auc", "anomalous_auc", "video_auc", "events_found")


def measure(videos: Sequence[ScoredVideo], by_frame: bool) -> Metrics:
    """Compare scores with labels. Without frame labels, the frame metrics are `None`.

    >>> from pathlib import Path
    >>> from clean_anomaly import Video
    >>> from clean_anomaly.events.rule import EventRule
    >>> from clean_anomaly.media.timeline import Timeline
    >>> video = Video("fall", Path("fall.mp4"), anomalous=True, intervals=((16, 32),))
    >>> timeline = Timeline(edges=np.array([0, 16, 32]), seconds=np.arange(3.0))
    >>> scored = ScoredVideo(video, np.array([0.2, 0.9]), timeline, EventRule(0.5))
    >>> metrics = measure([scored], by_frame=True)
    >>> metrics["frame_auc"], metrics["video_auc"], metrics["events_found"]
    (1.0, None, 1.0)
    """
    ranking = measure_ranking(videos, videos if by_frame else [])
    video_auc = ranking.pop("video_auc")
    normal = [np.repeat(v.scores, np.diff(v.edges)) for v in videos if not v.video.anomalous]
    return {
        **ranking,
        "false_alarm_rate": _false_alarm_rate(np.hstack(normal)) if normal and by_frame else None,
        "video_auc": video_auc,
        "test_videos": len(videos),
        "test_frames": sum(item.frames for item in videos),
        **asdict(measure_events(videos)),
        "anomalous_videos": len(videos) - len(normal),
        "normal_videos": len(normal),
        "anomalous_frames": sum(int(frame_truth(v).sum()) for v in videos) if by_frame else None,
    }


def measure_ranking(videos: Sequence[ScoredVideo], labelled: Sequence[ScoredVideo]) -> Metrics:
    """Give the metrics that need no threshold. Those by frame cover the `labelled` videos."""
    ranks, truth = _by_frame(labelled)
    inside = np.repeat([v.video.anomalous for v in labelled], [v.frames for v in labelled]) > 0
    return {
        "frame_auc": _area(_torchmetrics().binary_auroc, ranks, truth),
        "frame_ap": _area(_torchmetrics().binary_average_precision, ranks, truth),
        "anomalous_auc": _area(_torchmetrics().binary_auroc, ranks[inside], truth[inside]),
        "video_auc": _area(_torchmetrics().binary_auroc, *_by_video(videos)),
    }


def measure_validation(videos: Sequence[ScoredVideo], prefix: str = "val") -> Metrics:
    """Give the ranking metrics that are defined. An anomalous video may lack frame labels."""
    labelled = [item for item in videos if item.video.intervals or not item.video.anomalous]
    metrics = measure_ranking(videos, labelled)
    return {f"{prefix}/{name}": value for name, value in metrics.items() if value is not None}


def measure_classes(videos: Sequence[ScoredVideo], by_frame: bool) -> list[Metrics]:
    """Give a row for each class of anomaly, measured together with all normal videos."""
    kinds = [(v.video.kind or "Anomalous") if v.video.anomalous else None for v in videos]
    rows = []
    for kind in sorted(filter(None, set(kinds))):
        own = [item for item, other in zip(videos, kinds, strict=True) if other in (kind, None)]
        metrics = measure(own, by_frame)
        rows.append(
            {"class": kind, "videos": kinds.count(kind)} | {k: metrics[k] for k in BY_CLASS}
        )
    return rows


def ranking_curves(
    videos: Sequence[ScoredVideo], by_frame: bool
) -> dict[str, dict[str, np.ndarray]]:
    """Give the `roc` and `pr` curves, each as its two axes by name. One class alone has none."""
    ranks, truth = (_by_frame if by_frame else _by_video)(videos)
    if truth.all() or not truth.any():
        return {}
    pair = torch.from_numpy(ranks), torch.from_numpy(truth).long()
    false, true, _ = _torchmetrics().binary_roc(*pair)
    precision, recall, _ = _torchmetrics().binary_precision_recall_curve(*pair)
    return {
        "roc": {"false_positive_rate": false.numpy(), "true_positive_rate": true.numpy()},
        "pr": {"recall": recall.numpy(), "precision": precision.numpy()},
    }


def average_precision(scores: np.ndarray, labels: np.ndarray) -> float | None:
    """Give the step-wise area under the PR curve, or `None` without both classes."""
    return _area(_torchmetrics().binary_average_precision, _ranks(scores), labels)


def frame_truth(item: HasFrameCount) -> np.ndarray:
    """Label each frame. An interval that ends late is clipped."""
    truth = np.zeros(item.frames, dtype=bool)
    for start, end in item.video.intervals:
        truth[start:end] = True
    return truth


def rank_values(item: ScoredVideo) -> np.ndarray:
    """Give the values that a video's segments are ranked by."""
    return item.scores if item.logits is None else item.logits


def _by_frame(videos: Sequence[ScoredVideo]) -> tuple[np.ndarray, np.ndarray]:
    if not videos:
        return np.zeros(0), np.zeros(0, bool)
    ranks = _ranks(np.hstack([*map(rank_values, videos)]))
    lengths = [np.diff(item.edges) for item in videos]
    return np.repeat(ranks, np.hstack(lengths)), np.hstack([*map(frame_truth, videos)])


def _by_video(videos: Sequence[ScoredVideo]) -> tuple[np.ndarray, np.ndarray]:
    highest = np.array([rank_values(item).max() for item in videos])
    return _ranks(highest), np.array([item.video.anomalous for item in videos], bool)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Keep the order in numbers from 0 to 1. torchmetrics would put others through a sigmoid."""
    return np.unique(values, return_inverse=True)[1] / max(len(values), 1)


def _area(
    metric: Callable[[Tensor, Tensor], Tensor], ranks: np.ndarray, labels: np.ndarray
) -> float | None:
    if labels.all() or not labels.any():  # torchmetrics would report 0.
        return None
    return float(metric(torch.from_numpy(ranks), torch.from_numpy(labels).long()))


def _false_alarm_rate(normal_scores: np.ndarray) -> float:
    alarms = torch.from_numpy(normal_scores > ALARM_THRESHOLD).long()
    return 1 - float(_torchmetrics().binary_specificity(alarms, torch.zeros_like(alarms)))


def _torchmetrics() -> ModuleType:
    """Import it late: it takes over a second, and predicting needs none of it."""
    return import_module("torchmetrics.functional.classification")
