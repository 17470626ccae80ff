"""Parts of the picture: where an event is, and what a user has masked out."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np


class Box(NamedTuple):
    """Shares of the picture's width and height, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float


def hot_box(heatmap: np.ndarray) -> Box:
    """Enclose the hottest cell, and the cells that join it and are nearly as hot.

    >>> hot_box(np.array([[0.1, 0.1, 0.8, 0.9], [0.8, 0.1, 0.1, 0.1]]))
    Box(left=0.5, top=0.0, right=1.0, bottom=0.5)
    """
    is_hot = heatmap >= (2 * heatmap.max() + np.median(heatmap)) / 3 - 1e-6
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_hot.astype(np.uint8))
    left, top, width, height, _ = stats[labels.flat[heatmap.argmax()]].tolist()
    rows, columns = heatmap.shape
    sides = left / columns, top / rows, (left + width) / columns, (top + height) / rows
    return Box(*(round(side, 3) for side in sides))


def watched_cells(grid: Sequence[int], masks: Sequence[Sequence[float]]) -> np.ndarray:
    """Give (rows, columns) booleans, false for each cell that a mask covers any part of."""
    watched = np.ones(grid, bool)
    for mask in masks:
        sides = np.round(np.multiply(mask, [*grid[::-1]] * 2), 2)
        (left, top), (right, bottom) = (
            np.floor(sides[:2]).astype(int),
            np.ceil(sides[2:]).astype(int),
        )
        watched[top:bottom, left:right] = False
    return watched
