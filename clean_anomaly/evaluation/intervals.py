"""95% intervals over videos for the test metrics.

An interval spans two others. A bootstrap over videos sees how much the videos differ, but has no
width where they all agree, as in a tiny or perfect test. A formula that knows only the value and
the counts stays wide there.
"""

from collections.abc import Sequence

import numpy as np
import scipy  # Its parts load when they are first used, which predicting never does.

from clean_anomaly.evaluation.bootstrap import bootstrap
from clean_anomaly.evaluation.events import measure_events
from clean_anomaly.evaluation.metrics import Metrics
from clean_anomaly.events.scored import ScoredVideo

Interval = tuple[float, float]

_TAIL = 0.025
_WITH_INTERVALS = (
    *("frame_auc", "frame_ap", "anomalous_auc", "false_alarm_rate", "video_auc"),
    *("false_alarm_time", "false_alarms_per_hour", "events_found"),
)
_COUNTS = (
    *("anomalous_videos", "normal_videos", "anomalous_frames"),
    *("normal_s", "false_alarms", "true_events", "true_events_found"),
)
DETAILS = frozenset(
    [*_COUNTS, *(f"{name}_{end}" for name in _WITH_INTERVALS for end in ("low", "high"))]
)
"""The keys of the counts and intervals. They qualify the metrics, and are not plotted."""


def measure_intervals(videos: Sequence[ScoredVideo], metrics: Metrics) -> Metrics:
    """Give `<metric>_low` and `<metric>_high` for the `metrics` that `measure` gave on `videos`."""
    videos = sorted(videos, key=lambda item: item.video.name)
    resampled = bootstrap(videos) if videos else {}
    intervals: Metrics = {}
    for name in _WITH_INTERVALS:
        low = high = None
        if (value := metrics[name]) is not None:
            if name == "false_alarms_per_hour":
                low, high = _alarm_interval(videos)
            else:
                counts = metrics["anomalous_videos"], metrics["normal_videos"]
                low, high = interval_from_counts(name, value, *counts)
            if len(values := resampled[name][np.isfinite(resampled[name])]):
                first, last = np.quantile(values, [_TAIL, 1 - _TAIL]).tolist()
                low, high = min(low, first), max(high, last)
        intervals |= {f"{name}_low": low, f"{name}_high": high}
    return intervals


def interval_from_counts(name: str, value: float, anomalous: int, normal: int) -> Interval:
    """Give the formula's interval for an area or a share. Each video is one observation."""
    if name.endswith("auc"):
        negatives = {"video_auc": normal, "frame_auc": anomalous + normal}.get(name, anomalous)
        return auc_interval(value, anomalous, negatives)
    return share_interval(value, normal if name.startswith("false_alarm") else anomalous)


def share_interval(share: float, count: int) -> Interval:
    """Give Clopper and Pearson's exact interval.

    >>> [round(end, 3) for end in share_interval(1.0, count=1)]
    [0.025, 1.0]
    """
    hits, misses = min(share, 1) * count, max(1 - share, 0) * count
    low = float(scipy.special.betaincinv(hits, misses + 1, _TAIL)) if hits else 0.0
    high = float(scipy.special.betaincinv(hits + 1, misses, 1 - _TAIL)) if misses else 1.0
    return low, high


def rate_interval(events: float, hours: float) -> Interval:
    """Give the exact Poisson interval for events an hour.

    >>> [round(end) for end in rate_interval(0, hours=19 / 3600)]
    [0, 699]
    """
    low = float(scipy.special.gammaincinv(events, _TAIL)) if events else 0.0
    return low / hours, float(scipy.special.gammaincinv(events + 1, 1 - _TAIL)) / hours


def auc_interval(auc: float, positives: int, negatives: int) -> Interval:
    """Give Newcombe's score interval: the true areas that are within 1.96 deviations of `auc`.

    >>> [round(end, 2) for end in auc_interval(1.0, positives=2, negatives=2)]
    [0.39, 1.0]
    """

    def excess(area: float) -> float:
        shared = ((positives + negatives) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        variance = area * (1 - area) * (1 + shared) / (positives * negatives)
        return float((auc - area) ** 2 - scipy.special.ndtri(_TAIL) ** 2 * variance)

    margin = 1e-9  # An area of 0 or 1 is a root itself.
    low = scipy.optimize.brentq(excess, 0, min(auc, 1 - margin)) if auc > margin else 0.0
    high = scipy.optimize.brentq(excess, max(auc, margin), 1) if auc < 1 - margin else 1.0
    return float(low), float(high)


def _alarm_interval(videos: Sequence[ScoredVideo]) -> Interval:
    """Give the quasi-Poisson interval, in which alarms that bunch in some videos count as fewer."""
    normal = [own for item in videos if (own := measure_events([item])).normal_s]
    alarms, hours = np.array([(own.false_alarms, own.normal_s / 3600) for own in normal]).T
    dispersion = 1.0
    if alarms.any() and len(normal) > 1:
        residuals = alarms - hours * alarms.sum() / hours.sum()
        dispersion = max(1, np.var(residuals, ddof=1) / alarms.mean())
    return rate_interval(float(alarms.sum() / dispersion), float(hours.sum() / dispersion))
