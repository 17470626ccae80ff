"""The scores of training videos by models that had not seen them, which a model keeps.

They set its threshold, again after any change to the rule or the smoothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clean_anomaly.events.alarms import Alarms
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.inference.scoring import ScoreScale


@dataclass(frozen=True)
class HeldOutRun:
    """One stretch of a video without gaps.

    Attributes:
        video: Its `fingerprint`.
        first: The stretch's first segment.
        fold: 0 for an anomalous video that the final model has scored.
        is_tested: Whether the video counts as a test video.
        values: (segments, crops + 1) float32: the network's logits, and the segment's seconds.
    """

    video: str
    first: int
    fold: int
    anomalous: bool
    is_tested: bool
    crops: int
    values: bytes

    @property
    def logits(self) -> np.ndarray:
        """(crops, segments)"""
        return self._columns[:-1]

    @property
    def seconds(self) -> np.ndarray:
        return np.append(0, self._columns[-1].cumsum(dtype=float))

    @property
    def _columns(self) -> np.ndarray:
        return np.frombuffer(self.values, "<f4").reshape(-1, self.crops + 1).T


def held_out_runs(
    item: SegmentedVideo, raw: np.ndarray, fold: int, is_tested: bool
) -> Iterator[HeldOutRun]:
    assert item.timeline
    values = np.stack([*raw, item.timeline.ends - item.timeline.seconds[:-1]], axis=1).astype("<f4")
    name, start, anomalous = item.fingerprint(), item.features.first, item.video.anomalous
    for first, last in item.scored_runs():
        own = values[first:last].tobytes()
        yield HeldOutRun(name, start + first, fold, anomalous, is_tested, len(raw), own)


def calibrated(alarms: Alarms, runs: Sequence[HeldOutRun], scale: ScoreScale) -> Alarms:
    """Fit the rates, and the threshold for a rate that there is too little normal video for.

    New footage often passes the highest of a few normal scores. So that threshold lies up to
    halfway from there to the typical peak of an anomalous video, in logits.
    """
    normal, highest, peaks = [], -np.inf, dict[str, float]()
    for run in runs:
        scores = scale.apply(run.logits).scores
        logit = ScoreScale(scale.smoothing).apply(run.logits).logits.max()
        if run.anomalous:
            peaks[run.video] = max(logit, peaks.get(run.video, -np.inf))
        else:
            normal.append((scores, run.seconds))
            highest = max(highest, logit)
    if not normal:
        return alarms
    peak = np.median([*peaks.values()]) if peaks else highest
    steps = np.linspace(highest, (highest + peak) / 2, 11 * (peak > highest))
    raised = [float(scale.apply(np.full((1, 1), step)).scores[0]) for step in steps]
    return replace(alarms.fitted(normal), raised=raised)
