"""Finds the one playlist of an HLS stream that is watched."""

import re
from http.client import HTTPResponse
from typing import NamedTuple
from urllib.parse import urljoin

from clean_anomaly.streaming.failures import SourceError
from clean_anomaly.streaming.web import WebClient, read_document

_ENOUGH_LINES = 720


class Playlist(NamedTuple):
    address: str
    segment_s: float


def media_playlist(client: WebClient, response: HTTPResponse) -> Playlist:
    """Of a master playlist, take the best variant of up to 720 lines, or else the smallest."""
    address, text = response.url, read_document(response).decode(errors="replace")
    if variants := re.findall(r"^#EXT-X-STREAM-INF:(.*)\s+([^#\s].*?)\s*$", text, re.MULTILINE):
        _, chosen = max(variants, key=lambda variant: _merit(variant[0]))
        response = client.get(urljoin(address, chosen))
        address, text = response.url, read_document(response).decode(errors="replace")
    if re.search("^#EXT-X-KEY:(?!.*METHOD=NONE)", text, re.MULTILINE):
        raise SourceError("its HLS segments are encrypted, which is not supported")
    return Playlist(address, _number(r"#EXT-X-TARGETDURATION:\s*(\d+)", text))


def _merit(attributes: str) -> tuple[bool, int, int]:
    lines = _number(r"RESOLUTION=\d+x(\d+)", attributes)
    bits = _number(r"(?:^|,)\s*BANDWIDTH=(\d+)", attributes)
    return (True, lines, bits) if lines <= _ENOUGH_LINES and lines else (lines > 0, -lines, bits)


def _number(pattern: str, text: str) -> int:
    return int(found[1]) if (found := re.search(pattern, text)) else 0
