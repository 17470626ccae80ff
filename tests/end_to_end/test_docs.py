"""The commands that the docs show run on small data, and their links lead somewhere."""

import _thread
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from samples import CHECKOUT, noise, numbered_video, save, write
from scenes import write_movie
from streams import Camera

from clean_anomaly.media.decode import open_frames

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_PROGRAM = re.compile(r"(?:^clean-anomaly|-m clean_anomaly) (.*)")
# These need a cluster, several GPUs, an account or files of another test. Their settings are
# composed, which finds a key or an option that is gone.
_ELSEWHERE = re.compile("devices=4|launcher=|task=dashboard|task=violence|mediaeval|FILM")


def commands():
    found = {}
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                if (match := _PROGRAM.search(line)) and "my_conf" not in line:  # See test_methods.
                    found[" ".join(map(shlex.quote, shlex.split(match[1], comments=True)))] = None
    return [*found]


def published(c3d_file, monkeypatch):
    """Lay out a UCF-Crime with features, and a ShanghaiTech with videos, both in DIR."""
    ucf = ["Theft901_x264", "Normal_Videos901_x264", "Theft902_x264", "Normal_Videos_902_x264"]
    write(Path("DIR/Anomaly_Train.txt"), "\n".join(ucf[:2]))
    write(Path("DIR/Temporal_Anomaly_Annotation.txt"), f"{ucf[2]} a 1 9\n{ucf[3]} b -1 -1")
    write(Path("DIR/frame_counts.csv"), "video,frames\n" + "".join(f"{n},64\n" for n in ucf))
    shanghai = ["90_001", "90_0001", "90_002"]
    write(Path("DIR/SH_Train.txt"), "\n".join(shanghai[:2]))
    write(Path("DIR/SH_Test.txt"), shanghai[2])
    for number, name in enumerate(ucf):
        save(Path(f"DIR/{name}.npy"), noise(4, 8, seed=number))
    for number, name in enumerate(shanghai):
        numbered_video(Path(f"DIR/{name}.avi"), 5 + number)
    monkeypatch.setenv("CLEAN_ANOMALY_C3D", str(c3d_file))
    monkeypatch.setenv("CLEAN_ANOMALY_DATA", "data")
    shutil.copytree("DIR", "data/shanghaitech")


@pytest.mark.parametrize("command", commands())
def test_a_command_runs(command, cli, request, monkeypatch):
    words = shlex.split(command.replace("'…'", "+experiment=demo").replace("FEATURES", "DIR"))
    words = [re.sub(r"^(seed=0),.*", r"\1", word).replace("=ROOT", "=DIR") for word in words]
    if _ELSEWHERE.search(command):
        shown = cli(*(word for word in words if word != "-m"), "--cfg", "job", bare=True)
        assert "trainer:" in shown.output
        return

    small = ["trainer.max_steps=4", "trainer.accelerator=cpu", "hydra.sweep.dir=out"]
    small += ["hydra.run.dir=out", "logger=csv", "watch.paced=false"]
    if re.search("ucf_crime|shanghai", command):
        published(request.getfixturevalue("c3d_file"), monkeypatch)
    elif "demo" in command:
        small += ["dataset.train_videos=2", "dataset.test_videos=2", "dataset.frames=40"]
    elif "RUN" in command:
        footage = request.getfixturevalue("footage")
        shutil.copytree(footage.model.parent, "RUN")
        shutil.copytree(footage.root / "test", "DIR")
        shutil.copy(footage.video, "VIDEO")
        write(Path("cameras.yaml"), "gate: VIDEO")
        small = [] if "resume" in command else small
    else:
        for number in range(4):
            write_movie(
                Path(f"DIR/{['normal', 'anomalous'][number % 2]}/{number}.mp4"), [0], number
            )
        write(Path("marks.csv"), "path,start_s,end_s,mark\nDIR/anomalous/1.mp4,0,1,missed")
        if "xclip" in command:
            small.append(f"backbone.xclip.weights={request.getfixturevalue('xclip_folder')}")

    if "rtsp://" in command:
        with Camera(_until_interrupted(footage.video)) as camera:
            words = [f"input={camera.address('rtsp')}" if "rtsp" in w else w for w in words]
            assert '"event": "start"' in cli(*words, *small, bare=True).output
        return
    run = cli(*words, *small, bare=True)
    assert (
        "had already finished" in run.output
        or '"finished"' in next(Path("out").rglob("job.json")).read_text()
    )


def _until_interrupted(video):
    """Play a video in a loop, and end the watch once it has written an event."""
    images = list(open_frames(video).images)

    def picture(number):
        if Path("out/events.csv").exists() and Path("out/events.csv").read_text().count("\n") > 1:
            Path("out/events.csv").unlink()
            _thread.interrupt_main(signal.SIGTERM)
        return images[number % len(images)]

    return picture


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
