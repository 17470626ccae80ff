"""An anomaly model behind a `Detector`: segments to features to scores."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from clean_anomaly.backbones.base import Backbone
from clean_anomaly.backbones.registry import backbones_of
from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.splits import videos_to_test
from clean_anomaly.data.unlabelled import features_in, holds_only_features, videos_in
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.encoder import parallel_batches
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.features.files import Features
from clean_anomaly.features.precomputed import load_alone
from clean_anomaly.features.preparation import Sampling
from clean_anomaly.features.repeats import without_training_videos
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.scenes import is_new_scene
from clean_anomaly.features.segments import (
    SegmentedVideo,
    fits_unpooled,
    pooled_edges,
    segment_count,
    unpooled_edges,
)
from clean_anomaly.features.sizes import check_sizes
from clean_anomaly.features.sound import sound_part, with_mean_sound
from clean_anomaly.features.source import FeatureSource
from clean_anomaly.features.timing import with_timelines
from clean_anomaly.inference.backend import Outcome, Spread, as_frames, in_this_process
from clean_anomaly.inference.held_out import HeldOutRun, calibrated
from clean_anomaly.inference.model_file import ModelInfo, save_model
from clean_anomaly.inference.scoring import Output, network_output
from clean_anomaly.media.clips import timed_frames
from clean_anomaly.media.timeline import Timeline, TimelineBuilder
from clean_anomaly.system.limits import MAX_CROPS
from clean_anomaly.system.progress import progress

log = logging.getLogger(__name__)

_IN_MEMORY = Video("array", Path("array"), anomalous=False)


class _OutOfFold(SegmentedVideo):
    pass


@dataclass(eq=False)
class AnomalyBackend:
    """A network, and the backbones that make its features.

    Attributes:
        weights: Where a backbone's weights are now, by its name, if they have moved.
        backbones: Those that are built already.
        pooled: Whether a feature file's rows are equal shares of its video. With `None` they are
            if it has as many as the pooled files that the model was trained on.
    """

    network: Scorer
    info: ModelInfo
    resources: Resources
    weights: Mapping[str, str | Path] = field(default_factory=dict)
    backbones: Sequence[Backbone] = ()
    pooled: bool | None = None

    event_name: ClassVar[str] = "event"
    runs: ClassVar[int] = 0

    @property
    def alarms(self) -> Alarms:
        return self.info.alarms

    @property
    def note(self) -> str:
        return str(self.alarms)

    @cached_property
    def extractor(self) -> Extractor:
        if not self.info.backbones:
            kinds = " and ".join(self.info.feature_folders)
            raise InputError(
                f"The model was trained on precomputed features ({kinds}), which it cannot make "
                "from video. Give it such features, or train a model on videos."
            )
        specs, cache_dir = self.info.backbones, self.resources.cache_dir
        backbones = backbones_of(specs, cache_dir, self.weights, self.backbones)
        return Extractor(backbones, self.resources, Sampling(self.info.sample_fps, self.info.fps))

    def open(self, places: Sequence[Path]) -> Outcome[SegmentedVideo]:
        if self.info.backbones and not all(map(holds_only_features, places)):
            listed, problems = videos_in(places)
            videos = self.extractor.extract(
                listed, report=lambda found, _: problems.extend(found), keep_damaged=True
            )
            return [*map(self.with_sound, videos)], problems
        layout, cache_dir = self.info.feature_layout, self.resources.cache_dir
        listed, folders, problems = features_in(
            places, self.info.feature_folders, layout.join_files
        )
        videos = []
        for video in progress(listed, "Checking features"):
            try:
                rows = self.info.pooled_rows
                item = load_alone(video, folders, cache_dir, rows, self.pooled, layout)
                self._check(video.path, item.features)
                videos.append(item)
            except InputError as error:
                problems.append(str(error))
        return videos, problems

    def open_test(self, dataset: VideoDataset, settings: DatasetSettings) -> list[SegmentedVideo]:
        settings = self.info.feature_layout.completing(settings)
        source = FeatureSource.of(dataset, settings, self.resources, lambda: self.extractor)
        self.check_source(source)
        videos = source.load(dataset, videos_to_test(dataset))
        faults = {item: fault for item in videos if (fault := self._fault(item))}
        videos = [item for item in videos if item not in faults]
        refuse_or_skip([*faults.values()], settings.missing == "skip", left=len(videos))
        unseen = self.info.not_for_testing(dataset.is_split)
        if {item.fingerprint() for item in videos} <= {*unseen}:
            return self.out_of_fold(videos) or without_training_videos(videos, unseen)
        return without_training_videos(videos, unseen)

    def out_of_fold(self, videos: Sequence[SegmentedVideo]) -> list[SegmentedVideo]:
        """Give those that training has tested, in a form for which `score` gives those scores."""
        tested = {run.video for run in self.info.held_out if run.is_tested}
        tested -= {*self.info.marked_videos}
        return [_OutOfFold(**vars(item)) for item in videos if item.fingerprint() in tested]

    def check_source(self, source: FeatureSource) -> None:
        """Refuse features that were made in another way than the model's."""
        if source.specs != self.info.backbones:
            made, given = (
                " and ".join(map(str, specs)) or "precomputed features"
                for specs in (self.info.backbones, source.specs)
            )
            raise InputError(
                f"The model was trained on {made}, but this run uses {given}. "
                "Set backbone, its weights and backbone.crops, or dataset.features, as in training."
            )
        if source.sample_fps != self.info.sample_fps:
            raise InputError(
                f"The model was trained with dataset.sample_fps={self.info.sample_fps}."
            )
        if source.folder_names != self.info.feature_folders:
            log.warning(
                f"The model was trained on features from {self.info.feature_folders}, and these "
                f"are from {source.folder_names}. The results mean something only if both are of "
                "one kind."
            )

    def score(
        self, videos: Sequence[SegmentedVideo], spread: Spread = in_this_process
    ) -> Outcome[ScoredVideo]:
        videos = with_timelines(videos, self.info.fps, self.resources)
        scored, problems = [], []
        for item, output in zip(videos, spread(self.output, videos, "Scoring"), strict=True):
            if not np.isfinite(output.logits).all():
                problems.append(not_numbers(item))
            else:
                scored.append(self._scored(item, output))
        return scored, problems

    def output(self, item: SegmentedVideo) -> Output:
        """For a video that is tested out of fold, only the heat maps come from this network."""
        output = network_output(self.network, self.with_sound(item).features, item.scored_runs())
        for run in self._held_out(item) if isinstance(item, _OutOfFold) else ():
            output.logits[:, run.first : run.first + run.logits.shape[1]] = run.logits
        return output

    def score_array(self, array: np.ndarray, fps: float | None, frames: int | None) -> ScoredVideo:
        if (images := as_frames(array)) is None:
            features = self._checked_features(array)
            edges = self._edges(features.rows, frames)
            timeline = Timeline(edges, edges / (fps or self.info.fps))
            item = SegmentedVideo(_IN_MEMORY, features, edges, timeline)
        else:
            item = self.open_array(images, fps)
        output = network_output(self.network, item.features, item.scored_runs())
        if not np.isfinite(output.logits).all():
            raise InputError("The features have NaN, infinite or too large values.")
        return self._scored(item, output)

    def open_array(self, images: np.ndarray, fps: float | None) -> SegmentedVideo:
        """Extract the features of (frames, height, width, 3) RGB bytes."""
        self.extractor.load_for_clips()
        builder = TimelineBuilder(self.info.sample_fps)
        clips = builder.clips(timed_frames(images, fps or self.info.fps))
        with ThreadPoolExecutor(parallel_batches(self.resources.devices[0])) as threads:
            rows = threads.map(self.extractor.extract_clips, ([clip] for clip in clips))
            crops = np.concatenate([*rows]).transpose(1, 0, 2)
        timeline = builder.timeline()
        return SegmentedVideo(_IN_MEMORY, Features.of(crops), timeline.edges, timeline)

    def save(self, path: Path) -> None:
        save_model(path, self.network, self.info)

    def _scored(self, item: SegmentedVideo, output: Output) -> ScoredVideo:
        assert item.timeline
        info, alarms = self.info, self.alarms
        scores, logits = info.scale.apply(output.logits, item.scored_runs())
        if is_out_of_fold := isinstance(item, _OutOfFold):  # It must not set its own threshold.
            fold = self._held_out(item)[0].fold
            others = [run for run in info.held_out if run.fold != fold]
            alarms = calibrated(replace(alarms, segments=0, curve=[]), others, info.scale)
        return ScoredVideo(
            item.video,
            scores,
            item.timeline,
            alarms.rule,
            logits,
            heatmaps=output.heatmaps,
            is_new_scene=is_new_scene(item.thumbnails, info.scenes),
            is_out_of_fold=is_out_of_fold,
        )

    def _held_out(self, item: SegmentedVideo) -> list[HeldOutRun]:
        fingerprint = item.fingerprint()
        return [run for run in self.info.held_out if run.video == fingerprint]

    def with_sound(self, item: SegmentedVideo) -> SegmentedVideo:
        part, mean = sound_part(self.info.backbones), self.info.mean_sound
        if part is None or mean is None or len(item.features.parts) != len(self.info.backbones):
            return item
        return with_mean_sound(item, part, mean)

    def _checked_features(self, array: np.ndarray) -> Features:
        crops = array[None] if array.ndim == 2 else array
        if (
            crops.ndim != 3
            or not crops.size
            or len(crops) > MAX_CROPS
            or array.dtype.kind not in "fiu"
        ):
            raise InputError(
                f"The array is {array.dtype} of shape {array.shape}. Features are numbers of shape "
                f"(segments, width), or (crops, segments, width) with up to {MAX_CROPS} crops."
            )
        self._check("The array", features := Features.of(crops))
        return features

    def _edges(self, rows: int, frames: int | None) -> np.ndarray:
        layout = self.info.feature_layout
        pooled, step = layout.is_pooled(rows, self.info.pooled_rows, self.pooled), layout.step
        if frames is None and pooled:
            raise InputError(
                f"{rows} pooled rows do not tell a video's length. Give it as frames=."
            )
        frames = frames or rows * step
        if not pooled and fits_unpooled(rows, frames, step) and rows <= segment_count(frames, step):
            return unpooled_edges(rows, frames, step)
        return pooled_edges(rows, frames)

    def _fault(self, item: SegmentedVideo) -> str | None:
        try:
            self._check(item.features.parts[0].source, item.features)
        except InputError as error:
            return str(error)
        return None

    def _check(self, source: Path | str, features: Features) -> None:
        if (width := features.width) != (wanted := self.network.settings["width"]):
            raise InputError(
                f"{source} gives {width:,} values a row, but the model takes {wanted:,}. Use the "
                "features that it was trained on."
            )
        check_sizes(source, features, self.info.feature_sizes)


def not_numbers(item: SegmentedVideo) -> str:
    return (
        f"The scores of {item.video.name} are not numbers. Its features are too large, or "
        "training has diverged and needs a lower training.learning_rate."
    )
