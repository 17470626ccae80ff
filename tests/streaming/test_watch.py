"""`task=watch`, on files and on real streams served on loopback."""

import csv
import json
import queue
import signal
import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest
import torch
from commands import start
from samples import feature_dataset, noise, numbered_frame, numbered_video, own_videos, write
from streams import PASSWORD, Camera, spans

from clean_anomaly.config.command import WatchSettings
from clean_anomaly.detection.best import ContextNetwork
from clean_anomaly.detection.network import FCNetwork
from clean_anomaly.detection.rtfm import RTFMNetwork
from clean_anomaly.errors import InputError
from clean_anomaly.features.files import Features
from clean_anomaly.inference.scoring import ScoreScale, network_output
from clean_anomaly.media.decode import open_frames
from clean_anomaly.streaming.address import public
from clean_anomaly.streaming.feed import ClipStream
from clean_anomaly.streaming.rolling import RollingScorer


def rows(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def numbers(file, *columns):
    return np.array([[float(row[column]) for column in columns] for row in rows(file)])


@pytest.mark.parametrize(
    ("kind", "smoothing", "delay"), [(FCNetwork, 1, 0), (ContextNetwork, 3, 4), (RTFMNetwork, 1, 5)]
)
def test_each_method_scores_a_segment_after_its_stated_delay(kind, smoothing, delay):
    torch.manual_seed(0)
    network, features = kind(8), noise(2, 40, 8)
    scorer = RollingScorer(network, ScoreScale(smoothing), context=16)
    given = [scorer.add(features[:, number]) for number in range(40)]
    assert [len(scores) for scores in given] == [0] * delay + [1] * (40 - delay)
    window = (
        ScoreScale(smoothing)
        .apply(network_output(network, Features.of(features[:, -16:])).logits)
        .scores
    )
    assert [score for score, _ in given[-1] + scorer.finish()] == pytest.approx(
        window[-1 - delay :]
    )


def test_a_file_gets_the_scores_and_events_of_predict(cli, footage):
    run = [f"checkpoint={footage.model}", f"input={footage.video}"]
    predicted, watched = cli("task=predict", *run), cli("task=watch", *run, "watch.paced=false")
    for name, *columns in [
        ("scores.csv", "start_frame", "end_frame", "score"),
        ("events.csv", "start_s", "end_s", "peak_score"),
    ]:
        found = numbers(watched.folder / name, *columns)
        assert found == pytest.approx(numbers(predicted.folder / name, *columns), abs=1e-5)
    begun, ended, *later = map(json.loads, watched.output.splitlines())  # Nothing else is there.
    assert len(later) == 2 * len(found[1:])
    assert (begun["event"], begun["start_s"], begun["end_s"]) == ("start", found[0, 0], None)
    assert (ended["event"], ended["end_s"]) == ("end", found[0, 1])


def test_joined_backbones_with_crops_give_the_scores_of_predict(cli, tmp_path, xclip_folder):
    backbones = ["backbone=[xclip,motion]", f"backbone.xclip.weights={xclip_folder}"]
    model = cli(*own_videos(tmp_path / "data"), *backbones, "backbone.crops=5").folder
    run = [f"checkpoint={model}/model.ckpt", f"input={numbered_video(tmp_path / 'a.mp4', 70)}"]
    predicted, watched = cli("task=predict", *run), cli("task=watch", *run, "watch.paced=false")
    expected = numbers(predicted.folder / "scores.csv", "end_frame", "score")
    found = numbers(watched.folder / "scores.csv", "end_frame", "score")
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["rtsp", "http"])
def test_a_stream_is_cut_and_restored_and_its_password_is_written_nowhere(kind, footage, tmp_path):
    images, lines, seen = list(open_frames(footage.video).images), queue.SimpleQueue(), []

    def wait_for(text):
        while text not in (line := lines.get(timeout=90)):
            seen.append(line)
        seen.append(line)
        return line

    with Camera(lambda number: images[number % len(images)], speed=4) as camera:
        address = camera.address(kind)
        typed, hidden = (address, {}) if kind == "rtsp" else ("${oc.env:CAM}", {"CAM": address})
        watch = start("task=watch", f"checkpoint={footage.model}", f"input={typed}", **hidden)
        reader = threading.Thread(target=lambda: [*map(lines.put, watch.stdout)])
        reader.start()
        try:
            first = json.loads(wait_for('"start"'))
            camera.up = False
            wait_for("Not yet")
            camera.up = True
            wait_for("Reconnected")
            second = json.loads(wait_for('"start"'))
        finally:
            watch.send_signal(signal.SIGTERM)
        assert watch.wait(60) == 0
    reader.join()
    seen += [lines.get() for _ in range(lines.qsize())]

    assert second["start_s"] > first["start_s"]
    assert abs((datetime.now(UTC) - datetime.fromisoformat(second["time"])).total_seconds()) < 300
    alerts = [json.loads(line) for line in seen if line.startswith("{")]
    lost, back = (alert for alert in alerts if alert["cause"] == "lost")
    assert (lost["kind"], lost["id"]) == ("camera_fault", back["id"])
    assert lost["start_s"] + 0.4 < back["end_s"] <= second["start_s"]
    told = [alert["event"] for alert in alerts]
    assert told == ["start", "end"] * len(rows(next(tmp_path.rglob("events.csv"))))
    files = [file for file in (tmp_path / "outputs").rglob("*") if file.is_file()]
    assert {"overrides.yaml", "job.json", "run.log"} <= {file.name for file in files}
    for text in [*seen, *(file.read_text("latin-1") for file in files)]:
        assert not any(secret in text for secret in ("s3cr", "t,pw", "t0ken"))


def test_a_wrong_password_is_refused_without_being_shown():
    with Camera(numbered_frame) as camera, pytest.raises(InputError, match="401") as refusal:
        next(spans(ClipStream(camera.address("rtsp", "hunter2"))))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (f"rtsp://admin:{PASSWORD}@cam.local:554/a?b=1", "rtsp://cam.local:554/..."),
        ("rtsp://10.0.0.2/user=admin&password=hunter2&channel=1", "rtsp://10.0.0.2/..."),
        ("http://cam?pwd=hunter@2", "http://host/..."),
        ("rtsp://admin:hun/ter2@cam/", "rtsp://host/..."),
        ("rtsp://admin:hunter2", "rtsp://host/..."),
        ("videos/a@b.mp4", "videos/a@b.mp4"),
    ],
)
def test_only_an_addresss_host_is_public(address, shown):
    assert public(address) == shown == public(shown)


def test_a_stream_that_goes_silent_is_reconnected(caplog):
    with Camera(numbered_frame) as camera:
        feed = spans(ClipStream(camera.address("rtsp"), WatchSettings(timeout_s=2)))
        before = next(feed)
        camera.stalled = True
        while next(feed):
            pass
        camera.stalled = False
        assert next(feed).start_s > before.end_s + 1
    assert "Reconnecting" in caplog.text


def test_a_slow_reader_is_told_and_skips_to_the_present(caplog):
    with Camera(numbered_frame) as camera:
        feed = spans(ClipStream(camera.address("http"), WatchSettings(lag_s=0.5)))
        before = next(feed)
        time.sleep(1.5)
        resumed = time.time()
        while next(feed):
            pass
        after = next(filter(None, feed))
    assert "behind, so video is skipped" in caplog.text
    assert after.received > resumed - 0.5
    assert after.start_s > before.end_s


def test_mjpeg_has_no_timestamps_and_goes_by_arrival():
    with Camera(numbered_frame, speed=4) as camera:
        feed = spans(ClipStream(camera.address("mjpeg")))
        *_, first, second = (next(feed) for _ in range(8))
    assert second.start_s - first.start_s == pytest.approx(
        second.received - first.received, abs=0.2
    )


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_a_recording_on_a_server_plays_once_at_its_own_pace(server, tmp_path, name):
    numbered_video(tmp_path / "served" / name, 40)
    began = time.monotonic()
    found = [span[:4] for span in spans(ClipStream(f"{server}/{name}")) if span]
    assert time.monotonic() - began > 1.5
    expected = [(0, 16, 0, 0.64), (16, 32, 0.64, 1.28), (32, 40, 1.28, 1.6)]
    assert np.array(found) == pytest.approx(np.array(expected))


def test_a_recording_that_its_server_cuts_short_is_no_success(server, tmp_path):
    whole = numbered_video(tmp_path / "a.mkv", 250).read_bytes()
    write(tmp_path / "served/a.mkv").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="cannot be read past"):
        list(spans(ClipStream(f"{server}/a.mkv", WatchSettings(paced=False))))


def test_an_avi_with_reordered_frames_keeps_its_length(tmp_path):
    *_, last = filter(
        None,
        spans(ClipStream(str(numbered_video(tmp_path / "a.avi", 200)), WatchSettings(paced=False))),
    )
    assert last.end_s == pytest.approx(8, abs=0.2)


def test_an_hls_playlist_that_stands_still_is_not_scored_again(server, tmp_path):
    playlist, segment = tmp_path / "served/live.m3u8", numbered_video(tmp_path / "served/a.ts", 48)
    head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n"
    write(playlist, f"{head}#EXTINF:1,\n{segment.name}\n")
    feed = spans(ClipStream(f"{server}/live.m3u8", WatchSettings(timeout_s=1)))
    first, second = ([*iter(feed.__next__, None)] for _ in range(2))
    assert (len(first), second) == (3, [])


@pytest.mark.parametrize(
    "typed",
    ["input=admin:hunter2@cam/live", "rtsp://admin:hunter2@cam", "inptu=rtsp://a:hunter2@c"],
)
def test_a_mistyped_address_is_refused_unsaved(cli, tmp_path, typed):
    with pytest.raises(SystemExit, match="Pass one complete address"):
        cli("task=watch", typed)
    assert not list(tmp_path.glob("run*"))


def test_what_cannot_be_watched_is_refused(cli, tmp_path, footage):
    def message(model, source):
        with pytest.raises(SystemExit) as stop:
            cli("task=watch", f"checkpoint={model}", f"input={source}")
        return stop.value.code

    assert "99 cannot be opened" in message(footage.model, 99)  # A camera that is not there.
    assert "is empty" in message(footage.model, write(tmp_path / "empty.mp4"))
    assert "as %2C" in message(footage.model, "[rtsp://a:b,c@127.0.0.1/1,rtsp://127.0.0.1/2]")
    ready = cli(*feature_dataset(tmp_path)).folder / "model.ckpt"
    assert "trained on precomputed features" in message(ready, footage.video)
    sound = cli(*own_videos(tmp_path / "data"), "backbone=[motion,mfcc]").folder / "model.ckpt"
    assert "needs mfcc" in message(sound, footage.video)
