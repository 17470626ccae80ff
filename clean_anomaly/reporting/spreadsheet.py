"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from clean_anomaly.system.atomic import atomic_write


@contextmanager
def csv_rows(path: Path, *header: str) -> Iterator[Callable[[Sequence[object]], object]]:
    with atomic_write(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        yield writer.writerow


def csv_line(row: Sequence[object]) -> str:
    csv.writer(text := StringIO(), lineterminator="\n").writerow(row)
    return text.getvalue()


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if re.match(r"[=+\-@\t\r]", cell) else cell
