"""From the `trainer` settings to a Lightning Trainer."""

import os
import signal
import threading
from pathlib import Path
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import ParallelStrategy

from clean_anomaly.config.settings import Settings
from clean_anomaly.config.trainer import VALIDATION_STEPS, TrainerSettings
from clean_anomaly.errors import InputError
from clean_anomaly.features.resources import Resources
from clean_anomaly.system.distributed import DistributedEnv, distributed_env
from clean_anomaly.system.gpus import warn_cpu_fallback, why_gpu_unusable
from clean_anomaly.system.hardware import has_bfloat16
from clean_anomaly.system.progress import bar
from clean_anomaly.training.checkpoints import AtomicCheckpointIO
from clean_anomaly.training.ranks import is_connected


def build_trainer(settings: TrainerSettings) -> Trainer:
    """Build a trainer that has no logger, and writes no checkpoints of its own."""
    # Deterministic mode would otherwise fill each new batch with NaN before it is read in.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]

    arguments = {name: value for name, value in settings.arguments().items() if value is not None}
    if not settings.max_epochs and "check_val_every_n_epoch" not in arguments:
        by_steps = {"check_val_every_n_epoch": None, "val_check_interval": VALIDATION_STEPS}
        arguments = by_steps | arguments
    if (accelerator := _usable(settings.accelerator, settings.devices)) == "cpu":
        arguments["devices"] = "auto" if settings.devices == -1 else settings.devices
    arguments |= {
        "accelerator": accelerator,
        "precision": settings.precision or _fast_precision(accelerator),
    }
    if place := distributed_env():
        arguments.setdefault("num_nodes", place.nodes)
        if arguments["devices"] in (1, "auto"):
            arguments["devices"] = place.ranks // place.nodes
    trainer = _quiet_trainer(arguments, _environment(place))
    if place and trainer.world_size != place.ranks:
        raise InputError(
            f"{place.ranks} processes were started, but trainer.devices and trainer.num_nodes "
            f"make {trainer.world_size}. Leave both out, and start as many on every node."
        )
    return trainer


def trainer_like(trainer: Trainer, settings: TrainerSettings) -> Trainer:
    """Build one that takes as many steps as `trainer` has taken, without its callbacks."""
    strategy, spread = trainer.strategy, is_connected(trainer)
    device, environment = strategy.root_device, getattr(strategy, "cluster_environment", None)
    devices = trainer.device_ids if spread else [device.index or 0]
    shared = (
        "precision",
        "gradient_clip_val",
        "gradient_clip_algorithm",
        "accumulate_grad_batches",
    )
    arguments = {name: getattr(trainer, name) for name in shared} | {
        "accelerator": device.type,
        "devices": len(devices) if device.type == "cpu" else devices,
        "max_steps": trainer.global_step,
        "check_val_every_n_epoch": None,
        "val_check_interval": VALIDATION_STEPS,
    }
    if spread and environment:
        spreading = {"num_nodes": trainer.num_nodes, "strategy": settings.strategy}
        return _quiet_trainer(arguments | spreading, environment)
    return _quiet_trainer(arguments, LightningEnvironment())


def resources_for(trainer: Trainer, settings: Settings) -> Resources:
    """Take all the trainer's devices, or this rank's if the ranks have been started."""
    strategy = trainer.strategy
    devices, rank, ranks = [strategy.root_device], 0, 1
    if isinstance(strategy, ParallelStrategy) and (cluster := strategy.cluster_environment):
        if cluster.creates_processes_externally or is_connected(trainer):
            rank, ranks = cluster.global_rank(), cluster.world_size()
        else:
            devices = strategy.parallel_devices or devices
            rank, ranks = cluster.node_rank(), trainer.num_nodes
    return Resources(Path(settings.cache_dir), settings.extraction, devices, rank, ranks)


def _quiet_trainer(arguments: dict[str, Any], environment: ClusterEnvironment) -> Trainer:
    if arguments.get("strategy") == "ddp_spawn":  # The ranks have been started by now.
        arguments["strategy"] = "ddp"
    fixed: dict[str, Any] = {
        "logger": False,
        "callbacks": [_Progress(), _PlainSigterm(), *arguments.pop("callbacks", [])],
        "plugins": [environment, AtomicCheckpointIO(), *arguments.pop("plugins", [])],
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
    }
    try:
        return Trainer(**fixed | arguments)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error


def _environment(place: DistributedEnv | None) -> ClusterEnvironment:
    if place is None:
        return LightningEnvironment()
    try:
        return SLURMEnvironment(auto_requeue=False) if place.is_slurm else TorchElasticEnvironment()
    except RuntimeError as error:  # Its advice on --ntasks.
        raise InputError(str(error)) from error


def _usable(accelerator: str, devices: Any) -> str:
    """Turn `auto` into `cpu` if torch cannot use the GPUs that Lightning would choose."""
    count = devices if isinstance(devices, int) and devices > 0 else torch.cuda.device_count()
    if not (obstacle := why_gpu_unusable(devices if isinstance(devices, list) else range(count))):
        return accelerator
    if accelerator == "auto" and not isinstance(devices, list):
        warn_cpu_fallback(obstacle)
    elif accelerator != "cpu":
        raise InputError(obstacle)
    # Even on the CPU, Lightning asks each GPU that torch counts for its random state.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return "cpu"


def _fast_precision(accelerator: str) -> str:
    on_gpu = accelerator != "cpu" and torch.cuda.is_available()
    return "bf16-mixed" if has_bfloat16(torch.device("cuda" if on_gpu else "cpu")) else "32-true"


class _Progress(Callback):
    """Counts steps. Lightning's own bar counts epochs, of which there is one."""

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        steps = {"initial": trainer.global_step, "total": trainer.estimated_stepping_batches}
        self._bar = bar(desc="Training", unit="step", **steps)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self._bar.update(trainer.global_step - self._bar.n)

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()


class _PlainSigterm(Callback):
    """Lets SIGTERM end the process, which loses nothing that a checkpoint holds.

    Lightning would exit as if it had succeeded, and would make each rank wait for its GPU at every
    step to hear of the signal.
    """

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._handler)
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]

    def setup(self, *_: Any, **__: Any) -> None:
        self._handler = signal.getsignal(signal.SIGTERM)
