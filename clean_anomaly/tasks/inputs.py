"""From the `dataset` and `backbone` settings to videos with features."""

from dataclasses import dataclass
from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig

from clean_anomaly.backbones.backbone import Backbone
from clean_anomaly.backbones.extraction import extract_features
from clean_anomaly.data.feature_folder import FeatureFolder, feature_places
from clean_anomaly.data.intervals import check_in_range, check_labelled
from clean_anomaly.data.missing import without_missing
from clean_anomaly.data.names import is_feature_file, is_video
from clean_anomaly.data.ready import load_features
from clean_anomaly.data.segments import SegmentedVideo
from clean_anomaly.data.video import Catalog, Video
from clean_anomaly.errors import InputError


@dataclass(frozen=True)
class FeatureSource:
    """Either a backbone, or folders of ready features."""

    backbone: Backbone | None
    folders: list[FeatureFolder]

    @property
    def identity(self) -> str | None:
        return self.backbone.identity if self.backbone else None

    @property
    def folder_names(self) -> list[str]:
        return [folder.place.resolve().name for folder in self.folders]


def read_catalog(cfg: DictConfig) -> Catalog:
    catalog: Catalog = instantiate(cfg.dataset.reader, _convert_="all")
    return catalog


def feature_source(cfg: DictConfig, catalog: Catalog) -> FeatureSource:
    if places := feature_places(cfg.dataset.features):
        return FeatureSource(None, [FeatureFolder.scan(place) for place in places])
    if catalog.videos and all(is_feature_file(video.path) for video in catalog.videos):
        return FeatureSource(None, [FeatureFolder.beside(catalog)])
    if "backbone" not in cfg:
        raise InputError(
            "The paper uses C3D features, which this version does not extract. Set "
            "dataset.features to a folder of ready features, or choose backbone=motion."
        )
    return FeatureSource(instantiate(cfg.backbone), [])


def load_videos(
    cfg: DictConfig, catalog: Catalog, videos: list[Video], source: FeatureSource
) -> list[SegmentedVideo]:
    """Give `videos` their features, and check the frame labels of those in the test split."""
    check_labelled([video for video in videos if video.split == "test"], catalog.frame_labels)
    skip, cache_dir = cfg.dataset.missing == "skip", Path(cfg.cache_dir).expanduser()
    if source.backbone:
        missing = {catalog.source: [video for video in videos if not is_video(video.path)]}
        way_out = "Add the videos, set dataset.features to a folder of ready features"
        videos = without_missing(videos, missing, skip, way_out)
        loaded = extract_features(videos, source.backbone, cache_dir, skip_unreadable=skip)
    else:
        loaded = load_features(
            videos, source.folders, cache_dir, skip_missing=skip, pooled=cfg.dataset.pooled
        )
    check_in_range([item for item in loaded if item.video.split == "test"], catalog.frame_labels)
    return loaded
