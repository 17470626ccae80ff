"""Keeps Lightning's own messages out of a run's output."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Leave out Lightning's banners and tips about a trainer that the user never sees."""
    with warnings.catch_warnings(), ExitStack() as stack:
        for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        if possible := sys.modules.get(
            "lightning_fabric.utilities.warnings"
        ):  # It is slow to load.
            warnings.filterwarnings("ignore", category=possible.PossibleUserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        warnings.filterwarnings("ignore", "Experiment logs directory")  # A resumed run rewrites it.
        yield
