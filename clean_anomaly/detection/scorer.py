"""What every method's network is: a scaler, and a way from scaled rows to a logit a segment."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from clean_anomaly.config.methods import Scaling
from clean_anomaly.detection.scaling import Scaler
from clean_anomaly.features.files import Features


class Scorer(nn.Module):
    """A subclass passes on its other arguments as plain `settings`, and defines `from_scaled`.

    A model file can name only a subclass that the program has already imported.

    >>> class Linear(Scorer):
    ...     def __init__(self, width, scaling):
    ...         super().__init__(width, scaling)
    ...         self.layer = nn.Linear(width, 1)
    ...
    ...     def from_scaled(self, rows, video, lengths):
    ...         return self.layer(rows)[:, 0], rows
    >>> Linear(width=10, scaling="none")(torch.ones(5, 10))[0].shape
    torch.Size([5])

    Attributes:
        reach: How many segments on each side count as a segment's neighbours. `task=watch` waits
            for the later ones.
        history: How many earlier segments a score depends on, apart from the video's `summary`.
            If it is known, a long video is scored in chunks.
        grid: The rows and columns of its regions, if its activations are their logits.
        smooths: Whether it averages its logits over time, in place of `training.smoothing`.
        steps: How long it trains, unless `trainer.max_steps` says.
    """

    known: ClassVar[dict[tuple[str, str], type["Scorer"]]] = {}  # By module and name.
    reach = 0
    history: int | None = None
    grid: tuple[int, ...] | None = None
    smooths = False
    steps = 1500

    def __init_subclass__(cls) -> None:
        Scorer.known[cls.__module__, cls.__name__] = cls

    def __init__(self, width: int, scaling: Scaling, **settings: Any) -> None:
        super().__init__()
        self.settings: dict[str, Any] = {"width": width, "scaling": scaling} | settings
        self.scaler = Scaler(width, scaling)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Score one video's (segments, width) features."""
        length = features.shape[0]  # In an export, len() would fix it.
        video = torch.zeros(length, dtype=torch.long, device=features.device)
        return self.from_scaled(self.scale(features), video, [length])

    def fit_scaling(
        self, videos: Sequence[Features], anomalous: Sequence[bool], rarer: int
    ) -> None:
        """Fit what `scale` needs to the training videos, of which the rarer class has `rarer`."""
        self.scaler.fit(torch.from_numpy(own.read()) for own in videos)

    def scale(self, features: Tensor, video: int | None = None) -> Tensor:
        """Prepare each row by itself. In training, `video` is its place among those fitted to."""
        rows: Tensor = self.scaler(features)
        return rows

    def penalty(self) -> Tensor | None:
        """Give what training adds to the loss, to hold the weights back."""
        return None

    def from_scaled(self, rows: Tensor, video: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """Give (segments,) logits, and the (segments, any width) activations that a loss may use.

        Args:
            rows: (segments, width) scaled features of whole videos, laid end to end.
            video: (segments,) each segment's video number, ascending.
            lengths: Each video's number of segments.
        """
        raise NotImplementedError

    def summary(self, rows: Tensor) -> Tensor | None:
        """Give the mean over these scaled rows of whatever the network takes from a whole video.

        For a chunk of a video, `from_scaled` then gets that of all rows, as `summary`.
        """
        return None


class Dropout(nn.Dropout):
    """On a CPU, dropout from 16 of NumPy's random bits a value. torch's is many times slower."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or values.device.type != "cpu":
            return super().forward(values)
        words = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(values.numel() // 4 + 1)
        draws = words.view(np.uint16)[: values.numel()].reshape(values.shape)
        # NumPy has no bfloat16, so the mask is made of the gain's bits. The share that is kept
        # follows the gain as it is rounded.
        gain = torch.tensor([1 / (1 - self.p)], dtype=values.dtype)
        bits = gain.view(torch.uint8).numpy().view(f"i{gain.itemsize}")
        mask = (draws < round(2**16 / float(gain))) * bits
        return values * torch.from_numpy(mask).view(values.dtype)
