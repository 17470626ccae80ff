"""Generated footage with known motion and sound."""

from fractions import Fraction

import av
import cv2
import numpy as np

from clean_anomaly.media.sound import RATE


def texture(height, width, seed=0, blur=2):
    image = np.random.default_rng(seed).random((height, width), np.float32)
    return cv2.normalize(cv2.GaussianBlur(image, (0, 0), blur), None, 0, 255, cv2.NORM_MINMAX)


def shifted(image, x, y, size):
    matrix = np.float32([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_CUBIC)


def render(frames, things, pan=(0, 0), size=(160, 120), seed=0, contrast=1):
    """Yield grey frames of textured squares, each `(side, place(t))`, on a textured ground.

    The `pan` moves all of it by so many pixels a frame.
    """
    ground = texture(size[1] + 200, size[0] + 200, seed) * contrast
    for t in range(frames):
        image = shifted(ground, pan[0] * t - 100, pan[1] * t - 100, size)
        for number, (side, place) in enumerate(things):
            x, y = np.add(place(t), np.multiply(pan, t))
            cover = shifted(np.ones((side, side), np.float32), x, y, size).clip(0, 1)
            image = image * (1 - cover) + shifted(texture(side, side, 99 + number), x, y, size)
        yield image.clip(0, 255).astype(np.uint8)


def tone(seconds, hertz, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz / rate * np.arange(round(seconds * rate)))).astype("f4")


def write_film(
    path,
    images,
    sound=None,
    *,
    fps=25,
    rate=RATE,
    delay_s=0,
    times=None,
    codec="aac",
    picture="h264",
):
    """Write RGB frames and (channels, samples) sound. `times` are the frames' milliseconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    images = list(images)
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg2video" if path.suffix == ".mpg" else picture, fps)
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        video.codec_context.thread_count = 1
        if times is not None:
            video.codec_context.time_base = Fraction(1, 1000)
        if sound is not None:
            sound = np.atleast_2d(sound)
            layout = "mono" if len(sound) == 1 else "stereo"
            audio = container.add_stream(codec, rate, layout=layout)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts = number if times is None else times[number]
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if sound is not None:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), "fltp", layout)
            frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(delay_s * rate)
            container.mux(audio.encode(frame))
            container.mux(audio.encode())
    return path


def shot(violent, seed, frames=24):
    """Give frames and sound of two figures that thrash about to noise, or stroll to a hum."""
    rng = np.random.default_rng(seed)

    def way(x, y, phase, drift):
        if violent:
            return lambda t: (x + 6 * np.sin(0.7 * t + phase), y + 5 * np.cos(0.55 * t + phase))
        return lambda t: (x + drift * t, y)

    things = [(24, way(x, *rng.uniform([20, 0, 0.6], [50, 6, 0.9]))) for x in (20, 64)]
    tint = np.roll([1, 0.8, 0.3], seed)  # Neighbours differ in hue, as after a cut.
    images = [
        (grey[..., None] * tint).astype(np.uint8)
        for grey in render(frames, things, size=(128, 96), seed=seed)
    ]
    hum = tone(frames / 25, rng.uniform(200, 300))
    return images, rng.normal(0, 0.1, len(hum)).astype("f4") if violent else hum


def write_movie(path, violent, seed=0, silent=False):
    """Cut together a shot of 24 frames for each of the labels."""
    images, sounds = zip(*(shot(v, seed + n) for n, v in enumerate(violent)), strict=True)
    sound = None if silent else np.concatenate(sounds)
    return write_film(path, [image for own in images for image in own], sound)
