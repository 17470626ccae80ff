"""The networks, losses, clusterers and optimizers, and the methods that are made of them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from clean_anomaly.config.base import (
    Amount,
    Count,
    Group,
    Natural,
    Positive,
    Share,
    by_target,
    setting,
)

Scaling = Literal["sqrt", "sphere", "standard", "unit", "none"]
DEFAULT_SCALING: Scaling = "sqrt"
_DROPOUT = "The share of the activations that training drops."


class FCNetworkSettings(Group):
    target = "clean_anomaly.detection.network.FCNetwork"
    fc1: Count = setting(512, "The units of the first layer.")
    fc2: Count = setting(32, "The units of the second layer.")
    dropout: Share = setting(0.6, _DROPOUT)


class ContextNetworkSettings(Group):
    target = "clean_anomaly.detection.best.ContextNetwork"
    fc1: Count = setting(128, "The units of the layer that sees each segment.")
    fc2: Count = setting(32, "The units of the head.")
    views: list[Literal["own", "neighbours", "mean", "distance"]] = setting(
        ["own", "neighbours", "mean", "distance"],
        "What the head sees: the segment, its neighbours, the context's mean, the distance to it.",
        min_length=1,
    )
    reach: Natural = setting(3, "How many neighbours on each side are averaged.")
    dropout: Share = setting(0.7, _DROPOUT)
    context_dropout: Share = setting(0.2, "How often training hides the context's mean.")
    feature_dropout: Share = setting(0.25, "The share of a video's features that training hides.")
    mixing: Amount = setting(0.4, "How much of another video's mean training adds.")


class RegionSettings(Group):
    memory: Count = setting(2048, "How many normal regions are remembered.")
    units: Count = setting(16, "The hidden units of the network that sees each region.")
    hold: Natural = setting(25, "For how many segments a thing that lies still keeps its score.")
    prior: Amount = setting(1, "The weights' penalty, over the square of the rarer class's videos.")


class RTFMNetworkSettings(Group):
    target = "clean_anomaly.detection.rtfm.RTFMNetwork"
    branch: Count | None = setting(
        128, "The width of each temporal branch. null is the paper's: a quarter of the features'."
    )
    dropout: Share = setting(0.7, _DROPOUT)


class ClusterLossSettings(Group):
    target = "clean_anomaly.detection.loss.ClusterLoss"
    pseudo_labels: bool = setting(True, "If false, every segment takes its video's label.")
    distance_weight: Amount = setting(0.05, "The paper's lambda: the weight of the distance loss.")
    alpha: Amount = setting(1.0, "The upper bound on a normal video's distance loss.")


class TwoClusteringsLossSettings(Group):
    target = "clean_anomaly.detection.best.TwoClusteringsLoss"
    top_share: Positive = setting(0.25, "The share of the segments that takes the video's label.")
    top_weight: Amount = setting(1.0, "The weight of that term.")
    cluster_weight: Amount = setting(1.0, "The weight of the pseudo labels, after the warm-up.")
    clusterings: list[Literal["activations", "scores"]] = setting(
        ["activations", "scores"], "What is clustered to make the pseudo labels.", min_length=1
    )


class RankingLossSettings(Group):
    target = "clean_anomaly.detection.sultani.RankingLoss"
    smoothness: Amount = setting(8e-5, "The weight of the steps between neighbouring scores.")
    sparsity: Amount = setting(8e-5, "The weight of the sum of an anomalous video's scores.")


class MagnitudeLossSettings(Group):
    target = "clean_anomaly.detection.rtfm.MagnitudeLoss"
    top: Count = setting(3, "How many segments of the largest magnitude stand for a video.")
    margin: Amount = setting(100, "The magnitude that an anomalous video's are drawn to.")
    magnitude_weight: Amount = setting(1e-4, "The weight of that term.")
    smoothness: Amount = setting(8e-4, "The weight of the steps between neighbouring scores.")
    sparsity: Amount = setting(8e-3, "The weight of the sum of an anomalous video's scores.")


class BatchedClustererSettings(Group):
    target = "clean_anomaly.detection.clusterers.BatchedClusterer"
    iterations: Natural = setting(4, "The steps of Lloyd's algorithm.")
    power_iterations: Natural = setting(3, "The steps that find the direction to start from.")


class FaissClustererSettings(Group):
    target = "clean_anomaly.detection.clusterers.FaissClusterer"
    iterations: Count = setting(10, "The steps of k-means.")
    restarts: Count = setting(3, "The random starts, of which the best is kept.")


class _OptimizerSettings(Group):
    """The arguments of torch's optimizer. Those that are not set take torch's defaults."""

    weight_decay: Amount | None = None
    eps: Amount | None = None
    fused: bool | None = None
    foreach: bool | None = None
    maximize: bool | None = None
    differentiable: bool | None = None


class AdamSettings(_OptimizerSettings):
    target = "torch.optim.Adam"
    betas: Annotated[list[Share], Field(min_length=2, max_length=2)] | None = None
    amsgrad: bool | None = None
    capturable: bool | None = None
    decoupled_weight_decay: bool | None = None


class AdamWSettings(AdamSettings):
    target = "torch.optim.AdamW"


class AdagradSettings(_OptimizerSettings):
    target = "torch.optim.Adagrad"
    lr_decay: Amount | None = None
    initial_accumulator_value: Amount | None = None


LOSSES: dict[str, Group] = {
    "full": ClusterLossSettings(),
    "no_distance": ClusterLossSettings(distance_weight=0),
    "no_pseudo_labels": ClusterLossSettings(pseudo_labels=False),
    "plain": ClusterLossSettings(pseudo_labels=False, distance_weight=0),
    "two_clusterings": TwoClusteringsLossSettings(),
    "ranking": RankingLossSettings(),
    "magnitude": MagnitudeLossSettings(),
}
CLUSTERERS: dict[str, Group] = {
    "batched": BatchedClustererSettings(),
    "faiss": FaissClustererSettings(),
}

METHODS: dict[str, dict[str, Any]] = {  # What each changes. docs/methods.md gives the sources.
    "best": {
        "loss": "two_clusterings",
        "network": ContextNetworkSettings().plain(),
        "optimizer": AdamWSettings(weight_decay=0.05, fused=True).plain(),
        "training": {"balanced": True, "warmup_steps": 200, "averaging": 0.99, "smoothing": 3},
        "trainer": {"max_steps": None},
    },
    "paper": {
        "loss": "full",
        "network": FCNetworkSettings().plain(),
        "optimizer": AdamSettings(fused=True).plain(),
        "training": {
            "learning_rate": 5e-5,
            "batch_size": 16,
            "warmup_steps": 500,
            "compress": None,
        },
        "trainer": {"max_steps": 4000},
    },
    "sultani": {
        "loss": "ranking",
        "scaling": "unit",
        "network": FCNetworkSettings().plain(),
        "optimizer": AdagradSettings(weight_decay=0.001).plain(),
        "training": {"learning_rate": 0.01, "batch_size": 60, "balanced": True, "segments": 32},
        "trainer": {"max_steps": 1000},
    },
    "rtfm": {
        "loss": "magnitude",
        "network": RTFMNetworkSettings().plain(),
        "optimizer": AdamSettings(weight_decay=0.005, fused=True).plain(),
        "training": {"learning_rate": 1e-4, "batch_size": 64, "balanced": True, "segments": 32},
        "trainer": {"max_steps": 100},
    },
}

# Each is one of the groups above, or a plug-in.
NetworkPart = Annotated[
    Any, by_target(FCNetworkSettings, ContextNetworkSettings, RTFMNetworkSettings)
]
LossPart = Annotated[Any, by_target(*map(type, LOSSES.values()))]
ClustererPart = Annotated[Any, by_target(*map(type, CLUSTERERS.values()))]
OptimizerPart = Annotated[Any, by_target(AdamSettings, AdamWSettings, AdagradSettings)]
