"""JPEG thumbnails of single frames."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from clean_anomaly.media.decode import read_image
from clean_anomaly.media.encode import as_jpeg
from clean_anomaly.media.frame_folders import frame_files, is_frames
from clean_anomaly.media.frames import to_rgb
from clean_anomaly.media.probe import open_container, video_stream

_RUN_UPS_S = (0, 20)  # In a file without an index, a seek can land after the last key frame.
_NEAR_S = 0.05


class Moment(NamedTuple):
    frame: int
    timestamp_s: float


def read_stills(path: Path, moments: Mapping[int, Moment], side: int) -> Iterator[dict[int, bytes]]:
    """Yield `{key: JPEG}` for each moment that seeking finds, at most `side` pixels per side."""
    files = frame_files(path) if is_frames(path) else None
    for key, (frame, timestamp_s) in moments.items():
        image = read_image(files[min(frame, len(files) - 1)]) if files else _seek(path, timestamp_s)
        if image is not None:
            yield {key: as_jpeg(image, side, quality=70)}


def _seek(path: Path, timestamp_s: float) -> np.ndarray | None:
    for run_up_s in _RUN_UPS_S:
        with suppress(av.FFmpegError), open_container(path) as container:
            stream = video_stream(container, path)
            if timestamp_s > run_up_s + (container.start_time or 0) / av.time_base:
                container.seek(round((timestamp_s - run_up_s) * av.time_base))
            for number, frame in enumerate(container.decode(stream)):
                if frame.pts is None:
                    return None
                if frame.time >= timestamp_s - 1e-3:
                    if number or frame.time < timestamp_s + _NEAR_S:
                        return to_rgb(frame)
                    break
    return None
