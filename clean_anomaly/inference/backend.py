"""What a `Detector` needs of either paper's model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.resources import Resources
from clean_anomaly.system.progress import progress

T = TypeVar("T")
R = TypeVar("R")

Outcome = tuple[list[T], list[str]]
"""What succeeded, and a message for each video that failed."""


class Spread(Protocol):
    """Does `work` for each item, and gives all results. The ranks of a run may share it."""

    def __call__(self, work: Callable[[T], R], items: Sequence[T], doing: str) -> list[R]: ...


def in_this_process(work: Callable[[T], R], items: Sequence[T], doing: str) -> list[R]:
    return [work(item) for item in progress(items, doing)]


class Backend(Protocol):
    """Opens videos in its own form, and scores those.

    Attributes:
        event_name: What its events are called.
        runs: How many rows of scores it gives beside the main one, as `ScoredVideo.runs`.
    """

    resources: Resources
    event_name: ClassVar[str]
    runs: ClassVar[int]

    @property
    def alarms(self) -> Alarms: ...

    @property
    def note(self) -> str:
        """Say where the threshold comes from."""

    def open(self, places: Sequence[Path]) -> Outcome[Any]:
        """Open all that is in these files and folders."""

    def open_test(self, dataset: VideoDataset, settings: DatasetSettings) -> list[Any]:
        """Open the dataset's test videos, without those that training has seen."""

    def score(self, videos: Sequence[Any], spread: Spread = ...) -> Outcome[ScoredVideo]: ...

    def score_array(self, array: np.ndarray, fps: float | None, frames: int | None) -> ScoredVideo:
        """Score frames or features that are in memory."""

    def save(self, path: Path) -> None: ...


def as_frames(array: np.ndarray) -> np.ndarray | None:
    """Give (frames, height, width, 3) RGB bytes, or `None` if the array holds features."""
    if array.ndim == 3 and array.dtype == np.uint8:
        if array.shape[2] in (3, 4):
            raise InputError(
                f"The shape {array.shape} is that of one picture. Give a video's frames, as "
                "(frames, height, width, 3)."
            )
        array = np.repeat(array[..., None], 3, axis=3)  # They are grey.
    if array.ndim < 4:
        return None
    if array.dtype != np.uint8 or array.shape[3:] != (3,) or not array.size:
        raise InputError(
            f"The frames are {array.dtype} of shape {array.shape}. Give uint8 RGB values of shape "
            "(frames, height, width, 3)."
        )
    return np.ascontiguousarray(array)
