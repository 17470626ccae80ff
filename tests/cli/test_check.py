"""`task=check`."""

import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from samples import encoded, feature_dataset, noise, own_videos, save, write

from clean_anomaly.data.datasets.synthetic import render_synthetic
from clean_anomaly.media.decode import open_frames
from clean_anomaly.media.encode import write_video


@pytest.fixture
def data(tmp_path):
    return "task=check", *feature_dataset(tmp_path)


def test_a_sound_dataset_is_counted_and_passes(cli, data, tmp_path):
    run = cli(*data)
    frames = sum(
        16 * len(np.load(tmp_path / f"features/v{n:02d}.npy")) - 5 for n in (9, 11, 13, 15)
    )
    assert re.search(rf"test +anomalous +4 +4 +{frames:,}\n", run.output)
    assert "inflate results: 0" in run.output
    assert run.output.endswith("Nothing here would stop training.\n")
    assert not (run.folder / "model.ckpt").exists()


def test_repeats_and_late_intervals_are_named_but_pass(cli, tmp_path):
    scene = noise(1, 24) * 10  # One camera: all videos look alike.
    rows = {name: scene + noise(20, 24, seed=seed) for seed, name in enumerate("abcd")}
    rows |= {"copy": rows["a"], "near": rows["b"] + noise(20, 24, seed=9) / 10}
    for name, array in rows.items():
        save(tmp_path / f"{name}.npy", array)
    write(
        tmp_path / "videos.csv",
        "path,label,split,frames,intervals\na.npy,0,train,320,\nb.npy,1,train,320,0-999\n"
        "c.npy,0,test,320,\nd.npy,1,test,320,5-322\ncopy.npy,0,test,320,\nnear.npy,1,test,320,0-320",
    )
    output = cli("task=check", "dataset=manifest", "dataset.path=videos.csv").output
    assert re.findall(r"(\w+) repeats (\w+) \(", output) == [("copy", "a"), ("near", "b")]
    assert re.findall(r"(\w+) has 320 frames, but an interval", output) == ["b", "d"]


def test_every_fault_is_named_in_one_run(refusal, data, tmp_path):
    (tmp_path / "features/v00.npy").unlink()
    os.truncate(tmp_path / "features/v01.npy", 200)
    save(tmp_path / "features/v02.npy", noise(12, 5))
    save(tmp_path / "features/v03.npy", noise(90, 24))
    text = (tmp_path / "videos.csv").read_text()
    text = re.sub(r"(v09.*,).*", r"\g<1>0-900", text)
    write(tmp_path / "videos.csv", re.sub(r"(v11.*,).*", r"\1", text))
    message = refusal(*data)
    for fault in (
        "lacks 1 of 16 videos:\n  v00",
        "v01.npy is truncated",
        "v02.npy has 5 values a row",
        "v03.npy has 90 segments",
        "but an interval ends at 900",
        "v11 is an anomalous test video, but has no anomalous frame",
    ):
        assert fault in message


def test_the_exit_status_follows_training_s(cli, refusal, tmp_path):
    data = *own_videos(tmp_path / "own"), "task=check", "dataset.holdout=0"
    write(tmp_path / "own/normal/v0.mp4")
    assert "v0.mp4 is empty" in refusal(*data)
    assert re.search(r"train +normal +2 +1 +22\n", cli(*data, "dataset.missing=skip").output)
    write(tmp_path / "own/normal/v2.mp4")
    assert "no normal training video" in refusal(*data, "dataset.missing=skip")


def test_a_renamed_or_re_encoded_video_is_found_without_weights(cli, tmp_path):
    videos = render_synthetic(tmp_path, train_videos=4, test_videos=2, frames=96, seed=0)
    root, (first, second, *_) = videos.source, videos.videos
    shutil.copy(first.path, root / "test/normal/renamed.mp4")
    larger = (cv2.resize(image, (192, 144)) for image in open_frames(second.path).images)
    write_video(root / "test/anomalous/larger.mp4", larger)
    output = cli("task=check", f"dataset.root={root}", "backbone=c3d").output
    assert sorted(re.findall(r"(\w+) repeats (\w+) \(", output)) == [
        ("larger", second.name),
        ("renamed", first.name),
    ]


def test_check_and_training_agree_on_videos_that_are_tested_out_of_fold(cli, refusal, data):
    rows = [row.split(",") for row in Path("videos.csv").read_text().splitlines()]
    write(Path("videos.csv"), text := "\n".join(",".join(row[:2] + row[3:]) for row in rows))
    assert "each is tested out of fold" in cli(*data, "alarms.folds=2").output
    write(Path("videos.csv"), re.sub(r"(v0[13].*,).*", r"\g<1>0-9000", text))
    for task in ("check", "train"):
        message = refusal(*data[1:], f"task={task}", "alarms.folds=2")
        assert re.findall(r"(\w+) has \d+ frames, but an interval", message) == ["v01", "v03"]


def test_skip_is_not_advised_where_it_would_leave_nothing(refusal, tmp_path):
    file = encoded(tmp_path / "data/normal/a.ts", "mpegts", frames=100)
    os.truncate(file, file.stat().st_size * 2 // 3 + 1)
    message = refusal("task=check", "dataset.root=data", "dataset.missing=skip")
    assert re.search("ffmpeg -i OLD NEW.mkv.* There are no other videos", message)
