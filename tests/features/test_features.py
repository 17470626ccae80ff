"""Precomputed features in the forms that users bring, and their mapping to frames."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, numbered_video, save, write

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.features.precomputed import load_features
from clean_anomaly.features.resources import Resources
from clean_anomaly.features.segments import pooled_edges, segment_count, unpooled_edges


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "features"


@pytest.fixture
def load(tmp_path, folder, cache):
    def run(frames, places=(folder,), **options):
        videos = [
            Video(name, tmp_path / f"{name}.mp4", False, "test", count)
            for name, count in frames.items()
        ]
        return load_features(
            videos, [*map(FeatureFolder.scan, places)], Resources(cache), **options
        )

    return run


@pytest.mark.parametrize("file", ["a.1.npy", "a.1_i3d.npy", "Abuse/a.1.mp4.npy", "a.1.MP4.npy"])
@pytest.mark.parametrize("form", ["<f4", ">f4", "<f2", "<f8", "fortran"])
def test_arrays_load_under_each_published_name(load, folder, file, form):
    array = np.asfortranarray(noise(5, 8)) if form == "fortran" else noise(5, 8).astype(form)
    save(folder / file, array)
    write(folder / "._a.1.npy", "resource fork")
    np.testing.assert_array_equal(load({"a.1": 80})[0].features.read(), array)


@pytest.mark.parametrize("file", ["a.txt", "a_C.txt"])
def test_text_features_load_and_follow_edits(load, folder, file):
    write(folder / file, "\ufeff0.5 1.0 \r\n2.0 3.0 \r\n")
    assert load({"a": 32})[0].features.read().tolist() == [[0.5, 1], [2, 3]]
    write(folder / file, "4 5 \n")
    assert load({"a": 16})[0].features.read().tolist() == [[4, 5]]


def test_crops_in_one_file_equal_crops_in_many(load, folder):
    crops = noise(5, 10, 8)
    save(folder / "a_i3d.npy", crops)
    for crop in range(10):
        save(folder / f"b__{crop}.npy", crops[:, crop])
        save(folder / (f"c__{crop}.npy" if crop else "c.npy"), crops[:, crop])
    for item in load({"a": 80, "b": 80, "c": 80}):
        assert item.features.crops == 10
        np.testing.assert_array_equal(np.stack([*map(item.features.read, range(10))], 1), crops)


def test_a_video_named_like_a_crop_keeps_its_own_file(load, folder):
    for number in (1, 2):
        save(folder / f"cam__{number}.npy", np.full((2, 3), number))
    assert [item.features.read().max() for item in load({"cam__1": 32, "cam__2": 32})] == [1, 2]


def test_a_video_never_takes_the_features_of_its_namesake(load, folder):
    save(folder / "anomalous" / "1.npy", noise(2, 3))
    with pytest.raises(InputError, match="lacks 1 of 2 videos:\n  normal/1\n"):
        load({"normal/1": 32, "anomalous/1": 32})


def test_folders_are_joined_across_tails_and_crops(load, tmp_path):
    rgb, flow = noise(5, 10, 8), noise(4, 3)
    places = [save(tmp_path / "rgb/a.npy", rgb).parent, save(tmp_path / "flow/a.npy", flow).parent]
    (item,) = load({"a": 70}, places)
    np.testing.assert_array_equal(item.features.read(7), np.hstack([rgb[:4, 7], flow]))
    assert item.edges.tolist() == [0, 16, 32, 48, 70]


@pytest.mark.parametrize(
    ("rows", "frames", "edges"),
    [
        (4, 50, [0, 16, 32, 48, 50]),
        (3, 50, [0, 16, 32, 50]),
        (2, 50, [0, 16, 50]),
        (4, 48, [0, 16, 32, 48]),
    ],
)
def test_every_tail_maps_to_the_true_frames(load, folder, rows, frames, edges):
    save(folder / "a.npy", noise(rows, 8))
    (item,) = load({"a": frames})
    assert item.edges.tolist() == edges
    assert len(item.features.read()) == len(edges) - 1


@given(st.integers(1, 5000), st.integers(1, 64))
def test_edges_cover_every_frame_once(frames, rows):
    pooled, unpooled = pooled_edges(rows, frames), unpooled_edges(segment_count(frames), frames)
    for edges in (pooled, unpooled):
        assert (edges[0], edges[-1]) == (0, frames)
    assert np.ptp(np.diff(pooled)) <= 1
    assert set(np.diff(unpooled)) <= set(range(1, 17))


def test_pooled_rows_share_the_frames_evenly(load, folder):
    frames = {"a": 3200, "b": 64, "c": 992, "d": 512}
    for name in frames:
        save(folder / f"{name}.npy", noise(32, 8))
    assert [set(np.diff(item.edges)) for item in load(frames)] == [{100}, {2}, {31}, {16}]


def test_unpooled_features_without_counts_say_what_they_assume(load, folder, caplog):
    save(folder / "a.npy", noise(32, 8))
    save(folder / "b.npy", noise(7, 8))
    assert [item.frames for item in load({"a": None, "b": None})] == [512, 112]
    assert "counts as 16 frames" in caplog.text


def test_pooled_features_without_counts_stop(load, folder):
    for name in "ab":
        save(folder / f"{name}.npy", noise(32, 8))
    with pytest.raises(InputError, match=r"(?s)a\.npy looks pooled.*frame_counts\.csv"):
        load({"a": None, "b": None})
    assert load({"a": None, "b": None}, pooled=False)[0].frames == 512


def test_the_video_gives_the_frame_count(load, folder, tmp_path):
    save(folder / "a.npy", noise(2, 8))
    numbered_video(tmp_path / "a.mp4", 41)
    assert load({"a": None})[0].frames == 41


def spoil(array, value):
    array[3, 1] = value
    return array


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (noise(60, 8), "has 60 segments, but its 80 frames need about 5"),
        (noise(5, 9), "has 9 values a row, but most files have 8"),
        (noise(5, 2, 8), "has 2 crops, but most files have 1"),
        (noise(11, 32, 8), r"has the shape \(11, 32, 8\)"),
        (spoil(noise(5, 8), np.nan), "has NaN or infinite values in row 3"),
        (spoil(noise(5, 8), np.inf), "has NaN or infinite values in row 3"),
        (noise(0, 8), "holds no segments"),
        (np.array([{}]), "is truncated or not an array of numbers"),
        (np.array([["x"]]), "holds <U1 values"),
    ],
)
def test_all_bad_files_are_named_with_their_cause(load, folder, array, cause):
    for name in "abcde":
        save(folder / f"{name}.npy", array if name in "bd" else noise(5, 8))
    with pytest.raises(InputError, match=rf"(?s)b\.npy {cause}.*d\.npy {cause}.*[Rr]eplace"):
        load(dict.fromkeys("abcde", 80))


@pytest.mark.parametrize("size", [0, 20, 200])
def test_a_cut_off_file_is_named(load, folder, size):
    file = save(folder / "a.npy", noise(5, 8))
    file.write_bytes(file.read_bytes()[:size])
    with pytest.raises(InputError, match=r"a\.npy is truncated"):
        load({"a": 80})


@pytest.mark.parametrize("files", [("old/a.npy", "new/a.npy"), ("a.npy", "a_i3d.npy")])
def test_two_kinds_of_feature_in_one_folder_are_refused(load, folder, files):
    for file in files:
        save(folder / file, noise(5, 8))
    with pytest.raises(InputError, match="a has more than one feature file"):
        load({"a": 80})


def test_loading_keeps_no_features_in_memory(load, folder):
    for number in range(20):
        save(folder / f"{number}.npy", noise(100, 10, 256))
    tracemalloc.start()
    loaded = load({str(number): 1600 for number in range(20)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(loaded) == 20
    assert peak < (folder / "0.npy").stat().st_size
