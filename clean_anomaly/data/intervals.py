"""Checks of the test videos' frame labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.tables import Line
from clean_anomaly.data.video import FRAME_TOLERANCE, HasFrameCount, Interval, Video
from clean_anomaly.errors import ProblemHandler, refuse
from clean_anomaly.media.clips import SEGMENT_FRAMES

T = TypeVar("T", bound=HasFrameCount)


def checked_intervals(
    line: Line, anomalous: bool, pairs: Sequence[Interval]
) -> tuple[Interval, ...]:
    """Reject a line whose intervals are empty, reversed or on a normal video."""
    if pairs and not anomalous:
        raise line.error("a normal video has anomalous intervals. Correct the one or the other.")
    if any(not 0 <= start < end for start, end in pairs):
        raise line.error("an interval must start inside the video and before its end. Correct it.")
    return tuple(pairs)


def labelled(
    videos: Sequence[Video],
    frame_labels: Path | None,
    skip: bool = False,
    report: ProblemHandler = refuse,
) -> list[Video]:
    """Reject or skip anomalous test videos without intervals, if the dataset has frame labels."""
    problems = {
        video.name: f"{video.name} is an anomalous test video, but has no anomalous frame."
        for video in videos
        if frame_labels and video.split == "test" and video.anomalous and not video.intervals
    }
    kept = [video for video in videos if video.name not in problems]
    hint = f"Add the frame labels to {frame_labels}"
    refuse_or_skip([*problems.values()], skip, report, hint, left=len(kept))
    return kept if skip else [*videos]


def in_range(
    videos: Sequence[T],
    frame_labels: Path | None,
    skip: bool = False,
    report: ProblemHandler = refuse,
    scores_all: bool = False,
) -> list[T]:
    """Reject or skip scored videos whose intervals run further past their end than is tolerated."""
    problems = [
        (scores_all or item.video.split != "train") and _out_of_range(item) for item in videos
    ]
    kept = [item for item, problem in zip(videos, problems, strict=True) if not problem]
    hint = f"Correct {frame_labels}, use the copy of the video that it describes"
    refuse_or_skip([problem for problem in problems if problem], skip, report, hint, left=len(kept))
    return kept if skip else [*videos]


def harmless_overruns(videos: Sequence[HasFrameCount], scores_all: bool = False) -> list[str]:
    """Describe overruns that do no harm: small ones, and any in videos that are not scored."""
    return [
        overrun
        for item in videos
        if (overrun := _overrun(item, 0))
        and not ((scores_all or item.video.split != "train") and _out_of_range(item))
    ]


def _out_of_range(item: HasFrameCount) -> str | None:
    intervals = item.video.intervals
    if intervals and min(start for start, _ in intervals) >= item.frames:
        return f"{item.video.name} has no anomalous frame: it ends at frame {item.frames:,}."
    # A length inferred from feature rows can be short by two clips that the extractor dropped.
    return _overrun(item, FRAME_TOLERANCE + (0 if item.video.frames else 2 * SEGMENT_FRAMES))


def _overrun(item: HasFrameCount, slack: int) -> str | None:
    last = max((end for _, end in item.video.intervals), default=0)
    if last <= item.frames + slack:
        return None
    return f"{item.video.name} has {item.frames:,} frames, but an interval ends at {last:,}."
