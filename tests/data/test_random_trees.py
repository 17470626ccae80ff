"""In random folder trees, no file is lost in silence, and no video lies in two splits."""

import logging
import random
import re
from collections import defaultdict
from pathlib import Path

import cv2
import pytest
from samples import encoded, noise, numbered_frame, save, write

from clean_anomaly.data.datasets.folder import read_folder
from clean_anomaly.data.datasets.manifest import read_manifest
from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.splits import with_splits
from clean_anomaly.data.unlabelled import videos_in
from clean_anomaly.media.frame_folders import files_of

PICTURE = cv2.imencode(".png", numbered_frame(0))[1].tobytes()
CLUTTER = [".DS_Store", "Thumbs.db", "._a.mp4", "@eaDir/a.mp4"]
OTHER = ["notes.txt", "a.json", "index.bin", "IMG_7.jpg", "logo.png", "LICENSE", "x.h5"]
FEATURE_NAMES = [
    ["{}.npy"],
    ["{}_i3d.npy"],
    ["{}/feature.npy"],
    ["{}_rgb.npy", "{}_flow.npy"],
    ["{}/rgb.npy", "{}/flow.npy"],
    ["rgb/{}.npy", "flow/{}.npy"],
    ["{}.npy", "{}__vggish.npy"],
    ["{}_slow.npy", "{}_fast.npy"],
    [f"{{}}__{crop}.npy" for crop in range(3)],
    [f"{{}}_{crop}.npy" for crop in range(5)],
    [f"{{}}_{crop}.npy" for crop in range(1, 4)],
    [f"{{}}/{crop}.npy" for crop in range(5)],
    ["{}.npy", *(f"{{}}_{crop}.npy" for crop in range(1, 5))],
    [f"{{}}_{stream}_crop{crop}.npy" for stream in ("rgb", "flow") for crop in range(2)],
    [f"{{}}_{crop}_{stream}.npy" for stream in ("rgb", "flow") for crop in range(5)],
]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    kinds = {".mp4": "mp4", ".H264": "h264", ".rec": "mpegts", "": "h264"}
    return {
        name: encoded(folder / kind, kind, frames=4).read_bytes() for name, kind in kinds.items()
    }


def class_folders(rng):
    sides = rng.choice([[""], [""], ["train", "Testing"], ["training", "val", "test"]])
    labels = rng.choice([["normal", "anomalous"], ["Normal", "Abnormal"], ["0", "1"]])
    return [Path(side, label) for side in sides for label in labels]


def scatter(rng, folders):
    """Add other files, and give those that are clutter."""
    for name in rng.sample(OTHER, 4):
        write(rng.choice(folders) / name, "Some words")
    return {write(rng.choice(folders) / name) for name in rng.sample(CLUTTER, 2)}


def named(files, text):
    """Give the files that a message names, alone or within a range."""
    found = set()
    for line in re.findall(r"(?m)^  (/.*)", text):
        if span := re.fullmatch(r"(.*) to (.*) \(\d+ files\)", line):
            first = Path(span[1])
            found |= {
                f for f in files if f.parent == first.parent and first.name <= f.name <= span[2]
            }
        else:
            first, *rest = line.split(", ")
            found |= {Path(first).parent / name for name in (first, *rest)}
    return found


def assert_accounted_for(root, used, clutter, text):
    files = {file for file in root.rglob("*") if file.is_file()}
    assert files - used - clutter - named(files, text) == set()


def assert_whole(true_videos, sides):
    """`sides` gives the video and the split that each used file has come to."""
    for files in true_videos:
        assert len({sides[file] for file in files}) == 1
    assert len({*sides.values()}) == len(true_videos)


@pytest.mark.parametrize("seed", range(30))
def test_a_tree_of_videos(tmp_path, recordings, caplog, seed):
    rng, videos, clutter = random.Random(seed), [], set()
    folders = [tmp_path / folder for folder in class_folders(rng)]
    for number in range(rng.randrange(len(folders), 20)):
        folder = folders[number % len(folders)] / rng.choice(["", "gate", "yard/été 2"])
        name, form = rng.choice(["cam{}", "01_{:03d}", "v.{} (a)"]).format(number), rng.random()
        if form < 0.5:
            suffix = rng.choice([*recordings])
            videos.append([write(folder / f"{name}{suffix}")])
            videos[-1][0].write_bytes(recordings[suffix])
            clutter |= {write(folder / f"{name}.jpg")} if rng.random() < 0.3 else set()
        else:
            pattern = f"frames/{name}_{{}}.png" if form < 0.8 else f"{name}/{{:03d}}.png"
            videos.append([write(folder / pattern.format(n)) for n in range(rng.randint(8, 12))])
            for file in videos[-1]:
                file.write_bytes(PICTURE)
                if form > 0.9:
                    write(folder / f"{name}_gt" / file.name)
    clutter |= scatter(rng, [tmp_path, *folders, *(own[0].parent for own in videos)])
    outside = write(folders[0].parent / "unsorted/x.mp4")

    dataset = with_splits(read_folder(tmp_path), 0.4, 0)
    sides = {file: (v.name, v.split) for v in dataset.videos for file in files_of(v.path)}
    assert_accounted_for(tmp_path, {*sides}, clutter, caplog.text)
    assert_whole(videos, sides)

    caplog.clear()
    unlabelled, problems = videos_in([tmp_path])
    scored = {file: video.name for video in unlabelled for file in files_of(video.path)}
    assert_accounted_for(tmp_path, {*scored}, clutter, "\n".join([caplog.text, *problems]))
    assert_whole([*videos, [outside]], scored)


@pytest.mark.parametrize("seed", range(3 * len(FEATURE_NAMES)))
def test_a_tree_of_features(tmp_path, caplog, seed):
    caplog.set_level(logging.INFO)
    rng, root, videos, rows = random.Random(seed), tmp_path / "data", [], defaultdict(list)
    folders = [root / folder for folder in class_folders(rng)]
    name = rng.choice(["cam{}", "01_{:03d}", "Film.{}__#1_label_A", "gate_{}"])
    for number in range(rng.randrange(2 * len(folders) + 1, 16)):
        folder, own = folders[number % len(folders)], name.format(number)
        files = [folder / form.format(own) for form in FEATURE_NAMES[seed % len(FEATURE_NAMES)]]
        videos.append([save(file, noise(3 + number, 2)) for file in files])
        rows["videos"].append(f"{own}.mp4,{number % 2}")
        rows["files"] += [f"{file},{number % 2}" for file in files]
        if rng.random() < 0.3:
            save(folder / f"{own}_fps.npy", 25.0)
    clutter = scatter(rng, [root, *folders])

    for listing in ("folder", "files", "videos"):
        caplog.clear()
        manifest = write(tmp_path / "m.csv", "\n".join(["path,label", *rows[listing]]))
        listed = read_folder(root) if listing == "folder" else read_manifest(manifest)
        dataset, features = with_splits(listed, 0.4, 0), FeatureFolder.beside(listed)
        if listing == "videos":
            (features := FeatureFolder.scan(root, listed=listed.videos)).report(listed)
        sides = {file: (v.name, v.split) for v in dataset.videos for file in features.files_of(v)}
        assert_whole(videos, sides)
        if listing != "files":
            assert_accounted_for(root, {*sides}, clutter, caplog.text)
