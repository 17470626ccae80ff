"""Compare the peak memory of extraction for a video and for one that is ten times as long.

python experiments/extraction_memory.py VIDEO [--minutes 6] [OVERRIDE...]

Both are VIDEO, repeated. Overrides such as backbone=motion go to task=extract, or
task=predict checkpoint=MODEL measures that task, as does task=watch watch.paced=false.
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
    parser.add_argument("--minutes", type=int, default=6)
    arguments = parser.parse_intermixed_args()
    results = []
    for minutes in (arguments.minutes, 10 * arguments.minutes):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "normal").mkdir()
            video = repeat(arguments.video, Path(folder, "normal", "video.mp4"), 60 * minutes)
            places = [f"{key}={folder}" for key in ("dataset.root", "cache_dir", "hydra.run.dir")]
            places.append(f"input={video}")
            command = [sys.executable, "-m", "clean_anomaly", "task=extract", *places]
            results.append(peaks([*command, *arguments.overrides]))
    short, long = results
    for name in filter(short.get, short):  # A watch has no decoding process.
        sizes = f"{short[name] / 1e6:,.0f} MB and {long[name] / 1e6:,.0f} MB"
        print(f"{name}: {sizes}, ratio {long[name] / short[name]:.2f}")


if __name__ == "__main__":
    main()
