"""From settings, or from the specs in a model file, to backbones."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from clean_anomaly.backbones.base import Backbone, BackboneSpec
from clean_anomaly.backbones.c3d import C3DBackbone
from clean_anomaly.backbones.dinov2 import Dinov2Backbone
from clean_anomaly.backbones.mfcc import MfccBackbone
from clean_anomaly.backbones.motion import MotionBackbone
from clean_anomaly.backbones.regions import RegionsBackbone
from clean_anomaly.backbones.thumbnail import ThumbnailBackbone
from clean_anomaly.backbones.timm import TimmBackbone
from clean_anomaly.backbones.transformers import TransformersBackbone
from clean_anomaly.backbones.xclip import XClipBackbone
from clean_anomaly.config.base import Group
from clean_anomaly.config.data import BACKBONES, BackboneSettings
from clean_anomaly.errors import InputError

BUILT_IN: dict[str, Any] = {
    kind.name: kind
    for kind in (
        *(XClipBackbone, Dinov2Backbone, C3DBackbone, TransformersBackbone, TimmBackbone),
        *(RegionsBackbone, MotionBackbone, MfccBackbone, ThumbnailBackbone),
    )
}


def build_backbones(settings: BackboneSettings, cache_dir: Path) -> list[Backbone]:
    """Build the chosen backbones. This finds their weights, or downloads them."""
    backbones = []
    for chosen in settings.chosen.values():
        if not isinstance(chosen, Group):
            backbones.append(plug_in(chosen))
            continue
        name = next(name for name, group in BACKBONES.items() if group is type(chosen))
        given = {key: value for key, value in chosen.arguments().items() if value is not None}
        shared = {"cache_dir": cache_dir, "crops": settings.crops, "weights": None}
        backbones.append(
            BUILT_IN[name](**(shared | given if "weights" in chosen.arguments() else {}))
        )
    if not backbones:
        raise InputError("There is no backbone. Set backbone or dataset.features.")
    return backbones


def plug_in(given: Any) -> Backbone:
    """Take a user's backbone, or its class."""
    backbone = given() if callable(given) else given
    if not isinstance(backbone, Backbone):
        raise InputError(f"{given} is not a subclass of clean_anomaly.Backbone.")
    if BUILT_IN.get(backbone.spec.name, type(backbone)) is not type(backbone):
        raise InputError(
            f"A built-in backbone has the name {backbone.spec.name}. Give yours another."
        )
    return backbone


def backbones_of(
    specs: Sequence[BackboneSpec],
    cache_dir: Path,
    weights: Mapping[str, str | Path],
    given: Sequence[Backbone] = (),
) -> list[Backbone]:
    """Build the backbones that a model was trained on.

    Args:
        weights: Where weights are now, by the backbone's name, if not where training found them.
        given: Backbones that are built already.
    """
    ready, backbones = {backbone.spec.name: backbone for backbone in given}, []
    for spec in specs:
        backbone = ready.get(spec.name) or _built(
            spec, cache_dir, weights.get(spec.name, spec.place)
        )
        if backbone.spec != spec:
            hint = f"Add backbone={spec.name} backbone.{spec.name}.weights= with the weights"
            raise InputError(
                f"The model was trained on {spec}, but this is {backbone.spec}. "
                f"{hint if spec.weights else 'Use the backbone'} that it was trained on, or "
                "train it again."
            )
        backbones.append(backbone)
    return backbones


def _built(spec: BackboneSpec, cache_dir: Path, weights: str | Path | None) -> Backbone:
    """For safety, a model file can name only a class that the program has already imported."""
    if kind := BUILT_IN.get(spec.name):
        built: Backbone = (
            kind(cache_dir, weights, spec.crops, **spec.settings) if spec.weights else kind()
        )
        return built
    for kind in reversed(Backbone.known):  # A notebook may have defined it several times.
        if vars(kind).get("name") == spec.name:
            return plug_in(partial(kind, **spec.settings))
    raise InputError(
        f"The model needs the backbone {spec.name}, which is not part of clean_anomaly. Add the "
        "backbone and the --config-dir that it was trained with, or in Python import its class."
    )
