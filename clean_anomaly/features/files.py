"""A video's features on disk. Files are mapped or streamed when they are read, and never held."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.media.hashes import file_signature
from clean_anomaly.system.checksums import atomic_write_with_checksum, is_intact
from clean_anomaly.system.limits import check_feature_size

MAX_CROPS = 10
READING_HEADER = threading.Lock()
"""NumPy parses a file's header with `ast`, which in Python 3.11 can fail in two threads at once."""
_VALUES_AT_ONCE = 1 << 19


class RowSource(Protocol):
    @property
    def path(self) -> Path: ...

    def read(self, crop: int, out: np.ndarray, first: int) -> None:
        """Fill `out` with one crop's rows from `first` on."""


@dataclass(frozen=True)
class _ArrayFile:
    """A checked `.npy` file. `offset` is where its rows start, if they are plain float32."""

    path: Path
    shape: tuple[int, ...]
    offset: int | None

    def read(self, crop: int, out: np.ndarray, first: int) -> None:
        if self.offset is not None and out.flags.c_contiguous:  # Several times faster than a map.
            with self.path.open("rb") as file:
                file.seek(self.offset + first * out[0].nbytes)
                if file.readinto(out.data) != out.nbytes:
                    raise InputError(f"{self.path} changed during the run. Run it again.")
        else:
            out[:] = _map(self.path)[first : first + len(out), crop % self.shape[1]]


@dataclass(frozen=True, eq=False)
class _InMemory:
    crops: np.ndarray
    path: Path = Path("array")

    def read(self, crop: int, out: np.ndarray, first: int) -> None:
        out[:] = self.crops[crop, first : first + len(out)]


@dataclass(frozen=True)
class FeatureArray:
    """One kind of feature for one video.

    Attributes:
        source: The user's own file that it comes from: features, or the video itself.
        files: One file with every crop, or one for each.
    """

    source: Path
    files: tuple[RowSource, ...]
    rows: int
    crops: int
    width: int


@dataclass(frozen=True)
class Features:
    """`rows` rows from `first` on, of one or more arrays side by side. One crop stands for all."""

    parts: tuple[FeatureArray, ...]
    rows: int
    first: int = 0

    @staticmethod
    def of(crops: np.ndarray) -> "Features":
        """Take a (crops, rows, width) array."""
        source, (count, rows, width) = _InMemory(crops), crops.shape
        return Features((FeatureArray(source.path, (source,), rows, count, width),), rows)

    @property
    def crops(self) -> int:
        return max(part.crops for part in self.parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def each_crop(self) -> Iterator[np.ndarray]:
        return map(self.read, range(self.crops))

    def cut(self, first: int, last: int) -> "Features":
        return Features(self.parts, last - first, self.first + first)

    def blocks(self) -> Iterator[np.ndarray]:
        """Read the first crop, a few megabytes at a time."""
        step = max(1, _VALUES_AT_ONCE // self.width)
        return (self.cut(n, min(n + step, self.rows)).read() for n in range(0, self.rows, step))

    def read(self, crop: int = 0, out: np.ndarray | None = None, first: int = 0) -> np.ndarray:
        """Read one crop as (rows, width) float32, or fill `out` with its rows from `first` on."""
        out = np.empty((self.rows, self.width), np.float32) if out is None else out
        start = 0
        for part in self.parts:
            file = part.files[crop % len(part.files)]
            file.read(crop, out[:, start : start + part.width], self.first + first)
            start += part.width
        return out


def open_array(sources: Sequence[Path], cache_dir: Path) -> FeatureArray:
    """Check one video's feature file, or its file for each crop, from end to end."""
    files = tuple(_checked(source, cache_dir) for source in sources)
    rows, crops, width = files[0].shape
    for source, file in zip(sources[1:], files[1:], strict=True):
        if file.shape != (rows, 1, width) or crops > 1:
            raise InputError(f"{source} is not a crop of the same shape as {sources[0].name}.")
    return FeatureArray(sources[0], files, rows, crops * len(files), width)


def _map(file: Path) -> np.memmap:
    """Map a file as (rows, crops, width)."""
    with READING_HEADER:
        array = np.lib.format.open_memmap(file, mode="r")
    missing_axes = {1: (0, 1), 2: (1,)}.get(array.ndim, ())
    return cast(np.memmap, np.expand_dims(array, missing_axes))


def _checked(source: Path, cache_dir: Path) -> _ArrayFile:
    file = _parsed(source, cache_dir) if source.suffix.lower() == ".txt" else source
    try:
        array = _map(file)
    except (ValueError, OSError) as error:
        raise InputError(f"{source} is truncated or not an array of numbers ({error}).") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{source} holds {array.dtype} values, not real numbers.")
    if array.size == 0:
        raise InputError(f"{source} holds no segments.")
    if array.ndim != 3 or array.shape[1] > MAX_CROPS:
        raise InputError(
            f"{source} has the shape {array.shape}, but features are (segments, width) or "
            f"(segments, crops, width) with up to {MAX_CROPS} crops."
        )
    check_feature_size(source, len(array), array.shape[2])
    step = max(1, _VALUES_AT_ONCE // array[0].size)
    for start in range(0, len(array), step):
        # A new map for each block lets go of the pages that are done.
        finite = np.isfinite(_map(file)[start : start + step]).all(axis=(1, 2))
        if not finite.all():
            row = start + finite.argmin()
            raise InputError(f"{source} has NaN or infinite values in row {row}.")
    plain = array.dtype == np.float32 and array.shape[1] == 1 and array.flags.c_contiguous
    return _ArrayFile(file, array.shape, array.offset if plain else None)


def _parsed(text_file: Path, cache_dir: Path) -> Path:
    """Parse a text file once, into an array that can be mapped."""
    parsed = cache_dir / "text" / f"{file_signature(text_file)}.npy"
    if not is_intact(parsed):
        try:
            with warnings.catch_warnings(action="ignore"):  # An empty file is refused later.
                array = np.loadtxt(text_file, np.float32, ndmin=2, encoding="utf-8-sig")
        except ValueError as error:
            raise InputError(
                f"{text_file} is not rows of numbers with spaces between them ({error})."
            ) from error
        with atomic_write_with_checksum(parsed) as partial:
            np.save(partial, array)
    return parsed
