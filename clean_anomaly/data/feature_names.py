"""Whose features a file holds: its name is a video's name, followed by tags.

A tag names a crop, a stream or an extractor. A file whose name is only tags takes the name of its
folder. A name that the dataset lists is never shortened.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.data.file_sets import FileSets
from clean_anomaly.data.names import shared_length, stem

STREAMS = ("", "rgb", "flow", "audio", "vggish")
"""In the order in which they are joined. Any others follow in alphabetical order."""

_WORD = r"(?P<stream>rgb|flow|audio|vggish)|crop_?(?P<crop>\d\d?)|i3d|c3d"
_FOLDER_TAG = re.compile(rf"(?:{_WORD})[_-]?(?P<split>train|test)?", re.IGNORECASE)
_TAG = re.compile(
    rf"(?:(?:^|[_.-]+)(?:{_WORD}|feat(?:ure)?s?)|__(?P<number>\d|10)|(?-i:_C))$", re.IGNORECASE
)
_NOTE = re.compile(r"(?:^|_+)(?:fps|timestamps?(?:_ms)?|labels?|gt)$", re.IGNORECASE)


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
        join: Whether the files of a set are one video. With `None`, `FileSets` decides.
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
    parted = {*listed} - {name.name.lower() for name in own.values()}
    if join is not False:
        sets = FileSets({file: name.video for file, name in own.items()})
        if join or sets.are_videos:
            parted |= sets.names & {*listed} if listed else sets.names
    own |= _by_ending(own, parted, listed)
    videos = {name.video for name in own.values()}
    return own | {file: names[file] for file, name in notes.items() if name.video not in videos}


def is_note(name: str) -> bool:
    return bool(_NOTE.search(name))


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


def _by_ending(
    names: dict[Path, FeatureName], videos: Collection[str], listed: Collection[str]
) -> dict[Path, FeatureName]:
    """Give `videos` the files that are named after them, with an ending that half of them have.

    A number is then a crop, and any other ending a stream. In a video's folder, the file's whole
    name is the ending.
    """
    found, whole = {}, {*videos, *listed}
    for file, name in names.items():
        if videos and name.name.lower() not in whole:
            starts = [mark.start() for mark in re.finditer(r"(?<=.)[_.-]", name.name)]
            length = max((n for n in starts if name.name[:n].lower() in whole), default=0)
            name = name._replace(ending=name.name[length:].lstrip("_.-"))
            if name.ending.isdecimal():
                name = name._replace(crop=int(name.ending))
            else:
                name = name._replace(stream=f"{name.ending} {name.stream}".strip().lower())
            if (name := _shortened(name, length, whole)).name.lower() in videos:
                found[file] = name
    counts = Counter(ending for ending, _ in {(n.ending, n.video) for n in found.values()})
    least = max(len({name.video for name in found.values()}) / 2, min(2, len(listed)))
    return {file: name for file, name in found.items() if counts[name.ending] >= least}
