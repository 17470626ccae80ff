"""Keeps a stream's address from Hydra, which would save and print it with its password."""

import os
import re
from collections.abc import Sequence

from clean_anomaly.errors import InputError
from clean_anomaly.media.address import HIDDEN, is_address, public

_VARIABLE = "CLEAN_ANOMALY_HIDDEN_INPUT"  # The job's own processes inherit it.


def hide(value: str) -> str:
    """Give what may be stored in the place of `input`."""
    if is_address(value) and not value.endswith(HIDDEN):
        os.environ[_VARIABLE] = value
    return public(value)


def hide_addresses(typed: Sequence[str]) -> list[str]:
    arguments = []
    for argument in typed:
        match = re.fullmatch(r"""(\+*input=)(['"]?)(.*)\2""", argument, re.DOTALL)
        if match and "://" in match[3]:
            if not is_address(match[3]) or re.search(r",['\"]?\w+://", match[3]):
                raise InputError("input takes one address. Start a command for each stream.")
            argument = match[1] + hide(match[3])
        arguments.append(argument)
    return arguments


def typed_input(stored: str) -> str:
    if not is_address(stored):
        return stored
    if public(address := os.environ.get(_VARIABLE, "")) != stored:
        raise InputError("A stream's address is not saved. Start a new run, and give it again.")
    return address
