"""Reductions over videos of different lengths.

A batch holds its videos' segments end to end, with each segment's video number beside it.
Nothing is padded, so memory follows the number of segments.
"""

from contextlib import nullcontext

import torch
from torch import Tensor
from torch.nn import functional


def membership(group: Tensor, groups: int) -> Tensor:
    """Give (groups, rows) booleans that say which rows each group has."""
    return group == torch.arange(groups, device=group.device)[:, None]


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """Add up the rows of each group: (rows,) or (rows, width) to (groups,) or (groups, width).

    16-bit values give float32, under autocast too. A long video's sum would round, or overflow.
    """
    if values.dtype in (torch.float16, torch.bfloat16):
        values = values.float()
    if values.is_cpu:
        return values.new_zeros(groups, *values.shape[1:]).index_add_(0, group, values)
    # A GPU's repeatable `index_add` sorts, and adds rows one by one.
    with nullcontext() if values.is_meta else torch.autocast(values.device.type, enabled=False):
        return membership(group, groups).to(values.dtype) @ values


def mean_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """Average the rows of each group. An empty group gives zeros.

    >>> mean_by(torch.tensor([1.0, 3, 7]), group=torch.tensor([0, 0, 1]), groups=3)
    tensor([2., 7., 0.])
    """
    sizes = sum_by(values.new_ones(values.shape[:1]), group, groups).clamp_min(1)
    return sum_by(values, group, groups) / sizes.view(-1, *[1] * (values.ndim - 1))


def centre_gap(hidden: Tensor, cluster: Tensor, video: Tensor, videos: int) -> Tensor:
    """Give the vector from each video's first cluster centre to its second.

    Args:
        hidden: (segments, width) activations.
        cluster: (segments,) true for the second cluster.
        video: (segments,) each segment's video number.
        videos: The number of videos.

    Returns:
        (videos, width), zero for a video with an empty cluster.
    """
    centres = mean_by(hidden, 2 * video + cluster, 2 * videos).view(videos, 2, -1)
    share = mean_by(cluster.float(), video, videos)
    return (centres[:, 1] - centres[:, 0]) * ((share > 0) & (share < 1))[:, None]


def shifted(values: Tensor, video: Tensor, offset: int) -> tuple[Tensor, Tensor]:
    """Give each row the one `offset` later in its video, or zeros; and (rows, 1) which exist."""
    pad, start, length = abs(offset), abs(offset) + offset, video.shape[0]
    exists = (functional.pad(video, (pad, pad), value=-1).narrow(0, start, length) == video)[
        :, None
    ]
    return functional.pad(values, (0, 0, pad, pad)).narrow(0, start, length) * exists, exists


def neighbour_mean(values: Tensor, video: Tensor, reach: int) -> Tensor:
    """Average each of (rows, width) with those of its video that are up to `reach` away.

    >>> neighbour_mean(torch.tensor([[0.0], [2], [9]]), torch.tensor([0, 0, 1]), reach=1).flatten()
    tensor([1., 1., 9.])
    """
    total, count = values, torch.ones_like(values[:, :1])
    for offset in (*range(-reach, 0), *range(1, reach + 1)):
        rows, exists = shifted(values, video, offset)
        total, count = total + rows, count + exists
    return total / count


def window_mean(values: Tensor, video: Tensor, before: int, after: int) -> Tensor:
    """Average each of (rows, width) with up to `before` earlier and `after` later in its video.

    >>> values, video = torch.tensor([[0.0], [2], [7], [9]]), torch.tensor([0, 0, 0, 1])
    >>> window_mean(values, video, before=2, after=0).flatten()
    tensor([0., 1., 3., 9.])
    """
    counted = torch.cat([values, torch.ones_like(values[:, :1])], dim=1)
    total = counted
    for direction, length in ((-1, before), (1, after)):
        sums, size, offset = counted, 1, 1  # Sums of 1, 2, 4, ... rows make up any length.
        while length:
            if length & 1:
                total, offset = total + shifted(sums, video, direction * offset)[0], offset + size
            if length := length >> 1:
                sums, size = sums + shifted(sums, video, direction * size)[0], 2 * size
    return total[:, :-1] / total[:, -1:]


def highest(values: Tensor, video: Tensor, counts: Tensor) -> Tensor:
    """Mark the `counts[v]` highest of each video's (rows,) values.

    >>> highest(torch.tensor([1.0, 3, 7]), torch.tensor([0, 0, 1]), counts=torch.tensor([1, 1]))
    tensor([False,  True,  True])
    """
    order = values.detach().argsort(descending=True, stable=True)
    order = order[video[order].argsort(stable=True)]
    starts = membership(video, len(counts)).long().argmax(dim=1)
    return order.argsort() - starts[video] < counts[video]
