"""The LightningModule that trains a network."""

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from clean_anomaly.data.batches import Batch
from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.loss import ClusterLoss
from clean_anomaly.detection.network import FCNetwork


class DetectorModule(LightningModule):
    """Scores a batch, clusters each video's FC-1 output, and minimises the loss with Adam.

    The warm-up takes `warmup_steps`, or half of the trainer's `max_steps` if that is less.
    """

    def __init__(
        self,
        network: FCNetwork,
        loss: ClusterLoss,
        clusterer: Clusterer,
        learning_rate: float = 5e-5,
        warmup_steps: int = 500,
    ) -> None:
        super().__init__()
        self.network = network
        self.loss = loss
        self.clusterer = clusterer
        self.learning_rate = learning_rate
        self.warmup_steps = warmup_steps

    def training_step(self, batch: Batch) -> Tensor:
        logits, hidden = self.network(batch.features)
        steps = min(self.warmup_steps, self.trainer.max_steps // 2)
        warmup = self.global_step / steps if steps > 0 else 1
        with torch.autocast(self.device.type, enabled=False):  # Only the network runs in 16 bits.
            scores = logits.float().sigmoid()
            terms = self.loss(
                scores, hidden.float(), batch.video, batch.anomalous, self.clusterer, warmup
            )
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log_dict(terms, batch_size=len(batch.anomalous))
        return terms["loss"]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate, fused=True)
