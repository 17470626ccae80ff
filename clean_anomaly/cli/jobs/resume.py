"""`resume=FOLDER`: rebuilds the command that continues a run or a sweep."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig

from clean_anomaly.cli.jobs.earlier_defaults import records_in
from clean_anomaly.cli.jobs.record import JobRecord
from clean_anomaly.cli.jobs.result_settings import may_change_on_resume
from clean_anomaly.cli.jobs.sweep import NAME_KEY
from clean_anomaly.config.changes import KEEP_SETTINGS
from clean_anomaly.errors import InputError, refuse

_TARGET = re.compile(r"\b_target_\b")
_DATA_PLACE = re.compile(r"dataset\.(root|path|features)|backbone\.\w+\.weights")


def with_resumed(typed: Sequence[str]) -> list[str]:
    """If the `typed` overrides include `resume`, merge in the earlier command's overrides.

    Changed settings are rejected here, before Hydra overwrites any of the folder's files.
    """
    given = _by_key(typed)
    if "resume" not in given or (named := _parsed(given["resume"]).value()) is None:
        return list(typed)
    folder, quoted = Path(str(named)), given["resume"].partition("=")[2]
    if is_sweep := (folder / "multirun.yaml").is_file():
        earlier, layout = _earlier_sweep(folder, given)
        place = [*layout, "hydra.mode=MULTIRUN", f"hydra.sweep.dir={quoted}"]
    elif record := JobRecord.read(folder):
        earlier, place = _by_key(record.overrides), [f"hydra.run.dir={quoted}"]
    else:
        raise InputError(f"{folder} is not the folder of a run or a sweep. Set resume to one.")

    # It was the default of release 0.1.0.
    if {own.choices.get("backbone") for own in records_in(folder)} == {"xclip"}:
        earlier.setdefault("backbone", "backbone=xclip")

    def may_differ(key: str) -> bool:
        both = [_parsed(texts[key]) for texts in (given, earlier) if key in texts]
        if len(both) == 2 and both[0].value() == both[1].value():
            return True
        # A run's data may move, since its checkpoint identifies the data by content. A sweep's may
        # not, since jobs that have not started have no checkpoint.
        free = may_change_on_resume(key) or (not is_sweep and bool(_DATA_PLACE.fullmatch(key)))
        return free and not any(override.is_sweep_override() for override in both)

    refuse(
        [
            f"{folder} was started with {earlier.get(key, f'the default {key}')}, not {text}."
            for key, text in given.items()
            if not may_differ(key)
        ],
        KEEP_SETTINGS,
    )
    # For safety, do not read `_target_` or Hydra overrides from the folder: they can run code.
    unsafe = [k for k, text in earlier.items() if _TARGET.search(text) or "hydra" in k]
    # Keep the earlier order, because it determines the job numbers in a sweep.
    merged = _by_key(place) | earlier | given
    return [text for key, text in merged.items() if key in given or key not in unsafe]


def resumed_job(cfg: DictConfig, now: JobRecord, run_dir: Path) -> tuple[Path, JobRecord] | None:
    """Return the folder that this job resumes from and its record, or `None`."""
    places = []
    if now.sweep:  # A job that SLURM has requeued finds its earlier record in its own folder.
        with suppress(InputError):
            if (own := JobRecord.read(run_dir)) and own.overrides == now.overrides:
                places.append(run_dir)
    if cfg.resume:
        places.append(Path(cfg.resume, str(HydraConfig.get().sweep.subdir) if now.sweep else ""))
    for place in places:
        # A sweep's folder may hold the jobs of an older one.
        if (earlier := JobRecord.read(place)) and now.sweep in (None, earlier.sweep):
            return place, earlier
    return None


def _earlier_sweep(folder: Path, given: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return a sweep's task overrides, and the Hydra overrides that locate its jobs."""
    try:
        stored = yaml.safe_load((folder / "multirun.yaml").read_bytes())["hydra"]["overrides"]
        task, hydra = _by_key(stored["task"]), _by_key(stored["hydra"])
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder}/multirun.yaml is damaged. Resume the jobs' folders one by one."
        ) from error
    if (launcher := hydra.get("hydra/launcher")) and "hydra/launcher" not in given:
        raise InputError(f"{folder} ran with {launcher}. Name a launcher to resume it with.")
    return task, [hydra[key] for key in (NAME_KEY, "hydra.sweep.subdir") if key in hydra]


def _by_key(overrides: Iterable[str]) -> dict[str, str]:
    return {text.partition("=")[0].lstrip("+~"): text for text in overrides}


def _parsed(text: str) -> Override:
    return OverridesParser.create().parse_override(text)
