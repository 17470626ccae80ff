"""`train`: from videos to a detector with a calibrated threshold."""

import logging
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.seed import isolate_rng

from clean_anomaly.config.settings import Settings
from clean_anomaly.data.datasets.registry import Data
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.evaluation.metrics import measure_validation
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.inference.anomaly_backend import AnomalyBackend, not_numbers
from clean_anomaly.inference.comparison import marks_right
from clean_anomaly.inference.detector import Detector
from clean_anomaly.inference.held_out import HeldOutRun, calibrated, held_out_runs
from clean_anomaly.system.hardware import limit_kernel_caches
from clean_anomaly.system.hashing import digest
from clean_anomaly.system.plurals import counted
from clean_anomaly.system.quiet import quiet_lightning
from clean_anomaly.training.checkpoints import Checkpoints
from clean_anomaly.training.datamodule import DATA_OPTIONS, VideoDataModule, refuse_options
from clean_anomaly.training.folds import Fold, deal_folds
from clean_anomaly.training.mending import mend
from clean_anomaly.training.module import DetectorModule
from clean_anomaly.training.ranks import on_ranks
from clean_anomaly.training.trainer import build_trainer, trainer_like

log = logging.getLogger(__name__)

_MOST_PEAKS = 64  # The anomalous videos that tell how high one typically scores.


def train(
    data: Data | VideoDataModule = None,
    *,
    trainer: Trainer | Mapping[str, Any] | None = None,
    settings: Settings | None = None,
    checkpoints: Checkpoints | None = None,
    **options: Any,
) -> Detector:
    """Extract the features that the cache lacks, train, and set the threshold.

    No test video plays a part. The model is that of the last step, mended to meet any marks.

    Args:
        data: A dataset's folder, a manifest, a `VideoDataset` or a `VideoDataModule`.
        trainer: Your own, with its callbacks and loggers, or the `trainer` settings. One that has
            no limit on its steps, epochs or time gets the method's steps.
        settings: All settings at once, in place of `options`.
        checkpoints: Where the command line keeps a run's progress.
        options: Settings as the command line names them, such as `method`, `backbone`,
            `validation`, `seed` and `cache_dir`. A group takes a dictionary.

    >>> settings = {"method": "paper", "backbone": "motion", "trainer": {"max_steps": 50}}
    >>> detector = train("videos.csv", validation=0.5, **settings)
    >>> detector.info.validation["val/video_auc"]
    1.0
    >>> detector.save("mine.ckpt")
    """
    if isinstance(trainer, Mapping):
        options["trainer"], trainer = trainer, None
    settings = Settings.of(settings, **options)
    if isinstance(data, VideoDataModule):
        refuse_options(options.keys() & {*DATA_OPTIONS}, "the VideoDataModule")
    else:
        data = VideoDataModule(data, settings, out_of_fold=bool(settings.alarms.folds))
    limit_kernel_caches()
    with isolate_rng(include_cuda=False), _interruptible():  # It seeds the global generators.
        return _train(data, trainer, settings, checkpoints)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lightning turns Ctrl-C into an exit, and ignores it from then on."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise stop.__context__ from None


def _train(
    data: VideoDataModule,
    trainer: Trainer | None,
    settings: Settings,
    checkpoints: Checkpoints | None,
) -> Detector:
    with nullcontext() if trainer else quiet_lightning():
        trainer = trainer or build_trainer(settings.trainer)
        if trainer.global_step:
            raise InputError(
                "This Trainer has trained before, and would not start anew. Build another."
            )
        backend = _fit(trainer, data.load(trainer, test=False), settings, checkpoints, "last.ckpt")
    with quiet_lightning():
        models = _fit_folds(trainer, data, settings, checkpoints)
        held_out = _held_out(trainer, data, backend, models)
        alarms = calibrated(backend.alarms, held_out, backend.info.scale)
        backend.info = replace(backend.info, alarms=alarms)
        if not all(marks_right(backend, data.marks, True)):
            # The folds' models are mended alike, so that the threshold allows for what that does.
            for fold, model in models:
                held = {item.fingerprint() for item in fold.held}
                marks = [mark for mark in data.marks if mark.whole.fingerprint() not in held]
                mend(model, marks, data.fold(fold.train).bags, alarms.rule)
            held_out = _held_out(trainer, data, backend, models)
            alarms = calibrated(alarms, held_out, backend.info.scale)
            mend(backend, data.marks, data.bags, alarms.rule)
    if validation := measure_validation(_score(backend, data.videos["val"], trainer)):
        for logger in trainer.loggers:
            logger.log_metrics(validation, trainer.global_step)
            logger.save()
    backend.info = replace(backend.info, alarms=alarms, validation=validation, held_out=held_out)
    if settings.alarms.folds and not alarms.is_calibrated and alarms.threshold is None:
        log.warning(alarms)
        _name_highest_normal(held_out, data)
    return Detector(backend)


def _name_highest_normal(runs: Sequence[HeldOutRun], data: VideoDataModule) -> None:
    videos = dict(zip(data.fingerprints, data.videos["train"], strict=True))
    normal = [run for run in runs if not run.anomalous and run.video in videos]
    if top := max(normal, key=lambda run: run.logits.mean(axis=0).max(), default=None):
        path = videos[top.video].video.path
        log.info(f"The normal video that scores highest is {path}. Check that it is normal.")


def _fit(
    trainer: Trainer,
    data: VideoDataModule,
    settings: Settings,
    checkpoints: Checkpoints | None,
    name: str,
) -> AnomalyBackend:
    videos, device, ranks = data.training_videos, trainer.strategy.root_device, trainer.world_size
    module = DetectorModule(settings)
    module.use(data)  # Processes that a trainer spawns hand their weights back to this one.
    if trainer.max_epochs is None and trainer.max_steps < 0:
        own = module.network.steps if any(item.video.anomalous for item in videos) else 1
        trainer.fit_loop.epoch_loop.max_steps = settings.trainer.max_steps or own
    budget = (
        f"{trainer.max_steps:,} steps" if trainer.max_steps > 0 else f"{trainer.max_epochs} epochs"
    )
    anomalous = sum(item.video.anomalous for item in videos)
    count = counted(len(videos), "video")
    place = f"{device if ranks == 1 else f'{ranks} x {device.type}'} in {trainer.precision}"
    log.info(
        f"Training on {count} ({anomalous:,} anomalous) for {budget}, on {place}."
        if anomalous
        else f"Remembering what is normal in {count}."
    )
    start = None
    if checkpoints:
        shapes = [
            (v.video.anomalous, v.features.first, v.features.rows, v.features.width) for v in videos
        ]
        contents = digest(data.fingerprints, shapes, [spec.key for spec in data.source.specs])
        start = checkpoints.attach(trainer, name, contents)
    trainer.fit(module, datamodule=data, ckpt_path=start)
    return module.detector().anomaly_backend("Training")


def _score(
    backend: AnomalyBackend, videos: Sequence[SegmentedVideo], trainer: Trainer
) -> list[ScoredVideo]:
    scored, problems = backend.score(videos, partial(on_ranks, trainer))
    refuse(problems, "Nothing was measured.")
    return scored


def _fit_folds(
    trainer: Trainer, data: VideoDataModule, settings: Settings, checkpoints: Checkpoints | None
) -> list[tuple[Fold, AnomalyBackend]]:
    if not (count := settings.alarms.folds):
        return []
    folds = deal_folds(
        data.videos["train"], data.marked, count, trainer.world_size, data.is_out_of_fold
    )
    models = []
    for number, fold in enumerate(folds, start=1):
        log.info(f"Setting the threshold: fold {number} of {len(folds)}.")
        own, name = trainer_like(trainer, settings.trainer), f"last-fold{number}.ckpt"
        models.append((fold, _fit(own, data.fold(fold.train), settings, checkpoints, name)))
    return models


def _held_out(
    trainer: Trainer,
    data: VideoDataModule,
    final: AnomalyBackend,
    models: Sequence[tuple[Fold, AnomalyBackend]],
) -> list[HeldOutRun]:
    """Score the normal training videos, and all if they are also the test, with a model a fold."""
    runs: list[HeldOutRun] = []
    for number, (fold, model) in enumerate(models, start=1):
        found = on_ranks(trainer, model.output, fold.held, "Scoring")
        for item, (raw, _) in zip(fold.held, found, strict=True):
            refuse([not_numbers(item)] * (not np.isfinite(raw).all()), "Nothing was measured.")
            runs += held_out_runs(item, raw, number, item in fold.tested)
    if runs and not any(run.anomalous for run in runs):
        anomalous = [item for item in data.videos["train"] if item.video.anomalous]
        for item in anomalous[:: 1 + len(anomalous) // _MOST_PEAKS]:
            runs += held_out_runs(item, final.output(item).logits, 0, is_tested=False)
    return runs
