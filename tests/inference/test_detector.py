"""One `Detector` for both papers' models, on files and on arrays."""

import shutil
import subprocess

import numpy as np
import psutil
import pytest
import torch
from samples import RELEASED

from clean_anomaly import Detector, InputError
from clean_anomaly.backbones.dinov2 import Dinov2Backbone
from clean_anomaly.media.decode import open_frames

VIDEO = RELEASED / "videos/5.mp4"


def load(name, **options):
    return Detector.load(RELEASED / f"models/{name}/model.ckpt", **options)


def frames_of(video):
    return np.stack([*open_frames(video).images])


def test_frames_and_features_as_arrays_get_the_file_s_scores():
    detector = load("best", threshold=np.float32(0.6))
    expected, features, frames = detector.score(VIDEO), detector.features(VIDEO), frames_of(VIDEO)
    np.testing.assert_array_equal(detector.features(frames), features)
    for given in (frames, [*frames], features, features[0], torch.from_numpy(features).double()):
        assert detector.score(given).scores.tolist() == expected.scores.tolist()
    assert detector.score(frames).events == expected.events
    assert detector.score(frames, fps=12.5).seconds == pytest.approx(2 * expected.seconds)
    assert detector.score(features, frames=120).edges.tolist() == expected.edges.tolist()
    assert len(detector.score(frames[..., 0]).scores) == len(expected.scores)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((20, 96, 128, 3)), "Give uint8 RGB"),
        (np.zeros((20, 3, 96, 128), np.uint8), "Give uint8 RGB"),
        (np.zeros((96, 128, 3), np.uint8), "one picture"),
        (np.zeros((5, 7)), "gives 7 values a row, but the model takes 102"),
        (np.zeros((40, 1, 102)), "up to 10 crops"),
        (np.zeros(102), r"shape \(102,\)"),
        (np.full((5, 102), np.nan), "NaN"),
    ],
)
def test_a_wrong_array_is_refused(array, message):
    with pytest.raises(InputError, match=message):
        load("best").score(array)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Detector("model.ckpt"), r"Detector\.load\('model.ckpt'\)"),
        (lambda: load("best", device="cuda:99"), "cannot use the device cuda:99"),
        (lambda: load("best").save("."), "is a folder"),
        (lambda: load("best").save("model.onnx"), "Use export"),
        (lambda: load("best").evaluate(), "Give the dataset"),
        (lambda: load("best").evaluate({"path": []}), "The data is a dict"),
    ],
)
def test_a_wrong_call_says_what_to_do(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_list_is_scored_and_its_videos_have_no_labels():
    with load("best") as detector:
        (video, _), _ = detector.score_all([VIDEO, RELEASED / "videos/4.mp4"])
    assert video.frame_labels is None
    assert repr(video).startswith("<ScoredVideo '5': 8 segments, ")
    with pytest.raises(AttributeError):
        detector.threshold = 0.9


def test_a_second_call_loads_no_network_and_starts_no_process(tmp_path, monkeypatch):
    detector, threads = (
        load("joined", weights={"dinov2": RELEASED / "dinov2"}),
        torch.get_num_threads(),
    )
    detector.score(VIDEO)
    assert torch.get_num_threads() == threads
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(RELEASED / "videos/4.mp4", tmp_path / "elsewhere")
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")  # The decoders were started in another folder.
        patch.delattr(subprocess, "Popen")
        patch.delattr(Dinov2Backbone, "network")
        assert detector.score("4.mp4").frames == 120
    before = len(psutil.Process().children())
    detector.close()
    assert len(psutil.Process().children()) == before - 1


def test_an_interrupted_call_leaves_the_detector_usable(monkeypatch):
    detector = load("paper")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("clean_anomaly.features.extractor._encode", interrupt)
        detector.score(VIDEO)
    assert detector.score(VIDEO).frames == 120


@pytest.mark.slow
def test_a_violence_model_loads_scores_evaluates_and_saves_like_any_other():
    detector, film = load("violence"), RELEASED / "videos/film.mp4"
    video = detector.score(film)
    assert [event[:2] for event in video.events] == [pytest.approx((2.88, 5.76))]
    assert video.heatmaps is None
    from_frames = detector.score(frames_of(film), fps=50)
    assert from_frames.seconds == pytest.approx(video.seconds / 2)
    assert from_frames.runs[0] == pytest.approx(video.runs[0], abs=1e-6)  # Run 1 hears no sound.
    assert detector.evaluate(RELEASED / "videos.csv").keys() > {
        "run5_ap",
        "frame_auc",
        "events_found",
    }
    load("violence", threshold=0.9).save("strict.ckpt")
    assert [event[:2] for event in Detector.load("strict.ckpt").score(film).events] == [
        pytest.approx((3.84, 4.8))
    ]
    with pytest.raises(InputError, match="needs an anomaly model"):
        detector.features(film)
