"""`task=train`: extract what is missing, train for a fixed number of steps, test and report."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.utils import instantiate
from omegaconf import DictConfig
from pytorch_lightning import Trainer, seed_everything

from clean_anomaly.data.batches import StepBatches, TrainingData
from clean_anomaly.data.repeats import unseen
from clean_anomaly.data.segments import SegmentedVideo
from clean_anomaly.data.splits import check_both_classes
from clean_anomaly.detection.checkpoint import Provenance, save_model
from clean_anomaly.detection.inference import label_video
from clean_anomaly.detection.module import DetectorModule
from clean_anomaly.errors import InputError
from clean_anomaly.hardware import keep_freed_memory
from clean_anomaly.progress import progress
from clean_anomaly.reporting.files import write_segments
from clean_anomaly.tasks.inputs import (
    extraction_resources,
    feature_source,
    load_videos,
    read_catalog,
    with_split,
)
from clean_anomaly.tasks.results import score_and_report
from clean_anomaly.tasks.trainer import build_trainer

log = logging.getLogger(__name__)


def run(cfg: DictConfig, run_dir: Path) -> None:
    trainer = build_trainer(cfg)
    if trainer.world_size > 1:
        raise InputError(
            "This version trains on one device. Set trainer.devices=1; task=extract takes more."
        )
    listed = read_catalog(cfg)
    catalog = with_split(cfg, listed)
    check_both_classes(catalog.videos, catalog.source)
    source = feature_source(cfg, catalog)
    loaded = load_videos(cfg, catalog, catalog.videos, source, extraction_resources(cfg, trainer))
    train = [item for item in loaded if item.video.split == "train"]
    test = [item for item in loaded if item.video.split == "test"]
    check_both_classes([item.video for item in train], catalog.source)  # Again, after any skip.

    module = _fit(cfg, trainer, train)
    network = module.network.to(trainer.strategy.root_device)
    choices = HydraConfig.get().runtime.choices
    provenance = Provenance(
        dataset=choices["dataset"],
        method=choices["method"],
        loss=choices["loss"],
        backbones=source.recipes,
        feature_folders=source.folder_names,
        training_videos=[item.fingerprint() for item in train],
    )
    if not listed.is_split:  # A hold-out of our making must not test on a copy.
        test = unseen(test, provenance.training_videos)
    save_model(run_dir / "model.ckpt", network, provenance)
    labels = [
        label_video(network, item.features, module.clusterer).astype(int)
        if item.video.anomalous
        else np.zeros(item.features.rows, int)
        for item in progress(train, "Labelling")
    ]
    write_segments(run_dir / "pseudo_labels.csv", "label", train, labels)
    score_and_report(network, provenance, choices["dataset"], catalog, test, run_dir)


def _fit(cfg: DictConfig, trainer: Trainer, train: Sequence[SegmentedVideo]) -> DetectorModule:
    features = [item.features for item in train]
    anomalous = [item.video.anomalous for item in train]
    log.info(
        f"Training on {len(train):,} videos ({sum(anomalous):,} anomalous) for "
        f"{trainer.max_steps:,} steps, on {trainer.strategy.root_device} in {trainer.precision}."
    )
    keep_freed_memory()
    seed_everything(cfg.seed, verbose=False)
    network = instantiate(cfg.network, width=features[0].width, scaling=cfg.scaling)
    rows = (torch.from_numpy(video.read()) for video in progress(features, "Fitting the scaling"))
    network.scaler.fit(rows)
    module = DetectorModule(
        network,
        instantiate(cfg.loss),
        instantiate(cfg.clusterer),
        cfg.training.learning_rate,
        cfg.training.warmup_steps,
    )
    batches = StepBatches(features, anomalous, cfg.training.batch_size, cfg.seed)
    trainer.fit(module, datamodule=TrainingData(batches, trainer.max_steps, cfg.training.workers))
    return module
