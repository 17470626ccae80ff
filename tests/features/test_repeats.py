"""Exact and near copies."""

import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest
from samples import noise, save
from scenes import render, write_film

from clean_anomaly.data.video import Video
from clean_anomaly.features.files import Features, open_array
from clean_anomaly.features.near_copies import match_thumbnails
from clean_anomaly.features.repeats import Repeat, copy_groups, find_repeats, repeat_notice
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.media.decode import open_frames


@cache
def clip(seed, frames):
    """Three figures cross the view of one fixed camera, at 25 frames a second."""
    ways = np.random.default_rng(seed).uniform([0, 0, -1, -1], [130, 90, 1, 1], (3, 4))
    return [*render(frames, [(30, lambda t, way=way: way[:2] + t * way[2:]) for way in ways])]


def thumbnails(images, fps=25):
    chosen = [images[int(n)] for n in np.arange(0, len(images), fps / 5)]
    return np.stack(
        [cv2.resize(np.float32(i), (16, 12), interpolation=cv2.INTER_AREA) for i in chosen]
    )


def pairs(videos):
    every = range(len(videos))
    return {(m.video, m.other) for m in match_thumbnails(videos, every, every) if m.video < m.other}


def segmented(folder, rows, test=()):
    videos = []
    for name, array in rows.items():
        part = open_array([file := save(folder / f"{name}.npy", array)], folder)
        video = Video(name, file, False, "test" if name in test else "train")
        videos.append(SegmentedVideo(video, Features((part,), part.rows), np.arange(part.rows + 1)))
    return videos


@pytest.mark.parametrize("frames", [50, 150])
@pytest.mark.parametrize("change", ["encoded", "brightened", "trimmed", "slower rate"])
def test_a_copy_is_found_among_other_clips_of_its_camera(tmp_path, frames, change):
    images, fps = clip(0, frames), 25
    if change == "encoded":
        small = [np.dstack([cv2.resize(image, (96, 72))] * 3) for image in images]
        images = [i[..., 0] for i in open_frames(write_film(tmp_path / "v.mp4", small)).images]
    elif change == "brightened":
        images = [cv2.convertScaleAbs(image, alpha=0.8, beta=50) for image in images]
    elif change == "trimmed":
        images = images[frames // 12 : -3]
    else:
        images, fps = images[::2], 12.5
    originals = [thumbnails(clip(seed, frames)) for seed in range(8)]
    assert pairs([*originals, thumbnails(images, fps)]) == {(0, 8)}


def test_a_long_video_s_copy_is_found_at_another_spacing():
    rng = np.random.default_rng(0)
    first, second = (100 * noise(12, 16) + rng.normal(0, 1, (1040, 12, 16)).cumsum(0) for _ in "ab")
    parts = [(first, 16), (second, 16), (first[40:], 8)]
    assert pairs([rows.reshape(-1, each, 12, 16).mean(1) for rows, each in parts]) == {(0, 2)}


def test_an_empty_room_a_change_of_light_and_a_moment_are_no_copies():
    room, flicker = 200 * noise(12, 16), noise(20, 12, 16, seed=1)
    dusk = np.linspace(1, 0.4, 20)[:, None, None] * room
    moment = thumbnails(clip(0, 50))[:1]
    assert not pairs([room + flicker, room + flicker, dusk, 0.9 * dusk, moment, moment, 0 * dusk])


def test_copies_of_copies_are_one_group_whatever_their_split(tmp_path):
    scene = 10 * noise(1, 24)
    rows = {name: scene + noise(40, 24, seed=seed) for seed, name in enumerate("abc")}
    rows |= {"near_a": rows["a"] + noise(40, 24, seed=9) / 10, "same_a": rows["a"]}
    rows |= {
        "still": scene.repeat(40, 0),
        "same_still": scene.repeat(40, 0),
        "d": scene.repeat(9, 0),
    }
    videos = segmented(tmp_path, rows, test=["near_a", "b", "same_still"])
    assert copy_groups(videos) == [[0, 3, 4], [5, 6]]
    assert [(r.test, r.train) for r in find_repeats(videos)] == [
        ("near_a", "a"),
        ("same_still", "still"),
    ]
    assert copy_groups(videos[:1]) == copy_groups([]) == []


def test_long_features_are_compared_in_blocks(tmp_path):
    rows = 5 + noise(300, 64).repeat(1000, axis=0)
    videos = segmented(tmp_path, {"long": rows, "sparse": rows[::100], "reversed": rows[::-100]})
    tracemalloc.start()
    groups, (_, peak) = copy_groups(videos), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert groups == [[0, 1]]
    assert peak < rows.nbytes / 3


def test_a_notice_names_at_most_five_pairs():
    notice = repeat_notice([Repeat(f"test{n}", f"train{n}", None) for n in range(7)])
    assert notice.startswith("7 test videos repeat")
    assert (notice.count(" repeats "), notice.count("\n"), "2 more" in notice) == (5, 1, True)
    assert repeat_notice([]) == ""
