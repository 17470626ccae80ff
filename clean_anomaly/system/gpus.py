"""Whether the installed build of torch can use the machine's GPUs."""

import logging
import re
import warnings
from collections.abc import Iterable
from functools import cache

import torch

from clean_anomaly.errors import InputError

log = logging.getLogger(__name__)

_INDEX = "https://download.pytorch.org/whl"
_OLDEST_BUILD, _NEWEST_BUILD = "cu126", "cu130"  # cu126 supports Maxwell to Hopper GPUs.


def why_gpu_unusable(numbers: Iterable[int]) -> str | None:
    """Return why torch cannot use these GPUs and how to fix it, or `None` if it can.

    torch lists a GPU even if the driver is too old or torch has no kernels for it. The check runs
    nothing on a GPU, so it uses no GPU memory. GPU numbers that do not exist are ignored.
    """
    for number in (number for number in numbers if 0 <= number < torch.cuda.device_count()):
        try:
            with warnings.catch_warnings(action="ignore"):  # They duplicate the message below.
                major, minor = torch.cuda.get_device_capability(number)
        except (RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0].partition(". ")[0]
            return (
                f"torch {torch.__version__} cannot start the GPU ({cause}). Update the NVIDIA "
                f"driver, or install torch for CUDA 12:\n  {_install(_OLDEST_BUILD)}"
            )
        if not _has_kernels(major, minor):
            return (
                f"torch {torch.__version__} has no kernels for GPU {number}, whose compute "
                f"capability is {major}.{minor}. Install a build that has:\n"
                f"  {_install(_OLDEST_BUILD if major < 10 else _NEWEST_BUILD)}"
            )
    return None


def usable_device(name: str | torch.device) -> torch.device:
    try:
        torch.empty(0, device=name)
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"torch cannot use the device {name}: {cause}") from error
    return torch.device(name)


def default_device() -> torch.device:
    """Return the first GPU if torch can use it, otherwise the CPU."""
    if obstacle := why_gpu_unusable([0]):
        warn_cpu_fallback(obstacle)
    elif torch.cuda.is_available():
        return torch.device("cuda:0")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache  # Warn only once, although a run builds several trainers.
def warn_cpu_fallback(obstacle: str) -> None:
    log.warning(f"{obstacle}\nUntil then, the CPU is used.")


def _has_kernels(major: int, minor: int) -> bool:
    """Binaries (sm) run on later GPUs of the same major version, PTX (compute) on any later GPU."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(  # A ROCm build lists no CUDA architectures.
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    )


def _install(cuda: str) -> str:
    """Return the pip command. It pins no version, since the index may not have the latest."""
    return f"pip install --force-reinstall torch --index-url {_INDEX}/{cuda}"
