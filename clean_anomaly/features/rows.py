"""Joins a video's precomputed arrays, and maps their rows to its frames."""

import logging
from collections.abc import Sequence

from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError, ProblemHandler
from clean_anomaly.features.files import FeatureArray, Features
from clean_anomaly.features.segments import (
    SegmentedVideo,
    fits_unpooled,
    fitting_step,
    pooled_edges,
    pooled_rows,
    segment_count,
    unpooled_edges,
)
from clean_anomaly.system.plurals import counted

log = logging.getLogger(__name__)

Opened = dict[Video, list[FeatureArray]]

_TAIL_ROWS = 2  # Two extractors' tails differ by so much.


def segment_all(
    opened: Opened, pooled: bool | None, step: int, skip: bool, report: ProblemHandler
) -> list[SegmentedVideo]:
    """Find out whether the set is pooled, unless `pooled` says. Else a row is `step` frames."""
    lengths = {video: (_rows(parts), video.frames) for video, parts in opened.items()}
    shared_rows = pooled_rows([*lengths.values()], step) if pooled is None else None
    steps = {v: None if pooled or rows == shared_rows else step for v, (rows, _) in lengths.items()}
    if stuck := [video for video in opened if not (video.frames or steps[video])]:
        first = opened[stuck[0]][0]
        problems = [f"{video.name} has pooled features and no frame count." for video in stuck]
        if not skip or len(stuck) == len(opened):
            problems = [
                f"{first.source} looks pooled to {first.rows} segments, so its rows do not tell "
                f"the video's length. No frame count is known for {len(stuck):,} such videos."
            ]
        hint = (
            f"If each row is {step} frames, set dataset.pooled=false. Else put the videos or a "
            "frame_counts.csv (video,frames) in the dataset's folder"
        )
        refuse_or_skip(problems, skip, report, hint, left=len(opened) - len(stuck))
    known = [(rows, frames) for v, (rows, frames) in lengths.items() if frames and steps[v]]
    most_fit = 2 * sum(fits_unpooled(*own, step) for own in known) > len(known)
    segmented, problems = [], []
    for video in (video for video in opened if video.frames or steps[video]):
        try:
            # Training needs only the video's label, so it matters little which frames a row has.
            may_stretch = most_fit and video.split == "train" and not video.intervals
            segmented.append(segment(video, opened[video], steps[video], may_stretch))
        except InputError as error:
            problems.append(str(error))
    if other := not most_fit and fitting_step(known):
        report(problems, f"Most of these files fit dataset.frames_per_row={other}. Set that.")
    else:
        hint = (
            f"These features may come from another copy of the video. If a row is not {step} "
            "frames, set dataset.frames_per_row, or dataset.pooled=true for equal shares.\n"
            "Else replace these files"
        )
        refuse_or_skip(problems, skip, report, hint, left=len(segmented))
    if shared_rows:
        log.info(f"The features are pooled to {shared_rows} segments a video.")
    if uncounted := sum(not item.video.frames for item in segmented):
        log.warning(
            f"There is neither a file nor a frame count for {counted(uncounted, 'video')}, so each "
            f"row counts as {step} frames."
        )
    return segmented


def segment(
    video: Video, parts: Sequence[FeatureArray], step: int | None, may_stretch: bool = False
) -> SegmentedVideo:
    """Give each row `step` frames, or with `None` an equal share.

    Args:
        may_stretch: Whether from half to twice the rows that are due may share the frames evenly.
    """
    rows, longest = _rows(parts), max(parts, key=lambda part: part.rows)
    crops, slack = max(part.crops for part in parts), max(4, longest.rows // 10) if step else 0
    if any(part.rows < longest.rows - slack or part.crops not in (1, crops) for part in parts):
        sizes = (f"{p.source} ({p.rows:,} segments, {p.crops} crops)" for p in parts)
        raise InputError(f"{' and '.join(sizes)} cannot be joined.")
    for part in (part for part in parts if part.rows < rows):
        log.warning(
            f"{part.source} has {part.rows:,} segments, and {longest.source} has {longest.rows:,}. "
            "They are joined, and the last segment of the shorter one is repeated."
        )
    frames = video.frames or rows * (step or 1)
    if not step:
        edges = pooled_edges(rows, frames)
    elif any(fits_unpooled(part.rows, frames, step) for part in parts):
        rows = min(rows, segment_count(frames, step))  # A last row of nothing but padding goes.
        edges = unpooled_edges(rows, frames, step)
    else:
        due = segment_count(frames, step)
        fault = f"{longest.source} has {longest.rows:,} segments, but its {frames:,} frames need "
        fault += f"about {due:,}."
        if not (may_stretch and due / 2 <= rows <= 2 * due):
            raise InputError(fault)
        log.warning(f"{fault} It is trained on, with its segments spread evenly.")
        edges = pooled_edges(rows, frames)
    return SegmentedVideo(video, Features(tuple(parts), rows), edges, frames_per_row=step)


def _rows(parts: Sequence[FeatureArray]) -> int:
    """Count the rows of the longest part, less a tail that another lacks."""
    most = max(part.rows for part in parts)
    return min(part.rows for part in parts if part.rows >= most - _TAIL_ROWS)
