"""Time each task, start-up included, on a ten-second clip and on a long video of 1080p.

python experiments/task_times.py VIDEO MODEL [--minutes 60]

Each task starts from an empty cache. Training takes the video as its only, normal, one.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from detection_speed import decoding, encode, scene
from looping import repeat

SIZE = (1920, 1080)
SCORE = (
    "import sys, clean_anomaly as c; c.Detector.load(sys.argv[1], cache_dir='.').score(sys.argv[2])"
)
TRAIN = "import sys, clean_anomaly as c; c.train(sys.argv[1], cache_dir='.')"


def commands(model: Path, video: Path) -> dict[str, list[str]]:
    program, root = ["-m", "clean_anomaly", "cache_dir=."], video.parents[1]
    given = [f"checkpoint={model}", f"input={video}"]
    return {
        "predict": [*program, "task=predict", *given],
        "Detector.score": ["-c", SCORE, str(model), str(video)],
        "watch": [*program, "task=watch", "watch.paced=false", *given],
        "train": [*program, f"dataset.root={root}", "logger=none"],
        "train()": ["-c", TRAIN, str(root)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        short, long = (Path(folder, name, "normal", "a.mp4") for name in ("short", "long"))
        for path in (short, long):
            path.parent.mkdir(parents=True)
        encode(short, scene(given.video, SIZE, 10, 1), SIZE)
        repeat(short, long, 60 * given.minutes)
        print(f"Decoding alone takes {300 / decoding(short):.1f} s for ten seconds.")
        for video in (short, long):
            for name, command in commands(given.model.resolve(), video).items():
                with tempfile.TemporaryDirectory() as empty:
                    start = time.perf_counter()
                    subprocess.run(
                        [sys.executable, *command], cwd=empty, capture_output=True, check=True
                    )
                print(
                    f"{video.parents[1].name:<6}{name:<16}{time.perf_counter() - start:8.1f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
