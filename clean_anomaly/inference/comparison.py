"""How the reviewed models and the new one do on the marks, and on videos that none trained on."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.evaluation.metrics import Metrics, measure
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.marks import MarkedStretch
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.detector import Detector
from clean_anomaly.inference.testing import score_test

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """Whether a model gets each mark right, and its metrics on the shared test videos, if any."""

    right: list[bool]
    metrics: Metrics | None


def marks_right(backend: AnomalyBackend, marks: Sequence[MarkedStretch]) -> list[bool]:
    """A mark is met if an event overlaps an anomaly, and if none overlaps a false alarm."""
    scored: dict[Path, ScoredVideo] = {}
    for mark in marks:
        if (path := mark.whole.video.path) not in scored:
            own, problems = backend.open([path]) if backend.info.backbones else ([mark.whole], [])
            found, failed = backend.score(own)
            refuse([*problems, *failed] * (not found), "It cannot be scored.")
            scored[path] = found[0]
    return [mark.is_met_by(scored[mark.whole.video.path]) for mark in marks]


def compare(
    new: AnomalyBackend,
    tested: Sequence[ScoredVideo],
    old_files: Sequence[Path],
    marks: Sequence[MarkedStretch],
    dataset: VideoDataset,
    settings: DatasetSettings,
) -> tuple[dict[Path, Outcome], Outcome]:
    """Give each old model's outcome, and then that of the `new` one, which has been `tested`."""
    olds: dict[Path, tuple[list[bool], list[ScoredVideo]]] = {}
    for file in old_files:
        try:
            old = Detector.load(file, resources=new.resources).anomaly_backend("Comparing")
            if not old.info.backbones and old.network.settings["width"] != marks[0].whole.features.width:
                raise InputError("It takes other features.")
            right = marks_right(old, marks)
            olds[file] = right, score_test(old, old.open_test(dataset, settings), settings) if tested else []
        except InputError as error:
            log.warning(f"{file} is not compared with the new model: {error} Set checkpoint to the old model.")
    shared = {item.video.name: item.video for item in tested}
    for _, scored in olds.values():
        shared = {item.video.name: item.video for item in scored if item.video.name in shared}

    def outcome(right: list[bool], scored: Sequence[ScoredVideo]) -> Outcome:
        videos = [item for item in scored if item.video.name in shared]
        return Outcome(right, measure(videos, dataset.frame_labels is not None) if videos else None)

    return {file: outcome(*own) for file, own in olds.items()}, outcome(marks_right(new, marks), tested)
