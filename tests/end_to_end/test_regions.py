"""The default detector learns from normal video alone, and says where."""

import csv
import json

import numpy as np
import onnxruntime
import pytest
from samples import feature_dataset
from scenes import render

from clean_anomaly import Detector, InputError, train
from clean_anomaly.media.encode import write_video

FPS, SIZE = 10, (192, 128)
RUN_S = (3.2, 5.6)


def street(seed, runner_y=None, frames=90, stays=False, alone=False):
    """Two squares stroll along the top and the bottom. A third may dash across at `runner_y`."""
    rng = np.random.default_rng(seed)

    def stroll(y):
        start, pace = rng.uniform(0, 170), rng.uniform(0.6, 1.2)
        return 18, lambda t: (abs((start + pace * t) % 340 - 170), y)

    def dash(t):
        x = 7 * (t - FPS * RUN_S[0]) - 14
        return min(x, 98) if stays else x, runner_y

    things = [stroll(6), stroll(104)] * (not alone) + [(26, dash)] * (runner_y is not None)
    return [np.dstack([grey] * 3) for grey in render(frames, things, size=SIZE, contrast=0.3)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    for seed in range(4):
        write_video(root / f"data/normal/{seed}.mp4", street(seed), FPS)
    write_video(root / "calm.mp4", street(8), FPS)
    write_video(root / "dash.mp4", street(9, runner_y=50), FPS)
    train(root / "data", cache_dir=root / "cache").save(root / "model.ckpt")
    return root


def test_normal_video_alone_finds_when_and_where(site):
    detector = Detector.load(site / "model.ckpt")
    assert detector.alarms.segments == 4 * 12
    assert detector.score(site / "calm.mp4").events == []
    video = detector.score(site / "dash.mp4")
    (event,) = video.events
    assert event[:2] == pytest.approx((RUN_S[0], RUN_S[1] + 0.4), abs=1.3)
    assert event.box.top < 63 / 128 < event.box.bottom < event.box.top + 0.6
    assert video.heatmaps.shape == (len(video.scores), 8, 12)
    places = [np.unravel_index(heatmap.argmax(), (8, 12)) for heatmap in video.heatmaps[4:7]]
    assert {row for row, _ in places} <= {3, 4}
    assert places[0][1] < places[1][1] < places[2][1]


def test_predict_watch_and_onnx_agree(cli, site):
    given = [f"checkpoint={site}/model.ckpt", f"input={site}/dash.mp4"]
    predicted, watched = cli("task=predict", *given), cli("task=watch", *given, "watch.paced=false")
    detector = Detector.load(site / "model.ckpt")
    video = detector.score(site / "dash.mp4")
    for run in (predicted, watched):
        (row,) = csv.DictReader(run.text("events.csv").splitlines())
        sides = [float(row[f"box_{side}"]) for side in ("left", "top", "right", "bottom")]
        assert sides == [*video.events[0].box]
        rows = csv.DictReader(run.text("scores.csv").splitlines())
        assert [float(row["score"]) for row in rows] == pytest.approx(video.scores, abs=1e-4)
    assert json.loads(watched.output.splitlines()[-1])["box"] == sides

    session = onnxruntime.InferenceSession(cli("task=export", given[0]).folder / "model.onnx")
    scores, heatmaps = session.run(None, {"features": detector.features(site / "dash.mp4")[0]})
    assert scores == pytest.approx(video.scores, abs=1e-4)
    np.testing.assert_allclose(heatmaps, video.heatmaps, atol=0.01)


def test_a_masked_area_raises_nothing_and_is_saved(site, tmp_path, footage):
    Detector.load(site / "model.ckpt", masks=[[0, 0.3, 1, 0.7]]).save(tmp_path / "masked.ckpt")
    video = Detector.load(tmp_path / "masked.ckpt").score(site / "dash.mp4")
    assert video.events == []
    assert video.heatmaps[:, 2:6].max() < 0.001
    assert Detector.load(tmp_path / "masked.ckpt", masks=[]).score(site / "dash.mp4").events
    for model, masks, cause in [
        (site / "model.ckpt", [[0, 0, 1, 1]], "leaves too little"),
        (site / "model.ckpt", [[0, 0, 640, 40]], "in shares from 0 to 1"),
        (footage.model, [[0, 0, 1, 0.5]], "needs a model of regions"),
    ]:
        with pytest.raises(InputError, match=cause):
            Detector.load(model, masks=masks)


def test_what_stays_lying_keeps_its_score_and_what_has_passed_does_not(site):
    detector = Detector.load(site / "model.ckpt")
    for stays, end_s in ((True, 12), (False, 6.4)):
        frames = np.stack(street(9, 50, frames=120, stays=stays, alone=True))
        grain = np.random.default_rng(0).integers(0, 2, (120, 128, 192, 1), np.uint8)
        (event,) = detector.score(np.maximum(frames, 1) - grain, fps=FPS).events
        assert event.end_s == pytest.approx(end_s, abs=0.9)


def test_labels_teach_which_unusual_thing_matters(site, tmp_path):
    """A dash is rare in normal video too, but only along the upper lane."""
    for seed in range(6):
        write_video(tmp_path / f"data/normal/{seed}.mp4", street(seed, [28, None][seed % 2]), FPS)
        write_video(tmp_path / f"data/anomalous/{seed}.mp4", street(10 + seed, 72), FPS)
    detector = train(tmp_path / "data", alarms={"folds": 0}, dataset={"holdout": 0})
    upper, lower = (detector.score(np.stack(street(20, y)), fps=FPS).scores.max() for y in (28, 72))
    assert upper < 0.5 < lower


@pytest.mark.parametrize("typed", ["method=paper", "method=sultani", "method=rtfm", "method=best"])
def test_every_method_trains_on_the_default_backbone(cli, footage, typed):
    data = footage.training[:2]
    joined = ["backbone=[regions,motion]"] * (typed == "method=best")
    assert cli(*data, footage.training[3], typed, *joined).metrics["test_videos"] == 4


def test_ready_features_of_normal_video_alone_train_too(cli, refusal, tmp_path):
    data, manifest = feature_dataset(tmp_path), tmp_path / "videos.csv"
    lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join(line for line in lines if ",1,train" not in line))
    run = cli(*data, "method=best", "alarms.folds=2")
    assert run.metrics["frame_auc"] > 0.9
    assert (
        Detector.load(run.folder / "model.ckpt").score(tmp_path / "features/v09.npy").heatmaps
        is None
    )
    assert "no anomalous training video" in refusal(*data, "method=paper")


def test_two_processes_in_mixed_precision_learn_the_regions(cli, footage):
    data = [*footage.training[:2], footage.training[3], "method=best", "trainer.max_steps=30"]
    run = cli(*data, "trainer.devices=2", "trainer.precision=bf16-mixed", "validation=0.25")
    assert run.metrics["anomalous_auc"] > 0.9
