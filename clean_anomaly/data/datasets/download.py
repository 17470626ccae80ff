"""Finds a public dataset's videos and list files, and downloads any list that is missing."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.data.feature_folder import as_paths, files_at, holds_features
from clean_anomaly.data.names import FRAME_COUNTS, NameIndex, listed_path, stem
from clean_anomaly.data.tables import Line, read_words
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.media.discovery import Found, find_videos
from clean_anomaly.media.files import extension, walk
from clean_anomaly.media.frame_folders import files_of
from clean_anomaly.media.passed_over import PassedOver, report_passed_over
from clean_anomaly.system.downloads import RemoteFile, fetch
from clean_anomaly.system.hashing import digest

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com"
_VIDEO_NAME = re.compile(r"[a-z_]\d{3}|_label_", re.IGNORECASE)


class Published(NamedTuple):
    """A published list's fingerprint, independent of formatting: its length and its rows' hash."""

    videos: int
    digest: str

    @classmethod
    def of(cls, rows: Mapping[str, object]) -> "Published":
        return cls(len(rows), digest({name.lower(): row for name, row in rows.items()}))


def existing_root(root: str | Path) -> Path:
    """Return `dataset.root` as a path, or raise `InputError` if it is not a folder."""
    root = Path(root).expanduser()
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Set dataset.root to the dataset's folder.")
    return root


def files_in_use(root: Path, features: str | Path | Sequence[str] | None) -> set[Path]:
    """Give the files under `root` that are read as frame counts or as `dataset.features`."""
    top = Path(os.path.abspath(root))
    places = [Path(os.path.abspath(place)) for place in as_paths(features)]
    near = [place for place in places if place.is_relative_to(top) or top.is_relative_to(place)]
    files = (file for place in near for file in files_at(place) if file.is_relative_to(top))
    return {root / FRAME_COUNTS, *(root / f.relative_to(top) for f in files if holds_features(f))}


def report_unused(found: Found, videos: Iterable[Video], used: Iterable[Path]) -> None:
    """Name all under a dataset's root that is neither one of its `videos` nor `used`."""
    unlisted = [
        PassedOver(path, "as videos that the dataset does not list") for path in found.videos
    ]
    taken = {*used, *(video.path for video in videos)}
    report_passed_over(own for own in found.passed + unlisted if own.file not in taken)


class DatasetFolder:
    """A dataset's folder. Its videos and lists may be in any subfolder.

    Attributes:
        changed_lists: The list files that `compare` found to differ from the published ones.
    """

    def __init__(self, root: str | Path, cache_dir: str | Path) -> None:
        self.root = existing_root(root)
        self._found = find_videos(self.root)
        self.videos = self._found.videos
        self._lists: list[Path] = []
        self.changed_lists: tuple[Path, ...] = ()
        self._index = NameIndex((path, path) for path in self.videos)
        self._cache_dir = Path(cache_dir).expanduser()
        self._folders = [
            (folder, [name for name in names if extension(name) == ".txt"])
            for folder, names in sorted(walk(self.root), key=lambda entry: len(entry[0].parts))
        ]

    def files(self, *names: str) -> list[Path]:
        """Find the lists with these names, the one that is nearest to the root first."""
        wanted = [name.lower() for name in names]
        return [
            folder / file
            for folder, files in self._folders
            for name in wanted
            for file in files
            if file.lower() == name
        ]

    def folder(self, name: str) -> Path | None:
        """Find the folder with this name that is nearest to the root."""
        return next((folder for folder, _ in self._folders if folder.name.lower() == name), None)

    def list_file(self, remote: RemoteFile, *other_names: str) -> Path:
        """Find a list in the dataset's folder or in the cache, or else download it."""
        return next(iter(self.files(remote.name, *other_names)), None) or self.fetched(remote)

    def fetched(self, remote: RemoteFile) -> Path:
        hint = f"{self.root} has no {remote.name}. Download it yourself and put it there."
        return fetch(remote, self._cache_dir, hint)

    def compare(self, file: Path, rows: Mapping[str, object], published: Published) -> None:
        """Warn if `rows`, read from `file` and keyed by video name, are not the published ones."""
        self._lists.append(file)
        if Published.of(rows) == published:
            return
        self.changed_lists += (file,)
        how = f"has {len(rows):,} videos where that has {published.videos:,}"
        how = "has as many videos, but other rows" if len(rows) == published.videos else how
        log.warning(
            f"{file} is not the published list: it {how}. It is used, and the results do not "
            "compare with published ones. If it is not your own, delete it."
        )

    def report_unused(
        self, videos: Iterable[Video], features: str | Path | Sequence[str] | None, *more: Path
    ) -> None:
        """Name the files that are not `videos`, `features`, `more` or lists that were compared."""
        report_unused(
            self._found, videos, [*files_in_use(self.root, features), *self._lists, *more]
        )

    def video(self, listed: Path) -> Path:
        """Find a video by its name anywhere, or give the path where it was expected."""
        found = self._index.find(stem(listed), listed)
        if found[1:] and len({sum(f.stat().st_size for f in files_of(p)) for p in found}) > 1:
            raise InputError(
                f"{' and '.join(map(str, found))} differ but share a name. Remove one."
            )
        return found[0] if found else self.root / listed


def read_lists(*files: Path) -> list[list[tuple[Line, Path, list[str]]]]:
    """Read lists whose lines start with a video's path. Reject a video that is listed twice."""
    seen: dict[str, Line] = {}
    lists: list[list[tuple[Line, Path, list[str]]]] = []
    for file in files:
        lists.append([])
        for line, words in read_words(file):
            # A path with spaces ends at its extension.
            ends = [n for n, word in enumerate(words, 1) if stem(Path(word)) != Path(word).name]
            if not (lists[-1] or ends or _VIDEO_NAME.search(words[0])):
                continue  # A title or a header.
            end = ends[0] if ends else 1
            path, rest = listed_path(" ".join(words[:end])), words[end:]
            if earlier := seen.get(list_key(path)):
                raise line.error(
                    f"{stem(path)} is already in {earlier.file.name}, line {earlier.number}. "
                    "Remove one of the two."
                )
            seen[list_key(path)] = line
            lists[-1].append((line, path, rest))
        if not lists[-1]:
            raise InputError(f"{file} lists no videos. Restore it, or remove it.")
    return lists


def listed_names(entries: Sequence[tuple[Line, Path, list[str]]]) -> dict[str, None]:
    """Return the rows for `compare` of a list that holds only video names."""
    return dict.fromkeys(stem(path) for _, path, _ in entries)


def list_key(path: Path) -> str:
    """Return the key that identifies a video across lists: its lower-case stem."""
    return stem(path).lower()


def frame_pairs(line: Line, words: Sequence[str]) -> list[tuple[int, int]]:
    """Parse `start end start end …`. A word without a digit starts a trailing comment."""
    numeric = list(takewhile(lambda word: re.search(r"\d", word), words))
    if any(re.fullmatch(r"-?\d+", word) for word in words[len(numeric) + 1 :][:1]):
        raise line.error(f"{words[len(numeric)]!r} appears between frame numbers. Remove it.")
    words = numeric
    if len(words) % 2:
        raise line.error("an interval has a start but no end. Give the frames in pairs.")
    numbers = [line.integer(word) for word in words]
    return list(zip(numbers[::2], numbers[1::2], strict=True))
