"""What the names of pictures say: which video each belongs to, and in which order.

One number in a name orders the frames, and the text before it names the video. A time and a
decimal fraction are one number each. If several numbers vary, it is the first if no two pictures
share that, or else the last if that starts anew. Any other names are refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

MIN_FRAMES = 8
"""Fewer pictures are not a video, unless the user lists their folder as one."""

_HOUR, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_DATE = r"(?:19\d|20\d|2)\d[-_.]?[01]\d[-_.]?[0-3]\d\D{0,4}"
_UNIX_TIME = r"1[3-9]\d{8}"
_TIME_OF_DAY = re.compile(rf"(?:{_HOUR}[-_:.h]|\d[-:]){_SIXTY}[-_:.m]{_SIXTY}")
_TIME = re.compile(
    rf"{_DATE}{_HOUR}\D?{_SIXTY}\D?{_SIXTY}(?:\d\d\d)*|{_DATE}{_HOUR}\D{_SIXTY}"
    rf"|{_TIME_OF_DAY.pattern}|(?!000){_HOUR}{_SIXTY}{_SIXTY}|\d+[:m]{_SIXTY}"
    rf"|{_UNIX_TIME}"
)
_MOMENT = re.compile(
    rf"{_DATE}{_HOUR}(?:\D?{_SIXTY}\D?{_SIXTY}|\D?(?P<minute>{_SIXTY}))"
    rf"|{_TIME_OF_DAY.pattern}|(?<!\d){_UNIX_TIME}"
)
_NUMBER = re.compile(r"(\d+)")
_TIME_OR_NUMBER = re.compile(rf"((?:{_TIME.pattern})(?!\d)|\d+)")
_NO_DIGIT = re.compile(r"\D")
_HALF_DAY = re.compile(r"[\W_]?[ap]m(?![a-z])", re.IGNORECASE)

_Column = Sequence[str]
"""One of a name's numbers, in all names."""


class UnorderedError(Exception):
    """The names do not tell the pictures' order."""


def sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """Sort the file names that hold a number into videos, each in the order of its frames.

    >>> sequences(["a1_10.png", "a1_9.png", "a2_9.png", "a2_10.png"])
    {'a1': ['a1_9.png', 'a1_10.png'], 'a2': ['a2_9.png', 'a2_10.png']}
    """
    alike = defaultdict(list)
    for name in names:
        if len(texts := _NUMBER.split(name.rpartition(".")[0])[::2]) > 1:
            alike[tuple(texts)].append(name)
    videos: dict[str, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
    for pictures in alike.values():
        parts = _split([name.rpartition(".")[0] for name in pictures])
        first, columns = _order(parts[0][::2], [*zip(*(own[1::2] for own in parts), strict=True)])
        places = zip(*map(_values, columns), strict=True)
        for name, own, place in zip(pictures, parts, places, strict=True):
            videos["".join(own[: 2 * first + 1]).rstrip(" _-.(#")].append((place, name))
    for frames in videos.values():
        frames.sort()
        for (place, name), (following, other) in pairwise(frames):
            if place == following:
                raise UnorderedError(f"has a frame twice: {name} and {other}")
    return {video: [name for _, name in frames] for video, frames in sorted(videos.items())}


def are_further_apart(frames: Sequence[str], seconds: int) -> bool:
    """Tell whether a video's names hold times, mostly over `seconds` apart: at most 30."""
    times = []
    for name in frames:
        if not (moments := [*_MOMENT.finditer(name)]):
            return False
        times.append(moments[-1][0] + "00" * bool(moments[-1]["minute"]))
    steps = [after - before for before, after in pairwise(_values(times))]
    return 2 * sum(step > seconds for step in steps) > len(steps)


def _split(stems: Sequence[str]) -> list[list[str]]:
    """Split names into text and numbers by turns. Digits are a time only if they are in all."""
    parts = [*map(_TIME_OR_NUMBER.split, stems)]
    return parts if len({tuple(own[::2]) for own in parts}) == 1 else [*map(_NUMBER.split, stems)]


def _order(texts: Sequence[str], columns: Sequence[_Column]) -> tuple[int, list[_Column]]:
    """Give the place of the number that orders the frames, and that number with any fraction.

    Args:
        texts: What stands before each of a name's numbers, and after the last.
    """
    varying = [n for n, column in enumerate(columns) if len({*column}) > 1] or [len(columns) - 1]
    first, last = varying[0], varying[-1]
    _check_clock(texts[-1], columns[first])
    if first < last and _is_counter(columns[first], columns[last]):
        return first, [columns[first]]
    if last:
        whole, rest = columns[last - 1 : last + 1]
        if texts[last] == "." and _is_fraction(rest):
            return last - 1, [whole, [digits.ljust(12, "0") for digits in rest]]
        if _are_times(whole) and 1 in _steps(whole):  # Parts of each second.
            return last - 1, [whole, rest]
    # In `2_59` or `10-2-59`, what starts anew may be a clock's seconds.
    is_clock = max(_values(columns[last])) == 59 and texts[last - 1] in ("", texts[last])
    is_clock &= max(map(len, columns[last - 1])) <= 2
    if first == last or (len({*columns[last]}) < len(columns[last]) and not is_clock):
        return last, [columns[last]]
    raise UnorderedError("has names with several numbers, of which none clearly counts the frames")


def _check_clock(ending: str, column: _Column) -> None:
    if _HALF_DAY.match(ending):
        raise UnorderedError("has times with AM or PM")
    if all(map(_TIME_OF_DAY.fullmatch, column)) and max(_steps(column), default=0) > 6_00_00:
        raise UnorderedError("has times that pass midnight or noon, and no date")


def _is_counter(column: _Column, other: _Column) -> bool:
    """Tell whether no number repeats, and they are times, count evenly or rise with `other`."""
    others = [value for _, value in sorted(zip(_values(column), _values(other), strict=True))]
    return len({*column}) == len(column) and (
        _are_times(column) or len(_steps(column)) == 1 or others == sorted(others)
    )


def _are_times(column: _Column) -> bool:
    return all(map(_TIME.fullmatch, column))


def _is_fraction(column: _Column) -> bool:
    """Tell `1.04` and `1.5` from the counter in `take1.0001`."""
    return len({*map(len, column)}) > 1 or max(column) >= "5"


def _steps(column: _Column) -> set[int]:
    return {after - before for before, after in pairwise(sorted({*_values(column)}))}


def _values(column: _Column) -> list[int]:
    return [int(text if text.isdecimal() else _NO_DIGIT.sub("", text)) for text in column]
