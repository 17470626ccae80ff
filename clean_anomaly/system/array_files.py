"""Reads an array that another program has saved, without running any code from the file."""

import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.system.tensor_files import TENSOR_FILE_ERRORS

ARRAY_EXTENSIONS = frozenset({".npy", ".npz", ".pt", ".pth", ".txt"})
_ERRORS = (*TENSOR_FILE_ERRORS, zipfile.BadZipFile, zlib.error, TokenError, MemoryError)


def read_array(file: Path) -> np.ndarray:
    """Map a `.npy` file, or read any other. Text has a row on each line."""
    kind = file.suffix.lower()
    try:
        if kind == ".txt":
            with warnings.catch_warnings(action="ignore"):  # Of an empty file.
                return np.loadtxt(file, ndmin=2, encoding="utf-8-sig")
        if kind == ".npy":
            return np.lib.format.open_memmap(file, mode="r")
        if kind == ".npz":
            with (
                file.open("rb") as content,
                np.lib.npyio.NpzFile(content, allow_pickle=False) as arrays,
            ):
                return np.asarray(_chosen(file, arrays))
        return _read_tensor(file)
    except _ERRORS as error:
        if kind == ".txt":
            cause = f"is not rows of numbers with spaces between them ({error})"
        elif kind in (".npy", ".npz"):
            cause = f"is truncated or not an array of numbers ({error})"
        else:  # torch's own message advises to run the file's code.
            cause = (
                "is truncated, or holds more than tensors. Save it with torch.save(tensor, file)"
            )
        raise InputError(f"{file} {cause}.") from error


def _read_tensor(file: Path) -> np.ndarray:
    import torch

    content = torch.load(file, map_location="cpu", weights_only=True)
    content = _chosen(file, content) if isinstance(content, Mapping) else content
    tensor = torch.stack([*content]) if isinstance(content, list | tuple) else content
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach())


def _chosen(file: Path, arrays: Mapping[str, Any]) -> Any:
    """Take the only array, the one named `features`, or the only one with more than one axis."""
    for names in ([*arrays], [name for name in arrays if name == "features"]):
        if len(names) == 1:
            return arrays[names[0]]
    if len(names := [name for name in arrays if getattr(arrays[name], "ndim", 0) > 1]) == 1:
        return arrays[names[0]]
    held = ", ".join(map(str, [*arrays][:5])) or "nothing"
    raise InputError(f"{file} holds {held}. Save one array in it, or name one 'features'.")
