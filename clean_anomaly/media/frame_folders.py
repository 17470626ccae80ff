"""Videos that are stored as pictures.

A folder with one video's frames is that video's path. If it has several videos' frames, such as
`gate_1.png` and `yard_1.png`, their paths are `FOLDER/gate` and `FOLDER/yard`, which do not exist.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from clean_anomaly.errors import InputError
from clean_anomaly.media.files import IMAGE_EXTENSIONS, extension, is_clutter
from clean_anomaly.media.frame_names import MIN_FRAMES, UnorderedError, sequences

_NOT_FRAMES = re.compile(
    r"(?<![a-z])(gt|ground[ _-]?truth|(mask|label|annotation|thumb|thumbnail)s?|flow_[xy])[\W\d_]*$"
)


def is_label_name(name: str) -> bool:
    """Tell whether a name's last word marks label images or thumbnails, as in `Test001_gt`."""
    return bool(_NOT_FRAMES.search(name.lower()))


def videos_among(pictures: Iterable[str]) -> dict[str, list[str]]:
    """Give each video's frames by its name. Short sequences count only if none is longer."""
    found = sequences(name for name in pictures if not is_label_name(name.rpartition(".")[0]))
    long = {name: frames for name, frames in found.items() if len(frames) >= MIN_FRAMES}
    if len(long) > 1 and "" in long:
        other = [*long.values()][1][0]
        raise UnorderedError(f"has frames such as {other} beside {long[''][0]}, which has no name")
    return long or found


def is_frames(path: Path) -> bool:
    """Tell whether `path` is a folder, or one of several videos whose frames share a folder."""
    return path.is_dir() or bool(_shared_frames(path))


def frame_files(path: Path) -> list[Path]:
    """List a video's frames in order."""
    if shared := _shared_frames(path):
        return [path.parent / name for name in shared]
    try:
        videos = _videos_in(path)
    except UnorderedError as error:
        raise InputError(unordered_text(path, error)) from None
    if len(videos) > 1:
        raise InputError(
            f"{path} holds the frames of {len(videos):,} videos. Name each by what stands before "
            f"its frames' numbers, such as {path / max(videos)}."
        )
    return [path / name for frames in videos.values() for name in frames]


def files_of(path: Path) -> list[Path]:
    """List a video's frames, or else the file itself."""
    return frame_files(path) if is_frames(path) else [path]


def unordered_text(folder: Path, error: UnorderedError) -> str:
    return f"{folder} {error}. Give each video a folder, and each frame one number."


def _videos_in(folder: Path) -> dict[str, list[str]]:
    names = (name for name in os.listdir(folder) if not is_clutter(name))
    return videos_among(name for name in names if extension(name) in IMAGE_EXTENSIONS)


def _shared_frames(path: Path) -> list[str]:
    if path.exists() or not path.parent.is_dir():
        return []
    return _long_videos(path.parent.absolute(), path.parent.stat().st_mtime_ns).get(path.name, [])


@lru_cache(maxsize=64)
def _long_videos(folder: Path, _changed: int) -> dict[str, list[str]]:
    with suppress(UnorderedError, OSError):
        return {name: own for name, own in _videos_in(folder).items() if len(own) >= MIN_FRAMES}
    return {}
