"""Users' files through whole commands."""

import csv
import re

import numpy as np
import pytest
from samples import RELEASED, encoded, feature_dataset, noise, numbered_folder, save, write

from clean_anomaly import Detector

PREDICT = "task=predict", f"checkpoint={RELEASED}/models/best/model.ckpt"


def ends(text):
    return {row["video"]: int(row["end_frame"]) for row in csv.DictReader(text.splitlines())}


def test_a_recorder_s_folder_is_scored_whole_or_the_command_fails(cli, tmp_path):
    encoded(tmp_path / "in/a.h264", "h264", fps=10)
    encoded(tmp_path / "in/b.rec", "mpegts")
    write(tmp_path / "in/b_01.jpg")
    write(tmp_path / "in/log.xml")
    for name in ("c", "d"):
        numbered_folder(tmp_path / "in/frames", 9, name + "_{}.png")
    run = cli(*PREDICT, "input=in")
    assert ends(run.text("scores.csv")) == {"a": 20, "b.rec": 20, "c": 9, "d": 9}
    assert "10 frames a second are assumed: a.h264" in run.output
    assert ("log.xml" in run.output, "b_01" in run.output) == (True, False)
    write(tmp_path / "in/e.rec", "encrypted")
    with pytest.raises(SystemExit, match=r"(?s)e\.rec.*4 of 5 videos"):
        cli(*PREDICT, "input=in")


def test_a_violence_model_names_the_assumed_rate_too(cli, tmp_path):
    encoded(tmp_path / "in/a.h264", "h264", fps=10)
    run = cli("task=predict", f"checkpoint={RELEASED}/models/violence/model.ckpt", "input=in")
    assert "10 frames a second are assumed: a.h264" in run.output


def test_class_folders_of_frames_train_under_the_user_s_names(cli, tmp_path):
    for number, folder in enumerate(["Calm", "Calm", "Fight", "Fight"]):
        numbered_folder(tmp_path / "data" / folder, 9 + number, f"v{number}_{{}}0.png")
    data = "dataset.root=data", "dataset.normal=Calm", "dataset.anomalous=*", "dataset.holdout=0"
    assert "Training on 4 videos (2 anomalous)" in cli(*data, "backbone=motion").output


@pytest.mark.parametrize("setting", ["dataset.frames_per_row=64", "dataset.pooled=true"])
def test_a_model_keeps_its_frames_a_row(cli, tmp_path, setting):
    data, manifest = feature_dataset(tmp_path), tmp_path / "videos.csv"
    text = re.sub(r"(?<=t,|n,)\d+", lambda frames: str(4 * int(frames[0])), manifest.read_text())
    write(manifest, text)
    model = (trained := cli(*data, setting)).folder / "model.ckpt"
    new = save(tmp_path / "new/a.npy", noise(40, 24))
    assert ends(cli("task=predict", f"checkpoint={model}", "input=new").text("scores.csv")) == {
        "a": 2560
    }
    assert Detector.load(model).score(np.load(new)).edges[1] == 64
    assert Detector.load(model, frames_per_row=8).score(new).edges[1] == 8
    evaluated = cli("task=evaluate", f"checkpoint={model}", *data)
    assert evaluated.metrics["test_frames"] == trained.metrics["test_frames"]
    write(tmp_path / "marks.csv", "path,start_frame,end_frame\nnew/a.npy,2000,2200\n")
    assert "1 marked false alarm and" in cli(*data, setting, "false_alarms=marks.csv").output
    write(tmp_path / "new/b.mp4")
    with pytest.raises(SystemExit, match=r"(?s)no features.*b\.mp4"):
        cli("task=predict", f"checkpoint={model}", "input=new")


def test_skip_covers_faulty_frame_labels(cli, refusal, tmp_path):
    data, manifest = feature_dataset(tmp_path), tmp_path / "videos.csv"
    text = re.sub(r"(v09.*,).*", r"\g<1>0-900", manifest.read_text())
    write(manifest, re.sub(r"(v11.*,).*", r"\1", text))
    assert "dataset.missing=skip" in refusal(*data)
    assert cli(*data, "dataset.missing=skip").metrics["test_videos"] == 6
