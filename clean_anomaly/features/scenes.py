"""Which scene a video shows, by a signature of its background that is no picture of it."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.media.timeline import THUMBNAIL

NEW_SCENE = (
    "a scene unlike any in training, so the scores and the false alarm rate may not hold. Train on "
    "video from there too."
)
_WIDTH = 96
_SAME_SCENE = 0.6  # The least cosine between two signatures.
_TELLING_AUC = 0.9


def signature(thumbnails: np.ndarray) -> np.ndarray:
    """Project the background's edges, which a change of brightness leaves as they are."""
    pictures = thumbnails.astype(np.float32)
    edges = np.stack([(picture - cv2.blur(picture, (3, 3))).ravel() for picture in pictures])
    edges = edges[edges.std(axis=1) >= edges.std(axis=1).max() / 4]  # Without the blank ones.
    background = np.median(edges, axis=0)
    projected = (np.sign(background) * np.sqrt(np.abs(background))) @ _projection()
    return np.asarray(projected / (np.linalg.norm(projected) or 1), np.float16)


def known_scenes(videos: Sequence[SegmentedVideo]) -> bytes | None:
    """Give the videos' signatures, in the form in which a model keeps them."""
    found = [signature(own) for item in videos if (own := item.thumbnails) is not None]
    return np.stack(found).tobytes() if found else None


def is_new_scene(thumbnails: np.ndarray | None, known: bytes | None) -> bool:
    if not known or thumbnails is None:
        return False
    scenes = np.frombuffer(known, np.float16).reshape(-1, _WIDTH).astype(np.float32)
    return bool((scenes @ signature(thumbnails)).max() < _SAME_SCENE)


def background_tells_labels(videos: Sequence[SegmentedVideo]) -> bool:
    """Tell whether the other videos of its scene nearly always give away a video's label."""
    pairs = [(signature(t), v.video.anomalous) for v in videos if (t := v.thumbnails) is not None]
    labels = np.array([label for _, label in pairs], bool)
    if labels.all() or not labels.any():
        return False
    scenes = np.stack([own for own, _ in pairs]).astype(np.float32)
    same = scenes @ scenes.T >= _SAME_SCENE
    if len(labels) == 2:
        return not same.all()
    np.fill_diagonal(same, False)
    anomalous, normal = (same[:, side].mean(axis=1) for side in (labels, ~labels))
    votes = (anomalous - normal) / np.maximum(anomalous + normal, 1e-9)
    order = np.sign(votes[labels, None] - votes[~labels])
    return bool((order.mean() + 1) / 2 >= _TELLING_AUC)


@cache
def _projection() -> np.ndarray:
    """Models keep what this gives, so it is a fixed formula and not a library's random numbers."""
    places = np.arange(THUMBNAIL[0] * THUMBNAIL[1] * _WIDTH, dtype=np.int64)
    scattered = (places**2 % 1_000_003) * 2_654_435_761 % 2**32 / 2**32 - 0.5
    return np.asarray(np.linalg.qr(scattered.reshape(-1, _WIDTH))[0], np.float32)
