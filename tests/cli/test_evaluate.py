"""`task=evaluate` and the model file."""

import os
import shutil

import numpy as np
import pytest
import torch
from models import tiny_xclip
from samples import feature_dataset, noise, own_videos, save

from clean_anomaly.errors import InputError
from clean_anomaly.inference.model_file import load_model


@pytest.fixture
def data(tmp_path):
    return feature_dataset(tmp_path)


@pytest.fixture
def trained(cli, data):
    return cli(*data, "scaling=standard", "network.fc1=64")


def evaluate(run):
    return "task=evaluate", f"checkpoint={run.folder / 'model.ckpt'}"


def test_a_saved_model_gives_the_same_scores_without_its_training_data(
    cli, data, trained, tmp_path
):
    for number in range(8):
        (tmp_path / f"features/v0{number}.npy").unlink()
    run = cli(*data, *evaluate(trained))
    assert run.text("scores.csv") == trained.text("scores.csv")
    assert run.metrics == trained.metrics


def test_smoothing_averages_within_each_video_and_stays_with_the_model(cli, data, refusal):
    def scores(run):
        rows = np.loadtxt(run.folder / "scores.csv", str, delimiter=",", skiprows=1)
        return [rows[rows[:, 0] == name, 3].astype(float) for name in np.unique(rows[:, 0])]

    run = cli(*data, "smoothing=3")
    assert cli(*data, *evaluate(run)).text("scores.csv") == run.text("scores.csv")
    for raw, found in zip(
        scores(cli(*data, *evaluate(run), "smoothing=1")), scores(run), strict=True
    ):
        np.testing.assert_allclose(
            found, [raw[max(n - 1, 0) : n + 2].mean() for n in range(len(raw))]
        )
    assert "smoothing=2 should be an odd number" in refusal(*data, "smoothing=2")


def test_videos_that_a_model_was_trained_on_are_never_tested(cli, tmp_path):
    for number in range(20):
        kind = "anomalous" if number % 2 else "normal"
        save(tmp_path / f"own/{kind}/{number // 2}.npy", noise(3, 4, seed=number))
    trained = cli("dataset.root=own")
    assert trained.metrics["test_videos"] == 4
    shutil.move(tmp_path / "own", tmp_path / "moved")
    run = cli("dataset.root=moved", *evaluate(trained))
    assert run.text("scores.csv") == trained.text("scores.csv")
    assert "16 videos that the model was trained on are left out" in run.output

    for number, file in enumerate(sorted(tmp_path.glob("moved/*/*.npy"))):
        save(file, noise(3, 4, seed=100 + number))  # New videos under the old names.
    assert cli("dataset.root=moved", *evaluate(trained)).metrics["test_videos"] == 20


def test_other_features_are_refused(refusal, data, trained, tmp_path):
    videos = *own_videos(tmp_path / "own"), "backbone=motion"
    assert "was trained on precomputed features" in refusal(*videos, *evaluate(trained))
    narrow = feature_dataset(tmp_path / "narrow", width=12)
    assert "gives 12 values a row" in refusal(*narrow, *evaluate(trained))


def test_a_model_takes_only_features_made_as_its_own(cli, refusal, tmp_path, xclip_folder):
    data = *own_videos(tmp_path / "own"), "backbone=[xclip,motion]"
    trained = cli(*data, f"backbone.xclip.weights={xclip_folder}")
    moved = shutil.copytree(xclip_folder, tmp_path / "my models (1)")
    command = *data, *evaluate(trained), f"backbone.xclip.weights={moved}"
    run = cli(*command, "backbone=[motion,xclip]")
    assert run.text("scores.csv") == trained.text("scores.csv")
    assert "crops=whole), but this run uses" in refusal(*command, "backbone.crops=5")
    assert "but this run uses xclip" in refusal(*command, "backbone=xclip")
    tiny_xclip(moved, seed=1)
    assert "but this run uses" in refusal(*command)


def test_a_checkpoint_is_needed(refusal, data):
    assert "checkpoint=RUN/model.ckpt" in refusal(*data, "task=evaluate")


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_cut_off_model_is_named(trained, share):
    path = trained.folder / "model.ckpt"
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(InputError, match=r"model\.ckpt is damaged"):
        load_model(path)


def test_a_model_from_a_newer_release_says_so(tmp_path):
    torch.save({"format_version": 99}, tmp_path / "model.ckpt")
    with pytest.raises(InputError, match="newer"):
        load_model(tmp_path / "model.ckpt")


def test_a_model_file_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format_version": Payload()}, tmp_path / "model.ckpt")
    with pytest.raises(InputError, match="not a clean_anomaly model"):
        load_model(tmp_path / "model.ckpt")
    assert not (tmp_path / "ran").exists()
