"""The one exception that stands for a fault in the user's input."""

from collections.abc import Callable, Sequence


class InputError(Exception):
    """Names the file, the cause and the way out. The command line prints it without a traceback."""


Report = Callable[[Sequence[str], str], None]
"""Takes problems and their way out. `refuse` stops at them, and an audit notes them and goes on."""


def refuse(problems: Sequence[str], way_out: str) -> None:
    """Raise all `problems` as one error, if there are any."""
    if problems:
        raise InputError("\n".join([*problems, way_out]))
