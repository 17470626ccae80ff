"""Aggregates a sweep's jobs into one row per setting, with mean and deviation over seeds."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import stdtrit

from clean_anomaly.evaluation.intervals import DETAILS
from clean_anomaly.reporting.paper import PAPER_KEY

COUNTS = ("test_videos", "test_shots", "test_frames", "false_alarms_per_hour", "training_s")
"""The metrics that are not fractions."""


@dataclass(frozen=True)
class SweepJob:
    """One run of a sweep.

    Attributes:
        setting: Its overrides, without the seed.
        failure: Why it has no result.
    """

    folder: str
    setting: Mapping[str, str]
    seed: int
    metrics: Mapping[str, float | None]
    failure: str | None = None


@dataclass(frozen=True)
class Row:
    """One setting: its `cells` by column, and each metric's `values` by seed."""

    cells: dict[str, Any]
    values: dict[str, dict[int, float]]


@dataclass(frozen=True)
class SweepTable:
    """The result of a sweep.

    Attributes:
        varied: The keys that tell the rows apart.
        shared: The overrides that all jobs have.
        complete: Whether every job was started.
    """

    varied: list[str]
    shared: dict[str, str]
    metrics: list[str]
    rows: list[Row]
    failed: list[SweepJob]
    complete: bool

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row.cells))


def tabulate(jobs: Sequence[SweepJob], complete: bool = True) -> SweepTable:
    """Build the table. If `loss` varies, add the paper's AUC and differences from `loss=full`."""
    keys = dict.fromkeys(key for job in jobs for key in job.setting)
    varied = [key for key in keys if len({job.setting.get(key) for job in jobs}) > 1]
    names = dict.fromkeys(name for job in jobs for name in job.metrics)
    metrics = [name for name in names if name != PAPER_KEY and name not in DETAILS]
    metrics.sort(key=lambda name: not name.startswith("val/"))  # Model selection metrics first.
    groups: dict[tuple[str | None, ...], list[SweepJob]] = defaultdict(list)
    for job in jobs:
        groups[tuple(map(job.setting.get, varied))].append(job)
    rows = {
        setting: _row(dict(zip(varied, setting, strict=True)), group, metrics)
        for setting, group in groups.items()
    }
    if "loss" in varied:
        place = varied.index("loss")
        for setting, row in rows.items():
            papers = [job.metrics.get(PAPER_KEY) for job in groups[setting] if not job.failure]
            if papers and all(papers):
                row.cells[PAPER_KEY] = papers[0]
            full = rows.get((*setting[:place], "full", *setting[place + 1 :]))
            if full and full is not row:
                for name in (name for name in metrics if name not in COUNTS):
                    row.cells.update(_difference(name, row.values[name], full.values[name]))
    shared = {key: jobs[0].setting[key] for key in keys if key not in varied}
    failed = [job for job in jobs if job.failure]
    return SweepTable(varied, shared, metrics, list(rows.values()), failed, complete)


def _row(setting: dict[str, Any], jobs: Sequence[SweepJob], metrics: Sequence[str]) -> Row:
    done = [job for job in jobs if not job.failure]
    values = {
        name: {job.seed: value for job in done if (value := job.metrics.get(name)) is not None}
        for name in metrics
    }
    cells = setting | {"runs": len(done), "failed": len(jobs) - len(done)}
    for name, by_seed in values.items():
        cells[f"{name}_mean"] = statistics.mean(by_seed.values()) if by_seed else None
        cells[f"{name}_std"] = statistics.stdev(by_seed.values()) if len(by_seed) > 1 else None
    return Row(cells, values)


def _difference(name: str, own: Mapping[int, float], full: Mapping[int, float]) -> dict[str, Any]:
    """Return the mean paired difference over shared seeds, and its 95% Student's t interval."""
    differences = [value - full[seed] for seed, value in own.items() if seed in full]
    mean = statistics.mean(differences) if differences else None
    low = high = None
    if mean is not None and (pairs := len(differences)) > 1:
        half = float(stdtrit(pairs - 1, 0.975)) * statistics.stdev(differences) / pairs**0.5
        low, high = mean - half, mean + half
    return {f"{name}_diff": mean, f"{name}_diff_low": low, f"{name}_diff_high": high}
