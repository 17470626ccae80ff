"""Feature files with their crops, streams and rows laid out as extractors do it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from samples import noise, save, write

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.features.layout import FeatureLayout
from clean_anomaly.features.precomputed import load_alone, load_features
from clean_anomaly.features.resources import Resources

FOLDER = Path("features")


@pytest.fixture
def load(cache):
    def run(frames, split="test", **options):
        videos = [Video(name, Path(f"{name}.mp4"), False, split, n) for name, n in frames.items()]
        folders = [FeatureFolder.scan(FOLDER, listed=videos)]
        return load_features(videos, folders, Resources(cache), **options)

    return run


def crops_of(item):
    return np.stack([*item.features.each_crop()])


@pytest.mark.parametrize("rows", [[9, 9], [5, 10, 30], [10, 3], [40]])
@pytest.mark.parametrize("crops", [1, 10])
@pytest.mark.parametrize("is_first", [False, True])
def test_crops_are_told_from_rows(load, cache, rows, crops, is_first):
    arrays = {f"v{n}": noise(crops, count, 4, seed=n) for n, count in enumerate(rows)}
    for name, array in arrays.items():
        save(FOLDER / f"{name}.npy", array if is_first else array.swapaxes(0, 1))
    loaded = load(dict.fromkeys(arrays), pooled=False)
    layout, folders = FeatureLayout.of(loaded), [FeatureFolder.scan(FOLDER)]
    for item, array in zip(loaded, arrays.values(), strict=True):
        np.testing.assert_array_equal(crops_of(item), array)
        alone = load_alone(item.video, folders, cache, None, layout=layout)
        np.testing.assert_array_equal(crops_of(alone), array)


def test_axes_that_nothing_tells_apart_need_the_setting(load):
    save(FOLDER / "a.npy", array := noise(10, 5, 4))
    with pytest.raises(InputError, match=r"\(10, 5, 4\).*dataset\.crops_first"):
        load({"a": None})
    for item in (*load({"a": None}, crops_first=True), *load({"a": 80})):
        np.testing.assert_array_equal(crops_of(item), array)


@pytest.mark.parametrize("shape", [(1, 12, 8), (12, 8, 1, 1, 1), (1, 12, 1, 8)])
def test_axes_of_length_one_are_dropped(load, shape):
    save(FOLDER / "a.npy", noise(12, 8).reshape(shape))
    np.testing.assert_array_equal(load({"a": 192})[0].features.read(), noise(12, 8))


SAVERS = {
    "a.npz": lambda file, rows: np.savez(file, rows),
    "a.mp4.npz": lambda file, rows: np.savez_compressed(file, feats=rows, fps=25, times=rows[:, 0]),
    "a.pt": lambda file, rows: torch.save(torch.tensor(rows, requires_grad=True), file),
    "a.pth": lambda file, rows: torch.save({"name": "a", "features": torch.tensor(rows)}, file),
    "a_i3d.pt": lambda file, rows: torch.save([*torch.tensor(rows).bfloat16()], file),
}


@pytest.mark.parametrize("name", SAVERS)
def test_archives_and_tensors_are_read(load, name):
    SAVERS[name](write(FOLDER / name), noise(5, 8))
    np.testing.assert_allclose(load({"a": 80})[0].features.read(), noise(5, 8), atol=4e-3)


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_feature_file_runs_no_code(load):
    torch.save(Bomb(), write(FOLDER / "a.pt"))
    np.savez(FOLDER / "b.npz", np.array([Bomb()]))
    np.savez(FOLDER / "c.npz", one=noise(5, 8), two=noise(5, 8))
    with pytest.raises(InputError, match=r"(?s)more than tensors.*not an array.*holds one, two"):
        load(dict.fromkeys("abc", 80))
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["{}_videomae", "{}_CLIP-ViT-B_32", "{}/video_emb", "{}.mp4_rgb"])
def test_an_ending_that_the_files_share_is_no_part_of_their_names(load, name):
    for value, video in enumerate(["gate", "gate_2", "yard"]):
        save(FOLDER / f"{name.format(video)}.npy", np.full((2, 3), value))
    loaded = load(dict.fromkeys(["gate", "gate_2", "yard"], 32))
    assert [item.features.read().max() for item in loaded] == [0, 1, 2]


def test_a_missing_video_takes_no_other_s_file_and_the_message_shows_what_is_there(load):
    for name in ("gate_night", "traffic", "traffic_flow"):
        save(FOLDER / f"{name}.npy", noise(2, 3))
    write(FOLDER / "gate.h5")
    frames = dict.fromkeys(["gate", "traffic", "traffic_flow"], 32)
    with pytest.raises(InputError, match=r"Expected gate\.npy.*gate_night\.npy.*gate\.h5"):
        load(frames)
    assert [item.features.width for item in load(frames, skip_missing=True)] == [3, 3]


def test_streams_are_joined_and_one_that_ends_early_keeps_its_last_row(load, caplog):
    rgb, audio = noise(60, 4), noise(56, 2)
    save(FOLDER / "a_audio.npy", audio)
    save(FOLDER / "a_rgb.npy", rgb)
    (item,) = load({"a": 960})
    expected = np.hstack([rgb, audio[np.minimum(np.arange(60), 55)]])
    np.testing.assert_array_equal(item.features.read(), expected)
    np.testing.assert_array_equal(item.features.cut(58, 60).read(), expected[58:])
    assert "a_audio.npy has 56 segments" in caplog.text
    save(FOLDER / "a_audio.npy", audio[:40])
    with pytest.raises(InputError, match="cannot be joined"):
        load({"a": 960})


def test_a_training_video_with_too_many_rows_is_trained_on_but_not_tested(load, caplog):
    for name, rows in {"a": 20, "b": 21, "c": 24}.items():
        save(FOLDER / f"{name}.npy", noise(rows, 2))
    frames = {"a": 320, "b": 336, "c": 320}
    assert [(v.features.rows, v.frames) for v in load(frames, "train")][2] == (24, 320)
    assert "c.npy has 24 segments" in caplog.text
    with pytest.raises(InputError, match=r"c\.npy has 24 segments"):
        load(frames)


FAULTS = {
    "not finite": lambda: save(FOLDER / "c_rgb.npy", np.full((5, 2), np.nan)),
    "cut off": lambda: write(FOLDER / "c_rgb.npy"),
    "too wide": lambda: save(FOLDER / "c_rgb.npy", noise(5, 3)),
    "too long": lambda: save(FOLDER / "c_rgb.npy", noise(50, 2)),
    "other crops": lambda: save(FOLDER / "c_rgb.npy", noise(5, 2, 2)),
    "a stream less": lambda: (FOLDER / "c_rgb.npy").unlink(),
    "twice": lambda: save(FOLDER / "c_i3d_rgb.npy", noise(5, 2)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_skip_covers_each_fault_of_a_video_s_features(load, caplog, fault):
    for name in (f"{video}_{stream}.npy" for video in "abc" for stream in ("rgb", "flow")):
        save(FOLDER / name, noise(5, 2))
    FAULTS[fault]()
    with pytest.raises(InputError, match=r"dataset\.missing=skip"):
        load(dict.fromkeys("abc", 80))
    assert [v.video.name for v in load(dict.fromkeys("abc", 80), skip_missing=True)] == ["a", "b"]
    assert "It is skipped" in caplog.text


def test_other_frames_a_row_are_proposed_and_not_skipped(load):
    frames = {f"v{rows}": 64 * rows + 20 for rows in (20, 24, 30)}
    for name, count in frames.items():
        save(FOLDER / f"{name}.npy", noise(count // 64, 2))
    with pytest.raises(InputError, match="frames_per_row=64"):
        load(frames, skip_missing=True)
    assert load(frames, frames_per_row=64)[0].edges[[1, -2, -1]].tolist() == [64, 1216, 1300]
