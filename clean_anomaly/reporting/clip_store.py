"""The folders in which a run keeps footage, and the budget that bounds them."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from clean_anomaly.config.command import ClipSettings
from clean_anomaly.errors import InputError

log = logging.getLogger(__name__)

FOOTAGE = {"clips": ".mp4", "snapshots": ".jpg"}
_SPARE_BYTES = 200 << 20  # Of the disk, for the results and the log. A tenth of a small one.
_RECOUNT_S = 10


class ClipStore:
    """Counts what earlier runs have left in the folders too. Any thread may use it.

    Attributes:
        stop: Why clips are not saved at present, if that is not the user's choice.
    """

    def __init__(self, folder: Path, settings: ClipSettings) -> None:
        self.folder, self.settings = folder.absolute(), settings
        self.stop: str | None = None
        self._lock, self._lacking = threading.RLock(), 0
        self._count()

    def clip(self, event: str, part: int = 1) -> Path:
        return self.folder / "clips" / f"{event}{f'-{part}' * (part > 1)}.mp4"

    def snapshot(self, event: str) -> Path:
        return self.folder / "snapshots" / f"{event}.jpg"

    def url(self, file: Path) -> str:
        return file.relative_to(self.folder).as_posix()

    @property
    def is_open(self) -> bool:
        """After a stop, it opens again once there is room for the file that did not fit."""
        with self._lock:
            if self.stop and time.monotonic() > self._counted + _RECOUNT_S:
                self._count()
                if min(self._rooms()) > self._lacking:
                    self.stop = None
                    log.info("There is room again, so clips are saved.")
            return self.settings.save and not self.stop

    def keep(self, file: Path) -> bool:
        """Count a file that has just been written, or delete it if there is no room for it."""
        with self._lock:
            size = file.stat().st_size
            self._used += size - self._sizes.pop(file, 0)
            self._sizes[file] = size
            if min(self._rooms()) < 0:
                self._count()  # The user may have deleted some.
                others = [own for own in self._sizes if own != file]
                can_fit = min(self._rooms()) + self._used - size >= 0
                while self.settings.drop_oldest and can_fit and others and min(self._rooms()) < 0:
                    self._delete(others.pop(0))
            budget_left, disk_left = self._rooms()
            if min(budget_left, disk_left) >= 0:
                return True
            self._delete(file)
            reached = f"they have reached clips.budget_gb={self.settings.budget_gb:g}"
            self._stop(reached if budget_left < 0 else "the disk is almost full", size)
            return False

    @contextmanager
    def writing(self, file: Path) -> Iterator[None]:
        """Let no failure to write footage end the detection."""
        try:
            yield
        except (av.FFmpegError, OSError, InputError) as error:
            self.failed(file, str(getattr(error, "strerror", None) or error))

    def failed(self, what: Path, cause: str) -> None:
        with self._lock:
            if self._rooms()[1] < 0:
                self._stop("the disk is full", 0)
            else:
                log.warning(f"No clip or snapshot for {what.name}: {cause.rstrip('.')}.")

    def _stop(self, cause: str, lacking: int) -> None:
        message = (
            f"No more clips are saved in {self.folder}, since {cause}. Detection goes on. Make "
            "room, or set clips.drop_oldest=true."
        )
        if not self.stop:
            log.warning(message)
        self.stop, self._lacking = message, lacking

    def _rooms(self) -> tuple[float, float]:
        """Give the bytes that the budget has left, and those that the disk has."""
        disk = shutil.disk_usage(self.folder)
        spare = min(_SPARE_BYTES, disk.total // 10)
        return self.settings.budget_gb * 1e9 - self._used, disk.free - spare

    def _count(self) -> None:
        found: list[tuple[Path, os.stat_result]] = []
        for name, suffix in FOOTAGE.items():
            for file in (self.folder / name).glob(f"[!.]*{suffix}"):
                with suppress(FileNotFoundError):
                    found.append((file, file.stat()))
        found.sort(key=lambda entry: entry[1].st_mtime_ns)
        self._sizes = {file: stat.st_size for file, stat in found}
        self._used, self._counted = sum(self._sizes.values()), time.monotonic()

    def _delete(self, file: Path) -> None:
        file.unlink(missing_ok=True)
        self._used -= self._sizes.pop(file, 0)
