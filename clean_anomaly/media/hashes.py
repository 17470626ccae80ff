"""Hashes that identify a video file or a folder of frames."""

import re
from pathlib import Path

from clean_anomaly.errors import InputError
from clean_anomaly.media.frame_folders import files_of, is_frames
from clean_anomaly.media.length import refuse_too_long
from clean_anomaly.system.atomic import atomic_write
from clean_anomaly.system.hashing import digest, file_sha256


def file_signature(path: Path) -> str:
    """Hash the path, size and timestamps of a file or frame folder. Any write changes the hash."""
    try:
        statuses = [(file.name, file.stat()) for file in files_of(path)]
    except OSError as error:  # For example, a broken symlink.
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses]
    return digest(str(path.resolve()), facts)


def content_digest(path: Path, cache_dir: Path) -> str:
    """Return a file's SHA-256, or a hash of a folder's frames. Cached by `file_signature`."""
    memo = cache_dir / "hashes" / file_signature(path)
    pattern = b"[0-9a-f]{%d}" % (32 if is_frames(path) else 64)  # Anything else is corrupt.
    if memo.exists() and re.fullmatch(pattern, known := memo.read_bytes()):
        return known.decode()
    refuse_too_long(path)  # Hashing it could take minutes.
    hashes = [file_sha256(file) for file in files_of(path)]
    content = digest(hashes) if is_frames(path) else hashes[0]
    with atomic_write(memo) as partial:
        partial.write_text(content)
    return content
