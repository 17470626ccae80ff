"""A full disk, a read-only dataset, no network, interruptions, and input past the limits."""

import os
import resource
import signal
import time
from contextlib import contextmanager

import av
import numpy as np
import psutil
import pytest
from commands import SHORT, finish, free_port, start, wait_for
from hooks import hook
from samples import feature_dataset, numbered_video, own_videos, write

from clean_anomaly.errors import InputError
from clean_anomaly.features.files import open_array
from clean_anomaly.media.decode import open_frames
from clean_anomaly.system import limits


@contextmanager
def room_for(size):
    """Let no file grow past `size`. A write then breaks off as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("size", "settings", "file"),
    [
        (6_600, ["backbone=[motion,mfcc]"], ".npy"),
        (100_000, ["backbone=mfcc", "training.checkpoint_steps=5"], "last.ckpt"),
        (100_000, ["backbone=mfcc"], "model.ckpt"),
        (16_000, ["backbone=mfcc", "network.fc1=4", "network.fc2=2"], "report.html"),
    ],
)
def test_a_full_disk_names_the_file_and_the_run_resumes(cli, tmp_path, size, settings, file):
    data = [*own_videos(tmp_path / "data", [20, 21, 22, 250]), *settings, "dataset.missing=skip"]
    if file != ".npy":
        cli(*data, "task=extract", "hydra.run.dir=extracted")
    with room_for(size), pytest.raises(SystemExit) as stop:
        cli(*data)
    run = next(tmp_path.glob("run?"))
    assert f"{file}: File too large. Make room" in stop.value.code
    assert not [*run.glob(f"*{file}"), *tmp_path.rglob(".*-*")]  # No half file.
    cli(f"resume={run.name}", bare=True)
    assert (run / "scores.csv").read_text() == cli(*data).text("scores.csv")


def test_a_read_only_dataset_is_only_read(cli, tmp_path):
    data, root = [*own_videos(tmp_path / "data"), "backbone=motion"], tmp_path / "data"
    before = files_in(root)
    for path in [root, *root.rglob("*")]:
        path.chmod(0o555)
    model = cli(*data).folder / "model.ckpt"
    cli(*data, "task=check")
    assert "v3: " in cli("task=predict", f"checkpoint={model}", f"input={root}").output
    assert files_in(root) == before  # Permissions do not bind root.


def test_without_a_network_missing_weights_are_named(tmp_path):
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path)}
    nowhere |= {"HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
    (output,) = finish(start(*own_videos(tmp_path / "data"), "backbone=xclip", **nowhere), status=1)
    assert "could not be fetched from the Hugging Face Hub" in output
    assert "Set backbone.xclip.weights" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("stage", "how"),
    [
        ("videos are in the feature cache", signal.SIGINT),  # test_extraction has its kill.
        ("fold 2 of 2", signal.SIGKILL),  # test_resume has Ctrl-C in training.
        ("pseudo_labels.csv", signal.SIGINT),  # The test and the report follow it.
        ("pseudo_labels.csv", signal.SIGKILL),
    ],
)
def test_an_interrupted_run_leaves_no_process_and_resumes(cli, tmp_path, stage, how):
    own_videos(tmp_path, [50, 51, 52, 53, 54, 55])
    rows = [
        f"{'anomalous' if n % 2 else 'normal'}/v{n}.mp4,{n % 2},{'test' if n > 3 else 'train'},"
        + "0-9" * (n % 2)
        for n in range(6)
    ]
    write(tmp_path / "m.csv", "\n".join(["path,label,split,intervals", *rows]))
    data = ["dataset=manifest", "dataset.path=m.csv", "backbone=motion", "trainer.max_steps=60"]
    data += ["alarms.false_rate=0.7", "alarms.folds=2", "training.checkpoint_steps=20"]
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    run = start(*SHORT, *data, "hydra.run.dir=broken")
    signal.signal(signal.SIGINT, usual)
    assert stage.endswith(".csv") or any(stage in line for line in run.stdout)
    while stage.endswith(".csv") and not (tmp_path / "broken" / stage).exists():
        assert run.poll() is None
        time.sleep(0.005)
    process = psutil.Process(run.pid)
    while "fold" not in stage and not process.children():  # Until a decoder is at work.
        time.sleep(0.005)
    children = process.children(recursive=True)
    run.send_signal(how)
    output = run.communicate(timeout=60)[0]
    assert how == signal.SIGKILL or (
        output.endswith("Interrupted.\n") and "Traceback" not in output
    )
    assert all(p.status() == "zombie" for p in psutil.wait_procs(children, timeout=3)[1])

    cli("resume=broken", bare=True)
    whole = cli(*data)
    for name in ("scores.csv", "events.csv", "metrics.json", "model.ckpt"):
        assert (tmp_path / "broken" / name).read_bytes() == (whole.folder / name).read_bytes()


def test_a_run_into_a_used_folder_keeps_the_earlier_results(cli, tmp_path):
    first = cli(*feature_dataset(tmp_path))
    before = {file.name: data for file, data in files_in(first.folder).items()}
    into = f"hydra.run.dir={first.folder}"
    cli("task=predict", f"checkpoint={first.folder}/model.ckpt", "input=features/v00.npy", into)
    (earlier,) = (first.folder / "earlier").iterdir()
    kept = {file.name: data for file, data in files_in(earlier).items()}
    assert {"model.ckpt", "scores.csv", "metrics.json", "job.json"} <= kept.keys()
    assert kept.items() <= before.items()
    assert first.text("scores.csv").encode() != before["scores.csv"]


@pytest.mark.parametrize("place", [["hydra.run.dir=out"], ["-m", "hydra.sweep.dir=out"]])
def test_a_second_command_in_a_folder_is_refused_and_changes_nothing(cli, tmp_path, place):
    data = [*feature_dataset(tmp_path / "data"), *place]
    first = start(*SHORT, *data, hook("Meet", files=2))
    wait_for((tmp_path / "met-0").exists)
    before = files_in(tmp_path / "out")
    seconds = [[*SHORT, *data, "seed=1"], ["resume=out"], ["resume=out/0"]][: len(place) + 1]
    for second in seconds:
        with pytest.raises(SystemExit, match="Another command is writing to out"):
            cli(*second, bare=True)
    assert files_in(tmp_path / "out") == before
    write(tmp_path / "met-test")
    finish(first)
    cli(*data, "seed=1")  # Once it has ended, the folder is free.


def test_8k_video_is_read_and_a_larger_frame_is_refused(tmp_path):
    for name, height in (("8k.avi", 4320), ("larger.avi", 8208)):
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(
                "mjpeg", 25, width=8192, height=height, pix_fmt="yuvj420p"
            )
            container.mux(stream.encode(av.VideoFrame(8192, height, "yuvj420p")))
    assert next(open_frames(tmp_path / "8k.avi").images).shape == (4320, 8192, 3)
    with pytest.raises(InputError, match="is 8,192 x 8,208, and the limit is"):
        open_frames(tmp_path / "larger.avi")


def test_too_long_a_video_is_refused(tmp_path, monkeypatch, refusal):
    manifest = write(tmp_path / "m.csv", "path,label,frames\na.mp4,0,976503\nb.mp4,1,10000001\n")
    assert "line 3: 10,000,001 frames pass the limit" in refusal(
        "dataset=manifest", f"dataset.path={manifest}"
    )
    monkeypatch.setattr(limits, "MAX_FRAMES", 30)
    with pytest.raises(InputError, match="more than the limit of 30 frames"):
        open_frames(numbered_video(tmp_path / "a.mp4", 31))


@pytest.mark.parametrize("shape", [(625_001, 1), (1, 65_537), (300_000, 4096)])
def test_too_large_a_feature_file_is_refused_unread(tmp_path, shape):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, shape)  # It takes no disk.
    with pytest.raises(InputError, match="The limits are"):
        open_array([tmp_path / "a.npy"], tmp_path)
    os.remove(tmp_path / "a.npy")
