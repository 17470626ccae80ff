"""What the names of pictures say: which video each belongs to, and in which order.

A name holds a counter or a time. The text before it names the video.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

MIN_FRAMES = 8
"""Fewer pictures are not a video, unless the user lists their folder as one."""

_DIGITS = re.compile(r"(\d+)")
_CLOCK = re.compile(r"(?P<date>422|8)?(?P<time>222|6)|E|A")  # By the numbers' widths, in hex.
_HALF_DAY = re.compile(r"[\W_]?[ap]m(?![a-z])", re.IGNORECASE)
_Column = Sequence[str]


class UnorderedError(Exception):
    """The names do not tell the pictures' order."""


def sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """Sort the file names that hold a number into videos, each in the order of its frames.

    >>> sequences(["a1_10.png", "a1_9.png", "a2_9.png", "a2_10.png"])
    {'a1': ['a1_9.png', 'a1_10.png'], 'a2': ['a2_9.png', 'a2_10.png']}
    """
    patterns: dict[tuple[str, ...], list[tuple[str, list[str]]]] = defaultdict(list)
    for name in names:
        if len(parts := _DIGITS.split(name.rpartition(".")[0])) > 1:
            patterns[tuple(parts[::2])].append((name, parts))
    videos: dict[str, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
    for texts, pictures in patterns.items():
        first, columns = _order(texts, [*zip(*(parts[1::2] for _, parts in pictures), strict=True)])
        places = zip(*(map(int, column) for column in columns), strict=True)
        for (name, parts), place in zip(pictures, places, strict=True):
            videos["".join(parts[: 2 * first + 1]).rstrip(" _-.(#")].append((place, name))
    for frames in videos.values():
        frames.sort()
        for (place, name), (following, other) in pairwise(frames):
            if place == following:
                raise UnorderedError(f"has a frame twice: {name} and {other}")
    return {video: [name for _, name in frames] for video, frames in sorted(videos.items())}


def _order(texts: Sequence[str], columns: Sequence[_Column]) -> tuple[int, list[_Column]]:
    """Give the place of the first number that orders the frames, and all that do.

    Args:
        texts: What stands before each of a name's numbers, and after the last.
        columns: Each of those numbers, in all names.
    """
    if _HALF_DAY.match(texts[-1]):
        raise UnorderedError("has times with AM or PM")
    varying = [n for n, column in enumerate(columns) if len({*column}) > 1] or [len(columns) - 1]
    first, last = varying[0], varying[-1]
    fine = columns[last]
    is_fraction = last > 0 and texts[last] == "." and _is_fraction(fine)
    if is_fraction:
        fine = [digits.ljust(12, "0") for digits in fine]
    if first < last and _counts_evenly(columns[first]):
        return first, [columns[first]]
    if (start := _clock_start(columns, first, last)) is not None:
        return start, [*columns[start:last], fine]
    if is_fraction or (first == last - 1 and texts[last] in ("m", ":")):  # Or minutes and seconds.
        return last - 1, [columns[last - 1], fine]
    if first == last:
        return last, [fine]
    if len({*columns[first]}) == len(fine):  # Both may count, if they agree.
        in_order = [
            n for _, n in sorted(zip(map(int, columns[first]), map(int, fine), strict=True))
        ]
        if in_order == sorted(in_order):
            return first, [columns[first]]
    elif len({*fine}) < len(fine) and (len(columns[last - 1][0]), max(fine)) != (2, "59"):
        return last, [fine]  # The counter starts anew for each video, and is no clock's seconds.
    raise UnorderedError("has names with several numbers, of which none clearly counts the frames")


def _counts_evenly(column: _Column) -> bool:
    steps = {after - before for before, after in pairwise(sorted(map(int, column)))}
    return len(column) >= MIN_FRAMES and len(steps) == 1 and 0 not in steps


def _is_fraction(column: _Column) -> bool:
    """Tell `1.04` and `1.5` from the counter in `take1.0001`."""
    return len({*map(len, column)}) > 1 or max(column) >= "5"


def _clock_start(columns: Sequence[_Column], first: int, last: int) -> int | None:
    """Find the time, with any year-first date, that ends in the `last` number that varies."""
    widths = "".join(f"{min(len(column[0]), 15):X}" for column in columns)
    for clock in filter(None, (_CLOCK.match(widths, n) for n in range(last + 1))):
        start, end = clock.span()
        moments = sorted({*map("".join, zip(*columns[start:end], strict=True))})
        if clock[0] != "A" and any(max(moment[-4], moment[-2]) > "5" for moment in moments):
            continue
        if end == last:  # What follows is a part of a second, or it counts a video's frames.
            ticks = any(int(after) - int(before) == 1 for before, after in pairwise(moments))
            is_time = ticks or len(columns[0]) < MIN_FRAMES * len(moments)
        else:  # In `01_02_15`, a count that never gets to 30 is no clock.
            is_time = end > last and (bool(clock["date"]) or max(columns[last]) >= "3")
        if is_time and first < last and len(moments) > 1:
            hours = sorted({int(moment[-6:-4]) for moment in moments})
            if clock[0] == "222" and any(b - a > 6 for a, b in pairwise(hours)):
                raise UnorderedError("has times that pass midnight or noon, and no date")
            return start
    return None
