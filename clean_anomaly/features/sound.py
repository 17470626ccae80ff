"""Stands in for missing sound, so that the lack of a sound track is no clue to a video's label.

`mfcc` gives zeros for silence. A training video that has nothing else borrows the sound of other
videos, whatever their labels. Any other silent segment gets the training videos' mean sound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from clean_anomaly.backbones.base import BackboneSpec
from clean_anomaly.features.files import Features, RowSource
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.system.limits import MAX_CROPS

_BORROWED_ROWS = 256


@dataclass(frozen=True, eq=False)
class _Filled:
    """Rows of zeros, or with `mute` all rows, are replaced by the rows of `fill`, in a loop."""

    source: RowSource
    fill: np.ndarray
    mute: bool

    @property
    def path(self) -> Path:
        return self.source.path

    def read(self, crop: int, out: np.ndarray, first: int) -> None:
        self.source.read(crop, out, first)
        silent = np.flatnonzero(~out.any(axis=1) | self.mute)
        out[silent] = self.fill[(first + silent) % len(self.fill)]


def sound_part(specs: Sequence[BackboneSpec]) -> int | None:
    return next((number for number, spec in enumerate(specs) if spec.name == "mfcc"), None)


def with_borrowed_sound(
    videos: Sequence[SegmentedVideo], part: int
) -> tuple[list[SegmentedVideo], list[float]]:
    """Fill in the training videos, and give their mean sound. Each lender is a crop of its own."""
    sounds = [_audible(item, part) for item in videos]
    lenders = [sound for sound in sounds if len(sound)]
    if not lenders:
        return [*videos], []
    mean = np.mean([sound.mean(axis=0) for sound in lenders], axis=0)
    rng, filled = np.random.default_rng(0), []
    for item, own in zip(videos, sounds, strict=True):
        borrowed = [lenders[n] for n in rng.integers(len(lenders), size=MAX_CROPS)]
        filled.append(_filled(item, part, [mean[None]] if len(own) else borrowed))
    return filled, mean.tolist()


def with_mean_sound(item: SegmentedVideo, part: int, mean: Sequence[float]) -> SegmentedVideo:
    """If no training video had sound, `mean` is empty, and this video's is left out too."""
    width = item.features.parts[part].width
    return _filled(item, part, [np.array([mean or [0] * width], np.float32)], mute=not mean)


def _audible(item: SegmentedVideo, part: int) -> np.ndarray:
    rows = replace(item.features, parts=item.features.parts[part : part + 1]).read()
    return np.array(rows[rows.any(axis=1)][:_BORROWED_ROWS])


def _filled(
    item: SegmentedVideo, part: int, fills: Sequence[np.ndarray], mute: bool = False
) -> SegmentedVideo:
    parts = [*item.features.parts]
    source = parts[part].files[0]
    source = source.source if isinstance(source, _Filled) else source
    files = tuple(_Filled(source, fill, mute) for fill in fills)
    parts[part] = replace(parts[part], files=files, crops=len(files))
    return replace(item, features=Features(tuple(parts), item.features.rows, item.features.first))
