"""What the machine can do."""

import os
import sys

import torch


def usable_cores() -> int:
    """Count the cores that this process may run on, which on a cluster is not all of them."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether bfloat16 runs natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
