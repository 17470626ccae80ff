"""Lists as people save them, drawn at random: each reads as the clean one does."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, read_mediaeval, save, write

from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.datasets.shanghaitech import read_shanghaitech
from clean_anomaly.data.datasets.ucf_crime import read_ucf_crime
from clean_anomaly.data.datasets.xd_violence import read_xd_violence
from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.tables import read_words
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.features.precomputed import load_alone

LABELS = {0: ["0", "0.0", "no", "False", "Normal"], 1: ["1", "1.0", "yes", "TRUE", "abnormal"]}


@st.composite
def savers(draw):
    """Give a function that saves rows, whose first cell is a path, with one user's habits."""

    def one(*choices):
        return draw(st.sampled_from(choices))

    part, pad, ending = one(",", ";", "\t", " "), one("", " "), one("\n", "\r\n", "\r\n\r\n")
    case, start, title = (
        one(str, str.lower, str.upper),
        one("", "\ufeff"),
        one("", "Our list, 2026"),
    )
    drive, remark, quote = one("", "D:\\My videos\\"), one("", "checked"), one("", '"')
    has_header, has_empty_row = draw(st.booleans()), draw(st.booleans())

    def saved(file, header, rows, is_table=False, has_paths=True):
        mark = "," if is_table and part == " " else part
        lines = [title] * bool(title)
        lines += [case(mark.join([*header, "remark"]))] * (is_table or has_header)
        for first, *rest in rows:
            if drive and has_paths and "." in first:
                first = drive + first.replace("/", "\\")
            cells = [f"{quote}{case(first)}{quote}", *map(str, rest), remark]
            lines += [(mark + pad).join(cells), *[mark * 3] * has_empty_row]
        return write(file, start + ending.join(lines))

    return saved


def facts(dataset):
    return [(v.name.lower(), v.anomalous, v.split, v.frames, v.intervals) for v in dataset.videos]


@given(savers(), st.sampled_from(LABELS[0]), st.sampled_from(LABELS[1]))
def test_a_manifest_and_its_frame_counts(saved, no, yes):
    with TemporaryDirectory() as folder:
        root = Path(folder)
        files = [write(root / "Gate/007.mp4"), write(root / "Yard 2/01_0014.MOV")]
        saved(root / "frame_counts.csv", ["video", "frames"], [["007", 90], ["01_0014", 80]], True)
        rows = [["Gate/007.mp4", no, "train", ""], ["Yard 2/01_0014.MOV", yes, "Test", "5-9"]]
        dataset = read_manifest(
            saved(root / "m.csv", ["path", "label", "split", "intervals"], rows, True)
        )
        assert [video.path for video in dataset.videos] == files
        assert facts(dataset) == [
            ("007", False, "train", 90, ()),
            ("01_0014", True, "test", 80, ((5, 9),)),
        ]


@given(savers(), savers())
def test_ucf_crime(saved, otherwise):
    with TemporaryDirectory() as folder:
        root = Path(folder)
        names = ["Theft901_x264", "Normal_Videos901_x264", "Theft902_x264"]
        files = [write(root / f"Part 1/{name}.mp4") for name in names]
        saved(root / "anomaly_train.TXT", ["video"], [[f"x/{name}.mp4"] for name in names[:2]])
        saved(root / "Anomaly_Test.txt", ["video"], [["Theft/Theft902_x264.mp4"]])
        otherwise(
            root / "Temporal_Anomaly_Annotation.txt",
            ["video", "class", "start1", "end1", "start2", "end2"],
            [["Theft902_x264.mp4", "Theft", 1, 10, -1, -1]],
        )
        dataset = read_ucf_crime(root, root)
        assert [video.path for video in dataset.videos] == files
        assert [fact[1:] for fact in facts(dataset)] == [
            (True, "train", None, ()),
            (False, "train", None, ()),
            (True, "test", None, ((0, 10),)),
        ]


@given(savers())
def test_shanghaitech_xd_violence_and_mediaeval(saved):
    with TemporaryDirectory() as folder:
        root = Path(folder)
        saved(root / "a/SH_Train.txt", ["video"], [["01_001"], ["01_0014"]])
        saved(root / "a/SH_Test.txt", ["video"], [["01_002"]])
        assert [fact[:3] for fact in facts(read_shanghaitech(root / "a", root))] == [
            ("01_001", False, "train"),
            ("01_0014", True, "train"),
            ("01_002", False, "test"),
        ]
        name = write(root / "b/videos/v=aB-c__#1_label_B1-0-0.mp4").stem
        saved(root / "b/annotations.txt", ["video", "start", "end"], [[name, 0, 20, 30, 40]])
        assert facts(read_xd_violence(root / "b", root)) == [
            (name.lower(), True, "test", None, ((0, 20), (30, 40)))
        ]
        write(root / "c/Leon.mpg")
        saved(root / "c/Leon_violence.txt", ["start", "end"], [["5", 9], ["20", 29]])
        assert read_mediaeval(root / "c").videos[0].intervals == ((5, 10), (20, 30))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Theft902_x264.mp4 Theft 1,200 1,350", "'1,200' is not a frame number"),
        ("Theft902_x264.mp4;Theft;1.200;1.350", "'1.200' is not a frame number"),
        ("Theft902_x264.mp4;Theft;1 200;1 350", "'1 200' is not a frame number"),
        ("Theft902_x264.mp4 Theft 10 20 and 30 40", "'and' appears between frame numbers"),
        ("Theft902_x264.mp4,Theft,10,20,30", "an interval has a start but no end"),
        ("Theft_x.mp4 Theft 10 20", "'Theft_x.mp4' is not a video"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, line, cause):
    write(tmp_path / "Temporal_Anomaly_Annotation.txt", f"A title\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: {cause}"):
        read_ucf_crime(tmp_path, tmp_path)


def test_a_list_that_is_copied_from_a_web_page_has_no_break_spaces(tmp_path):
    write(tmp_path / "annotations.txt", "a_label_B1-0-0\xa0120\xa0300\n")
    assert read_xd_violence(tmp_path, tmp_path).videos[0].intervals == ((120, 300),)


def test_files_that_a_system_leaves_are_passed_over_in_silence(tmp_path, caplog):
    for name in ("a.mp4", "._a.mp4", ".DS_Store", "Thumbs.db", "@eaDir/a.mp4/1.jpg"):
        write(tmp_path / "normal" / name)
    assert [video.name for video in read_folder(tmp_path).videos] == ["a"]
    assert caplog.text == ""


@given(st.integers(1, 3000), st.integers(-1, 1), st.booleans())
def test_each_frame_gets_the_row_that_was_made_from_it(frames, tail, pooled):
    rows = 32 if pooled else max(1, frames // 16 + tail)
    with TemporaryDirectory() as folder:
        file = save(Path(folder) / "v.npy", noise(rows, 2))
        video, folders = Video("v", file, False, frames=frames), [FeatureFolder(file, [file])]
        edges = load_alone(video, folders, Path(folder), None, pooled).edges
    row_of = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    assert len(row_of) == frames
    if pooled:  # The row's share of the video overlaps the frame.
        assert (abs((row_of + 0.5) * frames / 32 - np.arange(frames) - 0.5) < frames / 64 + 1).all()
    else:
        assert (row_of == np.minimum(np.arange(frames) // 16, rows - 1)).all()


def test_a_comma_that_groups_no_digits_separates(tmp_path):
    file = write(tmp_path / "a.txt", "a 0 1199,\nb 5 2100,checked\nc 5 1,200")
    found = [words[2:] for _, words in read_words(file)]
    assert found == [["1199"], ["2100", "checked"], ["1,200"]]
