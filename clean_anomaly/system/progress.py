"""Progress bars that skip short steps and update rarely in log files."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

_defaults: dict[str, Any] = {"delay": 1, "dynamic_ncols": True, "disable": False}


def progress(
    items: Iterable[T], doing: str, unit: str = "video", total: int | None = None
) -> "tqdm[T]":
    return bar(iterable=items, desc=doing, unit=unit, total=total)


def bar(**options: Any) -> "tqdm[Any]":
    """Show a bar on standard error once the work has taken a second."""
    interval = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    return tqdm(mininterval=interval, **_defaults | options)


def hide_bars() -> None:
    """Disable progress bars, so that only another process draws on the terminal."""
    _defaults["disable"] = True
