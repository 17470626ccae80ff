"""Measure a setting on a manifest's test videos, or out of fold, over several seeds.

python experiments/regions.py videos.csv [--masks masks.npz] [--set '{"regions": {"prior": 0}}']
python experiments/regions.py videos.csv --out-of-fold train   # or all

Out of fold, three models each leave out a third of the groups of the training videos, or of all
videos, and no other video is read. masks.npz holds (frames, height, width) booleans by video name.
A segment is anomalous if half its frames have a mask. It is a hit if the centre of its hottest cell
lies within 12 pixels of those masks.
"""

import argparse
import json
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from clean_anomaly import Video, VideoDataset, train
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.evaluation.metrics import average_precision, measure_ranking
from clean_anomaly.events.scored import ScoredVideo

FOLDS, NEAR_PIXELS = 3, 12


def folds_of(videos: list[Video], seed: int) -> Iterator[tuple[list[Video], list[Video]]]:
    """Deal the groups at random, with each class spread evenly."""
    labels: dict[str, list[bool]] = {}
    for video in videos:
        labels.setdefault(video.group or video.name, []).append(video.anomalous)
    groups = np.random.default_rng(seed).permutation([*labels]).tolist()
    groups.sort(key=lambda group: round(2 * statistics.mean(labels[group])))
    for number in range(FOLDS):
        held = [video for video in videos if (video.group or video.name) in groups[number::FOLDS]]
        yield [video for video in videos if video not in held], held


def hits(item: ScoredVideo, masks: np.ndarray) -> Iterator[bool]:
    assert item.heatmaps is not None
    for (first, last), heatmap in zip(pairwise(item.edges), item.heatmaps, strict=True):
        if masks[first:last].any(axis=(1, 2)).mean() >= 0.5:
            outside = np.array(~masks[first:last].any(axis=0), np.uint8)
            cell = np.unravel_index(heatmap.argmax(), heatmap.shape)
            y, x = ((np.add(cell, 0.5) / heatmap.shape) * outside.shape).astype(int)
            yield cv2.distanceTransform(outside, cv2.DIST_L2, 5)[y, x] <= NEAR_PIXELS


def figures(scored: list[ScoredVideo], masks: Mapping[str, np.ndarray]) -> dict[str, float]:
    labelled = [item for item in scored if item.video.intervals or not item.video.anomalous]
    found = measure_ranking(scored, labelled)
    highest = np.array([item.scores.max() for item in scored])
    found["video_ap"] = average_precision(highest, np.array([v.video.anomalous for v in scored]))
    masked = [v for v in scored if v.video.name in masks and v.heatmaps is not None]
    near = [hit for item in masked for hit in hits(item, masks[item.video.name])]
    found["hits"] = float(np.mean(near)) if near else None
    return {name: 100 * value for name, value in found.items() if value is not None}


def with_mask_intervals(video: Video, masks: Mapping[str, np.ndarray]) -> Video:
    if video.intervals or video.name not in masks:
        return video
    changes = np.diff(masks[video.name].any(axis=(1, 2)), prepend=False, append=False)
    return replace(video, intervals=tuple(map(tuple, np.flatnonzero(changes).reshape(-1, 2))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--masks", type=Path)
    parser.add_argument("--out-of-fold", choices=["train", "all"])
    parser.add_argument("--anomalous", type=int, help="train on at most so many anomalous videos")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--set", type=json.loads, nargs="+", default=[{}], help="settings to try")
    given = parser.parse_args()
    masks = dict(np.load(given.masks)) if given.masks else {}
    videos = read_manifest(given.manifest).videos
    training = [video for video in videos if video.split == "train" or given.out_of_fold == "all"]

    def run(seed: int, options: dict[str, Any]) -> dict[str, float]:
        sides = [(training, [video for video in videos if video.split == "test"])]
        scored = []
        for own, held in folds_of(training, seed) if given.out_of_fold else sides:
            own = [own[n] for n in np.random.default_rng(seed).permutation(len(own))]
            kept = [video for video in own if video.anomalous][: given.anomalous]
            used = [
                replace(v, split="train") for v in training if v in (kept if v.anomalous else own)
            ]
            data = VideoDataset(used, given.manifest)
            detector = train(data, seed=seed, alarms={"folds": 0}, **options)
            found = detector.score_all(*(video.path for video in held))[0]
            for item, video in zip(found, held, strict=True):
                scored.append(replace(item, video=with_mask_intervals(video, masks)))
        return figures(scored, masks)

    for options in given.set:
        runs = [run(seed, options) for seed in range(given.seeds)]
        columns = {name: [own[name] for own in runs] for name in runs[0]}
        cells = (
            f"{k} {np.mean(v):.1f} ± {np.std(v, ddof=len(v) > 1):.1f}" for k, v in columns.items()
        )
        print(given.manifest.parent.name, json.dumps(options), *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
