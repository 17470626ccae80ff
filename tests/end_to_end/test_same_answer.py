"""The same footage gets the same answer, and what is wrong with footage is said."""

import csv
import json

import numpy as np
import pytest
from samples import feature_dataset, noise, save, write
from scenes import render, tone, write_film

from clean_anomaly import Detector, InputError, train
from clean_anomaly.media.decode import open_frames
from clean_anomaly.media.encode import write_video


def table(run, name):
    return list(csv.DictReader(run.text(name).splitlines()))


def elsewhere(seed, frames=40, speed=1):
    things = [(24, lambda t: (20 + speed * t % 90, 10 + 7 * (seed % 9)))]
    return [np.dstack([grey] * 3) for grey in render(frames, things, seed=seed // 100)]


def test_another_frame_rate_gives_the_same_events(footage, tmp_path):
    detector, images = Detector.load(footage.model), [*open_frames(footage.video).images]
    expected = detector.score(footage.video)
    assert (detector.info.fps, detector.info.sample_fps, len(expected.events)) == (25, 20, 1)
    for fps in (5, 50):
        picks = np.arange(len(images) * fps // 25) * 25 // fps
        write_video(path := tmp_path / f"{fps}.mp4", [images[n] for n in picks], fps)
        found = detector.score(path)
        assert found.edges[-1] == len(picks)
        assert [event[:2] for event in found.events] == [pytest.approx(expected.events[0][:2])]


def test_gaps_and_faults_are_named_alike_by_predict_and_watch(cli, footage, tmp_path):
    images = [*open_frames(footage.video).images]
    pause = sum(footage.interval) // 2
    images += [images[0] * 0] * 200 + images[:50]
    times = [40 * n + 7_200_000 * (n >= pause) for n in range(len(images))]
    path = write_film(tmp_path / "a.mkv", images, times=times)
    run = [f"checkpoint={footage.model}", f"input={path}", "alarms.shortest_s=0"]
    predicted, watched = cli("task=predict", *run), cli("task=watch", *run, "watch.paced=false")

    events = table(predicted, "events.csv")
    assert [event["kind"] for event in events] == ["anomaly", "anomaly", "camera_fault"]
    assert float(events[0]["end_s"]) == pytest.approx(pause / 25)
    assert float(events[1]["start_s"]) == pytest.approx(pause / 25 + 7200)
    for text in (predicted.output, predicted.text("report.html")):
        assert "the recording pauses, or its clock jumps, from 0:00:0" in text
        assert "Camera fault: the picture is blank or covered" in text
    for name in ("scores.csv", "events.csv"):
        for found, expected in zip(table(watched, name), table(predicted, name), strict=True):
            assert found.get("cause") == expected.get("cause")
            for key in (key for key in expected if key.endswith(("_s", "_frame", "score"))):
                assert float(found[key]) == pytest.approx(float(expected[key]), abs=1e-4)
    assert json.loads(watched.output.splitlines()[-1])["kind"] == "camera_fault"


def test_a_watch_does_not_wait_through_a_jump_of_the_clock(cli, footage, tmp_path):
    times = [40 * n + 40_000_000 * (n >= 10) for n in range(20)]
    path = write_film(tmp_path / "a.mkv", elsewhere(0, 20), times=times)
    run = cli("task=watch", f"checkpoint={footage.model}", f"input={path}")
    assert [row["end_frame"] for row in table(run, "scores.csv")] == ["10", "20"]


def test_a_cut_off_video_is_scored_but_not_trained_on(cli, refusal, footage, tmp_path):
    write_video(whole := tmp_path / "whole.ts", open_frames(footage.video).images)
    cut = write(tmp_path / "data/normal/cut.ts")
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3 | 1])
    for task in ("predict", "watch"):
        with pytest.raises(
            SystemExit, match=r"cut\.ts is truncated: .* at 0:00:0.*rest was scored"
        ):
            cli(f"task={task}", f"checkpoint={footage.model}", f"input={cut}", "watch.paced=false")
    for run in ("run0", "run1"):
        assert len((tmp_path / run / "scores.csv").read_text().splitlines()) > 4
    write_video(tmp_path / "data/anomalous/a.mp4", elsewhere(1))
    assert "cut.ts is truncated" in refusal(f"dataset.root={tmp_path}/data", "backbone=motion")


def two_cameras(root, normal, anomalous, rates=(10, 10)):
    for number in range(6):
        label, scene = [("normal", normal), ("anomalous", anomalous)][number % 2]
        images = elsewhere(100 * scene + number, 40 + number, (1 + 4 * (number % 2)) + number / 9)
        write_video(root / f"{label}/v{number}.mp4", images, rates[number // 4])
    return [f"dataset.root={root}", "backbone=motion", "alarms.folds=3"]


def test_few_videos_are_each_tested_out_of_fold_and_all_trained_on(cli, tmp_path):
    data = two_cameras(tmp_path / "data", 1, 1, rates=(10, 30))
    run = cli(*data)
    for text in (run.output, run.text("report.html")):
        assert "6 videos, each tested out of fold" in text
        assert "3 anomalous and 3 normal videos" in text
    assert "background" not in run.output
    detector = Detector.load(model := run.folder / "model.ckpt")
    assert (len(detector.info.training_videos), detector.info.fps) == (6, 10)
    assert cli(*data, "task=evaluate", f"checkpoint={model}").metrics == run.metrics
    own = [float(row["score"]) for row in table(run, "scores.csv") if row["video"] == "v0"]
    assert detector.score(tmp_path / "data/normal/v0.mp4").scores != pytest.approx(own)

    write_video(tmp_path / "new/same.mp4", elsewhere(107))
    write_video(tmp_path / "new/other.mp4", elsewhere(207))
    output = cli("task=predict", f"checkpoint={model}", f"input={tmp_path}/new").output
    assert output.count("unlike any in training") == 1
    assert output.index("other:") < output.index("unlike any in training") < output.index("same:")


def test_classes_from_different_cameras_are_named_before_training(cli, tmp_path):
    output = cli(*two_cameras(tmp_path / "data", 1, 2)).output
    assert output.index("The background alone tells") < output.index("Training on")


def test_a_near_copy_stays_with_its_original_or_is_named(cli, footage, tmp_path):
    originals = sorted(footage.root.glob("train/*/*.mp4"))
    lines = ["path,label,split"]
    for path in originals:
        darker = [(image * 0.9).astype(np.uint8) for image in open_frames(path).images]
        write_video(copy := tmp_path / f"copy_{path.name}", darker)
        lines += [f"{path},{path.parent.name},train", f"{copy},{path.parent.name},test"]
    data = ["dataset=manifest", "dataset.path=videos.csv", "backbone=motion", "alarms.folds=0"]
    write(tmp_path / "videos.csv", "\n".join(lines))
    run = cli(*data)
    assert "8 test videos repeat a training video" in run.output
    assert "copy_train_000 repeats train_000" in run.text("report.html")

    write(tmp_path / "videos.csv", "\n".join(line.rpartition(",")[0] for line in lines))
    tested = {row["video"] for row in table(cli(*data, "dataset.holdout=0.5"), "scores.csv")}
    assert (len(tested), len({name.removeprefix("copy_") for name in tested})) == (8, 4)


@pytest.mark.parametrize("factor", [200, 1 / 200])
def test_features_of_another_size_are_refused(cli, tmp_path, factor):
    detector = Detector.load(cli(*feature_dataset(tmp_path)).folder / "model.ckpt")
    assert len(detector.score(save(tmp_path / "near.npy", 3 * noise(9, 24))).scores) == 9
    with pytest.raises(InputError, match="are not the model's features"):
        detector.score(save(tmp_path / "far.npy", factor * noise(9, 24)))


@pytest.mark.parametrize("silent", ["normal", "anomalous"])
def test_the_lack_of_a_sound_track_is_no_clue(tmp_path, silent):
    def film(path, number, has_sound):
        sound = tone(1.6, 200 + 20 * number) + 0.01 * noise(25600, seed=number)
        return write_film(path, elsewhere(number // 2), sound if has_sound else None)

    for number in range(12):  # Both classes have the same pictures.
        label = ["normal", "anomalous"][number % 2]
        film(tmp_path / f"data/{label}/v{number}.mkv", number, label != silent)
    options = {"trainer": {"max_steps": 200}, "alarms": {"folds": 0}, "dataset": {"holdout": 0}}
    detector = train(tmp_path / "data", backbone=["mfcc", "motion"], **options)
    heard, unheard = (
        np.mean([detector.score(film(tmp_path / "a.mkv", n, on)).scores for n in (3, 6, 9)])
        for on in (True, False)
    )
    assert abs(heard - unheard) < 0.1
