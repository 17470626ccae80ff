"""Events, the threshold for a false alarm rate, and learning from marked false alarms."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hooks import hook
from hypothesis import given
from hypothesis import strategies as st
from samples import feature_dataset, save, write

from clean_anomaly import Detector
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.video import Video
from clean_anomaly.evaluation.events import measure_events
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.rule import Event, EventRule, EventTracker
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.precomputed import load_features
from clean_anomaly.features.resources import Resources
from clean_anomaly.media.frames import Gap
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.training.folds import deal_folds

HALF = EventRule(0.5)


def scored(scores, rule=HALF, anomalous=False, intervals=()):
    """A video of one segment a second."""
    steps = np.arange(len(scores) + 1)
    video = Video("v", Path("v"), anomalous, intervals=intervals)
    return ScoredVideo(video, np.array(scores, float), Timeline(16 * steps, 1.0 * steps), rule)


def test_near_events_merge_and_blips_are_dropped():
    rule = EventRule(0.5, gap_s=2, shortest_s=2)
    assert scored([0.6, 0, 0.9, 0, 0, 1, 0, 0, 0.7, 0.8], rule).events == [
        Event(0, 3, 0.9),
        Event(8, 10, 0.8),
    ]
    assert scored([0.9], rule).events == [Event(0, 1, 0.9)]  # A clip that short has no blips.


@given(
    st.lists(st.tuples(st.sampled_from([0.1, 0.5, 0.7, 0.9]), st.integers(1, 3)), min_size=5),
    st.integers(0, 4),
    st.integers(0, 5),
)
def test_live_events_are_those_of_the_whole_video(segments, gap_s, shortest_s):
    scores, lengths = np.array(segments).T
    seconds, rule = np.cumsum([0, *lengths]), EventRule(0.5, gap_s, shortest_s)
    tracker = EventTracker(rule)
    told = [
        n for step in zip(seconds, seconds[1:], scores, strict=False) for n in tracker.add(*step)
    ]
    told += tracker.finish()
    found = rule.find(scores, seconds)
    assert [notice.kind for notice in told] == ["start", "end"] * len(found)
    assert told[1::2] == found


@pytest.mark.parametrize("rate", [0.003, 0.01, 0.1])
def test_a_threshold_gives_its_rate_on_new_normal_video(rate):
    rng = np.random.default_rng(0)
    seen, new = np.repeat(rng.random((2, 20, 10000)), 2, axis=-1)
    runs = [(row, np.arange(len(row) + 1.0)) for row in seen]
    alarms = Alarms(shortest_s=3).fitted(runs).changed(false_rate=rate)
    found = measure_events([scored(row, alarms.rule) for row in new])
    assert found.false_alarm_time == pytest.approx(rate, rel=0.3)
    stricter = alarms.changed(false_rate=1e-7)
    assert not stricter.is_calibrated
    assert stricter.rule.threshold > alarms.rule.threshold


def test_event_metrics_on_a_worked_case():
    found = measure_events(
        [
            scored([0, 1, 1, 0, 1, 0, 0, 0, 0, 0]),
            scored([0, 1, 0, 0], anomalous=True, intervals=((30, 40), (32, 64))),
            scored([0, 1], anomalous=True),
        ]
    )
    assert [*vars(found).values()] == pytest.approx([0.3, 720, 2 / 3, 10, 2, 3, 2])


def test_gaps_and_faults_count_in_no_rate_and_no_event_spans_one():
    seconds, sight = np.array([0, 1, 2, 600, 601, 602, 603.0]), np.array([0, 0, 0, 0, 2, 2])
    timeline = Timeline(np.arange(7), seconds, gaps=(Gap(3, 600, "pause", 3),), sight=sight)
    video = replace(scored([0, 0, 1, 1, 1, 1], EventRule(0.5, gap_s=900)), timeline=timeline)
    assert video.events == [Event(2, 3, 1), Event(600, 601, 1), Event(601, 603, 0, "camera_fault")]
    assert [*vars(measure_events([video])).values()][:2] == [0.5, 1800]


def test_folds_score_each_normal_video_once_apart_from_its_group_and_copies(tmp_path):
    feature_dataset(tmp_path)
    save(tmp_path / "features/v02.npy", np.load(tmp_path / "features/v00.npy"))
    groups = {4: "a", 6: "a", 7: "a"}
    lines = [f"v{n:02d}.mp4,{n % 2},{groups.get(n, '')}" for n in range(16)]
    dataset = read_manifest(write(tmp_path / "m.csv", "\n".join(["path,label,group", *lines])))
    videos = load_features(
        dataset.videos, [FeatureFolder.scan(tmp_path / "features")], Resources(tmp_path)
    )
    folds = [[{videos.index(v) for v in side} for side in f[:2]] for f in deal_folds(videos, [], 3)]
    assert sorted(n for _, held in folds for n in held) == [*range(0, 16, 2)]
    for train, held in folds:
        assert (0 in held, 4 in held) == (2 in held, 6 in held)
        assert train == set(range(16)) - held - ({7} if 4 in held else set())

    tests = [[videos.index(v) for v in f.tested] for f in deal_folds(videos, [], 3, test=True)]
    assert sorted(n for own in tests for n in own) == [*range(16)]
    assert any({4, 6, 7} <= {*own} for own in tests)

    rows = videos[0].features.rows  # One normal video is divided by time, and is not tested.
    for number, fold in enumerate(deal_folds(videos[:2], [], 3, test=True)):
        (held,) = (item.features for item in fold.held)
        assert (held.first, fold.tested) == (number * rows // 3, [])
        assert held.rows + sum(v.features.rows for v in fold.train[1:]) == rows


def test_training_sets_the_threshold_out_of_fold_and_leaves_the_model_as_it_is(cli, tmp_path):
    data = [*feature_dataset(tmp_path, videos=24, rows=(300, 301)), "alarms.false_rate=0.1"]
    data += ["method=best", "trainer.max_steps=25", "alarms.folds=3"]
    run, plain = cli(*data), cli(*data, "alarms.folds=0")
    assert run.text("scores.csv") == plain.text("scores.csv")
    assert run.output.count("Training on 10 videos") == 3
    assert "the threshold for false alarms in 10%" in run.output
    assert 0.03 < run.metrics["false_alarm_time"] < 0.3
    assert "is not calibrated" in plain.output
    assert not list(run.folder.glob("last*"))

    model = run.folder / "model.ckpt"
    assert cli(*data[:3], "task=evaluate", f"checkpoint={model}").metrics == run.metrics
    strict = cli(*data[:3], "task=evaluate", f"checkpoint={model}", "alarms.false_rate=0.005")
    assert strict.metrics["false_alarm_time"] < run.metrics["false_alarm_time"]
    assert Detector.load(model, threshold=0.25).info.alarms.rule.threshold == 0.25


def test_test_videos_play_no_part_in_the_threshold_which_resumes_and_takes_ranks(cli, tmp_path):
    def alarms(folder):
        return Detector.load(folder / "model.ckpt").info.alarms

    data = [*feature_dataset(tmp_path), "alarms.false_rate=0.2", "alarms.folds=2"]
    first = alarms(cli(*data).folder)
    assert alarms(cli(*data, "trainer.devices=2").folder).segments == first.segments > 0
    save(tmp_path / "features/v08.npy", 5 * np.load(tmp_path / "features/v08.npy"))
    with pytest.raises(SystemExit):
        cli(
            *data,
            "-m",
            "hydra.sweep.dir=sweep",
            "training.checkpoint_steps=5",
            hook("Kill", step=8),
        )
    cli("resume=sweep", bare=True)
    assert alarms(tmp_path / "sweep/0") == first


def test_little_normal_video_sets_the_threshold_and_says_what_it_vouches_for(cli, tmp_path):
    run = cli(*feature_dataset(tmp_path), "alarms.folds=3", "training.learning_rate=0.003")
    info = Detector.load(run.folder / "model.ckpt").info
    highest = max(own.logits.max() for own in info.held_out if not own.anomalous)
    peak = np.median([own.logits.max() for own in info.held_out if own.anomalous])
    assert peak > highest
    logit = highest + (peak - highest) * (1 - info.alarms.segments / 500) / 2
    assert info.alarms.rule.threshold == pytest.approx(1 / (1 + np.exp(-logit)), abs=0.002)
    vouched = f"{500 / info.alarms.segments:.2g}"
    assert re.search(rf"none of \d\d s .* rate of {vouched}% .* takes 5 min", run.output)


@pytest.mark.parametrize("change", [{"gap_s": 20}, {"shortest_s": 0}, {"smoothing": 7}])
def test_rates_follow_a_later_change_as_if_it_had_been_trained_with(cli, tmp_path, change):
    data = [*feature_dataset(tmp_path, rows=(200, 201)), "alarms.false_rate=0.1", "alarms.folds=2"]
    ((name, value),) = change.items()
    typed = f"{'alarms.' * (name != 'smoothing')}{name}={value}"
    plain, trained = (cli(*data, *extra).folder / "model.ckpt" for extra in ([], [typed]))
    assert Detector.load(plain, **change).alarms == Detector.load(trained).alarms
    assert (
        Detector.load(plain).alarms.rule.threshold != Detector.load(trained).alarms.rule.threshold
    )


def test_a_marked_false_alarm_is_learnt_as_normal_and_leaves_the_test_set(cli, tmp_path):
    data = [*feature_dataset(tmp_path, rows=(30, 31), anomaly_rows=6), "method=best"]
    data += ["trainer.max_steps=200"]
    for name in ("v08", "v10"):  # Something harmless that looks like the anomaly.
        features = np.load(file := tmp_path / f"features/{name}.npy")
        features[10:16, :6] += 2
        features[10:16, -6:] += 2
        save(file, features)
    first = cli(*data)
    events = list(csv.DictReader(first.text("events.csv").splitlines()))
    assert {"v08", "v10"} <= {event["video"] for event in events}

    marks = write(tmp_path / "marks.csv", "path;start_frame;end_frame\r\nv08.mp4;160;256\r\n")
    second = cli(*data, f"false_alarms={marks}")
    assert (second.metrics["false_alarms_per_hour"], second.metrics["events_found"]) == (0, 1)
    assert second.metrics["test_videos"] == 7
    model = second.folder / "model.ckpt"
    assert cli(*data, "task=evaluate", f"checkpoint={model}").metrics == second.metrics
    assert Detector.load(model).score(tmp_path / "features/v08.npy").events == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.mp4,0,32", "has no features of gone"),
        ("v08.mp4,32,32", "a start_frame before its end_frame"),
        ("v08.mp4,9000,9032", "cover no segment"),
        ("v08.mp4,0:01,32", "not a frame number"),
    ],
)
def test_a_wrong_mark_is_refused_with_its_line(refusal, tmp_path, row, cause):
    marks = write(tmp_path / "marks.csv", f"path,start_frame,end_frame\n{row}\n")
    message = refusal(*feature_dataset(tmp_path), f"false_alarms={marks}")
    assert "marks.csv, line 2" in message
    assert cause in message
