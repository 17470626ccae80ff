"""The test metrics on resamples of the videos, from each video's counts and not its frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from clean_anomaly.evaluation.events import measure_events
from clean_anomaly.evaluation.metrics import frame_truth, rank_values
from clean_anomaly.events.alarms import ALARM_THRESHOLD
from clean_anomaly.events.scored import ScoredVideo

_RESAMPLES = 1000
_QUANTILES = np.linspace(0, 1, 201)


def bootstrap(videos: Sequence[ScoredVideo]) -> dict[str, np.ndarray]:
    """Give each metric on each resample, or NaN. A resample keeps the size of each class."""
    anomalous = np.array([item.video.anomalous for item in videos])
    rng = np.random.default_rng(0)
    draws = np.zeros((_RESAMPLES, len(videos)))  # How often a resample holds each video.
    for members in (anomalous, ~anomalous):
        if size := int(members.sum()):
            draws[:, members] = rng.multinomial(size, np.full(size, 1 / size), _RESAMPLES)

    def ratio(parts: ArrayLike, wholes: ArrayLike) -> np.ndarray:
        ratios: np.ndarray = np.multiply(draws, parts).sum(1) / np.multiply(draws, wholes).sum(1)
        return ratios

    values = [rank_values(item) for item in videos]
    lengths = [np.diff(item.edges) for item in videos]
    true = [np.diff(np.append(0, frame_truth(item).cumsum())[item.edges]) for item in videos]
    frames = _histograms(values, true, [n - k for n, k in zip(lengths, true, strict=True)])
    labels = anomalous[:, None].astype(int)
    peaks = _histograms([row.max(keepdims=True) for row in values], [*labels], [*(1 - labels)])
    above = [np.diff(v.edges)[v.scores > ALARM_THRESHOLD].sum() for v in videos]
    events = [measure_events([item]) for item in videos]
    normal_s = [own.normal_s for own in events]
    alarm_s = [own.normal_s * (own.false_alarm_time or 0) for own in events]
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "frame_auc": _auc(*(draws @ frames)),
            "frame_ap": _average_precision(*(draws @ frames)),
            "anomalous_auc": _auc(*(draws * anomalous @ frames)),
            "video_auc": _auc(*(draws @ peaks)),
            "false_alarm_rate": ratio(~anomalous * above, ~anomalous * [v.frames for v in videos]),
            "false_alarm_time": ratio(alarm_s, normal_s),
            "false_alarms_per_hour": ratio([3600 * e.false_alarms for e in events], normal_s),
            "events_found": ratio(
                [own.true_events_found for own in events], [own.true_events for own in events]
            ),
        }


def _histograms(values: Sequence[np.ndarray], *classes: Sequence[np.ndarray]) -> np.ndarray:
    """Sum each class's weights as (classes, videos, bins), from the highest values down.

    The bins end at quantiles of each class, so a resample costs the same for any number of frames.
    """
    flat, weights = np.hstack(values), [np.hstack(own) for own in classes]
    order = np.argsort(flat)
    totals = [own[order].cumsum() for own in weights]
    edges = np.unique([flat[order[own.searchsorted(_QUANTILES * own[-1])]] for own in totals])
    size = 2 * len(edges) + 1  # Each edge has a bin of its own, so that ties stay ties.
    bins = size - 1 - edges.searchsorted(flat, "left") - edges.searchsorted(flat, "right")
    cells = np.repeat(np.arange(len(values)), [*map(len, values)]) * size + bins
    counts = np.stack([np.bincount(cells, own, len(values) * size) for own in weights])
    counts = counts.reshape(len(classes), len(values), size)
    return counts[..., counts.any(axis=(0, 1))]


def _auc(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """Take (resamples, bins) counts. A tie counts half."""
    wins = (negative * (positive.cumsum(axis=1) - positive / 2)).sum(axis=1)
    areas: np.ndarray = wins / (positive.sum(axis=1) * negative.sum(axis=1))
    return areas


def _average_precision(positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    precision = positive.cumsum(axis=1) / (positive + negative).cumsum(axis=1).clip(min=1)
    areas: np.ndarray = (positive * precision).sum(axis=1) / positive.sum(axis=1)
    return areas
