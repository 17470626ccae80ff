"""Names that are safe in a file name, an address and an MQTT topic."""

import re

from clean_anomaly.system.hashing import digest

_LONGEST = 60


def slug(name: str) -> str:
    """Keep a plain name. Any other is simplified, and gets a hash that keeps it apart.

    >>> slug("gate_2"), slug("Back door")[:-6]
    ('gate_2', 'Back_door-')
    """
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[-_LONGEST:].lstrip("_-")
    return plain if plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")
