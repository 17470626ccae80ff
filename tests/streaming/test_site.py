"""Several cameras in one process, with their clips and their receivers."""

import csv
import json
import shutil
import signal
import socket
import threading
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import pytest
from commands import free_port, start, wait_for
from receivers import Broker, Hook, needs_mosquitto
from samples import RELEASED, frame_number, numbered_frame, numbered_video, write
from streams import PASSWORD, Camera

from clean_anomaly.errors import InputError
from clean_anomaly.streaming.cameras import named_cameras, read_cameras

ALWAYS = [f"checkpoint={RELEASED}/models/paper/model.ckpt", "alarms.threshold=0"]


def rows(file):
    return list(csv.DictReader(Path(file).read_text("utf-8").splitlines()))


def numbers_in(clip):
    with av.open(str(clip)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [frame_number(f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]


@pytest.fixture
def watch():
    """Start a watch. Its `alerts` and other `lines` grow as it runs."""
    started = []

    def begin(*arguments, **variables):
        process = start("task=watch", "hydra.run.dir=out", *arguments, **variables)
        process.alerts, process.lines = [], []

        def read():
            for line in process.stdout:
                process.lines.append(line)
                process.alerts += [json.loads(line)] if line.startswith("{") else []

        def end(how=signal.SIGTERM):
            process.send_signal(how)
            reader.join(60)
            return process.wait(60)

        (reader := threading.Thread(target=read)).start()
        process.end, process.of = (
            end,
            lambda name: [a for a in process.alerts if a["camera"] == name],
        )
        started.append(process)
        return process

    yield begin
    for process in started:
        process.kill()


def test_each_file_of_a_list_gets_the_scores_that_it_gets_alone(cli, footage, tmp_path):
    files = [tmp_path / name for name in ("a/gate.mp4", "b/gate.mp4", "yard.mp4")]
    for file, source in zip(files, sorted(footage.root.glob("test/*/*.mp4")), strict=False):
        shutil.copy(source, write(file))
    model = f"checkpoint={footage.model}"
    run = cli("task=watch", model, f"input=[{','.join(map(str, files))}]", "watch.paced=false")
    scores = rows(run.folder / "scores.csv")
    for name, file in zip(["gate", "gate-2", "yard"], files, strict=True):
        alone = rows(cli("task=predict", model, f"input={file}").folder / "scores.csv")
        found = [float(row["score"]) for row in scores if row["video"] == name]
        assert found == pytest.approx([float(row["score"]) for row in alone], abs=1e-5)
    alerts = [*map(json.loads, run.output.splitlines())]
    ends = {alert["id"]: alert for alert in alerts if alert["event"] == "end"}
    assert len(alerts) == 2 * len(ends) == 2 * len([*run.folder.glob("clips/*")]) > 0
    for row in rows(run.folder / "events.csv"):
        alert = ends[row["id"]]
        assert (alert["camera"], alert["clip"]) == (row["video"], str(run.folder / row["clip"]))
        assert Path(alert["snapshot"]).read_bytes().startswith(b"\xff\xd8")
        assert abs((datetime.now(UTC) - datetime.fromisoformat(row["time"])).total_seconds()) < 600


def test_a_camera_may_have_its_own_model_and_threshold(cli, footage, tmp_path):
    shutil.copy(footage.video, write(tmp_path / "site/a.mp4"))
    shutil.copy(RELEASED / "models/paper/model.ckpt", tmp_path / "site/own.ckpt")
    text = "=usual: a.mp4\nno:\n  address: a.mp4\n  threshold: 0.9999999\n"
    text += "own: {address: a.mp4, model: own.ckpt, threshold: 0}\n"
    cameras = write(tmp_path / "site/cameras.yaml", text)
    run = cli(
        "task=watch", f"checkpoint={footage.model}", f"cameras={cameras}", "watch.paced=false"
    )
    assert {row["video"] for row in rows(run.folder / "scores.csv")} == {"'=usual", "no", "own"}
    events = {row["video"]: float(row["start_s"]) for row in rows(run.folder / "events.csv")}
    assert (events.keys(), events["own"]) == ({"'=usual", "own"}, 0)
    assert events["'=usual"] > 0


def test_a_file_that_cannot_be_read_fails_the_watch_but_no_other_camera(cli, tmp_path):
    good, bad = numbered_video(tmp_path / "a.mp4", 50), write(tmp_path / "b.mp4")
    with pytest.raises(SystemExit, match=r"b.mp4 is empty.\n1 of 2 cameras"):
        cli("task=watch", *ALWAYS, f"input=[{good},{bad}]", "watch.paced=false")
    assert rows("run0/scores.csv")[-1]["end_frame"] == "50"


@needs_mosquitto
def test_absent_and_silent_cameras_and_a_hanging_receiver_delay_nothing(watch, tmp_path):
    with (
        Camera(numbered_frame, speed=2) as gate,
        Camera(numbered_frame, speed=2) as yard,
        socket.create_server(("127.0.0.1", 0)) as silent,
        Broker(tmp_path, "br0ker") as broker,
        Hook() as hook,
    ):
        yard.up = False
        hook.awake.clear()
        lines = [f"gate: {gate.address('rtsp')}", "yard: ${oc.env:YARD}"]
        lines.append(f"roof: rtsp://admin:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/")
        lines.append(f"shed: http://127.0.0.1:{free_port()}/t0ken")
        write(Path("cameras.yaml"), "\n".join(lines))
        receivers = [f"alerts.webhook={hook.address}", "alerts.mqtt=${oc.env:BROKER}"]
        variables = {
            "YARD": yard.address("http"),
            "BROKER": broker.address.replace("//", "//site:br0ker@"),
        }
        process = watch(
            *ALWAYS, "cameras=cameras.yaml", "watch.timeout_s=600", *receivers, **variables
        )
        wait_for(lambda: all(map(process.of, ["gate", "yard", "shed"])) and hook.logins)
        before = len(rows("out/scores.csv"))
        wait_for(lambda: len(rows("out/scores.csv")) > before + 3)
        yard.up = True
        hook.awake.set()
        wait_for(lambda: len(process.of("yard")) == 3 and len(hook.taken) == len(process.alerts))
        wait_for(lambda: len(broker.on("clean_anomaly/events")) == len(process.alerts))
        process.end(signal.SIGKILL)
        wait_for(lambda: broker.on("clean_anomaly/available") == [b"online", b"offline"])
    told = [(alert["event"], alert["kind"], alert["cause"]) for alert in process.of("yard")]
    lost = "camera_fault", "lost"
    assert told == [("start", *lost), ("end", *lost), ("start", "anomaly", None)]
    published = broker.on("clean_anomaly/events")
    for received in (hook.taken, [*map(json.loads, published)]):
        assert sorted(received, key=str) == sorted(process.alerts, key=str)
    written = [file.read_text("latin-1") for file in Path("out").rglob("*") if file.is_file()]
    for text in [*process.lines, *written, *(str(m.payload) for m in broker.messages)]:
        assert not any(secret in text for secret in ("s3cr", "t0ken", "br0ker"))


def test_two_addresses_of_one_recorder_are_told_apart_and_hidden(watch):
    with Camera(numbered_frame) as camera:
        first, second = (camera.address(kind).replace(",", "%2C") for kind in ("http", "mjpeg"))
        process = watch(*ALWAYS, f"input=[{first},{second}]")
        wait_for(lambda: len(process.alerts) == 2)
        assert process.end() == 0
    host = f"127.0.0.1:{camera.server_address[1]}"
    assert {row["video"] for row in rows("out/events.csv")} == {host, f"{host}-2"}
    assert {request.split("?")[0] for request in camera.requests} == {"GET /http", "GET /mjpeg"}
    for file in (file for file in Path("out").rglob("*") if file.is_file()):
        assert b"s3cr" not in file.read_bytes()


@pytest.mark.parametrize(("kind", "codec"), [("rtsp", "h264"), ("http", "mpeg2video")])
def test_a_long_event_is_cut_into_parts_that_leave_out_nothing(watch, kind, codec):
    def picture(number):
        camera.up = number < 25 * 80
        return numbered_frame(number % 256)

    with Camera(picture, speed=30, codec=codec) as camera:
        process = watch(*ALWAYS, f"input={camera.address(kind)}")
        wait_for(lambda: len(process.alerts) == 3)
        assert process.end() == 0
    event, lost = (Path("out", row["clip"]) for row in rows("out/events.csv"))
    first, second = numbers_in(event), numbers_in(event.with_stem(f"{event.stem}-2"))
    assert {*np.diff(first) % 256, *np.diff(second) % 256} == {1}
    assert (first[0], len(first)) == (0, pytest.approx(25 * 60, abs=1))
    assert (first[-1] + 1 - second[0]) % 256 < 12  # The second starts at a key frame.
    assert second[-1] == numbers_in(lost)[-1] == pytest.approx(25 * 80 % 256, abs=3)
    assert 125 <= len(numbers_in(lost)) < 125 + 13


def test_a_watch_without_clips_keeps_no_footage(cli, tmp_path):
    video = numbered_video(tmp_path / "a.mp4", 50)
    run = cli("task=watch", *ALWAYS, f"input={video}", "watch.paced=false", "clips.save=false")
    alerts = [*map(json.loads, run.output.splitlines())]
    assert [(alert["clip"], alert["snapshot"]) for alert in alerts] == [(None, None)] * 2
    assert not [*run.folder.glob("*/*.[mj]p[4g]")]


def test_sources_are_named_after_their_file_or_their_host():
    sources = ["a/gate.v2.mp4", "rtsp://me:pw@nvr/1", "rtsp://me:pw@nvr/2", "0", "rtsp://nvr/3"]
    assert [*named_cameras(sources)] == ["gate.v2", "nvr", "nvr-2", "0", "nvr-3"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_cameras_file_as_people_write_it(tmp_path, encoding):
    text = "cameras:\r\n  01: rtsp://a:$b#c@h/1  # The gate\r\n  Tür:\r\n    address: 0\r\n"
    (file := tmp_path / "c.yaml").write_bytes(f"{text}    masks: [[0, 0, .5, 1]]".encode(encoding))
    cameras = read_cameras(file)
    assert {name: own.address for name, own in cameras.items()} == {
        "01": "rtsp://a:$b#c@h/1",
        "Tür": "0",
    }
    assert cameras["Tür"].masks == [[0, 0, 0.5, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: ADDRESS\na: ADDRESS", "line 2, repeats a name"),
        ("a: ADDRESS\n\tb: [ADDRESS", "line 2, is not valid YAML"),
        ("- ADDRESS", "does not name each camera"),
        ("a:ADDRESS", "does not name each camera"),
        ("ADDRESS: a", "does not name each camera"),
        ("a: {url: 'ADDRESS'}", "camera a: url is not known"),
        ("a: [ADDRESS]", "camera a: It needs an address"),
        ("a: me:hunter2@cam/live", "camera a: its address has no scheme"),
        ("a: {address: 'ADDRESS', threshold: 7}", "camera a: threshold=7 should be less than 1"),
        ("a: ${oc.env:NOT_THERE}", "NOT_THERE is not set"),
    ],
)
def test_a_faulty_cameras_file_is_refused_without_being_quoted(tmp_path, text, message):
    file = write(tmp_path / "c.yaml", text.replace("ADDRESS", "rtsp://me:hunter2@cam/live"))
    with pytest.raises(InputError, match=message) as refusal:
        read_cameras(file)
    assert "hunter2" not in str(refusal.value)
