"""A trained model of either paper, put to work on new videos."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from clean_anomaly.backbones.base import Backbone
from clean_anomaly.config.base import checking
from clean_anomaly.config.data import default_cache_dir
from clean_anomaly.config.settings import Settings
from clean_anomaly.data.datasets.registry import Data, read_dataset, with_data
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.evaluation.metrics import Metrics
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.scenes import NEW_SCENE
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.backend import Backend, as_frames
from clean_anomaly.inference.masks import NEEDS_REGIONS, set_masks
from clean_anomaly.inference.model_file import ModelInfo, load_model
from clean_anomaly.inference.testing import measure_test, open_new_test, score_test
from clean_anomaly.media.frames import damage_text
from clean_anomaly.system.gpus import default_device, usable_device
from clean_anomaly.system.tensor_files import is_violence_model

log = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]


class Detector:
    """Scores videos and finds their events. Its backbone and decoders stay loaded between calls.

    >>> detector = Detector.load("model.ckpt", threshold=0.6)
    >>> video = detector.score("gate.mp4")
    >>> [(event.start_s, event.end_s) for event in video.events]
    [(0.64, 3.2)]
    >>> frames = np.zeros((40, 96, 128, 3), np.uint8)
    >>> detector.score(frames, fps=10).seconds
    array([0. , 1.6, 3.2, 4. ])
    """

    def __init__(self, backend: Backend) -> None:
        if isinstance(backend, str | os.PathLike):
            raise InputError(f"Open a model with Detector.load({os.fspath(backend)!r}).")
        self.backend = backend

    def __repr__(self) -> str:
        return f"<Detector: {self.backend.note}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @classmethod
    def load(
        cls,
        checkpoint: FilePath,
        *,
        device: str | torch.device | None = None,
        cache_dir: FilePath | None = None,
        weights: Mapping[str, str | Path] | None = None,
        backbones: Sequence[Backbone] = (),
        fps: float | None = None,
        smoothing: int | None = None,
        pooled: bool | None = None,
        frames_per_row: int | None = None,
        join_files: bool | None = None,
        crops_first: bool | None = None,
        masks: Sequence[Sequence[float]] | None = None,
        resources: Resources | None = None,
        **alarms: float | None,
    ) -> Self:
        """Open the `model.ckpt` of an anomaly or a violence model. The file cannot run code.

        Args:
            device: By default a GPU, if there is one that torch can use.
            cache_dir: By default the command line's.
            weights: Where a backbone's weights are now, by its name, if they have moved.
            backbones: Plug-ins that you have built yourself.
            fps: For feature files and frames. By default that of the training.
            smoothing: Over how many segments scores are averaged, to change it.
            pooled: Whether a feature file's rows are equal shares of its video, if you know.
            frames_per_row, join_files, crops_first: The `dataset` settings for feature files, if
                they are stored in another way than the model's were.
            masks: Areas to ignore, each (left, top, right, bottom) from 0 to 1, to change them.
            resources: In place of `device` and `cache_dir`, to set extraction up fully.
            alarms: Any of `false_rate`, `threshold`, `gap_s` and `shortest_s`, to change them.
        """
        stored = {
            "frames_per_row": frames_per_row,
            "join_files": join_files,
            "crops_first": crops_first,
        }
        given = {"fps": fps, "smoothing": smoothing, "masks": masks, "dataset": stored}
        with checking(given):
            settings = Settings.model_validate(given)
        if not resources:
            devices = [usable_device(device) if device else default_device()]
            resources = Resources(Path(cache_dir or default_cache_dir()), devices=devices)
        if is_violence_model(path := Path(checkpoint).expanduser()):
            from clean_anomaly.inference.violence_backend import ViolenceBackend  # An extra.

            if masks:
                raise InputError(NEEDS_REGIONS)
            return cls(ViolenceBackend.load(path, resources, alarms))
        network, info = load_model(path)
        info = replace(info.changed(smoothing, **alarms), fps=float(fps or info.fps))
        info = replace(info, feature_layout=info.feature_layout.changed(settings.dataset))
        if settings.masks is not None:
            set_masks(network, settings.masks)
        network.to(resources.devices[0])
        return cls(AnomalyBackend(network, info, resources, weights or {}, backbones, pooled))

    def save(self, path: FilePath) -> None:
        """Write a `model.ckpt`, with the alarm settings that this detector has.

        >>> Detector.load("model.ckpt", threshold=0.9).save("strict.ckpt")
        >>> Detector.load("strict.ckpt").alarms.threshold
        0.9
        """
        if (path := Path(path).expanduser()).is_dir():
            raise InputError(f"{path} is a folder. Name a file, such as {path / 'model.ckpt'}.")
        if path.suffix.lower() == ".onnx":
            raise InputError(f"save writes a model.ckpt. Use export for {path}.")
        self.backend.save(path)

    def export(self, path: FilePath) -> float:
        """Write an anomaly model as ONNX, and give how far ONNX Runtime's scores differ at most."""
        backend = self.anomaly_backend("ONNX export")
        from clean_anomaly.inference.export import export_onnx  # An extra.

        info = backend.info
        notes = {name: str(value) for name, value in asdict(info.alarms.rule).items()}
        notes["features"] = info.feature_text
        return export_onnx(Path(path).expanduser(), backend.network, info.scale, notes)

    def score(
        self, *video: FilePath | ArrayLike, fps: float | None = None, frames: int | None = None
    ) -> ScoredVideo:
        """Score one video.

        Args:
            video: A video file, a folder of frames, or a feature file of each kind that the model
                joins. Or an array: (frames, height, width, 3) RGB bytes, or features as `features`
                gives them, with or without the axis of the crops.
            fps: An array's frame rate. By default that of the training.
            frames: The video's length, for an array of pooled features.
        """
        if not _are_paths(video):
            with checking({"fps": fps}):
                Settings.model_validate({"fps": fps})
            return self.backend.score_array(_array(video), fps, frames)
        if fps or frames:
            raise InputError("fps and frames are for arrays. For files, give fps to Detector.load.")
        (scored,), problems = self._score([self._open_one(video)], [])
        for text in [*problems, *[f"{scored.video.path} shows {NEW_SCENE}"] * scored.is_new_scene]:
            log.warning(text)
        return scored

    def score_all(
        self, *places: FilePath | Iterable[FilePath]
    ) -> tuple[list[ScoredVideo], list[str]]:
        """Score all that is in `places`. Give the results, and why each of the others failed.

        A damaged video has both: the scores of all that decodes, and a message.

        >>> videos, problems = Detector.load("model.ckpt").score_all("gate.mp4", "absent.mp4")
        >>> len(videos), problems
        (1, ['absent.mp4 does not exist.'])
        """
        files = [
            f for own in places for f in ([own] if isinstance(own, str | os.PathLike) else own)
        ]
        return self._score(*self.backend.open(_paths(files)))

    def features(self, *video: FilePath | ArrayLike) -> np.ndarray:
        """Give what an anomaly model's network takes of one video, as (crops, segments, width).

        >>> Detector.load("model.ckpt").features("gate.mp4").shape
        (1, 8, 102)
        """
        backend = self.anomaly_backend("Extracting features")
        if _are_paths(video):
            return np.stack([*self._open_one(video).features.each_crop()])
        if (images := as_frames(_array(video))) is None:
            raise InputError("Give a video, or frames of shape (frames, height, width, 3).")
        return np.stack([*backend.open_array(images, None).features.each_crop()])

    def evaluate(self, data: Data = None, **dataset: Any) -> Metrics:
        """Give the metrics on a dataset's test split, or else on its videos that are new.

        Args:
            data: A dataset's folder, a manifest, or a `VideoDataset`.
            dataset: The `dataset` settings, such as `name="ucf_crime"` or `features="i3d"`.

        >>> Detector.load("model.ckpt").evaluate("videos.csv")["video_auc"]
        1.0
        """
        scored, by_frame = self._test(data, dataset)
        return measure_test(scored, by_frame, self.backend.runs)

    def score_test(self, data: Data = None, **dataset: Any) -> list[ScoredVideo]:
        """Give the scored videos that `evaluate` measures, with their labels.

        >>> video = Detector.load("model.ckpt").score_test("videos.csv")[0]
        >>> video.frame_scores.shape == video.frame_labels.shape == (video.frames,)
        True
        """
        return self._test(data, dataset)[0]

    def close(self) -> None:
        """End the decoding processes now, and not when the detector is dropped."""
        self.backend.resources.decoders.close()

    @property
    def alarms(self) -> Alarms:
        return self.backend.alarms

    @property
    def threshold(self) -> float:
        """It is fixed. `load` takes another."""
        return self.alarms.rule.threshold

    @property
    def network(self) -> Scorer:
        return self.anomaly_backend("A network").network

    @property
    def info(self) -> ModelInfo:
        """How an anomaly model was trained, with its metrics on the `validation` videos."""
        return self.anomaly_backend("This information").info

    def anomaly_backend(self, purpose: str) -> AnomalyBackend:
        if not isinstance(self.backend, AnomalyBackend):
            raise InputError(f"{purpose} needs an anomaly model, and this is a violence model.")
        return self.backend

    def _test(self, data: Data, options: dict[str, Any]) -> tuple[list[ScoredVideo], bool]:
        """Score the test videos, and tell whether they have frame labels."""
        if data is None and not options:
            raise InputError("Give the dataset: a folder, a manifest, or the dataset settings.")
        given = options.pop("dataset", {})  # As `train` takes it.
        options = ({"name": given} if isinstance(given, str) else dict(given)) | options
        settings = with_data(Settings.of(dataset=options).dataset, data)
        listed = read_dataset(settings, self.backend.resources.cache_dir)
        backend = self.backend
        if isinstance(backend, AnomalyBackend) and settings.fps:
            backend = replace(backend, info=replace(backend.info, fps=settings.fps))
        scored = score_test(backend, open_new_test(backend, listed, settings), settings)
        return scored, listed.frame_labels is not None

    def _score(
        self, videos: Sequence[Any], problems: list[str]
    ) -> tuple[list[ScoredVideo], list[str]]:
        scored, failed = self.backend.score(videos)
        if not scored:
            refuse(problems + failed, "Nothing could be scored.")
        damaged = [damage_text(v.video.path, own) for v in scored if (own := v.timeline.damage)]
        return scored, problems + failed + [f"{text} The rest was scored." for text in damaged]

    def _open_one(self, files: Sequence[Any]) -> Any:
        videos, problems = self.backend.open(_paths(files))
        if problems or len(videos) != 1:
            raise InputError(
                "\n".join(problems) or f"{files[0]} holds several videos. Use score_all."
            )
        return videos[0]


def _are_paths(given: Sequence[object]) -> bool:
    return bool(given) and all(isinstance(item, str | os.PathLike) for item in given)


def _paths(places: Sequence[FilePath]) -> list[Path]:
    return [Path(place).expanduser() for place in places]


def _array(given: Sequence[Any]) -> np.ndarray:
    if len(given) != 1:
        raise InputError("Give one array. Join several kinds of features along their last axis.")
    return np.asarray(given[0].detach().cpu() if isinstance(given[0], torch.Tensor) else given[0])
