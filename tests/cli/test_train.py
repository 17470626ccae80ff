"""`task=train` from the command line."""

import csv
import re

import numpy as np
import pytest
import torch
from samples import feature_dataset, noise, numbered_frame, numbered_video, save
from sklearn.metrics import roc_auc_score

from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.media.encode import write_video


@pytest.fixture
def data(tmp_path):
    return feature_dataset(tmp_path)


def per_frame(run, file, column):
    values = {}
    for row in csv.DictReader(run.text(file).splitlines()):
        frames = values.setdefault(row["video"], [])
        assert int(row["start_frame"]) == len(frames) < int(row["end_frame"])
        frames += [float(row[column])] * (int(row["end_frame"]) - len(frames))
    return values


def truth(video):
    return [any(a <= frame < b for a, b in video.intervals) for frame in range(video.frames)]


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.MULTILINE)
    assert count
    path.write_text(text)


def test_the_files_cover_every_frame_and_give_the_metrics(cli, data, tmp_path):
    run = cli(*data)
    videos = read_manifest(tmp_path / "videos.csv").videos
    scores, labels = (
        per_frame(run, "scores.csv", "score"),
        per_frame(run, "pseudo_labels.csv", "label"),
    )
    assert {name: len(row) for name, row in labels.items()} == {
        v.name: v.frames for v in videos[:8]
    }
    assert {name: len(row) for name, row in scores.items()} == {
        v.name: v.frames for v in videos[8:]
    }
    assert [max(row) for row in labels.values()] == [0, 1] * 4
    auc = roc_auc_score(np.hstack([*map(truth, videos[8:])]), np.hstack([*scores.values()]))
    assert run.metrics["frame_auc"] == pytest.approx(auc, abs=1e-6)
    assert f"{auc:.4f}" in run.output
    assert run.output.endswith(f"Files: {run.folder}\n")
    assert "paper:" not in run.output


@pytest.mark.parametrize("clusterer", ["faiss", "batched"])
def test_brief_anomalies_are_found_and_not_inverted(cli, tmp_path, clusterer):
    data = feature_dataset(tmp_path, rows=(30, 40), anomaly_rows=3)
    run = cli(*data, f"clusterer={clusterer}", "trainer.max_steps=1000")
    assert run.metrics["anomalous_auc"] > 0.95
    labels = per_frame(run, "pseudo_labels.csv", "label")
    for video in read_manifest(tmp_path / "videos.csv").videos[:8]:
        assert labels[video.name] == truth(video)
    assert "positive_share" in run.text("training/metrics.csv")


@pytest.mark.parametrize("clusterer", ["faiss", "batched"])
def test_a_seed_fixes_the_scores_and_zero_is_a_seed(cli, data, clusterer):
    runs = [cli(*data, f"clusterer={clusterer}", f"seed={seed}") for seed in (0, 7, 0, 7)]
    results = [run.text("scores.csv") + run.text("pseudo_labels.csv") for run in runs]
    assert results[0] == results[2] != results[1] == results[3]


def test_each_loss_trains_another_model(cli, data):
    losses = ("full", "no_distance", "no_pseudo_labels", "plain")
    assert (
        len({cli(*data, f"loss={loss}", "logger=none").text("scores.csv") for loss in losses}) == 4
    )


def test_changed_test_labels_leave_the_scores_and_the_model_unchanged(cli, data, tmp_path):
    before = cli(*data)
    edit(
        tmp_path / "videos.csv",
        r",(\d),test,(\d+),.*",
        lambda m: f",0,test,{m[2]}," if m[1] == "1" else f",1,test,{m[2]},5-50",
    )
    edit(tmp_path / "videos.csv", r"(,1,train,\d+),.*", r"\1,0-1")
    after = cli(*data)
    assert after.metrics != before.metrics
    for name in ("scores.csv", "pseudo_labels.csv", "model.ckpt"):
        assert (after.folder / name).read_bytes() == (before.folder / name).read_bytes()


@pytest.mark.parametrize("scaling", ["sphere", "standard"])
def test_test_features_do_not_reach_the_model(cli, data, tmp_path, scaling):
    before = cli(*data, f"scaling={scaling}")
    save(tmp_path / "features/v15.npy", np.load(tmp_path / "features/v15.npy") * 100)
    after = cli(*data, f"scaling={scaling}")
    assert (after.folder / "model.ckpt").read_bytes() == (before.folder / "model.ckpt").read_bytes()
    assert torch.load(after.folder / "model.ckpt")["state_dict"]["scaler.scale"][0] != 1


def test_one_segment_and_motionless_videos_train_without_nans(cli, tmp_path):
    for kind in ("normal", "anomalous"):
        numbered_video(tmp_path / f"own/{kind}/short.mp4", 1)
        write_video(tmp_path / f"own/{kind}/still.mp4", [numbered_frame(85)] * 40)
        numbered_video(tmp_path / f"own/{kind}/busy.mp4", 40)
    run = cli("dataset=folder", "dataset.root=own", "dataset.holdout=0", "backbone=motion")
    weights = torch.load(run.folder / "model.ckpt")["state_dict"]
    assert all(value.isfinite().all() for value in weights.values())
    assert (run.metrics["test_videos"], run.metrics["video_auc"]) == (0, None)
    assert set(per_frame(run, "pseudo_labels.csv", "label")["anomalous/still"]) == {1}


def test_a_copy_of_a_training_video_is_not_tested_in_a_hold_out(cli, tmp_path):
    for number in range(5):
        save(tmp_path / f"own/normal/{number}.npy", noise(3, 4, seed=number))
        save(tmp_path / f"own/anomalous/copy{number}.npy", noise(3, 4, seed=9))
    save(tmp_path / "own/anomalous/other.npy", noise(3, 4, seed=8))
    tested = per_frame(cli("dataset.root=own"), "scores.csv", "score")
    assert [name for name in tested if not name.isdecimal()] == ["other"]


def test_a_file_name_does_not_become_a_spreadsheet_formula(cli, tmp_path):
    save(tmp_path / "own/normal/=1+1.npy", noise(2, 4))
    save(tmp_path / "own/anomalous/a,b.npy", noise(3, 4))
    assert set(per_frame(cli("dataset.root=own"), "pseudo_labels.csv", "label")) == {"'=1+1", "a,b"}


def test_ready_features_need_no_cache_that_can_be_written(cli, data, tmp_path):
    without = cli(*data, f"cache_dir={tmp_path}/videos.csv/cache")
    assert without.text("scores.csv") == cli(*data).text("scores.csv")


def test_missing_videos_are_all_named_or_skipped(cli, refusal, data, tmp_path):
    for name in ("v00", "v09", "v12"):
        (tmp_path / f"features/{name}.npy").unlink()
    message = refusal(*data)
    assert "features lacks 3 of 16 videos:\n  v00, v09, v12\n" in message
    assert "dataset.missing=skip" in message
    run = cli(*data, "dataset.missing=skip")
    assert run.metrics["test_videos"] == 6
    assert "6 of 8 test videos" in run.output
    assert "lacks 16 of 16 videos" in refusal(*data[:2], "dataset.missing=skip")


def test_a_skip_that_leaves_one_class_is_refused(refusal, data, tmp_path):
    for number in (1, 3, 5, 7):
        (tmp_path / f"features/v0{number}.npy").unlink()
    assert "no anomalous training video" in refusal(*data, "dataset.missing=skip")


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r",0,train", ",1,train", "videos.csv has no normal training video"),
        (r"^(v09.*,).*", r"\1", "v09 is an anomalous test video, but has no anomalous frame"),
        (r"^(v09.*,).*", r"\g<1>900-901", "v09 has no anomalous frame"),
        (r"^(v09.*,).*", r"\g<1>0-900", "an interval ends at 900"),
        (r"^(v09.*,)\d+,", r"\g<1>1266,", "but its 1,266 frames need about 80"),
    ],
)
def test_bad_labels_stop_the_run(refusal, data, tmp_path, pattern, replacement, message):
    edit(tmp_path / "videos.csv", pattern, replacement)
    assert message in refusal(*data)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("task=nap", "task=nap should be 'train', 'evaluate'"),
        ("dataset.missing=ignore", "should be 'error' or 'skip'"),
        ("seed=null", "seed=None should be a valid integer"),
        ("trainer.max_steps=-1", "trainer.max_steps=-1 should be greater"),
        ("trainer.accelerator=abacus", "abacus"),
        ("trainer.devices=0", "Lightning refuses"),
        ("+trainer.num_nodes=2", "torchrun or srun"),
        ("trainer.strategy=fsdp", "should be 'auto', 'ddp'"),
        ("backbone.crops=3", "should be 'whole', 1, 5 or 10"),
        ("+backbone.weights=mine", "does not say which backbone"),
        ("loss=hinge", "no_pseudo_labels"),
        ("datset.root=x", "datset"),
        ("dataset.path=nowhere.csv", "nowhere.csv is not a file"),
        ("dataset.features=nowhere", "nowhere is not a folder"),
    ],
)
def test_a_wrong_setting_gets_a_message(refusal, data, setting, message):
    assert message in refusal(*data, setting)


def test_the_demo_finds_the_anomalies_in_video_files(cli):
    run = cli(
        "+experiment=demo",
        "dataset.train_videos=8",
        "dataset.test_videos=4",
        "trainer.max_steps=1000",
    )
    assert run.metrics["anomalous_auc"] >= 0.9
    assert "The data is synthetic" in run.output


@pytest.mark.parametrize("logger", ["csv", "wandb"])
def test_intervals_and_no_test_video_give_a_model_and_a_report(cli, tmp_path, logger):
    data, manifest = feature_dataset(tmp_path), tmp_path / "videos.csv"
    manifest.write_text(manifest.read_text().replace(",test,", ",train,"))
    run = cli(*data, f"logger={logger}")
    assert "there are no test videos" in run.output
    assert {"model.ckpt", "report.html"} < {file.name for file in run.folder.iterdir()}


@pytest.mark.parametrize("method", ["best", "sultani"])
def test_gradients_are_clipped_in_mixed_precision(cli, tmp_path, method):
    data = [*feature_dataset(tmp_path), f"method={method}", "trainer.precision=bf16-mixed"]
    loose, tight = (cli(*data, f"+trainer.gradient_clip_val={limit}") for limit in (1000, 1e-9))
    assert loose.text("scores.csv") != tight.text("scores.csv")
