"""Where a dataset's features come from, and loading its videos with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from clean_anomaly.backbones.base import BackboneSpec
from clean_anomaly.backbones.registry import build_backbones
from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.config.settings import Settings
from clean_anomaly.data.feature_folder import FeatureFolder, as_paths
from clean_anomaly.data.intervals import in_range, labelled
from clean_anomaly.data.missing import without_missing
from clean_anomaly.data.names import is_feature_file, is_video
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.errors import ProblemHandler, refuse
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.features.layout import FeatureLayout
from clean_anomaly.features.precomputed import load_features
from clean_anomaly.features.preparation import Sampling
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.media.clock import usual_rate


@dataclass(frozen=True)
class FeatureSource:
    """Either an extractor, or folders of precomputed features."""

    settings: DatasetSettings
    resources: Resources
    extractor: Extractor | None
    folders: Sequence[FeatureFolder] = ()

    @classmethod
    def of(
        cls,
        dataset: VideoDataset,
        settings: DatasetSettings,
        resources: Resources,
        extractor: Callable[[], Extractor],
        report: ProblemHandler = refuse,
    ) -> Self:
        """Use the dataset's precomputed features. `extractor` is called only if it has none."""
        if places := as_paths(settings.features):
            folders = [FeatureFolder.scan(p, settings.join_files, dataset.videos) for p in places]
            for folder in folders:
                folder.report(dataset)
            return cls(settings, resources, None, folders)
        if dataset.videos and all(is_feature_file(video.path) for video in dataset.videos):
            return cls(settings, resources, None, [FeatureFolder.beside(dataset)])
        if not any(is_video(video.path) for video in dataset.videos):
            _present(dataset, dataset.videos, settings, report)  # Before weights are downloaded.
        return cls(settings, resources, extractor())

    @property
    def specs(self) -> list[BackboneSpec]:
        return self.extractor.specs if self.extractor else []

    @property
    def sample_fps(self) -> float | None:
        return self.extractor.sampling.sample_fps if self.extractor else None

    @property
    def folder_names(self) -> list[str]:
        return [folder.place.resolve().name for folder in self.folders]

    def load(
        self, dataset: VideoDataset, videos: Sequence[Video], report: ProblemHandler = refuse
    ) -> list[SegmentedVideo]:
        """Give `videos` their features, and check the frame labels of those that are scored."""
        labels, skip = dataset.frame_labels, self.settings.missing == "skip"
        videos = labelled(videos, labels, skip, report)
        if self.extractor:
            loaded = self.extractor.extract(
                _present(dataset, videos, self.settings, report), skip, report
            )
        else:
            loaded = load_features(
                videos,
                self.folders,
                self.resources,
                skip_missing=skip,
                pooled=self.settings.pooled,
                frames_per_row=self.settings.frames_per_row,
                crops_first=self.settings.crops_first,
                report=report,
            )
        return in_range(loaded, labels, skip, report)

    def layout_of(self, videos: Sequence[SegmentedVideo]) -> FeatureLayout:
        """Describe the precomputed features of videos that `load` has given."""
        if self.extractor or not videos:
            return FeatureLayout()
        joins = any(folder.joins_endings for folder in self.folders)
        return FeatureLayout.of(videos, joins).changed(self.settings)


def sampling_of(settings: Settings, dataset: VideoDataset) -> Sampling:
    fps = settings.fps or settings.dataset.fps or usual_rate([v.path for v in dataset.videos])
    return Sampling(settings.dataset.sample_fps, fps)


def build_extractor(settings: Settings, resources: Resources, dataset: VideoDataset) -> Extractor:
    backbones = build_backbones(settings.backbone, resources.cache_dir)
    return Extractor(backbones, resources, sampling_of(settings, dataset))


def _present(
    dataset: VideoDataset,
    videos: Sequence[Video],
    settings: DatasetSettings,
    report: ProblemHandler,
) -> list[Video]:
    missing = {dataset.source: [video for video in videos if not is_video(video.path)]}
    hint = "Add the videos, set dataset.features to a folder of precomputed features"
    return without_missing(videos, missing, settings.missing == "skip", hint, report)
