"""`task=predict`, `task=export` and the Python API."""

import csv
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import onnxruntime
import pytest
import torch
from samples import (
    feature_dataset,
    noise,
    numbered_folder,
    numbered_video,
    own_videos,
    save,
    write,
)

from clean_anomaly import Detector, InputError
from clean_anomaly.media.decode import open_frames


def rows(run, name):
    return list(csv.DictReader(run.text(name).splitlines()))


def predict(cli, model, source, *more):
    return cli("task=predict", f"checkpoint={model}", f"input={source}", *more)


def failure(cli, *arguments):
    with pytest.raises(SystemExit) as stop:
        predict(cli, *arguments)
    return stop.value.code


def test_a_new_video_gets_its_event_and_the_scores_of_evaluate(cli, footage):
    run = predict(cli, footage.model, footage.video)
    (event,) = rows(run, "events.csv")
    found = [float(event["start_s"]), float(event["end_s"])]
    assert found == pytest.approx([frame / 25 for frame in footage.interval], abs=0.7)
    assert f"0:00:{found[0]:04.1f} to 0:00:{found[1]:04.1f}" in run.output
    data = ["dataset=folder", f"dataset.root={footage.root}"]
    evaluated = rows(cli("task=evaluate", f"checkpoint={footage.model}", *data), "scores.csv")
    assert rows(run, "scores.csv") == [r for r in evaluated if r["video"] == footage.video.stem]
    assert (run.folder / "report.html").exists()


def test_times_come_from_timestamps_and_for_frames_from_fps(cli, footage, tmp_path):
    with av.open(tmp_path / "paused.mkv", "w") as container:
        stream = container.add_stream("h264", 25, {"qp": "0"}, width=128, height=96)
        for number, image in enumerate(open_frames(footage.video).images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = 50 + number + 2500 * (number > 3), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    detector = Detector.load(footage.model, fps=8)
    steady, paused = detector.score(footage.video), detector.score(tmp_path / "paused.mkv")
    assert paused.seconds[[1, -1]] == pytest.approx([100.16, steady.seconds[-1] + 100])
    frames = detector.score(numbered_folder(tmp_path / "frames", 20))
    assert frames.seconds == pytest.approx([0, 0.8, 1.6, 2.5])


def test_one_broken_file_costs_no_other_its_results(cli, footage, tmp_path):
    folder = tmp_path / "new (1), é"
    for name in ("=1+1.mp4", "twin.mp4", "twin.mkv", "a/same.mp4", "b/same.mp4"):
        numbered_video(folder / name, 20)
    write(folder / "empty.mp4")
    write(folder / "cut.mp4").write_bytes(footage.video.read_bytes()[:3000])
    (folder / "link.mp4").symlink_to("nowhere")
    message = failure(cli, footage.model, f"['{folder}',gone.mp4]")
    assert all(text in message for text in ("is empty", "cut.mp4", "link.mp4", "5 of 9 videos"))
    table = csv.DictReader((tmp_path / "run0/scores.csv").read_text().splitlines())
    assert {row["video"] for row in table} == {"'=1+1", "twin.mp4", "twin.mkv", "a/same", "b/same"}
    assert "cut.mp4" in (tmp_path / "run0/report.html").read_text()


def test_feature_files_are_scored_at_fps_and_broken_ones_named(cli, tmp_path):
    trained = cli(*feature_dataset(tmp_path), "fps=8", "alarms.threshold=0")
    model, folder = trained.folder / "model.ckpt", tmp_path / "features"
    run = predict(cli, model, folder / "v09.npy")
    expected = [row["score"] for row in rows(trained, "scores.csv") if row["video"] == "v09"]
    assert [row["score"] for row in rows(run, "scores.csv")] == expected
    assert float(rows(run, "events.csv")[0]["end_s"]) == 2 * len(expected)
    faster = predict(cli, model, folder / "v09.npy", "fps=16")
    assert float(rows(faster, "events.csv")[0]["end_s"]) == len(expected)

    save(folder / "wide.npy", noise(5, 25))
    save(folder / "nan.npy", np.full((5, 24), np.nan))
    message = failure(cli, model, folder)
    assert all(text in message for text in ("25 values a row", "NaN", "16 of 18 videos"))
    assert "trained on precomputed features" in failure(
        cli, model, numbered_video(tmp_path / "a.mp4", 5)
    )


def test_joined_pooled_features_need_each_kind_and_the_videos_length(cli, tmp_path):
    data = feature_dataset(tmp_path, rows=(32, 33))
    manifest = tmp_path / "videos.csv"
    manifest.write_text(manifest.read_text().replace(",507,", ",960,"))
    for file in (tmp_path / "features").iterdir():
        save(tmp_path / "flow" / file.name, np.load(file)[:, ::-1])
    trained = cli(*data, "dataset.features=[features,flow]")
    model, pair = trained.folder / "model.ckpt", "[features/v09.npy,flow/v09.npy]"
    assert "input=[features,flow]" in failure(cli, model, "features")
    assert "in that order" in failure(cli, model, "[flow,features]")
    assert "frame_counts.csv" in failure(cli, model, pair)
    write(tmp_path / "frame_counts.csv", "video,frames\nv09,960\n")
    expected = [row for row in rows(trained, "scores.csv") if row["video"] == "v09"]
    assert rows(predict(cli, model, pair), "scores.csv") == expected


def test_a_model_finds_its_backbones_weights_or_is_told_where(cli, tmp_path, xclip_folder):
    weights = shutil.copytree(xclip_folder, tmp_path / "weights")
    data = [*own_videos(tmp_path / "data"), f"backbone.xclip.weights={weights}", "backbone.crops=1"]
    model, video = cli(*data).folder / "model.ckpt", tmp_path / "data/normal/v0.mp4"
    first = predict(cli, model, video)
    moved = weights.rename(tmp_path / "moved")
    assert "backbone.xclip.weights" in failure(cli, model, video)
    again = predict(cli, model, video, f"backbone.xclip.weights={moved}")
    assert again.text("scores.csv") == first.text("scores.csv")


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content.update(scorer="os.system"), "not part of clean_anomaly"),
        (
            lambda content: content["provenance"]["backbones"][0].update(name="os"),
            "backbone os, which is not part of",
        ),
        (lambda content: content["provenance"].update(fps=Bomb()), "not a clean_anomaly model"),
    ],
)
def test_a_strangers_model_runs_no_code(footage, tmp_path, change, cause):
    change(content := torch.load(footage.model))
    torch.save(content, tmp_path / "model.ckpt")
    with pytest.raises(InputError, match=cause):
        Detector.load(tmp_path / "model.ckpt").score(footage.video)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "settings", ["method=best", "method=paper scaling=sphere", "method=sultani", "method=rtfm"]
)
def test_onnx_runtime_gives_the_same_scores_for_any_length(cli, tmp_path, settings):
    model = cli(*feature_dataset(tmp_path), *settings.split()).folder / "model.ckpt"
    file = cli("task=export", f"checkpoint={model}").folder / "model.onnx"
    session, detector = onnxruntime.InferenceSession(file), Detector.load(model)
    for length in (1, 2, 3, 16, 1000):
        features = noise(length, 24, seed=length) - 0.1
        expected = detector.score(save(tmp_path / "new.npy", features)).scores
        assert session.run(None, {"features": features})[0] == pytest.approx(expected, abs=1e-4)
    assert session.get_modelmeta().custom_metadata_map["threshold"] == "0.5"
    assert b"clean_anomaly/detection" not in file.read_bytes()  # No path of this machine.


def test_weights_that_are_set_in_yaml_count(cli, tmp_path, xclip_folder):
    weights = shutil.copytree(xclip_folder, tmp_path / "weights")
    model = cli(*own_videos(tmp_path / "data"), f"backbone.xclip.weights={weights}").folder
    run = ["task=predict", f"checkpoint={model}/model.ckpt", "input=data"]
    before = cli(*run)
    weights.rename("moved")
    write(
        tmp_path / "own/site/mine.yaml", "# @package _global_\nbackbone: {xclip: {weights: moved}}"
    )
    assert cli(*run, "+site=mine", "--config-dir", "own").text("scores.csv") == before.text(
        "scores.csv"
    )
