"""Videos to features, through a cache."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clean_anomaly.atomic import replacing
from clean_anomaly.backbones.backbone import Backbone
from clean_anomaly.data.features import Features, open_array
from clean_anomaly.data.segments import LATE_FRAMES, SegmentedVideo, unpooled_edges
from clean_anomaly.data.video import Video
from clean_anomaly.digests import digest, stamp
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.media.decode import clips, open_frames
from clean_anomaly.media.files import frame_files
from clean_anomaly.progress import progress

log = logging.getLogger(__name__)


def extract_features(
    videos: Sequence[Video], backbone: Backbone, cache_dir: Path, *, skip_unreadable: bool = False
) -> list[SegmentedVideo]:
    """Give each video a row for every 16 frames, decoding only what the cache lacks.

    A video that cannot be read does not stop the others. All such videos are named at the end.
    """
    extracted, problems = [], []
    for video in progress(videos, "Extracting features"):
        try:
            extracted.append(_extract(video, backbone, cache_dir))
        except InputError as error:
            problems.append(str(error))
    if not (skip_unreadable and extracted):
        refuse(problems, "Replace these videos, or leave them out with dataset.missing=skip.")
    for problem in problems:
        log.warning(f"{problem} It is skipped.")
    return extracted


def _extract(video: Video, backbone: Backbone, cache_dir: Path) -> SegmentedVideo:
    files = frame_files(video.path) if video.path.is_dir() else [video.path]
    key = digest(backbone.identity, [stamp(file) for file in files])
    array_file = cache_dir / "features" / f"{key}.npy"
    count_file = array_file.with_suffix(".frames")
    if not (array_file.exists() and count_file.exists()):
        decoded = open_frames(video.path)
        rows = np.stack([backbone(clip) for clip in clips(decoded.images)])
        with replacing(count_file) as partial:
            partial.write_text(str(decoded.count))
        with replacing(array_file) as partial:
            np.save(partial, rows)
    frames = int(count_file.read_text())
    if video.frames and abs(video.frames - frames) > LATE_FRAMES:
        raise InputError(
            f"{video.path} has {frames:,} frames, but the dataset lists {video.frames:,}."
        )
    array = replace(open_array([array_file], cache_dir), source=video.path)
    features = Features((array,), array.rows)
    return SegmentedVideo(
        replace(video, frames=frames), features, unpooled_edges(array.rows, frames)
    )
