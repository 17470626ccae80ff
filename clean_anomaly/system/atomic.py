"""Atomic writes: a file appears complete or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4
from zlib import crc32

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path with the same extension, and rename it to `path` on success.

    Args:
        sync: Whether to wait for the disk. Without that, a power cut could leave an empty file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_prefix(path)}{uuid4().hex}{path.suffix}")
    try:
        yield partial
        if sync:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except Exception as error:
        # Add the path: a failed write does not name it, and torch wraps the error in its own.
        for cause in (error, error.__context__):
            if isinstance(cause, OSError) and cause.errno in DISK_FULL_ERRNOS:
                raise OSError(cause.errno, cause.strerror, str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Delete the temporary files of killed writers. No other process may be writing `path`."""
    for partial in path.parent.glob(f"{_prefix(path)}*"):
        partial.unlink(missing_ok=True)


def _prefix(path: Path) -> str:
    return f".{crc32(os.fsencode(path.name)):08x}-"
