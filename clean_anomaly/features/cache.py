"""The feature cache: an array for each spec and video, found by the video's content."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tokenize import TokenError

import numpy as np
from filelock import FileLock, Timeout

from clean_anomaly.backbones.base import BackboneSpec
from clean_anomaly.features.files import READING_HEADER
from clean_anomaly.features.segments import segment_count
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.system.atomic import remove_leftovers
from clean_anomaly.system.checksums import (
    atomic_write_with_checksum,
    checksum_file,
    is_intact,
    write_checksum,
)
from clean_anomaly.system.hashing import digest

FORMAT_VERSION = 2
"""Raised when the files change, or when a video would be decoded to other clips."""

_SECTOR = 512


@dataclass(frozen=True)
class CacheEntry:
    """(rows, crops, width) float32 in `file`, and the video's timeline in a file beside it.

    An entry of release 0.1.0 has the video's length in place of a timeline.
    """

    file: Path

    @classmethod
    def of(
        cls, cache_dir: Path, spec: BackboneSpec, precision: str, content: str, *rates: float
    ) -> "CacheEntry":
        """Find an entry. `rates` are those that decide which frames are sampled."""
        folder = f"{spec.name}-{digest(FORMAT_VERSION, spec.key, precision, *rates)}"
        return cls(cache_dir / "features" / folder / content[:2] / f"{content[:32]}.npy")

    @property
    def frames(self) -> int:
        timeline = self.timeline()
        return int(timeline.edges[-1] if timeline else self._count_file.read_text())

    @property
    def has_timeline(self) -> bool:
        return self._timeline_file.exists()

    def timeline(self) -> Timeline | None:
        with READING_HEADER:
            return Timeline.load(self._timeline_file) if self.has_timeline else None

    def is_complete(self) -> bool:
        """Read the entry from end to end, and tell whether it is there and undamaged."""
        if self.has_timeline:
            return is_intact(self.file) and is_intact(self._timeline_file)
        if not checksum_file(self.file).exists():
            return self._add_checksums()
        return is_intact(self.file) and is_intact(self._count_file)

    def claim(self, held: ExitStack) -> bool:
        """Take the right to write until `held` closes or the process dies, if nobody has it."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            held.enter_context(FileLock(self.file.with_suffix(".lock"), blocking=False))
        except Timeout:
            return False
        return True

    @contextmanager
    def writing(self) -> Iterator[Callable[[np.ndarray | Timeline], None]]:
        """Yield a function that takes more rows, and last the timeline. No row stays in memory."""
        remove_leftovers(self.file)
        shape, timelines = [0, 0, 0], []
        with atomic_write_with_checksum(self.file) as partial, partial.open("wb") as file:

            def write_header() -> None:  # NumPy leaves room in it for the first axis to grow.
                header = {"descr": "<f4", "fortran_order": False, "shape": tuple(shape)}
                file.seek(0)
                np.lib.format.write_array_header_1_0(file, header)

            def append(rows: np.ndarray | Timeline) -> None:
                if isinstance(rows, Timeline):
                    timelines.append(rows)
                    return
                shape[:] = shape[0] + len(rows), *rows.shape[1:]
                if not file.tell():
                    write_header()
                file.write(rows.astype("<f4").tobytes())

            yield append
            write_header()
            self._count_file.unlink(missing_ok=True)
            with atomic_write_with_checksum(self._timeline_file) as timeline_file:
                timelines[0].save(timeline_file)

    def _add_checksums(self) -> bool:
        """Give checksums to an entry of release 0.1.0, which wrote none, unless it is in doubt.

        A disk loses data as zeros. So a row or a sector of zeros has the entry made anew, though a
        still or silent stretch gives them too. Only a video with no sound at all is spared that.
        """
        try:
            with READING_HEADER:
                rows = np.lib.format.open_memmap(self.file, "r")
            if len(rows) != segment_count(self.frames) or not np.isfinite(rows).all():
                return False
        except (FileNotFoundError, ValueError, TokenError, SyntaxError):
            return False
        no_sound = self.file.parts[-3].startswith("mfcc-") and not rows.any()
        with self.file.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
            if not no_sound and content.find(bytes(min(rows[0].nbytes, _SECTOR))) >= 0:
                return False
        with suppress(OSError):  # A cache that cannot be written still serves.
            write_checksum(self._count_file)
            write_checksum(self.file)
        return True

    @property
    def _timeline_file(self) -> Path:
        return self.file.with_suffix(".timeline")

    @property
    def _count_file(self) -> Path:
        return self.file.with_suffix(".frames")
