"""Videos whose features were extracted elsewhere: find them, check them, map them to frames."""

import logging
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, get_args

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.frame_counts import with_lengths
from clean_anomaly.data.missing import refuse_or_skip, without_missing
from clean_anomaly.data.video import Split, Video
from clean_anomaly.errors import InputError, ProblemHandler, refuse
from clean_anomaly.features.files import FeatureArray, open_array
from clean_anomaly.features.layout import FeatureLayout, crops_come_first
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.rows import Opened, segment, segment_all
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.media.clips import SEGMENT_FRAMES
from clean_anomaly.system.progress import progress

log = logging.getLogger(__name__)

K = TypeVar("K")
V = TypeVar("V", bound=Hashable)


def load_features(
    videos: Sequence[Video],
    folders: Sequence[FeatureFolder],
    resources: Resources,
    *,
    skip_missing: bool = False,
    pooled: bool | None = None,
    frames_per_row: int | None = None,
    crops_first: bool | None = None,
    report: ProblemHandler = refuse,
) -> list[SegmentedVideo]:
    """Give each video its features from `folders`, joined side by side.

    Args:
        videos: The videos to load.
        folders: One for each kind of feature.
        resources: Keep converted files, and count the frames of videos of unknown length.
        skip_missing: Leave out videos whose features are missing or faulty, instead of refusing.
        pooled, frames_per_row, crops_first: The `dataset` settings.
        report: Where faults go. If it returns, the videos at fault are left out.
    """
    missing = {folder.place: [v for v in videos if not folder.has(v)] for folder in folders}
    found = {
        own.place: own.contents(absent[0]) for own in folders if (absent := missing[own.place])
    }
    videos = without_missing(
        videos, missing, skip_missing, "Add their feature files", report, found
    )

    videos, problems = with_lengths(videos, resources.decoders)
    opened, streams = {}, {}
    for video in progress(videos, "Checking features"):
        try:
            opened[video], streams[video] = _open(video, folders, resources.cache_dir)
        except InputError as error:
            problems.append(str(error))
    for video, (own, usual) in _unlike_the_rest(streams).items():
        problems.append(f"{video.name} has {own or 'one stream'}, but most have {usual or 'one'}.")
        del opened[video]
    step = frames_per_row or SEGMENT_FRAMES
    opened = _with_ordered_axes(opened, crops_first, step)
    odd = _odd_sizes(opened)
    sound = {video: parts for video, parts in opened.items() if video not in odd}
    problems += odd.values()
    refuse_or_skip(problems, skip_missing, report, "Replace these files", left=len(sound))
    return segment_all(sound, pooled, step, skip_missing, report)


def load_alone(
    video: Video,
    folders: Sequence[FeatureFolder],
    cache_dir: Path,
    pooled_to: int | None,
    pooled: bool | None = None,
    layout: FeatureLayout = FeatureLayout(),  # noqa: B008  It is frozen.
) -> SegmentedVideo:
    """Load one video. Unless `pooled` says, it is pooled if it has `pooled_to` rows."""
    for folder in folders:
        if not folder.has(video):
            raise InputError(
                f"{folder.place} has no features of {video.name}. {folder.contents(video)}"
            )
    parts = [layout.ordered(part, video.frames) for part in _open(video, folders, cache_dir)[0]]
    is_pooled = layout.is_pooled(parts[0].rows, pooled_to, pooled)
    if is_pooled and not video.frames:
        raise InputError(
            f"{parts[0].source} is pooled to {parts[0].rows} segments, which do not tell its "
            "length. Put a frame_counts.csv (video,frames) in or above its folder. If each row is "
            f"{layout.step} frames, set dataset.pooled=false."
        )
    if pooled_to and pooled is None and not (is_pooled or video.frames):
        log.warning(
            f"{parts[0].source} is not pooled to {pooled_to} segments as the model's features "
            f"were, so each row counts as {layout.step} frames (dataset.frames_per_row)."
        )
    return segment(video, parts, None if is_pooled else layout.step)


def _open(
    video: Video, folders: Sequence[FeatureFolder], cache_dir: Path
) -> tuple[list[FeatureArray], str]:
    """Give an array for each of the video's streams, and name those that share a folder."""
    kinds = [folder.streams_of(video) for folder in folders]
    names = [name or "plain" for streams in kinds if len(streams) > 1 for name in streams]
    parts = [open_array(files, cache_dir) for streams in kinds for files in streams.values()]
    return parts, f"the streams {' and '.join(names)}" if names else ""


def _with_ordered_axes(opened: Opened, crops_first: bool | None, step: int) -> Opened:
    orders = []
    for kind in zip(*opened.values(), strict=True):
        arrays = [(array, video.frames) for array, video in zip(kind, opened, strict=True)]
        if (
            order := crops_come_first(arrays, step) if crops_first is None else crops_first
        ) is None:
            array = next(array for array in kind if array.stored_axes)
            raise InputError(
                f"{array.source} has the shape {(*(array.stored_axes or ()), array.width)}, and no "
                "file shows which axis holds the crops. Set dataset.crops_first=true for (crops, "
                "segments, width), or false for (segments, crops, width)."
            )
        orders.append(order)
    return {video: [*map(FeatureArray.ordered, parts, orders)] for video, parts in opened.items()}


def _odd_sizes(opened: Opened) -> dict[Video, str]:
    odd = {}
    for kind in zip(*opened.values(), strict=True):
        arrays = dict(zip(opened, kind, strict=True))
        sizes = [("values a row", {video: array.width for video, array in arrays.items()})]
        # Some published sets have ten crops to train on and one to test on.
        for split in get_args(Split):
            sizes.append(
                ("crops", {v: array.crops for v, array in arrays.items() if v.split == split})
            )
        for unit, values in sizes:
            for video, (own, usual) in _unlike_the_rest(values).items():
                source = arrays[video].source
                odd[video] = f"{source} has {own:,} {unit}, but most files have {usual:,}."
    return odd


def _unlike_the_rest(values: Mapping[K, V]) -> dict[K, tuple[V, V]]:
    """Give each value that is not the most common one, beside that."""
    return {
        key: (value, usual)
        for usual, _ in Counter(values.values()).most_common(1)
        for key, value in values.items()
        if value != usual
    }
