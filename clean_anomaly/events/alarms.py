"""The threshold for a false alarm rate, and how its events fare on labelled videos."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from clean_anomaly.config.base import checking
from clean_anomaly.config.settings import FALSE_RATE, GAP_S, SHORTEST_S, AlarmSettings
from clean_anomaly.events.rule import EventRule

ALARM_THRESHOLD = 0.5
"""The field's fixed threshold for the false alarm rate. No label sets it."""

_MIN_ALARMING_SEGMENTS = 5  # A threshold rests on at least this many normal ones above it.
_CURVE_POINTS = 120


def segments_needed(false_rate: float) -> int:
    """Count the normal segments that it takes to set a threshold for `false_rate`."""
    return round(_MIN_ALARMING_SEGMENTS / false_rate)


@dataclass(frozen=True)
class Alarms:
    """How a model's scores become events.

    Attributes:
        false_rate: The share of normal video that is meant to lie inside events.
        threshold: The user's own, which then holds whatever the `false_rate`.
        segments: How many normal segments the curve rests on; 0 if it was made for another rule.
        curve: Falling thresholds, each with the share of their time that its events cover.
        normal_s: How long those segments last.
        raised: Rising thresholds for when they are too few, from just enough to none.
    """

    false_rate: float = FALSE_RATE
    gap_s: float = GAP_S
    shortest_s: float = SHORTEST_S
    threshold: float | None = None
    segments: int = 0
    curve: list[tuple[float, float]] = field(default_factory=list)
    normal_s: float = 0
    raised: list[float] = field(default_factory=list)

    @property
    def is_calibrated(self) -> bool:
        return self.threshold is None and self.segments >= segments_needed(self.false_rate)

    @property
    def rule(self) -> EventRule:
        threshold = self.threshold
        if threshold is None:  # A curve's first level raised no alarm at all.
            levels = (level for level, share in self.curve if share <= self.false_rate)
            threshold = min(levels, default=ALARM_THRESHOLD)
            if self.segments and not self.is_calibrated:
                lacking = 1 - self.segments / segments_needed(self.false_rate)
                raised = self.raised or [0]
                step = np.interp(lacking, np.linspace(0, 1, len(raised)), raised)
                threshold = max(self.curve[0][0], float(step))
        return EventRule(threshold, self.gap_s, self.shortest_s)

    def changed(self, **settings: float | None) -> Self:
        """Take over the settings that are not `None`. A `false_rate` ends an own threshold."""
        with checking(settings):
            given = AlarmSettings.model_validate(settings).changes()
        return replace(self, **({"threshold": None} if "false_rate" in given else {}) | given)  # type: ignore[arg-type]

    def fitted(self, normal: Sequence[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Measure the curve on stretches of normal video that their model has not seen.

        Args:
            normal: Each stretch's scores, and the times of their edges.
        """
        scores = np.concatenate([own for own, _ in normal])
        seconds = np.concatenate([np.diff(times) for _, times in normal]) + 1e-9
        below = 1 - np.append(0, np.geomspace(1 / len(scores), 1, _CURVE_POINTS))
        levels = np.quantile(scores, below, weights=seconds, method="inverted_cdf")
        curve, peaks = [], [own.max() for own, _ in normal]
        for level in np.unique([*levels, scores.max()])[::-1].tolist():
            rule = EventRule(level, self.gap_s, self.shortest_s)
            loud = (run for run, peak in zip(normal, peaks, strict=True) if peak > level)
            inside = sum(n.event.end_s - n.event.start_s for run in loud for n in rule.find(*run))
            curve.append((level, float(inside / seconds.sum())))
        return replace(self, segments=len(scores), curve=curve, normal_s=float(seconds.sum()))

    def __str__(self) -> str:
        opening = f"Events score above {self.rule.threshold:.4g}"
        if self.threshold is not None:
            return f"{opening}, a threshold that was set by hand."
        share, needed = f"{100 * self.false_rate:g}%", segments_needed(self.false_rate)
        if self.is_calibrated:
            return f"{opening}: the threshold for false alarms in {share} of normal video's time."
        if not self.segments:
            return (
                f"{opening}. The threshold is not calibrated, so the false alarm rate is unknown."
            )
        rate = _MIN_ALARMING_SEGMENTS / self.segments
        vouched = f"a false alarm rate of {100 * rate:.2g}% at best" if rate < 1 else "no rate"
        return (
            f"{opening}, which none of {self._amount(self.segments)} of held-out normal video "
            f"does. That vouches for {vouched}. "
            f"The target of {share} takes {self._amount(needed)}."
        )

    def _amount(self, segments: int) -> str:
        if not (seconds := segments * self.normal_s / self.segments):
            return f"{segments:,} segments"
        return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
