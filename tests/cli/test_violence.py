"""`task=violence` and `task=predict`, from the command line, on generated clips and movies."""

import csv
import json
import os
import shutil
import sys

import cv2
import numpy as np
import pytest
from commands import finish, start
from offline_runs import read_run
from samples import write
from scenes import texture, write_movie

from clean_anomaly.violence.model import ViolenceModel

SMALL = ["task=violence", "violence=small"]
FILM = [False, False, False, True, True, True, False, False, False]


def write_clips(root):
    lines = ["path,label,split,group"]
    for n in range(20):
        write_movie(root / f"clip {n}.mp4", [n % 2], seed=n, silent=n % 5 == 0)
        lines.append(f"clip {n}.mp4,{n % 2},{'train' if n < 14 else 'test'},{n // 2}")
    return write(root / "videos.csv", "\n".join(lines))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The folder of a run on clips, with their manifest and the cache beside it."""
    root = tmp_path_factory.mktemp("violence")
    data = ["dataset=manifest", f"dataset.path={write_clips(root)}", f"cache_dir={root}/cache"]
    finish(start(*SMALL, *data, "logger=none", f"hydra.run.dir={root}/run"))
    return root / "run"


@pytest.fixture
def again(trained, tmp_path):
    """The overrides of that run, on a copy of its files."""
    root = shutil.copytree(trained.parent, tmp_path / "copy")
    return [
        *SMALL,
        "dataset=manifest",
        f"dataset.path={root}/videos.csv",
        f"cache_dir={root}/cache",
    ]


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_one_command_gives_the_five_runs(trained):
    metrics = json.loads((trained / "metrics.json").read_text())
    assert [metrics[f"run{n}_{name}"] for n in (1, 3, 4, 5) for name in ("ap", "ap100")] == [1] * 8
    assert (metrics["test_videos"], metrics["test_shots"], metrics["test_frames"]) == (6, 6, 144)
    rows = table(trained / "table.csv")
    assert [float(row["ap"]) for row in rows] == [metrics[f"run{n}_ap"] for n in range(1, 6)]
    assert "| 5   | Run 4 smoothed" in (trained / "table.md").read_text()
    assert cv2.imread(str(trained / "table.png")).std() > 0
    scores = [row["score"] for row in table(trained / "scores.csv")]
    assert (trained / "run5.etf").read_text().splitlines()[:2] == [
        f"clip%2014.mp4 1 0.000 0.960 event - violence {scores[0]} f",
        f"clip%2015.mp4 1 0.000 0.960 event - violence {scores[1]} t",
    ]


def test_the_model_is_plain_arrays_with_a_bank_of_filters_for_each_fold(trained):
    with np.load(trained / "model.ckpt", allow_pickle=False) as archive:
        assert {archive[name].dtype.kind for name in archive} == {"f", "U"}
        assert archive["vocabulary/parts/codes"].shape == (3 * 4, 4, 16)


def test_test_videos_and_their_labels_leave_the_model_as_it_is(trained, again, tmp_path):
    manifest = tmp_path / "copy/videos.csv"
    *train, last = manifest.read_text().splitlines()[:16]
    manifest.write_text("\n".join([*train, last.replace(",0,test", ",1,test")]))
    # In a process of its own like the first, so that both round with as many threads.
    output = finish(start(*again, "cache_dir=empty", "logger=none", "hydra.run.dir=new"))[0]
    assert "1 of the 1 ranked videos are violent" in output
    with np.load("new/model.ckpt") as new, np.load(trained / "model.ckpt") as old:
        for name in old:
            np.testing.assert_array_equal(new[name], old[name])


def test_a_second_run_decodes_nothing_and_logs_to_wandb(cli, trained, again, monkeypatch):
    monkeypatch.setattr("clean_anomaly.reporting.pictures.MAX_THUMBNAILS", 0)
    monkeypatch.setattr("clean_anomaly.media.worker._start", None)
    run = cli(*again, "logger=wandb", "clips.save=false")
    assert run.text("scores.csv") == (trained / "scores.csv").read_text()
    logged = read_run(run.folder).logged
    assert logged["test/run4_ap"] == 1


def test_predict_lists_a_new_films_violent_scene_despite_a_broken_neighbour(
    cli, trained, tmp_path, capsys
):
    write_movie(tmp_path / "né (1)/=film.mp4", FILM * 2, seed=100)
    write(tmp_path / "né (1)/broken.mp4", "not a video")
    with pytest.raises(SystemExit, match=r"(?s)broken\.mp4 is damaged.*1 of 2 videos were scored"):
        cli("task=predict", f"checkpoint={trained}/model.ckpt", f"input={tmp_path}/né (1)")
    assert "=film: 2 violent scenes\n  0:00:02.9 to 0:00:05.8" in capsys.readouterr().out
    events = [list(row.values())[:3] for row in table(tmp_path / "run0/events.csv")]
    assert events == [["'=film", "2.88", "5.76"], ["'=film", "11.52", "14.4"]]
    ends = [int(row["end_frame"]) for row in table(tmp_path / "run0/scores.csv")]
    assert ends == [*range(24, 433, 24)]


def test_predict_and_evaluate_give_the_scores_of_training(cli, trained, again, tmp_path):
    model, expected = f"checkpoint={trained}/model.ckpt", table(trained / "scores.csv")
    assert table(cli(*again, "task=evaluate", model).folder / "scores.csv") == expected
    (row,) = table(
        cli("task=predict", model, f"input={tmp_path}/copy/clip 15.mp4").folder / "scores.csv"
    )
    assert float(row["score"]) == pytest.approx(float(expected[1]["score"]), abs=1e-6)


def test_mediaeval_movies_train_with_part_filters_from_images(cli, tmp_path):
    for seed, name in enumerate(["dev/One", "dev/Two", "test/Three", "test/Four"]):
        write_movie(tmp_path / f"vsd/{name}.mp4", FILM[1:7], seed=10 * seed)
        write(tmp_path / f"vsd/{name}_violence.txt", "48 119\n")
    write(tmp_path / "vsd/Three_shots.txt", "0 47\n48 71\n72 119\n120 143\n")
    for number in range(12):
        file = write(tmp_path / f"im ages/{number % 3}/{number}.png")
        cv2.imwrite(str(file), np.uint8(texture(70, 50 + number, number, blur=1 + number % 3)))
    run = cli(*SMALL, "dataset=mediaeval", "dataset.root=vsd", "violence.images=im ages")
    assert (run.metrics["test_shots"], run.metrics["run4_ap"], run.metrics["run4_map100"]) == (
        10,
        1,
        1,
    )
    assert len(ViolenceModel.load(run.folder / "model.ckpt").vocabulary.parts["codes"]) == 3
    fourth, fifth = (
        [line.split() for line in run.text(f"run{n}.etf").splitlines()] for n in (4, 5)
    )
    assert [line[:4] for line in fifth[5:8]] == [
        ["Four.mp4", "1", "4.800", "0.960"],
        ["Three.mp4", "1", "0.000", "1.920"],
        ["Three.mp4", "1", "1.920", "0.960"],
    ]
    scores = [float(line[7]) for line in fourth]  # Smoothing stops at a movie's ends.
    expected = np.mean(scores[4:6]), np.mean(scores[6:8]), np.mean(scores[6:9])
    assert [float(line[7]) for line in fifth[5:8]] == pytest.approx(expected)


def test_a_broken_video_is_named_before_any_training_or_skipped(cli, refusal, again, tmp_path):
    write(tmp_path / "copy/clip 19.mp4")
    assert "clip 19.mp4 is empty" in refusal(*again)
    assert "5 of 6 test videos" in cli(*again, "dataset.missing=skip").output


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("violence.images=nowhere", "nowhere is not a folder"),
        ("violence.images=copy/cache", "has images of 0 classes"),
        ("violence.height=20", "violence.height=20 should be greater than or equal to 64"),
        ("dataset.features=copy", "reads the videos"),
        ("task=predict", "needs checkpoint=RUN/model.ckpt and input="),
    ],
)
def test_a_wrong_setting_is_refused(refusal, again, override, message):
    assert message in refusal(*again, override)


def test_too_few_violent_shots_are_refused(refusal, again, tmp_path):
    manifest = tmp_path / "copy/videos.csv"
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:4]))
    assert "have 1 violent and 2 other shots" in refusal(*again)
    manifest.write_text("path,label,split\nclip 0.mp4,0,test\nlost.mp4,1,train")
    assert "has no training video" in refusal(*again, "dataset.missing=skip")


@pytest.mark.skipif(sys.platform != "linux", reason="Only there can a name be any bytes")
def test_a_file_name_that_is_not_utf8_is_escaped(cli, trained):
    shutil.copy(trained.parent / "clip 15.mp4", os.fsdecode(b"Am\xe9lie.mp4"))
    run = cli("task=predict", f"checkpoint={trained}/model.ckpt", "input=.")
    assert run.text("run5.etf").startswith(r"Am\xe9lie.mp4 1 ")


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_a_damaged_or_pickled_model_is_refused_and_runs_no_code(refusal, trained, tmp_path):
    whole = (trained / "model.ckpt").read_bytes()
    (tmp_path / "cut.ckpt").write_bytes(whole[: len(whole) // 2])
    np.savez(tmp_path / "trap.npz", violence=np.array([Trap()]))
    for name, kind in (("cut.ckpt", "clean_anomaly"), ("trap.npz", "violence")):
        message = refusal("task=predict", f"checkpoint={name}", f"input={trained.parent}")
        assert f"{name} is damaged, or is not a {kind} model" in message
    assert not (tmp_path / "sprung").exists()


def test_the_alarm_settings_hold_for_a_violence_model(cli, refusal, trained, again, tmp_path):
    film = write_movie(tmp_path / "film.mp4", [True], seed=51)
    predict = ["task=predict", f"checkpoint={trained}/model.ckpt", f"input={film}"]
    (event,) = table(cli(*predict).folder / "events.csv")
    above = f"alarms.threshold={(1 + float(event['peak_score'])) / 2}"
    run = cli(*predict, above)
    assert (table(run.folder / "events.csv"), run.text("run5.etf")[-2]) == ([], "f")
    evaluated = cli(*again, "task=evaluate", predict[1], "alarms.threshold=0")
    assert len(table(evaluated.folder / "events.csv")) == 6
    assert "Set alarms.threshold in place of" in refusal(*predict, "alarms.false_rate=0.1")
