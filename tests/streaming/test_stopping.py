"""Ctrl-C and SIGTERM end a watch at once, whatever it waits for, and lose nothing."""

import csv
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from commands import wait_for
from samples import RELEASED, numbered_frame
from scenes import write_film
from streams import Camera

MODEL = RELEASED / "models/best/model.ckpt"
SIGNALS = [signal.SIGINT, signal.SIGTERM]


@pytest.fixture
def watch():
    """Start a watch in which all video is one event."""
    started = []

    def start(source, *settings, stdout=subprocess.PIPE, stderr=None):
        command = [sys.executable, "-m", "clean_anomaly", "task=watch", f"checkpoint={MODEL}"]
        command += [f"input={source}", "alarms.threshold=0", "hydra.run.dir=out", *settings]
        started.append(subprocess.Popen(command, stdout=stdout, stderr=stderr, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def rows(name):
    return list(csv.DictReader(Path("out", name).read_text().splitlines()))


def logged(text):
    wait_for(lambda: Path("out/run.log").exists() and text in Path("out/run.log").read_text())


@pytest.mark.parametrize("how", SIGNALS)
def test_scores_that_wait_for_their_neighbours_are_given_and_their_event_is_told(watch, how):
    # The first score comes after 80 frames, when four more segments are waiting for theirs.
    film = write_film(Path("a.mkv"), (numbered_frame(n % 256) for n in range(1500)))
    process = watch(film, "alarms.shortest_s=0.2")
    wait_for(lambda: Path("out/scores.csv").exists() and rows("scores.csv"))
    process.send_signal(how)
    told = [json.loads(line)["event"] for line in process.communicate(timeout=60)[0].splitlines()]
    assert (told, process.returncode, len(rows("events.csv"))) == (["start", "end"], 0, 1)
    assert 80 <= int(rows("scores.csv")[-1]["end_frame"]) < 1500


@pytest.mark.parametrize("how", SIGNALS)
def test_a_reconnect_to_a_server_that_never_answers_is_given_up(watch, how):
    with Camera(numbered_frame) as camera:
        process = watch(camera.address("http"), "watch.timeout_s=3600")
        logged("Watching")
        camera.shutdown()  # It still listens.
        camera.up = False
        connection, _ = camera.socket.accept()
        with connection:
            process.send_signal(how)
            assert process.wait(60) == 0


@pytest.mark.parametrize("both", [False, True], ids=["stdout", "stdout and stderr"])
def test_a_full_pipe_stops_neither_scoring_nor_the_end(watch, both):
    reader, writer = os.pipe()
    with Camera(numbered_frame) as camera, open(reader), open(writer):
        process = watch(camera.address("http"), stdout=writer, stderr=writer if both else None)
        logged("Watching")
        os.set_blocking(writer, False)
        with suppress(BlockingIOError):
            while os.write(writer, b"."):
                pass
        os.set_blocking(writer, True)
        before = len(rows("scores.csv"))
        wait_for(lambda: len(rows("scores.csv")) > before + 3)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert len(rows("events.csv")) == 1
    assert "Nothing reads standard output" in Path("out/run.log").read_text()


def test_a_closed_pipe_ends_the_watch(watch):
    with Camera(numbered_frame) as camera:
        process = watch(camera.address("http"), stdout=(pipe := socket.socketpair())[0])
        for end in pipe:
            end.close()
        assert process.wait(60) == 1
