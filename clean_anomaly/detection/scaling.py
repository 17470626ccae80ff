"""Feature scaling, fitted on the training videos and saved with the model."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

Scaling = Literal["sqrt", "standard", "none"]

_DENSE_LENGTH = 20
_SPARSE_LENGTH = 48
_SPARSE_VALUE = 1.5
_SPREAD_FLOOR = 0.1


class Scaler(nn.Module):
    """Prepares features for the network.

    Args:
        width: The number of values in a row.
        kind: `standard` gives each dimension mean 0 and variance 1. `sqrt` takes signed square
            roots, standardises them unless most are zero, and brings rows to a set length.
            `none` leaves features as they are stored.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self, width: int, kind: Scaling = "sqrt") -> None:
        super().__init__()
        self.kind = kind
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("offset", torch.zeros(width))

    def forward(self, features: Tensor) -> Tensor:
        if self.kind == "sqrt":
            return _signed_sqrt(features).mul_(self.scale).add_(self.offset)
        return torch.addcmul(self.offset, features, self.scale)

    def fit(self, videos: Iterable[Tensor]) -> None:
        """Fit to each video's (segments, width) features. Videos count equally, as in the loss."""
        if self.kind == "none":
            return
        root_width = len(self.scale) ** 0.5
        if self.kind == "standard":
            mean, variance, _ = _moments(videos)
            self._standardise(mean, variance, 1)
            return
        mean, variance, zeros = _moments(map(_signed_sqrt, videos))
        if zeros <= 0.5:
            self._standardise(mean, variance, _DENSE_LENGTH / root_width)
        elif length := float((variance + mean**2).sum().sqrt()):
            # One factor keeps the zeros. Narrow rows get less, or they saturate the network.
            self.scale.fill_(min(_SPARSE_LENGTH, _SPARSE_VALUE * root_width) / length)

    def _standardise(self, mean: Tensor, variance: Tensor, gain: float) -> None:
        # A dimension that hardly varied in training must not drown the others when it does.
        spread = variance.sqrt().clamp_min(_SPREAD_FLOOR * float(variance.mean().sqrt()) or 1)
        self.scale.copy_(gain / spread)
        self.offset.copy_(-mean * gain / spread)


def _signed_sqrt(features: Tensor) -> Tensor:
    return features.abs().sqrt_().copysign_(features)


def _moments(videos: Iterable[Tensor]) -> tuple[Tensor, Tensor, float]:
    """Give each dimension's mean and variance, by Welford's update, and the share of zeros."""
    mean = squares = torch.zeros((), dtype=torch.float64)
    count, zeros = 0, 0.0
    for count, features in enumerate(videos, start=1):
        variance, centre = (moment.double() for moment in torch.var_mean(features, 0, correction=0))
        step = centre - mean
        mean = mean + step / count
        squares = squares + variance + step * (centre - mean)
        zeros += 1 - int(features.count_nonzero()) / features.numel()
    return mean, squares / count, zeros / count
