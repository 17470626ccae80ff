"""Rewrites the command line: quotes paths for Hydra's grammar, and chooses a named backbone."""

import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.types import Quote, QuotedString

from clean_anomaly.config.data import BACKBONES

_PATH_OVERRIDE = re.compile(
    r"(\+{0,2}(?:dataset\.(?:root|path|features)|backbone\.\w+\.weights|checkpoint|resume|cache_dir"
    r"|input|cameras|watch\.certificate|alerts\.(?:webhook|mqtt)|scores|marks|false_alarms"
    r"|violence\.images|hydra\.(?:run|sweep)\.dir))=(.+)",
    re.DOTALL,
)


def quote_paths(arguments: Sequence[str]) -> list[str]:
    """Quote the value of each override that names a file or folder."""
    sweep = any(flag in arguments for flag in ("-m", "--multirun", "hydra.mode=MULTIRUN"))
    return [
        f"{match[1]}={_value(match[1], match[2], sweep)}"
        if (match := _PATH_OVERRIDE.fullmatch(argument))
        else argument
        for argument in arguments
    ]


def _value(key: str, text: str, sweep: bool) -> str:
    """Quote a path. Keep Hydra's `null`, quotes, `[a,b]` and `a,b`, unless a file has that name."""
    if not os.path.exists(os.path.expanduser(text)):
        if text == "null" or re.match(r"""\[?['"]""", text):
            return text
        # Commas outside brackets and braces.
        choices = re.split(r",(?![^\[{]*[\]}])", text)
        if sweep and len(choices) > 1 and not key.endswith("dir"):
            return ",".join(_value(key, choice, sweep=False) for choice in choices)
        if (
            key.endswith(("features", "input", "marks", "false_alarms"))
            and text.startswith("[")
            and text.endswith("]")
        ):
            return f"[{','.join(_quoted(item.strip()) for item in text[1:-1].split(','))}]"
    return _quoted(text)


def _quoted(path: str) -> str:
    path = os.path.expanduser(path)  # Shells may not expand the ~ in `dataset.root=~/videos`.
    return QuotedString(path, Quote.single).with_quotes()


def with_named_backbone(arguments: Sequence[str]) -> list[str]:
    """Choose the backbone whose settings are typed, unless anything else may have chosen one."""
    found = (re.match(r"[+~]*backbone\.(\w+)\.", argument) for argument in arguments)
    names = sorted({match[1] for match in found if match} & BACKBONES.keys())
    chooses = r"\+*(backbone|experiment|resume)=|--config-(name|path)|-c[np]"
    if not names or any(re.match(chooses, argument) for argument in arguments):
        return [*arguments]
    return [f"backbone=[{','.join(names)}]", *arguments]
