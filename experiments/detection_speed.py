"""Compare the speed of two checkouts' models on 720p H.264 at 30 frames a second.

python experiments/detection_speed.py VIDEO MODEL CHECKOUT ITS_MODEL

VIDEO is enlarged, and played forwards and backwards with sensor noise for a minute. In the still
scene, it moves for 3 s in every 30. Each side scores each scene from an empty cache, in a process
that has already loaded its model. CHECKOUT, such as that of version 0.1.0, scores only a part.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from clean_anomaly.media.decode import open_frames

ROUNDS, FPS, SECONDS, SHORT_S = 3, 30, 60, 16
TIMED = """
import sys, tempfile, time
from clean_anomaly import Detector
with tempfile.TemporaryDirectory() as cache:
    detector = Detector.load(sys.argv[1], cache_dir=cache)
    detector.score(sys.argv[2])
    for video in sys.argv[3:]:
        start = time.perf_counter()
        print(detector.score(video).edges[-1] / (time.perf_counter() - start))
"""


def scene(source: Path, size: tuple[int, int], seconds: int, moving: float) -> Iterator[np.ndarray]:
    images = [image for image, _ in zip(open_frames(source).images, range(90), strict=False)]
    images = [cv2.cvtColor(cv2.resize(own, size), cv2.COLOR_RGB2YUV_I420) for own in images]
    images += images[::-1]
    rng, shown = np.random.default_rng(0), 0
    grains = [rng.normal(0, 1.5, images[0].shape).astype(np.int16) for _ in range(31)]
    for number in range(seconds * FPS):
        shown += number % (30 * FPS) < moving * 30 * FPS
        yield cv2.add(images[shown % len(images)], grains[number % len(grains)], dtype=cv2.CV_8U)


def encode(path: Path, images: Iterator[np.ndarray], size: tuple[int, int]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", FPS, {"preset": "veryfast", "g": "60"})
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="yuv420p")))
        container.mux(stream.encode())
    return path


def decoding(path: Path) -> float:
    start = time.perf_counter()
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0)) / (time.perf_counter() - start)


def speeds(checkout: Path, model: Path, *videos: Path) -> list[float]:
    command = [sys.executable, "-c", TIMED, model.resolve(), *videos]
    found = subprocess.run(command, cwd=checkout, capture_output=True, check=True)  # type: ignore[arg-type]
    return [*map(float, found.stdout.split())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "model", "checkout", "its_model"):
        parser.add_argument(name, type=Path)
    given, size = parser.parse_args(), (1280, 720)
    with tempfile.TemporaryDirectory() as folder:
        first, moving, still, *short = (
            encode(Path(folder, f"{number}.mp4"), scene(given.video, size, *kind), size)
            for number, kind in enumerate(
                [(1, 1), (SECONDS, 1), (SECONDS, 0.1), (SHORT_S, 1), (SHORT_S, 0.1)]
            )
        )
        rounds = [
            (
                speeds(Path(__file__).parents[1], given.model, first, moving, still),
                speeds(given.checkout, given.its_model, first, *short),
                [decoding(moving), decoding(still)],
            )
            for _ in range(ROUNDS)
        ]
    for number, name in enumerate(("Constant motion", "Still nine tenths of the time")):
        own, other, alone = np.array(rounds)[:, :, number].T
        print(name)
        for what, values in {
            "frames a second": own,
            "the checkout's": other,
            "speed / the checkout's": own / other,
            "time / decoding alone": alone / own,
        }.items():
            print(f"  {what:<24}{statistics.mean(values):8.2f} ± {statistics.stdev(values):.2f}")


if __name__ == "__main__":
    main()
