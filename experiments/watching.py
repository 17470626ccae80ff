"""Compare `task=watch` with `task=predict` on some videos, or measure the speed of a watch.

python experiments/watching.py MODEL VIDEO [VIDEO ...]
python experiments/watching.py MODEL VIDEO --speed

For the speed, VIDEO is repeated to fill a minute.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from looping import repeat

from clean_anomaly import Detector
from clean_anomaly.data.tables import read_table


def compare(model: Path, videos: list[Path]) -> None:
    detector, whole, live = Detector.load(model), [], []
    for video in videos:
        whole += detector.score(video).scores.tolist()
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command(model, video, folder), capture_output=True, check=True)
            rows = read_table(Path(folder, "scores.csv"), ["score"])
        live += [float(row["score"]) for _, row in rows]
    differences = abs(np.subtract(whole, live))
    print(f"{len(whole):,} segments: the largest difference is {differences.max():.1e}.")


def command(model: Path, video: Path, folder: str) -> list[str]:
    watch = [sys.executable, "-m", "clean_anomaly", "task=watch", "watch.paced=false"]
    return [*watch, f"checkpoint={model}", f"input={video}", f"hydra.run.dir={folder}"]


def speed(model: Path, video: Path) -> float:
    """Give the frames a second, from the message that opens the watch to the one that ends it."""
    with tempfile.TemporaryDirectory() as folder:
        minute = repeat(video, Path(folder, "minute.mp4"), 60)
        watch = command(model, minute, folder)
        with subprocess.Popen(watch, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            assert run.stderr
            marks = (b"Watching", b"Files")
            began, ended = [time.monotonic() for line in run.stderr if line.startswith(marks)]
        frames = int(read_table(Path(folder, "scores.csv"), ["end_frame"])[-1][1]["end_frame"])
    return frames / (ended - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    if arguments.speed:
        rates = [speed(arguments.model, arguments.videos[0]) for _ in range(3)]
        print(f"{statistics.mean(rates):.1f} ± {statistics.stdev(rates):.1f} frames a second")
    else:
        compare(arguments.model, arguments.videos)


if __name__ == "__main__":
    main()
