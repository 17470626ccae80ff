"""From the `trainer` and `logger` settings to a Lightning Trainer."""

import logging
import warnings
from typing import Any

import torch
from hydra.utils import instantiate
from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from omegaconf import DictConfig
from pytorch_lightning import Callback, Trainer

from clean_anomaly.errors import InputError
from clean_anomaly.hardware import has_bfloat16
from clean_anomaly.progress import progress


def build_trainer(cfg: DictConfig) -> Trainer:
    """Build the trainer early, so that a wrong setting is refused before any long step."""
    for library in ("pytorch_lightning", "lightning_fabric"):  # Their banners and tips.
        logging.getLogger(library).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")

    # Deterministic mode would otherwise fill each new batch with NaN before it is read in.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]

    arguments = instantiate(cfg.trainer, _convert_="all")
    if any("epochs" in name or name == "max_time" for name in arguments):
        raise InputError("The budget is counted in steps. Set trainer.max_steps instead.")
    arguments["precision"] = arguments["precision"] or _fast_precision(arguments["accelerator"])
    fixed = {
        "logger": instantiate(cfg.logger) if cfg.logger else False,
        "callbacks": [_Progress(), *arguments.pop("callbacks", [])],
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    try:
        trainer = Trainer(**fixed | arguments)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error
    return trainer


def _fast_precision(accelerator: str) -> str:
    on_gpu = accelerator != "cpu" and torch.cuda.is_available()
    return "bf16-mixed" if has_bfloat16(torch.device("cuda" if on_gpu else "cpu")) else "32-true"


class _Progress(Callback):
    """Counts steps. Lightning's own bar counts epochs, of which there is one."""

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        self._bar = progress(range(trainer.max_steps), "Training", unit="step")

    def on_train_batch_end(self, *_: Any) -> None:
        self._bar.update()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
