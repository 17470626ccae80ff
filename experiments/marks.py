"""Mark one missed event and one false alarm, train again, and see what that does to other videos.

python experiments/marks.py videos.csv [--normal-only] [--set '{"alarms": {"false_rate": 0.1}}']

A model is trained on the manifest's training videos. For each true event that it misses in the test
videos, up to three, that event and one of its false alarms, if it has any, are marked. The other
test videos are those of other groups than the marked ones.
"""

import argparse
import json
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from clean_anomaly import Detector, Video, VideoDataset, train
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.evaluation.metrics import measure_ranking
from clean_anomaly.events.scored import ScoredVideo

Stretch = tuple[Video, int, int]


def scores(detector: Detector, videos: Sequence[Video]) -> list[ScoredVideo]:
    found = detector.score_all(*(video.path for video in videos))[0]
    return [replace(item, video=video) for item, video in zip(found, videos, strict=True)]


def events(scored: Sequence[ScoredVideo]) -> list[Stretch]:
    spans = ((item, *notice.span) for item in scored for notice in item.anomalies)
    return [(v.video, int(v.edges[first]), int(v.edges[last])) for v, first, last in spans]


def apart(stretches: Sequence[Stretch], others: Sequence[Stretch]) -> list[Stretch]:
    """Give the stretches that overlap none of the others."""
    return [
        (video, start, end)
        for video, start, end in stretches
        if not any(video == own and start < last and first < end for own, first, last in others)
    ]


def errors(scored: Sequence[ScoredVideo]) -> tuple[list[Stretch], list[Stretch]]:
    """Give the missed events, and the false alarms."""
    true = [(item.video, *interval) for item in scored for interval in item.video.intervals]
    return apart(true, events(scored)), apart(events(scored), true)


def figures(scored: Sequence[ScoredVideo]) -> list[float]:
    return [100 * (measure_ranking(scored, scored)["frame_auc"] or 0), *map(len, errors(scored))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--normal-only", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", type=json.loads, default={})
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    videos = read_manifest(given.manifest).videos
    tests = [video for video in videos if video.split == "test"]
    training = [v for v in videos if v.split == "train" and not (given.normal_only and v.anomalous)]
    data, found, gone, changes = VideoDataset(training, given.manifest), [], [], []
    for seed in range(given.seeds):
        before = scores(train(data, seed=seed, **given.set), tests)
        missed, false = errors(before)
        for miss, alarms in zip(missed[:3], cycle([[own] for own in false] or [[]]), strict=False):
            marks = {miss: "missed"} | dict.fromkeys(alarms, "false_alarm")
            rows = [f"{v.path.absolute()},{a},{b},{kind}" for (v, a, b), kind in marks.items()]
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "marks.csv")
                file.write_text("\n".join(["path,start_frame,end_frame,mark", *rows]))
                after = scores(train(data, seed=seed, marks=file, **given.set), tests)
            found.append(not apart([miss], events(after)))
            gone += [bool(apart([alarm], events(after))) for alarm in alarms]
            groups = {video.group or video.name for video, *_ in marks}
            others = (
                [v for v in own if (v.video.group or v.video.name) not in groups]
                for own in (before, after)
            )
            changes.append([*map(figures, others)])
    print(f"Missed events found: {sum(found)} of {len(found)}")
    print(f"False alarms gone: {sum(gone)} of {len(gone)}")
    for name, (old, new) in zip(("Frame AUC", "Missed", "False"), np.array(changes).T, strict=True):
        print(
            f"{name} in other videos: {old.mean():.1f} ± {old.std():.1f} before,",
            f"{new.mean():.1f} ± {new.std():.1f} after",
        )


if __name__ == "__main__":
    main()
