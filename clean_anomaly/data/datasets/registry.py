"""Selects and calls the reader for a dataset's settings."""

import inspect
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from clean_anomaly.config.data import (
    DatasetSettings,
    ManifestSettings,
    PlugInDatasetSettings,
    default_root,
)
from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.datasets.mediaeval import read_mediaeval
from clean_anomaly.data.datasets.shanghaitech import read_shanghaitech
from clean_anomaly.data.datasets.synthetic import render_synthetic
from clean_anomaly.data.datasets.ucf_crime import read_ucf_crime
from clean_anomaly.data.datasets.xd_violence import read_xd_violence
from clean_anomaly.data.video import Split, VideoDataset
from clean_anomaly.errors import InputError, refuse

READERS: dict[str, Callable[..., VideoDataset]] = {
    "folder": read_folder,
    "manifest": read_manifest,
    "ucf_crime": read_ucf_crime,
    "shanghaitech": read_shanghaitech,
    "xd_violence": read_xd_violence,
    "mediaeval": read_mediaeval,
    "synthetic": render_synthetic,
}

Data = str | os.PathLike[str] | VideoDataset | None
"""A dataset's folder, a manifest, a `VideoDataset`, or `None` to use the settings as they are."""


def with_data(settings: DatasetSettings, data: Data) -> DatasetSettings:
    """Put `data` into the settings. A file is a manifest, and anything else the dataset's root."""
    if data is None:
        return settings
    if isinstance(data, VideoDataset):
        listed = {"name": "own", "reader": partial(replace, data)}
        return PlugInDatasetSettings.model_validate(settings.arguments() | listed)
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"The data is a {type(data).__name__}. Give a folder, a manifest's CSV file or a "
            "VideoDataset."
        )
    is_manifest = Path(data).expanduser().is_file() or Path(data).suffix.lower() == ".csv"
    if settings.name == "manifest" or (settings.name == "folder" and is_manifest):
        return ManifestSettings.model_validate(
            settings.arguments() | {"name": "manifest", "path": Path(data)}
        )
    return settings.model_copy(update={"root": os.fspath(data)})


def read_dataset(
    settings: DatasetSettings, cache_dir: Path, fps: float | None = None
) -> VideoDataset:
    """Call the dataset's reader. A built-in one gets the settings that it has arguments for.

    Args:
        fps: The top-level setting, which goes before `dataset.fps` for a manifest's times.
    """
    if isinstance(settings, PlugInDatasetSettings):
        return _checked(settings.reader())
    if not (reader := READERS.get(settings.name)):
        raise InputError(f"dataset={settings.name} has no reader. Set dataset.reader._target_.")
    root = settings.root or default_root(settings.name, str(cache_dir))
    known = settings.arguments() | {"root": root, "cache_dir": cache_dir}
    if reader is read_manifest and fps:
        known["fps"] = fps
    return reader(**{name: known[name] for name in inspect.signature(reader).parameters})


def _checked(dataset: object) -> VideoDataset:
    """Check that a custom reader's dataset follows the same rules as the built-in ones."""
    if not isinstance(dataset, VideoDataset):
        raise InputError(f"A dataset's reader must return a VideoDataset, not {type(dataset)}.")
    videos = [
        replace(
            video,
            path=Path(video.path),
            anomalous=bool(video.anomalous),
            intervals=tuple((int(start), int(end)) for start, end in video.intervals),
        )
        for video in dataset.videos
    ]
    names, allowed = (
        Counter(v.name for v in videos),
        get_args(Split) if dataset.is_split else [None],
    )
    splits = {video.group: video.split for video in videos}
    refuse(
        [f"The name {name} appears {count} times." for name, count in names.items() if count > 1]
        + [f"{v.name} has the split {v.split}." for v in videos if v.split not in allowed]
        + [f"{v.group} is in two splits." for v in videos if v.group and splits[v.group] != v.split]
        + ["There are no videos."] * (not videos),
        "The reader must return videos with unique names. Give all of them a split (train, val or "
        "test) or none, and keep each group in one split.",
    )
    source, has_intervals = Path(dataset.source), any(video.intervals for video in videos)
    labels = dataset.frame_labels or (source if has_intervals else None)
    return replace(dataset, videos=videos, source=source, frame_labels=labels)
