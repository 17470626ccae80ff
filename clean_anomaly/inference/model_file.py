"""`model.ckpt`: a trained network and how it was trained, as tensors and plain values."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import torch

from clean_anomaly.backbones.base import BackboneSpec
from clean_anomaly.detection.best import ContextNetwork
from clean_anomaly.detection.network import FCNetwork
from clean_anomaly.detection.regions import RegionNetwork
from clean_anomaly.detection.rtfm import RTFMNetwork
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.features.layout import FeatureLayout
from clean_anomaly.inference.held_out import HeldOutRun, calibrated
from clean_anomaly.inference.scoring import ScoreScale
from clean_anomaly.system.atomic import atomic_write
from clean_anomaly.system.tensor_files import TENSOR_FILE_ERRORS, load_tensors

FORMAT_VERSION = 2
BUILT_IN = (FCNetwork, ContextNetwork, RTFMNetwork, RegionNetwork)
"""Imported here, so that a model file can always name them."""
_METHODS_OF_VERSION_1 = ("best", "paper", "sultani", "rtfm")


@dataclass(frozen=True)
class ModelInfo:
    """How a model was trained.

    Attributes:
        backbones: What made its features, in column order. Precomputed features have none.
        feature_folders: The names of the folders that the precomputed features came from.
        training_videos: A `fingerprint` of each, so that evaluation can tell them from new ones.
        marked_videos: The same for those with marked false alarms, and the rest of their groups.
        smoothing: Over how many segments its scores are averaged.
        fps: The rate of its training videos, and so of any that have no timestamps.
        pooled_rows: The number of rows that its features were pooled to, if they were.
        published_lists: Whether its dataset's lists are known to have been the published ones.
        validation_videos, validation: Their fingerprints, and the final model's metrics on them.
        sample_fps: The rate at which its backbones sample a video. `None` takes every frame.
        compress: See `ScoreScale`.
        scenes: The signatures of the training videos' backgrounds.
        feature_sizes: The range of its precomputed features, from `size_range`.
        mean_sound: What stands in for silence, if it hears sound.
        held_out: The scores that set its threshold.
        feature_layout: How its precomputed features were stored.
    """

    dataset: str
    method: str
    loss: str
    backbones: list[BackboneSpec]
    feature_folders: list[str]
    training_videos: list[str]
    marked_videos: list[str]
    smoothing: int
    fps: float
    pooled_rows: int | None
    alarms: Alarms
    published_lists: bool
    validation_videos: list[str] = field(default_factory=list)
    validation: dict[str, float] = field(default_factory=dict)
    sample_fps: float | None = None
    compress: bool = False
    scenes: bytes | None = field(default=None, repr=False)
    feature_sizes: list[float] = field(default_factory=list)
    mean_sound: list[float] | None = field(default=None, repr=False)
    held_out: list[HeldOutRun] = field(default_factory=list, repr=False)
    feature_layout: FeatureLayout = field(default_factory=FeatureLayout)

    @property
    def scale(self) -> ScoreScale:
        return ScoreScale(self.smoothing, self.compress)

    @property
    def feature_text(self) -> str:
        """Say how the features are made."""
        kinds = " and ".join(map(str, self.backbones or self.feature_folders))
        return f"{kinds}, at {self.sample_fps:g} samples a second" if self.sample_fps else kinds

    def changed(self, smoothing: int | None, **settings: float | None) -> Self:
        """Take over the smoothing and the alarm settings that are given, with true rates."""
        old, alarms = self.alarms, self.alarms.changed(**settings)
        info = replace(self, smoothing=int(smoothing or self.smoothing), alarms=alarms)
        if (info.scale, alarms.gap_s, alarms.shortest_s) == (self.scale, old.gap_s, old.shortest_s):
            return info
        return replace(
            info, alarms=calibrated(replace(alarms, segments=0), self.held_out, info.scale)
        )

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        """Undo `dataclasses.asdict`."""
        specs = [BackboneSpec(**spec) for spec in stored["backbones"]]
        runs = [HeldOutRun(**run) for run in stored.get("held_out", ())]
        alarms = Alarms(**stored["alarms"])
        layout = FeatureLayout(**stored.get("feature_layout", {}))
        return replace(
            cls(**stored), backbones=specs, alarms=alarms, held_out=runs, feature_layout=layout
        )

    def not_for_testing(self, has_split: bool) -> list[str]:
        """A dataset's own split is kept even where it tests on a copy, as published figures do."""
        return self.marked_videos + (
            [] if has_split else self.training_videos + self.validation_videos
        )


def save_model(path: Path, network: Scorer, info: ModelInfo) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "scorer": type(network).__name__,
        "module": None if type(network) in BUILT_IN else type(network).__module__,
        "network": network.settings,
        "state_dict": {name: value.cpu() for name, value in network.state_dict().items()},
        "provenance": asdict(info),
    }
    with atomic_write(path) as partial, partial.open("wb") as file:
        torch.save(content, file)


def load_model(path: Path) -> tuple[Scorer, ModelInfo]:
    """Load a model onto the CPU. The file cannot run code."""
    hint = "Set checkpoint to the model.ckpt of a training run."
    if not path.is_file():
        raise InputError(f"{path} is not a file. {hint}")
    try:
        content = load_tensors(path)
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} comes from a newer clean_anomaly. Upgrade to open it.")
        if content["format_version"] == 1:
            content = _from_version_1(content)
        network = _network_class(path, content["scorer"], content["module"])(**content["network"])
        network.load_state_dict(content["state_dict"])
        return network.eval(), ModelInfo.from_plain(content["provenance"])
    except TENSOR_FILE_ERRORS as error:
        raise InputError(f"{path} is damaged, or is not a clean_anomaly model. {hint}") from error


def _network_class(path: Path, name: str, module: str | None) -> type[Scorer]:
    """Find a built-in class if there is no `module`, and else the user's, which may have moved."""
    namesakes = [
        kind
        for kind in Scorer.known.values()
        if kind.__name__ == name and (kind in BUILT_IN) == (module is None)
    ]
    found = [kind for kind in namesakes if kind.__module__ == module] or namesakes
    if len(found) != 1:
        raise InputError(
            f"{path} holds a {name}, which is not part of clean_anomaly. "
            "Add the method and the --config-dir that it was trained with. In Python, import or "
            "define that class first."
        )
    return found[0]


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It has a class's bare name. That is the user's own class unless a built-in one has it.

    If both have it, the user's is meant where the method was the user's too.
    """
    named = [kind for kind in Scorer.known.values() if kind.__name__ == content["scorer"]]
    own = [kind for kind in named if kind not in BUILT_IN]
    own_method = content["provenance"]["method"] not in _METHODS_OF_VERSION_1
    built_in = len(named) > len(own) and not (own and own_method)
    info = content["provenance"] | {"published_lists": False}
    return content | {"module": None if built_in else "", "provenance": info}
