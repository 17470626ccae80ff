"""Miniatures of the published datasets, in the layouts of their downloads."""

import hashlib
import shutil

import numpy as np
import pytest
from samples import noise, numbered_folder, numbered_video, save, write

from clean_anomaly.data.datasets import shanghaitech, ucf_crime
from clean_anomaly.data.datasets.download import Published
from clean_anomaly.data.datasets.shanghaitech import read_shanghaitech
from clean_anomaly.data.datasets.ucf_crime import read_ucf_crime
from clean_anomaly.data.datasets.xd_violence import read_xd_violence
from clean_anomaly.errors import InputError
from clean_anomaly.inference.model_file import load_model
from clean_anomaly.system.downloads import RemoteFile

UCF_LISTS = {
    "Anomaly_Train.txt": "Theft/Theft901_x264.mp4\nTraining_Normal/Normal_Videos901_x264.mp4\n",
    "Temporal_Anomaly_Annotation.txt": (
        "Theft902_x264.mp4  Theft  1  10  91  102  \n"
        "Normal_Videos_902_x264.mp4  Normal  -1  -1  -1  -1"
    ),
    "Train_Annotation.txt": "Theft/Theft901_x264.mp4 50\nx/Normal_Videos901_x264.mp4 60\n",
    "Test_Annotation.txt": "Theft902_x264.mp4 100 Theft\nNormal_Videos_902_x264.mp4 70 Normal\n",
}
UCF_VIDEOS = [
    ("Theft901_x264", True, "train", 50, ()),
    ("Normal_Videos901_x264", False, "train", 60, ()),
    ("Theft902_x264", True, "test", 100, ((0, 10), (90, 102))),
    ("Normal_Videos_902_x264", False, "test", 70, ()),
]


def described(dataset):
    return [(v.name, v.anomalous, v.split, v.frames, v.intervals) for v in dataset.videos]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def ucf(root):
    for name, text in UCF_LISTS.items():
        write(root / "splits" / name, text)
    return root


@pytest.fixture
def as_published(monkeypatch):
    """Let the miniatures' lists stand for the published ones."""
    for split in ("train", "test"):
        videos = [video for video in UCF_VIDEOS if video[2] == split]
        for name, rows in [
            (split, {video[0]: None for video in videos}),
            (f"{split} frames", {video[0]: video[3] for video in videos}),
            ("intervals", {video[0]: video[4] for video in videos}),
        ]:
            monkeypatch.setitem(ucf_crime.PUBLISHED, name, Published.of(rows))
    for split, names in (("train", ["90_001", "90_0001"]), ("test", ["90_002", "90_0002"])):
        monkeypatch.setitem(shanghaitech.PUBLISHED, split, Published.of(dict.fromkeys(names)))


@pytest.fixture
def source(tmp_path, server, monkeypatch):
    """Serve the UCF-Crime lists on loopback, in place of their remote sources."""
    served = tmp_path / "served"
    pins = [
        RemoteFile(
            f"{server}/{name}",
            hashlib.sha256(write(served / name, text).read_bytes()).hexdigest(),
        )
        for name, text in UCF_LISTS.items()
    ]
    monkeypatch.setattr(ucf_crime, "TRAIN_LIST", pins[0])
    monkeypatch.setattr(ucf_crime, "ANNOTATIONS", pins[1])
    monkeypatch.setattr(ucf_crime, "FRAME_COUNTS", pins[2:])
    return served


def test_ucf_crime_converts_intervals_and_finds_videos_in_any_archive(ucf, cache):
    video = write(ucf / "Anomaly-Videos-Part-4/Theft/Theft902_x264.mp4")
    dataset = read_ucf_crime(ucf, cache)
    assert described(dataset) == UCF_VIDEOS
    assert dataset.videos[2].path == video


def test_lists_saved_on_windows_read_the_same(root, cache):
    for name, text in UCF_LISTS.items():
        write(root / name, "\ufeff" + text.replace("\n", "\r\n\r\n").replace("/", "\\"))
    assert described(read_ucf_crime(root, cache)) == UCF_VIDEOS


def test_a_video_in_both_splits_is_refused(ucf, cache):
    write(ucf / "Anomaly_Test.txt", "Theft/Theft901_x264.mp4\n")
    with pytest.raises(InputError, match="line 1: Theft901_x264 is already in Anomaly_Train"):
        read_ucf_crime(ucf, cache)


def test_an_empty_list_is_refused(ucf, cache):
    write(ucf / "Anomaly_Test.txt", "\n")
    with pytest.raises(InputError, match=r"Anomaly_Test\.txt lists no videos"):
        read_ucf_crime(ucf, cache)


def test_lists_are_fetched_once_and_the_root_stays_untouched(root, cache, source):
    assert described(read_ucf_crime(root, cache)) == UCF_VIDEOS
    for file in source.iterdir():
        file.unlink()
    assert described(read_ucf_crime(root, cache)) == UCF_VIDEOS
    assert not any(root.iterdir())


def test_a_fetched_list_with_another_checksum_is_refused(root, cache, source):
    write(source / "Anomaly_Train.txt", "Theft/Theft903_x264.mp4\n")
    with pytest.raises(InputError, match=r"Anomaly_Train\.txt does not match its checksum"):
        read_ucf_crime(root, cache)
    assert not list(cache.rglob("Anomaly_Train.txt"))


def test_a_list_that_cannot_be_fetched_is_named(root, cache, source):
    (source / "Anomaly_Train.txt").unlink()
    with pytest.raises(InputError, match=r"has no Anomaly_Train\.txt.*Download it yourself"):
        read_ucf_crime(root, cache)


def test_counts_that_cannot_be_fetched_stay_unknown(root, cache, source):
    (source / "Train_Annotation.txt").unlink()
    assert [video.frames for video in read_ucf_crime(root, cache).videos] == [None, None, 100, 70]


@pytest.fixture
def experiment(ucf, tmp_path, as_published):
    for number, (name, *_) in enumerate(UCF_VIDEOS):
        save(tmp_path / f"i3d/Theft/{name}.mp4.npy", noise(32, 8, seed=number))
    return ["+experiment=ucf_crime", f"dataset.root={ucf}", "dataset.features=i3d"]


def test_a_ucf_crime_run_clips_a_late_interval_and_shows_the_paper(experiment, cli):
    run = cli(*experiment)
    assert (run.metrics["test_videos"], run.metrics["test_frames"]) == (2, 170)
    assert "paper: 0.7827" in run.output
    assert "published" not in run.output
    assert '"paper_frame_auc": 0.7827' in run.text("job.json")  # A sweep's table has it from there.


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Anomaly_Train.txt", "Theft903_x264.mp4\nNormal_Videos901_x264.mp4"),
        ("Anomaly_Test.txt", "Theft902_x264.mp4"),
        ("Temporal_Anomaly_Annotation.txt", "Theft902 Theft 1 9\nNormal_Videos_902_x264 N -1 -1"),
    ],
)
def test_a_list_of_one_s_own_is_used_and_named_and_gets_no_paper_s_figure(
    experiment, ucf, cli, name, text
):
    write(ucf / "frame_counts.csv", "video,frames\nTheft903_x264,50\nTheft902,100")
    for video in ("Theft903_x264", "Theft902"):
        save(ucf.parent / f"i3d/{video}.npy", noise(32, 8, seed=len(video)))
    own = write(ucf / name, text)
    run = cli(*experiment)
    assert f"{own} is not the published list" in run.output
    assert f"not the published ones: {name}" in run.text("report.html")
    outputs = [run.output, run.text("job.json")]
    own.unlink()  # The model remembers.
    outputs.append(cli(*experiment, "task=evaluate", f"checkpoint={run.folder}/model.ckpt").output)
    assert not any(figure in "".join(outputs) for figure in ("paper: ", "paper_frame_auc"))


def test_a_published_list_is_known_in_any_order_or_spelling(ucf, cache, as_published):
    write(ucf / "Anomaly_Train.txt", "\ufeffList\r\nnormal_videos901_x264\r\n\r\nTHEFT901_x264.MP4")
    assert read_ucf_crime(ucf, cache).changed_lists == ()


@pytest.mark.parametrize("corrupt", ["", "Theft/Theft901_x264.mp4\n"])
def test_the_corrupt_list_of_the_official_zip_gives_way(
    root, cache, source, as_published, caplog, corrupt
):
    write(root / "UCF_Crimes/Anomaly_Detection_splits/Anomaly_Train.txt", corrupt)
    dataset = read_ucf_crime(root, cache)
    assert (described(dataset), dataset.changed_lists) == (UCF_VIDEOS, ())
    assert "corrected list is used" in caplog.text
    shutil.move(source / "Anomaly_Train.txt", write(root / "UCF_Crimes/z/z/Anomaly_Train.txt"))
    shutil.rmtree(cache)
    assert described(read_ucf_crime(root, cache)) == UCF_VIDEOS


def test_without_a_network_the_zip_s_list_is_used_and_named(ucf, cache, as_published, caplog):
    (ucf / "splits/Anomaly_Train.txt").unlink()
    cut = write(ucf / "Anomaly_Detection_splits/Anomaly_Train.txt", "Theft/Theft901_x264.mp4")
    assert cut in read_ucf_crime(ucf, cache).changed_lists
    assert "has 1 videos where that has 2" in caplog.text


@pytest.fixture
def shanghai(tmp_path):
    root = tmp_path / "data" / "shanghaitech"
    write(root / "SH_Train.txt", "90_001\n90_0001")
    write(root / "SH_Test.txt", "90_002\n90_0002")
    write(root / "frame_counts.csv", "video,frames\n90_002,40\n")
    save(root / "testing/test_frame_mask/90_0002.npy", np.uint8([1, 1, 0, 0, 0, 1] * 2))
    for number, name in enumerate(["90_001", "90_0001", "90_002", "90_0002"]):
        save(tmp_path / f"rtfm/{name}_i3d.npy", noise(4 - number, 10, 8, seed=number))
    return root


def test_shanghaitech_draws_on_both_folders(shanghai, cache):
    video = write(shanghai / "training/videos/90_002.avi")
    frames = write(shanghai / "testing/frames/90_0001/000.jpg").parent
    dataset = read_shanghaitech(shanghai, cache)
    assert described(dataset) == [
        ("90_001", False, "train", None, ()),
        ("90_0001", True, "train", None, ()),
        ("90_002", False, "test", 40, ()),
        ("90_0002", True, "test", 12, ((0, 2), (5, 8), (11, 12))),
    ]
    assert [entry.path for entry in dataset.videos[1:3]] == [frames, video]


def test_the_shanghai_experiment_finds_its_root_in_the_environment(
    shanghai, as_published, monkeypatch, cli
):
    monkeypatch.setenv("CLEAN_ANOMALY_DATA", str(shanghai.parent))
    run = cli("+experiment=shanghai", "dataset.features=rtfm", "loss=no_distance")
    assert (run.metrics["test_videos"], run.metrics["test_frames"]) == (2, 52)
    assert "paper: 0.8337" in run.output
    assert "FaissClusterer" in run.text(".hydra/config.yaml")
    write(shanghai / "SH_Test.txt", "90_0002")
    output = cli("+experiment=shanghai", "dataset.features=rtfm").output
    assert ("paper:" in output, "SH_Test.txt is not the published list" in output) == (False, True)


def test_the_paper_s_backbone_does_not_run_without_its_weights(shanghai, refusal, monkeypatch):
    monkeypatch.setenv("CLEAN_ANOMALY_DATA", str(shanghai.parent))
    assert "lacks 4 of 4 videos" in refusal("+experiment=shanghai")
    numbered_video(shanghai / "90_001.avi", 16)
    assert "set backbone.c3d.weights" in refusal("+experiment=shanghai", "dataset.missing=skip")


def test_a_mask_without_an_anomalous_frame_is_refused(shanghai, refusal):
    save(shanghai / "testing/test_frame_mask/90_0002.npy", np.zeros(12))
    message = refusal("+experiment=shanghai", "dataset.features=rtfm")
    assert "90_0002 is an anomalous test video, but has no anomalous frame" in message
    assert "test_frame_mask" in message


XD_VIDEOS = [
    ("A.Film.2001__#00-01_label_A", False, "test", None, ()),
    ("A.Film.2001__#00-02_label_B1-0-0", True, "test", None, ((0, 20), (30, 40))),
    ("v=abc__#1_label_A", False, "train", None, ()),
    ("v=abc__#2_label_G-0-0", True, "train", None, ()),
]


@pytest.fixture
def xd(root):
    return write(root / "annotations.txt", f"{XD_VIDEOS[1][0]}.mp4 0 20 30 40\n").parent


def test_xd_violence_splits_normal_videos_by_their_folder(xd, cache):
    for name, _, split, *_ in XD_VIDEOS:
        write(xd / ("videos" if split == "test" else "1-1004") / f"{name}.mp4")
    assert described(read_xd_violence(xd, cache)) == XD_VIDEOS


@pytest.mark.parametrize("missing", ["error", "skip"])
def test_xd_violence_in_one_folder_is_refused(xd, cache, missing):
    for name, *_ in XD_VIDEOS:
        write(xd / "videos" / f"{name}.mp4")
    with pytest.raises(InputError, match="into separate folders"):
        read_xd_violence(xd, cache, missing=missing)


def test_xd_violence_skips_a_test_video_that_its_list_lacks(xd, cache, caplog):
    for name, _, split, *_ in XD_VIDEOS:
        write(xd / split / f"{name}.mp4")
    write(xd / "test/Stray_label_G-0-0.mp4")
    assert described(read_xd_violence(xd, cache, missing="skip")) == XD_VIDEOS
    assert "Stray_label_G-0-0 lies among test videos" in caplog.text


def test_xd_violence_takes_no_other_line_for_a_video(xd, cache):
    write(xd / "annotations.txt", "Film_label_G-0-0 1 5\nChecked")
    with pytest.raises(InputError, match="line 2: 'Checked' is not a video's name"):
        read_xd_violence(xd, cache)


@pytest.mark.parametrize("features", ["[i3d/RGB*,i3d/Flow*]", "i3d"])
def test_xd_violence_runs_from_its_feature_download(xd, tmp_path, cli, features):
    for rows, (name, _, split, *_) in enumerate(XD_VIDEOS, start=2):
        for kind in ("RGB", "Flow"):
            folder = tmp_path / "i3d" / (kind + "Test" * (split == "test"))
            for crop in range(5):
                save(folder / f"{name}__{crop}.npy", noise(rows, 8, seed=crop))
    run = cli("dataset=xd_violence", f"dataset.root={xd}", f"dataset.features={features}")
    assert (run.metrics["test_videos"], run.metrics["test_frames"]) == (2, 80)
    assert "counts as 16 frames" in run.output


def test_the_bare_shanghai_experiment_runs_from_video(tmp_path, cli, c3d_file, monkeypatch):
    root = tmp_path / "data" / "shanghaitech"
    write(root / "SH_Train.txt", "90_001\n90_0001\n")
    write(root / "SH_Test.txt", "90_002\n90_0002\n")
    numbered_video(root / "training/videos/90_001.avi", 17)
    numbered_video(root / "training/videos/90_002.avi", 12)
    numbered_folder(root / "testing/frames/90_0001", 18, "{:03d}.jpg")
    numbered_folder(root / "testing/frames/90_0002", 20, "{:03d}.jpg")
    save(root / "testing/test_frame_mask/90_0002.npy", np.arange(20) >= 16)
    monkeypatch.setenv("CLEAN_ANOMALY_DATA", str(root.parent))
    monkeypatch.setenv("CLEAN_ANOMALY_C3D", str(c3d_file))
    run = cli("+experiment=shanghai")
    assert (run.metrics["test_videos"], run.metrics["test_frames"]) == (2, 32)
    network, info = load_model(run.folder / "model.ckpt")
    assert network.settings["width"] == 4096
    assert [(spec.name, spec.crops) for spec in info.backbones] == [("c3d", 1)]
