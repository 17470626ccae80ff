"""From a clip to the squares that a network sees."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from clean_anomaly.backbones.base import Crops
from clean_anomaly.media.clips import SEGMENT_FRAMES, Clip

Size = tuple[int, int]
"""Height and width."""


@dataclass(frozen=True)
class ClipTransform:
    """Picks, resizes and crops a clip's frames, to (crops, frames, side, side, 3) RGB bytes.

    The crops are the centre, the four corners row by row, and then those five mirrored.

    Attributes:
        frames: How many frames to take, evenly spaced.
        side: The network's input size.
        resized: The size that crops are cut from, or its shorter side.
        resize: The resampling that the network was trained with.
        rounding: How the longer side becomes a whole number.
    """

    frames: int
    side: int
    crops: Crops
    resized: Size | int
    resize: Callable[[np.ndarray, Size], np.ndarray]
    rounding: Callable[[float], int] = int

    def __call__(self, clip: Clip) -> np.ndarray:
        picked = [clip[number * SEGMENT_FRAMES // self.frames] for number in range(self.frames)]
        height, width = size = self._size(*picked[0].shape[:2])
        images = np.stack([self.resize(image, size) for image in picked])
        down, across = height - self.side, width - self.side
        places = [(down // 2, across // 2)]
        if self.crops in (5, 10):
            places += [(0, 0), (0, across), (down, 0), (down, across)]
        crops = [images[:, y : y + self.side, x : x + self.side] for y, x in places]
        if self.crops == 10:
            crops += [crop[:, :, ::-1] for crop in crops]
        return np.stack(crops)

    def _size(self, height: int, width: int) -> Size:
        if self.crops == "whole":
            return self.side, self.side
        resized = self.resized
        if self.crops != 1 and resized in (self.side, (self.side, self.side)):
            resized = self.side * 8 // 7  # Or corners would coincide. 224 in 256 is the custom.
        if isinstance(resized, tuple):
            return resized
        long = self.rounding(resized * max(height, width) / min(height, width))
        return (resized, long) if height <= width else (long, resized)


def opencv_resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize bilinearly, without antialiasing."""
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_LINEAR)


def pillow_resize(image: np.ndarray, size: Size, resample: int) -> np.ndarray:
    """Resize with one of Pillow's filters, which antialias."""
    return np.asarray(Image.fromarray(image).resize(size[::-1], resample))
