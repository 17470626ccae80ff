"""The command line: compose the config, run the task, and print a user's error as one message."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException, InstantiationException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from clean_anomaly.errors import InputError
from clean_anomaly.tasks.arguments import quote_paths
from clean_anomaly.tasks.settings import check_settings

_PACKAGE = Path(__file__).resolve().parent
# conf/ lies inside the package once it is installed, and beside it in a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@contextmanager
def _one_message() -> Iterator[None]:
    """End the program on a fault in the user's files or settings. Any other keeps its traceback."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error if isinstance(error, InstantiationException) else error
        if isinstance(cause, InputError | OSError | CompactHydraException | OmegaConfBaseException):
            sys.exit(f"Error: {cause}")
        raise


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _run(cfg: DictConfig) -> None:
    with _one_message():
        check_settings(cfg)
        task = import_module(f"clean_anomaly.tasks.{cfg.task}")  # Late, so --help skips torch.
        task.run(cfg, Path(HydraConfig.get().runtime.output_dir))


def main() -> None:
    sys.argv[1:] = quote_paths(sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises a config's errors, and prints none.
    if sys.platform == "linux":  # Huge pages for torch's large tensors, which saves page faults.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with _one_message():
        _run()


if __name__ == "__main__":
    main()
