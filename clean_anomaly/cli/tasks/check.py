"""`task=check`: audit a dataset with the checks that training makes, and go on after a fault."""

import logging
from collections.abc import Sequence
from pathlib import Path

from clean_anomaly.backbones.thumbnail import ThumbnailBackbone
from clean_anomaly.cli.job import Job
from clean_anomaly.data.datasets.registry import read_dataset
from clean_anomaly.data.intervals import harmless_overruns
from clean_anomaly.data.splits import check_classes, with_splits
from clean_anomaly.errors import InputError
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.features.repeats import find_repeats
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.source import FeatureSource, sampling_of
from clean_anomaly.features.splitting import has_few_videos, split_loaded
from clean_anomaly.reporting.audit import audit

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings, faults = job.settings, []

    def note(problems: Sequence[str], hint: str) -> None:
        if problems and (fault := "\n".join([*problems, hint])) not in faults:
            faults.append(fault)

    resources = Resources(Path(settings.cache_dir), settings.extraction)
    listed = read_dataset(settings.dataset, resources.cache_dir, settings.fps)
    dataset = with_splits(listed, 0, 0)

    def thumbnails() -> Extractor:
        """Videos are decoded in full, but need no weights."""
        return Extractor([ThumbnailBackbone()], resources, sampling_of(settings, dataset))

    source = FeatureSource.of(dataset, settings.dataset, resources, thumbnails, lambda *_: None)
    loaded = source.load(dataset, dataset.videos, note)
    out_of_fold = bool(settings.alarms.folds) and has_few_videos(listed, settings)
    dataset, loaded = split_loaded(listed, loaded, settings, out_of_fold, note)
    usable = dataset.videos if faults else [item.video for item in loaded]
    check_classes(usable, dataset.source, not settings.has_memory, note)

    overruns = harmless_overruns(loaded, out_of_fold and bool(dataset.frame_labels))
    log.info(f"\n{audit(dataset, loaded, overruns, find_repeats(loaded))}\n")
    if faults:
        raise InputError("\n\n".join(["These faults would stop training.", *faults]))
    log.info("Nothing here would stop training.")
