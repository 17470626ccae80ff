"""Optical-flow statistics: a backbone with no weights."""

from itertools import pairwise

import cv2
import numpy as np

from clean_anomaly.backbones.base import Backbone, BackboneSpec, Prepare
from clean_anomaly.media.clips import Clip

_SIZE = (128, 96)
_SPEEDS = np.array([0.25, 0.5, 1, 2, 4, 8])  # Lower ends of the bins, in pixels at _SIZE.
_UNIT_S = 0.1  # The time for those speeds. Where every frame is a sample, it is one frame.
_STEP = 4  # Flow is measured over this many samples, which is the same time at any frame rate.
_DIRECTIONS = 8
_GRID = 3


class MotionBackbone(Backbone):
    """Histograms of speed by direction for the whole frame, and of speed for each cell of a grid.

    Values are shares of the pixels, so a clip without motion is all zeros.
    """

    name = "motion"
    spec = BackboneSpec(name, 1)

    def preparation(self) -> Prepare:
        return motion_histograms


def motion_histograms(clip: Clip) -> np.ndarray:
    """Give (1, 102) features. The whole frame stands for every crop."""
    pairs = clip.pairs(_STEP) if clip.is_timed else pairwise(clip.frames)
    flows = [
        _flow(before.grey(_SIZE), after.grey(_SIZE))
        * np.float32(_UNIT_S / (after.start_s - before.start_s) if clip.is_timed else 1)
        for before, after in pairs
    ]
    flow = np.stack(flows or [np.zeros((*_SIZE[::-1], 2), np.float32)])
    speed = np.digitize(np.hypot(flow[..., 0], flow[..., 1]), _SPEEDS) - 1
    moving = speed >= 0
    _, y, x = np.nonzero(moving)
    angle = np.arctan2(flow[moving, 1], flow[moving, 0])
    direction = np.rint(angle / (2 * np.pi) * _DIRECTIONS).astype(int) % _DIRECTIONS
    cell = y * _GRID // _SIZE[1] * _GRID + x * _GRID // _SIZE[0]
    histograms = [
        np.bincount(kind * len(_SPEEDS) + speed[moving], minlength=kinds * len(_SPEEDS))
        for kind, kinds in ((direction, _DIRECTIONS), (cell, _GRID**2))
    ]
    return np.concatenate(histograms, dtype=np.float32)[None] / np.float32(speed.size)


def _flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return cv2.calcOpticalFlowFarneback(
        before,
        after,
        np.empty((*before.shape, 2), np.float32),
        pyr_scale=0.5,
        levels=2,
        winsize=9,
        iterations=2,
        poly_n=5,
        poly_sigma=1.1,
        flags=0,
    )
