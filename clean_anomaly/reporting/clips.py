"""Which stretch of video an event's clip shows, and the clips of scored files."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from clean_anomaly.config.command import ClipSettings
from clean_anomaly.data.names import is_video
from clean_anomaly.events.rule import Event
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.excerpts import cut_excerpts
from clean_anomaly.media.mp4 import Window
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.media.worker import WorkerProcess
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.system.atomic import remove_leftovers
from clean_anomaly.system.hashing import digest
from clean_anomaly.system.slugs import slug

PART_S = 60
LONGEST_PART_S = 70  # So that no last part is tiny.


class SavedClip(NamedTuple):
    """A file's place in the run's folder, and the time of the video that it covers."""

    url: str
    start_s: float
    end_s: float


EventClips = Mapping[tuple[ScoredVideo, tuple[int, int]], Sequence[SavedClip]]
"""The parts of each event's clip, by its video and its span."""


def clip_window(event: Event, settings: ClipSettings) -> Window:
    """A camera fault can last for hours and shows nothing, so its clip shows how it began."""
    end_s = event.end_s if event.kind == "anomaly" else event.start_s
    return Window(max(event.start_s - settings.before_s, 0), end_s + settings.after_s)


def in_parts(window: Window) -> list[Window]:
    (start_s, end_s), parts = window, []
    while end_s - start_s > LONGEST_PART_S:
        parts.append(Window(start_s, start_s := start_s + PART_S))
    return [*parts, Window(start_s, end_s)]


def event_id(item: ScoredVideo, event: Event) -> str:
    """The hash keeps apart the clips of runs that share a folder."""
    own = digest(os.path.abspath(item.video.path), event.start_s, event.end_s)[:4]
    return f"{slug(item.video.name)}_{event.start_s:06.0f}s_{own}"


def save_clips(
    store: ClipStore, videos: Sequence[ScoredVideo], decoders: DecoderPool
) -> EventClips:
    """The videos with the highest scores come first, in case the budget ends."""
    ranked = [item for item in videos if item.notices and is_video(item.video.path)]
    ranked.sort(key=lambda item: -item.scores.max())
    saved = decoders.map(partial(_save, store), ranked) if store.is_open else []
    return {key: parts for own in saved for key, parts in own.items()}


def _save(store: ClipStore, worker: WorkerProcess, item: ScoredVideo) -> EventClips:
    timeline, wanted, spans = item.timeline, dict[Path, Window](), {}
    for notice in item.notices:
        window, run = clip_window(notice.event, store.settings), notice.span[0]
        first, last = next(own for own in timeline.runs() if own[0] <= run < own[1])
        start_s, end_s = float(timeline.seconds[first]), float(timeline.ends[last - 1])
        window = Window(max(window.start_s, start_s), min(window.end_s, end_s))  # Within its gaps.
        for number, part in enumerate(in_parts(window), start=1):
            file = store.clip(event_id(item, notice.event), number)
            wanted[file], spans[file] = part, notice.span
    origin_s = None if timeline.gaps else timeline.origin_s
    cut = partial(cut_excerpts, wanted=wanted, origin_s=origin_s, fps=timeline.fps)
    saved: dict[tuple[ScoredVideo, tuple[int, int]], list[SavedClip]] = {}
    if not store.is_open:
        return saved
    left = {file for file in wanted if not file.exists()}
    with store.writing(item.video.path), closing(worker.run(cut, item.video.path)) as written:
        for file, covered in filter(None, written):
            if not store.keep(file):
                break
            left.discard(file)
            saved.setdefault((item, spans[file]), []).append(SavedClip(store.url(file), *covered))
    for file in left:  # The worker runs ahead, and may have been stopped in mid-file.
        file.unlink(missing_ok=True)
        remove_leftovers(file)
    return {key: sorted(parts, key=lambda part: part.start_s) for key, parts in saved.items()}
