"""Whether feature files such as `NAME_0` and `NAME_1` are one video, where no list says so."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from clean_anomaly.data.names import stem
from clean_anomaly.errors import InputError
from clean_anomaly.system.array_files import read_array
from clean_anomaly.system.limits import MAX_CROPS

_SAMPLED_SETS = 12


class FileSets:
    """The sets of files in one folder whose names differ only in their ending, after the last `_`.

    Args:
        videos: Each file's folder, and its name without tags.

    Attributes:
        sets: Those with the endings that most sets have. A file `NAME` is the 0 before `NAME_1`.
        names: What stands before those endings, in lower case.
    """

    def __init__(self, videos: Mapping[Path, tuple[Path, str]]) -> None:
        found: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
        for file, (folder, name) in videos.items():
            start, _, ending = name.rpartition("_")
            found[folder, start][ending] = file
        for file, video in videos.items():
            if "1" in found.get(video, ()):
                found[video].setdefault("0", file)
        usual = Counter(frozenset(own) for own in found.values() if len(own) > 1).most_common(1)
        self._endings = usual[0][0] if usual else frozenset()
        self._videos = len({*videos.values()})
        self.sets = [[*own.values()] for own in found.values() if own.keys() == self._endings]
        self.names = {
            stem(folder / start).lower()
            for (folder, start), own in found.items()
            if own.keys() & self._endings
        }

    @property
    def may_be_videos(self) -> bool:
        """Whether most files are in sets, and the files of a set are equally long."""
        return bool(self._lengths)

    @property
    def are_videos(self) -> bool:
        """Whether that is no chance: the sets differ in length, or have 5 or 10 numbers."""
        is_usual = self._are_crops and len(self._endings) in (5, 10)
        differ = len(self._lengths) > 2 and len({*self._lengths}) > 1
        return self.may_be_videos and (is_usual or differ)

    @property
    def _are_crops(self) -> bool:
        numbers = sorted(int(own) for own in self._endings if own.isdecimal() and len(own) < 3)
        return numbers in ([*range(len(self._endings))], [*range(1, len(self._endings) + 1)])

    @cached_property
    def _lengths(self) -> list[tuple[int, ...]]:
        """Give the lengths of a sample of the sets, or none if they cannot be videos."""
        is_most = 2 * len(self.sets) * len(self._endings) > self._videos
        are_parts = self._are_crops or not any(map(str.isdecimal, self._endings))
        if not (is_most and are_parts and len(self._endings) <= MAX_CROPS):
            return []
        sample = self.sets[:: 1 + len(self.sets) // _SAMPLED_SETS]
        equal = [own.pop() for files in sample if len(own := {*map(_length, files)}) == 1]
        has_crops = self._are_crops and any(sum(size > 1 for size in own) > 1 for own in equal)
        return equal if 2 * len(equal) > len(sample) and not has_crops else []


def _length(file: Path) -> tuple[int, ...]:
    with suppress(InputError):
        return read_array(file).shape[:-1]
    return ()
