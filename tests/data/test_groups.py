"""Groups from folders and from a manifest."""

import pytest
from samples import noise, save, write

from clean_anomaly import VideoDataModule
from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.splits import with_splits
from clean_anomaly.errors import InputError


def dataset(root, folders):
    for folder in folders:
        for clip in range(3):
            write(root / folder / f"clip{clip}.mp4")
    return read_folder(root)


@pytest.mark.parametrize(
    "expected",
    [
        {"normal": None, "anomalous/Fighting": None, "anomalous/Arson": None},
        {"normal/all": None, "anomalous/all": None},
        {"normal/all/mp4": None, "anomalous/all/mp4": None},
        {"normal/cam1": "cam1", "normal/cam2": "cam2", "anomalous/Cam1": "cam1"},
        {"normal": None, "normal/a": "a", "normal/a/late": "a", "anomalous/Arson": None},
        {"normal/all/a": "a", "normal/all/b": "b", "anomalous/a/late": "a", "anomalous": None},
        {"normal": None, "normal/a": "a", "anomalous/Arson/a": "a", "anomalous/Arson/c": "c"},
        {"train/normal/a": "train/a", "train/normal": None, "train/anomalous/a": "train/a"}
        | {"test/normal/a": "test/a", "test/normal/b": "test/b"},
    ],
)
def test_folders_name_groups(tmp_path, expected):
    videos = dataset(tmp_path, expected).videos
    assert {v.path.parent.relative_to(tmp_path).as_posix(): v.group for v in videos} == expected


def test_a_camera_s_folders_stay_on_one_side_of_a_hold_out(tmp_path):
    folders = [f"{label}/cam{n}" for label in ("normal", "anomalous") for n in range(5)]
    videos = with_splits(dataset(tmp_path, folders), 0.2, 0).videos
    sides = {(video.path.parent.name, video.split) for video in videos}
    assert sorted(split for _, split in sides) == ["test", *["train"] * 4]


def test_a_manifest_s_groups_ignore_letter_case(tmp_path):
    text = "path,label,group,split\na.mp4,0,Gate,train\nb.mp4,1,gate,train\nc.mp4,1,,test\n"
    first, second, third = read_manifest(write(tmp_path / "m.csv", text)).videos
    assert first.group == second.group != third.group
    with pytest.raises(InputError, match="line 3: the group 'gate' is in two splits"):
        read_manifest(write(tmp_path / "m.csv", text.replace("gate,train", "gate,test")))


@pytest.mark.parametrize("endings", [("1", "2", "3"), ("slow", "fast")])
def test_pooled_files_that_may_be_one_video_stay_on_one_side(tmp_path, endings):
    names = [
        f"{['normal', 'anomalous'][n % 2]}/v{n}_{end}.npy" for n in range(12) for end in endings
    ]
    for seed, name in enumerate(names):
        save(tmp_path / name, noise(8, 6, seed=seed))
    data = VideoDataModule(tmp_path, dataset={"holdout": 0.4}).load()
    train, test = ({v.video.name.split("_")[0] for v in data.videos[s]} for s in ("train", "test"))
    assert (train & test, len(train | test), bool(test)) == (set(), 12, True)


def test_the_groups_of_numbered_files_do_not_depend_on_where_the_dataset_lies(tmp_path):
    found = []
    for root in (tmp_path / "here", tmp_path / "there"):
        for number in range(24):
            label = "anomalous" if number < 12 else "normal"
            save(root / label / f"cam{number // 3}_{number % 3}.npy", noise(32, 2))
        found.append([video.group for video in read_folder(root).videos])
    assert found[0] == found[1]
    assert len({*found[0]}) == 8
