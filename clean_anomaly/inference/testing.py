"""A model on a dataset's test videos, the same for both papers' models."""

from collections.abc import Sequence
from typing import Any

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.evaluation.intervals import measure_intervals
from clean_anomaly.evaluation.metrics import Metrics, measure
from clean_anomaly.evaluation.ranking import measure_runs, ranked_shots
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.inference.backend import Backend, Spread, in_this_process


def open_new_test(backend: Backend, dataset: VideoDataset, settings: DatasetSettings) -> list[Any]:
    if not (videos := backend.open_test(dataset, settings)):
        raise InputError(
            f"The model was trained on all of {dataset.source}. Evaluate on other videos."
        )
    return videos


def score_test(
    backend: Backend,
    videos: Sequence[Any],
    settings: DatasetSettings,
    spread: Spread = in_this_process,
) -> list[ScoredVideo]:
    scored, problems = backend.score(videos, spread)
    refuse_or_skip(problems, settings.missing == "skip", left=len(scored))
    return scored


def measure_test(videos: Sequence[ScoredVideo], by_frame: bool, runs: int = 0) -> Metrics:
    """Give the metrics and their intervals, after those of a violence model's `runs`."""
    metrics = measure(videos, by_frame)
    metrics |= measure_intervals(videos, metrics)
    if not runs:
        return metrics
    shots = {"test_shots": sum(len(item.scores) for item in videos)}
    return measure_runs(*ranked_shots(videos, by_frame), runs) | metrics | shots
