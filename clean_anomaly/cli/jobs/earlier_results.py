"""Backs up an earlier run's results before a new run writes to the same folder."""

import logging
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from clean_anomaly.cli.jobs.record import RECORD
from clean_anomaly.reporting.clip_store import FOOTAGE

log = logging.getLogger(__name__)

_RESULTS = (
    *("model.ckpt", "model.onnx", "metrics.json", "scores.csv", "events.csv", "report.html"),
    *("classes.csv", "pseudo_labels.*", "table.*", "run?.etf", "training/metrics.csv"),
)


def back_up_results(folder: Path) -> None:
    """Copy results to `earlier/<time>`. The originals stay, since the new run may read them."""
    files = [file for pattern in _RESULTS for file in folder.glob(pattern)]
    if not files:
        return
    written = datetime.fromtimestamp(max(file.stat().st_mtime for file in files))
    aside = folder / "earlier" / f"{written:%Y-%m-%d_%H-%M-%S-%f}"
    if not aside.exists():  # It exists if these results were already backed up.
        partial = aside.with_suffix(".partial")
        for file in [*files, *folder.glob(RECORD)]:
            (copy := partial / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
        for name in FOOTAGE:  # It stays within the budget, and the earlier report finds it.
            if (folder / name).is_dir():
                with suppress(OSError):  # Windows may allow no links.
                    (partial / name).symlink_to(Path("..", "..", name), target_is_directory=True)
        partial.rename(aside)
    log.warning(f"{folder} holds results of an earlier run. They are kept in {aside}.")
