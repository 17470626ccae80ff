"""Compare the peak memory of `task=extract` for a six-minute video and a one-hour one.

python experiments/extraction_memory.py VIDEO [OVERRIDE...]

Both are VIDEO, repeated. Overrides such as backbone=motion go to the task.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from looping import repeat

MINUTES = (6, 60)


def peaks(command: list[str]) -> dict[str, int]:
    """Sample resident memory twenty times a second."""
    highest: dict[str, int] = {}
    with subprocess.Popen(command) as run:
        process = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                decoders = sum(child.memory_info().rss for child in process.children())
                now = {"all processes": process.memory_info().rss + decoders, "decoder": decoders}
                highest = {name: max(size, highest.get(name, 0)) for name, size in now.items()}
            time.sleep(0.05)
    if run.returncode:
        sys.exit(run.returncode)
    return highest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()
    results = []
    for minutes in MINUTES:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "normal").mkdir()
            repeat(arguments.video, Path(folder, "normal", "video.mp4"), 60 * minutes)
            places = [f"{key}={folder}" for key in ("dataset.root", "cache_dir", "hydra.run.dir")]
            command = [sys.executable, "-m", "clean_anomaly", "task=extract", *places]
            results.append(peaks([*command, *arguments.overrides]))
    short, long = results
    for name in short:
        sizes = f"{short[name] / 1e6:,.0f} MB and {long[name] / 1e6:,.0f} MB"
        print(f"{name}: {sizes}, ratio {long[name] / short[name]:.2f}")


if __name__ == "__main__":
    main()
