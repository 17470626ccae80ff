"""Frames to 16-frame clips."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

SEGMENT_FRAMES = 16

Clip = Sequence[np.ndarray]
"""16 frames, each (height, width, 3) RGB bytes."""


def clips(images: Iterable[np.ndarray]) -> Iterator[tuple[Clip, int]]:
    """Yield each segment's clip, with the number of frames read so far.

    A short last segment is seen through the video's last 16 frames, because padding would look
    like a freeze. Only a video under 16 frames repeats its last one.
    """
    window: deque[np.ndarray] = deque(maxlen=SEGMENT_FRAMES)
    count = 0
    for count, image in enumerate(images, start=1):
        window.append(image)
        if count % SEGMENT_FRAMES == 0:
            yield list(window), count
    if count % SEGMENT_FRAMES:
        yield clip_of(window), count


def clip_of(last: Sequence[np.ndarray]) -> Clip:
    """Fill up a video's `last` frames, if it has fewer than 16."""
    return [*last, *[last[-1]] * (SEGMENT_FRAMES - len(last))]
