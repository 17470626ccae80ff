"""Names videos, and matches a name to its video, features or frame count."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Generic, TypeVar

from clean_anomaly.errors import refuse
from clean_anomaly.media.files import VIDEO_EXTENSIONS, extension
from clean_anomaly.media.frame_folders import is_frames
from clean_anomaly.system.array_files import ARRAY_EXTENSIONS

FRAME_COUNTS = "frame_counts.csv"

T = TypeVar("T")


def stem(path: PurePath) -> str:
    """Drop video and feature extensions only: `Salt.2010.mp4.npy` is `Salt.2010`."""
    name = path.name.rpartition(".")[0] if is_feature_file(path) else path.name
    while extension(name) in VIDEO_EXTENSIONS:
        name = name.rpartition(".")[0]
    return _composed(name)


def is_feature_file(path: PurePath) -> bool:
    """Return whether `path` has the extension of a feature file."""
    return extension(path.name) in ARRAY_EXTENSIONS


def is_video(path: Path) -> bool:
    """Return whether `path` exists and is not a feature file: a video file, or frames."""
    return not is_feature_file(path) and (path.exists() or is_frames(path))


def listed_path(text: str) -> Path:
    """Read a path from a list that may have been written on Windows."""
    return Path(text.replace("\\", "/"))


def resolve_path(folder: Path, text: str) -> Path:
    """Resolve a listed path relative to `folder`, ignoring letter case as Windows does.

    An absolute Windows path is matched by its longest trailing part that exists under `folder`.
    """
    listed = listed_path(text)
    if (folder / listed).exists():
        return folder / listed
    from_drive = re.match(r"[A-Za-z]:[\\/]|\\\\", text)
    for start in range(1, len(listed.parts)) if from_drive else [0]:
        found = folder
        for part in listed.parts[start:]:
            if found.is_dir() and not (found / part).exists():
                names = _by_spelling(found, found.stat().st_mtime_ns)[_composed(part).lower()]
                part = names[0] if len(names) == 1 else part
            found = found / part
        if found.exists():
            return found
    return folder / listed


@lru_cache(maxsize=64)
def _by_spelling(folder: Path, _changed: int) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in os.listdir(folder):
        names[_composed(name).lower()].append(name)
    return names


def unique_names(paths: Sequence[Path], source: Path) -> list[str]:
    """Name each video by its stem, plus as many parent folders as it takes to be unique."""
    whole = [_parts(Path(os.path.abspath(path))) for path in paths]
    tails = Counter(parts[start:] for parts in whole for start in range(len(parts)))
    repeated = {parts: path for parts, path in zip(whole, paths, strict=True) if tails[parts] > 1}
    refuse(
        [
            f"{source} has {path.with_name(stem(path))} more than once."
            for path in repeated.values()
        ],
        "Keep one, or give each a name of its own before the extension.",
    )
    return [
        "/".join(next(parts[-n:] for n in range(1, len(parts) + 1) if tails[parts[-n:]] == 1))
        for parts in whole
    ]


def shared_length(paths: Iterable[Sequence[str]]) -> int:
    """Count the leading parts that all paths have in common."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


class NameIndex(Generic[T]):
    """Maps paths to values, and looks the values up by video name."""

    def __init__(self, entries: Iterable[tuple[PurePath, T]]) -> None:
        self._by_stem: dict[str, list[tuple[tuple[str, ...], T]]] = defaultdict(list)
        for path, thing in entries:
            self._by_stem[stem(path).lower()].append((_parts(path), thing))

    def find(self, name: str, path: PurePath) -> list[T]:
        """Return the values whose path matches `name`, ignoring letter case.

        If several match, prefer the exact letter case, and then the folders most like `path`'s.
        """
        wanted = name.split("/")
        backwards = _lowered(_parts(path))[::-1]
        hits = [
            (([*tail] == wanted, shared_length([_lowered(parts)[::-1], backwards])), thing)
            for parts, thing in self._by_stem.get(wanted[-1].lower(), [])
            if _lowered(tail := parts[-len(wanted) :]) == _lowered(wanted)
        ]
        best = max((shared for shared, _ in hits), default=None)
        return [thing for shared, thing in hits if shared == best]


def _lowered(parts: Sequence[str]) -> list[str]:
    return [part.lower() for part in parts]


def _parts(path: PurePath) -> tuple[str, ...]:
    return (*map(_composed, path.parent.parts), stem(path))


def _composed(text: str) -> str:
    """Normalise to NFC, since macOS decomposes accents, and escape bytes that are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(text).decode(errors="backslashreplace"))
