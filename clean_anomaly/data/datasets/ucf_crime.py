"""UCF-Crime (Sultani, Chen and Shah, CVPR 2018)."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from clean_anomaly.data.datasets.download import (
    GITHUB,
    DatasetFolder,
    Published,
    frame_pairs,
    list_key,
    listed_names,
    read_lists,
)
from clean_anomaly.data.frame_counts import with_counts, with_root_counts
from clean_anomaly.data.intervals import checked_intervals
from clean_anomaly.data.names import stem
from clean_anomaly.data.tables import Line
from clean_anomaly.data.video import Interval, Split, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.system.downloads import RemoteFile, UnreachableError

log = logging.getLogger(__name__)

_AUTHORS = (
    f"{GITHUB}/WaqasSultani/AnomalyDetectionCVPR2018/8aa957cdaa7eac821e07115fe63920c3b07da59d"
)
_KOSMAN = (
    f"{GITHUB}/ekosman/AnomalyDetectionCVPR2018-Pytorch/cc75759fcd544c69cf38eee8c8d228ce48d620f3"
)
TRAIN_LIST = RemoteFile(
    f"{_AUTHORS}/Anomaly_Train.txt",
    "ea91e03de7581bfa6b139e663ebb7511ab1651c33427f85741d3f497a2027744",
)
ANNOTATIONS = RemoteFile(
    f"{_AUTHORS}/Temporal_Anomaly_Annotation.txt",
    "3b9542413f2ed9e94f73bf0488c151b3d7d595a8d2ad30f524e9243a2ae2a17c",
)
FRAME_COUNTS = (
    RemoteFile(
        f"{_KOSMAN}/Train_Annotation.txt",
        "9ebde76abc0c613bc15cf75fa4bf560a6310561d3644dd4e0912c7317082431a",
    ),
    RemoteFile(
        f"{_KOSMAN}/Test_Annotation.txt",
        "cb1cdbe6bd2f4c316af380b6abcd9e04d093513534992eb56b2d9b9c8e6372f0",
    ),
)
PUBLISHED = {
    "train": Published(1610, "de454fb9417b03b1be36b3a38c9d0c28"),
    "test": Published(290, "4c20011597bf8eca80f95beca270e8b9"),
    "intervals": Published(290, "51c919a308d38f645ad2f8f4ce787db8"),
    "train frames": Published(1610, "e68e83e37a7852a8c2bd5ed1d04dd8c2"),
    "test frames": Published(290, "70e9c2df962eb355b657c9d3e1bc52b7"),
}
_FOLDER_IN_ZIP = "anomaly_detection_splits"


def read_ucf_crime(
    root: str | Path, cache_dir: str | Path, features: str | Path | Sequence[str] | None = None
) -> VideoDataset:
    """Read the official split. Without `Anomaly_Test.txt`, all annotated videos are tested."""
    download = DatasetFolder(root, cache_dir)
    annotations = download.list_file(
        ANNOTATIONS, "Temporal_Anomaly_Annotation_for_Testing_Videos.txt"
    )
    intervals = {
        list_key(path): _intervals(line, path, words)
        for line, path, words in read_lists(annotations)[0]
    }
    download.compare(annotations, intervals, PUBLISHED["intervals"])
    files = _training_list(download), [*download.files("Anomaly_Test.txt"), annotations][0]
    lists = read_lists(*files)
    splits: tuple[Split, Split] = ("train", "test")
    for split, file, entries in zip(splits, files, lists, strict=True):
        if file != annotations:
            download.compare(file, listed_names(entries), PUBLISHED[split])
    videos = [
        Video(
            name=stem(path),
            path=download.video(path),
            anomalous=_is_anomalous(line, path),
            split=split,
            intervals=intervals.get(list_key(path), ()),
            kind=re.split(r"\d", stem(path))[0].title(),
        )
        for split, entries in zip(splits, lists, strict=True)
        for line, path, _ in entries
    ]
    videos = _with_published_counts(with_root_counts(videos, download.root), download)
    download.report_unused(videos, features)
    return VideoDataset(videos, download.root, annotations, changed_lists=download.changed_lists)


def _training_list(download: DatasetFolder) -> Path:
    """Find the training list. Avoid the official zip's copy, which its authors call corrupt."""
    found = download.files(TRAIN_LIST.name)
    others = [file for file in found if file.parent.name.lower() != _FOLDER_IN_ZIP]
    if others or not found:
        return others[0] if others else download.fetched(TRAIN_LIST)
    with suppress(InputError):  # In some copies of the zip, the list is empty.
        if Published.of(listed_names(read_lists(found[0])[0])) == PUBLISHED["train"]:
            return found[0]
    corrupt = f"{found[0]} is not the published list. The official zip has a corrupt one there"
    try:
        corrected = download.fetched(TRAIN_LIST)
    except UnreachableError:
        log.warning(f"{corrupt}. Replace it with {TRAIN_LIST.url}, which could not be fetched.")
        return found[0]
    log.warning(
        f"{corrupt}, so its authors' corrected list is used. To train on a list of your own, put "
        f"it directly in {download.root}."
    )
    return corrected


def _is_anomalous(line: Line, path: Path) -> bool:
    if not re.search(r"\d", stem(path)):
        raise line.error(
            f"{str(path)!r} is not a video such as Abuse001_x264.mp4. Remove the line."
        )
    return not stem(path).lower().startswith("normal")


def _intervals(line: Line, path: Path, words: list[str]) -> tuple[Interval, ...]:
    """Convert `class start end start end`: one-based, end included, and -1 for none."""
    anomalous = _is_anomalous(line, path)
    pairs = [
        (start - 1, end) for start, end in frame_pairs(line, words[1:]) if start != -1 or end != -1
    ]
    return checked_intervals(line, anomalous, pairs)


def _with_published_counts(videos: list[Video], download: DatasetFolder) -> list[Video]:
    for remote, split in zip(FRAME_COUNTS, ("train", "test"), strict=True):
        if all(video.frames or video.path.exists() for video in videos if video.split == split):
            continue
        try:
            file = download.list_file(remote)
        except UnreachableError as error:  # Unpooled features can do without counts.
            log.warning(error)
            continue
        counts = [
            (str(path), line.frame_count("".join(words[:1])))
            for line, path, words in read_lists(file)[0]
        ]
        by_name = {stem(Path(path)): frames for path, frames in counts}
        download.compare(file, by_name, PUBLISHED[f"{split} frames"])
        videos = with_counts(videos, counts, file)
    return videos
