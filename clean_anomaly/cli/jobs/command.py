"""Converts the user's command line into the arguments that Hydra receives."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from clean_anomaly.cli.jobs.arguments import quote_paths, with_named_backbone
from clean_anomaly.cli.jobs.passwords import hide_addresses
from clean_anomaly.cli.jobs.resume import with_resumed
from clean_anomaly.cli.jobs.sweep import NAME_KEY
from clean_anomaly.errors import InputError
from clean_anomaly.system.distributed import distributed_env


def hydra_arguments(typed: Sequence[str], nowhere: str) -> list[str]:
    """Build Hydra's arguments. Ranks above 0 put Hydra's files in the scratch folder `nowhere`."""
    if (place := distributed_env()) and place.rank:
        typed = [*typed, f"hydra.run.dir={nowhere}", f"hydra.sweep.dir={nowhere}"]
    typed = hide_addresses(typed)
    for number, (before, argument) in enumerate(pairwise(["", *typed]), start=1):
        if not (_is_override(argument) or argument.startswith("-") or before.startswith("-")):
            raise InputError(  # It is not shown, as it may be a part of a password.
                f"Argument {number} is not NAME=VALUE. Put quotes around a path with spaces, and "
                "give several as 'input=[a.mp4,b.mp4]'."
            )
    arguments = quote_paths(with_named_backbone(typed))
    overrides = with_resumed([*filter(_is_override, arguments)])
    if "hydra/launcher=submitit_local" in overrides:
        # With a separate folder per job, a job can start before its folder exists, and crash.
        overrides.insert(0, "hydra.launcher.submitit_folder=${hydra.sweep.dir}/.submitit")
    name = f"++{NAME_KEY}='{datetime.now():%Y-%m-%d_%H-%M-%S-%f}'"  # A resumed sweep overrides it.
    # Hydra's parser needs the overrides to be contiguous, with no flags between them.
    return [name, *overrides, *(a for a in arguments if not _is_override(a))]


def _is_override(argument: str) -> bool:
    return argument.startswith("~") or ("=" in argument and not argument.startswith("-"))
