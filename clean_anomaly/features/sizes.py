"""Refuses precomputed features whose values are far larger or smaller than a model's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.features.files import Features

_FACTOR = 10
_MOST_VIDEOS = 200


def size_range(videos: Sequence[Features]) -> list[float]:
    """Give the least and the greatest mean absolute value of a row, in a sample of the rows."""
    sizes = np.concatenate([*map(_sizes, videos[:: 1 + len(videos) // _MOST_VIDEOS])])
    return [float(sizes.min()), float(sizes.max())] if len(sizes) else []


def check_sizes(source: Path | str, features: Features, trained: Sequence[float]) -> None:
    if not (trained and len(sizes := _sizes(features))):
        return
    low, high = trained
    if sizes.max() < low / _FACTOR or np.median(sizes) > high * _FACTOR:
        raise InputError(
            f"{source} has values of about {np.median(sizes):.3g}, but the model was trained on "
            f"{low:.3g} to {high:.3g}. These are not the model's features: make them with the "
            "extractor and the settings that made those."
        )


def _sizes(features: Features) -> np.ndarray:
    sizes = np.abs(next(features.blocks())).mean(axis=1, dtype=float)
    return np.asarray(sizes[sizes > 0])
