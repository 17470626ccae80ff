"""Feature scaling, fitted on the training videos and saved with the model."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

Scaling = Literal["length", "standard", "none"]

_LENGTH = 4.0


class Scaler(nn.Module):
    """Shifts and scales features. It changes nothing until it is fitted."""

    shift: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def forward(self, features: Tensor) -> Tensor:
        return torch.addcmul(-self.shift * self.scale, features, self.scale)  # One pass.

    def fit(self, videos: Iterable[Tensor], kind: Scaling = "length") -> None:
        """Fit to (segments, width) features. Each video counts the same, as it does in the loss.

        Args:
            videos: The training videos, read one at a time.
            kind: `length` multiplies by one number, so that rows have a root-mean-square length
                of 4. `standard` gives each dimension mean 0 and variance 1. `none` does nothing.
        """
        if kind == "none":
            return
        mean, square = _moments(videos)
        if kind == "length":
            spread = square.sum().sqrt() / _LENGTH
            self.scale.fill_(1 / spread if spread > 0 else 1)
        else:
            spread = (square - mean**2).clamp_min(0).sqrt()
            varies = spread > 1e-6 * square.sqrt()
            self.shift.copy_(mean)
            self.scale.copy_(torch.where(varies, 1 / spread, 0))


def _moments(videos: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """Give each dimension's mean and mean square."""
    mean = square = torch.zeros((), dtype=torch.float64)
    count = 0
    for features in videos:
        variance, centre = (moment.double() for moment in torch.var_mean(features, 0, correction=0))
        mean, square, count = mean + centre, square + variance + centre**2, count + 1
    return mean / count, square / count
