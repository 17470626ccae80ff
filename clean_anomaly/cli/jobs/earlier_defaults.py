"""A resumed run keeps the defaults that it was started with."""

from contextlib import suppress
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from clean_anomaly.cli.jobs.record import RECORD, JobRecord
from clean_anomaly.errors import InputError

_OF_RELEASE_0_1 = {
    "context_s": None,
    "dataset.sample_fps": None,
    "dataset.holdout": 0.2,
    "training.compress": False,
}


def keep_earlier_defaults(cfg: DictConfig, earlier: JobRecord | None, typed: set[str]) -> None:
    """Set the keys whose defaults have changed, unless they were typed.

    A sweep's job that has not started yet has no record, and follows the sweep's other jobs.
    """
    if earlier:
        values = {key: earlier.settings.get(key, old) for key, old in _OF_RELEASE_0_1.items()}
        values["trainer.max_steps"] = earlier.settings.get("trainer.max_steps")
    else:
        is_old = cfg.resume and any("context_s" not in r.settings for r in records_in(cfg.resume))
        values = _OF_RELEASE_0_1 if is_old else {}
    for key in values.keys() - typed:
        OmegaConf.update(cfg, key, values[key])


def records_in(folder: str | Path) -> list[JobRecord]:
    records: list[JobRecord] = []
    for file in Path(folder).rglob(RECORD):
        with suppress(InputError):  # Another program's file of that name.
            if "earlier" not in file.relative_to(folder).parts:
                records += filter(None, [JobRecord.read(file.parent)])
    return records
