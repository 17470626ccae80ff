"""Keys for cached files."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """Hash JSON-like values to 32 hex digits."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def stamp(path: Path) -> tuple[str, int, int]:
    """Describe a file so that replacing or editing it changes the description."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns
