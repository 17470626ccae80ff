"""Lists and CSV files, read with the line numbers that a message needs."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clean_anomaly.errors import InputError


@dataclass(frozen=True)
class Line:
    """A line's place in its file."""

    file: Path
    number: int

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, line {self.number}: {message}")

    def integer(self, text: str) -> int:
        """Read `120` or `120.0`, but not `2.000` or `2,000`, which differ by country."""
        if not (match := re.fullmatch(r"(-?\d+)(?:[.,]00?)?", text)):
            raise self.error(f"{text!r} is not a frame number. Write plain digits, such as 1200.")
        return int(match[1])

    def frame_count(self, text: str) -> int:
        if (frames := self.integer(text)) < 1:
            raise self.error(f"a video cannot have {frames} frames. Correct the count.")
        return frames


def read_words(file: Path) -> list[tuple[Line, list[str]]]:
    """Split each line that is not empty at white space."""
    lines = enumerate(_read_text(file).split("\n"), start=1)
    return [(Line(file, number), text.split()) for number, text in lines if text.strip()]


def read_table(
    file: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[tuple[Line, dict[str, str]]]:
    """Read the named columns below the header. An absent cell or optional column is empty."""
    text = _read_text(file)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(Line(file, reader.line_num), [*map(str.strip, cells)]) for cells in reader]
        except csv.Error as error:
            message = f"{error}. Close the open quote, or save the file as CSV."
            raise Line(file, reader.line_num).error(message) from error
        for position, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if set(required) <= set(header):
                columns = [*required, *optional]
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise line.error(f"the column {twice[0]} stands twice. Remove one.")
                below = [(line, cells) for line, cells in rows[position + 1 :] if any(cells)]
                return [(line, _pick(line, cells, header, columns)) for line, cells in below]
    raise InputError(
        f"{file} has no header with the columns {' and '.join(required)}. "
        f"Start it with the line: {','.join(required)}"
    )


def _pick(line: Line, cells: list[str], header: list[str], columns: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise line.error("there are more cells than columns. Quote a cell that holds a separator.")
    row = dict(zip(header, cells, strict=False))
    return {column: row.get(column, "") for column in columns}


def _read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
