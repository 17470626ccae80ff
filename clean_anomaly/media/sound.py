"""A video's audio as mono samples, synchronised with its frames."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.media.clock import Timestamps
from clean_anomaly.media.frame_folders import is_frames
from clean_anomaly.media.probe import open_container

RATE = 16_000
_GAP_S = 0.1  # A timestamp jump larger than this is treated as a gap in the audio.


class Soundtrack:
    """Reads audio in order, aligned to the video's `clock`. Gaps and a missing track are silent."""

    def __init__(self, path: Path, clock: Timestamps) -> None:
        self._chunks = _chunks(path, clock)
        self._start, self._chunk = 0, np.zeros(0, np.float32)

    def between(self, start_s: float, end_s: float) -> np.ndarray:
        """Return samples from -1 to 1. A range must not start before the previous one's end."""
        start, end = round(start_s * RATE), round(end_s * RATE)
        samples = np.zeros(end - start, np.float32)
        while True:
            reached = self._start + len(self._chunk)
            if (low := max(start, self._start)) < (high := min(end, reached)):
                samples[low - start : high - start] = self._chunk[low - self._start :][: high - low]
            if reached >= end or (following := next(self._chunks, None)) is None:
                return samples
            self._start, self._chunk = following


def _chunks(path: Path, clock: Timestamps) -> Iterator[tuple[int, np.ndarray]]:
    """Yield chunks of samples, each with the index of its first sample."""
    place = None
    # A broadcast may change its sample rate or channels, and each format needs its own resampler.
    for _, frames in groupby(_frames(path), lambda f: (f.format.name, f.layout.name, f.rate)):
        resampler = av.AudioResampler("flt", rate=RATE)
        for frame in chain(frames, [None]):
            for part in resampler.resample(frame):
                stated = None if part.time is None else round((part.time - clock.origin) * RATE)
                if place is None:
                    place = stated or 0
                elif clock.is_stamped and stated is not None and stated > place + _GAP_S * RATE:
                    place = stated
                mono = part.to_ndarray().reshape(part.samples, -1).mean(axis=1)
                yield place, np.nan_to_num(mono, posinf=0, neginf=0)
                place += part.samples


def _frames(path: Path) -> Iterator[av.AudioFrame]:
    if is_frames(path):
        return
    with open_container(path) as container:
        stream = container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            return
        stored = decoded = False
        for packet in container.demux(stream):
            stored |= packet.size > 0
            with suppress(av.FFmpegError):  # A recording often starts inside a packet.
                for frame in packet.decode():
                    decoded = True
                    yield frame
    if stored and not decoded:
        raise InputError(f"The sound of {path} is damaged, or its codec is unknown.")
