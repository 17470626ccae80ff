"""Scores that other code has made, spread over the true frames of a dataset's test videos."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.frame_counts import with_lengths
from clean_anomaly.data.intervals import labelled
from clean_anomaly.data.missing import refuse_or_skip, without_missing
from clean_anomaly.data.names import NameIndex, listed_path
from clean_anomaly.data.splits import videos_to_test
from clean_anomaly.data.tables import Line, read_table
from clean_anomaly.data.video import FRAME_TOLERANCE, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import (
    fits_unpooled,
    pooled_edges,
    pooled_rows,
    segment_count,
    unpooled_edges,
)
from clean_anomaly.features.timing import read_timelines
from clean_anomaly.media.clips import SEGMENT_FRAMES
from clean_anomaly.system.array_files import read_array

_TAIL = 2 * SEGMENT_FRAMES  # Extractors pad a video's last clip, drop it, or drop one more.

Spans = tuple[np.ndarray, np.ndarray]
"""A video's values, and the frames at their edges."""


def read_scores(
    place: Path, dataset: VideoDataset, settings: DatasetSettings, resources: Resources
) -> dict[Video, Spans]:
    """Read a `scores.csv`, or a folder with an array for each video. Any finite values will do."""
    if not place.exists():
        raise InputError(
            f"{place} does not exist. Set scores to a scores.csv or a folder of arrays."
        )
    videos, skip = videos_to_test(dataset), settings.missing == "skip"
    found: Mapping[Video, Any] = (
        _read_arrays(place, dataset, settings) if place.is_dir() else _read_rows(place, videos)
    )
    absent = {place: [video for video in videos if video not in found]}
    videos = without_missing(videos, absent, skip, "Add their scores")
    videos = labelled(videos, dataset.frame_labels, skip)
    unread = [str(found[video]) for video in videos if isinstance(found[video], InputError)]
    videos = [video for video in videos if not isinstance(found[video], InputError)]
    given = {video.name: found[video] for video in videos}
    videos, problems = with_lengths(videos, resources.decoders)
    step, problems = settings.frames_per_row or SEGMENT_FRAMES, unread + problems
    pooled = _pooled_length(videos, given, settings.pooled, step) if place.is_dir() else None
    spans = {}
    for video in videos:
        try:
            own = given[video.name]
            spans[video] = (
                _from_array(video, own, pooled, step) if place.is_dir() else _from_rows(video, own)
            )
        except InputError as error:
            problems.append(str(error))
    refuse_or_skip(problems, skip, hint="Correct the scores", left=len(spans))
    return spans


def scored_videos(
    spans: Mapping[Video, Spans], rule: EventRule, fps: float, resources: Resources
) -> tuple[list[ScoredVideo], bool]:
    """Give the videos, and whether all values lie from 0 to 1, so that a threshold applies.

    Other values are ranked as they are, and scaled from 0 to 1 only to be drawn.
    """
    low, high = (find(find(values) for values, _ in spans.values()) for find in (min, max))
    if is_unit := low >= 0 and high <= 1:
        low, high = 0, 1
    rule = rule if is_unit else EventRule(1)
    timelines = read_timelines(
        [(video, edges) for video, (_, edges) in spans.items()], fps, resources
    )
    return [
        ScoredVideo(
            video, (values / 2 - low / 2) / (high / 2 - low / 2 or 1), timeline, rule, values
        )
        for (video, (values, _)), timeline in zip(spans.items(), timelines, strict=True)
    ], bool(is_unit)


def _read_arrays(
    place: Path, dataset: VideoDataset, settings: DatasetSettings
) -> dict[Video, np.ndarray | InputError]:
    folder = FeatureFolder.scan(place, settings.join_files, dataset.videos)
    folder.report(dataset)
    found: dict[Video, np.ndarray | InputError] = {}
    for video in filter(folder.has, videos_to_test(dataset)):
        try:
            if len({*map(len, crops := [*map(_read_array, folder.files_of(video))])}) > 1:
                raise InputError(f"The crops of {video.name} in {place} differ in length.")
            found[video] = np.mean(crops, axis=0)
        except InputError as error:
            found[video] = error
    return found


def _read_array(file: Path) -> np.ndarray:
    try:
        values = np.array(read_array(file).squeeze(), ndmin=1).astype(float, casting="same_kind")
    except TypeError as error:
        raise InputError(f"{file} is not an array of numbers ({error}).") from error
    if values.ndim > 1 or not values.size:
        raise InputError(f"{file} has the shape {values.shape}. Give one score a frame or segment.")
    if not np.isfinite(values).all():
        raise InputError(f"{file} has NaN or infinite values.")
    return values


def _pooled_length(
    videos: Sequence[Video], given: Mapping[str, np.ndarray], pooled: bool | None, step: int
) -> Collection[int]:
    """Give the array lengths that stand for equal shares of a video, as for feature files."""
    lengths = [(len(given[video.name]), video.frames) for video in videos]
    if pooled is not None:
        return [length for length, _ in lengths if pooled]
    shared = pooled_rows([own for own in lengths if not _is_by_frame(own[0], own[1] or 0)], step)
    is_shared = 2 * sum(length == shared for length, _ in lengths) > len(lengths)
    return [shared] if shared and is_shared else []


def _is_by_frame(length: int, frames: int) -> bool:
    """Allow for code that repeats each segment's score 16 times, whatever the video's tail."""
    is_repeated = length % SEGMENT_FRAMES == 0 and abs(length - frames) < _TAIL
    return is_repeated or abs(length - frames) <= FRAME_TOLERANCE


def _from_array(
    video: Video, values: np.ndarray, pooled: Collection[int] | None, step: int
) -> Spans:
    length, frames = len(values), video.frames
    if frames is None:
        raise InputError(
            f"The length of {video.name} is not known. Put the videos or a frame_counts.csv "
            "(video,frames) in the dataset's folder."
        )
    if length == 1 or length in (pooled or ()):
        return values, pooled_edges(length, frames)
    if fits_unpooled(length, frames, step):
        rows = min(length, segment_count(frames, step))
        return values[:rows], unpooled_edges(rows, frames, step)
    if _is_by_frame(length, frames):
        return values[:frames], np.append(np.arange(min(length, frames)), frames)
    raise InputError(
        f"{video.name} has {length:,} scores. Its {frames:,} frames need as many, or "
        f"{segment_count(frames, step):,} for segments of {step}. Else set "
        "dataset.frames_per_row, or for equal shares dataset.pooled=true."
    )


def _read_rows(
    file: Path, videos: Sequence[Video]
) -> dict[Video, list[tuple[int, int, float, Line]]]:
    by_name = defaultdict(list)
    for line, row in read_table(file, ["video", "start_frame", "end_frame", "score"]):
        try:
            score = float(row["score"].replace(",", "."))
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise line.error(f"{row['score']!r} is not a finite number. Correct the score.")
        name = re.sub(r"^'(?=[=+\-@])", "", row["video"])  # As this project's own files write it.
        by_name[name].append(
            (line.integer(row["start_frame"]), line.integer(row["end_frame"]), score, line)
        )
    index = NameIndex((listed_path(name), rows) for name, rows in by_name.items())
    found = {video: index.find(video.name, video.path) for video in videos}
    return {video: [row for rows in own for row in rows] for video, own in found.items() if own}


def _from_rows(video: Video, rows: Sequence[tuple[int, int, float, Line]]) -> Spans:
    starts, ends, values, lines = zip(*sorted(rows, key=lambda row: row[:2]), strict=True)
    for start, end, before, line in zip(starts, ends, (0, *ends), lines, strict=False):
        if not before == start < end:
            raise line.error(
                f"{video.name} goes on at frame {before:,}, but this row has {start:,} to {end:,}. "
                "Rows must cover each frame once, count from 0 and exclude their end."
            )
    frames = video.frames or ends[-1]
    if abs(ends[-1] - frames) >= _TAIL:
        raise lines[-1].error(
            f"{video.name} has {frames:,} frames, but its scores end at {ends[-1]:,}."
        )
    kept = np.array(starts) < frames
    return np.array(values)[kept], np.append(np.array(starts)[kept], frames)
