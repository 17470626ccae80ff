"""Published files at fixed addresses, checked against their hashes and kept in the cache."""

import logging
import shutil
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from clean_anomaly.atomic import NO_ROOM, replacing
from clean_anomaly.digests import content_digest, file_sha256
from clean_anomaly.errors import InputError

log = logging.getLogger(__name__)


class UnreachableError(InputError):
    """A file is not to be had from its source."""


@dataclass(frozen=True)
class Pinned:
    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def fetch(pinned: Pinned, cache_dir: Path, way_out: str) -> Path:
    """Give the cached copy, after downloading it if there is no sound one."""
    kept = cache_dir / "downloads" / pinned.sha256[:16] / pinned.name
    if kept.exists() and content_digest(kept, cache_dir) == pinned.sha256:
        return kept
    log.info(f"Fetching {pinned.url}")
    with replacing(kept) as partial:
        try:
            with (
                urlopen(pinned.url, timeout=30) as response,
                tqdm.wrapattr(response, "read", response.length, delay=1) as source,
                partial.open("wb") as file,
            ):
                shutil.copyfileobj(source, file)
        except (OSError, HTTPException) as error:
            if getattr(error, "errno", None) in NO_ROOM:
                raise
            raise UnreachableError(
                f"{pinned.url} could not be fetched ({error}). {way_out}"
            ) from error
        if file_sha256(partial) != pinned.sha256:
            raise InputError(f"{pinned.url} does not match its checksum. {way_out}")
    return kept
