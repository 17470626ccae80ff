"""Multiruns, their launchers and their tables."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import SHORT, finish, start
from hooks import hook
from PIL import Image
from samples import CHECKOUT, feature_dataset
from scipy.stats import ttest_rel

from clean_anomaly.evaluation.intervals import DETAILS
from clean_anomaly.reporting.paper import PAPER_FRAME_AUC
from clean_anomaly.reporting.sweep_files import markdown, write_sweep
from clean_anomaly.reporting.sweep_table import SweepJob, tabulate

SWEEP = ["-m", "hydra.sweep.dir=my sweep"]


@pytest.fixture
def data(tmp_path):
    return feature_dataset(tmp_path)


def table(folder="my sweep"):
    return list(csv.DictReader(Path(folder, "table.csv").read_text().splitlines()))


def jobs(loss, aucs, **setting):
    paper = {"paper_frame_auc": PAPER_FRAME_AUC.get(("ucf_crime", loss))}
    return [
        SweepJob(str(seed), {"loss": loss} | setting, seed, {"frame_auc": auc} | paper)
        if auc
        else SweepJob(str(seed), {"loss": loss} | setting, seed, {}, failure="Broken")
        for seed, auc in enumerate(aucs)
    ]


def test_the_interval_is_that_of_a_paired_t_test_on_the_seeds_that_both_rows_have():
    full, other = [0.80, 0.75, 0.78, None, 0.7], [0.79, 0.73, 0.775, 0.5, None]
    result = tabulate(jobs("full", full) + jobs("no_distance", other))
    first, second = (row.cells for row in result.rows)
    expected = ttest_rel(other[:3], full[:3]).confidence_interval()
    assert (second["frame_auc_diff_low"], second["frame_auc_diff_high"]) == pytest.approx(expected)
    assert second["frame_auc_std"] == pytest.approx(np.std(other[:4], ddof=1))
    assert (first["paper_frame_auc"], second["paper_frame_auc"]) == (0.7827, 0.7713)
    assert "| 4, **1 failed** | 69.9 ± 13.5 | -1.2 [-3.1, +0.7] | 77.13 |" in markdown(result)


def test_a_row_is_compared_with_the_full_loss_of_its_own_setting():
    rows = tabulate(
        [
            *jobs("full", [0.5], scaling="a"),
            *jobs("full", [0.9], scaling="b"),
            *jobs("plain", [0.6], scaling="a"),
            *jobs("plain", [0.6], scaling="b"),
        ]
    ).rows
    assert [row.cells["frame_auc_diff"] for row in rows[2:]] == pytest.approx([0.1, -0.3])
    assert (rows[2].cells["frame_auc_std"], rows[2].cells["frame_auc_diff_low"]) == (None, None)


def test_a_users_text_stays_text_in_the_table(tmp_path):
    names = ["=1+1", "a|b`<i>$x^$"]
    text = write_sweep(tmp_path, tabulate([j for n in names for j in jobs("full", [0.5], root=n)]))
    assert [row["root"] for row in table(tmp_path)] == ["'=1+1", names[1]]
    assert "| `` a\\|b`<i>$x^$ `` | 1 |" in text


def test_a_sweep_ends_with_the_table_of_what_single_runs_give(cli, data):
    output = cli(*data, *SWEEP, "loss=full,plain", "seed=0,1").output
    singles = [cli(*data, "loss=plain", f"seed={seed}") for seed in (0, 1)]
    assert Path("my sweep/3/scores.csv").read_text() == singles[1].text("scores.csv")
    full, plain = table()
    assert (full["loss"], plain["loss"], plain["runs"], plain["failed"]) == (
        "full",
        "plain",
        "2",
        "0",
    )
    assert not {f"{name}_mean" for name in DETAILS} & plain.keys()
    for name in singles[0].metrics.keys() - DETAILS:
        values = [run.metrics[name] for run in singles]
        assert float(plain[f"{name}_mean"]) == pytest.approx(np.mean(values))
        assert float(plain[f"{name}_std"]) == pytest.approx(np.std(values, ddof=1))
    assert "paper_frame_auc" not in plain
    assert Path("my sweep/table.md").read_text().splitlines()[3] in output
    assert Image.open("my sweep/table.png").width > 500


def test_a_job_that_fails_or_is_killed_loses_no_other_and_alone_is_resumed(cli, data):
    killed = hook("Kill", step=8, only=1)
    with pytest.raises(SystemExit, match="1 of 3 jobs failed"):
        cli(*data, *SWEEP, "seed=0,1,2", "training.checkpoint_steps=5", killed)
    assert [(row["runs"], row["failed"]) for row in table()] == [("2", "1")]
    assert "seed 1: `A process of the run was killed" in Path("my sweep/table.md").read_text()
    before = Path("my sweep/2/model.ckpt").stat().st_mtime_ns
    cli("resume=my sweep", bare=True)
    assert [(row["runs"], row["failed"]) for row in table()] == [("3", "0")]
    assert Path("my sweep/2/model.ckpt").stat().st_mtime_ns == before
    assert Path("my sweep/1/scores.csv").read_text() == cli(*data, "seed=1").text("scores.csv")


def test_a_resumed_sweep_keeps_its_rows_and_refuses_changes_before_it_writes(cli, data):
    with pytest.raises(SystemExit, match="2 of 4 jobs failed"):
        cli(*data, *SWEEP, "loss=full,plain", "seed=0,1", hook("Kill", step=1, only=1))
    shutil.rmtree("my sweep/3")  # As if it had never started.
    files = {file: file.read_bytes() for file in Path("my sweep").rglob("*.*") if file.is_file()}
    for change in ("trainer.max_steps=30", "seed=0,1,2", "dataset.features=b", "logger=csv,none"):
        with pytest.raises(SystemExit, match="Resume with the same settings"):
            cli("resume=my sweep", change, bare=True)
    assert all(file.read_bytes() == content for file, content in files.items())
    cli("resume=my sweep/1", "training.room=0", bare=True)
    cli("resume=my sweep", "loss=full,plain", "logger=none", bare=True)
    assert [(row["loss"], row["runs"]) for row in table()] == [("full", "2"), ("plain", "2")]


def test_results_of_an_earlier_sweep_in_the_folder_stay_out_of_the_table(cli, data):
    cli(*data, *SWEEP, "seed=0,1,2")
    with pytest.raises(SystemExit, match="1 of 2 jobs failed"):
        cli(*data, *SWEEP, "dataset.features=nowhere,features")
    assert [(row["runs"], row["frame_auc_mean"] != "") for row in table()] == [
        ("0", False),
        ("1", True),
    ]
    assert "nowhere is not a folder" in Path("my sweep/table.md").read_text()
    shutil.rmtree("my sweep/1")
    shutil.move("my sweep/2", "my sweep/1")  # Resuming must not take the older job for its own.
    with pytest.raises(SystemExit, match="1 of 2 jobs failed"):
        cli("resume=my sweep", bare=True)


@pytest.mark.parametrize(
    "launcher",
    [["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], ["hydra/launcher=submitit_local"]],
    ids=["joblib", "submitit"],
)
def test_a_launcher_runs_the_jobs_and_survives_a_crash(cli, refusal, data, launcher):
    command = [*SHORT, *data, *SWEEP, *launcher, "seed=0,1", "trainer.devices=2"]
    (output,) = finish(start(*command, hook("Kill", step=3, only=0)), status=1)
    assert "1 of 2 jobs failed" in output
    (row,) = table()
    expected = cli(*data, "seed=1", "trainer.devices=2").metrics["frame_auc"]
    assert (row["runs"], float(row["frame_auc_mean"])) == ("1", pytest.approx(expected))
    assert "Name a launcher" in refusal("resume=my sweep")


def test_make_table3_sweeps_each_dataset_that_it_is_given(tmp_path):
    python = tmp_path / "venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))")
    python.chmod(0o755)
    for stamp in (".torch", ".installed"):
        (tmp_path / "venv" / stamp).touch()
    make = [
        "make",
        "-sC",
        CHECKOUT,
        "table3",
        f"VENV={tmp_path}/venv",
        "SWEEPS=out",
        "ARGS=logger=none",
    ]
    run = {"text": True, "capture_output": True, "env": {"PATH": os.environ["PATH"]}}
    assert "Set UCF_CRIME=DIR" in subprocess.run(make, **run).stderr
    output = subprocess.run(
        [*make, "SHANGHAI=it's here", "UCF_CRIME=u", "UCF_CRIME_FEATURES=f"], **run
    )
    first, second = map(json.loads, output.stdout.splitlines())
    assert {"+experiment=shanghai", "dataset.root=it's here", "seed=0,1,2,3,4"} < set(first)
    assert {"dataset.features=f", "hydra.sweep.dir=out/ucf_crime", "logger=none"} < set(second)
    make[3] = "methods"
    output = subprocess.run([*make, "UCF_CRIME=u", "I3D=[a b,c]", "MANIFEST=m.csv"], **run)
    first, second = map(json.loads, output.stdout.splitlines())
    assert {"dataset.features=[a b,c]", "method=best,paper,sultani,rtfm"} < set(first)
    assert {"dataset.path=m.csv", "hydra.sweep.dir=out/manifest"} < set(second)


@pytest.mark.parametrize(
    ("recipe", "rows"), [("table3", 4), ("lambda_alpha", 9), ("clusterers", 2), ("methods", 4)]
)
def test_a_recipe_has_its_rows(cli, data, recipe, rows):
    script = CHECKOUT / f"experiments/{recipe}.sh"
    echoed = subprocess.check_output([script, "seed=0"], env={"PYTHON": "/bin/echo"}, text=True)
    cli(*echoed.split()[2:], *data, *SWEEP[1:], "trainer.max_steps=1", "logger=none")
    assert [row["runs"] for row in table()] == ["1"] * rows


@pytest.mark.parametrize(("gpus", "firsts"), [("4,5,6", ["4", "5", "6"]), ("0,1", ["0", "0", "1"])])
def test_jobs_side_by_side_take_different_gpus(data, gpus, firsts):
    command = [*SHORT, *data, *SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=3"]
    command += ["seed=0,1,2", "trainer.accelerator=auto", hook("Meet", files=3)]
    finish(start(*command, CUDA_VISIBLE_DEVICES=gpus))
    assert sorted(file.read_text()[0] for file in Path().glob("met-*")) == firsts


def test_a_requeued_job_goes_on_from_its_checkpoint(cli, data):
    data += ["training.checkpoint_steps=5"]
    launcher = "hydra/launcher=submitit_local"
    finish(start(*SHORT, *data, *SWEEP, launcher, "seed=0", hook("Preempt", step=8)))
    assert "Going on from step 5" in Path("my sweep/0/run.log").read_text()
    assert Path("my sweep/0/scores.csv").read_text() == cli(*data).text("scores.csv")
