"""Why a camera or a receiver cannot be reached, in words that hold nothing of its address."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, InvalidURL
from urllib.error import HTTPError, URLError

import av


class SourceError(Exception):
    """Its text is safe to show."""


@contextmanager
def as_source_error() -> Iterator[None]:
    """The libraries' own errors quote the address, password and all."""
    try:
        yield
    except (av.FFmpegError, OSError, HTTPException, ValueError) as error:
        raise SourceError(cause_of(error)) from None


def cause_of(error: BaseException | str) -> str:
    match error:
        case HTTPError():
            return f"the server answers {error.code}"
        case URLError():
            return cause_of(error.reason)
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message.rstrip('.')}"
        case TimeoutError() | av.ExitError():
            return "it does not answer in time"
        case av.FFmpegError() | OSError() if error.strerror:
            return str(error.strerror)
        case ValueError() | InvalidURL() | str():
            return "its address or its answer is not valid"
    return "it broke off"
