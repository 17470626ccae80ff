"""2-means on each video's segments."""

from functools import cache
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from clean_anomaly.detection.ragged import centre_gap, mean_by, sum_by


class Clusterer(Protocol):
    def __call__(self, hidden: Tensor, video: Tensor, videos: int) -> Tensor:
        """Split each video's segments in two.

        Args:
            hidden: (segments, width) float32 activations, video after video.
            video: (segments,) each segment's video number, ascending.
            videos: The number of videos.

        Returns:
            (segments,) booleans. Which cluster is `True` has no meaning, and one may be empty.
        """


class BatchedClusterer:
    """Lloyd's algorithm on a whole batch at once, started from each video's principal direction."""

    def __init__(self, iterations: int = 4, power_iterations: int = 3) -> None:
        self.iterations = iterations
        self.power_iterations = power_iterations

    @torch.no_grad()
    def __call__(self, hidden: Tensor, video: Tensor, videos: int) -> Tensor:
        points = hidden - mean_by(hidden, video, videos)[video]

        def along(direction: Tensor) -> Tensor:
            return direction.index_select(0, video).mul_(points).sum(dim=1)

        position = torch.randn(len(points), device=points.device)
        for _ in range(self.power_iterations):
            position = along(normalize(sum_by(points * position[:, None], video, videos)))
        cluster = position > 0
        for _ in range(self.iterations):
            gap = centre_gap(points, cluster, video, videos)
            # The points have mean zero, so the centres lie at -share * gap and (1 - share) * gap.
            midpoint = (0.5 - mean_by(cluster.float(), video, videos)) * gap.square().sum(dim=1)
            cluster = along(gap) > midpoint[video]
        return cluster


class FaissClusterer:
    """faiss k-means, a video at a time, on the activations' GPU if they are on one."""

    def __init__(self, iterations: int = 10, restarts: int = 3) -> None:
        self.iterations = iterations
        self.restarts = restarts

    def __call__(self, hidden: Tensor, video: Tensor, videos: int) -> Tensor:
        import faiss  # Late, because its OpenMP runtime has to load after torch's.

        index = _flat_index(hidden.shape[1], hidden.device)
        host = hidden.detach().cpu()
        lengths = torch.bincount(video, minlength=videos).tolist()
        seeds = torch.randint(2**30, (videos,)).tolist()
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # More threads only compete with torch's.
        try:
            clusters = [
                self._split(points.numpy(), index, seed)
                for points, seed in zip(torch.split(host, lengths), seeds, strict=True)
            ]
        finally:
            faiss.omp_set_num_threads(threads)
        return torch.from_numpy(np.concatenate(clusters)).to(hidden.device)

    def _split(self, points: np.ndarray, index: Any, seed: int) -> np.ndarray:
        import faiss

        if len(points) < 2:
            return np.zeros(len(points), dtype=bool)
        # faiss may expand |x - c|² into products, which lose small gaps far from the origin.
        points = points - points.mean(axis=0)
        kmeans = faiss.Clustering(points.shape[1], 2)
        kmeans.niter, kmeans.nredo, kmeans.seed = self.iterations, self.restarts, seed
        # By default faiss warns about short videos and samples 512 segments from long ones.
        kmeans.min_points_per_centroid, kmeans.max_points_per_centroid = 1, len(points)
        index.reset()
        kmeans.train(points, index)  # Leaves the two centres in the index.
        nearest: np.ndarray = index.search(points, 1)[1]
        return nearest[:, 0].astype(bool)


@cache
def _flat_index(width: int, device: torch.device) -> Any:
    """Keep one index a process and device. `faiss.Kmeans(gpu=True)` would take every GPU."""
    import faiss

    if device.type != "cuda" or faiss.get_num_gpus() == 0:
        return faiss.IndexFlatL2(width)
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(64 << 20)  # Two centres need little of the default 1.5 GB.
    config = faiss.GpuIndexFlatConfig()
    config.device = device.index
    return faiss.GpuIndexFlatL2(resources, width, config)
