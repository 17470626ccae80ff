"""What a task is given, and how Hydra's config becomes that."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hydra.utils import instantiate

from clean_anomaly.config.base import HINT, checking, meant_setting
from clean_anomaly.config.command import CommandSettings
from clean_anomaly.config.data import BACKBONES, PlugInDatasetSettings
from clean_anomaly.config.settings import DEFAULT_CHOICES
from clean_anomaly.errors import refuse

if TYPE_CHECKING:
    from pytorch_lightning import Trainer

log = logging.getLogger(__name__)

_ONLY_FOR = {
    "input": ["predict", "watch"],
    "marks": ["train"],
    **{name: ["watch"] for name in ("cameras", "alerts", "watch")},
}
_PARTS = ("network", "loss", "clusterer", "optimizer")


@dataclass(frozen=True)
class Job:
    """One run, or one job of a sweep. It is plain data, so it can go to another process.

    Attributes:
        config: All of the resolved settings, as Hydra composed them.
        choices: The option that was taken from each config group.
        typed: The keys that the command line sets.
        sweep: The name of the sweep that it is part of.
    """

    settings: CommandSettings
    run_dir: Path
    config: dict[str, Any]
    choices: dict[str, str]
    typed: set[str]
    sweep: str | None

    def with_plug_ins(self) -> Self:
        """Import the classes and functions from outside the package that the settings name."""
        settings, dataset = self.settings, self.settings.dataset
        found = {name: _imported(getattr(settings, name)) for name in _PARTS}
        backbones = {name: _imported(part) for name, part in settings.backbone.chosen.items()}
        found["backbone"] = settings.backbone.model_copy(update=backbones)
        if isinstance(dataset, PlugInDatasetSettings):
            found["dataset"] = dataset.model_copy(update={"reader": _imported(dataset.reader)})
        return replace(self, settings=settings.model_copy(update=found))

    def trainer(self) -> "Trainer":
        """Build it early, so that a wrong setting is refused before any long step."""
        from clean_anomaly.training.trainer import (
            build_trainer,  # Late, so that --help skips torch.
        )

        settings = self.settings.trainer
        return build_trainer(
            settings.model_copy(update=instantiate(settings.arguments(), _convert_="all"))
        )


def check_settings(
    config: Mapping[str, Any], choices: Mapping[str, str], typed: Collection[str], text: str
) -> CommandSettings:
    """Check every setting. A top-level key may be the user's own, unless it looks like a setting.

    Args:
        text: The config before it was resolved. A key that it refers to is the user's own.
    """
    known = CommandSettings.model_fields
    own = [
        key
        for key in config
        if key not in known and not re.search(rf"[{{:]{re.escape(key)}\b", text)
    ]
    refuse([f"{key} is not a setting.{hint}" for key in own if (hint := meant_setting(key))], HINT)
    given = {key: value for key, value in config.items() if key in known}
    given |= {"method": choices["method"], "loss_name": choices.get("loss", "own")}
    if given["trainer"].get("max_epochs") and "trainer.max_steps" not in typed:
        given["trainer"] = given["trainer"] | {"max_steps": None}
    # Hydra advises +backbone.weights= to whoever leaves out the name.
    refuse(
        [
            f"backbone.{key} does not say which backbone it is for, as backbone.xclip.weights does."
            for key, node in given["backbone"].items()
            if key != "crops" and not isinstance(node, dict)
        ],
        HINT,
    )
    parts = given["backbone"]
    if named := {k: v for k, v in parts.items() if k in BACKBONES and "_target_" not in v}:
        # A file that sets a backbone's settings chooses it, in place of the default.
        kept = {
            k: v
            for k, v in parts.items()
            if k != DEFAULT_CHOICES["backbone"] or "backbone" in typed
        }
        given["backbone"] = kept | {k: BACKBONES[k]().plain() | v for k, v in named.items()}
    with checking(given):
        return CommandSettings.model_validate(given)


def note_unused(task: str, typed: Collection[str]) -> None:
    for key in sorted(typed):
        if task not in (tasks := _ONLY_FOR.get(key.partition(".")[0], [task])):
            log.warning(f"{key} has no effect on task={task}. It is for {' and '.join(tasks)}.")


def _imported(part: Any) -> Any:
    return instantiate(part, _partial_=True, _convert_="all") if isinstance(part, Mapping) else part
