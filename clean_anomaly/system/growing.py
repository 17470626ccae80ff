"""A file that grows while a task runs, and is whole whenever the task is killed."""

import logging
import threading
from pathlib import Path

from clean_anomaly.system.atomic import DISK_FULL_ERRNOS

log = logging.getLogger(__name__)


class GrowingFile:
    """Any thread may append. On a full disk, the text is left out, and the task goes on."""

    def __init__(self, path: Path, start: str) -> None:
        self._path, self._lock, self._is_full = path, threading.Lock(), False
        self._file, self._size = path.open("wb", buffering=0), 0
        self.append(start)

    def append(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        with self._lock:
            try:
                left = data
                while left:
                    left = left[self._file.write(left) :]
                self._size += len(data)
            except OSError as error:
                if error.errno not in DISK_FULL_ERRNOS:
                    raise
                self._file.truncate(self._file.seek(self._size))
                if not self._is_full:
                    log.warning(
                        f"{self._path}: {error.strerror}. It misses entries until there is room."
                    )
                self._is_full = True

    def close(self) -> None:
        self._file.close()
