"""Events as text, and shots as MediaEval's run files."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np

from clean_anomaly.events.rule import Notice
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.scenes import NEW_SCENE
from clean_anomaly.media.blind import Sight
from clean_anomaly.media.frames import time_text
from clean_anomaly.system.atomic import atomic_write

_FAULTS = {
    "blank": "the picture is blank or covered",
    "frozen": "the picture is frozen",
    "lost": "the connection is lost",
}


def write_etfs(folder: Path, videos: Sequence[ScoredVideo], runs: int) -> None:
    """Write a run file for each of a violence model's `runs`."""
    for run in range(runs):
        with atomic_write(folder / f"run{run + 1}.etf") as partial:
            lines = [line for item in videos for line in _etf_lines(item, run)]
            partial.write_text("".join(lines), encoding="utf-8", newline="\n")


def _etf_lines(item: ScoredVideo, run: int) -> Iterator[str]:
    assert item.runs is not None
    name = item.video.name + item.video.path.suffix * item.video.path.is_file()
    source = re.sub(r"[\s%]", lambda match: quote(match[0]), name)  # Spaces separate fields.
    for (start, end), score in zip(pairwise(item.seconds.round(3)), item.runs[run], strict=True):
        decision = "t" if score > item.rule.threshold else "f"
        digits = np.format_float_positional(score, trim="0")
        yield f"{source} 1 {start:.3f} {end - start:.3f} event - violence {digits} {decision}\n"


def list_events(videos: Sequence[ScoredVideo], kind: str) -> str:
    lines = []
    for item in videos:
        count, faults = len(item.anomalies), len(item.notices) - len(item.anomalies)
        beside = f", {faults} camera fault{'s' * (faults != 1)}" * bool(faults)
        lines.append(f"{item.video.name}: {count or 'no'} {kind}{'s' * (count != 1)}{beside}")
        for notice in item.notices:
            event = notice.event
            what = fault_text(fault_cause(item, notice)) or f"{event.peak_score:.2f}"
            lines.append(f"  {time_text(event.start_s)} to {time_text(event.end_s)}   {what}")
        lines += [f"  {remark}" for remark in remarks(item)]
    return "\n".join(lines)


def fault_cause(item: ScoredVideo, notice: Notice) -> str | None:
    if notice.event.kind != "camera_fault" or item.timeline.sight is None:
        return None
    return Sight(item.timeline.sight[notice.span[0]]).name.lower()


def fault_text(cause: str | None) -> str | None:
    return cause and f"Camera fault: {_FAULTS[cause]}"


def remarks(item: ScoredVideo) -> list[str]:
    """Say where the video has gaps, and whether the model knows its scene."""
    return [f"Gap: {gap}." for gap in item.gaps] + [f"This is {NEW_SCENE}"] * item.is_new_scene
