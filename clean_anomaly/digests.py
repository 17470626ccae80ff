"""Hashes that identify files and settings."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """Hash JSON-like values to 32 hex digits."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def sampled_digest(path: Path) -> str:
    """Hash a file's size, start and end, which stay the same when it is moved or renamed."""
    size, sample = path.stat().st_size, 1 << 16
    with path.open("rb") as file:
        start = file.read(sample)
        file.seek(max(0, size - sample))
        return digest(size, hashlib.sha256(start + file.read()).hexdigest())


def stamp(path: Path) -> tuple[str, int, int]:
    """Describe a file so that replacing or editing it changes the description."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns
