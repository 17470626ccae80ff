"""The timelines of videos whose features came without one."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from clean_anomaly.data.names import is_video
from clean_anomaly.data.video import Video
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.media.clock import timeline_at
from clean_anomaly.media.hashes import file_signature
from clean_anomaly.media.pool import DecodeJob
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.system.checksums import atomic_write_with_checksum, is_intact
from clean_anomaly.system.hashing import digest

log = logging.getLogger(__name__)


def with_timelines(
    videos: Sequence[SegmentedVideo], fps: float, resources: Resources
) -> list[SegmentedVideo]:
    """Give a timeline to each video that has none."""
    lacking = [(item.video, item.edges) for item in videos if not item.timeline]
    found = iter(read_timelines(lacking, fps, resources))
    return [item if item.timeline else replace(item, timeline=next(found)) for item in videos]


def read_timelines(
    videos: Sequence[tuple[Video, np.ndarray]], fps: float, resources: Resources
) -> list[Timeline]:
    """Time each video's edges by its file's timestamps, or by `fps` if it has no such file."""
    timelines, jobs = [Timeline(edges, edges / fps) for _, edges in videos], []

    def take(number: int, memo: Path, timeline: Timeline) -> None:
        timelines[number] = timeline
        # Precomputed features need no folder that can be written.
        with suppress(OSError), atomic_write_with_checksum(memo) as file:
            timeline.save(file)

    for number, (video, edges) in enumerate(videos):
        if is_video(path := video.path) and path.is_file():
            name = digest(file_signature(path), edges.tolist())
            if is_intact(memo := resources.cache_dir / "times" / f"{name}.npz"):
                timelines[number] = Timeline.load(memo)
            else:
                reader = partial(timeline_at, edges=edges)
                jobs.append(DecodeJob(path, reader, partial(take, number, memo)))
    # Beside precomputed features, a video has not been read before.
    for cause in resources.decoders.run(jobs).values():
        log.warning(f"{cause} Its times are taken at {fps:g} frames a second.")
    return timelines
