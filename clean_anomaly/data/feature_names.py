"""Whose features a file holds: its name is a video's name, followed by tags.

A tag names a crop, a stream or an extractor. A file whose name is only tags takes the name of its
folder. A name that the dataset lists is never shortened.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.data.names import shared_length, stem
from clean_anomaly.errors import InputError
from clean_anomaly.system.array_files import read_array

STREAMS = ("", "rgb", "flow", "audio", "vggish")
"""In the order in which they are joined. Any others follow in alphabetical order."""

_WORD = r"(?P<stream>rgb|flow|audio|vggish)|crop_?(?P<crop>\d\d?)|i3d|c3d"
_FOLDER_TAG = re.compile(rf"(?:{_WORD})[_-]?(?P<split>train|test)?", re.IGNORECASE)
_TAG = re.compile(
    rf"(?:(?:^|[_.-]+)(?:{_WORD}|feat(?:ure)?s?)|__(?P<number>\d|10)|(?-i:_C))$", re.IGNORECASE
)
_NOTE = re.compile(r"(?:^|_+)(?:fps|timestamps?(?:_ms)?|labels?|gt)$", re.IGNORECASE)
_SAMPLED_VIDEOS = 12


class FeatureName(NamedTuple):
    """A file's video, which is `folder / name`, and its part of that video's features.

    Attributes:
        ending: What was taken for a tag though it is no known one.
    """

    folder: Path
    name: str
    stream: str = ""
    crop: int = 0
    ending: str = ""

    @property
    def video(self) -> tuple[Path, str]:
        return self.folder, self.name


def read_names(
    files: Sequence[Path], join: bool | None = None, listed: Collection[str] = ()
) -> dict[Path, FeatureName]:
    """Read each file's name. Leave out notes on a video, such as its `NAME_fps.npy`.

    Args:
        join: Whether any ending after the last `_` is a tag. With `None` the files decide.
        listed: The dataset's names, in lower case and without folders.
    """
    depth = shared_length(folder.parts for folder in {file.parent for file in files})
    folders = {folder: _folder_tags(folder, depth) for folder in {file.parent for file in files}}
    names = {f: _untagged(folders[f.parent]._replace(name=stem(f)), listed) for f in files}
    notes = {
        file: _shortened(name, note.start(), listed)
        for file, name in names.items()
        if (note := _NOTE.search(name.name)) and name.name.lower() not in listed
    }
    own = {file: name for file, name in names.items() if file not in notes}
    own |= _by_listed_start(own, listed)
    if join is not False:
        ended = _by_last_ending(own, join).items()
        own |= {file: name for file, name in ended if own[file].name.lower() not in listed}
    videos = {name.video for name in own.values()}
    return own | {file: names[file] for file, name in notes.items() if name.video not in videos}


def _folder_tags(folder: Path, depth: int) -> FeatureName:
    """Read subfolders such as `rgb/`, `RGBTest/` and `crop3/` as tags of the files in them."""
    name = FeatureName(Path(*folder.parts[:depth]), "")
    for part in folder.parts[depth:]:
        if tag := _FOLDER_TAG.fullmatch(part):
            name = _tagged(name, tag)
        name = name._replace(folder=name.folder / ((tag["split"] or "") if tag else part))
    return name


def _tagged(name: FeatureName, tag: re.Match[str]) -> FeatureName:
    crop = tag["crop"] or tag.groupdict().get("number") or name.crop
    return name._replace(stream=(tag["stream"] or name.stream).lower(), crop=int(crop))


def _untagged(name: FeatureName, listed: Collection[str]) -> FeatureName:
    if name.name.lower() in listed or not (tag := _TAG.search(name.name)):
        return name
    return _shortened(_tagged(name, tag), tag.start(), listed)


def _shortened(name: FeatureName, length: int, listed: Collection[str]) -> FeatureName:
    if length:
        return _untagged(name._replace(name=stem(Path(name.name[:length]))), listed)
    folder = name.folder if name.folder.name not in ("", "..") else name.folder.resolve()
    return name._replace(folder=folder.parent, name=stem(folder))


def _ended(name: FeatureName, length: int, listed: Collection[str] = ()) -> FeatureName:
    """Take what follows `length` characters for a crop if it is a number, or else for a stream."""
    ending = name.name[length:].lstrip("_.-")
    if ending.isdecimal():
        return _shortened(name._replace(crop=int(ending), ending=ending), length, listed)
    stream = f"{ending} {name.stream}".strip().lower()
    return _shortened(name._replace(stream=stream, ending=ending), length, listed)


def _by_listed_start(
    names: dict[Path, FeatureName], listed: Collection[str]
) -> dict[Path, FeatureName]:
    """Find listed videos that have no file by an ending that most of them share, or by a folder."""
    lacking = {*listed} - {name.name.lower() for name in names.values()}
    found = {}
    for file, name in names.items():
        if lacking and name.name.lower() not in listed:
            starts = [mark.start() for mark in re.finditer(r"(?<=.)[_.-]", name.name)]
            length = max((n for n in starts if name.name[:n].lower() in listed), default=0)
            if (shorter := _ended(name, length, listed)).name.lower() in lacking:
                found[file] = shorter
    videos = Counter(ending for ending, _ in {(n.ending, n.video) for n in found.values()})
    least = max(len({name.video for name in found.values()}) / 2, min(2, len(listed)))
    return {file: name for file, name in found.items() if videos[name.ending] >= least}


def _by_last_ending(names: dict[Path, FeatureName], join: bool | None) -> dict[Path, FeatureName]:
    """Join `NAME_0` and `NAME_1`, or `NAME_slow` and `NAME_fast`, if most videos are stored so."""
    videos: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for file, name in names.items():
        start, _, ending = name.name.rpartition("_")
        videos[name.folder, start][ending] = file
    for file, name in names.items():  # `NAME` may be the first crop, before `NAME_1`.
        if "1" in videos.get(name.video, ()):
            videos[name.video].setdefault("0", file)
    usual = Counter(frozenset(own) for own in videos.values() if len(own) > 1).most_common(1)
    endings = usual[0][0] if usual else frozenset()
    whole = [[*own.values()] for own in videos.values() if own.keys() == endings]
    is_most = 2 * len(whole) * len(endings) > len({name.video for name in names.values()})
    if not (join or (is_most and _are_one_video_each(whole, endings))):
        return {}
    return {
        file: _ended(name, max(0, name.name.rfind("_")))
        for file, name in names.items()
        if name.name.rpartition("_")[2] in endings and "1" not in videos.get(name.video, ())
    }


def _are_one_video_each(videos: Sequence[Sequence[Path]], endings: Collection[str]) -> bool:
    """Tell whether each video's files are of one length, and that is unlikely to be chance."""
    numbers = sorted(int(ending) for ending in endings if ending.isdecimal() and len(ending) < 3)
    are_crops = numbers in ([*range(len(endings))], [*range(1, len(endings) + 1)])
    if len(endings) > 10 or (not are_crops and any(map(str.isdecimal, endings))):
        return False
    lengths = [{*map(_length, own)} for own in videos[:: 1 + len(videos) // _SAMPLED_VIDEOS]]
    equal = [own.pop() for own in lengths if len(own) == 1]
    if are_crops and any(sum(size > 1 for size in own) > 1 for own in equal):
        return False  # Each file has crops of its own.
    is_usual = are_crops and len(endings) in (5, 10)
    return 2 * len(equal) > len(lengths) and (is_usual or (len(equal) > 2 and len({*equal}) > 1))


def _length(file: Path) -> tuple[int, ...]:
    with suppress(InputError):
        return read_array(file).shape[:-1]
    return ()
