"""`task=violence`: train the second paper's detector, and report its five runs."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.logger import tracked_run
from clean_anomaly.cli.model import violence_alarms
from clean_anomaly.cli.results import Results, report
from clean_anomaly.data.datasets.registry import read_dataset
from clean_anomaly.data.splits import with_splits
from clean_anomaly.data.video import Split
from clean_anomaly.errors import InputError
from clean_anomaly.evaluation.metrics import Metrics, measure_validation
from clean_anomaly.features.resources import Resources
from clean_anomaly.inference.testing import score_test
from clean_anomaly.inference.violence_backend import ViolenceBackend, check_alarms, with_alarms
from clean_anomaly.violence.descriptors.part_images import list_images
from clean_anomaly.violence.films import dataset_films
from clean_anomaly.violence.training import train_model


def run(job: Job) -> Metrics:
    settings, sizes = job.settings, job.settings.violence
    check_alarms(settings.alarms.changes())
    resources = Resources(Path(settings.cache_dir), settings.extraction)
    classes = list_images(Path(sizes.images).expanduser()) if sizes.images else []
    listed = read_dataset(settings.dataset, resources.cache_dir, settings.fps)
    dataset = with_splits(listed, settings.dataset.holdout, settings.validation)
    films = dataset_films(
        dataset, dataset.videos, settings.dataset, resources, sizes.longest_shot_s
    )
    train, val, test = (
        [film for film in films if film.video.split == split] for split in get_args(Split)
    )
    if not train:
        raise InputError(f"{dataset.source} has no training video. Add some, or check its split.")
    model = train_model(
        train,
        sizes,
        resources.cache_dir,
        resources.decoders,
        classes=classes,
        edited=dataset.edited,
        seed=settings.seed,
    )
    # A later test must leave out the validation videos too.
    model = replace(model, training_videos=[film.content for film in train + val])
    backend = ViolenceBackend(with_alarms(model, violence_alarms(job)), resources)
    backend.save(job.run_dir / "model.ckpt")

    if not listed.is_split:  # A hold-out of our making must not test on a copy.
        test = backend.without_training_videos(test)
    results = Results.of(
        backend, settings.dataset.name, dataset, score_test(backend, test, settings.dataset)
    )
    validation = measure_validation(score_test(backend, val, settings.dataset) if val else [])
    with tracked_run(job) as tracked:
        return report(job, replace(results, validation=validation), resources.decoders, tracked)
