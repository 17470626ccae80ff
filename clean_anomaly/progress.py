"""Progress bars that stay out of the way of short steps and log files."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], doing: str, unit: str = "video") -> "tqdm[T]":
    """Show a bar on standard error once the loop has taken a second."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, desc=doing, unit=unit, delay=1, mininterval=interval, dynamic_ncols=True)
