"""`task=train`: train a detector, test it and report."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.jobs.result_settings import training_settings
from clean_anomaly.cli.logger import logging_to
from clean_anomaly.cli.results import Results, report
from clean_anomaly.evaluation.metrics import Metrics
from clean_anomaly.features.repeats import find_repeats, repeat_notice
from clean_anomaly.inference.comparison import compare, load_old_models
from clean_anomaly.inference.testing import score_test
from clean_anomaly.reporting.marks import marks_summary
from clean_anomaly.reporting.pseudo_labels import write_pseudo_labels
from clean_anomaly.training.checkpoints import Checkpoints
from clean_anomaly.training.datamodule import VideoDataModule
from clean_anomaly.training.parts import built
from clean_anomaly.training.pseudo_labels import label_video
from clean_anomaly.training.ranks import on_ranks
from clean_anomaly.training.train import train


def run(job: Job) -> Metrics | None:
    settings, trainer = job.settings, job.trainer()
    data = VideoDataModule(settings=settings, out_of_fold=bool(settings.alarms.folds))
    data.load(trainer)  # A fault in it starts no W&B run.
    resumed = Path(settings.resume) if settings.resume else None
    checkpoints = Checkpoints(
        job.run_dir, settings.training.checkpoint_steps, training_settings(job.config), resumed
    )
    trainer.callbacks.append(stopwatch := _Stopwatch())  # type: ignore[attr-defined]
    with logging_to(job, trainer) as tracked:
        detector = train(data, trainer=trainer, settings=settings, checkpoints=checkpoints)
        if trainer.is_global_zero:
            olds = load_old_models(_reviewed(job, data), detector.backend.resources)
            detector.save(job.run_dir / "model.ckpt")  # An old one may have been there.
        backend, spread = detector.anomaly_backend("Training"), partial(on_ranks, trainer)
        label = partial(label_video, detector.network, built(settings.clusterer), settings.seed)
        labels = spread(label, data.videos["train"], "Labelling")
        if trainer.is_global_zero:
            cleaned, quality = write_pseudo_labels(job.run_dir, data.videos["train"], labels)
        tested = data.videos["test"] or backend.out_of_fold(data.videos["train"])
        scored = score_test(backend, tested, settings.dataset, spread)
        if not trainer.is_global_zero:
            return None
        results = Results.of(backend, settings.dataset.name, data.dataset, scored)
        notices = [
            *data.notices,
            repeat_notice(find_repeats(data.videos["train"] + data.videos["test"])),
        ]
        if untested := (len(data.videos["train"]) - len(tested)) * data.is_out_of_fold:
            notices.append(
                f"Videos that training cannot do without are not tested ({untested:,} here). Add "
                "other recordings of their class."
            )
        validation, tables = detector.info.validation, [quality]
        if marks := data.marks:
            outcomes = compare(backend, scored, olds, marks, data.dataset, settings.dataset)
            tables.append(marks_summary(marks, *outcomes))
        results = replace(
            results, validation=validation, cleaned=cleaned, notices=notices, tables=tables
        )
        metrics = report(job, results, backend.resources.decoders, tracked)
    checkpoints.remove()
    # The time goes to job.json and a sweep's table. metrics.json has only what a seed repeats.
    return metrics | {"training_s": None if resumed else stopwatch.seconds}


def _reviewed(job: Job, data: VideoDataModule) -> list[Path]:
    """Give the models that the marks are about: `checkpoint`, or else those that they name."""
    if data.marks and job.settings.checkpoint:
        return [Path(job.settings.checkpoint).expanduser()]
    return [*dict.fromkeys(own.mark.model for own in data.marks if own.mark.model)]


class _Stopwatch(Callback):
    def setup(self, *_: Any, **__: Any) -> None:
        self._start = time.monotonic()

    def on_fit_end(self, *_: Any) -> None:
        self.seconds = time.monotonic() - self._start
