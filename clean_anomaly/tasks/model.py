"""From `checkpoint`, and the settings that change a saved model, to a detector."""

from dataclasses import replace
from pathlib import Path

from hydra.utils import get_class
from omegaconf import DictConfig
from pytorch_lightning import Trainer

from clean_anomaly.deployment.detector import Detector
from clean_anomaly.errors import InputError
from clean_anomaly.tasks.inputs import extraction_resources
from clean_anomaly.tasks.settings import alarm_settings, typed_keys


def checkpoint_path(cfg: DictConfig) -> Path:
    if not cfg.checkpoint:
        raise InputError(f"task={cfg.task} needs a model. Add checkpoint=RUN/model.ckpt.")
    return Path(cfg.checkpoint).expanduser()


def load_detector(cfg: DictConfig, trainer: Trainer) -> Detector:
    get_class(cfg.network._target_)  # A method from outside the package becomes known by this.
    keys = typed_keys()
    detector = Detector.load(
        checkpoint_path(cfg),
        device=trainer.strategy.root_device,
        cache_dir=cfg.cache_dir,
        weights={n: b.weights for n, b in cfg.backbone.items() if f"backbone.{n}.weights" in keys},
        fps=cfg.fps,
        **alarm_settings(cfg),
    )
    trained = detector.provenance
    return replace(
        detector,
        provenance=replace(trained, smoothing=cfg.smoothing or trained.smoothing),
        resources=extraction_resources(cfg, trainer),
        pooled=cfg.dataset.pooled,
    )
