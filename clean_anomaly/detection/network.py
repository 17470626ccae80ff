"""The fully connected network of Sultani et al., which the paper uses too."""

from typing import Any

from torch import Tensor, nn

from clean_anomaly.config.methods import DEFAULT_SCALING, FCNetworkSettings, Scaling
from clean_anomaly.detection.scorer import Dropout, Scorer


class FCNetwork(Scorer):
    """Two fully connected layers, each with ReLU and dropout. It sees each segment alone.

    >>> import torch
    >>> logits, hidden = FCNetwork(width=10, fc1=16)(torch.ones(5, 10))
    >>> logits.shape, hidden.shape
    (torch.Size([5]), torch.Size([5, 16]))
    """

    history = 0

    def __init__(self, width: int, scaling: Scaling = DEFAULT_SCALING, **options: Any) -> None:
        settings = FCNetworkSettings(**options)
        super().__init__(width, scaling, **settings.arguments())
        fc1, fc2, dropout = settings.fc1, settings.fc2, settings.dropout
        self.fc1 = nn.Sequential(nn.Linear(width, fc1), nn.ReLU(inplace=True))
        self.head = nn.Sequential(
            Dropout(dropout),
            nn.Linear(fc1, fc2),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(fc2, 1),
        )

    def from_scaled(self, rows: Tensor, video: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        hidden = self.fc1(rows)
        return self.head(hidden).squeeze(-1), hidden
