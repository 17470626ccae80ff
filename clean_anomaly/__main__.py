"""The command line: compose the config, run the task, and print a user's error as one message."""

import os
import sys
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


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _run(cfg: DictConfig) -> None:
    check_settings(cfg)
    task = import_module(f"clean_anomaly.tasks.{cfg.task}")  # Late, so that --help skips torch.
    try:
        task.run(cfg, Path(HydraConfig.get().runtime.output_dir))
    except InstantiationException as error:
        raise error.__cause__ or error from None


def main() -> None:
    sys.argv[1:] = quote_paths(sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors, and does not print them.
    try:
        _run()
    except (InputError, OSError, CompactHydraException, OmegaConfBaseException) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
