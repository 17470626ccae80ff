"""Where a trained network places the anomaly in a training video."""

import numpy as np
import torch

from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.loss import cleaned_labels, find_clusters
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.inference.scoring import run_network


def label_video(
    network: Scorer, clusterer: Clusterer, seed: int, item: SegmentedVideo
) -> np.ndarray:
    """Give the video's pseudo labels (Eq. 1 to 4), from the means over its crops."""
    labels, runs, crops = np.zeros(item.features.rows, int), item.scored_runs(), item.features.crops
    if not item.video.anomalous:
        return labels
    torch.manual_seed(seed)  # For each video, so that the number of ranks plays no part.
    scores = hidden = torch.zeros(())
    for crop in range(crops):
        chunks = [c for run in runs for c in run_network(network, item.features.cut(*run), crop)]
        own_logits, own_hidden = map(torch.cat, zip(*chunks, strict=True))
        own_hidden = own_logits.sigmoid()[:, None].to(own_hidden) if network.grid else own_hidden
        scores, hidden = scores + own_logits.sigmoid(), hidden + own_hidden
    video = torch.zeros(len(hidden), dtype=torch.long, device=hidden.device)
    cluster, _ = find_clusters(hidden / crops, video, 1, clusterer)
    found = cleaned_labels(scores / crops, cluster.cpu(), video.cpu(), torch.tensor([True]))
    labels[np.concatenate([np.arange(*run) for run in runs])] = found.numpy()
    return labels
