"""Watch RTSP cameras of 720p at 30 frames a second on loopback, with the default model.

python experiments/site_watch.py VIDEO FOLDER [--cameras 8] [--minutes 30]

VIDEO is enlarged, and played forwards and backwards with sensor noise, so something always moves.
The model is trained on that. Once a minute, a square races across each camera's picture for 4 s.
After a third of the time one camera is cut for 20 s, and after two thirds the broker is.
FOLDER keeps the footage and the model for the next run. mediamtx and mosquitto must be on the PATH.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
import numpy as np
import psutil
from detection_speed import FPS, scene
from site_servers import Broker, Camera, rtsp_server

SIZE, LOOP_S, PLANTED_S, LASTS_S, CUT_S, KEY_FRAMES = (1280, 720), 60, 30, 4, 20, 60


def with_square(images: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    square = np.kron(np.random.default_rng(0).integers(16, 235, (8, 8)), np.ones((15, 15)))
    for number, image in enumerate(images):
        if 0 <= (step := number - PLANTED_S * FPS) < LASTS_S * FPS:
            left = abs(19 * step - 1140)
            image[300:420, left : left + 120] = square
        yield image


def encode(path: Path, images: Iterator[np.ndarray]) -> None:
    """As a camera does: H.264 without B-frames, at 4 Mbit/s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        options = {
            "preset": "veryfast",
            "bf": "0",
            "x264-params": f"keyint={KEY_FRAMES}:scenecut=0",
        }
        stream = container.add_stream("h264", FPS, options)
        stream.width, stream.height, stream.bit_rate = *SIZE, 4_000_000
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="yuv420p")))
        container.mux(stream.encode())


def prepare(video: Path, folder: Path) -> None:
    encode(folder / "loop.mp4", with_square(scene(video, SIZE, LOOP_S, 1)))
    encode(folder / "footage/normal/a.mp4", scene(video, SIZE, LOOP_S, 1))
    training = [f"dataset.root={folder}/footage", "logger=none", f"hydra.run.dir={folder}/model"]
    subprocess.run([sys.executable, "-m", "clean_anomaly", *training], check=True)


def cpu_s(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(folder: Path, count: int, minutes: float, stack: ExitStack) -> None:
    server, broker = rtsp_server(stack, folder), Broker(stack, folder, "clean_anomaly/events")
    servers, keys = [psutil.Process(), *psutil.Process().children()], LOOP_S * FPS // KEY_FRAMES
    cameras = {
        f"c{n}": Camera(
            folder / "loop.mp4", f"{server}/c{n}", n * keys // count * KEY_FRAMES, PLANTED_S * FPS
        )
        for n in range(count)
    }
    (folder / "cameras.yaml").write_text("".join(f"{name}: {server}/{name}\n" for name in cameras))
    shutil.rmtree(run := folder / "run", ignore_errors=True)
    command = [sys.executable, "-m", "clean_anomaly", "task=watch", f"hydra.run.dir={run}"]
    command += [f"checkpoint={folder}/model/model.ckpt", f"cameras={folder}/cameras.yaml"]
    command.append(f"alerts.mqtt=mqtt://127.0.0.1:{broker.port}")
    watch = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(watch.terminate)
    told: list[tuple[float, Any]] = []

    def read() -> None:
        for line in watch.stdout or ():
            told.append((time.monotonic(), json.loads(line)))

    (reader := threading.Thread(target=read)).start()
    while not (run / "run.log").exists() or (run / "run.log").read_text().count("Watching") < count:
        time.sleep(0.1)

    own, began, memory = psutil.Process(watch.pid), time.monotonic(), []
    before, seconds = (cpu_s(own), cpu_s(*servers[:2])), round(60 * minutes)
    for second in range(seconds):
        time.sleep(max(0, began + second + 1 - time.monotonic()))
        cameras["c0"].is_up = not 0 <= second - seconds // 3 < CUT_S
        if second == 2 * seconds // 3:
            broker.process.terminate()
        elif second == 2 * seconds // 3 + CUT_S:
            broker.start()
        memory.append(own.memory_info().rss / 1e6)
    cores = (np.array([cpu_s(own), cpu_s(*servers[:2])]) - before) / seconds
    watch.terminate()
    reader.join()
    for camera in cameras.values():
        camera.is_up = False
    time.sleep(1)

    starts = [
        (at, a["camera"]) for at, a in told if (a["event"], a["kind"]) == ("start", "anomaly")
    ]
    delays = np.array(
        [
            min(
                (at - sent for at, of in starts if of == name and 0 < at - sent < 30),
                default=np.inf,
            )
            for name, camera in cameras.items()
            for sent in camera.planted
            if began + 2 < sent < began + seconds - 10
        ]
    )
    log, found = (run / "run.log").read_text(), delays[np.isfinite(delays)]
    with (run / "scores.csv").open() as file:
        frames = {row["video"]: int(row["end_frame"]) for row in csv.DictReader(file)}
    fifths = [f"{np.median(part):.0f}" for part in np.array_split(memory, 5)]
    published = {json.dumps(json.loads(message)) for message in broker.messages}
    print(
        f"{count} cameras for {minutes:g} min: the watch took {cores[0]:.2f} cores",
        f"The cameras and their server took {cores[1]:.2f}",
        f"Skips: {log.count('behind')}. Gaps: {log.count('Gap')}. Frames scored: {frames}",
        f"Memory in each fifth: {', '.join(fifths)} MB, and at most {max(memory):.0f}",
        f"Planted events: {len(delays)}, told: {len(found)}, within 5 s: {sum(found <= 5)}",
        f"Delay: median {np.median(found):.2f} s, the longest {np.sort(found)[-3:].round(2)} s",
        f"All anomalies: {len(starts)}. Clips: {len([*run.glob('clips/*')])}",
        f"Lost cameras: {[(a['camera'], a['event']) for _, a in told if a['cause'] == 'lost']}",
        f"Alerts: {len(told)}, on MQTT: {sum(json.dumps(a) in published for _, a in told)}",
        sep="\n",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    if not (given.folder / "model/model.ckpt").exists():
        prepare(given.video, given.folder.absolute())
    with ExitStack() as stack:
        measure(given.folder.absolute(), given.cameras, given.minutes, stack)


if __name__ == "__main__":
    main()
