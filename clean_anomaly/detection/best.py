"""`method=best`: clusters clean the labels, for a network that sees each segment in its context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from clean_anomaly.config.methods import (
    DEFAULT_SCALING,
    ContextNetworkSettings,
    Scaling,
    TwoClusteringsLossSettings,
)
from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.equations import pseudo_labels
from clean_anomaly.detection.loss import Loss
from clean_anomaly.detection.ragged import highest, mean_by, neighbour_mean, sum_by, window_mean
from clean_anomaly.detection.scorer import Dropout, Scorer


class ContextNetwork(Scorer):
    """Scores a segment by itself, its neighbours, its context's mean, and its distance from that.

    Training hides that mean and some of a video's features at random, and adds another video's
    mean, or the network would memorise the videos. `ContextNetworkSettings` has the `options`.

    Args:
        context: How many earlier segments the context has. It ends with the later neighbours.
            With `None`, it is the whole video.
    """

    def __init__(
        self,
        width: int,
        scaling: Scaling = DEFAULT_SCALING,
        context: int | None = None,
        **options: Any,
    ) -> None:
        settings = ContextNetworkSettings(**options)
        super().__init__(width, scaling, context=context, **settings.arguments())
        self.reach, self.mixing, self.context = settings.reach, settings.mixing, context
        self.history = max(self.reach, context or 0)
        self.context_share = 1 - settings.context_dropout
        self.fc1 = nn.Linear(width, settings.fc1)
        self.dropout = Dropout(settings.dropout)
        self.feature_dropout = Dropout(settings.feature_dropout)
        seen = len(settings.views) * settings.fc1
        self.head = nn.Sequential(
            nn.Linear(seen, settings.fc2), nn.ReLU(), nn.Linear(settings.fc2, 1)
        )

    def summary(self, rows: Tensor) -> Tensor | None:
        return self.fc1(rows).relu().mean(dim=0) if self.context is None else None

    def from_scaled(
        self, rows: Tensor, video: Tensor, lengths: list[int], summary: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        hidden = self._augment(rows, video, len(lengths)) if self.training else self.fc1(rows)
        hidden = hidden.relu()
        own = self.dropout(hidden).float()
        if self.context is None:
            means = mean_by(own, video, len(lengths)) if summary is None else summary[None]
            mean = means.index_select(0, video)
        else:
            mean = window_mean(own, video, self.context, self.reach)
        shown = own.new_full([len(lengths), 1], self.context_share)
        shown = shown.bernoulli() if self.training else shown
        views = {
            "own": own,
            "neighbours": neighbour_mean(own, video, self.reach),
            "mean": mean * shown.index_select(0, video),
            "distance": (own - mean).abs(),
        }
        seen = torch.cat([views[name] for name in self.settings["views"]], dim=1)
        return self.head(seen).squeeze(-1), hidden

    def _augment(self, rows: Tensor, video: Tensor, videos: int) -> Tensor:
        """Apply FC-1 so that a video looks new at each step, while its changes over time stay."""
        kept = self.feature_dropout(rows.new_ones(videos, rows.shape[1]))
        sums: Tensor = self.fc1(kept.index_select(0, video).mul_(rows)).float()
        means = mean_by(sums.detach(), video, videos)
        others = torch.randperm(videos, device=video.device)[video]
        return sums + self.mixing * means.index_select(0, others)


_DEFAULTS = TwoClusteringsLossSettings()


@dataclass(frozen=True)
class TwoClusteringsLoss(Loss):
    """The video's label for its top segments, and for every segment the vote of two clusterings.

    One 2-means splits an anomalous video by its activations, as in the paper, and one by its
    scores. Both see means of three segments, so that clusters are stretches of time. In each, the
    cluster with the higher mean score is called anomalous.
    """

    top_share: float = _DEFAULTS.top_share
    top_weight: float = _DEFAULTS.top_weight
    cluster_weight: float = _DEFAULTS.cluster_weight
    clusterings: Sequence[str] = tuple(_DEFAULTS.clusterings)

    def __call__(
        self,
        logits: Tensor,
        hidden: Tensor,
        video: Tensor,
        anomalous: Tensor,
        clusterer: Clusterer,
        warmup: float = 1.0,
    ) -> dict[str, Tensor]:
        videos = len(anomalous)
        top = top_mean(logits, video, videos, self.top_share)
        labels = self._votes(logits, hidden, video, videos, clusterer) * anomalous[video]
        errors = mean_by(cross_entropy(logits, labels, reduction="none"), video, videos)
        regression = (
            errors * torch.where(anomalous, self.cluster_weight * min(warmup, 1), 1)
        ).mean()
        return {
            "loss": self.top_weight * cross_entropy(top, anomalous.float()) + regression,
            "regression_loss": regression.detach(),
            "labels": labels,
        }

    def _votes(
        self, logits: Tensor, hidden: Tensor, video: Tensor, videos: int, clusterer: Clusterer
    ) -> Tensor:
        points = {"activations": hidden.detach().float(), "scores": logits.detach()[:, None]}
        votes = [
            higher_cluster(neighbour_mean(points[n], video, 1), logits, video, videos, clusterer)
            for n in self.clusterings
        ]
        return torch.stack(votes).float().mean(dim=0)


def top_mean(logits: Tensor, video: Tensor, videos: int, share: float) -> Tensor:
    """Average the highest `share` of each video's logits."""
    counts = (share * sum_by(torch.ones_like(logits), video, videos)).ceil()
    return sum_by(logits * highest(logits, video, counts), video, videos) / counts


@torch.no_grad()
def higher_cluster(
    points: Tensor, logits: Tensor, video: Tensor, videos: int, clusterer: Clusterer
) -> Tensor:
    """Mark each video's cluster with the higher mean logit, or all if there is only one."""
    cluster = clusterer(points, video, videos)
    side = 2 * video + cluster
    empty = sum_by(torch.ones_like(logits), side, 2 * videos) == 0
    means = mean_by(logits, side, 2 * videos).masked_fill(empty, -torch.inf).view(-1, 2)
    return pseudo_labels(cluster, means[:, 1], means[:, 0], video)
