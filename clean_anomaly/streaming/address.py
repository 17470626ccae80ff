"""A stream's address, which may hold a password anywhere after its scheme."""

import re
from urllib.parse import quote, unquote

from clean_anomaly.errors import InputError

_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
HIDDEN = "/..."


def is_address(text: object) -> bool:
    return isinstance(text, str) and bool(_ADDRESS.fullmatch(text))


def public(text: str) -> str:
    """Keep the scheme and the host. Cameras take passwords in the path and the query too."""
    if not (match := _ADDRESS.fullmatch(text)):
        return text
    login, _, rest = match[2].rpartition("@")
    host = re.split("[/?#]", rest)[0]
    # With one of these before the last @, either side of it could be part of a password.
    is_sure = not re.search("[/?#]", login) and re.fullmatch(r"[\w.-]+(:\d+)?", host)
    return f"{match[1]}://{host if is_sure else 'host'}{HIDDEN}"


def without_login(address: str) -> tuple[str, tuple[str, str] | None]:
    """Give an address that is fit for a request, and its user and password if it has any."""
    scheme, _, rest = address.partition("://")
    place, *tail = re.split("([/?#])", rest, maxsplit=1)
    login, _, host = place.rpartition("@")
    user, _, password = login.partition(":")
    path = quote("".join(tail), safe="%/?#[]@!$&'()*+,;=:")
    bare = f"{scheme.lower()}://{host}{'' if path.startswith('/') else '/'}{path}"
    return bare, (unquote(user), unquote(password)) if login else None


def check_host(address: str, setting: str) -> None:
    """Refuse a receiver's address in which a part of the password would be taken for the host."""
    place, _, path = without_login(address)[0].partition("://")[2].partition("/")
    is_broker = address.lower().startswith("mqtt")
    match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.]+\])(?::(\d+))?", place)
    if not match or int(match[1] or 0) >= 2**16 or (is_broker and "@" in path):
        raise InputError(
            f"{setting} has no valid host and port. In a password, write / ? # as %2F %3F %23."
        )
