"""Training batches. They carry features and video-level labels, and nothing else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from clean_anomaly.data.features import Features


class Batch(NamedTuple):
    """Whole videos laid end to end, with no padding."""

    features: Tensor  # (segments, width)
    video: Tensor  # (segments,) each segment's place in `anomalous`, ascending
    anomalous: Tensor  # (videos,)


class StepBatches(Dataset[Batch]):
    """The batch of each training step, which depends on the seed and the step alone.

    Each pass over the videos has its own order, and takes one random crop of each. Videos that
    do not fill a last batch wait for another pass.
    """

    def __init__(
        self, features: Sequence[Features], anomalous: Sequence[bool], batch_size: int, seed: int
    ) -> None:
        self.features = features
        self.anomalous = torch.tensor(anomalous)
        self.batch_size = min(batch_size, len(features))
        self.seed = seed

    def __getitem__(self, step: int) -> Batch:
        lap, position = divmod(step, len(self.features) // self.batch_size)
        order = np.random.default_rng([self.seed, 0, lap]).permutation(len(self.features))
        chosen = order[position * self.batch_size :][: self.batch_size].tolist()
        videos = [self.features[number] for number in chosen]
        crops = np.random.default_rng([self.seed, 1, step]).integers([v.crops for v in videos])
        lengths = [video.rows for video in videos]
        features = torch.empty(sum(lengths), videos[0].width)
        for video, crop, rows in zip(videos, crops, torch.split(features, lengths), strict=True):
            video.read(crop, out=rows.numpy())
        return Batch(
            features, torch.repeat_interleave(torch.tensor(lengths)), self.anomalous[chosen]
        )


class TrainingData(LightningDataModule):
    """Serves `steps` batches as a single Lightning epoch, however few videos there are."""

    def __init__(self, batches: StepBatches, steps: int, workers: int = 0) -> None:
        super().__init__()
        self.batches = batches
        self.steps = steps
        self.workers = workers

    def train_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(
            self.batches, batch_size=None, sampler=range(self.steps), num_workers=self.workers
        )
