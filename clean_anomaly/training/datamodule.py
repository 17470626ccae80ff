"""The LightningDataModule: a dataset's videos with their features."""

import logging
import math
import statistics
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self, get_args

import torch
from pytorch_lightning import LightningDataModule, Trainer
from torch import Tensor

from clean_anomaly.config.settings import Settings
from clean_anomaly.data.datasets.registry import Data, read_dataset, with_data
from clean_anomaly.data.marks import read_marks
from clean_anomaly.data.names import is_video
from clean_anomaly.data.splits import (
    check_classes,
    with_splits,
)
from clean_anomaly.data.video import Split
from clean_anomaly.errors import InputError
from clean_anomaly.features.marks import MarkedStretch, leaked_videos, marked_stretches
from clean_anomaly.features.repeats import without_training_videos
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.scenes import background_tells_labels
from clean_anomaly.features.segments import SegmentedVideo, pooled_to
from clean_anomaly.features.sound import sound_part, with_borrowed_sound
from clean_anomaly.features.source import FeatureSource, build_extractor
from clean_anomaly.features.splitting import has_few_videos, split_loaded
from clean_anomaly.features.timing import with_timelines
from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.system.gpus import default_device
from clean_anomaly.training.bags import Bag, bags_of
from clean_anomaly.training.batches import TrainingBatches
from clean_anomaly.training.ranks import check_same_videos
from clean_anomaly.training.scaled_rows import ScaledRows
from clean_anomaly.training.trainer import resources_for

log = logging.getLogger(__name__)

_PRODUCT_TYPES = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16, "32-true": torch.float32}
_BACKGROUND_WARNING = (
    "The background alone tells the classes apart, so the model may learn the camera and not the "
    "anomaly, and still test well. Take both classes from the same cameras."
)
DATA_OPTIONS = (
    "dataset",
    "backbone",
    "extraction",
    "validation",
    "marks",
    "false_alarms",
    "frame_labels",
    "fps",
    "cache_dir",
)


class VideoDataModule(LightningDataModule):
    """Reads a dataset, splits it, and extracts the features that the cache lacks.

    Training batches are `Batch`es, which carry video-level labels alone. The other loaders give
    lists of at most one `SegmentedVideo`, so that each video is scored once on any number of ranks.

    Args:
        data: A dataset's folder, a manifest, or a `VideoDataset`.
        out_of_fold: Whether few videos without a split are all trained on, for `train` to test.
        options: Any of `DATA_OPTIONS`, as on the command line.

    Attributes:
        videos: Those of each split that has been loaded.
        marks: The stretches that a reviewer has marked.
        marked: Those that are trained on as videos: the anomalies only beside anomalous videos.
        fps: The frame rate that was given, or else that of the training videos.
        notices: What a reader of the results should know about the data.
        training, seed, scale, divides: Shape the batches. A `DetectorModule` sets them.

    >>> data = VideoDataModule("videos.csv", backbone="motion", validation=0.5).load()
    >>> {split: len(videos) for split, videos in data.videos.items()}
    {'train': 2, 'val': 2, 'test': 2}
    """

    def __init__(
        self,
        data: Data = None,
        settings: Settings | None = None,
        out_of_fold: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse_options(options.keys() - {*DATA_OPTIONS}, "the DetectorModule")
        settings = Settings.of(settings, **options)
        self.settings = settings.model_copy(update={"dataset": with_data(settings.dataset, data)})
        self.videos: dict[Split, list[SegmentedVideo]] = {}
        self.marks: list[MarkedStretch] = []
        self.marked: list[SegmentedVideo] = []
        self.is_out_of_fold, self.notices = out_of_fold, list[str]()
        self.divides = False
        self.mean_sound: list[float] | None = None
        self.training, self.seed = settings.training, settings.seed
        self.scale: Callable[[Tensor, int], Tensor] = _unscaled
        self._rows: ScaledRows | None = None

    def load(self, trainer: Trainer | None = None, test: bool = True) -> Self:
        """Extract on the trainer's devices. With `test=False`, the test split may wait."""
        if not self.videos:
            self._load_first(trainer, test)
        if test and "test" not in self.videos:
            listed = [video for video in self.dataset.videos if video.split == "test"]
            self._keep_test(self.source.load(self.dataset, listed) if listed else [])
        return self

    def setup(self, stage: str) -> None:
        self.load(self.trainer, test=stage in ("test", "predict"))
        if self.trainer:
            check_same_videos(self.trainer, [*chain(*self.videos.values(), self.marked)])

    def train_dataloader(self) -> TrainingBatches:
        trainer, bags, training = self.trainer, self.bags, self.training
        if trainer and trainer.precision not in _PRODUCT_TYPES:
            raise InputError(f"The precision must be one of {', '.join(_PRODUCT_TYPES)}.")
        self.teardown("fit")
        self._rows = ScaledRows(
            [run for bag in bags for run in bag.runs],
            self.scale,
            trainer.strategy.root_device if trainer else torch.device("cpu"),
            _PRODUCT_TYPES[trainer.precision] if trainer else torch.float32,
            self.source.resources.cache_dir,
            training.room,
        )
        anomalous = [bag.anomalous for bag in bags]
        return TrainingBatches(
            self._rows,
            anomalous,
            training.batch_size,
            self.seed,
            training.balanced,
            training.segments,
            trainer,
            [len(bag.runs) for bag in bags],
        )

    def val_dataloader(self) -> Any:
        if not self.videos["val"]:  # Lightning then validates nothing.
            warnings.filterwarnings("ignore", "Total length of `list` across ranks is zero")
            return []
        return _OneAtATime(self.videos["val"], self.trainer)

    def test_dataloader(self) -> "_OneAtATime":
        if not self.videos["test"]:
            raise InputError(
                f"{self.dataset.source} has no test videos. Add some to its test split."
            )
        return _OneAtATime(self.videos["test"], self.trainer)

    def predict_dataloader(self) -> "_OneAtATime":
        return self.test_dataloader()

    def transfer_batch_to_device(self, batch: Any, *_: object, **__: object) -> Any:
        return batch

    def teardown(self, stage: str) -> None:
        if stage == "fit" and self._rows:
            self._rows.close()
            self._rows = None

    @property
    def training_videos(self) -> list[SegmentedVideo]:
        return [*self.videos["train"], *self.marked]

    @property
    def bags(self) -> list[Bag]:
        return bags_of(self.training_videos, self.divides, self.settings.frame_labels)

    def fold(self, videos: Sequence[SegmentedVideo]) -> Self:
        """Give a copy that trains on these videos alone, and validates on none."""
        fold = copy(self)
        fold.videos, fold.marked = {"train": [*videos], "val": []}, []
        return fold

    def _load_first(self, trainer: Trainer | None, test: bool) -> None:
        settings, cache_dir = self.settings, Path(self.settings.cache_dir).expanduser()
        resources = (
            resources_for(trainer, settings)
            if trainer
            else Resources(cache_dir, settings.extraction, [default_device()])
        )
        listed = read_dataset(settings.dataset, cache_dir, settings.fps)
        marks = read_marks(settings.marks, settings.false_alarms)
        planned = with_splits(listed, 0, settings.validation)  # This refuses a second val split.
        self.dataset = dataset = with_splits(listed, 0, 0)
        check_classes(planned.videos, dataset.source, not settings.has_memory)
        self.source = source = FeatureSource.of(
            dataset,
            settings.dataset,
            resources,
            lambda: build_extractor(settings, resources, dataset),
        )
        # Precomputed features are checked as one set, and marks keep whole groups out of the test.
        test = test or bool(marks) or not source.extractor or not listed.is_split
        loaded = source.load(dataset, [v for v in dataset.videos if test or v.split != "test"])
        self.pooled_rows, self.feature_layout = pooled_to(loaded), source.layout_of(loaded)
        self.is_out_of_fold &= has_few_videos(listed, settings)
        self.dataset, loaded = split_loaded(listed, loaded, settings, self.is_out_of_fold)
        train, val, tested = ([v for v in loaded if v.video.split == s] for s in get_args(Split))
        self.marks = marked_stretches(marks, source, train, self._given_fps)
        # A few anomalies alone would teach the network less than its memory knows without them.
        has_anomalies = any(item.video.anomalous for item in train)
        marked = [own.as_video() for own in self.marks if has_anomalies or not own.is_anomalous]
        train, self.marked = self._prepared(train), self._prepared(marked)
        if settings.frame_labels:
            if not any(item.video.intervals for item in train):
                raise InputError(
                    f"frame_labels=true needs training videos with intervals, and {dataset.source} "
                    "has none. Add them, or leave the setting out."
                )
            self.notices.append(
                "Training has used frame labels, which the paper's protocol does not."
            )
        # Again, after any skip.
        check_classes([item.video for item in train], dataset.source, not settings.has_memory)
        self.fps = settings.fps or settings.dataset.fps or _usual_rate(train, source)
        if (part := sound_part(source.specs)) is not None:
            filled, self.mean_sound = with_borrowed_sound([*train, *self.marked], part)
            train, self.marked = filled[: len(train)], filled[len(train) :]
        if background_tells_labels(train):
            log.warning(_BACKGROUND_WARNING)
            self.notices.append(_BACKGROUND_WARNING)
        self._has_split, self.leaked = listed.is_split, leaked_videos(self.marks, loaded)
        self.fingerprints = [item.fingerprint() for item in train]
        val = without_training_videos(val, self.fingerprints + self.leaked, "validation")
        if (val or settings.validation) and len({item.video.anomalous for item in val}) < 2:
            log.warning("The validation videos lack a class, so there is no val/video_auc.")
        self.videos = {"train": train, "val": val}
        if test:
            self._keep_test(tested)

    @property
    def _given_fps(self) -> float:
        return self.settings.fps or self.settings.dataset.fps or DEFAULT_FPS

    def _prepared(self, videos: Sequence[SegmentedVideo]) -> list[SegmentedVideo]:
        """Give videos to train on their timelines, and leave out any that show nothing."""
        videos = with_timelines(videos, self._given_fps, self.source.resources)
        for item in (item for item in videos if not item.scored_runs()):
            log.warning(
                f"{item.video.path} is blank or frozen throughout, so it is not trained on."
            )
        return [item for item in videos if item.scored_runs()]

    def _keep_test(self, videos: Sequence[SegmentedVideo]) -> None:
        seen = self.fingerprints + [item.fingerprint() for item in self.videos["val"]]
        self.videos["test"] = without_training_videos(
            videos, self.leaked + seen * (not self._has_split)
        )


@dataclass
class _OneAtATime:
    """Each rank gets as many batches as the others, so its last may be empty."""

    videos: Sequence[SegmentedVideo]
    trainer: Trainer | None

    def __len__(self) -> int:
        return math.ceil(len(self.videos) / (self.trainer.world_size if self.trainer else 1))

    def __iter__(self) -> Iterator[Sequence[SegmentedVideo]]:
        rank, ranks = (
            (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        )
        return (self.videos[n * ranks + rank :][:1] for n in range(len(self)))


def _unscaled(rows: Tensor, _: int) -> Tensor:
    return rows


def _usual_rate(videos: Sequence[SegmentedVideo], source: FeatureSource) -> float:
    """Give the median frame rate. Videos without timestamps keep the rate of their reading."""
    timelines = [item.timeline for item in videos if item.timeline]
    if source.extractor and not all(own.is_stamped for own in timelines):
        return source.extractor.sampling.fps
    if not all(item.video.path.is_file() and is_video(item.video.path) for item in videos):
        return DEFAULT_FPS
    return round(statistics.median_low(own.fps for own in timelines), 3)


def refuse_options(names: Collection[str], owner: str) -> None:
    """Refuse settings that would have no effect where they were given."""
    if known := sorted(Settings.model_fields.keys() & {*names}):
        raise InputError(f"Give {' and '.join(known)} to {owner}.")
