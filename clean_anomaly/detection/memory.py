"""A bounded memory of what is normal, which says how unusual each region is for its place."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_CANDIDATES = 25  # For each key that is kept.
_ROUND = 32
_BLOCK = 128  # Keys are compared with so many of the memory's at a time, which bounds the memory.
_FLOOR = 0.25  # Of the usual distance. Below it, differences are noise.
_LEAST_USUAL = 0.1


class Memory(nn.Module):
    """Keeps the keys of `size` normal regions: their values, scaled, and their places.

    Attributes:
        owners: The training video of each key.
        usual: How far a normal segment's most unusual region typically lies from all other videos.
    """

    keys: Tensor
    owners: Tensor
    spread: Tensor
    usual: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(size, width + 2))
        self.register_buffer("owners", torch.zeros(size, dtype=torch.long))
        self.register_buffer("spread", torch.ones(()))
        self.register_buffer("usual", torch.ones(()))

    def forward(self, regions: Tensor, owner: int | None = None) -> Tensor:
        """Give the novelty of (segments, regions, values and place), which is about 0 if usual."""
        return (self.distances(regions, owner) / self.usual + _FLOOR).log()

    def distances(self, regions: Tensor, owner: int | None = None) -> Tensor:
        """A training video skips its own keys, or it would look more usual than new video."""
        keys = self.keys
        if owner is not None and len(others := keys[self.owners != owner]):
            keys = others
        return _nearest(self._keys_of(regions.to(keys.device)), keys)

    def fit(self, blocks: Iterable[tuple[int, Tensor]], generator: torch.Generator) -> None:
        """Fill it from blocks of normal (regions, values and place), with their videos' numbers.

        Candidates are drawn in one pass. Large values are favoured, since most regions are still.
        """
        pool, owners, luck = (
            torch.zeros(0, self.keys.shape[1]),
            self.owners[:0].cpu(),
            torch.zeros(0),
        )
        count, sums, squares = 0, torch.zeros(()), torch.zeros(())
        for owner, regions in blocks:
            values = regions[:, :-2].double()
            count, sums, squares = (
                count + len(values),
                sums + values.sum(0),
                squares + values.square().sum(0),
            )
            draws = torch.rand(len(values), generator=generator).log() / (1 + values.norm(dim=1))
            pool, luck = torch.cat([pool, regions]), torch.cat([luck, draws.float()])
            owners = torch.cat([owners, torch.full([len(values)], owner)])
            if len(pool) > _CANDIDATES * len(self.keys):
                drawn = luck.topk(_CANDIDATES * len(self.keys), sorted=False).indices
                pool, owners, luck = pool[drawn], owners[drawn], luck[drawn]
        self.spread.fill_((squares / count - (sums / count) ** 2).sum().clamp_min(1e-6).sqrt())
        pool = self._keys_of(pool.to(self.keys.device)).cpu()
        kept = _spread_out(pool, len(self.keys), generator)
        self.keys.copy_(pool[kept])
        self.owners.copy_(owners[kept])

    def fit_usual(self, samples: Iterable[tuple[int, Tensor]]) -> None:
        peaks = [self.distances(regions, owner).amax(dim=1) for owner, regions in samples]
        self.usual.copy_(torch.cat(peaks).median().clamp_min(_LEAST_USUAL))

    def _keys_of(self, regions: Tensor) -> Tensor:
        return torch.cat([regions[..., :-2] / self.spread, regions[..., -2:]], dim=-1)


def _nearest(points: Tensor, keys: Tensor) -> Tensor:
    """Give each point's Euclidean distance from the nearest key."""
    lifted = torch.cat([points, torch.ones_like(points[..., :1])], dim=-1)
    targets = torch.cat([-2 * keys, keys.square().sum(dim=1, keepdim=True)], dim=1)
    closest = torch.stack(
        [(lifted @ block.T).amin(dim=-1) for block in torch.split(targets, _BLOCK)]
    )
    return (closest.amin(dim=0) + points.square().sum(dim=-1)).clamp_min(0).sqrt()


def _spread_out(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Choose points as k-means++ starts, a round at a time, so that rare kinds are kept too."""
    chosen, distances = [], torch.full([len(points)], 1e6)
    for part in torch.split(torch.arange(count), _ROUND):
        weights = distances.square() + 1e-12
        chosen.append(torch.multinomial(weights, len(part), True, generator=generator))
        distances = distances.minimum(_nearest(points, points[chosen[-1]]))
    return torch.cat(chosen)
