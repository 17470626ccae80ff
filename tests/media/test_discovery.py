"""Which files are videos, and which pictures are whose frames."""

import random
import struct
from datetime import datetime, timedelta

import av
import cv2
import pytest
from samples import encoded, frame_number, numbered_folder, numbered_frame, numbered_video, write

from clean_anomaly.errors import InputError
from clean_anomaly.media.decode import open_frames
from clean_anomaly.media.discovery import find_videos
from clean_anomaly.media.frame_names import UnorderedError, sequences


def numbers(path):
    return [*map(frame_number, open_frames(path).images)]


def passed(found):
    return {own.file.name: own.may_be_recording for own in found.passed}


@pytest.mark.parametrize(
    ("name", "kind", "codec"),
    [
        *[(name, "h264", "h264") for name in ("a.h264", "a.dav", "a.001", "a.bin", "ch01")],
        ("a.3gp", "3gp", "mpeg4"),
        ("a.rec", "mpegts", "h264"),
        ("a.dat", "mp4", "h264"),
        ("a.cam", "mjpeg", "mjpeg"),
    ],
)
def test_what_ffmpeg_opens_is_video_whatever_its_name(tmp_path, name, kind, codec):
    file = encoded(tmp_path / name, kind, codec)
    found = find_videos(tmp_path)
    assert (found.videos, found.passed) == ([file], [])
    assert numbers(file) == [*range(20)]


def test_a_recorder_s_own_dav_container_is_read(tmp_path):
    """FFmpeg does not write it. Each frame has a header with its time, and a trailer."""
    chunks, raw = [], encoded(tmp_path / ".raw", "h264", frames=60, bf="0")
    with av.open(str(raw), format="h264") as container:
        for number, packet in enumerate(own for own in container.demux() if own.size):
            ms, codec = 400 + 40 * number, bytes([0x81, 0, 8, 25]) * packet.is_keyframe
            size, date = 32 + len(codec) + packet.size, 24 << 26 | 1 << 22 | 1 << 17 | ms // 1000
            header = (b"DHAV", 0xFC + packet.is_keyframe, number, size, date, ms, len(codec))
            chunks += [struct.pack("<4sB3xIIIHBx", *header), codec, bytes(packet)]
            chunks.append(struct.pack("<4sI", b"dhav", size))
    (file := tmp_path / "ch01.dav").write_bytes(b"".join(chunks))
    assert find_videos(tmp_path).videos == [file]
    assert numbers(file) == [*range(60)]


def test_text_a_playlist_and_a_single_picture_are_not_video(tmp_path):
    video = numbered_video(tmp_path / "a.ts", 20)
    write(tmp_path / "a.nfo", "Camera 1\n" * 300)
    write(tmp_path / "all.lst", "ffconcat version 1.0\nfile a.ts\n")
    write(tmp_path / "a.thm").write_bytes(cv2.imencode(".jpg", numbered_frame(0))[1])
    write(tmp_path / "index.bin").write_bytes(bytes(32_000))
    found = find_videos(tmp_path)
    assert found.videos == [video]
    assert passed(found) == dict.fromkeys(["a.nfo", "all.lst", "a.thm", "index.bin"], False)


def test_a_file_that_does_not_open_may_be_a_recording_if_it_is_large_or_like_one(tmp_path):
    encoded(tmp_path / "a.rec", "h264")
    write(tmp_path / "b.rec", "encrypted")
    write(tmp_path / "c.sec").write_bytes(bytes(2 << 20))
    write(tmp_path / "player.exe").write_bytes(bytes(2 << 20))
    write(tmp_path / "d.mp4.tmp", "unfinished")
    alerts = dict.fromkeys(["b.rec", "c.sec", "d.mp4.tmp"], True)
    assert passed(find_videos(tmp_path)) == alerts | {"player.exe": False}


def test_strays_labels_and_thumbnails_are_no_videos(tmp_path):
    frames = numbered_folder(tmp_path / "Test001", 9, "{:03d}.tif")
    numbered_folder(frames, 9, "{:03d}_mask.png")
    numbered_folder(frames, 1, "cover{}.png")
    numbered_folder(tmp_path / "Test001_gt", 9, "{:03d}.bmp")
    numbered_folder(tmp_path / "masks/01", 9)
    numbered_folder(tmp_path / "snapshots", 3, "IMG_{}.jpg")
    video = numbered_video(tmp_path / "v=a_label_A.mp4", 5)
    numbered_folder(tmp_path, 9, "v=a_label_A_{}.jpg")
    found = find_videos(tmp_path)
    assert found.videos == [video, frames]
    assert len(found.passed) == 9 + 1 + 9 + 9 + 3
    assert not any(passed(found).values())
    assert numbers(frames) == [*range(9)]


@pytest.mark.parametrize("name", ["Abuse00{v}_x264_{n}0.png", "0{v}_{n:02d}.png", "{w} ({n}).png"])
def test_frames_of_several_videos_in_one_folder_are_several_videos(tmp_path, name):
    for video, word in enumerate(["gate", "hall", "yard"]):
        for n in range(10 + video):
            cv2.imwrite(
                tmp_path / name.format(v=video, w=word, n=n), numbered_frame(20 * video + n)
            )
    found = find_videos(tmp_path)
    assert [*map(numbers, found.videos)] == [[*range(10)], [*range(20, 31)], [*range(40, 52)]]
    with pytest.raises(InputError, match="holds the frames of 3 videos"):
        open_frames(tmp_path)


def at(seconds, start="2024-12-31 23:59:10"):
    return datetime.fromisoformat(start) + timedelta(seconds=seconds)


NAMES = {
    "counter": lambda n: f"frame{n}",
    "counter first": lambda n: f"{n}_cam2_1080p",
    "counter and time": lambda n: f"f{n}_t{n * 0.04:.2f}",
    "counter and score": lambda n: f"{n:04d}_score{n * 7 % 10}",
    "picture type": lambda n: f"out_{n}_{'IPB'[n % 3]}",
    "seconds": lambda n: f"t_{n * 0.25:g}",
    "padded seconds": lambda n: f"{n * 0.04:.3f}",
    "unix time": lambda n: f"{1699999998.5 + n * 0.033:.6f}",
    "unix time in two": lambda n: f"{1699999998 + n // 25}_{n % 25 * 40:03d}",
    "date and time": lambda n: f"cam1_{at(n):%Y-%m-%d_%H-%M-%S}",
    "compact date and time": lambda n: f"{at(n):%Y%m%d_%H%M%S}",
    "milliseconds": lambda n: f"{at(n / 10 + 45):%Y%m%d-%H%M%S-%f}"[:-3],
    "frame of the second": lambda n: f"{at(n // 10 + 45):%Y%m%d%H%M%S}-{n % 10:02d}",
    "time": lambda n: f"{at(n, '2024-01-01 11:59:00'):%Hh%Mm%Ss}",
    "time with dots": lambda n: f"Shot {at(n, '2024-01-01 11:59:00'):%Y-%m-%d at %H.%M.%S}",
    "day first": lambda n: f"{at(n, '2024-01-31 09:59:00'):%d-%m-%Y_%H-%M-%S}",
    "minutes and seconds": lambda n: f"{n // 60:02d}m{n % 60:02d}s",
    "time with underscores": lambda n: f"{at(n, '2024-01-01 11:59:00'):%H_%M_%S}",
    "short year": lambda n: f"{at(n):%y%m%d_%H%M%S}",
    "milliseconds, seldom": lambda n: f"{at(5.013 * n):%Y%m%d_%H%M%S_%f}"[:-3],
    "milliseconds in the time": lambda n: f"{at(0.7 * n):%Y%m%d_%H%M%S%f}"[:-3],
    "milliseconds and no date": lambda n: f"{at(n / 10, '2024-01-01 11:59:55'):%H%M%S_%f}"[:-3],
    "no seconds": lambda n: f"{at(300 * n):%Y-%m-%d_%H-%M}",
    "time from the start": lambda n: f"frame0-{n // 80:02d}-{n * 0.75 % 60:05.2f}",
    "every minute": lambda n: f"{at(60 * n, '2024-01-01 10:00:00'):%H-%M-%S}",
}
UNORDERED = {
    "past midnight": lambda n: f"{at(n):%H-%M-%S}",
    "past noon": lambda n: f"{at(n, '2024-01-01 12:59:00'):%Y-%m-%d %I-%M-%S %p}",
    "videos or minutes": lambda n: f"{n // 60:02d}_{n % 60:02d}",
    "unpadded time": lambda n: f"9-{n // 60}-{n % 60}",
    "hexadecimal": lambda n: f"{n:04x}",
    "left and right": lambda n: f"{n // 2}_{['left', 'right'][n % 2]}",
    "random number first": lambda n: f"{n * n * 7919 % 100003}_{n}",
}


@pytest.mark.parametrize("style", NAMES)
def test_frames_are_ordered_however_they_are_named(style):
    names = [f"{NAMES[style](number)}.jpg" for number in range(130)]
    assert [*sequences(random.Random(0).sample(names, len(names))).values()] == [names]


@pytest.mark.parametrize("style", UNORDERED)
def test_names_that_give_no_order_are_refused(style):
    with pytest.raises(UnorderedError):
        sequences(f"{UNORDERED[style](number)}.jpg" for number in range(130))


@pytest.mark.parametrize(
    "name", ["take{v}.{n:04d}", "20240101_12{v}500_{n:03d}", "01_001{v}_{n:02d}"]
)
def test_a_counter_after_a_number_is_no_fraction_and_no_clock(name):
    videos = [[f"{name.format(v=v, n=n)}.png" for n in range(20)] for v in range(3)]
    assert [*sequences(name for video in videos for name in video).values()] == videos


@pytest.mark.parametrize("name", ["{}_a.png", "a.mp4"])
def test_many_pictures_that_cannot_be_read_as_a_video_may_be_a_recording(tmp_path, name):
    numbered_folder(tmp_path, 9, "{}_b.png")
    for number in range(9):
        write(tmp_path / name.format(number))
    found = find_videos(tmp_path)
    assert tmp_path not in found.videos
    assert {*passed(found).values()} == {True}


@pytest.mark.parametrize("style", ["%Y%m%d_%H%M%S", "cam2 %Y-%m-%d %H.%M", "%H-%M-%S", "%s"])
@pytest.mark.parametrize("step_s", [5, 60, 3600])
def test_snapshots_far_apart_are_no_video(tmp_path, style, step_s):
    if step_s < 60 and not style.lower().endswith("%s"):
        step_s = 120
    for number in range(12):
        write(tmp_path / "snap" / f"{at(number * step_s, '2024-01-01 06:00:30'):{style}}.jpg")
    found = find_videos(tmp_path)
    assert bool(found.videos) == (step_s == 5) != bool(found.passed)
    assert all("snapshots" in own.reason and not own.may_be_recording for own in found.passed)
    assert find_videos(tmp_path / "snap").videos  # The user has named them.
