"""The docs' backbone and dataset from outside the package, in every task."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import CHECKOUT, RELEASED, write

from clean_anomaly import Backbone, Detector, InputError, Video, VideoDataset, train

OWN = ["backbone=brightness", "dataset=labelled", "dataset.root=videos", "--config-dir=my_conf"]
QUICK = {"trainer": {"max_steps": 3}, "dataset": {"holdout": 0}}


@pytest.fixture(autouse=True)
def plug_ins(tmp_path, monkeypatch):
    page = (CHECKOUT / "docs/plugins.md").read_text()
    for text, name in re.findall(r"```\w+\n([^`]*?# (my_\S+)\n[^`]*)```", page):
        write(tmp_path / name, text)
    (tmp_path / "videos").mkdir()
    for number in range(6):
        shutil.copy(
            RELEASED / f"videos/{number}.mp4", f"videos/{['calm', 'fall'][number % 2]}{number}.mp4"
        )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(Backbone, "known", [])
    yield
    for module in ("my_backbone", "my_dataset"):
        sys.modules.pop(module, None)


def listed():
    return VideoDataset(
        [Video(f.stem, f, "fall" in f.name) for f in sorted(Path("videos").iterdir())],
        Path("videos"),
    )


def test_they_work_in_every_task(cli, refusal):
    run = cli(*OWN)
    model, video = f"checkpoint={run.folder}/model.ckpt", "input=videos/fall1.mp4"
    assert cli("task=evaluate", model, *OWN).text("scores.csv") == run.text("scores.csv")
    assert "brightness" in cli("task=extract", *OWN).text("features.csv")
    assert "Nothing here would stop" in cli("task=check", *OWN).output
    assert "brightness (version 1" in cli("task=export", model, *OWN).output
    predicted = cli("task=predict", model, video, *OWN)
    watched = cli("task=watch", model, video, "watch.paced=false", *OWN)
    scores = [
        np.loadtxt(r.folder / "scores.csv", delimiter=",", skiprows=1, usecols=3)
        for r in (predicted, watched)
    ]
    np.testing.assert_allclose(*scores, atol=1e-5)
    assert (
        Detector.load(run.folder / "model.ckpt").score("videos/fall1.mp4").scores.tolist()
        == scores[0].tolist()
    )
    Backbone.known.clear()  # As in a new process.
    assert "needs the backbone brightness" in refusal("task=predict", model, video)


def test_the_dataset_trains_the_violence_detector(cli):
    assert cli("task=violence", "violence=small", *OWN).metrics["test_videos"] == 2


def test_a_backbone_with_a_network_that_a_notebook_defines_trains_saves_and_loads():
    class Corner(Backbone):
        name = "corner"

        def __init__(self, side=8):
            self.side = side

        def prepare(self, clip):
            return np.float32(clip[0][None, : self.side, : self.side] / 255)

        def network(self):
            return torch.nn.Flatten()

    detector = train(listed(), backbone=[Corner(4), "motion"], **QUICK)
    detector.save("model.ckpt")
    again = Detector.load("model.ckpt")
    assert again.features("videos/calm0.mp4").shape == (1, 6, 48 + 102)
    assert (
        again.score("videos/calm0.mp4").scores.tolist()
        == detector.score("videos/calm0.mp4").scores.tolist()
    )
    with pytest.raises(InputError, match=r"trained on corner \(version 1, side=4\), but this is"):
        Detector.load("model.ckpt", backbones=[Corner()]).score("videos/calm0.mp4")


def test_an_edited_backbone_does_not_get_its_old_features():
    class First(Backbone):
        name = "edited"

        def prepare(self, clip):
            return np.float32([[clip[0].mean(), 1]])

    class Second(Backbone):
        name = "edited"

        def prepare(self, clip):
            return np.float32([[clip[0].mean(), 2]])

    found = [
        train(listed(), backbone=kind, **QUICK).features("videos/calm0.mp4")
        for kind in (First, Second)
    ]
    assert [rows[0, 0, 1] for rows in found] == [1, 2]


def test_mistakes_in_a_plug_in_are_named():
    class Flat(Backbone):
        name = "flat"

        def __init__(self, anything=None):
            pass

        def prepare(self, clip):
            return np.zeros(3)

    class Impostor(Flat):
        name = "motion"

    twice = VideoDataset(2 * listed().videos, Path())
    for data, backbone, message in [
        (listed(), Flat(), r"add an axis with \[None\]"),
        (listed(), Flat(torch.nn.Flatten()), "must be plain values"),
        (listed(), Impostor(), "A built-in backbone has the name motion"),
        (twice, "motion", "The name calm0 appears 2 times"),
    ]:
        with pytest.raises(InputError, match=message):
            train(data, backbone=backbone, **QUICK)
