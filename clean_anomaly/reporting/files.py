"""The result files of a run."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from clean_anomaly.atomic import replacing
from clean_anomaly.data.segments import SegmentedVideo
from clean_anomaly.evaluation.metrics import Metrics


def write_metrics(path: Path, metrics: Metrics) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(asdict(metrics), indent=2) + "\n")


def write_segments(
    path: Path, column: str, videos: Sequence[SegmentedVideo], values: Sequence[np.ndarray]
) -> None:
    """Write `video,start_frame,end_frame,<column>`: a row a segment, every frame once."""
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["video", "start_frame", "end_frame", column])
        for item, row in zip(videos, values, strict=True):
            name = _as_text(item.video.name)
            for (start, end), value in zip(
                pairwise(item.edges.tolist()), row.tolist(), strict=True
            ):
                if start < end:
                    writer.writerow([name, start, end, value])


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a file name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
