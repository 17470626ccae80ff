"""Feature scaling, fitted on the training videos and saved with the model."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

Scaling = Literal["sqrt", "standard", "none"]

_SQRT_LENGTH = 20
_SPREAD_FLOOR = 0.1


class Scaler(nn.Module):
    """Prepares features for the network.

    Args:
        width: The number of values in a row.
        kind: `standard` gives each dimension mean 0 and variance 1. `sqrt` first takes signed
            square roots, and afterwards scales rows to a length of about 20 whatever their
            width. `none` leaves features as they are stored.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self, width: int, kind: Scaling = "sqrt") -> None:
        super().__init__()
        self.kind = kind
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("offset", torch.zeros(width))

    def forward(self, features: Tensor) -> Tensor:
        if self.kind == "none":
            return features
        return self._fresh(features).mul_(self.scale).add_(self.offset)

    def fit(self, videos: Iterable[Tensor]) -> None:
        """Fit to each video's (segments, width) features. Videos count equally, as in the loss."""
        if self.kind == "none":
            return
        mean, variance = _moments(map(self._fresh, videos))
        if not variance.any():
            variance += 1
        # A dimension that hardly varied in training must not drown the others when it does.
        spread = variance.sqrt().clamp_min(_SPREAD_FLOOR * variance.mean().sqrt())
        gain = _SQRT_LENGTH / len(spread) ** 0.5 if self.kind == "sqrt" else 1
        self.scale.copy_(gain / spread)
        self.offset.copy_(-mean * gain / spread)

    def _fresh(self, features: Tensor) -> Tensor:
        """Give a tensor that may be changed in place."""
        if self.kind == "sqrt":
            return features.abs().sqrt_().copysign_(features)
        return features.clone()


def _moments(videos: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """Give each dimension's mean and variance, by Welford's update over the videos' means."""
    mean = squares = torch.zeros((), dtype=torch.float64)
    count = 0
    for count, features in enumerate(videos, start=1):
        variance, centre = (moment.double() for moment in torch.var_mean(features, 0, correction=0))
        step = centre - mean
        mean = mean + step / count
        squares = squares + variance + step * (centre - mean)
    return mean, squares / count
