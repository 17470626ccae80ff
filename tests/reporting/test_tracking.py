"""W&B: real offline runs that are read back, and a server on loopback for what needs one."""

import json
import re

import numpy as np
import pytest
from commands import free_port
from offline_runs import read_run
from PIL import Image
from samples import feature_dataset, frame_number, own_videos
from wandb_server import wandb_server

from clean_anomaly.evaluation.intervals import DETAILS
from clean_anomaly.reporting import tracking
from clean_anomaly.reporting.tracking import WandbTracking
from clean_anomaly.training.curves import CURVES

WANDB = "logger=wandb"


@pytest.fixture
def data(tmp_path):
    return [*feature_dataset(tmp_path), "trainer.log_every_n_steps=4"]


@pytest.fixture
def log_in(monkeypatch):
    def at(address):
        monkeypatch.setenv("WANDB_BASE_URL", address)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)

    return at


def test_by_default_a_run_is_logged_offline_with_its_curves_and_results(cli, data, tmp_path):
    short = ["method=paper", "trainer.max_steps=12", "trainer.accelerator=cpu", "alarms.folds=0"]
    output = cli(*data, *short, "hydra.run.dir=out", bare=True).output
    run, same = read_run(tmp_path / "out"), cli(*data)
    assert "W&B is offline: nobody is logged in" in output
    assert (run.is_offline, run.project, run.exit_code) == (True, "clean_anomaly", [0])
    assert run.config["dataset"]["path"] == str(tmp_path / "videos.csv")
    assert run.config["choices"]["loss"] == "full"
    assert "${" not in json.dumps(run.config)
    for name in (f"train/{curve}" for curve in CURVES):
        logged = [(row["trainer/global_step"], row[name]) for row in run.history if name in row]
        assert logged == [(row["step"], row[name]) for row in same.curves]
    for name in same.metrics.keys() - DETAILS:
        assert run.logged[f"test/{name}"] == same.metrics[name]
    false, true = zip(*(row.values() for row in run.table("test/roc_table")), strict=True)
    assert np.trapezoid(true, false) == pytest.approx(same.metrics["frame_auc"], abs=0.005)
    assert {row["recall"] for row in run.table("test/pr_table")} > {0, 1}


def test_each_job_is_a_run_of_its_sweep_s_group_and_the_dashboard_shows_what_they_log(
    cli, data, tmp_path, monkeypatch, log_in
):
    monkeypatch.setenv("WANDB_RUN_ID", "one")
    cli(*data, WANDB, "-m", "hydra.sweep.dir=sweep", "trainer.devices=1,2")
    first, second, sweep = runs = [read_run(tmp_path / "sweep" / job) for job in ("0", "1", "")]
    assert len({run.id for run in runs}) == 3
    assert first.group == second.group == sweep.group != ""
    assert [run.config["trainer"]["devices"] for run in runs[:2]] == [1, 2]
    aucs = [row["frame_auc_mean"] for row in sweep.table("sweep/table")]
    assert aucs == [run.logged["test/frame_auc"] for run in runs[:2]]

    with wandb_server() as (address, requests):
        log_in(address)
        assert "/lab/mine?nw=" in cli("task=dashboard", WANDB, "logger.project=mine").output
    (view,) = [body["variables"] for _, body in requests if "upsertView" in body["query"]]
    assert (view["entityName"], view["projectName"]) == ("lab", "mine")
    shown = set(re.findall(r"(?:train|test|sweep)/\w+", view["spec"]))
    assert len(shown) == 16
    assert shown < {key.split(".")[0] for key in first.logged | sweep.logged}


def test_footage_is_logged_only_on_request(cli, tmp_path):
    data = [*own_videos(tmp_path / "own"), "backbone=motion", "dataset.holdout=0.5", WANDB]
    assert [file.name[:9] for file in read_run(cli(*data).folder).images] == ["timelines"]
    run = read_run(cli(*data, "logger.frames=true").folder)
    captions = run.logged["test/peak_frames.captions"]
    files = run.logged["test/peak_frames.filenames"]
    images = [next(image for image in run.images if str(image).endswith(file)) for file in files]
    numbers = [frame_number(np.array(Image.open(image))) for image in images]
    assert [int(caption.split()[-1]) for caption in captions] == numbers
    assert len(numbers) == 2


def test_a_run_that_fails_is_finished_as_failed(tmp_path):
    with pytest.raises(ZeroDivisionError), WandbTracking("clean_anomaly").run(tmp_path):
        _ = 1 / 0
    assert read_run(tmp_path).exit_code == [1]


def test_a_user_who_has_logged_in_logs_online(tmp_path, log_in):
    with wandb_server() as (address, requests):
        log_in(address)
        with WandbTracking("clean_anomaly").run(tmp_path, group="g") as run:
            run.log({"train/loss": 0.25})
    assert not read_run(tmp_path).is_offline
    assert any("file_stream" in path and "train/loss" in str(body) for path, body in requests)


@pytest.mark.parametrize(
    "obstacle", ["no login", "offline mode", "no server", "refused key", "bad key"]
)
def test_whatever_stands_in_the_way_the_run_is_kept_offline(
    tmp_path, monkeypatch, log_in, obstacle
):
    with wandb_server(status=401) as (address, requests):
        log_in(f"http://127.0.0.1:{free_port()}" if obstacle == "no server" else address)
        if obstacle == "no login":
            monkeypatch.delenv("WANDB_API_KEY")
        elif obstacle == "bad key":
            monkeypatch.setenv("WANDB_API_KEY", "short")
        elif obstacle == "offline mode":
            monkeypatch.setenv("WANDB_MODE", "offline")
        with WandbTracking("clean_anomaly").run(tmp_path) as run:
            run.log({"train/loss": 0.25})
    assert read_run(tmp_path).logged["train/loss"] == 0.25
    assert bool(requests) == (obstacle == "refused key")


def test_the_dashboard_needs_a_login(refusal):
    assert "nobody is logged in (wandb login)" in refusal("task=dashboard", WANDB)


@pytest.mark.parametrize(("logger", "files"), [("csv", {"training"}), ("none", set())])
def test_other_loggers_leave_wandb_out(cli, data, logger, files):
    names = {path.name for path in cli(*data, f"logger={logger}").folder.iterdir()}
    assert names & {"wandb", "training"} == files


def test_an_upload_that_does_not_finish_is_reported(tmp_path, monkeypatch, log_in, caplog):
    monkeypatch.setitem(tracking._SETTINGS, "finish_timeout", 1)
    with wandb_server(upload_status=500) as (address, _):
        log_in(address)
        with WandbTracking("clean_anomaly").run(tmp_path) as run:
            run.log({"train/loss": 0.25})
    (stored,) = tmp_path.glob("wandb/run-*")
    assert "W&B did not finish its upload" in caplog.text
    assert f"wandb sync {stored}" in caplog.text
    assert read_run(tmp_path).logged["train/loss"] == 0.25
