"""Compare extraction with its backbone alone, and with a plain decode-then-infer loop.

python experiments/extraction_speed.py VIDEO... [--c3d WEIGHTS] [--device cuda]

Each video is repeated to fill a minute. Without --c3d the weights are generated, which does not
change the speed.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import torch
import transformers
from looping import repeat
from torch import nn

from clean_anomaly.backbones.base import Backbone
from clean_anomaly.backbones.c3d import CHANNELS, C3DBackbone
from clean_anomaly.backbones.xclip import XClipBackbone
from clean_anomaly.config.data import ExtractionSettings
from clean_anomaly.data.video import Video
from clean_anomaly.features.encoder import Encoder
from clean_anomaly.features.extractor import Extractor
from clean_anomaly.features.preparation import Prepared, Sampling, prepare_video
from clean_anomaly.features.resources import Resources
from clean_anomaly.system.hardware import has_bfloat16

ROUNDS = 3
EVERY_FRAME = Sampling(None, 25)  # As the plain loop takes them.
SAMPLE_CLIPS = 32  # The two loops have no start-up to pay, so a sample gives their speed.

Infer = Callable[[np.ndarray], object]


def plain_c3d_layers() -> nn.Sequential:
    layers = nn.Sequential()
    for name, sizes in CHANNELS.items():
        layers.add_module(name, nn.Conv3d(*sizes, 3, padding=1))
        layers.append(nn.ReLU())
        if not name.endswith("a"):
            padding = (0, 1, 1) if name == "conv5b" else 0
            layers.append(nn.MaxPool3d((1, 2, 2) if name == "conv1" else 2, padding=padding))
    layers.append(nn.Flatten()).add_module("fc6", nn.Linear(8192, 4096))
    for name, weight in layers.named_parameters():
        if name.endswith("weight"):
            nn.init.kaiming_uniform_(weight)
    return layers.append(nn.ReLU())


def plain_c3d(device: torch.device) -> Infer:
    layers = plain_c3d_layers().to(device)

    def infer(clip: np.ndarray) -> object:
        frames = np.stack([cv2.resize(frame, (171, 128))[8:120, 29:141] for frame in clip])
        pixels = torch.from_numpy(frames).to(device).float() - 100
        return layers(pixels.permute(3, 0, 1, 2)[None].contiguous()).cpu()

    return infer


def plain_xclip(folder: Path, device: torch.device) -> Infer:
    library: Any = transformers
    model = library.AutoModel.from_pretrained(folder).to(device)
    processor = library.AutoImageProcessor.from_pretrained(folder)

    def infer(clip: np.ndarray) -> object:
        inputs = processor(list(clip[::2]), return_tensors="pt").to(device)
        return model.get_video_features(**inputs).pooler_output.cpu()

    return infer


@torch.inference_mode()
def plain_loop(infer: Infer, video: Path) -> int:
    import decord

    reader = decord.VideoReader(str(video))
    starts = range(0, len(reader) - 15, 16)[:SAMPLE_CLIPS]
    for start in starts:
        infer(reader.get_batch(range(start, start + 16)).asnumpy())
    return len(starts)


def speed(work: Callable[[], int]) -> float:
    """Give the clips a second."""
    start = time.perf_counter()
    return work() / (time.perf_counter() - start)


@torch.no_grad()
def compare(backbone: Backbone, infer: Infer, paths: list[Path], device: torch.device) -> None:
    videos = [Video(str(path), path, anomalous=False) for path in paths]
    rows: dict[str, np.ndarray] = {}

    def extract(precision: Literal["auto", "float32"]) -> int:
        """From an empty cache: hashing, loading the network and starting the workers all count."""
        with tempfile.TemporaryDirectory() as cache:
            resources = Resources(Path(cache), ExtractionSettings(precision=precision), [device])
            found = Extractor([backbone], resources, EVERY_FRAME).extract(videos)
            rows[precision] = np.concatenate([item.features.read() for item in found])
        return len(rows[precision])

    network = backbone.network()
    assert network is not None
    encoder = Encoder(network, device, ExtractionSettings())
    first = next(prepare_video(paths[0], [backbone.preparation()], EVERY_FRAME, SAMPLE_CLIPS, 1))
    assert isinstance(first, Prepared)
    ready = first.inputs[0]
    works: dict[str, Callable[[], int]] = {
        "plain loop": partial(plain_loop, infer, paths[0]),
        "backbone alone": lambda: sum(len(encoder(ready)) for _ in range(3)),
        "extraction": partial(extract, "auto"),
    }
    infer(np.zeros((16, 240, 320, 3), np.uint8))  # Warm up.
    encoder(ready)
    rounds = [{name: speed(work) for name, work in works.items()} for _ in range(ROUNDS)]
    in_float32 = speed(partial(extract, "float32"))

    print(f"{backbone.spec.name}, {len(rows['auto']):,} clips, mean ± sd of {ROUNDS} rounds")
    figures = {f"{name}, frames/s": [16 * r[name] for r in rounds] for name in works}
    for name in ("backbone alone", "plain loop"):
        figures[f"extraction / {name}"] = [r["extraction"] / r[name] for r in rounds]
    figures["in float32 (one pass) / plain loop"] = [in_float32 / r["plain loop"] for r in rounds]
    for name, values in figures.items():
        print(f"  {name:<36}{statistics.mean(values):8.2f} ± {statistics.stdev(values):.2f}")
    cosines = torch.cosine_similarity(torch.tensor(rows["auto"]), torch.tensor(rows["float32"]))
    print(f"  {'lowest cosine to float32':<36}{cosines.min():8.5f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--c3d", type=Path)
    parser.add_argument("--device", type=torch.device, default="cpu")
    arguments = parser.parse_args()
    device = arguments.device
    print(f"{device}, {torch.get_num_threads()} threads, bfloat16: {has_bfloat16(device)}")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        videos = [
            repeat(video, Path(folder, f"{number}.mp4"), seconds=60)
            for number, video in enumerate(arguments.videos)
        ]
        weights = arguments.c3d or Path(folder, "generated.pickle")
        if not arguments.c3d:
            torch.save(plain_c3d_layers().state_dict(), weights)
        compare(C3DBackbone(folder, weights, 1), plain_c3d(device), videos, device)
        xclip = XClipBackbone(folder, crops=1)
        compare(xclip, plain_xclip(xclip.folder, device), videos, device)


if __name__ == "__main__":
    main()
