"""Reads text lists and CSV files, keeping line numbers for error messages."""

import csv
import difflib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clean_anomaly.errors import InputError
from clean_anomaly.system.limits import MAX_FRAMES

log = logging.getLogger(__name__)

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A remark in brackets is no part of a column's name, unless it changes what the numbers mean.
_REMARK = re.compile(r"[(\[](?!.*\b(?:m?s|secs?|\w*seconds?|mins?|minutes?)\b).*|[*:]+$")


@dataclass(frozen=True)
class Line:
    """A file and line number, for error messages."""

    file: Path
    number: int

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, line {self.number}: {message}")

    def integer(self, text: str) -> int:
        """Parse `120`, `120.0` or `1.20e2`, but not `2.000` or `2,000`, which depend on locale."""
        power = re.fullmatch(r"-?\d(?:\.(\d+))?[eE]\+?(\d\d?)", text)
        # A spreadsheet's 1.23E+05 has lost its last digits.
        if power and len(power[1] or "") >= int(power[2]) and float(text).is_integer():
            return int(float(text))
        if not (match := re.fullmatch(r"(-?\d+)(?:[.,]00?)?", text)):
            raise self.error(f"{text!r} is not a frame number. Write plain digits, such as 1200.")
        return int(match[1])

    def frame_count(self, text: str) -> int:
        if (frames := self.integer(text)) < 1:
            raise self.error(f"a video cannot have {frames} frames. Correct the count.")
        if frames > MAX_FRAMES:
            raise self.error(
                f"{frames:,} frames pass the limit of {MAX_FRAMES:,}. Split the video."
            )
        return frames


def read_words(file: Path) -> list[tuple[Line, list[str]]]:
    """Split each line that is not empty into its words."""
    lines = enumerate(_read_text(file).split("\n"), start=1)
    return [(Line(file, number), words) for number, text in lines if (words := _words(text))]


def _words(text: str) -> list[str]:
    """Split at white space, quotes, semicolons and commas, but not in a number's thousands.

    `1,200` and `1 200` are one word if another sign separates the line's numbers. `Line.integer`
    then refuses it.
    """
    if re.search(r"[;\t]|\d +-?\d", text):
        text = re.sub(r"(?<=\d),(?!\d)", " ", text)
    else:
        text = text.replace(",", " ")
    spaces = " " * (text.count(";") > 1) + "\xa0\u202f" * bool(re.search(r"[ ;\t]", text.strip()))
    thousands = rf"|(?<=\d)[{spaces}](?=\d{{3}}\b)" if spaces else ""
    return re.findall(rf'(?:[^\s;"]{thousands})+', text)


def read_table(
    file: Path, required: Sequence[str], optional: Sequence[str] = (), name_unread: bool = False
) -> list[tuple[Line, dict[str, str]]]:
    """Read the rows below the header, by column. An absent cell or optional column is empty.

    Args:
        name_unread: Whether to name all other columns, or only those that look like an absent one.
    """
    lines, columns = _read_text(file).split("\n"), [*required, *optional]
    for start, text in enumerate(lines):
        for delimiter in ",;\t":
            if {*required} <= {_column(name, columns) for name in text.split(delimiter)}:
                (line, names), *rows = _rows(file, lines, start, delimiter)
                header = _header(line, names, columns)
                table = [(line, _by_column(line, cells, header, columns)) for line, cells in rows]
                unread = [n for n in header if n not in columns and any(r[n] for _, r in table)]
                _name_unread(file, unread, [c for c in optional if c not in header], name_unread)
                return table
    first = next((text.strip() for text in lines if text.strip()), "")
    raise InputError(
        f"{file} has no header with the columns {' and '.join(required)}. It starts with "
        f"{first[:80]!r}. Start it with the line: {','.join(required)}"
    )


def _column(name: str, columns: Sequence[str]) -> str | None:
    """Find the column that a header names, in any letter case, and also in the plural."""
    word = re.sub(r"[\s-]+", "_", _REMARK.sub("", name.strip(' \t"').lower()).strip())
    return next((c for c in columns if word in (c, f"{c}s", f"{c}es")), None)


def _header(line: Line, names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Give each column a key: its known name, or else how to speak of it."""
    exact = [name.lower() for name in names]
    inexact = [column for column in columns if column not in exact]
    header = [
        own if own in columns else _column(name, inexact) or f"{name!r} (number {number})"
        for number, (name, own) in enumerate(zip(names, exact, strict=True), start=1)
    ]
    if twice := [column for column in columns if header.count(column) > 1]:
        raise line.error(f"the column {twice[0]} appears twice. Remove one.")
    return header


def _name_unread(file: Path, unread: list[str], absent: list[str], name_all: bool) -> None:
    for name in unread:
        words = re.findall(r"[a-z]+", name.rpartition(" (")[0].lower())
        near = [
            column for word in words for column in difflib.get_close_matches(word, absent, 1, 0.7)
        ]
        if near or name_all:
            hint = f" If it is {near[0]}, give it that name." if near else ""
            log.warning(f"{file}: the column {name} is not read.{hint}")


def _rows(file: Path, lines: list[str], start: int, delimiter: str) -> list[tuple[Line, list[str]]]:
    """Parse the rows that are not empty, from `lines[start]` on."""
    reader = csv.reader(
        [f"{text}\n" for text in [*lines[start:], ""]], delimiter=delimiter, skipinitialspace=True
    )
    rows, line = [], Line(file, start + 1)
    unclosed = "a quote is not closed. Close it or remove it."
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = Line(file, start + reader.line_num + 1)
    except csv.Error as error:  # A cell exceeded the csv module's size limit.
        raise line.error(unclosed) from error
    if rows[-1][1]:  # An open quote consumed the empty line appended above.
        raise rows[-1][0].error(unclosed)
    return [(line, cells) for line, cells in rows if any(cells)]


def _by_column(
    line: Line, cells: list[str], header: list[str], columns: list[str]
) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise line.error("there are more cells than columns. Quote a cell that holds a separator.")
    return dict.fromkeys([*header, *columns], "") | dict(zip(header, cells, strict=False))


def _read_text(file: Path) -> str:
    with file.open("rb") as content:
        if content.read(4) in _WORKBOOK_STARTS:
            raise InputError(f"{file} is a workbook or an archive. Save the sheet as CSV.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
