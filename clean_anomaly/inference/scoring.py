"""What a trained network says of a video, in full precision and without dropout."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import logsigmoid

from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.events.smoothing import smooth
from clean_anomaly.features.files import Features
from clean_anomaly.media.timeline import Run

CHUNK_ROWS = 512


class Scores(NamedTuple):
    """Each segment's score from 0 to 1, and its logit, which keeps large scores apart."""

    scores: np.ndarray
    logits: np.ndarray


class ScoreScale(NamedTuple):
    """How a network's logits become scores.

    Attributes:
        smoothing: Over how many segments they are averaged.
        compress: Whether a score is `compressed` from its logit, and is not its sigmoid.
    """

    smoothing: int = 1
    compress: bool = False

    def apply(self, raw: np.ndarray, runs: Sequence[Run] | None = None) -> Scores:
        """Average (crops, segments) logits over the crops, and over time within each run.

        Segments outside the runs get the score 0.
        """
        rows = raw.shape[1]
        scores, logits = np.zeros(rows), np.full(rows, -np.inf)
        for first, last in [(0, rows)] if runs is None else runs:
            own = torch.tensor(raw[:, first:last], dtype=torch.float64)
            if self.compress:
                each = compressed(torch.stack([self._mean_logit(crop[None]) for crop in own]))
                scores[first:last], logits[first:last] = each.mean(0), each.mean(0).logit()
            else:
                mean = sum(map(torch.sigmoid, own), torch.zeros(())) / len(own)
                scores[first:last] = smooth(mean.numpy(), self.smoothing)
                logits[first:last] = self._mean_logit(own)
        return Scores(scores, logits)

    def logit_of(self, score: float) -> float:
        """Give the logit that has this score."""
        side = float(np.clip(2 * score - 1, -1 + 1e-9, 1 - 1e-9))
        return 2 * (side / (1 - abs(side)) if self.compress else float(np.arctanh(side)))

    def _mean_logit(self, raw: Tensor) -> Tensor:
        """Give the logit of the mean score, from logarithms that no rounding to 1 can touch."""
        sides, window = (
            [logsigmoid(s * raw).logsumexp(dim=0).numpy() for s in (1, -1)],
            self.smoothing,
        )
        padded = np.pad(sides, [(0, 0), (window // 2, window // 2)], constant_values=-np.inf)
        high, low = np.logaddexp.reduce(sliding_window_view(padded, window, axis=1), axis=2)
        return torch.from_numpy(high - low)


def compressed(logits: Tensor) -> Tensor:
    """Give scores that rise like the sigmoid at 0, but do not round to 1.00 above a logit of 5.

    >>> compressed(torch.tensor([-8.0, 0, 8, 18]))
    tensor([0.1000, 0.5000, 0.9000, 0.9500])
    """
    return 0.5 + 0.5 * logits / (2 + logits.abs())


class Output(NamedTuple):
    """A network's (crops, segments) logits, and any (segments, rows, columns) scores."""

    logits: np.ndarray
    heatmaps: np.ndarray | None


def network_output(
    network: Scorer, features: Features, runs: Sequence[Run] | None = None
) -> Output:
    """Score each run by itself."""
    logits = torch.zeros(features.crops, features.rows, dtype=torch.float64)
    heatmaps = torch.zeros(features.rows, *network.grid) if network.grid else None
    for (first, last), crop in product(
        [(0, features.rows)] if runs is None else runs, range(len(logits))
    ):
        # Keeping each chunk's own small tensor would stop the allocator from reusing its memory.
        for own, hidden in run_network(network, features.cut(first, last), crop):
            place, first = slice(first, first + len(own)), first + len(own)
            logits[crop, place] = own
            if heatmaps is not None:
                heatmaps[place] += compressed(hidden.cpu()).view_as(heatmaps[place]) / len(logits)
    return Output(logits.numpy(), None if heatmaps is None else heatmaps.numpy())


@torch.no_grad()
def run_network(network: Scorer, features: Features, crop: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the logits, in float64 on the CPU, and the activations, for one chunk after another."""
    network.eval()
    device, rows, history = network.scaler.scale.device, features.rows, network.history

    def read(first: int, last: int) -> Tensor:
        return torch.from_numpy(features.cut(first, min(last, rows)).read(crop)).to(device)

    def exactly() -> torch.autocast:
        return torch.autocast(device.type, enabled=False)

    if history is None or rows <= CHUNK_ROWS:
        with exactly():
            logits, hidden = network(read(0, rows))
        yield logits.cpu().double(), hidden
        return
    starts, whole = range(0, rows, CHUNK_ROWS), dict[str, Tensor]()
    for start in starts:
        with exactly():
            part = network.summary(chunk := network.scale(read(start, start + CHUNK_ROWS)))
        if part is None:
            break
        whole["summary"] = whole.get("summary", 0) + part * (len(chunk) / rows)
    for start in starts:
        before = min(start, history)
        with exactly():
            chunk = network.scale(read(start - before, start + CHUNK_ROWS + network.reach))
            video = torch.zeros(len(chunk), dtype=torch.long, device=device)
            logits, hidden = network.from_scaled(chunk, video, [len(chunk)], **whole)
        own = slice(before, before + CHUNK_ROWS)
        yield logits[own].cpu().double(), hidden[own]
