"""The part of extraction that runs in a decoding process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clean_anomaly.backbones.base import Prepare, PrepareFile
from clean_anomaly.media.decode import VideoReader
from clean_anomaly.media.timeline import Timeline, TimelineBuilder


class Sampling(NamedTuple):
    """How videos become clips.

    Attributes:
        sample_fps: See `ClipCutter`.
        fps: The rate of a folder's frames, and of a raw stream that declares none.
    """

    sample_fps: float | None
    fps: float


class Prepared(NamedTuple):
    inputs: list[np.ndarray]  # (clips, crops, ...) for each backbone
    frames: int  # Read so far.
    share: float  # Of the video, read so far.


def prepare_video(
    path: Path,
    preparations: Sequence[Prepare | PrepareFile],
    sampling: Sampling,
    batch_clips: int,
    threads: int,
) -> Iterator[Prepared | Timeline]:
    """Decode a video once, for all backbones. Its timeline comes last.

    A batch never mixes videos, so a video's features do not depend on what is extracted with it.
    """
    reader = VideoReader(path, threads, sampling.fps, as_rgb=not sampling.sample_fps)
    builder = TimelineBuilder(sampling.sample_fps)
    steps = [p.of_video(path) if isinstance(p, PrepareFile) else p for p in preparations]
    prepared = (
        ([step(clip) for step in steps], clip.span.end_frame) for clip in builder.clips(reader)
    )
    while batch := list(islice(prepared, batch_clips)):
        inputs, counts = zip(*batch, strict=True)
        stacks = [np.stack(kind) for kind in zip(*inputs, strict=True)]
        yield Prepared(stacks, counts[-1], min(1, counts[-1] / reader.stored))
    yield replace(builder.timeline(reader.origin_s), is_stamped=reader.is_stamped)
