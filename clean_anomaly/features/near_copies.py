"""Whether two videos show the same footage, from their thumbnails or their features.

One camera's videos all look alike, so looks do not tell. A copy also changes over time as its
original does. A short excerpt of a long video is not found.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from clean_anomaly.features.files import Features

_STEPS = 32
_CANDIDATES = 6  # For each video, so that the cost stays low where one camera took them all.
_VIDEOS_AT_ONCE = 128

_SKETCH_WIDTH = 256
_VALUES_AT_ONCE = 1 << 20
_MIN_FEATURE_LOOK = 0.95
_MIN_FEATURE_CORRELATION = 0.75
_MIN_ROWS = 3  # Two rows have one change, which unrelated clips can share.
_MIN_VALUES = 64  # Fewer can agree by chance.

_TRIMS = np.linspace(-0.2, 0.2, 21)
_MIN_THUMBNAILS = 4
_MIN_THUMBNAIL_LOOK = 0.9
_MIN_CHANGE = 3  # Grey levels. Less may be the codec's noise.
_MISMATCH, _MISMATCH_PER_PACE = 0.01, 0.1


class Match(NamedTuple):
    """Two videos' indices, and the correlation between their changes over time."""

    video: int
    other: int
    correlation: float


def match_features(
    features: Iterable[Features], among: Sequence[int], others: Sequence[int]
) -> list[Match]:
    """Find the closest copies in `others` of each video `among` the `features`."""
    looks, changes = map(np.stack, zip(*map(_feature_sketch, features), strict=True))
    closest = _closest(looks, _MIN_FEATURE_LOOK, changes, among, others)
    return [match for match in closest if match.correlation >= _MIN_FEATURE_CORRELATION]


def match_thumbnails(
    thumbnails: Iterable[np.ndarray], among: Sequence[int], others: Sequence[int]
) -> list[Match]:
    """Find the closest copies in `others` of each video `among` the `thumbnails`.

    Args:
        thumbnails: Each video's (steps, height, width) grey levels from 0 to 255, at even times.
    """
    looks, changes, paces = map(np.stack, zip(*map(_thumbnail_sketch, thumbnails), strict=True))
    outlines = np.stack([_outline(own) for own in changes])
    candidates = [*_closest(looks, _MIN_THUMBNAIL_LOOK, outlines, among, others)]
    matches: list[Match] = []
    for start in range(0, len(candidates), _VIDEOS_AT_ONCE):
        block = candidates[start : start + _VIDEOS_AT_ONCE]
        videos, partners = [match.video for match in block], [match.other for match in block]
        correlations = _best_correlation(changes[videos], changes[partners])
        matches += map(Match, videos, partners, correlations.tolist())
    # A copy that is sampled at other moments differs the more, the faster its scene changes.
    # Slow scenes must agree closely, since two takes of one action are much alike.
    allowed = _MISMATCH + _MISMATCH_PER_PACE * paces
    return [m for m in matches if 1 - m.correlation <= allowed[[m.video, m.other]].mean()]


def _closest(
    looks: np.ndarray,
    min_look: float,
    changes: np.ndarray,
    among: Sequence[int],
    others: Sequence[int],
) -> Iterator[Match]:
    """Of the `others` that look like a video, yield the few that change most like it."""
    other_looks, other_changes = looks[list(others)], changes[list(others)]
    for start in range(0, len(among), _VIDEOS_AT_ONCE):
        block = list(among[start : start + _VIDEOS_AT_ONCE])
        correlations = changes[block] @ other_changes.T
        correlations[looks[block] @ other_looks.T < min_look] = 0
        correlations[np.equal.outer(block, others)] = 0
        for video, row in zip(block, correlations, strict=True):
            best = np.argsort(-row, kind="stable")[:_CANDIDATES]
            yield from (Match(video, others[n], float(row[n])) for n in best if row[n] > 0)


def _feature_sketch(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Give the mean row, and the changes about it in 32 equal parts, as unit vectors."""
    rows, width = features.rows, features.width
    starts = np.arange(_STEPS)[:, None] * rows // _STEPS
    sizes = np.diff(starts, axis=0, append=rows).clip(min=1)
    sums, size = np.zeros((_STEPS, width)), max(1, _VALUES_AT_ONCE // max(width, _STEPS))
    for first in range(0, rows, size):
        block = features.read(0, np.empty((min(size, rows - first), width), np.float32), first)
        numbers = first + np.arange(len(block))
        sums += ((starts <= numbers) & (numbers < starts + sizes)) @ block.astype(np.float64)
    steps = sums / sizes
    look = steps.mean(axis=0)
    tells = rows >= _MIN_ROWS and rows * width >= _MIN_VALUES
    change = (steps - look).astype(np.float32) @ _projection(width) * tells
    return _unit(look).astype(np.float32), _unit(change.ravel())


@cache
def _projection(width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((width, _SKETCH_WIDTH), np.float32)


def _thumbnail_sketch(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the mean picture as a unit vector, the (32, cells) changes about it, and their pace.

    The pace is about 1 minus the correlation between the changes and those a thumbnail later.
    """
    cells = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    cells -= cells.mean(axis=1, keepdims=True)
    steps = _resampling(len(cells)) @ cells
    look = _unit(steps.mean(axis=0))
    change = steps - steps.mean(axis=0)
    change -= np.outer(change @ look, look)  # A change of exposure is no change of the scene.
    if len(cells) < _MIN_THUMBNAILS or np.abs(change).max() < _MIN_CHANGE:
        return look, np.zeros_like(change), np.zeros(())
    lag = round(spacing := max(1, _STEPS / len(cells)))
    moved = (change[lag:] - change[:-lag]) * spacing / lag
    return look, change, np.square(moved).mean() / np.square(change).mean() / 2


def _outline(change: np.ndarray) -> np.ndarray:
    """Keep only the slow changes, which a trim hardly moves, as a unit vector."""
    return _unit(change.reshape(4, -1, change.shape[1]).mean(axis=1).ravel())


def _best_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Correlate (pairs, 32, cells) changes on their shared time, under the trim that fits best."""
    cross, own, other = (
        (a @ b.mT).reshape(len(a), -1) @ weights.T
        for (a, b), weights in zip(
            [(first, second), (first, first), (second, second)], _trim_weights(), strict=True
        )
    )
    best: np.ndarray = (cross / np.sqrt((own * other).clip(min=1e-12))).max(axis=1)
    return best


@cache
def _trim_weights() -> np.ndarray:
    """Give (3, trims, 32 * 32) weights that turn products of steps into trimmed covariances."""
    weights = []
    for start, end in product(_TRIMS, repeat=2):
        first, second = (
            _resampling(_STEPS, max(sign * start, 0), 1 - max(sign * end, 0)) for sign in (1, -1)
        )
        first, second = first - first.mean(axis=0), second - second.mean(axis=0)
        weights.append([first.T @ second, first.T @ first, second.T @ second])
    return np.ascontiguousarray(np.reshape(weights, (len(weights), 3, -1)).swapaxes(0, 1))


def _resampling(count: int, start: float = 0, end: float = 1) -> np.ndarray:
    """Give (32, count) weights that resample the part from `start` to `end` of `count` steps."""
    centres = (start + (end - start) * (np.arange(_STEPS) + 0.5) / _STEPS) * count - 0.5
    reach = max(1, count / _STEPS)
    weights = (1 - np.abs(centres[:, None] - np.arange(count)) / reach).clip(min=0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _unit(vector: np.ndarray) -> np.ndarray:
    unit: np.ndarray = vector / (np.linalg.norm(vector) or 1)
    return unit
