"""Several processes on one run."""

import json
import os
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from commands import SHORT, finish, free_port, start, two_torchrun_nodes
from conftest import Run
from hooks import hook
from samples import feature_dataset, own_videos

from clean_anomaly.system.distributed import distributed_env

EXACT = ["network.dropout=0", "trainer.precision=32-true", "training.learning_rate=1e-3"]
FILES = {".hydra", "job.json", "run.log", "training", "model.ckpt"}
FILES |= {
    "metrics.json",
    "classes.csv",
    "events.csv",
    "report.html",
    "scores.csv",
    "pseudo_labels.csv",
    "pseudo_labels.json",
}


@pytest.fixture
def data(tmp_path):
    return feature_dataset(tmp_path, videos=18)  # Nine to train on and nine to test.


def assert_alike(one, two):
    scores = [
        np.loadtxt(r.folder / "scores.csv", delimiter=",", skiprows=1, usecols=3)
        for r in (one, two)
    ]
    np.testing.assert_allclose(*scores, atol=1e-4)
    assert two.metrics["test_videos"] == 9


def test_two_processes_take_the_steps_that_one_takes(cli, data):
    settings = [*data, *EXACT, "loss=plain", "training.batch_size=3", "trainer.log_every_n_steps=3"]
    one, two = (cli(*settings, f"trainer.devices={n}", hook("NoteBatches")) for n in (1, 2))
    whole, first, second = (
        [line.split() for line in Path(f"batches-{name}").read_text().splitlines()]
        for name in ("0-of-1", "0-of-2", "1-of-2")
    )
    assert [sorted(a + b) for a, b in zip(first, second, strict=True)] == [*map(sorted, whole)]
    assert_alike(one, two)
    assert {path.name for path in two.folder.iterdir()} == FILES
    assert two.text("run.log").count("Frame AUC") == two.text("run.log").count("Training on") == 1


def test_the_curves_cover_all_ranks(cli, data):
    settings = [*data, *EXACT, "training.batch_size=3", "trainer.log_every_n_steps=6"]
    settings += ["clusterer.power_iterations=200"]  # Then the random start plays no part.
    one, two = (cli(*settings, f"trainer.devices={n}") for n in (1, 2))
    assert one.curves[0]["train/flipped_labels"] > 0
    assert two.curves == [pytest.approx(row, rel=1e-3) for row in one.curves]


@pytest.mark.parametrize("devices", [2, 3])
def test_more_processes_report_the_same_metrics_as_one(cli, tmp_path, devices):
    data = feature_dataset(tmp_path, videos=580)
    one = cli(*data)
    more = cli(
        *data, "task=evaluate", f"checkpoint={one.folder}/model.ckpt", f"trainer.devices={devices}"
    )
    assert more.metrics == pytest.approx(one.metrics, abs=1e-6)
    assert more.metrics["test_videos"] == 290


def test_ranks_decode_each_video_once(cli, tmp_path):
    probe = "{_target_:probes.Numbers,tally:{_target_:pathlib.Path,_args_:[tally]}}"
    data = own_videos(tmp_path / "own", lengths=range(33, 41))
    cli(*data, "~backbone.regions", f"+backbone.probe={probe}", "trainer.devices=2")
    assert (tmp_path / "tally").stat().st_size == 8 * 2


def test_a_fault_on_the_ranks_is_one_message(cli, refusal, data):
    assert refusal(*data, "trainer.devices=2", "dataset.path=x.csv").count("x.csv is not a") == 1
    assert "too few for 2 devices" in refusal(
        *data, "trainer.devices=2", "training.batch_size=1", "logger=none"
    )


def test_two_torchrun_nodes_run_a_sweep_and_only_the_first_writes(cli, data, tmp_path):
    settings = [*data, *EXACT, "loss=plain"]
    outputs = two_torchrun_nodes(*SHORT, *settings, "-m", "seed=0,1", "hydra.sweep.dir=node{node}")
    assert_alike(cli(*settings, "seed=1"), Run(tmp_path / "node0/1", ""))
    assert (tmp_path / "node0/table.csv").exists()
    assert not (tmp_path / "node1").exists()
    assert ["Frame AUC" in output for output in outputs] == [True, False]


def test_ranks_that_srun_started_refuse_to_train_on_different_data(data, tmp_path):
    lines = (tmp_path / "videos.csv").read_text().splitlines(keepends=True)
    (tmp_path / "less.csv").write_text("".join(lines[:3] + lines[4:]))
    slurm = {"SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NUM_NODES": "1"}
    slurm |= {"SLURM_NODEID": "0", "SLURM_NTASKS_PER_NODE": "2"}
    slurm |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    ranks = [
        start(*SHORT, *data, f"dataset.path={file}", SLURM_PROCID=rank, SLURM_LOCALID=rank, **slurm)
        for rank, file in (("0", "videos.csv"), ("1", "less.csv"))
    ]
    assert "do not see the same videos: v02." in finish(*ranks, status=1)[0]


def test_no_rank_outlives_a_killed_command_and_the_run_resumes_on_one_device(cli, data, tmp_path):
    settings = [*data, "trainer.devices=2", "training.checkpoint_steps=5", "trainer.max_steps=400"]
    command = start(*SHORT, *settings, "hydra.run.dir=run")
    while not (tmp_path / "run/last.ckpt").exists():
        assert command.poll() is None
        time.sleep(0.02)
    children = psutil.Process(command.pid).children(recursive=True)
    command.kill()
    command.communicate(timeout=60)  # Returns when no process holds the output any more.
    assert len(children) >= 2
    assert json.loads((tmp_path / "run/job.json").read_text())["status"] == "started"
    assert not (tmp_path / "run/metrics.json").exists()
    output = cli(
        "resume=run", "trainer.devices=1", "training.checkpoint_steps=500", bare=True
    ).output
    assert "Going on from step" in output
    assert Run(tmp_path / "run", "").metrics["anomalous_auc"] > 0.9


SLURM_SHELL = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_NTASKS": "4", "SLURM_STEP_NUM_NODES": "1"}
SLURM_SHELL |= {"SLURM_PROCID": "0", "SLURM_PTY_PORT": "42647", "SLURM_TASK_PID": "1234567"}


def test_a_command_in_an_interactive_slurm_shell_runs_alone(data):
    assert "on cpu in" in finish(start(*SHORT, *data, **SLURM_SHELL))[0]


@pytest.mark.parametrize(
    "change", [{"SLURM_PROCID": "1"}, {"SLURM_TASK_PID": str(os.getpgrp())}], ids=["1", "0"]
)
def test_an_srun_that_is_typed_in_that_shell_starts_ranks(monkeypatch, change):
    for name, value in (SLURM_SHELL | change).items():
        monkeypatch.setenv(name, value)
    assert distributed_env().ranks == 4
