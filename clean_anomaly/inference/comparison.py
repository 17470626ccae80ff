"""How the reviewed models and the new one do on the marks, and on videos that none trained on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.evaluation.metrics import Metrics, measure
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.marks import MarkedStretch
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.features.source import FeatureSource
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.detector import Detector
from clean_anomaly.inference.testing import score_test

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """Whether a model gets each mark right, and its metrics on the shared test videos, if any."""

    right: list[bool]
    metrics: Metrics | None


def marks_right(
    backend: AnomalyBackend, marks: Sequence[MarkedStretch], is_new: bool = False
) -> list[bool]:
    """A mark is met if an event overlaps an anomaly, and if none overlaps a false alarm."""
    scored: dict[Path, ScoredVideo] = {}
    for mark in marks:
        if (path := mark.whole.video.path) not in scored:
            is_ready = is_new or not backend.info.backbones
            own, problems = ([mark.whole], []) if is_ready else backend.open([path])
            found, failed = backend.score(own)
            refuse([*problems, *failed] * (not found), "It cannot be scored.")
            scored[path] = found[0]
    return [_has_event(scored[mark.whole.video.path], mark) == mark.is_anomalous for mark in marks]


def _has_event(item: ScoredVideo, mark: MarkedStretch) -> bool:
    """Go by frames, since an old model may have other segments."""
    start, end = mark.whole.edges[[mark.first, mark.last]]
    return any(
        item.edges[n.span[0]] < end and start < item.edges[n.span[1]] for n in item.anomalies
    )


def load_old_models(files: Sequence[Path], resources: Resources) -> dict[Path, AnomalyBackend]:
    models = {}
    for file in files:
        with _skipping(file):
            models[file] = Detector.load(file, resources=resources).anomaly_backend("Comparing")
    return models


@contextmanager
def _skipping(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        log.warning(f"{file} is not compared with the new model: {error} checkpoint names another.")


def compare(
    new: AnomalyBackend,
    tested: Sequence[ScoredVideo],
    old_models: Mapping[Path, AnomalyBackend],
    marks: Sequence[MarkedStretch],
    dataset: VideoDataset,
    settings: DatasetSettings,
) -> tuple[dict[Path, Outcome], Outcome]:
    """Give each old model's outcome, and then that of the `new` one, which has been `tested`."""
    olds: dict[Path, tuple[list[bool], list[ScoredVideo]]] = {}
    for file, old in old_models.items():
        with _skipping(file):
            if (
                not old.info.backbones
                and old.network.settings["width"] != marks[0].whole.features.width
            ):
                raise InputError("It takes other features.")
            olds[file] = marks_right(old, marks), []
            if tested:
                unseen = [item.video for item in tested]
                olds[file][1].extend(
                    score_test(old, _new_to(old, dataset, unseen, settings), settings)
                )
    shared = {item.video.name: item.video for item in tested}
    for _, scored in olds.values():
        shared = {item.video.name: item.video for item in scored if item.video.name in shared}

    def outcome(right: list[bool], scored: Sequence[ScoredVideo]) -> Outcome:
        videos = [item for item in scored if item.video.name in shared]
        return Outcome(right, measure(videos, dataset.frame_labels is not None) if videos else None)

    return {file: outcome(*own) for file, own in olds.items()}, outcome(
        marks_right(new, marks, True), tested
    )


def _new_to(
    model: AnomalyBackend, dataset: VideoDataset, listed: Sequence[Video], settings: DatasetSettings
) -> list[SegmentedVideo]:
    """Give the videos that it has not trained on, and those that it has tested out of fold."""
    settings = model.info.feature_layout.completing(settings)
    source = FeatureSource.of(dataset, settings, model.resources, lambda: model.extractor)
    videos, seen = source.load(dataset, listed), {*model.info.not_for_testing(False)}
    return [item for item in videos if item.fingerprint() not in seen] + model.out_of_fold(videos)
