"""`folder`, `manifest` and the hold-out."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import numbered_folder, write

from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.splits import with_splits
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.errors import InputError

MANIFEST = """path,label,split,group,frames,intervals
cam/007.mp4,0,train,a,120,
cam/é 1.5.MOV,1,test,b,500,60-180 400-450
"""


def test_a_manifest_gives_every_field(tmp_path):
    assert read_manifest(write(tmp_path / "m.csv", MANIFEST)).videos == [
        Video("007", tmp_path / "cam/007.mp4", False, "train", 120, (), "a"),
        Video("é 1.5", tmp_path / "cam/é 1.5.MOV", True, "test", 500, ((60, 180), (400, 450)), "b"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        MANIFEST.replace(",", ";"),
        MANIFEST.replace(",", "\t"),
        MANIFEST.replace(",", " , "),
        MANIFEST.replace("/", "\\"),
        MANIFEST.replace("\n", ",note\n\n,,,\n"),
        "Our footage, 2024\n\n" + MANIFEST,
        MANIFEST.replace("path,label", "Path,LABEL").replace("test", "Test"),
        MANIFEST.replace(",0,", ",Normal,").replace(",1,", ",1.0,").replace("120", "120.0"),
        MANIFEST.replace("60-180 400-450", '"60 - 180, 400-450"'),
        MANIFEST.replace("60-180 400-450", '"60-180\n400-450"'),
        MANIFEST.replace(",1,", ",1.00E+00,").replace("120", "1.200000e+02"),
    ],
)
def test_a_manifest_as_people_save_it_reads_the_same(tmp_path, text):
    clean = read_manifest(write(tmp_path / "clean.csv", MANIFEST))
    assert read_manifest(write(tmp_path / "saved.csv", text)).videos == clean.videos


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",1,", ",maybe,", "line 3: 'maybe' is not a label"),
        (",test,", ",,", "line 3: '' is not a split"),
        (",b,", ",a,", "line 3: the group 'a' is in two splits"),
        ("500", "2.000", "line 3: '2.000' is not a frame number"),
        ("500", "1.23E+05", "line 3: .* is not a frame number"),
        ("60-180", "180-60", "line 3: an interval must start"),
        ("60-180", "2.5-7.5", "line 3: .* is not a list of intervals"),
        ("60-180 ", "60-180,", "line 3: there are more cells than columns"),
        ("120,", "120,1-2", "line 2: a normal video has anomalous intervals"),
        ("é 1.5.MOV", "007.avi", "007 more than once"),
        ("label", "class", "no header with the columns path and label"),
        (",a,", ',"a,', "line 2: a quote is not closed"),
    ],
)
def test_a_faulty_manifest_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_manifest(write(tmp_path / "m.csv", MANIFEST.replace(old, new)))


def test_a_manifest_in_another_encoding_is_named(tmp_path):
    (tmp_path / "m.csv").write_text(MANIFEST, encoding="cp1252")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_manifest(tmp_path / "m.csv")


def test_folder_names_keep_only_the_folders_that_they_need(tmp_path):
    for file in (
        *("train/normal/1.mp4", "train/normal/1.jpg", "train/normal/._2.mp4"),
        *("train/Anomalous/1.AVI", "train/Anomalous/day/solo.mkv"),
        *("test/normal/1.mp4", "test/anomalous/Thumbs.db"),
    ):
        write(tmp_path / file)
    numbered_folder(tmp_path / "test/anomalous/stills", 8)
    (tmp_path / "test/normal/loop").symlink_to(tmp_path / "test/normal")
    write(tmp_path / "frame_counts.csv", "video,frames\nsolo.mkv,9\ntest/normal/1,7\n")
    assert [(v.name, v.anomalous, v.split, v.frames) for v in read_folder(tmp_path).videos] == [
        ("train/normal/1", False, "train", None),
        ("Anomalous/1", True, "train", None),
        ("solo", True, "train", 9),
        ("test/normal/1", False, "test", 7),
        ("stills", True, "test", None),
    ]


def test_class_folders_on_two_levels_are_refused(tmp_path):
    write(tmp_path / "normal/a.mp4")
    write(tmp_path / "test/normal/b.mp4")
    with pytest.raises(InputError, match="both directly and under"):
        read_folder(tmp_path)


def test_the_hold_out_takes_its_share_of_each_class_in_any_order():
    videos = [Video(str(n), Path(), n < 10) for n in range(50)]
    test = {
        video
        for video in with_splits(VideoDataset(videos, Path()), 0.2, 0).videos
        if video.split == "test"
    }
    assert sorted(video.anomalous for video in test) == [False] * 8 + [True] * 2
    assert test == {
        video
        for video in with_splits(VideoDataset(videos[::-1], Path()), 0.2, 0).videos
        if video.split == "test"
    }
    assert {video.split for video in with_splits(VideoDataset(videos, Path()), 0, 0).videos} == {
        "train"
    }


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcdef"))), st.floats(0, 0.99))
def test_the_hold_out_keeps_groups_whole_and_both_classes_in_training(entries, fraction):
    videos = [Video(str(n), Path(), label, group=group) for n, (label, group) in enumerate(entries)]
    split = with_splits(VideoDataset(videos, Path()), fraction, 0).videos
    assert len({(v.group, v.split) for v in split}) == len({v.group for v in split})
    assert {v.anomalous for v in split if v.split == "train"} == {v.anomalous for v in split}
