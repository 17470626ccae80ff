"""What extraction needs of a backbone."""

from typing import Protocol

import numpy as np


class Backbone(Protocol):
    @property
    def identity(self) -> str:
        """Name everything that shapes the features. Caches and saved models are tied to it."""

    def __call__(self, clip: np.ndarray) -> np.ndarray:
        """Turn (16, height, width, 3) RGB bytes into a (width,) vector."""
