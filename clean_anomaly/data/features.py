"""A video's features on disk. Files are mapped while they are read, and never held."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clean_anomaly.atomic import replacing
from clean_anomaly.digests import digest, stamp
from clean_anomaly.errors import InputError

_MOST_CROPS = 10
_VALUES_CHECKED_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class FeatureArray:
    """One kind of feature for one video.

    Attributes:
        source: The file to name in a message.
        files: One `.npy` file with every crop, or one for each.
    """

    source: Path
    files: tuple[Path, ...]
    rows: int
    crops: int
    width: int

    def map(self, crop: int) -> np.ndarray:
        """Map one crop as (rows, width). A single crop stands for all."""
        array = _map(self.files[crop % len(self.files)])
        return array[:, crop % array.shape[1]]


@dataclass(frozen=True)
class Features:
    """The first `rows` rows of one or more arrays, side by side."""

    parts: tuple[FeatureArray, ...]
    rows: int

    @property
    def crops(self) -> int:
        return max(part.crops for part in self.parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def read(self, crop: int = 0, out: np.ndarray | None = None) -> np.ndarray:
        """Read one crop as (rows, width) float32, into `out` if it is given."""
        out = np.empty((self.rows, self.width), np.float32) if out is None else out
        np.concatenate([part.map(crop)[: self.rows] for part in self.parts], axis=1, out=out)
        return out


def open_array(sources: Sequence[Path], cache_dir: Path) -> FeatureArray:
    """Check one video's feature file, or its file for each crop, from end to end."""
    files = [
        _parsed(file, cache_dir) if file.suffix.lower() == ".txt" else file for file in sources
    ]
    shapes = [_checked_shape(file, source) for file, source in zip(files, sources, strict=True)]
    for source, shape in zip(sources, shapes, strict=True):
        if shape != shapes[0] or (len(sources) > 1 and shape[1] > 1):
            raise InputError(f"{source} is not a crop of the same shape as {sources[0].name}.")
    rows, crops, width = shapes[0]
    return FeatureArray(sources[0], tuple(files), rows, crops * len(files), width)


def _map(file: Path) -> np.ndarray:
    """Map a file as (rows, crops, width)."""
    array: np.ndarray = np.atleast_2d(np.lib.format.open_memmap(file, mode="r"))
    return array[:, None] if array.ndim == 2 else array


def _checked_shape(file: Path, source: Path) -> tuple[int, ...]:
    try:
        array = _map(file)
    except (ValueError, OSError) as error:
        raise InputError(
            f"{source} is cut off, or is not an array of numbers ({error})."
        ) from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{source} holds {array.dtype} values, not real numbers.")
    if array.size == 0:
        raise InputError(f"{source} holds no segments.")
    if array.ndim > 3 or array.shape[1] > _MOST_CROPS:
        raise InputError(
            f"{source} has the shape {array.shape}, but features are (segments, width) or "
            f"(segments, crops, width) with up to {_MOST_CROPS} crops."
        )
    step = max(1, _VALUES_CHECKED_AT_ONCE // array[0].size)
    for start in range(0, len(array), step):
        # A new map for each block lets go of the pages that are done.
        finite = np.isfinite(_map(file)[start : start + step]).all(axis=(1, 2))
        if not finite.all():
            raise InputError(
                f"{source} has NaN or infinite values in row {start + finite.argmin()}."
            )
    return array.shape


def _parsed(text_file: Path, cache_dir: Path) -> Path:
    """Parse a text file once, into an array that can be mapped."""
    parsed = cache_dir / "text" / f"{digest(stamp(text_file))}.npy"
    if not parsed.exists():
        try:
            with warnings.catch_warnings(action="ignore"):  # An empty file is refused later.
                array = np.loadtxt(text_file, np.float32, ndmin=2, encoding="utf-8-sig")
        except ValueError as error:
            raise InputError(
                f"{text_file} is not rows of numbers with spaces between them ({error})."
            ) from error
        with replacing(parsed) as partial:
            np.save(partial, array)
    return parsed
