"""Checks the certificate of a camera before its password is sent."""

import socket
import ssl
from typing import Any
from urllib.parse import urlsplit

_PORTS = {"rtsps": 322, "rtmps": 443}


def tls_context(certificate: str | None) -> ssl.SSLContext:
    """Trust the system's authorities, or else only the `certificate` in this PEM file.

    A camera's own certificate rarely holds its address, so its name is then not compared.
    """
    context = ssl.create_default_context(cafile=certificate)
    if certificate:
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def ffmpeg_tls_options(address: str, certificate: str | None, timeout_s: float) -> dict[str, str]:
    """Give the options with which FFmpeg checks the server as `tls_context` does.

    A handshake of our own comes first. It tells why a certificate is refused, which FFmpeg does
    not, and finds the name in it, which FFmpeg always compares.
    """
    parts = urlsplit(address)
    if parts.scheme not in _PORTS:
        return {}
    place = parts.hostname, parts.port or _PORTS[parts.scheme]
    with (
        socket.create_connection(place, timeout_s) as plain,
        tls_context(certificate).wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        peer: Any = secure.getpeercert()
    options = {"tls_verify": "1"}
    if trusted := certificate or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = trusted
    names = [name for _, name in peer.get("subjectAltName", ())]
    names += [name for (key, name), *_ in peer["subject"] if key == "commonName"]
    return options | ({"verifyhost": names[0]} if certificate and names else {})
