"""Class folders, columns and intervals as users name and type them."""

import zipfile

import pytest
from samples import encoded, noise, numbered_folder, numbered_video, save, write

from clean_anomaly import VideoDataModule
from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.datasets.shanghaitech import read_shanghaitech
from clean_anomaly.errors import InputError


def tree(root, *folders):
    for number, folder in enumerate(folders):
        write(root / folder / f"v{number}.mp4")
    return root


def manifest(folder, text, **options):
    return read_manifest(write(folder / "m.csv", text), **options).videos


def test_folders_take_the_words_of_manifests(tmp_path):
    tree(tmp_path, "Training/0", "Training/Abnormal", "valid/no", "testing/Anomaly")
    found = [(video.split, video.anomalous) for video in read_folder(tmp_path).videos]
    assert found == [("train", False), ("train", True), ("val", False), ("test", True)]


@pytest.mark.parametrize("anomalous", [["fight", "Arson"], "*"])
def test_a_setting_names_other_class_folders(tmp_path, anomalous):
    tree(tmp_path, "train/NonFight", "train/Arson", "train/Fight/hall", "val/Fight")
    with pytest.raises(InputError, match=r"train/NonFight, .*val/Fight\. .*dataset\.normal="):
        read_folder(tmp_path)
    videos = read_folder(tmp_path, "NonFight", anomalous).videos
    assert [(v.split, v.anomalous, v.kind, v.group) for v in videos] == [
        ("train", False, None, None),
        ("train", True, "Arson", None),
        ("train", True, "Fight", "train/hall"),
        ("val", True, "Fight", None),
    ]


def test_an_unknown_folder_is_refused_if_it_may_be_the_missing_class_and_else_named(
    tmp_path, caplog
):
    with pytest.raises(InputError, match=r"no known class folder: .*Fighting"):
        read_folder(tree(tmp_path, "normal", "Fighting"))
    assert len(read_folder(tmp_path, anomalous=[]).videos) == 1
    assert len(read_folder(tree(tmp_path, "anomalous")).videos) == 2
    assert caplog.text.count("Fighting/v1.mp4") == 2


def test_a_published_dataset_names_what_it_does_not_list(tmp_path, caplog):
    write(tmp_path / "SH_Train.txt", "01_001")
    write(tmp_path / "SH_Test.txt", "01_002")
    for name in ("01_001.avi", "01_003.avi", "SH_Test (1).txt", "i3d/01_001.npy"):
        write(tmp_path / name)
    read_shanghaitech(tmp_path, tmp_path, tmp_path / "i3d")
    passed = caplog.text[caplog.text.index("Passed over") :]
    assert [name in passed for name in ("01_003", "Test (1)", "01_001")] == [True, True, False]


def test_a_manifest_takes_the_user_s_own_labels(tmp_path):
    videos = manifest(tmp_path, "path,label\na,calm\nb,Fight", normal="Calm", anomalous="*")
    assert [video.anomalous for video in videos] == [False, True]


@pytest.mark.parametrize("name", ["split (train/test)", "Split:", "splits", "SPLIT [train, test]"])
def test_a_column_with_a_remark_is_used(tmp_path, name):
    assert manifest(tmp_path, f"path;label (0/1);{name}\na;0;test")[0].split == "test"


@pytest.mark.parametrize(
    ("name", "like"),
    [("spilt", "split"), ("data_split", "split"), ("intervals (s)", "intervals"), ("subset", "")],
)
def test_any_other_column_is_named(tmp_path, caplog, name, like):
    (video,) = manifest(tmp_path, f"path,label,{name}\na,1,2-5")
    assert (video.split, video.intervals) == (None, ())
    assert f"{name!r} (number 3) is not read" in caplog.text
    assert not like or f"If it is {like}" in caplog.text


@pytest.mark.parametrize("column", ["class", "group", "note", ""])
@pytest.mark.parametrize("cells", ["10-20,50-70", "0:01-0:02,0:04-0:05,"])
def test_an_interval_that_has_slipped_into_the_next_column_is_refused(tmp_path, column, cells):
    with pytest.raises(InputError, match=r"line 3: '.*' is an interval"):
        manifest(tmp_path, f"path,label,intervals,{column}\na,0,,\nb,1,{cells}")


@pytest.mark.parametrize(
    ("text", "intervals"),
    [
        ("0:02-0:05", ((20, 50),)),
        ("00:00:00.5 - 00:00:01; 2s to 2.5 s", ((5, 10), (20, 25))),
        ("3-9 0:06-0:08", ((3, 9), (60, 75))),
    ],
)
def test_times_become_the_video_s_own_frames(tmp_path, text, intervals):
    encoded(tmp_path / "a.ts", "mpegts", frames=75, fps=10, first=300)
    assert manifest(tmp_path, f"path,label,intervals\na.ts,1,{text}")[0].intervals == intervals


def test_times_without_a_video_file_go_by_a_rate_that_is_named(tmp_path, caplog):
    text = "path,label,intervals\na.mp4,1,1:00-1:00:00"
    assert manifest(tmp_path, text, fps=30)[0].intervals == ((1800, 108_000),)
    assert not caplog.text
    assert manifest(tmp_path, text)[0].intervals == ((1500, 90_000),)
    assert "at 25 frames a second" in caplog.text


@pytest.mark.parametrize("text", ["0:02-70", "2-5s", "0:02", "0:75-0:80", '"0:01,5-0:02,5"'])
def test_an_unclear_time_is_refused(tmp_path, text):
    numbered_video(tmp_path / "a.mp4", 5)
    with pytest.raises(InputError, match=r"line 2: .* is not a list of intervals"):
        manifest(tmp_path, f"path,label,intervals\na.mp4,1,{text}")


def test_a_workbook_is_told_to_be_saved_as_csv(tmp_path):
    with zipfile.ZipFile(tmp_path / "videos.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        read_manifest(tmp_path / "videos.xlsx")


def test_crops_that_a_manifest_puts_on_both_sides_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3: a__1\.npy and a__0\.npy in line 2"):
        manifest(tmp_path, "path,label,split\na__0.npy,0,train\na__1.npy,0,test")


def test_numbered_videos_of_one_length_are_not_taken_for_crops(tmp_path):
    rows = ["path,label"]
    for number in range(10):
        for name in (f"normal/n_{number}.npy", f"anomalous/{number}.npy", f"all/v_{number}.npy"):
            save(tmp_path / name, noise(32, 2))
        rows.append(f"all/v_{number}.npy,{number % 2}")
    assert len(read_folder(tmp_path).videos) == 20
    assert len(read_folder(tmp_path, join_files=True).videos) == 2
    assert len(manifest(tmp_path, "\n".join(rows))) == 10


@pytest.mark.parametrize("cells", ["1,,9-3", "0,,3-9", "1,,soon", "1,0,3-9"])
def test_skip_covers_a_row_whose_frames_or_intervals_are_wrong(tmp_path, caplog, cells):
    text = f"path,label,frames,intervals\na,0,,\nb,{cells}\nc,1,,3-9\nd,{cells}"
    with pytest.raises(InputError, match=r"(?s)line 3: .*line 5: .*dataset\.missing=skip"):
        manifest(tmp_path, text)
    assert [video.name for video in manifest(tmp_path, text, missing="skip")] == ["a", "c"]
    assert caplog.text.count("It is skipped") == 2


def test_a_recorder_s_folder_is_taken_as_it_is_if_all_of_it_is_normal(tmp_path):
    tree(tmp_path, "", "2026-12-30/08", "2026-12-31/08")
    with pytest.raises(InputError, match=r"If all your videos are normal, add 'dataset.normal=\*'"):
        read_folder(tmp_path)
    assert [video.anomalous for video in read_folder(tmp_path, "*").videos] == [False] * 3


def test_videos_without_a_rate_take_that_of_the_others(tmp_path):
    encoded(tmp_path / "a.mp4", "mp4", fps=10)
    encoded(tmp_path / "b.mjpeg", "mjpeg", "mjpeg", frames=30)
    numbered_folder(tmp_path / "c", 40)
    assert manifest(tmp_path, "path,label,intervals\na.mp4,0,\nb.mjpeg,0,\nc,1,1s-2s")[
        2
    ].intervals == ((10, 20),)
    data = VideoDataModule("m.csv", dataset={"holdout": 0}).load()
    assert [item.timeline.seconds[-1] for item in data.videos["train"]] == pytest.approx([2, 3, 4])
    assert data.fps == 10
