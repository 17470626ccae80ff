"""The LightningModule that trains, validates and tests every method's network."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import partial
from typing import Any, cast

import torch
from pytorch_lightning import Callback, LightningModule, seed_everything
from torch import Tensor

from clean_anomaly.config.settings import Settings
from clean_anomaly.detection.clusterers import Clusterer
from clean_anomaly.detection.loss import Loss
from clean_anomaly.detection.regions import RegionNetwork
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.evaluation.metrics import measure_validation
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.preparation import Sampling
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.scenes import known_scenes
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.features.sizes import size_range
from clean_anomaly.inference.anomaly_backend import AnomalyBackend
from clean_anomaly.inference.detector import Detector
from clean_anomaly.inference.model_file import ModelInfo
from clean_anomaly.system.gpus import default_device
from clean_anomaly.system.hardware import keep_freed_memory
from clean_anomaly.training.batches import Batch
from clean_anomaly.training.curves import Curves
from clean_anomaly.training.datamodule import DATA_OPTIONS, VideoDataModule, refuse_options
from clean_anomaly.training.parts import build_method, built, factory, layout_of
from clean_anomaly.training.ranks import from_all_ranks

_HYPERPARAMETERS = (
    *("method", "loss_name", "seed", "scaling", "smoothing", "context_s", "alarms"),
    *("network", "regions", "masks", "loss", "clusterer", "optimizer", "training"),
)


class DetectorModule(LightningModule):
    """A method's network and loss, for any `Trainer` and a `VideoDataModule`.

    It logs `train/loss`, and `val/video_auc` and the other ranking metrics that the validation
    videos define. `Trainer.predict` gives a `ScoredVideo` for each test video.

    Args:
        width: The number of features. By default the network is built once the data tells it.
        layout: What else the data tells a network that has arguments for it. See `layout_of`.
        options: The method's settings, as on the command line.

    >>> from pytorch_lightning import Trainer
    >>> data = VideoDataModule("videos.csv", backbone="motion")
    >>> module = DetectorModule(method="paper", network={"fc1": 16})
    >>> trainer = Trainer(max_epochs=3, enable_progress_bar=False, enable_model_summary=False)
    >>> trainer.fit(module, data)
    >>> sorted(trainer.test(module, data, verbose=False)[0])
    ['test/anomalous_auc', 'test/frame_ap', 'test/frame_auc', 'test/video_auc']
    >>> module.detector().save("mine.ckpt")
    """

    network: Scorer

    def __init__(
        self,
        settings: Settings | None = None,
        width: int | None = None,
        layout: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse_options(options.keys() & {*DATA_OPTIONS}, "the VideoDataModule")
        refuse_options(options.keys() & {"trainer"}, "train, or build a Trainer")
        self.settings = settings = Settings.of(settings, **options)
        plain = settings.plain() | {"method": settings.method, "loss_name": settings.loss_name}
        self.save_hyperparameters(
            {name: plain[name] for name in _HYPERPARAMETERS} | {"width": None, "layout": None}
        )
        self.loss: Loss = built(settings.loss)
        self.clusterer: Clusterer = built(settings.clusterer)
        self.average: Scorer | None = None
        self.info: ModelInfo | None = None
        self._is_scaled = False
        self._scored: list[ScoredVideo] = []
        if width:
            self.build(width, layout or {})

    def build(self, width: int, layout: Mapping[str, Any]) -> None:
        """Build the network from the seed, unless that has been done."""
        if self.hparams["width"] not in (None, width):
            raise InputError(
                f"The network takes {self.hparams['width']:,} features, not {width:,}."
            )
        if self.hparams["width"] is None:
            for saved in cast(Any, (self.hparams, self._hparams_initial)):
                saved.update(width=width, layout=dict(layout))
            seed_everything(self.settings.seed, verbose=False)
            self.network, self.loss = build_method(self.settings, self.loss, width, layout)
            if self.settings.training.averaging:
                self.average = deepcopy(self.network).requires_grad_(False)

    def use(self, data: VideoDataModule) -> None:
        """Get ready to train on `data`, which has been loaded."""
        settings, train = self.settings, data.videos["train"]
        self._build_for(data)
        data.training, data.seed, data.scale = settings.training, settings.seed, self.network.scale
        data.divides = isinstance(self.network, RegionNetwork)
        compress = settings.training.compress
        earlier = self.info.training_videos if self.info else []
        self.info = ModelInfo(
            dataset=data.settings.dataset.name,
            method=settings.method,
            loss=settings.loss_name,
            backbones=data.source.specs,
            feature_folders=data.source.folder_names,
            training_videos=data.fingerprints + sorted({*earlier} - {*data.fingerprints}),
            marked_videos=data.leaked,
            smoothing=settings.smoothing
            or (1 if self.network.smooths else settings.training.smoothing),
            fps=data.fps,
            pooled_rows=data.pooled_rows,
            alarms=Alarms().changed(**settings.alarms.changes()),
            published_lists=not (data.dataset.changed_lists or data.settings.frame_labels),
            validation_videos=[item.fingerprint() for item in data.videos["val"]],
            sample_fps=data.source.sample_fps,
            compress=bool(data.source.sample_fps) if compress is None else compress,
            scenes=known_scenes(train),
            feature_sizes=[] if data.source.extractor else size_range([v.features for v in train]),
            mean_sound=data.mean_sound,
            feature_layout=data.feature_layout,
        )

    def detector(self) -> Detector:
        """Give a copy of the model as it is now. Only `train` calibrates its threshold."""
        backend = self._backend()
        backend.network = deepcopy(backend.network).eval().to(backend.resources.devices[0])
        return Detector(backend)

    def forward(self, features: Tensor) -> Tensor:
        """Give the logits of one video's (segments, width) features."""
        logits: Tensor = self._final_network()(features)[0]
        return logits

    def setup(self, stage: str) -> None:
        if not (data := self._data):
            raise InputError("A DetectorModule needs a VideoDataModule. Pass it as datamodule.")
        if stage == "fit":
            self.use(data)
            return
        self._build_for(data)  # A checkpoint may be loaded next.

    def configure_callbacks(self) -> Callback:
        return Curves()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        make = partial(factory(self.settings.optimizer), lr=self.settings.training.learning_rate)
        optimizer: torch.optim.Optimizer = make(self.network.parameters())
        if self.trainer.gradient_clip_val and optimizer.defaults.get("fused"):
            # In mixed precision, Lightning refuses to clip for a fused one.
            optimizer = make(self.network.parameters(), fused=False)
        return optimizer

    def on_fit_start(self) -> None:
        keep_freed_memory()
        if not self._is_scaled and self._data:
            bags = self._data.bags
            runs = [run for bag in bags for run in bag.runs]
            labels = [bag.anomalous for bag in bags for _ in bag.runs]
            anomalous = [bag.anomalous for bag in bags]
            with torch.no_grad():
                self.network.fit_scaling(runs, labels, min(map(anomalous.count, (False, True))))
            self._is_scaled = True

    def on_train_start(self) -> None:
        # Logging at every step costs a few percent, and the package's own callbacks do not read it.
        self._has_user_callbacks = any(
            not type(callback).__module__.startswith("clean_anomaly.")
            for callback in self.trainer.callbacks  # type: ignore[attr-defined]
        )
        # The warm-up takes at most half of the steps.
        self._warmup_steps: float = self.settings.training.warmup_steps
        if 0 < (steps := self.trainer.estimated_stepping_batches) < math.inf:
            self._warmup_steps = min(self._warmup_steps, steps // 2)

    def on_train_batch_start(self, _: Batch, number: int) -> None:
        """Count the epoch as started, which Lightning omits after resuming from a last batch.

        A second resume would otherwise repeat the batches that its epoch has already taken.
        """
        if number == 0:
            epochs = self.trainer.fit_loop.epoch_progress
            for count in cast(Any, (epochs.total, epochs.current)):
                count.ready = count.started = count.processed + 1

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        # Each step has a seed of its own, so a resumed run draws what an unbroken one would.
        torch.default_generator.manual_seed(batch.seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(batch.seed)
        logits, hidden = self.network.from_scaled(batch.rows, batch.run, batch.run_lengths)
        warmup = self.global_step / self._warmup_steps if self._warmup_steps else 1
        with torch.autocast(self.device.type, enabled=False):  # The loss is in full precision.
            terms = self.loss(
                logits.float(), hidden, batch.video, batch.anomalous, self.clusterer, warmup
            )
        if (penalty := self.network.penalty()) is not None:
            terms["loss"] = terms["loss"] + penalty
        if not self.hparams["layout"].get("has_anomalies", True):  # The memory is all there is.
            terms = {"loss": 0 * terms["loss"]}
        if batch.weight != 1:
            terms |= {name: terms[name] * batch.weight for name in terms if name.endswith("loss")}
        # This is for callbacks. Loggers get means from `Curves`, which never waits for a GPU.
        if self._has_user_callbacks or self.trainer.is_last_batch:
            shown, size = self.trainer.progress_bar_callback is not None, len(batch.lengths)
            self.log("train/loss", terms["loss"], prog_bar=shown, logger=False, batch_size=size)
        return terms

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        # At first, the average is the plain mean.
        share = max(1 - self.settings.training.averaging, 1 / (self.global_step + 1))
        super().optimizer_step(*arguments, **options)
        if self.average:
            for mean, now in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(now.detach(), share)

    def predict_step(self, batch: Sequence[SegmentedVideo]) -> ScoredVideo | None:
        scored, problems = self._scoring.score(batch)
        refuse(problems, "Nothing was measured.")
        return scored[0] if scored else None

    def validation_step(self, batch: Sequence[SegmentedVideo]) -> None:
        if scored := self.predict_step(batch):
            self._scored.append(scored)

    def test_step(self, batch: Sequence[SegmentedVideo]) -> None:
        self.validation_step(batch)

    def on_validation_epoch_end(self) -> None:
        self._log_metrics("val")

    def on_test_epoch_end(self) -> None:
        self._log_metrics("test")

    def on_validation_start(self) -> None:
        self._scoring, self._scored = self._backend(), []
        if self._data and self.trainer.state.fn != "fit":
            self._scoring.check_source(self._data.source)

    on_test_start = on_predict_start = on_validation_start

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["model_info"] = self.info and asdict(self.info)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._is_scaled = True
        if checkpoint.get("model_info") and not (self._trainer and self.trainer.state.fn == "fit"):
            self.info = ModelInfo.from_plain(checkpoint["model_info"])

    @property
    def _data(self) -> VideoDataModule | None:
        data = getattr(self._trainer, "datamodule", None)
        return data if isinstance(data, VideoDataModule) else None

    def _build_for(self, data: VideoDataModule) -> None:
        self.build(data.videos["train"][0].features.width, layout_of(data, self.settings))

    def _final_network(self) -> Scorer:
        """Give the moving average if there is one, with the scaling and other buffers."""
        if self.average:
            for mean, now in zip(self.average.buffers(), self.network.buffers(), strict=True):
                mean.copy_(now)
        return self.average or self.network

    def _backend(self) -> AnomalyBackend:
        if not self.info:
            raise InputError("The module has not been trained. Fit it, or load a checkpoint.")
        source = self._data and self._data.source
        resources = source.resources if source else Resources(devices=[default_device()])
        backend = AnomalyBackend(self._final_network(), self.info, resources)
        if source and source.extractor and source.specs == self.info.backbones:
            sampling = Sampling(self.info.sample_fps, self.info.fps)
            backend.extractor = source.extractor.sampled(sampling)  # Its networks may be loaded.
        return backend

    def _log_metrics(self, prefix: str) -> None:
        videos = [item for share in from_all_ranks(self.trainer, self._scored) for item in share]
        self.log_dict(measure_validation(videos, prefix), prog_bar=True, sync_dist=True)
