"""Learning from a reviewer's marks, and from frame labels."""

import _thread
import csv
import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from samples import feature_dataset, noise, own_videos, save, write
from scenes import render, write_film
from streams import Camera

from clean_anomaly import Detector, InputError, VideoDataModule, train
from clean_anomaly.data.marks import read_marks
from clean_anomaly.inference.scoring import ScoreScale

HEADER = "path,start_frame,end_frame,mark\n"


def walkers(seed, odd=None):
    """Two figures stroll. From frame 60 to 130 a third one races, or drifts up the picture."""
    things = [(16, lambda t, y=y: (20 + abs((t + 9 * seed + y) % 200 - 100), y)) for y in (30, 80)]
    ways = {
        "races": lambda t: (abs((t - 60) * 5 % 260 - 130), 55) if 60 <= t < 130 else (-99, 0),
        "drifts": lambda t: (130, 90 - (t - 60)) if 60 <= t < 130 else (-99, 0),
    }
    things += [(16, ways[odd])] if odd else []
    return [np.dstack([grey] * 3) for grey in render(200, things, contrast=0.3)]


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    """A model of normal video that takes the drifter for an event, and not the racer."""
    folder = tmp_path_factory.mktemp("square")
    for seed, split in enumerate(["train"] * 4 + ["test"]):
        write_film(folder / f"data/{split}/normal/{seed}.mp4", walkers(seed))
    for seed, odd in enumerate(["drifts", "races"], start=5):
        write_film(folder / f"{odd}.mp4", walkers(seed, odd))
    detector = train(folder / "data", cache_dir=folder / "cache")
    peaks = [detector.score(folder / f"{odd}.mp4").scores.max() for odd in ("drifts", "races")]
    assert peaks[0] > peaks[1]
    detector.save(folder / "old.ckpt")
    Detector.load(folder / "old.ckpt", threshold=np.mean(peaks)).save(folder / "old.ckpt")
    return folder


def own_method(square):
    return [f"dataset.root={square}/data", f"cache_dir={square}/cache", "logger=none"]


def test_a_missed_event_and_a_false_alarm_are_both_mended_and_the_run_says_so(cli, square):
    rows = [
        f"{square}/{row},{square}/old.ckpt"
        for row in ("drifts.mp4,60,140,False alarm", "races.mp4,60,130,missed")
    ]
    write(Path("marks.csv"), "\n".join([HEADER.strip() + ",model", *rows]))
    run = cli(*own_method(square), "marks=marks.csv", "hydra.run.dir=new", bare=True)
    new = Detector.load("new/model.ckpt", cache_dir=square / "cache")
    assert new.score(square / "drifts.mp4").events == []
    (event,) = new.score(square / "races.mp4").events
    assert 1.5 < event.start_s < event.end_s < 6.5
    assert not any(item.events for item in new.score_all(square / "data")[0])
    for name in ("False alarms without an event", "Missed events found"):
        assert re.search(rf"{name} +0 of 1 +1 of 1", run.output)
    assert re.search(
        r"1 video that neither has trained on\n +Normal time inside events +0.0+ +0.0+", run.output
    )


def test_a_false_alarm_is_learnt_from_the_clip_of_a_watch_that_has_moved(cli, square):
    def picture(number):
        if Path("out/events.csv").exists() and "anomaly" in Path("out/events.csv").read_text():
            Path("out/events.csv").unlink()
            _thread.interrupt_main(signal.SIGTERM)
        return images[number] if number < 200 else images[0]

    images = walkers(5, "drifts")
    with Camera(picture, speed=4) as camera:
        given = [f"checkpoint={square}/old.ckpt", f"input={camera.address('http')}"]
        watched = cli("task=watch", *given, "hydra.run.dir=out", bare=True)
    event = json.loads(watched.output.splitlines()[1])
    shutil.move("out", "moved")
    row = f"{event['clip']},{event['start_s']},{event['end_s']},false_alarm"
    write(Path("moved/marks.csv"), f"path,start_s,end_s,mark\n{row}")
    run = cli(
        *own_method(square), given[0], "marks=moved/marks.csv", "hydra.run.dir=new", bare=True
    )
    assert re.search("False alarms without an event +0 of 1 +1 of 1", run.output)
    assert Detector.load("new/model.ckpt").score(square / "drifts.mp4").events == []


@pytest.mark.parametrize("method", ["best", "paper", "sultani", "rtfm"])
def test_each_method_is_mended_on_precomputed_features(tmp_path, method):
    feature_dataset(tmp_path)
    rows = noise(20, 24, seed=7)
    rows[3:7, :6] += 2  # As the training anomalies are.
    rows[12:17, 18:] += 2
    save(tmp_path / "new/a.npy", rows)
    marks = write(
        tmp_path / "m.csv", f"{HEADER}new/a.npy,48,112,false_alarm\nnew/a.npy,192,272,missed"
    )
    options = {"dataset": {"features": "features"}, "trainer": {"max_steps": 10}}
    detector = train("videos.csv", method=method, marks=marks, alarms={"folds": 0}, **options)
    spans = [notice.span for notice in detector.score("new/a.npy").anomalies]
    assert any(first < 17 and last > 12 for first, last in spans)
    assert not any(first < 7 and last > 3 for first, last in spans)


def test_only_false_alarms_need_no_mark_column_and_a_later_mark_counts(tmp_path):
    old = write(tmp_path / "old.csv", "path,start_frame,end_frame\na.mp4,0,16\nb.mp4,0,16")
    new = write(tmp_path / "new.csv", f"{HEADER}b.mp4,0,16,RIGHT")
    assert [mark.verdict for mark in read_marks([new], [old])] == ["false_alarm", "right"]
    with pytest.raises(InputError, match="the columns path and mark"):
        read_marks([old])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("features/v09.npy,0,32,wrong", "line 2: the mark 'wrong' is not one of"),
        ("features/v09.npy,0,32,missed\nfeatures/v09.npy,48,64,", "line 3: the mark '' is not"),
        ("features/v09.npy,0,48,missed\nfeatures/v09.npy,16,64,false_alarm", "contradicts line 2"),
        ("features/v00.npy,0,32,missed", "which is a normal training video"),
        ("features/v09.npy,9000,9900,missed", "cover no segment"),
    ],
)
def test_marks_that_cannot_be_right_are_refused(tmp_path, rows, message):
    feature_dataset(tmp_path)
    marks = write(tmp_path / "m.csv", HEADER + rows)
    with pytest.raises(InputError, match=message):
        VideoDataModule("videos.csv", dataset={"features": "features"}, marks=marks).load()


@pytest.mark.parametrize("compress", [False, True])
def test_a_threshold_has_the_logit_that_gives_it(compress):
    scale = ScoreScale(1, compress)
    for score in (0.1, 0.5, 0.97):
        assert scale.apply(np.full((1, 1), scale.logit_of(score))).scores == pytest.approx([score])


def test_frame_labels_are_trained_on_only_on_request(cli, tmp_path):
    data = feature_dataset(tmp_path)
    plain, framed = (
        VideoDataModule(
            "videos.csv", dataset={"features": "features"}, frame_labels=by_frame
        ).load()
        for by_frame in (False, True)
    )
    assert [bag.anomalous for bag in plain.bags] == [False, True] * 4
    assert [bag.anomalous for bag in framed.bags] == [False, True, False] * 4
    for bag in framed.bags:  # The anomalous rows are raised by 2.
        assert {bool(row[0] > 2) for run in bag.runs for row in run.read()} == {bag.anomalous}
    assert "has used frame labels" in cli(*data, "frame_labels=true").output
    rows = [*csv.reader(Path("videos.csv").read_text().splitlines())]
    write(Path("videos.csv"), "\n".join(",".join(row[:-1]) for row in rows))
    with pytest.raises(SystemExit, match="needs training videos with intervals"):
        cli(*data, "frame_labels=true")


def test_skip_covers_a_mark_whose_recording_is_gone(tmp_path, caplog):
    own_videos(tmp_path / "data")
    marks = write(tmp_path / "m.csv", f"{HEADER}gone.mp4,0,32,false_alarm")
    with pytest.raises(InputError, match=r"(?s)line 2: there is no video.*missing=skip"):
        VideoDataModule("data", marks=marks).load()
    assert VideoDataModule("data", marks=marks, dataset={"missing": "skip"}).load().marks == []
    assert "gone.mp4. It is skipped" in caplog.text
