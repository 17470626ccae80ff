"""Scores for a video that has no end yet."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.inference.scoring import ScoreScale, compressed


class Scored(NamedTuple):
    """A segment's score, and those of its regions if the network has any."""

    score: float
    heatmap: np.ndarray | None = None


class RollingScorer:
    """Runs the network on the latest segments: all that a score depends on. Each is scaled once.

    Args:
        context: How many segments stand for the whole video, if the network needs that.

    Attributes:
        delay: How many later segments a score waits for: all that it takes as neighbours.
    """

    def __init__(self, network: Scorer, scale: ScoreScale, context: int) -> None:
        self._network, self._scale = network.eval(), scale
        self.delay = network.reach + scale.smoothing // 2
        row = network.scaler.scale.new_zeros(1, network.settings["width"])
        with torch.no_grad():
            is_bounded = network.history is not None and network.summary(row) is None
        needed = max(network.history or 0, network.reach) + scale.smoothing // 2 + self.delay + 1
        self._window: deque[Tensor] = deque(maxlen=max(needed, 0 if is_bounded else context))
        self._device, self._waiting = row.device, 0

    @torch.no_grad()
    def add(self, features: np.ndarray) -> list[Scored]:
        """Take a segment's (crops, width), and give the score that is due, if one is."""
        self._window.append(self._network.scale(torch.tensor(features, device=self._device)))
        self._waiting += 1
        return self._give(self._waiting - self.delay)

    @torch.no_grad()
    def finish(self) -> list[Scored]:
        """Give the scores that are waiting. What follows does not go on from these segments."""
        scores = self._give(self._waiting)
        self._window.clear()
        return scores

    def _give(self, count: int) -> list[Scored]:
        if count <= 0:
            return []
        network, length = self._network, len(self._window)
        video = torch.zeros(length, dtype=torch.long, device=self._device)
        crops = [
            network.from_scaled(own, video, [length]) for own in torch.stack([*self._window], 1)
        ]
        logits = torch.stack([own for own, _ in crops]).cpu().double().numpy()
        scores, due = (
            self._scale.apply(logits).scores,
            range(length - self._waiting, length)[:count],
        )
        self._waiting -= count
        if not network.grid:
            return [Scored(float(scores[n])) for n in due]
        heatmaps = compressed(torch.stack([own[due] for _, own in crops]).cpu()).mean(dim=0)
        return [
            Scored(float(scores[n]), heatmap.view(network.grid).numpy())
            for n, heatmap in zip(due, heatmaps, strict=True)
        ]
