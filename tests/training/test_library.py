"""Training from Python, with this package's trainer and with one's own."""

import csv
import random
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from hooks import Kill
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from samples import feature_dataset, write

from clean_anomaly import Detector, DetectorModule, InputError, VideoDataModule, train
from clean_anomaly.detection.loss import ClusterLoss
from clean_anomaly.detection.network import FCNetwork

QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
FEATURES = {"dataset": {"features": "features"}}
VIDEO = "features/v31.npy"


@pytest.fixture(autouse=True)
def data(tmp_path):
    return feature_dataset(tmp_path, videos=32)


def scores(detector):
    return detector.score(VIDEO).scores.tolist()


@pytest.mark.parametrize("method", ["best", "paper"])
def test_python_gives_the_command_line_s_model(cli, data, method):
    typed = [f"method={method}", "validation=0.25", "alarms.false_rate=0.3", "alarms.folds=3"]
    run = cli(*data, *typed, "seed=3")
    settings = {"method": method, "validation": 0.25, "alarms": {"false_rate": 0.3}, "seed": 3}
    detector = train(
        "videos.csv", trainer={"max_steps": 12, "accelerator": "cpu"}, **FEATURES, **settings
    )
    detector.save("mine.ckpt")
    saved, theirs = Detector.load("mine.ckpt"), Detector.load(run.folder / "model.ckpt")
    assert scores(detector) == scores(saved) == scores(theirs)
    assert saved.alarms.is_calibrated
    assert saved.info == theirs.info
    assert (
        detector.evaluate("videos.csv", features="features") | detector.info.validation
        == run.metrics
    )


def test_steps_and_epochs_take_the_same_batches_and_validation_changes_nothing():
    options = {"training": {"batch_size": 4}, "validation": 0.25, **FEATURES}  # 3 steps an epoch.
    trainers = [
        Trainer(max_epochs=4, **QUIET),
        Trainer(max_steps=12, **QUIET),
        Trainer(max_steps=12, limit_val_batches=0, **QUIET),
        {"max_steps": 12, "precision": "32-true", "accelerator": "cpu", "val_check_interval": 5},
        {"max_epochs": 4, "precision": "32-true", "accelerator": "cpu"},
    ]
    first, *others = (scores(train("videos.csv", trainer=own, **options)) for own in trainers)
    assert others == [first] * 4


def test_callbacks_and_loggers_of_one_s_own_get_the_metrics():
    stopping, best = (
        EarlyStopping("val/video_auc", mode="max"),
        ModelCheckpoint(monitor="train/loss"),
    )
    logger = CSVLogger("logs")
    trainer = Trainer(
        max_epochs=200, callbacks=[stopping, best], logger=logger, log_every_n_steps=1, **QUIET
    )
    detector = train(
        "videos.csv", validation=0.25, trainer=trainer, alarms={"false_rate": 0.3}, **FEATURES
    )
    assert 3 <= stopping.stopped_epoch < 199
    assert best.best_model_score > 0
    assert detector.alarms.is_calibrated
    with open(f"{logger.log_dir}/metrics.csv") as file:
        rows = list(csv.DictReader(file))
    assert (
        sum(bool(row["train/loss"]) for row in rows) == trainer.global_step
    )  # No fold's among them.
    assert {
        name: float(rows[-1][name]) for name in detector.info.validation
    } == detector.info.validation
    assert trainer.callback_metrics["val/frame_auc"] == pytest.approx(
        float(rows[-1]["val/frame_auc"])
    )
    with pytest.raises(InputError, match="has trained before"):
        train("videos.csv", trainer=trainer, **FEATURES)


def test_a_trainer_without_a_limit_takes_the_method_s_steps():
    train("videos.csv", method="rtfm", trainer=(trainer := Trainer(**QUIET)), **FEATURES)
    assert trainer.global_step == 100


def test_the_module_validates_tests_predicts_and_comes_back_from_its_checkpoint():
    data, module = (
        VideoDataModule("videos.csv", validation=0.25, **FEATURES),
        DetectorModule(network={"fc1": 8}),
    )
    (trainer := Trainer(max_epochs=30, **QUIET)).fit(module, data)
    trainer.save_checkpoint("last.ckpt")
    again = DetectorModule.load_from_checkpoint("last.ckpt", weights_only=True)
    assert (again.hparams.network["fc1"], again.hparams.method) == (8, "best")
    assert scores(again.detector()) == scores(module.detector())

    expected, fresh = (
        module.detector().evaluate("videos.csv", features="features"),
        Trainer(**QUIET),
    )
    assert fresh.test(again, data, verbose=False)[0]["test/frame_auc"] == pytest.approx(
        expected["frame_auc"]
    )
    assert "val/video_auc" in fresh.validate(again, data, verbose=False)[0]
    predicted = Trainer(**QUIET).predict(
        DetectorModule(network={"fc1": 8}), data, ckpt_path="last.ckpt"
    )
    assert (len(predicted), predicted[-1].scores.tolist()) == (16, scores(module.detector()))
    with pytest.raises(InputError, match="has not been trained"):
        Trainer(**QUIET).test(DetectorModule(), data)


@pytest.mark.parametrize("saving", [{"every_n_epochs": 1}, {"every_n_train_steps": 1}])
def test_one_s_own_trainer_resumes_between_and_within_epochs(saving):
    def fit(**options):
        module = DetectorModule(training={"batch_size": 4})
        keeping = ModelCheckpoint(
            "all", "{step}", save_top_k=-1, enable_version_counter=False, **saving
        )
        trainer = Trainer(max_epochs=3, callbacks=[keeping], **QUIET)
        trainer.fit(module, VideoDataModule("videos.csv", **FEATURES), **options)
        return trainer.global_step, scores(module.detector())

    unbroken = fit()
    # Each resumed run overwrites the later checkpoints, so the next resumes a resumed run.
    for step in (2, 4, 6, 8, 11) if "every_n_train_steps" in saving else (4, 8):
        assert fit(ckpt_path=f"all/step={step}.ckpt") == unbroken


def test_the_command_line_trains_by_epochs_and_resumes(cli, data, tmp_path):
    settings = [
        *data,
        "logger=csv",
        "trainer.max_epochs=3",
        "training.batch_size=4",
        "hydra.run.dir=a",
    ]
    assert "for 3 epochs" in cli(*settings, bare=True).output
    stop = "+trainer.callbacks=[{_target_:hooks.Kill,step:%d,how:SIGINT}]"
    with pytest.raises(SystemExit):  # Its checkpoint is from an epoch's last batch.
        cli(*settings, "hydra.run.dir=b", "training.checkpoint_steps=2", stop % 5, bare=True)
    with pytest.raises(SystemExit):
        cli("resume=b", stop % 7, bare=True)
    assert "from step 6" in cli("resume=b", bare=True).output
    assert (tmp_path / "a/scores.csv").read_text() == (tmp_path / "b/scores.csv").read_text()


def test_parts_of_one_s_own_are_passed_as_classes_or_objects():
    class Mine(FCNetwork):
        pass

    parts = {
        "network": partial(Mine, fc1=8),
        "loss": ClusterLoss(alpha=2),
        "optimizer": torch.optim.SGD,
    }
    detector = train("videos.csv", method="mine", trainer={"max_steps": 3}, **parts, **FEATURES)
    assert (type(detector.network), detector.info.method) == (Mine, "mine")
    with pytest.raises(InputError, match="Pass its class"):
        train("videos.csv", network=Mine(24), **FEATURES)
    with pytest.raises(InputError, match="Pass the class itself"):
        DetectorModule(loss={"_target_": "os.getcwd"})


def test_a_setting_is_refused_where_it_would_do_nothing():
    for build, message in [
        (partial(VideoDataModule, "videos.csv", method="paper"), "method to the DetectorModule"),
        (partial(DetectorModule, backbone="motion"), "backbone to the VideoDataModule"),
        (partial(train, VideoDataModule("videos.csv"), validation=0.2), "to the VideoDataModule"),
    ]:
        with pytest.raises(InputError, match=message):
            build()


def test_no_test_video_or_validation_label_reaches_a_batch():
    class Spy(Callback):
        seen = set()  # noqa: RUF012

        def on_train_batch_start(self, trainer, _, batch, number):
            self.seen |= {trainer.datamodule.training_videos[n].video.name for n in batch.numbers}

    data = VideoDataModule("videos.csv", validation=0.25, **FEATURES)
    train(data, trainer=Trainer(max_epochs=5, callbacks=[spy := Spy()], **QUIET))
    names = {split: {item.video.name for item in videos} for split, videos in data.videos.items()}
    assert spy.seen == names["train"]
    assert [len(names[split]) for split in ("train", "val", "test")] == [12, 4, 16]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_a_script_trains_on_two_processes(tmp_path, strategy):
    script = f"""
from pytorch_lightning import Trainer
from clean_anomaly import train

if __name__ == "__main__":
    trainer = Trainer(max_epochs=40, devices=2, strategy={strategy!r}, **{QUIET!r})
    options = {{"validation": 0.4, "alarms": {{"false_rate": 0.3}}, **{FEATURES!r}}}
    detector = train("videos.csv", trainer=trainer, **options)
    logged, stored = trainer.callback_metrics, detector.info.validation
    assert abs(logged["val/frame_auc"] - stored["val/frame_auc"]) < 1e-6
    if trainer.is_global_zero:
        detector.save("model.ckpt")
"""
    subprocess.run([sys.executable, write(tmp_path / "script.py", script)], check=True, timeout=240)
    detector = Detector.load("model.ckpt")
    assert detector.alarms.is_calibrated
    assert detector.evaluate("videos.csv", features="features")["anomalous_auc"] > 0.9
    assert np.isfinite(scores(detector)).all()


def test_the_test_videos_frames_give_the_metrics_again(tmp_path):
    feature_dataset(tmp_path)
    detector = train("videos.csv", trainer={"max_steps": 3}, alarms={"folds": 0}, **FEATURES)
    videos = detector.score_test("videos.csv", features="features")
    scores = np.concatenate([video.frame_scores for video in videos])
    labels = np.concatenate([video.frame_labels for video in videos])
    metrics = detector.evaluate("videos.csv", dataset=FEATURES["dataset"])
    assert (scores[labels][:, None] > scores[~labels]).mean() == pytest.approx(
        metrics["frame_auc"], abs=1e-3
    )


def test_training_leaves_the_caller_s_random_numbers_alone(tmp_path):
    feature_dataset(tmp_path)
    draws = set()
    for _ in range(2):
        train("videos.csv", trainer={"max_steps": 1}, alarms={"folds": 0}, **FEATURES)
        draws |= {random.random(), np.random.rand(), torch.rand(1).item()}
    assert len(draws) == 6


def test_an_interrupt_stays_one_and_the_next_is_heard(tmp_path):
    feature_dataset(tmp_path)
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train(
            "videos.csv",
            trainer=Trainer(callbacks=[Kill(2, how="SIGINT")]),
            alarms={"folds": 0},
            **FEATURES,
        )
    assert signal.getsignal(signal.SIGINT) is before
