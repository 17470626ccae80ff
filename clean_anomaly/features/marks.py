"""The segments that a reviewer has marked, with their features."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.marks import Mark
from clean_anomaly.data.missing import refuse_or_skip
from clean_anomaly.data.names import is_video
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.features.precomputed import load_alone
from clean_anomaly.features.segments import SegmentedVideo, pooled_to
from clean_anomaly.features.source import FeatureSource
from clean_anomaly.features.timing import with_timelines
from clean_anomaly.system.hashing import sampled_digest
from clean_anomaly.system.plurals import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class MarkedStretch:
    """The segments of a `whole` video whose middle is marked: from `first` up to `last`."""

    mark: Mark
    whole: SegmentedVideo
    first: int
    last: int

    @property
    def is_anomalous(self) -> bool:
        return self.mark.verdict != "false_alarm"

    def as_video(self) -> SegmentedVideo:
        piece = self.whole.cut(self.first, self.last)
        return replace(piece, video=replace(piece.video, anomalous=self.is_anomalous))


def marked_stretches(
    marks: Sequence[Mark], source: FeatureSource, train: Sequence[SegmentedVideo], fps: float
) -> list[MarkedStretch]:
    lost = [mark for mark in marks if source.extractor and not is_video(mark.video.path)]
    refuse_or_skip(
        [str(mark.line.error(f"there is no video at {mark.video.path}.")) for mark in lost],
        source.settings.missing == "skip",
        hint="Correct the paths, remove these rows",
    )
    if not (marks := [mark for mark in marks if mark not in lost]):
        return []
    first = {mark.video: mark for mark in reversed(marks)}
    if source.extractor:
        loaded = source.extractor.extract([*first], keep_damaged=True)
    else:
        loaded = [_marked_features(mark, source, train) for mark in first.values()]
    whole = dict(zip(first, with_timelines(loaded, fps, source.resources), strict=True))
    stretches = [_stretch(mark, whole[mark.video]) for mark in marks]
    _check_agreement(stretches, train)
    anomalies = sum(stretch.is_anomalous for stretch in stretches)
    log.info(
        f"Training on {counted(len(marks) - anomalies, 'marked false alarm')} and "
        f"{counted(anomalies, 'marked event')}."
    )
    return stretches


def leaked_videos(marks: Sequence[MarkedStretch], videos: Sequence[SegmentedVideo]) -> list[str]:
    """Give the fingerprints of the marked videos, and of all others in their groups."""
    prints = {item.fingerprint() for item in {stretch.whole for stretch in marks}}
    grouped = [item for item in videos if prints and item.video.group]
    groups = {item.video.group for item in grouped if item.fingerprint() in prints}
    return sorted(prints | {item.fingerprint() for item in grouped if item.video.group in groups})


def _stretch(mark: Mark, whole: SegmentedVideo) -> MarkedStretch:
    assert whole.timeline
    starts, ends = whole.edges[:-1], whole.edges[1:]
    if mark.unit == "seconds":
        starts, ends = whole.timeline.seconds[:-1], whole.timeline.ends
    first, last = np.searchsorted((starts + ends) / 2, [mark.start, mark.end]).tolist()
    if first == last and mark.verdict == "missed" and mark.start < ends[-1]:
        first = min(int(np.searchsorted(ends, (mark.start + mark.end) / 2)), len(ends) - 1)
        last = first + 1  # It is shorter than a segment.
    if first == last:
        raise mark.line.error(
            f"{mark.unit} {mark.start:,} to {mark.end:,} cover no segment of {mark.video.path}, "
            f"which has {ends[-1]:,.0f} {mark.unit}. Correct them, or remove the row."
        )
    return MarkedStretch(mark, whole, first, last)


def _check_agreement(stretches: Sequence[MarkedStretch], train: Sequence[SegmentedVideo]) -> None:
    by_video: dict[SegmentedVideo, list[MarkedStretch]] = {}
    for stretch in stretches:
        by_video.setdefault(stretch.whole, []).append(stretch)
    has_anomalies = any(stretch.is_anomalous for stretch in stretches)
    normal = {v.fingerprint(): v.video for v in train if has_anomalies and not v.video.anomalous}
    for whole, own in by_video.items():
        anomaly = next((stretch.mark for stretch in own if stretch.is_anomalous), None)
        if anomaly and (video := normal.get(whole.fingerprint())):
            raise anomaly.line.error(
                f"it marks an anomaly in {video.path}, which is a normal training video. Label "
                "that video anomalous, or remove the row."
            )
        for one, other in combinations(own, 2):
            overlaps = one.first < other.last and other.first < one.last
            if overlaps and one.is_anomalous != other.is_anomalous:
                raise other.mark.line.error(
                    f"it contradicts line {one.mark.line.number} of {one.mark.line.file}. "
                    "Remove one of the two."
                )


def _marked_features(
    mark: Mark, source: FeatureSource, train: Sequence[SegmentedVideo]
) -> SegmentedVideo:
    """Load the feature file that a mark names, or else its video's from the dataset's folders."""
    video, cache_dir, layout = mark.video, source.resources.cache_dir, source.layout_of(train)
    beside = FeatureFolder.beside(VideoDataset([video], video.path))
    try:
        own = beside.files_of(video)
        places = [beside] if own and len(source.folders) == 1 else source.folders
        whole = load_alone(video, places, cache_dir, pooled_to(train), layout=layout)
    except InputError as error:
        raise mark.line.error(f"{error} Add its features, or remove the row.") from error
    if own and sampled_digest(own[0]) != sampled_digest(found := whole.features.parts[0].source):
        raise mark.line.error(f"{own[0]} is not the video of {found}. Rename one of them.")
    if whole.features.width != train[0].features.width:
        raise mark.line.error(f"{video.path} has other features than the training videos.")
    return whole
