"""`task=evaluate`: judge a saved model, or anybody's scores, on a dataset's test videos."""

from functools import partial
from pathlib import Path

from pytorch_lightning import Trainer

from clean_anomaly.backbones.registry import build_backbones
from clean_anomaly.cli.job import Job
from clean_anomaly.cli.logger import tracked_run
from clean_anomaly.cli.model import load_detector
from clean_anomaly.cli.results import Results, report
from clean_anomaly.data.datasets.registry import read_dataset
from clean_anomaly.data.intervals import in_range
from clean_anomaly.errors import InputError
from clean_anomaly.evaluation.metrics import Metrics
from clean_anomaly.evaluation.outside import read_scores, scored_videos
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.features.preparation import Sampling
from clean_anomaly.features.resources import Resources
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.testing import open_new_test, score_test
from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.training.ranks import check_same_videos, connect, on_ranks
from clean_anomaly.training.trainer import resources_for


def run(job: Job) -> Metrics | None:
    settings, trainer = job.settings, job.trainer()
    if settings.scores and settings.checkpoint:
        raise InputError("Give either checkpoint or scores.")
    if not (settings.scores or settings.checkpoint):
        raise InputError("task=evaluate needs checkpoint=RUN/model.ckpt, or scores=FILE_OR_FOLDER.")
    resources = resources_for(trainer, settings)
    results = (
        _outside(job, Path(settings.scores), resources)
        if settings.scores
        else _model(job, trainer, resources)
    )
    if not trainer.is_global_zero:
        return None
    with tracked_run(job) as tracked:
        return report(job, results, resources.decoders, tracked)


def _model(job: Job, trainer: Trainer, resources: Resources) -> Results:
    settings, backend = job.settings, load_detector(job, resources).backend
    dataset = read_dataset(settings.dataset, resources.cache_dir, settings.fps)
    if (
        isinstance(backend, AnomalyBackend)
        and {"backbone", "backbone.crops"} & job.typed
        and not settings.dataset.features
    ):
        backbones = build_backbones(settings.backbone, resources.cache_dir)
        sampling = Sampling(backend.info.sample_fps, backend.info.fps)
        backend.extractor = Extractor(backbones, resources, sampling)
    videos = open_new_test(backend, dataset, settings.dataset)
    connect(trainer)
    if isinstance(backend, AnomalyBackend):
        check_same_videos(trainer, videos)
    scored = score_test(backend, videos, settings.dataset, partial(on_ranks, trainer))
    return Results.of(backend, settings.dataset.name, dataset, scored)


def _outside(job: Job, place: Path, resources: Resources) -> Results:
    settings = job.settings
    if settings.smoothing or settings.alarms.false_rate:
        raise InputError(
            "Outside scores are judged as they are. Leave out smoothing and alarms.false_rate."
        )
    dataset, alarms = (
        read_dataset(settings.dataset, resources.cache_dir, settings.fps),
        Alarms().changed(**settings.alarms.changes()),
    )
    spans = read_scores(place.expanduser(), dataset, settings.dataset, resources)
    fps = settings.fps or settings.dataset.fps or DEFAULT_FPS
    videos, is_unit = scored_videos(spans, alarms.rule, fps, resources)
    videos = in_range(videos, dataset.frame_labels, settings.dataset.missing == "skip")
    note = (
        f"Events score above {alarms.rule.threshold:g}. alarms.threshold changes that."
        if is_unit
        else "Not all scores lie from 0 to 1, so they are only ranked, and give no events."
    )
    title = f"{settings.dataset.name} data, scores of {place.absolute().name}"
    return Results(title, note, dataset, videos, has_threshold=is_unit)
