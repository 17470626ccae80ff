"""Scores for a video that has no end yet."""

from collections import deque

import numpy as np
import torch

from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.events.boxes import Box, hot_box
from clean_anomaly.features.files import Features
from clean_anomaly.inference.scoring import ScoreScale, network_output

Scored = tuple[float, Box | None]
"""A segment's score, and its hottest area if the network has regions."""


class RollingScorer:
    """Runs the network on the latest segments: all that a score depends on.

    Args:
        context: How many segments stand for the whole video, if the network needs that.

    Attributes:
        delay: How many later segments a score waits for: all that it takes as neighbours.
    """

    def __init__(self, network: Scorer, scale: ScoreScale, context: int) -> None:
        self._network, self._scale = network, scale
        self.delay = network.reach + scale.smoothing // 2
        row = network.scaler.scale.new_zeros(1, network.settings["width"])
        with torch.no_grad():
            is_bounded = network.history is not None and network.summary(row) is None
        needed = max(network.history or 0, network.reach) + scale.smoothing // 2 + self.delay + 1
        self._window: deque[np.ndarray] = deque(maxlen=max(needed, 0 if is_bounded else context))
        self._waiting = 0

    def add(self, features: np.ndarray) -> list[Scored]:
        """Take a segment's (crops, width), and give the score that is due, if one is."""
        self._window.append(features)
        self._waiting += 1
        return self._give(self._waiting - self.delay)

    def finish(self) -> list[Scored]:
        """Give the scores that are waiting. What follows does not go on from these segments."""
        scores = self._give(self._waiting)
        self._window.clear()
        return scores

    def _give(self, count: int) -> list[Scored]:
        if count <= 0:
            return []
        output = network_output(self._network, Features.of(np.stack(self._window, axis=1)))
        scores, heatmaps = self._scale.apply(output.logits).scores, output.heatmaps
        due = [
            (float(scores[n]), None if heatmaps is None else hot_box(heatmaps[n]))
            for n in range(-self._waiting, count - self._waiting)
        ]
        self._waiting -= count
        return due
