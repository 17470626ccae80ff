"""Reads HTTP for FFmpeg, whose own client checks no certificate for the segments of a playlist."""

import io
import os
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib import request

from clean_anomaly.streaming.address import without_login
from clean_anomaly.streaming.failures import SourceError, as_source_error
from clean_anomaly.streaming.tls import tls_context

_LARGEST_DOCUMENT = 64 << 20


class WebClient:
    """Answers a request for a password, but only from the host and port of `address`.

    Attributes:
        address: Without its login.
        failure: Why a `Body` has ended early. It must not raise inside FFmpeg.
    """

    def __init__(self, address: str, certificate: str | None, timeout_s: float) -> None:
        self.address, login = without_login(address)
        self.failure: SourceError | None = None
        self._timeout_s, passwords = timeout_s, request.HTTPPasswordMgrWithDefaultRealm()
        if login:
            passwords.add_password(None, "/".join(self.address.split("/")[:3]), *login)
        self._opener = request.OpenerDirector()  # The usual one would open file:// too.
        for handler in (
            request.ProxyHandler(),
            request.UnknownHandler(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=tls_context(certificate)),
            request.HTTPDigestAuthHandler(passwords),
            request.HTTPBasicAuthHandler(passwords),
            request.HTTPCookieProcessor(),
            request.HTTPRedirectHandler(),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def get(self, address: str, start: int = 0) -> HTTPResponse:
        headers = {"Range": f"bytes={start}-"} if start else {}
        with as_source_error():
            asked = request.Request(address, headers=headers)
            response: HTTPResponse = self._opener.open(asked, timeout=self._timeout_s)
        return response

    def fetch(self, address: str) -> bytes:
        return read_document(self.get(address))

    def open_for_ffmpeg(self, address: str, *_: Any) -> "Body | io.BytesIO":
        try:
            return Body(self, self.get(address))
        except SourceError as error:
            self.failure = error
            return io.BytesIO()


def read_document(response: HTTPResponse) -> bytes:
    with response, as_source_error():
        return response.read(_LARGEST_DOCUMENT)


class Body:
    """A response as a file. It can seek if the server takes ranges."""

    def __init__(self, client: WebClient, response: HTTPResponse) -> None:
        self._client, self._response, self.name = client, response, response.url
        self.size, self._place, self._read_to = response.length, 0, 0
        self._has_ranges = response.getheader("Accept-Ranges") == "bytes"

    def seekable(self) -> bool:
        return bool(self._has_ranges and self.size)

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self.size or 0)[whence]
        return self._place

    def read(self, count: int) -> bytes:
        if self.size and self._place >= self.size:
            return b""
        try:
            with as_source_error():
                if self._place != self._read_to:
                    self._response.close()
                    self._response = self._client.get(self.name, self._place)
                if not (data := self._response.read1(count)) and self.size:
                    raise HTTPException
        except SourceError as error:
            self._client.failure, data = error, b""
        self._place = self._read_to = self._place + len(data)
        return data

    def close(self) -> None:
        self._response.close()
