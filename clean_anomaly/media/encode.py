"""Encodes frames as a video file or a picture."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from clean_anomaly.system.atomic import atomic_write


def write_video(path: Path, images: Iterable[np.ndarray], fps: int = 25) -> None:
    """Encode (height, width, 3) RGB frames, of even height and width, as H.264."""
    with atomic_write(path) as partial, av.open(str(partial.absolute()), "w") as container:
        # One thread, so that the bytes do not depend on the number of cores.
        stream = container.add_stream("h264", fps, {"preset": "veryfast", "threads": "1"})
        for number, image in enumerate(images):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def write_lossless(path: Path, images: np.ndarray, fps: float) -> None:
    """Store (frames, height, width, 3) RGB frames of any size exactly, as FFV1."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", Fraction(fps).limit_denominator(1001))
        codec = stream.codec_context
        (codec.height, codec.width), codec.pix_fmt = images.shape[1:3], "bgr0"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())


def as_jpeg(image: np.ndarray, side: int, quality: int = 80) -> bytes:
    """Encode (height, width, 3) RGB bytes, with at most `side` pixels a side."""
    scale = min(1, side / max(image.shape))
    size = [max(1, round(scale * length)) for length in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)[..., ::-1]
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
