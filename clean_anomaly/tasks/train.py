"""`task=train`: extract what is missing, train for a fixed number of steps, test and report."""

import logging
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig

from clean_anomaly.data.repeats import unseen
from clean_anomaly.data.segments import SegmentedVideo
from clean_anomaly.data.splits import check_both_classes
from clean_anomaly.detection.checkpoint import Provenance, save_model
from clean_anomaly.detection.inference import label_video
from clean_anomaly.detection.module import DetectorModule
from clean_anomaly.evaluation.labels import label_quality
from clean_anomaly.reporting.files import write_metrics, write_segments
from clean_anomaly.reporting.summary import label_summary
from clean_anomaly.tasks.fit import LAST, fit
from clean_anomaly.tasks.inputs import (
    extraction_resources,
    feature_source,
    load_videos,
    read_catalog,
    with_split,
)
from clean_anomaly.tasks.logger import logging_to
from clean_anomaly.tasks.ranks import connect, on_ranks
from clean_anomaly.tasks.results import score_and_report
from clean_anomaly.tasks.settings import group_choices
from clean_anomaly.tasks.trainer import build_trainer

log = logging.getLogger(__name__)


def run(cfg: DictConfig, run_dir: Path) -> dict[str, Any] | None:
    trainer = build_trainer(cfg)
    listed = read_catalog(cfg)
    catalog = with_split(cfg, listed)
    check_both_classes(catalog.videos, catalog.source)
    source = feature_source(cfg, catalog)
    loaded = load_videos(cfg, catalog, catalog.videos, source, extraction_resources(cfg, trainer))
    train = [item for item in loaded if item.video.split == "train"]
    test = [item for item in loaded if item.video.split == "test"]
    check_both_classes([item.video for item in train], catalog.source)  # Again, after any skip.

    choices = group_choices()
    provenance = Provenance(
        dataset=choices["dataset"],
        method=choices["method"],
        loss=choices["loss"],
        backbones=source.recipes,
        feature_folders=source.folder_names,
        training_videos=[item.fingerprint() for item in train],
        smoothing=cfg.smoothing or cfg.training.smoothing,
    )
    if not listed.is_split:  # A hold-out of our making must not test on a copy.
        test = unseen(test, provenance.training_videos)
    connect(trainer, loaded)
    with logging_to(cfg, trainer, run_dir) as tracked:
        started = time.monotonic()
        module = fit(cfg, trainer, train, provenance, run_dir)
        training_s = None if cfg.resume else time.monotonic() - started
        network = module.network.to(trainer.strategy.root_device)
        if trainer.is_global_zero:
            save_model(run_dir / "model.ckpt", network, provenance)
        labels = on_ranks(trainer, partial(_labels, module, cfg.seed), train, "Labelling")
        if trainer.is_global_zero:
            write_segments(run_dir / "pseudo_labels.csv", "label", train, labels)
            if quality := label_quality(train, labels):
                write_metrics(run_dir / "pseudo_labels.json", quality)
                log.info(f"\n{label_summary(quality)}")
        metrics = score_and_report(
            cfg, trainer, network, provenance, catalog, test, run_dir, tracked
        )
    if trainer.is_global_zero:
        (run_dir / LAST).unlink(missing_ok=True)
    # The time goes to job.json and a sweep's table. metrics.json has only what a seed repeats.
    return asdict(metrics) | {"training_s": training_s} if metrics else None


def _labels(module: DetectorModule, seed: int, item: SegmentedVideo) -> np.ndarray:
    if not item.video.anomalous:
        return np.zeros(item.features.rows, int)
    torch.manual_seed(seed)  # For each video, so that the number of ranks plays no part.
    return label_video(module.network, item.features, module.clusterer).astype(int)
