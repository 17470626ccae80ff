"""Runs a task in this process, or in one process per device."""

import atexit
import gc
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import configure_log
from omegaconf import OmegaConf

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.jobs.gpu_slots import assign_gpus
from clean_anomaly.cli.jobs.processes import in_processes
from clean_anomaly.cli.warnings import keeping_warnings
from clean_anomaly.errors import InputError
from clean_anomaly.system.distributed import distributed_env
from clean_anomaly.system.progress import hide_bars
from clean_anomaly.system.quiet import quiet_lightning

T = TypeVar("T")

_ON_RANKS = ("train", "evaluate")  # Extraction drives all its devices from one process.


def node_rank(num_nodes: int | None) -> int:
    """Return 0 in the command that writes the results, and a higher rank in the run's others."""
    if place := distributed_env():
        return place.rank
    return 0 if num_nodes in (None, 1) else int(os.environ.get("NODE_RANK", 0))


def launch(job: Job) -> dict[str, Any] | None:
    """Run the task and return its metrics, if any. Sweep jobs are isolated in subprocesses."""
    if distributed_env():  # torchrun or srun started the ranks, which stay connected across jobs.
        return _run_task(job)
    trainer, on_ranks = job.settings.trainer, job.settings.task in _ON_RANKS
    several_nodes = on_ranks and trainer.num_nodes not in (None, 1)
    if several_nodes and (job.sweep or not {"MASTER_PORT", "NODE_RANK"} <= os.environ.keys()):
        raise InputError("Nothing has started the other nodes. Start them with torchrun or srun.")
    hydra, devices = HydraConfig.get(), 1
    logs = (
        OmegaConf.to_container(hydra.job_logging, resolve=True),
        OmegaConf.create([hydra.verbose])[0],
    )
    apart = partial(_in_new_process, logs, job)
    if on_ranks and trainer.devices != 1:
        devices = in_processes(partial(apart, _count_devices), [{}])
    ranks = _rank_environments(devices, several_nodes)
    task: Callable[[], dict[str, Any] | None] = partial(apart, _run_task)
    if not job.sweep:
        return _run_task(job) if devices == 1 else in_processes(task, ranks)
    wanted = trainer.devices  # A list names its GPUs, and `auto` or -1 takes all.
    wanted = max(wanted, 0) if isinstance(wanted, int) and trainer.accelerator != "cpu" else 0
    with assign_gpus(Path(hydra.sweep.dir), wanted) as gpus:
        return in_processes(task, [rank | gpus for rank in ranks])


def _rank_environments(devices: int, several_nodes: bool) -> list[dict[str, str]]:
    if devices == 1:
        return [{}]
    shared = {"LOCAL_WORLD_SIZE": str(devices)}
    if not several_nodes:  # Parallel jobs each need their own port.
        shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(_free_port()), "NODE_RANK": "0"}
    return [shared | {"LOCAL_RANK": str(rank)} for rank in range(devices)]


def _run_task(job: Job) -> dict[str, Any] | None:
    settings = job.settings
    rank = node_rank(settings.trainer.num_nodes) or int(os.environ.get("LOCAL_RANK", 0))
    if settings.task in _ON_RANKS and rank:
        logging.disable(logging.WARNING)
        hide_bars()
    with _fast_imports():  # Lazy: --help must not load torch.
        task = import_module(f"clean_anomaly.cli.tasks.{settings.task}")
    with quiet_lightning(), keeping_warnings():
        metrics: dict[str, Any] | None = task.run(job.with_plug_ins())
    return metrics


@contextmanager
def _fast_imports() -> Iterator[None]:
    """Hide torch's and Lightning's modules from the garbage collector, when they first load.

    They live as long as the process, and searching them for garbage slows the start.
    """
    if "pytorch_lightning" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        atexit.register(gc.unfreeze)  # Or triton reports its modules as leaked.
        gc.enable()


def _count_devices(job: Job) -> int:
    logging.disable(logging.WARNING)  # The run itself logs the same warnings.
    return job.trainer().num_devices


def _in_new_process(logs: tuple[Any, Any], job: Job, work: Callable[[Job], T]) -> T:
    """Log as the parent does, and share the cores with the other ranks."""
    import torch

    configure_log(OmegaConf.create(logs[0]), logs[1])
    if ranks := int(os.environ.get("LOCAL_WORLD_SIZE", 0)):
        torch.set_num_threads(threads := max(1, torch.get_num_threads() // ranks))
        os.environ["OMP_NUM_THREADS"] = str(threads)  # Lightning would otherwise choose again.
    result = work(job)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return result


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
