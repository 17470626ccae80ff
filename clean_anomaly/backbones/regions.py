"""How each region of the picture moves, and the texture of what moves there, with no weights."""

from typing import cast

import cv2
import numpy as np

from clean_anomaly.backbones.base import Backbone, BackboneSpec, Prepare
from clean_anomaly.media.clips import LEAD_IN, Clip

ROWS, COLUMNS = 8, 12
_SIZE = (192, 128)
_CHANGE = 8  # The grey levels by which a pixel must change to count as moving.
_FEW = 0.05  # A region in which a smaller share moves is drawn towards zero.
_MEASURES = 13
_KEYS = 5  # The speed, and its parts to the right, left, down and up.
_UNITS = np.array([0.1] + [4] * (_MEASURES - 1), np.float32)
_PIXELS = np.dstack(np.meshgrid(*map(np.arange, _SIZE))).astype(np.float32)


class RegionsBackbone(Backbone):
    name = "regions"
    spec = BackboneSpec(name, 1)
    grid = (ROWS, COLUMNS, _KEYS + _MEASURES + 2, _KEYS, 2)

    def preparation(self) -> Prepare:
        return region_features


def region_features(clip: Clip) -> np.ndarray:
    """Give one row. Each region has its speeds, its measures' logarithms, and its state."""
    pairs = [
        (before.grey(_SIZE), after.grey(_SIZE), after.start_s - before.start_s)
        for before, after in clip.pairs(LEAD_IN)
        if after.start_s > before.start_s
    ]
    middle = np.zeros((ROWS, COLUMNS, _MEASURES), np.float32)
    changes = [cv2.absdiff(old, new) for old, new, _ in pairs]
    if any(change.max() > _CHANGE for change in changes):  # Otherwise every measure is 0.
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        dis.setFinestScale(0)
        flows = [dis.calc(new, old, cast(np.ndarray, None)) for old, new, _ in pairs]
        velocities = [flow / -float(pair[2]) for flow, pair in zip(flows, pairs, strict=True)]
        steps = [_length(now - velocities[n - 1]) for n, now in enumerate(velocities)]
        # The smaller step to a neighbouring pair, and the median over pairs, both ignore a cut.
        jerks = map(cv2.min, steps, [*steps[1:], steps[0]])
        each = np.sort([*map(_measures, pairs, changes, flows, velocities, jerks)], axis=0)
        middle = (each[1:-1] if len(each) > 2 else each).mean(axis=0)
    speeds, moving = middle[..., 1 : 1 + _KEYS], middle[..., 0]
    brightening = _cells(pairs[-1][1].astype(np.float32) - pairs[0][0]) if pairs else moving
    return np.dstack([speeds, np.log1p(middle / _UNITS), moving, brightening]).reshape(1, -1)


def _measures(
    pair: tuple[np.ndarray, np.ndarray, float],
    change: np.ndarray,
    flow: np.ndarray,
    velocity: np.ndarray,
    jerk: np.ndarray,
) -> np.ndarray:
    """Give each region's moving share, 11 means over its moving pixels, and its total motion."""
    old, new, _ = pair
    moving, (x, y) = (change > _CHANGE).astype(np.float32), cv2.split(velocity)
    warped = cv2.remap(
        old, _PIXELS + flow, cast(np.ndarray, None), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    maps = [
        _length(velocity),
        *(np.maximum(part, 0) for part in (x, -x, y, -y)),
        jerk,
        _length(velocity - cv2.blur(velocity, (9, 9))),  # Limbs bend, and vehicles do not.
        cv2.absdiff(warped, new),  # What the flow does not explain.
        change,
        *(np.abs(cv2.Sobel(new, cv2.CV_32F, *order, scale=1 / 8)) for order in ((1, 0), (0, 1))),
    ]
    share, sums = _cells(moving)[..., None], np.dstack([_cells(own * moving) for own in maps])
    return np.dstack([share, sums / (share + _FEW), sums[..., 0]])


def _length(vectors: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*cv2.split(vectors))


def _cells(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
