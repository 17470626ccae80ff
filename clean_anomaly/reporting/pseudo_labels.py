"""The files and the printed summary of a run's pseudo labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clean_anomaly.evaluation.labels import label_quality
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.reporting.files import write_metrics, write_spans
from clean_anomaly.reporting.summary import label_summary


def write_pseudo_labels(
    folder: Path,
    videos: Sequence[SegmentedVideo],
    labels: Sequence[np.ndarray],
) -> tuple[list[ScoredVideo], str | None]:
    """Write the pseudo labels. Give the anomalous videos, labels as scores, and any summary."""
    rows = [(item.video, item.edges, row) for item, row in zip(videos, labels, strict=True)]
    write_spans(
        folder / "pseudo_labels.csv", "label", [(v.name, edges, row) for v, edges, row in rows]
    )
    if quality := label_quality(videos, labels):
        write_metrics(folder / "pseudo_labels.json", quality)
    cleaned = [
        ScoredVideo(item.video, row, item.timeline, EventRule(0.5))
        for item, row in zip(videos, labels, strict=True)
        if item.video.anomalous and item.timeline
    ]
    return cleaned, label_summary(quality) if quality else None
