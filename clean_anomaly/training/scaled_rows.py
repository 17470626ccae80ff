"""Training videos' rows as the network takes them: scaled once, and kept while there is room."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from clean_anomaly.features.files import Features
from clean_anomaly.system.hardware import usable_cores

Pick = tuple[int, int]
"""A video's number, and which of its crops."""

_BLOCK_VALUES = 1 << 20  # Scaling makes several passes, so a CPU's cache should hold its input.
_BLOCKS_AT_ONCE = 16


class ScaledRows:
    """Keeps rows on a GPU, or else in a nameless file, so that main memory stays flat.

    Rows that find no room are read and scaled each time, with the same result.

    Args:
        features: Each training video's.
        scale: Works on each row by itself, on `device`. It also gets the video's number.
        device: Where the network runs.
        dtype: What its first layer multiplies in.
        scratch: The folder for the file.
        room: The share of the GPU's or the disk's free space that may be taken.
    """

    def __init__(
        self,
        features: Sequence[Features],
        scale: Callable[[Tensor, int], Tensor],
        device: torch.device,
        dtype: torch.dtype,
        scratch: Path,
        room: float = 0.25,
    ) -> None:
        self.features = features
        self.scale = scale
        self.device = device
        self.dtype = dtype
        self._kept: _OnDevice | _InFile = _OnDevice(device, room)
        if device.type == "cpu":
            with suppress(OSError):  # Precomputed features need no folder that can be written.
                self._kept = _InFile(scratch, room)
        self._readers = ThreadPoolExecutor(min(usable_cores(), 8))

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._kept.close()

    def gather(self, picks: Sequence[Pick]) -> Tensor:
        """Lay the videos' rows end to end, as (segments, width)."""
        lengths = [self.features[video].rows for video, _ in picks]
        width = self.features[0].width
        rows = torch.empty(sum(lengths), width, dtype=self.dtype, device=self.device)
        places = dict(zip(picks, torch.split(rows, lengths), strict=True))
        missing = [pick for pick in picks if not self._kept.get(pick, places[pick])]
        step = max(1, _BLOCK_VALUES // width)
        blocks = [(pick, n) for pick in missing for n in range(0, len(places[pick]), step)]
        for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
            some = blocks[start : start + _BLOCKS_AT_ONCE]
            reads = [self._readers.submit(self._read, *block, step) for block in some]
            for (pick, first), read in zip(some, reads, strict=True):
                raw = read.result().to(self.device, non_blocking=self.device.type == "cuda")
                places[pick][first : first + step] = self.scale(raw, pick[0])
        for pick in missing:
            self._kept.put(pick, places[pick])
        return rows

    def _read(self, pick: Pick, first: int, most: int) -> Tensor:
        features, on_gpu = self.features[pick[0]], self.device.type == "cuda"
        if on_gpu:  # A new thread would pin through the first GPU, and take memory there.
            torch.cuda.set_device(self.device)
        raw = torch.empty(min(most, features.rows - first), features.width, pin_memory=on_gpu)
        features.read(pick[1], raw.numpy(), first)
        return raw


class _OnDevice:
    def __init__(self, device: torch.device, room: float) -> None:
        self._free = room * torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0
        self._rows: dict[Pick, Tensor] = {}

    def get(self, pick: Pick, out: Tensor) -> bool:
        if pick in self._rows:
            out.copy_(self._rows[pick])
        return pick in self._rows

    def put(self, pick: Pick, rows: Tensor) -> None:
        if rows.nbytes <= self._free:
            self._free -= rows.nbytes
            self._rows[pick] = rows.clone()

    def close(self) -> None:
        self._rows.clear()


class _InFile:
    def __init__(self, folder: Path, room: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._room = folder, room
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  `close` closes it.
        self._offsets: dict[Pick, int] = {}

    def get(self, pick: Pick, out: Tensor) -> bool:
        if pick in self._offsets:
            self._file.seek(self._offsets[pick])
            self._file.readinto(out.view(torch.uint8).numpy().data)
        return pick in self._offsets

    def put(self, pick: Pick, rows: Tensor) -> None:
        # The free space is asked each time, so that runs side by side do not fill the disk.
        end = self._file.seek(0, os.SEEK_END)
        if end + rows.nbytes <= self._room * (end + shutil.disk_usage(self._folder).free):
            self._file.write(rows.view(torch.uint8).numpy().data)
            self._offsets[pick] = end

    def close(self) -> None:
        self._file.close()
