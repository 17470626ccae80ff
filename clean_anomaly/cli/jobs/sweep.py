"""Collects the job records of a Hydra multirun into a table when it ends."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from clean_anomaly.cli.jobs.earlier_results import back_up_results
from clean_anomaly.cli.jobs.record import RECORD, JobRecord
from clean_anomaly.cli.jobs.result_settings import may_change_on_resume
from clean_anomaly.errors import InputError

NAME_KEY = "hydra.job.env_set.CLEAN_ANOMALY_SWEEP"
"""Config key of the sweep's name. Hydra passes it to every job, whichever launcher is used."""


def sweep_name() -> str | None:
    """Return the name of the sweep that this job is part of."""
    return os.environ["CLEAN_ANOMALY_SWEEP"] if HydraConfig.get().mode == RunMode.MULTIRUN else None


class SweepCallback(Callback):
    """Saves the config for `end_sweep`, since Hydra skips `on_multirun_end` if a launcher fails."""

    started: ClassVar[list[DictConfig]] = []

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        str(config.hydra.sweep.dir)  # Resolves and caches the timestamp before the sweeper does.
        self.started.append(config)
        if not config.resume:
            back_up_results(Path(config.hydra.sweep.dir))


def end_sweep(complete: bool) -> None:
    """Write the table of the sweep that has run, if any. Raise if one of its jobs failed."""
    if not SweepCallback.started:
        return
    cfg = SweepCallback.started.pop()
    folder, name = Path(cfg.hydra.sweep.dir), cfg.hydra.job.env_set.CLEAN_ANOMALY_SWEEP
    records: dict[Path, JobRecord] = {}
    for file in sorted(folder.rglob(RECORD), key=lambda file: (len(str(file)), file)):
        with suppress(InputError):  # Another program's file of that name.
            if (record := JobRecord.read(file.parent)) and record.sweep == name:
                records[file.parent] = record
    if not records:
        return

    # Lazy imports, so that a mistyped option is reported without delay.
    from clean_anomaly.cli.logger import log_sweep
    from clean_anomaly.reporting.sweep_files import write_sweep
    from clean_anomaly.reporting.sweep_table import SweepJob, tabulate

    typed = OverridesParser.create().parse_overrides(list(cfg.hydra.overrides.task))
    swept = {override.key_or_group for override in typed if override.is_sweep_override()}
    swept |= {key.lstrip("+") for key in cfg.hydra.sweeper.get("params") or ()}
    settings = {place: _setting(record.overrides, swept) for place, record in records.items()}
    shown = swept | set.intersection(*map(set, settings.values()))  # A resume may add a key.
    jobs = [
        SweepJob(
            folder=str(place.relative_to(folder)),
            setting={key: value for key, value in settings[place].items() if key in shown},
            seed=record.settings["seed"],
            metrics=record.metrics or {},
            failure=None if record.status == "finished" else record.error or "It did not finish.",
        )
        for place, record in records.items()
    ]
    table = tabulate(jobs, complete)
    print(f"\n{write_sweep(folder, table)}\nFiles: {folder.absolute()}", flush=True)
    log_sweep(cfg.logger, folder, name, table)
    if complete and table.failed:
        raise InputError(
            f"{len(table.failed)} of {len(jobs)} jobs failed. To run only those again, "
            f"add resume={shlex.quote(str(folder))}"
        )


def _setting(overrides: list[str], swept: set[str]) -> dict[str, str]:
    """Return a job's overrides, without the seed and any unswept keys that a resume may change."""
    return {
        override.get_key_element().lstrip("+"): str(override.value())
        for override in OverridesParser.create().parse_overrides(overrides)
        if (key := override.key_or_group) != "seed"
        and (key in swept or not may_change_on_resume(key))
    }
