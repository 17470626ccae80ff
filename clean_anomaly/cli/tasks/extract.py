"""`task=extract`: fill the feature cache, without training."""

import logging
from dataclasses import replace

from clean_anomaly.cli.job import Job
from clean_anomaly.data.datasets.registry import read_dataset
from clean_anomaly.errors import InputError
from clean_anomaly.features.source import FeatureSource, build_extractor
from clean_anomaly.reporting.files import write_feature_index
from clean_anomaly.training.trainer import resources_for

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings = job.settings
    resources = resources_for(job.trainer(), settings)
    listed = read_dataset(settings.dataset, resources.cache_dir, settings.fps)
    dataset = replace(listed, frame_labels=None)  # Labels play no part here.
    source = FeatureSource.of(
        dataset, settings.dataset, resources, lambda: build_extractor(settings, resources, dataset)
    )
    if not source.extractor:
        raise InputError(
            "The dataset has precomputed features, so there is nothing to extract. Give it videos, "
            "and leave out dataset.features."
        )
    loaded = source.load(dataset, dataset.videos)
    if resources.rank == 0:
        write_feature_index(
            job.run_dir / "features.csv", loaded, [spec.name for spec in source.specs]
        )
        log.info(
            f"{len(loaded):,} of {len(dataset.videos):,} videos have features, "
            f"{loaded[0].features.width:,} values a segment.\n\nFiles: {job.run_dir}"
        )
