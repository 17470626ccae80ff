"""A stream's address, which may hold a password anywhere after its scheme."""

import re
from urllib.parse import quote, unquote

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
