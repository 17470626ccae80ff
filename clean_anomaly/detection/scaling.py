"""Feature scaling, fitted on the training videos and saved with the model."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

Scaling = Literal["sqrt", "standard", "none"]

_SQRT_LENGTH = 48
_SQRT_VALUE = 1.5
_SPREAD_FLOOR = 0.1


class Scaler(nn.Module):
    """Prepares features for the network.

    Args:
        width: The number of values in a row.
        kind: `sqrt` takes signed square roots and multiplies them by one number, so that rows have
            a root-mean-square length of 48, or of 1.5 √width if that is less. `standard` gives
            each dimension mean 0 and variance 1. `none` leaves features as they are stored.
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
            return _signed_sqrt(features).mul_(self.scale)
        return torch.addcmul(self.offset, features, self.scale)

    def fit(self, videos: Iterable[Tensor]) -> None:
        """Fit to each video's (segments, width) features. Videos count equally, as in the loss."""
        if self.kind == "sqrt":
            mean, variance = _moments(map(_signed_sqrt, videos))
            length = (variance + mean**2).sum().sqrt()
            # Narrow features at the full length would saturate the untrained network.
            wanted = min(_SQRT_LENGTH, _SQRT_VALUE * len(mean) ** 0.5)
            self.scale.fill_(wanted / length if length > 0 else 1)
        elif self.kind == "standard":
            mean, variance = _moments(videos)
            # A dimension that hardly varied in training must not drown the others when it does.
            floor = _SPREAD_FLOOR * float(variance.mean().sqrt()) or 1
            spread = variance.sqrt().clamp_min(floor)
            self.scale.copy_(1 / spread)
            self.offset.copy_(-mean / spread)


def _signed_sqrt(features: Tensor) -> Tensor:
    return features.abs().sqrt_().copysign_(features)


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
