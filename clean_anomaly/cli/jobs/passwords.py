"""Hides addresses from Hydra, which would save and print them, passwords included."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, ListConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from clean_anomaly.errors import InputError
from clean_anomaly.streaming.address import HIDDEN, is_address, public

_VARIABLE = "CLEAN_ANOMALY_HIDDEN"  # The whole addresses, by place. Subprocesses inherit it.
_KEYS = ("input", "alerts.webhook", "alerts.mqtt")
_SECRET = re.compile(r"://|^[^/\\$]+:[^/\\]*@")
_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]*?)\s*(?:,|$)""")
_HOW = (
    "Pass one complete address, as input=rtsp://USER:PASSWORD@HOST/PATH, or several as "
    "input=[A,B]. In a list, write a comma in a password as %2C."
)


def hide_addresses(typed: Sequence[str]) -> list[str]:
    """Give the arguments in a form that is safe to store. No error message includes a value."""
    arguments = []
    for argument in typed:
        key, _, value = argument.partition("=")
        if key.lstrip("+") in _KEYS:
            argument = f"{key}={_hidden_text(key.lstrip('+'), value)}"
        elif re.match(r"([\w.+]*=)?\W*\w+://[^/]*:.*@|\+*alerts?\b.*://", argument):
            raise InputError(f"{_HOW} Alerts go to alerts.webhook and alerts.mqtt.")
        arguments.append(argument)
    return arguments


def hide_in_config(cfg: DictConfig) -> None:
    """Hide the addresses that come from variables and YAML files."""
    for key in _KEYS:
        value = OmegaConf.select(cfg, key)
        items = [*value] if isinstance(value, ListConfig) else [value]
        hidden = [_hidden(key, n, v) if isinstance(v, str) else v for n, v in enumerate(items)]
        if hidden != items:
            with read_write(cfg):
                OmegaConf.update(cfg, key, hidden if isinstance(value, ListConfig) else hidden[0])


class HideAddresses(Callback):
    """Comes before Hydra saves the config."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        with suppress(InputError, OmegaConfBaseException):  # The job meets these again.
            hide_in_config(config)


def whole_address(key: str, stored: str, place: int = 0) -> str:
    """Give what was hidden of the setting `key`, or of the item at this `place` in its list."""
    if not is_address(stored):
        return stored
    if public(address := _kept().get(f"{key} {place}", "")) != stored:
        raise InputError(f"The address of {key} is not saved. Start a new run, and give it again.")
    return address


def _hidden_text(key: str, text: str) -> str:
    if not (text.startswith("[") and text.endswith("]") and "://" in text):
        return _hidden(key, 0, text)
    items = [item for item in _ITEM.findall(text[1:-1]) if item]
    # What follows a comma inside an address would be taken for a file, and be saved.
    for item in (item for item in items if not re.match(r"""['"]?(\w+://|\$\{|video=)""", item)):
        name = item.strip("'\"")
        if not (name.isdecimal() and len(name) < 3) and not os.path.exists(
            os.path.expanduser(name)
        ):
            raise InputError(f"Item {items.index(item) + 1} of {key} is no address or file. {_HOW}")
    hidden = (_hidden(key, place, item).strip("'\"") for place, item in enumerate(items))
    return f"[{','.join(QuotedString(item, Quote.single).with_quotes() for item in hidden)}]"


def _hidden(key: str, place: int, value: str) -> str:
    address = value.strip().strip("'\"")
    if not is_address(address):
        if _SECRET.search(value) and not os.path.exists(value):
            raise InputError(_HOW)
        if key != "input" and address != "null" and not address.startswith("${"):
            raise InputError(f"{key} needs a whole address, as https://HOST/PATH or mqtt://HOST.")
        return value
    if re.search(r",['\"]?\w+://", address):
        raise InputError(_HOW)
    if not address.endswith(HIDDEN):
        os.environ[_VARIABLE] = json.dumps(_kept() | {f"{key} {place}": address})
    return public(address)


def _kept() -> dict[str, str]:
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))
