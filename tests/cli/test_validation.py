"""Validation videos: where they come from, and where their metrics go."""

import csv
import shutil
from pathlib import Path

import pytest
from offline_runs import read_run
from samples import feature_dataset, own_videos
from sklearn.metrics import roc_auc_score

from clean_anomaly import Detector, Video, VideoDataset
from clean_anomaly.data.splits import with_splits


@pytest.fixture
def data(tmp_path):
    """Videos 12 to 15 are the manifest's validation split."""
    settings, manifest = feature_dataset(tmp_path, videos=32), tmp_path / "videos.csv"
    lines = manifest.read_text().splitlines()
    lines[13:17] = (line.replace("train", "Validation") for line in lines[13:17])
    manifest.write_text("\n".join(lines))
    return settings


def test_a_val_split_is_scored_by_videos_and_frames_and_never_trained_or_tested_on(cli, data):
    run = cli(*data, "logger=wandb", "trainer.val_check_interval=5")
    assert "Training on 12 videos" in run.output
    assert run.metrics["test_videos"] == 16
    detector = Detector.load(run.folder / "model.ckpt")
    highest = [detector.score(f"features/v{n}.npy").scores.max() for n in range(12, 16)]
    assert run.metrics["val/video_auc"] == roc_auc_score([0, 1, 0, 1], highest)
    logged = [row for row in read_run(run.folder).history if "val/frame_auc" in row]
    assert [row["trainer/global_step"] for row in logged[:3]] == [4, 9, 12]
    assert logged[2]["val/frame_auc"] == run.metrics["val/frame_auc"]
    assert (
        cli(*data, "task=evaluate", f"checkpoint={run.folder}/model.ckpt").metrics["test_videos"]
        == 16
    )


def test_ranks_score_each_validation_video_once(cli, data):
    run = cli(*data, "trainer.devices=3", "trainer.val_check_interval=6")
    during, final = [row for row in run.curves if "val/frame_auc" in row][-2:]
    assert during["val/frame_auc"] == pytest.approx(final["val/frame_auc"], abs=1e-6)


def test_a_share_beside_a_val_split_is_refused(refusal, data):
    assert "has a val split of its own" in refusal(*data, "validation=0.2")


def test_a_val_folder_is_scored_by_video_labels_without_copies_of_training_videos(cli, tmp_path):
    own_videos(tmp_path / "data/train")
    own_videos(tmp_path / "data/val", lengths=(30, 31))
    shutil.copy("data/train/normal/v2.mp4", "data/val/normal/copy.mp4")
    run = cli("dataset.root=data", "backbone=motion")
    assert [name for name in run.metrics if name.startswith("val/")] == ["val/video_auc"]
    assert "1 video that the model was trained on is left out of the validation" in run.output


def test_a_model_is_not_tested_on_the_videos_that_it_was_validated_on(cli, tmp_path):
    data = [*own_videos(tmp_path / "data", range(20, 30)), "backbone=motion"]
    run = cli(*data, "validation=0.25")
    again = cli(*data, "task=evaluate", f"checkpoint={run.folder}/model.ckpt")
    assert again.text("scores.csv") == run.text("scores.csv")


@pytest.mark.parametrize("share", [0.1, 0.3, 0.9])
def test_a_share_keeps_groups_whole_and_leaves_the_test_videos_alone(share):
    videos = [Video(f"v{n}", Path(f"v{n}"), n % 6 < 3, group=f"g{n // 3}") for n in range(120)]
    plain, split = (with_splits(VideoDataset(videos, Path()), 0.2, s).videos for s in (0, share))
    assert [v.split == "test" for v in plain] == [v.split == "test" for v in split]
    assert len({(video.group, video.split) for video in split}) == 40
    for label in (False, True):
        assert sum(v.split == "val" for v in split if v.anomalous == label) == pytest.approx(
            48 * share, abs=3
        )


def test_a_sweep_s_table_opens_with_validation_and_is_written_as_latex(cli, data):
    cli(*data, "-m", "hydra.sweep.dir=sweep", "loss=full,no_distance")
    header = next(csv.reader(Path("sweep/table.csv").read_text().splitlines()))
    assert header[3] == "val/frame_auc_mean"
    lines = Path("sweep/table.tex").read_text().splitlines()
    assert r"val/video\_auc" in lines[3]
    assert lines[6].startswith(r"{}no\_distance & 1 & ")
    assert {line.count(" & ") + 1 for line in (lines[3], *lines[5:7])} == {
        len(lines[1]) - len(r"\begin{tabular}{}")
    }
