"""Separates the settings that affect a result from those that only say where and how to run."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from hydra.utils import get_object

_MAY_CHANGE = (  # Each entry includes its nested keys.
    *("resume", "hydra", "logger", "extraction", "training.checkpoint_steps", "training.room"),
    *("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy"),
    *("clips", "alerts", "trainer.precision", "trainer.callbacks", "trainer.log_every_n_steps"),
)


def may_change_on_resume(key: str) -> bool:
    """Return whether a resumed run may change this key."""
    dotted = f".{key.replace('/', '.')}."
    return dotted.endswith(".cache_dir.") or any(
        dotted.startswith(f".{free}.") for free in _MAY_CHANGE
    )


def result_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the resolved settings that a resumed run may not change, by dotted key."""

    def leaves(node: Any, key: str) -> Iterator[tuple[str, Any]]:
        if isinstance(node, dict):
            for name, child in node.items():
                yield from leaves(child, f"{key}.{name}" if key else name)
        else:
            yield key, node

    settings = leaves(config, "")
    return {key: value for key, value in settings if not may_change_on_resume(key)}


def training_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings stored in a checkpoint: those that affect the result, except the data's.

    A checkpoint identifies its data by content, so the data may be moved. Scalar defaults of the
    network, loss and clusterer classes are included if the YAML file does not set them.
    """
    defaults = {
        f"{group}.{name}": argument.default
        for group in ("network", "loss", "clusterer")
        for name, argument in inspect.signature(
            get_object(config[group]["_target_"])
        ).parameters.items()
        if name != "scaling" and type(argument.default) in (str, int, float, bool, type(None))
    }
    settings = (defaults | result_settings(config)).items()
    return {key: value for key, value in settings if not key.startswith(("dataset.", "backbone."))}
