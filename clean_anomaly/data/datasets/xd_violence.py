"""XD-Violence (Wu et al., ECCV 2020). Labels are in the names, and the split in the folders."""

import re
from collections.abc import Sequence
from pathlib import Path

from clean_anomaly.data.datasets.download import (
    GITHUB,
    DatasetFolder,
    Published,
    frame_pairs,
    list_key,
    read_lists,
)
from clean_anomaly.data.feature_folder import FeatureFolder, as_paths
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.intervals import checked_intervals
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.names import shared_length, stem
from clean_anomaly.data.tables import Line
from clean_anomaly.data.video import Interval, Video, VideoDataset
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.system.downloads import RemoteFile

ANNOTATIONS = RemoteFile(
    f"{GITHUB}/nwpu-zxr/VadCLIP/8f554d1a9bb9d275eee8b308ecd9a13304069aa3/list/annotations.txt",
    "27b583ba06fe2e096d7e3d281845365c3b24de7e30797ae5c1ec771667e04c2f",
)
PUBLISHED = Published(500, "3ce64e1a92e96f59cc22d8d36fe33253")
_KINDS = {  # By the first label in a name.
    "B1": "Fighting",
    "B2": "Shooting",
    "B4": "Riot",
    "B5": "Abuse",
    "B6": "Car accident",
    "G": "Explosion",
}


def read_xd_violence(
    root: str | Path,
    cache_dir: str | Path,
    features: str | Path | Sequence[str] | None = None,
    join_files: bool | None = None,
    missing: str = "error",
) -> VideoDataset:
    """Read the videos under `root`, and those that have files in `features`."""
    download = DatasetFolder(root, cache_dir)
    annotations = download.list_file(ANNOTATIONS)
    sets = [
        download.videos,
        *([*FeatureFolder.scan(p, join_files).videos()] for p in as_paths(features)),
    ]
    spelled = {list_key(path): stem(path) for paths in sets for path in paths}
    intervals = {
        spelled.get(list_key(path), stem(path)): _intervals(line, stem(path), words)
        for line, path, words in read_lists(annotations)[0]
    }
    download.compare(annotations, intervals, PUBLISHED)
    in_test: dict[str, bool] = dict.fromkeys(intervals, True)
    for paths in sets:
        in_test = _in_test([p for p in paths if "_label_" in p.name], set(intervals)) | in_test
    unlisted = [
        name
        for name, test in in_test.items()
        if test and _is_anomalous(name) and name not in intervals
    ]
    problems = [
        f"{name} lies among test videos, but has no anomalous frame in {annotations}."
        for name in unlisted
    ]
    if all(in_test.values()):  # With a skip, the normal training videos would be tested.
        refuse(problems, "Unpack the training and the test archives into separate folders.")
    refuse_or_skip(problems, missing == "skip", hint="Move them, add their lines")
    videos = [
        Video(
            name=name,
            path=download.video(Path(f"{name}.mp4")),
            anomalous=_is_anomalous(name),
            split="test" if test else "train",
            intervals=intervals.get(name, ()),
            kind=_KINDS.get(name.partition("_label_")[2].partition("-")[0]),
        )
        for name, test in sorted(in_test.items())
        if name not in unlisted
    ]
    videos = with_root_counts(videos, download.root)
    download.report_unused(videos, features)
    return VideoDataset(videos, download.root, annotations, changed_lists=download.changed_lists)


def _intervals(line: Line, name: str, words: list[str]) -> tuple[Interval, ...]:
    if "_label_" not in name.lower():
        raise line.error(f"{name!r} is not a video's name, which holds _label_. Remove the line.")
    return checked_intervals(line, _is_anomalous(name), frame_pairs(line, words))


def _is_anomalous(name: str) -> bool:
    return not re.search(r"_label_A(?![a-z0-9])", name, re.IGNORECASE)


def _in_test(paths: list[Path], annotated: set[str]) -> dict[str, bool]:
    """Return whether each video is a test video, by its folder: no list names the normal ones."""
    test_folders = {path.parent for path in paths if stem(path) in annotated}
    shared = shared_length(path.parent.parts for path in paths)
    in_test: dict[str, bool] = {}
    for path in paths:
        name = stem(path)
        test = path.parent in test_folders or "test" in "/".join(path.parent.parts[shared:]).lower()
        if in_test.setdefault(name, test) != test:
            raise InputError(f"{path} is among both the training and the test videos. Remove one.")
    return in_test
