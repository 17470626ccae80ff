"""Training batches. They carry features and video-level labels, and nothing else."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer
from torch import Tensor

from clean_anomaly.errors import InputError
from clean_anomaly.training.scaled_rows import Pick, ScaledRows


@dataclass
class Batch:
    """One rank's whole videos laid end to end, with no padding, on its device."""

    rows: Tensor  # (segments, width), scaled
    video: Tensor  # (segments,) each segment's place in `anomalous`, ascending
    anomalous: Tensor  # (videos,)
    lengths: list[int]  # Each video's segments.
    run: Tensor  # (segments,) like `video`, but with a new number after each gap in a video
    run_lengths: list[int]
    numbers: list[int]  # Each video's place among the training videos.
    weight: float  # Makes the mean of the ranks' losses the mean over the whole batch.
    seed: int  # For the step's random numbers.
    number: int  # Counted over all epochs.


class TrainingBatches:
    """The batch of each step, which depends on the seed and the step alone.

    Each epoch has its own order, and takes one random crop of each video. Videos that do not fill
    a last batch wait for another epoch.

    Args:
        trainer: Says which batch is next, and which rank's share.
        batch_size: Counts the videos of all ranks together.
        balanced: Whether half of each batch is anomalous. An epoch is then one of the rarer class.
        segments: A longer video's rows are averaged down to this many.
        runs: For each video, how many of the `rows.features` in a row are its parts between gaps.
    """

    def __init__(
        self,
        rows: ScaledRows,
        anomalous: Sequence[bool],
        batch_size: int,
        seed: int,
        balanced: bool = False,
        segments: int | None = None,
        trainer: Trainer | None = None,
        runs: Sequence[int] | None = None,
    ) -> None:
        self.trainer = trainer
        self.rows = rows
        edges = accumulate(runs or [1] * len(anomalous), initial=0)
        self._runs = [range(*pair) for pair in pairwise(edges)]
        self._run_lengths = [[rows.features[run].rows for run in own] for own in self._runs]
        self.lengths = [min(sum(own), segments or sum(own)) for own in self._run_lengths]
        self.anomalous = list(anomalous)
        self._kinds = [balanced and label for label in anomalous]  # A batch takes as many of each.
        counts = Counter(self._kinds).values()
        self._each = max(1, min(batch_size // len(counts), *counts))
        self.batch_size = self._each * len(counts)
        self.epoch_batches = min(counts) // self._each
        self.seed = seed
        self._plans: dict[int, list[tuple[list[list[Pick]], int]]] = {}

    def batch(self, number: int, rank: int = 0, ranks: int = 1) -> Batch:
        epoch, position = divmod(number, self.epoch_batches)
        if epoch not in self._plans:
            self._plans = {epoch: self._plan(epoch)}
        kinds, seed = self._plans[epoch][position]
        picks = [pick for own in kinds for pick in self._share(own, ranks)[rank]]
        numbers = [video for video, _ in picks]
        lengths = [self.lengths[n] for n in numbers]
        run_lengths = [
            length
            for n, whole in zip(numbers, lengths, strict=True)
            for length in (self._run_lengths[n] if sum(self._run_lengths[n]) == whole else [whole])
        ]
        video = run = self._on_device(np.repeat(np.arange(len(picks)), lengths))
        if run_lengths != lengths:
            run = self._on_device(np.repeat(np.arange(len(run_lengths)), run_lengths))
        rows = self.rows.gather([(part, crop) for n, crop in picks for part in self._runs[n]])
        return Batch(
            self._pooled(rows, numbers),
            video,
            self._on_device(np.array([self.anomalous[n] for n in numbers])),
            lengths,
            run,
            run_lengths,
            numbers,
            weight=len(picks) * ranks / self.batch_size,
            seed=seed + rank,
            number=number,
        )

    def __len__(self) -> int:
        """Count the batches of one of Lightning's epochs.

        For a trainer that counts by steps alone, all steps are one epoch. That spares it
        Lightning's work between epochs, which a few videos would bring at every step.
        """
        trainer = self.trainer
        if trainer and trainer.check_val_every_n_epoch is None and trainer.max_epochs in (None, -1):
            return max(trainer.max_steps * trainer.accumulate_grad_batches, 0) or self.epoch_batches
        return self.epoch_batches

    def __iter__(self) -> Iterator[Batch]:
        if not (trainer := self.trainer):
            yield from map(self.batch, range(len(self)))
            return
        done = trainer.fit_loop.epoch_loop.batch_progress.current.ready  # Before a resume.
        first = trainer.current_epoch * len(self)
        for number in range(first + done, first + len(self)):
            yield self.batch(number, trainer.global_rank, trainer.world_size)

    def state_dict(self) -> dict[str, Any]:
        """Tell Lightning that a resume is safe. The trainer's own progress is all the state."""
        return {}

    def load_state_dict(self, _: dict[str, Any]) -> None:
        pass

    def _plan(self, epoch: int) -> list[tuple[list[list[Pick]], int]]:
        """Draw each kind's picks, and the seed, for each of an epoch's batches."""
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(len(self.lengths)).tolist()
        crops = rng.integers([self.rows.features[self._runs[n][0]].crops for n in order]).tolist()
        picks, size = list(zip(order, crops, strict=True)), self._each
        kinds = [[p for p in picks if self._kinds[p[0]] == k] for k in sorted(set(self._kinds))]
        seeds = rng.integers(2**31, size=self.epoch_batches).tolist()
        return [
            ([own[n * size : (n + 1) * size] for own in kinds], seed)
            for n, seed in enumerate(seeds)
        ]

    def _pooled(self, rows: Tensor, numbers: list[int]) -> Tensor:
        if len(rows) == sum(self.lengths[n] for n in numbers):
            return rows
        videos = zip(
            numbers, torch.split(rows, [sum(self._run_lengths[n]) for n in numbers]), strict=True
        )
        pooled = [_averaged_down(own.float(), self.lengths[n]) for n, own in videos]
        return torch.cat(pooled).to(rows.dtype)

    def _share(self, picks: list[Pick], ranks: int) -> list[list[Pick]]:
        """Deal out the longest first, each to the rank with the fewest segments."""
        if ranks > len(picks):
            raise InputError(
                f"A batch has {self.batch_size} videos, too few for {ranks} devices. "
                "Raise training.batch_size, or lower trainer.devices."
            )
        shares: list[list[Pick]] = [[] for _ in range(ranks)]
        segments = [0] * ranks
        for pick in sorted(picks, key=lambda pick: -self.lengths[pick[0]]):
            rank = segments.index(min(segments))
            shares[rank].append(pick)
            segments[rank] += self.lengths[pick[0]]
        return shares

    def _on_device(self, values: np.ndarray) -> Tensor:
        tensor, device = torch.from_numpy(values), self.rows.device
        if device.type == "cuda":  # A copy from memory that is not pinned waits for the GPU.
            return tensor.pin_memory().to(device, non_blocking=True)
        return tensor.to(device)


def _averaged_down(rows: Tensor, count: int) -> Tensor:
    """Do torch's adaptive average pooling as a product, since MPS refuses it for uneven sizes."""
    if len(rows) == count:
        return rows
    # Row i spans i * count up to (i + 1) * count, and is in each share that this overlaps.
    starts = torch.arange(len(rows), device=rows.device) * count
    shares = torch.arange(count, device=rows.device)[:, None] * len(rows)
    inside = ((starts + count > shares) & (starts < shares + len(rows))).to(rows.dtype)
    return inside @ rows / inside.sum(dim=1, keepdim=True)
