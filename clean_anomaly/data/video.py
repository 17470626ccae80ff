"""The records that describe a dataset. Frames count from 0, and a range excludes its end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Split = Literal["train", "val", "test"]
Interval = tuple[int, int]

FRAME_TOLERANCE = 2
"""Tolerance, in frames, between a published interval or frame count and the actual video."""


@dataclass(frozen=True)
class Video:
    """One video of a dataset.

    >>> Video("fall", Path("gate/fall.mp4"), anomalous=True, intervals=((60, 180),)).name
    'fall'

    Attributes:
        name: The file name without extensions, plus enough parent folders to make it unique.
        path: Where the video is, or would be. It need not exist when features are given.
        anomalous: The video-level label.
        split: `None` where the dataset leaves the split to `hold_out`.
        frames: The true length, where it is known.
        intervals: The anomalous frames. The anomaly detector trains on them only on request.
        group: Videos of the same group always go into the same split.
        shots: The frame range of each shot, if the dataset lists them.
        kind: The anomaly class. Used only for reporting.
        files: Its crops and streams, if the dataset lists feature files and `path` stands for them.
    """

    name: str
    path: Path
    anomalous: bool
    split: Split | None = None
    frames: int | None = None
    intervals: tuple[Interval, ...] = ()
    group: str | None = None
    shots: tuple[Interval, ...] = ()
    kind: str | None = None
    files: tuple[Path, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class VideoDataset:
    """A dataset's videos. A reader of your own returns one.

    >>> videos = [Video("calm", Path("calm.mp4"), False), Video("fall", Path("fall.mp4"), True)]
    >>> VideoDataset(videos, source=Path(".")).is_split
    False

    Attributes:
        source: The folder or manifest that they were read from.
        frame_labels: The file or folder that gives the intervals, or `None` if there are none.
        edited: Whether they are movies, so that even a short one may hold cuts.
        fps: The frame rate that the intervals assume, if any.
        changed_lists: The list files of a public dataset that differ from the published versions.
    """

    videos: list[Video]
    source: Path
    frame_labels: Path | None = None
    edited: bool = False
    fps: float | None = None
    changed_lists: tuple[Path, ...] = ()

    @property
    def is_split(self) -> bool:
        return any(video.split for video in self.videos)


class HasFrameCount(Protocol):
    """A video with a known frame count, such as one that has features or scores."""

    @property
    def video(self) -> Video: ...

    @property
    def frames(self) -> int: ...
