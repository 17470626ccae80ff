"""From a method's settings to its network, loss, clusterer and optimizer."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from inspect import signature
from itertools import accumulate
from typing import Any, cast

import torch
from torch import nn

from clean_anomaly.config.base import Group
from clean_anomaly.config.methods import ContextNetworkSettings
from clean_anomaly.config.settings import Settings
from clean_anomaly.detection.best import TwoClusteringsLoss
from clean_anomaly.detection.loss import Loss
from clean_anomaly.detection.regions import RegionLoss, RegionNetwork
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError
from clean_anomaly.inference.masks import set_masks
from clean_anomaly.training.datamodule import VideoDataModule

log = logging.getLogger(__name__)


def layout_of(data: VideoDataModule, settings: Settings) -> dict[str, Any]:
    """Give what the data tells a network.

    Returns:
        `context`, the number of segments in `context_s` or `None` for a whole video; `grid`, a
        `Grid` if the features have regions; and `has_anomalies`.
    """
    videos, extractor = data.training_videos, data.source.extractor
    segment_s = data.feature_layout.step / (data.source.sample_fps or data.fps)
    context_s = None if data.pooled_rows else settings.context_s
    offsets = accumulate((part.width for part in videos[0].features.parts), initial=0)
    parts = zip(extractor.backbones if extractor else (), offsets, strict=False)
    return {
        "context": context_s and int(context_s / segment_s + 1e-6),
        "grid": next(
            ([*backbone.grid, offset] for backbone, offset in parts if backbone.grid), None
        ),
        "has_anomalies": any(item.video.anomalous for item in videos),
    }


def build_method(
    settings: Settings, loss: Loss, width: int, layout: Mapping[str, Any]
) -> tuple[Scorer, Loss]:
    """Give the network with its loss. `best` has others for regions, or normal video alone."""
    make = factory(settings.network)
    if settings.has_memory and (layout.get("grid") or not layout.get("has_anomalies", True)):
        if settings.network.arguments() != ContextNetworkSettings().arguments():
            log.warning("The network.* settings do not apply to the memory. Set regions.* instead.")
        make = partial(RegionNetwork, **settings.regions.arguments())
        if isinstance(loss, TwoClusteringsLoss):
            loss = RegionLoss(loss.top_share, loss.top_weight, loss.cluster_weight)
    elif not layout.get("has_anomalies", True):
        raise InputError(
            f"There is no anomalous training video, which method={settings.method} needs. Add "
            "some, or use method=best."
        )
    wanted = {name: layout[name] for name in layout.keys() & signature(make).parameters}
    network = make(width=width, scaling=settings.scaling, **wanted)
    if settings.masks:
        set_masks(network, settings.masks)
    return network, loss


def factory(part: Any) -> Callable[..., Any]:
    """Give what builds a part: a built-in class with its settings, or the user's own class."""
    if isinstance(part, Group):
        module, _, name = str(part.target).rpartition(".")
        return partial(getattr(import_module(module), name), **part.arguments())
    if isinstance(part, Mapping):  # For safety, a checkpoint's settings cannot import a class.
        raise InputError(
            f"{part['_target_']} is not part of clean_anomaly. Pass the class itself, as in "
            "network=MyNetwork."
        )
    if isinstance(part, nn.Module | torch.optim.Optimizer):
        raise InputError(
            f"Each fold needs a new {type(part).__name__}. Pass its class, or a functools.partial."
        )
    return cast(Callable[..., Any], part)


def built(part: Any) -> Any:
    """Give a loss or a clusterer, which the user may have built already."""
    return factory(part)() if isinstance(part, Group | Mapping | type | partial) else part
