"""Keeps the warnings of a task, for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_MOST = 1000
_kept: dict[str, None] = {}


class _Keeper(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if len(_kept) < _MOST:
            _kept[record.getMessage()] = None


@contextmanager
def keeping_warnings() -> Iterator[None]:
    logger, keeper = logging.getLogger("clean_anomaly"), _Keeper(logging.WARNING)
    logger.addHandler(keeper)
    try:
        yield
    finally:
        logger.removeHandler(keeper)
        _kept.clear()


def logged_warnings() -> list[str]:
    return [*_kept]
