"""ShanghaiTech (Luo, Liu and Gao, ICCV 2017), in the split of Zhong et al. (CVPR 2019)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clean_anomaly.data.datasets.download import (
    GITHUB,
    DatasetFolder,
    Published,
    listed_names,
    read_lists,
)
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.names import stem
from clean_anomaly.data.tables import Line
from clean_anomaly.data.video import Split, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.system.downloads import RemoteFile

_SPLIT = (
    f"{GITHUB}/xaggi/claws_eccv/03a967ffe5e700e820f9c6ca4c340a42c8e93b96"
    "/shanghai_tech_binary_training_split"
)
TRAIN_LIST = RemoteFile(
    f"{_SPLIT}/SH_Train.txt", "ea8a43bc2cf7353d3ac16c0707d48c97571b7d000e83d46b747ba08ce0aa7783"
)
TEST_LIST = RemoteFile(
    f"{_SPLIT}/SH_Test.txt", "3480f2401cc5659204bcfb317c891554a434a34eda384ae6b34fcee6364565a3"
)
PUBLISHED = {
    "train": Published(238, "08677a134c363f71f6ba8968f4a62530"),
    "test": Published(199, "7a24671b4e85d88d24276cbd5123903e"),
}


def read_shanghaitech(
    root: str | Path,
    cache_dir: str | Path,
    features: str | Path | Sequence[str] | None = None,
    missing: str = "error",
) -> VideoDataset:
    """Read the frame masks and the split, which mixes the original training and testing folders."""
    download = DatasetFolder(root, cache_dir)
    files = download.list_file(TRAIN_LIST), download.list_file(TEST_LIST)
    train, test = read_lists(*files)
    masks = download.folder("test_frame_mask") or download.root / "testing" / "test_frame_mask"
    sides: dict[Split, list[tuple[Line, Path, list[str]]]] = {"train": train, "test": test}
    for file, (split, lines) in zip(files, sides.items(), strict=True):
        download.compare(file, listed_names(lines), PUBLISHED[split])
    listed = [
        _video(download, line, stem(path), split)
        for split, lines in sides.items()
        for line, path, _ in lines
    ]
    videos, problems = [], []
    for video in listed:
        try:
            videos.append(_masked(video, masks))
        except InputError as error:
            problems.append(str(error))
    refuse_or_skip(problems, missing == "skip")
    download.report_unused(listed, features, *(masks / f"{video.name}.npy" for video in listed))
    videos = with_root_counts(videos, download.root)
    return VideoDataset(videos, download.root, masks, changed_lists=download.changed_lists)


def _video(download: DatasetFolder, line: Line, name: str, split: Split) -> Video:
    """Label a video by its name: `01_001` is normal, and `01_0014` is anomalous."""
    if not (match := re.fullmatch(r"\d\d_(\d{3,4})", name)):
        raise line.error(f"{name!r} is not a name such as 01_001 or 01_0014. Correct the line.")
    anomalous = len(match[1]) == 4
    listed = f"testing/frames/{name}" if anomalous else f"training/videos/{name}.avi"
    return Video(name, download.video(Path(listed)), anomalous, split)


def _masked(video: Video, masks: Path) -> Video:
    file = masks / f"{video.name}.npy"
    if not (video.anomalous and file.exists()):
        return video
    refusal = InputError(f"{file} is not a 0 or 1 for each frame. Restore it from the download.")
    try:
        mask = np.lib.format.open_memmap(file, mode="r")
    except ValueError as error:
        raise refusal from error
    if mask.ndim != 1 or not np.isin(mask, (0, 1)).all():
        raise refusal
    changes = np.flatnonzero(np.diff(mask.astype(int), prepend=0, append=0)).tolist()
    intervals = tuple(zip(changes[::2], changes[1::2], strict=True))
    # A training video's mask is used only to report the quality of its pseudo labels.
    return replace(video, frames=len(mask) if video.split == "test" else None, intervals=intervals)
