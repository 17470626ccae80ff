"""How precomputed features are stored. A model keeps this, so that it reads new files alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.features.files import FeatureArray
from clean_anomaly.features.segments import SegmentedVideo, fits_unpooled, fitting_step, pooled_to
from clean_anomaly.media.clips import SEGMENT_FRAMES
from clean_anomaly.system.limits import MAX_CROPS

_USUAL_CROPS = (1, 5, 10)


@dataclass(frozen=True)
class FeatureLayout:
    """The `dataset` settings of these names, as they were given or found.

    Attributes:
        frames_per_row: `None` if every file is pooled, to any number of rows.
        crops: The most crops that a video had.
    """

    frames_per_row: int | None = SEGMENT_FRAMES
    join_files: bool | None = False
    crops_first: bool | None = None
    crops: int | None = None

    @classmethod
    def of(cls, videos: Sequence[SegmentedVideo], joins_files: bool = False) -> Self:
        steps = [item.frames_per_row for item in videos if item.frames_per_row]
        if steps or pooled_to(videos):
            step: int | None = max(steps, default=SEGMENT_FRAMES)
        else:  # They were called pooled, but may only have another number of frames a row.
            step = fitting_step([(item.features.rows, item.frames) for item in videos])
        parts = [part for item in videos for part in item.features.parts]
        orders = Counter(
            axes[0] == part.crops
            for part in parts
            if (axes := part.stored_axes) and axes[0] != axes[1] and part.crops > 1
        )
        crops = max(part.crops for part in parts)
        order = orders.most_common(1)[0][0] if orders else None
        return cls(step, None if joins_files or crops > 1 else False, order, crops)

    @property
    def step(self) -> int:
        return self.frames_per_row or SEGMENT_FRAMES

    def changed(self, settings: DatasetSettings) -> Self:
        """Take over the settings that are given."""
        names = ("frames_per_row", "join_files", "crops_first")
        return replace(self, **{n: own for n in names if (own := getattr(settings, n)) is not None})

    def completing(self, settings: DatasetSettings) -> DatasetSettings:
        """Fill in the settings for rows that are not given."""
        own = self.changed(settings)
        pooled = True if settings.pooled is None and not own.frames_per_row else settings.pooled
        return settings.model_copy(update={"frames_per_row": own.frames_per_row, "pooled": pooled})

    def is_pooled(self, rows: int, pooled_rows: int | None, given: bool | None) -> bool:
        return rows == pooled_rows or not self.frames_per_row if given is None else given

    def ordered(self, array: FeatureArray, frames: int | None) -> FeatureArray:
        """Tell a new file's crops from its rows."""
        if (axes := array.stored_axes) and axes.count(self.crops) == 1:
            return array.ordered(axes[0] == self.crops)
        found = crops_come_first([(array, frames)], self.step)
        return array.ordered(bool(found if self.crops_first is None else self.crops_first))


def crops_come_first(arrays: Sequence[tuple[FeatureArray, int | None]], step: int) -> bool | None:
    """Tell whether arrays of videos with these frames have their crops on the first axis.

    The first test that the two axes differ in decides. That of the crops is at most 10 long, is as
    long in every file, leaves rows that fit the frames, and is 1, 5 or 10 long.
    """
    shapes = [(axes, frames) for array, frames in arrays if (axes := array.stored_axes)]

    def evidence(axis: int) -> tuple[int, ...]:
        sizes = [axes[axis] for axes, _ in shapes]
        return (
            sum(size <= MAX_CROPS for size in sizes),
            -len({*sizes}),
            sum(fits_unpooled(axes[1 - axis], frames, step) for axes, frames in shapes if frames),
            sum(size in _USUAL_CROPS for size in sizes),
        )

    if all(axes == (1, 1) for axes, _ in shapes):
        return False
    return None if evidence(0) == evidence(1) else evidence(0) > evidence(1)
