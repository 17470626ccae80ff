"""`last.ckpt`: the state of a training that is under way, from which a killed run goes on."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from clean_anomaly.config.changes import check_unchanged
from clean_anomaly.errors import InputError
from clean_anomaly.system.atomic import atomic_write, remove_leftovers
from clean_anomaly.system.tensor_files import TENSOR_FILE_ERRORS, load_tensors

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's checkpoints, written whole or not at all, and read without running code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        remove_leftovers(Path(path))
        with atomic_write(Path(path)) as partial, partial.open("wb") as file:
            torch.save({"format_version": FORMAT_VERSION} | checkpoint, file)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            content = load_tensors(Path(path))
            if content["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} comes from a newer clean_anomaly. Upgrade to open it.")
        except TENSOR_FILE_ERRORS as error:
            raise InputError(f"{path} is damaged. Delete it to train from the start.") from error
        return content


@dataclass(frozen=True)
class Checkpoints:
    """Where a run keeps its progress.

    Attributes:
        settings: Those that decide its result, by dotted key. A resumed run has to share them.
        resume_from: The folder whose checkpoints it goes on from.
    """

    folder: Path
    every: int
    settings: Mapping[str, Any]
    resume_from: Path | None

    def attach(self, trainer: Trainer, name: str, data: str) -> Path | None:
        """Have `trainer` write the file `name`. Give the one that it is to start from, if any.

        Args:
            data: A hash of the training videos' contents, so that they may be moved.
        """
        saver = _SaveProgress(
            self.folder / name, self.every, {"settings": self.settings, "data": data}
        )
        trainer.callbacks.append(saver)  # type: ignore[attr-defined]
        if not self.resume_from:
            return None
        if not (path := self.resume_from / name).exists():
            log.info(
                f"{path.parent} has no checkpoint {name}, so training starts from its first step."
            )
            return None
        content = AtomicCheckpointIO().load_checkpoint(path)
        check_unchanged(path, content["recipe"]["settings"], self.settings)
        if content["recipe"]["data"] != data:
            if "fold" in name:  # The run's own data has passed, so the folds are dealt differently.
                return None
            raise InputError(
                f"{path} was made with other training videos, labels or features. "
                "Resume with the same data, or start a new run without resume."
            )
        log.info(f"Going on from step {content['global_step']:,}.")
        return path

    def remove(self) -> None:
        for file in [self.folder / "last.ckpt", *self.folder.glob("last-fold*.ckpt")]:
            file.unlink(missing_ok=True)


@dataclass
class _SaveProgress(Checkpoint):
    path: Path
    every: int
    description: dict[str, Any]

    def on_train_batch_end(
        self, trainer: Trainer, _: LightningModule, outputs: Any, batch: Any, number: int
    ) -> None:
        due = (batch.number + 1) % (self.every * trainer.accumulate_grad_batches) == 0
        # From the last step, Lightning would resume without calling any callback.
        if due and trainer.global_step < trainer.estimated_stepping_batches:
            trainer.save_checkpoint(self.path, weights_only=False)

    def on_save_checkpoint(
        self, trainer: Trainer, _: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["recipe"] = self.description
