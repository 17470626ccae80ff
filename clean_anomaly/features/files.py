"""A video's features on disk. Files are mapped or streamed when they are read, and never held."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.media.hashes import file_signature
from clean_anomaly.system.array_files import read_array
from clean_anomaly.system.checksums import atomic_write_with_checksum, is_intact
from clean_anomaly.system.limits import MAX_CROPS, check_feature_size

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
    crops_first: bool
    has_crop_axis: bool

    def read(self, crop: int, out: np.ndarray, first: int) -> None:
        if self.offset is not None and out.flags.c_contiguous:  # Several times faster than a map.
            with self.path.open("rb") as file:
                file.seek(self.offset + first * out[0].nbytes)
                if file.readinto(out.data) != out.nbytes:
                    raise InputError(f"{self.path} changed during the run. Run it again.")
        else:
            array = _map(self.path, self.crops_first)
            out[:] = array[first : first + len(out), crop % self.shape[1]]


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

    @property
    def stored_axes(self) -> tuple[int, int] | None:
        """Give the sizes of the first two axes, if one file has both its rows and its crops."""
        file = self.files[0]
        if len(self.files) > 1 or not (isinstance(file, _ArrayFile) and file.has_crop_axis):
            return None
        return (self.crops, self.rows) if file.crops_first else (self.rows, self.crops)

    def ordered(self, crops_first: bool) -> "FeatureArray":
        """Read the axes in this order, unless the file shows that it has the other."""
        file = self.files[0]
        if not (crops_first and self.stored_axes and max(self.stored_axes) <= MAX_CROPS):
            return self
        assert isinstance(file, _ArrayFile)
        file = replace(
            file, shape=(self.crops, self.rows, self.width), offset=None, crops_first=True
        )
        return replace(self, files=(file,), rows=self.crops, crops=self.rows)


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
            own, row = out[:, start : start + part.width], min(self.first + first, part.rows - 1)
            file.read(crop, own[: part.rows - row], row)
            if row + len(own) > part.rows:  # A stream that ends early keeps its last row.
                own[part.rows - row :] = own[part.rows - row - 1]
            start += part.width
        return out


def open_array(sources: Sequence[Path], cache_dir: Path) -> FeatureArray:
    """Check one video's feature file, or its file for each crop, from end to end."""
    files = tuple(_checked(source, cache_dir, len(sources) > 1) for source in sources)
    rows, crops, width = files[0].shape
    for source, file in zip(sources[1:], files[1:], strict=True):
        if file.shape != (rows, 1, width) or crops > 1:
            raise InputError(f"{source} is not a crop of the same shape as {sources[0].name}.")
    return FeatureArray(sources[0], files, rows, crops * len(files), width)


def _map(file: Path, crops_first: bool) -> np.memmap:
    """Map a file as (rows, crops, width)."""
    array = _stored(file)
    array = cast(np.memmap, np.expand_dims(array, {1: (0, 1), 2: (1,)}.get(array.ndim, ())))
    return array.swapaxes(0, 1) if crops_first else array


def _stored(file: Path) -> np.memmap:
    """Map a file, without the axes of length 1 that a network's output has beyond three."""
    with READING_HEADER:
        array = cast(np.memmap, read_array(file))
    return (
        cast(np.memmap, array.reshape([n for n in array.shape if n != 1]))
        if array.ndim > 3
        else array
    )


def _checked(source: Path, cache_dir: Path, is_one_crop: bool) -> _ArrayFile:
    file = source if source.suffix.lower() == ".npy" else _converted(source, cache_dir)
    shape = _stored(file).shape
    crops_first = len(shape) == 3 and shape[1] > (1 if is_one_crop and shape[0] == 1 else MAX_CROPS)
    array = _map(file, crops_first)
    if array.dtype.kind not in "fiu":
        raise InputError(f"{source} holds {array.dtype} values, not real numbers.")
    if array.size == 0:
        raise InputError(f"{source} holds no segments.")
    if array.ndim != 3 or array.shape[1] > MAX_CROPS:
        raise InputError(
            f"{source} has the shape {shape}, but features are (segments, width), with at most "
            f"one more axis of up to {MAX_CROPS} crops."
        )
    check_feature_size(source, len(array), array.shape[2])
    step = max(1, _VALUES_AT_ONCE // array[0].size)
    for start in range(0, len(array), step):
        # A new map for each block lets go of the pages that are done.
        finite = np.isfinite(_map(file, crops_first)[start : start + step]).all(axis=(1, 2))
        if not finite.all():
            row = start + finite.argmin()
            raise InputError(f"{source} has NaN or infinite values in row {row}.")
    plain = array.dtype == np.float32 and array.shape[1] == 1 and array.flags.c_contiguous
    return _ArrayFile(
        file, array.shape, array.offset if plain else None, crops_first, len(shape) == 3
    )


def _converted(source: Path, cache_dir: Path) -> Path:
    """Read a file once, into an array that can be mapped."""
    converted = cache_dir / "text" / f"{file_signature(source)}.npy"
    if not is_intact(converted):
        array = read_array(source)
        with atomic_write_with_checksum(converted) as partial, np.errstate(over="ignore"):
            np.save(partial, array.astype(np.float32) if array.dtype == np.float64 else array)
    return converted
