"""The paper's fully connected network."""

import torch
from torch import Tensor, nn

from clean_anomaly.detection.scaling import Scaler, Scaling


class _Dropout(nn.Dropout):
    """Dropout from uniform numbers, which a CPU draws several times faster than Bernoulli ones."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        kept = torch.rand(values.shape, device=values.device).ge_(self.p).div_(1 - self.p)
        return values * kept


class FCNetwork(nn.Module):
    """Two fully connected layers, each with ReLU and dropout, and one output a segment.

    The paper gives no sizes. The defaults are those of Sultani et al., whom it builds on.
    """

    def __init__(
        self,
        width: int,
        fc1: int = 512,
        fc2: int = 32,
        dropout: float = 0.6,
        scaling: Scaling = "sqrt",
    ) -> None:
        super().__init__()
        self.settings = {
            "width": width,
            "fc1": fc1,
            "fc2": fc2,
            "dropout": dropout,
            "scaling": scaling,
        }
        self.scaler = Scaler(width, scaling)
        self.fc1 = nn.Sequential(nn.Linear(width, fc1), nn.ReLU())
        self.head = nn.Sequential(
            _Dropout(dropout),
            nn.Linear(fc1, fc2),
            nn.ReLU(),
            _Dropout(dropout),
            nn.Linear(fc2, 1),
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Turn (segments, width) features into (segments,) logits and FC-1's output."""
        hidden = self.fc1(self.scaler(features))
        return self.head(hidden).squeeze(-1), hidden
