"""`method=best` on regions: each one's logit is its novelty, plus a correction learnt from labels.

The correction starts at zero, and a penalty that fades with the number of videos holds it there. So
normal videos alone give the memory, a few anomalous ones change little, and many overrule it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import pad

from clean_anomaly.config.methods import (
    DEFAULT_SCALING,
    RegionSettings,
    Scaling,
    TwoClusteringsLossSettings,
)
from clean_anomaly.detection.best import higher_cluster, top_mean
from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.loss import Loss
from clean_anomaly.detection.memory import Memory
from clean_anomaly.detection.ragged import neighbour_mean, shifted, sum_by
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.features.files import Features

TOP_REGIONS = 4
"""How many of each segment's regions are trained on."""
MASKED_LOGIT = -1e4

_GAIN = (
    10  # Weights move this much faster than the learning rate, and `trust` and `bias` thrice that.
)
_TRUST = 4.0  # The novelty's weight before any label.
_TRUST_PRIOR = 0.1
_SHRINKAGE = 0.02  # Added to the eigenvalues of the correlations, in whitening.
_STILL, _CALM = 0.015, 1 / 3  # What may move: of the picture, or of the most that lately has.
_CHANGED = 15  # Grey levels.
_MEMORY_VALUES = 1 << 19  # Wide features get fewer keys.
_SAMPLES, _SAMPLE_ROWS = 256, 32


class Grid(NamedTuple):
    """Where a row of features holds its regions, one after another and row by row.

    Attributes:
        values: How many each region has.
        keys: How many of those, at the start, the memory sees. The network sees the others.
        states: 0; or 2 if the last two are instead the share of the region that moves, and its
            change of brightness in grey levels. They say whether a thing has stayed there.
        offset: The column at which they start. All other columns describe the whole frame.
    """

    rows: int
    columns: int
    values: int
    keys: int
    states: int = 0
    offset: int = 0


class RegionNetwork(Scorer):
    """Gives each region's logit as activations, and the hottest one, smoothed, as a segment's.

    Args:
        grid: A `Grid` as a list. Without one, a whole row is one region, for the memory alone.
        options: Those of `RegionSettings`.
    """

    reach = 2
    smooths = True
    steps = 300
    places: Tensor
    watched: Tensor
    mean: Tensor
    whitening: Tensor
    videos: Tensor

    def __init__(
        self,
        width: int,
        scaling: Scaling = DEFAULT_SCALING,
        grid: Sequence[int] | None = None,
        **options: Any,
    ) -> None:
        settings = RegionSettings(**options)
        super().__init__(width, scaling, grid=grid and [*grid], **settings.arguments())
        self.layout = layout = Grid(*grid) if grid else Grid(1, 1, width, width)
        self.grid = layout[:2] if grid else None
        self.prior, count = settings.prior, layout.rows * layout.columns
        self.hold = settings.hold * bool(layout.states)
        self.history = self.hold + 2
        self._seen = slice(layout.keys, layout.values - layout.states)
        self._own = slice(layout.offset, layout.offset + count * layout.values)
        seen = 3 * (self._seen.stop - self._seen.start) + 2
        axes = [torch.linspace(-1, 1, length) for length in layout[:2]]
        self.register_buffer("places", torch.cartesian_prod(*axes))
        self.register_buffer("watched", torch.ones(count))
        self.register_buffer("mean", torch.zeros(seen))
        self.register_buffer("whitening", torch.zeros(seen, seen))
        self.register_buffer("videos", torch.zeros(()))  # In the smaller class.
        self.memory = Memory(min(settings.memory, _MEMORY_VALUES // layout.keys), layout.keys)
        self.fc1 = nn.Parameter(
            torch.empty(seen + 1, settings.units).uniform_(-1, 1) / seen**0.5 / _GAIN
        )
        self.fc2 = nn.Parameter(torch.zeros(settings.units))
        self.linear = nn.Parameter(torch.zeros(seen))
        self.whole_frame = nn.Parameter(torch.zeros(width - count * layout.values))
        self.trust_and_bias = nn.Parameter(torch.zeros(2))

    def scale(self, features: Tensor, video: int | None = None) -> Tensor:
        """Put each region's novelty in the place of its first value."""
        scaled, regions = self.scaler(features), self._regions(features)
        novelty = self.memory(self._keys(regions), video)
        own = torch.cat([novelty[..., None], regions[..., 1:]], dim=-1).flatten(1)
        return torch.cat([scaled[:, : self._own.start], own, scaled[:, self._own.stop :]], dim=1)

    def from_scaled(self, rows: Tensor, video: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        with torch.autocast(rows.device.type, enabled=False):
            rows = rows.float()
            regions = torch.unflatten(rows[:, self._own], 1, (-1, self.layout.values))
            rest = torch.cat([rows[:, : self._own.start], rows[:, self._own.stop :]], dim=1)
            novelty, views = regions[..., 0], self._views(regions, video)
            with torch.no_grad():
                heat = torch.where(self.watched > 0, self._head(novelty, views), MASKED_LOGIT)
            if self.training or (torch.is_grad_enabled() and not torch.compiler.is_exporting()):
                # Only the hottest regions need gradients.
                top = heat.topk(min(TOP_REGIONS, heat.shape[1])).indices
                live = self._head(novelty.gather(1, top), views.take_along_dim(top[..., None], 1))
                heat = heat.scatter(1, top, live)
            if rest.shape[1]:
                heat = heat + (rest @ self.whole_frame)[:, None]
        if self.training:
            return heat.amax(dim=1), heat
        heat = self._held(heat, regions) if self.hold and len(lengths) == 1 else heat
        peaks = heat.amax(dim=1, keepdim=True)
        sides = (shifted(peaks, video, offset) for offset in (-1, 1))
        before, after = (torch.where(exists, own, peaks) for own, exists in sides)
        median = peaks.clamp(before.minimum(after), before.maximum(after))
        return (peaks + median)[:, 0] / 2, heat  # Unlike a mean, this keeps an event's start sharp.

    def penalty(self) -> Tensor:
        weights = (self.fc1[:-1], self.fc2, self.linear, self.whole_frame)
        squares = sum(own.square().sum() for own in weights)
        squares = squares + _TRUST_PRIOR * (3 * self.trust_and_bias[0]) ** 2
        return self.prior * _GAIN**2 * squares / self.videos.clamp_min(1) ** 2

    def fit_scaling(
        self, videos: Sequence[Features], anomalous: Sequence[bool], rarer: int
    ) -> None:
        if len(self.whole_frame) or not self.grid:
            super().fit_scaling(videos, anomalous, rarer)
        normal = [(n, own) for n, own in enumerate(videos) if not anomalous[n]]
        blocks = (
            (n, self._keys(self._read(block)).flatten(0, 1).cpu())
            for n, own in normal
            for block in own.blocks()
        )
        self.memory.fit(blocks, torch.Generator().manual_seed(torch.initial_seed()))
        self.memory.fit_usual((n, self._keys(regions)) for n, regions in self._samples(normal))
        samples = (regions for _, regions in self._samples([*enumerate(videos)]))
        seen = torch.cat([self._views(own, own.new_zeros(len(own))) for own in samples])
        seen = seen.flatten(0, 1).cpu()
        spread = seen.std(dim=0, correction=0) + 0.01
        values, vectors = torch.linalg.eigh(torch.cov((seen / spread).T, correction=0))
        self.mean.copy_(seen.mean(dim=0))
        self.whitening.copy_(vectors * (values + _SHRINKAGE).rsqrt() @ vectors.T / spread[:, None])
        self.videos.fill_(rarer)

    def _held(self, heat: Tensor, regions: Tensor) -> Tensor:
        """While the picture is calm, a region that has changed keeps the highest logit near it.

        So someone who has fallen stays an anomaly, and a car that has passed does not.
        """

        def window(values: Tensor, outside: float) -> Tensor:
            padded = pad(values, (0, 0, self.hold, 0), value=outside)
            return torch.stack([padded.narrow(0, n, values.shape[0]) for n in range(self.hold + 1)])

        moving = regions[..., -2].mean(dim=1, keepdim=True)
        is_calm = moving < (_CALM * window(moving, 0).amax(dim=0)).clamp_min(_STILL)
        has_changed = window(regions[..., -1], 0).sum(dim=0).abs() > _CHANGED
        highest = window(self._block_max(heat[..., None])[..., 0], MASKED_LOGIT).amax(dim=0)
        return torch.where(is_calm & has_changed, highest, heat)

    def _block_max(self, regions: Tensor) -> Tensor:
        """Give the most of each value in each region's 3 x 3 block."""
        maps = torch.unflatten(regions, 1, self.layout[:2])
        maps = pad(maps, (0, 0, 1, 1, 1, 1), value=MASKED_LOGIT)  # Pooling is several times slower.
        maps = maps[:, :-2].maximum(maps[:, 1:-1]).maximum(maps[:, 2:])
        return maps[:, :, :-2].maximum(maps[:, :, 1:-1]).maximum(maps[:, :, 2:]).flatten(1, 2)

    def _head(self, novelty: Tensor, views: Tensor) -> Tensor:
        weights = _GAIN * self.whitening @ torch.cat([self.linear[:, None], self.fc1[:-1]], dim=1)
        sums = views @ weights - self.mean @ weights
        hidden = (sums[..., 1:] + _GAIN * self.fc1[-1]).relu()
        trust, bias = torch.unbind(3 * _GAIN * self.trust_and_bias)
        return (_TRUST + trust) * novelty + sums[..., 0] + hidden @ (_GAIN * self.fc2) + bias

    def _regions(self, features: Tensor) -> Tensor:
        """Give (segments, regions, values). Nothing moves in a masked region."""
        own = features[:, self._own] if self.grid else self.scaler(features)
        return torch.unflatten(own, 1, (-1, self.layout.values)) * self.watched[:, None]

    def _keys(self, regions: Tensor) -> Tensor:
        places = self.places.expand(regions.shape[0], -1, -1)
        return torch.cat([regions[..., : self.layout.keys], places], dim=-1)

    def _views(self, regions: Tensor, video: Tensor) -> Tensor:
        """Give each region, the most in its 3 x 3 block, its mean over 3 segments, its place."""
        own, places = regions[..., self._seen], self.places.expand(regions.shape[0], -1, -1)
        if not own.shape[2]:
            return places
        around = neighbour_mean(own.flatten(1), video, 1).view_as(own)
        return torch.cat([own, self._block_max(own), around, places], dim=-1)

    def _read(self, rows: Any) -> Tensor:
        return self._regions(torch.from_numpy(rows).to(self.places.device))

    def _samples(self, videos: Sequence[tuple[int, Features]]) -> Iterator[tuple[int, Tensor]]:
        """Yield evenly spaced stretches, with their videos' numbers."""
        starts = [(n, own, at) for n, own in videos for at in range(0, own.rows, _SAMPLE_ROWS)]
        for number, own, first in starts[:: 1 + len(starts) // _SAMPLES]:
            yield number, self._read(own.cut(first, min(first + _SAMPLE_ROWS, own.rows)).read())


_DEFAULTS = TwoClusteringsLossSettings()


@dataclass(frozen=True)
class RegionLoss(Loss):
    """The video's label for its top segments, and 2-means to clean the labels of its regions.

    All of a normal video's regions are normal. In an anomalous video, the cluster with the higher
    scores is anomalous. The other gets no label, since it may hold the anomaly's weaker parts.
    """

    top_share: float = _DEFAULTS.top_share
    top_weight: float = _DEFAULTS.top_weight
    cluster_weight: float = _DEFAULTS.cluster_weight

    def __call__(
        self,
        logits: Tensor,
        hidden: Tensor,
        video: Tensor,
        anomalous: Tensor,
        clusterer: Clusterer,
        warmup: float = 1.0,
    ) -> dict[str, Tensor]:
        videos, count = len(anomalous), min(TOP_REGIONS, hidden.shape[1])
        top = top_mean(logits, video, videos, self.top_share)
        regions, owner = hidden.topk(count).values.flatten(), video.repeat_interleave(count)
        scores = regions.detach().sigmoid()
        is_hot = (
            higher_cluster(scores[:, None], scores, owner, videos, clusterer) & anomalous[owner]
        )
        labelled = (is_hot | ~anomalous[owner]).float()
        errors = cross_entropy(regions, is_hot.float(), reduction="none") * labelled
        cleaned = (sum_by(errors, owner, videos) / sum_by(labelled, owner, videos)).mean()
        return {
            "loss": self.top_weight * cross_entropy(top, anomalous.float())
            + self.cluster_weight * min(warmup, 1) * cleaned,
            "regression_loss": cleaned.detach(),
            "labels": is_hot.view(-1, count).any(dim=1),
        }
