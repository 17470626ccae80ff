"""Areas of the picture that a model ignores."""

from collections.abc import Sequence

import torch

from clean_anomaly.detection.regions import TOP_REGIONS, RegionNetwork
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError
from clean_anomaly.events.boxes import watched_cells

NEEDS_REGIONS = "masks needs a model of regions. Train one with backbone=regions and method=best."


def set_masks(network: Scorer, masks: Sequence[Sequence[float]]) -> None:
    """Replace the masks that the network has."""
    if not (isinstance(network, RegionNetwork) and network.grid):
        raise InputError(NEEDS_REGIONS)
    watched = watched_cells(network.grid, masks)
    if watched.sum() < min(TOP_REGIONS, watched.size):
        raise InputError(f"masks={masks} leaves too little of the picture. Make them smaller.")
    network.watched.copy_(torch.from_numpy(watched).flatten())
