"""Measure the memory that `task=predict` takes for long feature files, with each method.

python experiments/scoring_memory.py

A ratio is the peak resident memory, less that for a file of 60 segments, over the file's size.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from clean_anomaly.config.methods import METHODS

WIDTH = 102
LENGTHS = (60, 60_000, 600_000)


def peak_bytes(*arguments: str) -> int:
    command = [sys.executable, "-m", "clean_anomaly", "cache_dir=cache", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return 1024 * usage.ru_maxrss


def write_features(path: Path, rows: int) -> None:
    """Write in blocks, since a child process starts with its parent's peak."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(len(str(path)) + rows)
    np.lib.format.open_memmap(path, "w+", np.float32, (rows, WIDTH))
    for first in range(0, rows, 1000):
        block = np.lib.format.open_memmap(path)[first : first + 1000]
        block[:] = rng.random(block.shape, np.float32)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for number in range(8):
            label = "anomalous" if number % 2 else "normal"
            write_features(Path(f"data/{label}/{number}.npy"), 40 + number)
        for rows in LENGTHS:
            write_features(Path(f"{rows}.npy"), rows)
        for method in METHODS:
            short = ["trainer.max_steps=20", "alarms.folds=2", "logger=none"]
            peak_bytes("dataset.root=data", f"method={method}", f"hydra.run.dir={method}", *short)
            model = f"checkpoint={method}/model.ckpt"
            own, *peaks = (peak_bytes("task=predict", model, f"input={n}.npy") for n in LENGTHS)
            ratios = (
                f"{rows:,} segments {(peak - own) / (4 * WIDTH * rows):.2f}"
                for rows, peak in zip(LENGTHS[1:], peaks, strict=True)
            )
            print(f"{method:<8} footprint {own / 1e6:,.0f} MB; {'; '.join(ratios)}", flush=True)


if __name__ == "__main__":
    main()
