"""Thumbnails of score peaks, limited in number so that the report page stays fast."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial

from clean_anomaly.data.names import is_video
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.pool import DecodeJob, DecoderPool
from clean_anomaly.media.stills import Moment, read_stills

log = logging.getLogger(__name__)

MAX_THUMBNAILS = 400
_THUMBNAIL_SIDE = 192


def peak_thumbnails(
    videos: Sequence[ScoredVideo], decoders: DecoderPool
) -> dict[ScoredVideo, dict[int, bytes]]:
    """Return each video's JPEGs by segment.

    Only `MAX_THUMBNAILS` are made: first every video's top event, then every second-highest event,
    and so on. Videos without events come last.
    """
    wanted = []
    for item in (item for item in videos if is_video(item.video.path)):
        spans = [notice.span for notice in item.notices]
        peaks = [item.peak_of(*span) for span in spans or [(0, len(item.scores))]]
        for place, peak in enumerate(sorted(peaks, key=item.scores.__getitem__, reverse=True)):
            wanted.append(((not spans, place, -item.scores[peak]), item, peak))

    chosen: dict[ScoredVideo, list[int]] = {item: [] for item in videos}
    for _, item, peak in sorted(wanted, key=lambda entry: entry[0])[:MAX_THUMBNAILS]:
        chosen[item].append(peak)
    return read_pictures(chosen, decoders, _THUMBNAIL_SIDE)


def read_pictures(
    segments: Mapping[ScoredVideo, Sequence[int]], decoders: DecoderPool, side: int
) -> dict[ScoredVideo, dict[int, bytes]]:
    """Return a JPEG of the middle of each of a video's `segments`, at most `side` pixels wide."""
    pictures: dict[ScoredVideo, dict[int, bytes]] = {item: {} for item in segments}
    jobs = []
    for item, own in segments.items():
        frames = {segment: middle_frame(item, segment) for segment in own}
        moments = {
            n: Moment(frame, item.timeline.origin_s + item.time_of(frame))
            for n, frame in frames.items()
        }
        if moments and is_video(item.video.path):
            reader = partial(read_stills, moments=moments, side=side)
            jobs.append(DecodeJob(item.video.path, reader, pictures[item].update))
    for cause in decoders.run(jobs).values():
        log.warning(f"{cause} Its pictures are left out.")
    return pictures


def middle_frame(item: ScoredVideo, segment: int) -> int:
    return int(item.edges[segment : segment + 2].mean())
