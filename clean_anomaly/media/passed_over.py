"""The files in a user's folder that are not used, and the message that names them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

log = logging.getLogger(__name__)

_MOST_IN_A_FOLDER = 10


class PassedOver(NamedTuple):
    """A file, and why it is not used.

    Attributes:
        may_be_recording: Whether it could hold an event, so that `predict` must not succeed.
    """

    file: Path
    reason: str
    may_be_recording: bool = False


def passed_over_texts(passed: Iterable[PassedOver]) -> Iterator[str]:
    """Give a message for each reason. Many files of a folder are named by the first and last."""
    reasons: dict[str, dict[Path, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file, reason, _ in passed:
        reasons[reason][file.parent].append(file)
    for reason, folders in reasons.items():
        lines = [
            f"{files[0]} to {files[-1].name} ({len(files):,} files)"
            if len(files) > _MOST_IN_A_FOLDER
            else ", ".join([str(files[0]), *(file.name for file in files[1:])])
            for files in folders.values()
        ]
        yield "\n  ".join([f"Passed over, {reason}:", *lines])


def report_passed_over(passed: Iterable[PassedOver]) -> None:
    for text in passed_over_texts(passed):
        log.warning(text)
