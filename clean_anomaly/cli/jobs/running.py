"""Runs one Hydra job: checks its settings, launches its task, and keeps its record."""

import logging
import os
import shutil
import sys
import traceback
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from clean_anomaly.cli.job import Job, check_settings, note_unused
from clean_anomaly.cli.jobs.earlier_defaults import keep_earlier_defaults
from clean_anomaly.cli.jobs.earlier_results import back_up_results
from clean_anomaly.cli.jobs.launch import launch, node_rank
from clean_anomaly.cli.jobs.locks import lock_folder
from clean_anomaly.cli.jobs.messages import user_message
from clean_anomaly.cli.jobs.passwords import hide_in_config
from clean_anomaly.cli.jobs.record import JobRecord
from clean_anomaly.cli.jobs.result_settings import result_settings
from clean_anomaly.cli.jobs.resume import resumed_job
from clean_anomaly.cli.jobs.sweep import sweep_name
from clean_anomaly.config.changes import check_unchanged
from clean_anomaly.system.distributed import distributed_env

log = logging.getLogger(__name__)


def run_job(cfg: DictConfig) -> None:
    """Run one job. In a sweep, a failure is recorded and the next job still starts."""
    hydra = HydraConfig.get()
    for handler in logging.getLogger().handlers:
        if cfg.task == "watch" and type(handler) is logging.StreamHandler:
            handler.setStream(sys.stderr)  # Standard output is reserved for events.
    hide_in_config(cfg)  # A sweep's job has a config of its own.
    run_dir, sweep = Path(hydra.runtime.output_dir), sweep_name()
    writes = node_rank(cfg.trainer.get("num_nodes")) == 0
    typed: Any = OmegaConf.to_container(hydra.overrides.task)  # Not resolved: may hold a password.
    overrides = [text for text in typed if not text.startswith("resume=")]
    choices = {k: str(option) for k, option in hydra.runtime.choices.items() if "hydra" not in k}
    record = JobRecord(overrides, choices, {}, sweep)
    with (
        lock_folder(run_dir) if sweep and writes else nullcontext()
    ):  # Single runs are already locked.
        _run_recorded(cfg, record, run_dir, writes)


def _run_recorded(cfg: DictConfig, record: JobRecord, run_dir: Path, writes: bool) -> None:
    source, earlier = resumed_job(cfg, record, run_dir) or (None, None)
    typed = {text.partition("=")[0].lstrip("+") for text in record.overrides}
    keep_earlier_defaults(cfg, earlier, typed)
    record = replace(record, settings=result_settings(_resolved(cfg)))
    cfg.resume = source and str(source)
    if source and earlier and earlier.status == "finished":
        check_unchanged(source, earlier.settings, record.settings)
        if writes and not os.path.samefile(source, run_dir):
            own = shutil.ignore_patterns(".hydra", "run.log", "wandb")
            shutil.copytree(source, run_dir, ignore=own, dirs_exist_ok=True)
        log.info(f"{source} had already finished.")
        return

    if writes and not (source and os.path.samefile(source, run_dir)):
        back_up_results(run_dir)
    # A resumed job keeps its first overrides, and with them its row in a sweep's table.
    kept = replace(earlier or record, status="started", error=None)
    try:
        if writes:
            kept.write(run_dir)
        config = _resolved(cfg)
        settings = check_settings(config, record.choices, typed, OmegaConf.to_yaml(cfg))
        note_unused(settings.task, typed)
        metrics = launch(Job(settings, run_dir, config, record.choices, typed, record.sweep))
        if kept.settings != record.settings:  # Its data has moved.
            kept = replace(record, sweep=kept.sweep)
        kept = replace(kept, status="finished", metrics=metrics)
    except Exception as error:
        message = user_message(error)
        cause = message or traceback.format_exc().strip().splitlines()[-1]
        kept = replace(kept, status="failed", error=cause)
        if record.sweep is None or distributed_env():  # Other ranks would wait for ever.
            raise
        log.error(f"Job {HydraConfig.get().job.num} failed: {cause}", exc_info=not message)
    finally:
        if writes:
            kept.write(run_dir)


def _resolved(cfg: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(cfg, resolve=True))
