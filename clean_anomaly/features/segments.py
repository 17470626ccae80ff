"""Which frames each row of features stands for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clean_anomaly.data.video import Video
from clean_anomaly.features.files import Features
from clean_anomaly.media.clips import SEGMENT_FRAMES
from clean_anomaly.media.frame_folders import files_of
from clean_anomaly.media.timeline import Run, Timeline
from clean_anomaly.system.hashing import digest, sampled_digest

_MIN_POOLED_ROWS = 32
_MAX_STEP = 1025

Length = tuple[int, int | None]
"""A video's rows, and its frames where they are known."""


@dataclass(frozen=True, eq=False)
class SegmentedVideo:
    """A video with its features. Row `i` covers the frames from `edges[i]` up to `edges[i + 1]`.

    Attributes:
        timeline: `None` until `with_timelines` has been called, for precomputed features.
        frames_per_row: That of precomputed features, or `None` if they are pooled.
    """

    video: Video
    features: Features
    edges: np.ndarray
    timeline: Timeline | None = None
    frames_per_row: int | None = SEGMENT_FRAMES

    @property
    def frames(self) -> int:
        return int(self.edges[-1])

    @property
    def thumbnails(self) -> np.ndarray | None:
        """Tiny pictures, if the video has been decoded and shows anything."""
        return self.timeline.thumbnails if self.timeline and self.timeline.seen_runs() else None

    def scored_runs(self) -> list[Run]:
        return self.timeline.scored_runs() if self.timeline else [(0, self.features.rows)]

    def cut(self, first: int, last: int) -> "SegmentedVideo":
        """Give these segments. They keep their video's `fingerprint`."""
        timeline = self.timeline and self.timeline.cut(first, last)
        edges = self.edges[first : last + 1]
        return replace(
            self, features=self.features.cut(first, last), edges=edges, timeline=timeline
        )

    def fingerprint(self) -> str:
        """Recognise the video again by what its features came from, whatever its name."""
        files = files_of(self.features.parts[0].source)
        return digest(len(files), sampled_digest(files[0]), sampled_digest(files[-1]))


def segment_count(frames: int, step: int = SEGMENT_FRAMES) -> int:
    """Count a video's segments of `step` frames, the short last one included."""
    return -(-frames // step)


def fits_unpooled(rows: int, frames: int, step: int = SEGMENT_FRAMES) -> bool:
    """Allow for extractors that pad the last clip, drop it, or drop one more."""
    return abs(rows - frames // step) <= 1


def unpooled_edges(rows: int, frames: int, step: int = SEGMENT_FRAMES) -> np.ndarray:
    """Give each row `step` frames, and the last one all that are left."""
    return np.append(np.arange(rows) * step, frames)


def pooled_edges(rows: int, frames: int) -> np.ndarray:
    """Share the frames evenly among the rows. With more rows than frames, some get none."""
    return np.arange(rows + 1) * frames // rows


def pooled_to(videos: Sequence[SegmentedVideo]) -> int | None:
    """Give the number of rows that most of the loaded videos are pooled to, if there is one."""
    pooled = [v for v in videos if not v.frames_per_row]
    rows = Counter(v.features.rows for v in pooled if not fits_unpooled(v.features.rows, v.frames))
    return next((count for count, n in rows.items() if 2 * n > rows.total()), None)


def pooled_rows(lengths: Sequence[Length], step: int = SEGMENT_FRAMES) -> int | None:
    """Find the number of rows that a feature set was pooled to, if it was.

    One file cannot show it, since a file of the wrong length looks the same. A set is pooled
    when most videos share a row count that their frames do not explain. Without frame counts,
    a shared count under 32 is taken for short clips of one length.
    """
    counted = [(rows, frames) for rows, frames in lengths if frames]
    if len(counted) > 1:
        odd = Counter(rows for rows, frames in counted if not fits_unpooled(rows, frames, step))
    else:
        odd = Counter(rows for rows, _ in lengths if rows >= _MIN_POOLED_ROWS)
    voters = len(counted if len(counted) > 1 else lengths)
    return next((rows for rows, n in odd.items() if n > max(1, voters / 2)), None)


def fitting_step(lengths: Sequence[Length]) -> int | None:
    """Find the frames a row that fit most videos. Among several, take a power of two."""
    counted = [(rows, frames) for rows, frames in lengths if frames]
    ratio = float(np.median([frames / rows for rows, frames in counted] or [0]))
    steps = range(max(1, int(0.8 * ratio)), min(int(1.25 * ratio) + 2, _MAX_STEP))
    fits = {step: sum(fits_unpooled(*own, step) for own in counted) for step in steps}
    best = max(fits, key=lambda n: (fits[n], n.bit_count() == 1, -abs(n - ratio)), default=None)
    return best if best and 2 * fits[best] > len(counted) else None
