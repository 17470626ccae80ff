"""Score a manifest's test videos at other frame rates, at 720p, and with the normal ones joined.

python experiments/same_footage.py videos.csv FOLDER MODEL [MODEL ...] --rates 5 30

The copies are written to FOLDER, and are used again from there. Several models, such as those of
five seeds, give a mean and a standard deviation.
"""

import argparse
import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from clean_anomaly import Detector, Video, VideoDataset
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.media.clock import read_timestamps
from clean_anomaly.media.decode import open_frames
from clean_anomaly.media.encode import write_video

SHOWN = ("frame_auc", "anomalous_auc", "false_alarm_time", "events_found")


def resampled(video: Video, share: float, size: tuple[int, int] | None) -> Iterator[np.ndarray]:
    """Drop or repeat frames, to make `share` times as many."""
    made = 0
    for number, image in enumerate(open_frames(video.path).images, start=1):
        while made < number * share - 1e-6:
            made += 1
            yield cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) if size else image


def copy(video: Video, folder: Path, own: int, fps: int, size: tuple[int, int] | None) -> Video:
    if not (path := folder / f"{video.name}.mp4").exists():
        write_video(path, resampled(video, fps / own, size), fps)
    intervals = tuple((a * fps // own, b * fps // own) for a, b in video.intervals)
    return replace(video, path=path, intervals=intervals, frames=None)


def variants(videos: list[Video], folder: Path, rates: list[int]) -> dict[str, list[Video]]:
    own = round(1 / read_timestamps(videos[0].path).step)
    kinds = {f"{fps} a second": (fps, None) for fps in rates}
    found = {"as it is": videos} | {
        name: [copy(video, folder / name, own, *kind) for video in videos]
        for name, kind in chain(kinds.items(), [("720p", (own, (1280, 720)))])
    }
    normal = [video for video in videos if not video.anomalous]
    if not (joined := folder / "joined.mp4").exists():
        write_video(joined, chain(*(open_frames(video.path).images for video in normal)), own)
    return found | {"normal, joined": [Video("joined", joined, False, "test")]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rates", type=int, nargs="+", default=[5, 30])
    arguments = parser.parse_args()
    tested = [video for video in read_manifest(arguments.manifest).videos if video.split == "test"]
    detectors = [*map(Detector.load, arguments.models)]
    print(f"{'':<16}" + "".join(f"{name:>18}" for name in SHOWN))
    for name, videos in variants(tested, arguments.folder, arguments.rates).items():
        results = [own.evaluate(VideoDataset(videos, arguments.folder)) for own in detectors]
        columns = ([100 * r[key] for r in results if r[key] is not None] for key in SHOWN)
        cells = (
            f"{statistics.mean(c):.1f} ± {statistics.stdev(c) if c[1:] else 0:.1f}" if c else ""
            for c in columns
        )
        print(f"{name:<16}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
