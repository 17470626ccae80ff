"""Handles listed videos that are missing or unreadable."""

import logging
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from clean_anomaly.data.video import Video
from clean_anomaly.errors import ProblemHandler, refuse

log = logging.getLogger(__name__)


def without_missing(
    videos: Sequence[Video],
    missing: Mapping[Path, Sequence[Video]],
    skip: bool,
    hint: str,
    report: ProblemHandler = refuse,
    found: Mapping[Path, str] | None = None,
) -> list[Video]:
    """Skip the videos that are missing from any searched location, or list them in one error.

    Args:
        videos: All videos that the dataset lists.
        missing: For each searched location, the videos that were not found there.
        skip: Whether to go on without them.
        hint: How to supply them.
        report: The handler that receives the error.
        found: What each location holds instead.
    """
    counts = {
        place: f"{place} lacks {len(absent):,} of {len(videos):,} videos"
        for place, absent in missing.items()
        if absent
    }
    listings = {
        place: _listing(missing[place]) + (f"\n{found[place]}" if found else "") for place in counts
    }
    names = {video.name for absent in missing.values() for video in absent}
    present = [video for video in videos if video.name not in names]
    if skip and present:
        for place, count in counts.items():
            log.warning(f"{count}, which are skipped:\n{listings[place]}")
    else:
        report(
            [f"{count}:\n{listings[place]}" for place, count in counts.items()],
            f"{hint}, or leave them out with dataset.missing=skip." if present else f"{hint}.",
        )
    return present


def refuse_or_skip(
    problems: Sequence[str],
    skip: bool,
    report: ProblemHandler = refuse,
    hint: str = "Replace these videos",
    left: int = 1,
) -> None:
    """Report the faults of single videos, or only warn if `skip` is set and some are `left`."""
    if not left:
        report(problems, f"{hint}. There are no other videos to go on with.")
    elif skip:
        for problem in problems:
            log.warning(f"{problem} It is skipped.")
    else:
        report(problems, f"{hint}, or leave them out with dataset.missing=skip.")


def _listing(videos: Sequence[Video]) -> str:
    names = ", ".join(video.name for video in videos)
    lines = textwrap.wrap(names, 98, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(lines), "  ")
