"""From `checkpoint`, and the settings that change a saved model, to a detector."""

from pathlib import Path
from typing import Any

import torch

from clean_anomaly.backbones.registry import plug_in
from clean_anomaly.cli.job import Job
from clean_anomaly.config.base import Group
from clean_anomaly.config.violence import ViolenceSettings
from clean_anomaly.errors import InputError
from clean_anomaly.features.resources import Resources
from clean_anomaly.inference.detector import Detector
from clean_anomaly.system.distributed import distributed_env
from clean_anomaly.system.gpus import default_device
from clean_anomaly.system.quiet import quiet_lightning
from clean_anomaly.system.tensor_files import is_violence_model


def load_detector(job: Job, resources: Resources | None = None, **changes: Any) -> Detector:
    """Load the job's model, with any `changes` to the job's settings."""
    settings = job.settings.model_copy(update=changes)
    if not settings.checkpoint:
        raise InputError(f"task={settings.task} needs a model. Add checkpoint=RUN/model.ckpt.")
    is_violence = is_violence_model(Path(settings.checkpoint).expanduser())
    chosen = settings.backbone.chosen
    return Detector.load(
        settings.checkpoint,
        weights={
            name: part.weights for name, part in chosen.items() if _has_own_weights(job, name)
        },
        backbones=[plug_in(part) for part in chosen.values() if not isinstance(part, Group)],
        fps=settings.fps or (settings.dataset.fps if settings.task == "evaluate" else None),
        smoothing=settings.smoothing,
        pooled=settings.dataset.pooled,
        frames_per_row=settings.dataset.frames_per_row,
        join_files=settings.dataset.join_files,
        crops_first=settings.dataset.crops_first,
        masks=settings.masks,
        resources=resources or scoring_resources(job),
        **violence_alarms(job) if is_violence else settings.alarms.changes(),
    )


def scoring_resources(job: Job) -> Resources:
    """Ask Lightning for the devices only if there is a choice, since it takes seconds to load."""
    settings, trainer = job.settings, job.settings.trainer
    if trainer.accelerator in ("auto", "cpu") and trainer.devices == 1 and not distributed_env():
        device = default_device() if trainer.accelerator == "auto" else torch.device("cpu")
        return Resources(Path(settings.cache_dir), settings.extraction, [device])
    from clean_anomaly.training.trainer import resources_for

    with quiet_lightning():
        return resources_for(job.trainer(), settings)


def violence_alarms(job: Job) -> dict[str, Any]:
    """Give the `alarms` settings, with `violence.threshold` if that is set and they have none."""
    threshold = job.settings.violence.threshold
    is_set = threshold != ViolenceSettings().threshold or "violence.threshold" in job.typed
    return ({"threshold": threshold} if is_set else {}) | job.settings.alarms.changes()


def _has_own_weights(job: Job, name: str) -> bool:
    """Tell whether the user has set them: on the command line, in YAML or in a variable."""
    part = job.settings.backbone.chosen[name]
    if not (isinstance(part, Group) and (weights := getattr(part, "weights", None))):
        return False
    default = type(part).model_fields["weights"].default
    return weights != default or f"backbone.{name}.weights" in job.typed
