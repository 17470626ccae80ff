"""Tian et al., "Robust Temporal Feature Magnitude Learning" (2021)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from clean_anomaly.config.methods import (
    DEFAULT_SCALING,
    MagnitudeLossSettings,
    RTFMNetworkSettings,
    Scaling,
)
from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.loss import Loss
from clean_anomaly.detection.ragged import highest, shifted, sum_by
from clean_anomaly.detection.scorer import Dropout, Scorer
from clean_anomaly.detection.sultani import over_pairs, priors


class RTFMNetwork(Scorer):
    """Adds three dilated convolutions and self-attention to the features, and scores the sum."""

    reach = history = 5  # The widest convolution's 4, and the fusion's 1.

    def __init__(self, width: int, scaling: Scaling = DEFAULT_SCALING, **options: Any) -> None:
        settings = RTFMNetworkSettings(**options)
        super().__init__(width, scaling, **settings.arguments())
        branch, dropout = settings.branch or max(1, width // 4), settings.dropout
        self.pyramid = nn.ModuleList(_Convolution(width, branch, step) for step in (1, 2, 4))
        self.attention = _Attention(width, branch)
        self.fusion = _Convolution(4 * branch, width, 1)
        self.dropout = Dropout(dropout)
        self.head = nn.Sequential(
            nn.Linear(width, 512),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(512, 128),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(128, 1),
        )

    def summary(self, rows: Tensor) -> Tensor:
        _, key, value = self.attention.roles(self.attention.narrow(rows)).chunk(3, dim=1)
        return _mean_product(key, value)

    def from_scaled(
        self, rows: Tensor, video: Tensor, lengths: list[int], summary: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        branches = [layer(rows, video) for layer in self.pyramid]
        branches.append(self.attention(rows, lengths, summary))
        temporal = self.dropout(rows + self.fusion(torch.cat(branches, dim=1), video))
        return self.head(temporal).squeeze(-1), temporal


class _Convolution(nn.Module):
    """Three taps in time, `step` apart, in one video, with ReLU and batch normalisation."""

    def __init__(self, inputs: int, outputs: int, step: int) -> None:
        super().__init__()
        self.step, self.norm = step, nn.BatchNorm1d(outputs)
        # The taps are laid side by side on the narrower side.
        self.narrows = outputs < inputs
        sizes = (inputs, 3 * outputs) if self.narrows else (3 * inputs, outputs)
        self.taps = nn.Linear(*sizes)

    def forward(self, rows: Tensor, video: Tensor) -> Tensor:
        before, now, after = self.taps(rows).chunk(3, dim=1) if self.narrows else [rows] * 3
        before, after = shifted(before, video, -self.step)[0], shifted(after, video, self.step)[0]
        summed = (
            before + now + after if self.narrows else self.taps(torch.cat([before, now, after], 1))
        )
        normalised: Tensor = self.norm(summed.relu())
        return normalised


class _Attention(nn.Module):
    """A non-local block without softmax, whose cost is therefore linear in a video's length."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        inner = max(1, outputs // 2)
        self.narrow = nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.ReLU())
        self.roles = nn.Linear(outputs, 3 * inner)
        self.widen, self.norm = nn.Linear(inner, outputs), nn.BatchNorm1d(outputs)
        nn.init.zeros_(self.norm.weight)  # The block starts as the identity.

    def forward(self, rows: Tensor, lengths: list[int], summary: Tensor | None) -> Tensor:
        narrowed: Tensor = self.narrow(rows)
        by_video = (own.chunk(3, dim=1) for own in self.roles(narrowed).split(lengths))
        attended = [
            query @ (_mean_product(key, value) if summary is None else summary)
            for query, key, value in by_video
        ]
        return narrowed.add(self.norm(self.widen(torch.cat(attended))))


def _mean_product(key: Tensor, value: Tensor) -> Tensor:
    return (key / key.shape[0]).T @ value


_DEFAULTS = MagnitudeLossSettings()


@dataclass(frozen=True)
class MagnitudeLoss(Loss):
    """Each video is judged by its `top` segments of the largest feature magnitude.

    Their mean score takes the video's label. The magnitude of their mean is drawn to `margin` in
    an anomalous video, and to 0 in a normal one.
    """

    top: int = _DEFAULTS.top
    margin: float = _DEFAULTS.margin
    magnitude_weight: float = _DEFAULTS.magnitude_weight
    smoothness: float = _DEFAULTS.smoothness
    sparsity: float = _DEFAULTS.sparsity

    def __call__(
        self,
        logits: Tensor,
        hidden: Tensor,
        video: Tensor,
        anomalous: Tensor,
        clusterer: Clusterer,
        warmup: float = 1.0,
    ) -> dict[str, Tensor]:
        videos, scores = len(anomalous), logits.sigmoid()
        magnitudes = torch.linalg.vector_norm(hidden.detach(), dim=1, dtype=torch.float32)
        chosen = highest(magnitudes, video, logits.new_full([videos], self.top)).float()
        shares = chosen / sum_by(chosen, video, videos)[video]
        score = sum_by(scores * shares, video, videos).clamp_max(1)
        size = torch.linalg.vector_norm(sum_by(hidden * shares[:, None], video, videos), dim=1)
        separation = over_pairs(((self.margin - size).abs()[:, None] + size) ** 2, anomalous)
        return {
            "loss": binary_cross_entropy(score, anomalous.float())
            + self.magnitude_weight * separation
            + priors(scores, video, anomalous, self.smoothness, self.sparsity)
        }
