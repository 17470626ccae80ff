"""Each event's clip, and the budget."""

import csv
import os
import resource
import shutil
import signal
from dataclasses import replace

import av
import numpy as np
import pytest
from samples import frame_number, numbered_folder, numbered_frame, numbered_video, scored, write
from scenes import write_film

from clean_anomaly.config.command import ClipSettings
from clean_anomaly.media.clock import read_timestamps
from clean_anomaly.media.frames import Gap
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.reporting.clips import save_clips
from clean_anomaly.system.growing import GrowingFile

DECODERS = DecoderPool(1, 120)


def clips_of(folder, item, **settings):
    store = ClipStore(folder, ClipSettings(**{"before_s": 1, "after_s": 1} | settings))
    return [part for parts in save_clips(store, [item], DECODERS).values() for part in parts]


def shown(file):
    """Give each frame's time and number."""
    with av.open(str(file)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        frames = container.decode(video=0)
        return np.array([(f.time, frame_number(f.to_ndarray(format="rgb24"))) for f in frames]).T


def film(path, codec, first=0, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options, width=64, height=48)
        for number in range(250):
            picture = av.VideoFrame.from_ndarray(numbered_frame(number), format="rgb24")
            picture.pts = first + number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: film(folder / "a.mp4", "h264", g="20"),
        lambda folder: film(folder / "late.mp4", "h264", 2500, g="20"),
        lambda folder: film(folder / "a.mkv", "h264", g="20"),
        lambda folder: film(folder / "a.ts", "h264", g="20"),
        lambda folder: film(folder / "a.avi", "h264", g="20"),
        lambda folder: film(folder / "b.avi", "mpeg4"),
        lambda folder: film(folder / "a.webm", "libvpx-vp9"),
        lambda folder: numbered_folder(folder / "frames", 250),
    ],
    ids=["mp4", "late", "mkv", "ts", "avi", "mpeg4", "webm", "frames"],
)
def test_a_clip_shows_its_event_at_the_right_times(tmp_path, make):
    path = make(tmp_path)
    item = scored(path, [0] * 8 + [0.9, 0.9] + [0] * 5, read_timestamps(path).origin)
    (clip,) = clips_of(tmp_path, item)
    times, numbers = shown(tmp_path / clip.url)
    assert numbers / 25 == pytest.approx(
        clip.start_s + times, abs=0.09 if "a.avi" in path.name else 0.001
    )
    assert 5.12 - 1.9 < clip.start_s <= 5.12 - 1
    assert clip.end_s == pytest.approx(6.4 + 1, abs=0.2)


def test_a_clip_stays_between_its_gaps(tmp_path):
    times = [40 * n + 600_000 * (n >= 96) for n in range(192)]
    item = scored(
        write_film(tmp_path / "a.mkv", map(numbered_frame, range(192)), times=times),
        [0] * 6 + [0.9] * 2 + [0] * 4,
    )
    seconds, gap = item.seconds + 600 * (item.edges >= 96), Gap(3.84, 603.84, "pause", 6)
    (clip,) = clips_of(
        tmp_path, replace(item, timeline=replace(item.timeline, seconds=seconds, gaps=(gap,)))
    )
    assert shown(tmp_path / clip.url)[1].tolist() == [*range(96, 96 + 32 + 25)]


def test_a_long_event_is_cut_into_parts(tmp_path):
    video = write_film(tmp_path / "a.mp4", (numbered_frame(n % 256) for n in range(16 * 220)))
    parts = clips_of(tmp_path, scored(video, [0.9] * 220))
    assert [round(part.end_s) for part in parts] == [60, 120, 141]
    assert [part.url[-6:] for part in parts[1:]] == ["-2.mp4", "-3.mp4"]


def test_at_the_budget_clips_stop_and_nothing_is_deleted(tmp_path, caplog):
    item = scored(numbered_video(tmp_path / "a.mp4", 240), [0.9, 0, 0] * 5)
    earlier = write(tmp_path / "clips/earlier.mp4", 3000 * "x")
    kept = clips_of(tmp_path, item, budget_gb=12e-6)
    files = [*(tmp_path / "clips").iterdir()]
    assert {*files} == {earlier, *(tmp_path / part.url for part in kept)}
    assert 0 < len(kept) < 5
    assert sum(file.stat().st_size for file in files) <= 12_000
    assert caplog.text.count("reached clips.budget_gb") == 1


def test_the_oldest_footage_is_dropped_on_request_and_nothing_else(tmp_path):
    files = [
        write(tmp_path / name, 400 * "x")
        for name in ("clips/notes.txt", "clips/b.mp4", "snapshots/a.jpg")
    ]
    for age, file in enumerate(files):
        os.utime(file, (age, age))
    store = ClipStore(tmp_path, ClipSettings(budget_gb=1e-6, drop_oldest=True))
    assert store.keep(write(store.clip("new"), 400 * "x"))
    assert not store.keep(write(store.clip("too large"), 1001 * "x"))
    assert {file.name for file in tmp_path.glob("*/*")} == {"notes.txt", "a.jpg", "new.mp4"}


def test_clips_leave_room_on_the_disk_and_go_on_when_there_is_more(tmp_path, monkeypatch, caplog):
    store, usage = ClipStore(tmp_path, ClipSettings()), shutil.disk_usage(tmp_path)
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1 << 20))
        assert not store.keep(write(store.clip("a"), "x"))
        assert not store.is_open
    assert "the disk is almost full" in caplog.text
    monkeypatch.setattr("clean_anomaly.reporting.clip_store._RECOUNT_S", 0)
    assert store.is_open


def test_a_file_that_cannot_grow_keeps_only_whole_entries(tmp_path, caplog):
    file, limits = (
        GrowingFile(tmp_path / "a.csv", "head\n"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
        file.append("too long\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    file.append("later\n")
    file.close()
    assert (tmp_path / "a.csv").read_text() == "head\nlater\n"
    assert "misses entries" in caplog.text


def test_predict_and_a_single_run_save_clips_and_a_sweep_does_not(cli, footage, tmp_path):
    predicted = cli("task=predict", f"checkpoint={footage.model}", f"input={footage.video}").folder
    for folder in (predicted, footage.model.parent):
        events = [*csv.DictReader((folder / "events.csv").read_text().splitlines())]
        assert {folder / row["clip"] for row in events} == {*folder.glob("clips/*")} != set()
    cli("-m", *footage.training, "seed=0", f"hydra.sweep.dir={tmp_path}/sweep")
    assert [*tmp_path.glob("sweep/*/events.csv")]
    assert not [*tmp_path.glob("sweep/*/clips")]
