"""The result files of a run."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    with _table(path, "video", "start_frame", "end_frame", column) as write:
        for item, row in zip(videos, values, strict=True):
            name = _as_text(item.video.name)
            for (start, end), value in zip(
                pairwise(item.edges.tolist()), row.tolist(), strict=True
            ):
                if start < end:
                    write([name, start, end, value])


def write_feature_index(
    path: Path, videos: Sequence[SegmentedVideo], backbones: Sequence[str]
) -> None:
    """Write `video,backbone,frames,file`: where in the cache each array lies."""
    with _table(path, "video", "backbone", "frames", "file") as write:
        for item in videos:
            for backbone, part in zip(backbones, item.features.parts, strict=True):
                file = part.files[0].path.absolute()
                write([_as_text(item.video.name), backbone, item.frames, file])


@contextmanager
def _table(path: Path, *header: str) -> Iterator[Callable[[Sequence[object]], object]]:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        yield writer.writerow


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a file name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
