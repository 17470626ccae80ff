"""Small generated inputs."""

from pathlib import Path

import av
import cv2
import numpy as np

from clean_anomaly.data.video import Video
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.clips import timed_frames
from clean_anomaly.media.encode import write_video
from clean_anomaly.media.timeline import Timeline, TimelineBuilder

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASED = CHECKOUT / "tests/released/0.1.0"


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)
    return path


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


def numbered_frame(number):
    """A frame whose number stands in it as eight black or white bars."""
    bars = np.unpackbits(np.uint8([number])) * np.uint8(255)
    return np.ascontiguousarray(np.broadcast_to(np.repeat(bars, 8)[None, :, None], (48, 64, 3)))


def frame_number(image):
    return int(np.packbits(image[24, 4::8, 0] > 127)[0])


def numbered_video(path, frames):
    write_video(path, map(numbered_frame, range(frames)))
    return path


def encoded(path, kind, codec="h264", frames=20, fps=25, first=0, **options):
    """Write numbered frames in FFmpeg's format `kind`, whatever the file's name."""
    with av.open(str(write(path)), "w", kind) as container:
        stream = container.add_stream(codec, fps, options, width=64, height=48)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(frames):
            frame = av.VideoFrame.from_ndarray(numbered_frame(number % 256))
            frame.pts = first + number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def clip_of(images, sample_fps=None, fps=25):
    """Give the first clip of these frames."""
    return next(TimelineBuilder(sample_fps).clips(timed_frames(images, fps)))


def numbered_folder(folder, frames, name="{}.png"):
    for number in range(frames):
        file = folder / name.format(number)
        write(file).write_bytes(cv2.imencode(file.suffix, numbered_frame(number))[1])
    return folder


def own_videos(root, lengths=(20, 21, 22, 23)):
    """Write a `folder` dataset, in which odd videos are anomalous."""
    for number, frames in enumerate(lengths):
        images = np.stack([*map(numbered_frame, range(frames))])
        images[:, :16] = np.kron(
            noise(4, 8, 1, seed=number) * 255, np.ones((4, 8, 1))
        )  # No copies.
        write_video(root / ("anomalous" if number % 2 else "normal") / f"v{number}.mp4", images)
    return ["dataset=folder", f"dataset.root={root}"]


def feature_dataset(folder, videos=16, rows=(10, 20), anomaly_rows=3, width=24):
    """Write a manifest and features in which odd videos have a stretch that stands out.

    The first half of the videos is the training split.
    """
    rng = np.random.default_rng(0)
    lines = ["path,label,split,frames,intervals"]
    for number in range(videos):
        length = rng.integers(*rows)
        features = rng.random((length, width), dtype=np.float32)
        intervals = ""
        if number % 2:
            start = rng.integers(length - anomaly_rows)
            features[start : start + anomaly_rows, : width // 4] += 2
            intervals = f"{16 * start}-{16 * (start + anomaly_rows)}"
        save(folder / "features" / f"v{number:02d}.npy", features)
        split = "train" if number < videos // 2 else "test"
        lines.append(f"v{number:02d}.mp4,{number % 2},{split},{16 * length - 5},{intervals}")
    manifest = write(folder / "videos.csv", "\n".join(lines) + "\n")
    return ["dataset=manifest", f"dataset.path={manifest}", f"dataset.features={folder}/features"]


def extract_features(videos, backbones, cache, devices=("cpu",), skip_unreadable=False, **settings):
    import torch

    from clean_anomaly.config.data import ExtractionSettings
    from clean_anomaly.features.extractor import Extractor
    from clean_anomaly.features.preparation import Sampling
    from clean_anomaly.features.resources import Resources

    resources = Resources(cache, ExtractionSettings(**settings), [*map(torch.device, devices)])
    return Extractor(backbones, resources, Sampling(None, 25)).extract(videos, skip_unreadable)


def read_mediaeval(root, labels="subjective", **options):
    from clean_anomaly.config.data import MediaEvalSettings
    from clean_anomaly.data.datasets.registry import read_dataset

    return read_dataset(
        MediaEvalSettings(name="mediaeval", root=root, labels=labels, **options), root
    )


def scored(path, scores, origin_s=0):
    """Give a video of 25 frames a second these scores, one for every 16 frames."""
    edges = 16 * np.arange(len(scores) + 1)
    timeline = Timeline(edges, edges / 25, origin_s)
    return ScoredVideo(Video(path.stem, path, False), np.array(scores), timeline, EventRule(0.5))
