"""Where videos come from, and how they become features."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from clean_anomaly.config.base import (
    Count,
    Group,
    Location,
    Natural,
    Positive,
    Share,
    by_target,
    setting,
)

_FPS = "The frame rate of features and frames that have no video file."
_Words = str | int | list[str | int] | None
_WEIGHTS = "A model's name on the Hugging Face Hub, or its folder."


def default_cache_dir() -> str:
    return f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/clean_anomaly"


def default_root(dataset: str, cache_dir: str) -> str:
    """Give `dataset.root` where it is not set. Synthetic videos are rendered into the cache."""
    folder = cache_dir if dataset == "synthetic" else os.environ.get("CLEAN_ANOMALY_DATA", "data")
    return f"{folder}/{dataset}"


class DatasetSettings(Group):
    name: str = setting("folder", "Which reader opens the dataset.")
    root: Location | None = setting(None, "The dataset's folder, which is only read.")
    features: Location | list[Location] | None = setting(
        None,
        "A folder of precomputed features to use in place of a backbone, or several to join.",
    )
    missing: Literal["error", "skip"] = setting(
        "error", "error stops at missing or broken videos, and skip leaves them out."
    )
    pooled: bool | None = setting(
        None, "Whether a feature file's rows are equal shares of its video. null finds out."
    )
    frames_per_row: Count | None = setting(
        None, "The frames that a row of precomputed features covers. null is the model's, or 16."
    )
    join_files: bool | None = setting(
        None, "Whether NAME_0 and NAME_1 are features of one video. null finds out."
    )
    crops_first: bool | None = setting(
        None, "Whether feature arrays are (crops, rows, width). null finds out."
    )
    normal: _Words = setting(None, "Further folders or labels that mean normal, such as NonFight.")
    anomalous: _Words = setting(
        None, "The same for anomalous, such as [Fight,Arson]. '*' takes all others."
    )
    holdout: Share | None = setting(
        None,
        "Without a split, the share to test on. null is 0.2, but tests few videos out of fold.",
    )
    fps: Positive | None = setting(None, _FPS)
    sample_fps: Annotated[Positive, Field(le=1000)] | None = setting(
        20, "Samples a second, of which 16 make a segment. null takes every frame, as papers do."
    )


class ManifestSettings(DatasetSettings):
    path: Location | None = setting(None, "The CSV file that lists the videos.")


class SyntheticSettings(DatasetSettings):
    train_videos: Natural = setting(32, "How many videos to render for training.")
    test_videos: Natural = setting(16, "How many videos to render for testing.")
    frames: Count = setting(192, "Their mean length. Lengths vary by a quarter either way.")
    seed: Natural = setting(0, "Chooses the videos. Runs with any seed see the same ones.")


class MediaEvalSettings(DatasetSettings):
    labels: Literal["subjective", "objective"] = setting(
        "subjective", "Which definition of violence to use: subjective or objective."
    )
    test: str | int | list[str | int] | None = setting(
        None,
        "The test movies, such as [Fargo,ThePianist]. null takes those in a folder like test/.",
    )
    fps: Positive | None = setting(
        25, "The rate at which the lists count frames. null takes them for each file's own frames."
    )


class PlugInDatasetSettings(DatasetSettings):
    model_config = ConfigDict(extra="allow")
    reader: Annotated[Any, by_target()] = setting(..., "The function that lists the videos.")


DATASETS: dict[str, DatasetSettings] = {
    settings.name: settings
    for settings in (
        DatasetSettings(),
        ManifestSettings(name="manifest"),
        DatasetSettings(name="ucf_crime", fps=30, sample_fps=None),
        DatasetSettings(name="shanghaitech", fps=24, sample_fps=None),
        DatasetSettings(name="xd_violence", fps=24, sample_fps=None),
        MediaEvalSettings(name="mediaeval"),
        SyntheticSettings(name="synthetic"),
    )
}


def check_dataset(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    if "reader" in value:
        return PlugInDatasetSettings.model_validate(value)
    return type(DATASETS.get(value.get("name", ""), DATASETS["folder"])).model_validate(value)


class _PretrainedSettings(Group):
    crops: Literal["whole", 1, 5, 10] | None = None  # For this backbone alone.
    cache_dir: Location | None = None


class XClipSettings(_PretrainedSettings):
    target = "clean_anomaly.backbones.xclip.XClipBackbone"
    weights: Location = setting("microsoft/xclip-base-patch32", _WEIGHTS)


class Dinov2Settings(_PretrainedSettings):
    target = "clean_anomaly.backbones.dinov2.Dinov2Backbone"
    weights: Location = setting("facebook/dinov2-small", _WEIGHTS)


class C3DSettings(_PretrainedSettings):
    target = "clean_anomaly.backbones.c3d.C3DBackbone"
    weights: Location | None = setting(
        lambda: os.environ.get("CLEAN_ANOMALY_C3D"), "A file. null downloads Sports-1M's weights."
    )


class TransformersSettings(_PretrainedSettings):
    target = "clean_anomaly.backbones.transformers.TransformersBackbone"
    weights: Location = setting("microsoft/resnet-50", _WEIGHTS)
    frames: Annotated[Count, Field(le=16)] = setting(
        4, "How many of a segment's frames an image model sees. A video model has its own number."
    )


class TimmSettings(_PretrainedSettings):
    target = "clean_anomaly.backbones.timm.TimmBackbone"
    weights: Location = setting("timm/resnet18.a1_in1k", _WEIGHTS)
    frames: Annotated[Count, Field(le=16)] = setting(4, "How many of a segment's frames it sees.")


class RegionsBackboneSettings(Group):
    target = "clean_anomaly.backbones.regions.RegionsBackbone"


class MotionSettings(Group):
    target = "clean_anomaly.backbones.motion.MotionBackbone"


class MfccSettings(Group):
    target = "clean_anomaly.backbones.mfcc.MfccBackbone"


BACKBONES: dict[str, type[Group]] = {
    "regions": RegionsBackboneSettings,
    "xclip": XClipSettings,
    "dinov2": Dinov2Settings,
    "c3d": C3DSettings,
    "transformers": TransformersSettings,
    "timm": TimmSettings,
    "motion": MotionSettings,
    "mfcc": MfccSettings,
}


class BackboneSettings(Group):
    """Beside `crops`, it has each chosen backbone under its name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, by_target(*BACKBONES.values())]]
    crops: Literal["whole", 1, 5, 10] = setting(
        "whole",
        "whole is the whole frame; 1 the centre; 5 adds the corners; 10 their mirror images.",
    )

    @property
    def chosen(self) -> dict[str, Any]:
        """Give them by name, so that [xclip,motion] and [motion,xclip] are one model's input."""
        return dict(sorted(self.__pydantic_extra__.items()))


class ExtractionSettings(Group):
    precision: Literal["auto", "float32"] = setting(
        "auto", "auto runs backbones in 16 bits where the hardware has them; or float32."
    )
    workers: Count | None = setting(
        None, "Decoding processes. null is one a core, up to eight for each device."
    )
    batch_size: Count | None = setting(
        None, "Clips times crops that a backbone takes at once. null is 2 on a core, 32 on a GPU."
    )
    deadline_s: Positive = setting(
        120, "A decoder that gives nothing for this long counts as hung."
    )
