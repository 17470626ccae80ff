"""Nudges a trained network until it gets the reviewer's marks right, and changes little else.

Training alone seldom does that: a mark is one video among many, and its loss is small long before
its score reaches the threshold.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.events.rule import EventRule
from clean_anomaly.features.marks import MarkedStretch
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.training.bags import Bag

MARGIN = 1.0
"""The logits by which a mark should clear the threshold. Half of it is enough."""

_STEPS, _LEARNING_RATE, _AT_ONCE = 300, 1e-3, 16
# The weight of the training videos' logits staying as they were, and its share at the last step.
_HOLD, _EASING = 10.0, 0.01
_PIECE_ROWS, _MOST_PIECES = 32, 256
_WHOLE_CONTEXT = 256  # The segments on each side, for a network that looks at a whole video.


class _Target(NamedTuple):
    """A mark's scaled rows with their context, as (crops, segments, width).

    Attributes:
        needed: How many segments in a row must score high. 0 if none may.
    """

    rows: Tensor
    own: slice
    needed: int


def mend(
    backend: AnomalyBackend, marks: Sequence[MarkedStretch], bags: Sequence[Bag], rule: EventRule
) -> None:
    """Change the backend's network, which has been trained on `bags`."""
    network, scale = backend.network.eval(), backend.info.scale
    threshold, rng = scale.logit_of(rule.threshold), np.random.default_rng(0)
    with torch.no_grad():
        targets = [target for mark in marks for target in _targets(backend, mark, rule)]
        pieces, labels = zip(*_pieces(network, bags), strict=True)
        before = [_logits(network, [piece]) for piece in pieces]

    def shortfall(target: _Target) -> Tensor:
        logits = torch.stack([_logits(network, [crop]) for crop in target.rows]).mean(0, True)
        logits = avg_pool1d(logits, scale.smoothing, 1, scale.smoothing // 2, False, False)
        own = logits[0, target.own]
        if not target.needed:
            return (own - threshold + MARGIN).relu()
        stretches = own.unfold(0, min(target.needed, len(own)), 1)
        return (threshold + MARGIN - stretches[stretches.mean(dim=1).argmax()]).relu()

    optimizer = torch.optim.Adam(network.requires_grad_().parameters(), _LEARNING_RATE)
    wrong = targets
    for step in range(_STEPS):
        if step % math.ceil(len(targets) / _AT_ONCE or 1) == 0:
            with torch.no_grad():
                wrong = [target for target in targets if shortfall(target).max() > MARGIN / 2]
        if not wrong:
            break
        taken = rng.permutation(len(pieces))[:_AT_ONCE].tolist()
        changes = [_logits(network, [pieces[n]]) - before[n] for n in taken]
        # What is already an alarm in an anomalous video may rise.
        free = torch.cat([(before[n] > threshold - MARGIN) & labels[n] for n in taken])
        change = torch.cat(changes)
        hold = _HOLD * _EASING ** (step / _STEPS)
        loss = hold * torch.where(free & (change > 0), 0, change).square().mean()
        for number in rng.permutation(len(wrong))[:_AT_ONCE].tolist():
            loss = loss + shortfall(wrong[number]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    optimizer.zero_grad()


def _targets(backend: AnomalyBackend, mark: MarkedStretch, rule: EventRule) -> list[_Target]:
    """An anomaly must become an event, in a third of its stretch. A gap parts a mark in two."""
    network, whole = backend.network, backend.with_sound(mark.whole)
    assert whole.timeline
    side = backend.info.scale.smoothing // 2
    earlier, later = network.history, network.reach
    earlier, later = (_WHOLE_CONTEXT, _WHOLE_CONTEXT) if earlier is None else (earlier, later)
    lengths, targets = whole.timeline.ends - whole.timeline.seconds[:-1], []
    for start, end in whole.scored_runs():
        if (first := max(start, mark.first)) >= (last := min(end, mark.last)):
            continue
        needed = 0
        if mark.is_anomalous:
            # A run's last segment may be short.
            last -= last - first > 1 and lengths[last - 1] < lengths[last - 2] - 0.01
            enough = math.ceil(rule.shortest_s / max(lengths[first], 0.01) - 1e-6)
            needed = max(enough, (last - first) // 3, 1)
            first = max(start, min(first, last - needed))
            last = min(end, max(last, first + needed))
        start, end = max(start, first - earlier - side), min(end, last + later + side)
        crops = [_scaled(network, own) for own in whole.features.cut(start, end).each_crop()]
        targets.append(_Target(torch.stack(crops), slice(first - start, last - start), needed))
    return targets


def _pieces(network: Scorer, bags: Sequence[Bag]) -> list[tuple[Tensor, bool]]:
    """Give evenly spaced stretches of the training videos, scaled as in training, and labels."""
    runs = enumerate((run, bag.anomalous) for bag in bags for run in bag.runs)
    starts = [(n, *own, first) for n, own in runs for first in range(0, own[0].rows, _PIECE_ROWS)]
    return [
        (_scaled(network, run.cut(first, min(first + _PIECE_ROWS, run.rows)).read(0), n), label)
        for n, run, label, first in starts[:: 1 + len(starts) // _MOST_PIECES]
    ]


def _scaled(network: Scorer, rows: np.ndarray, video: int | None = None) -> Tensor:
    return network.scale(torch.tensor(rows, device=network.scaler.scale.device), video)


def _logits(network: Scorer, runs: Sequence[Tensor]) -> Tensor:
    """Score each run by itself, as a video is scored."""
    zeros = (torch.zeros(len(run), dtype=torch.long, device=run.device) for run in runs)
    each = (network.from_scaled(run, own, [len(run)]) for run, own in zip(runs, zeros, strict=True))
    return torch.cat([logits for logits, _ in each])
