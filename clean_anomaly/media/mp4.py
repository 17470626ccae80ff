"""Writes a stretch of video as an MP4 that browsers play. H.264 is copied, and the rest encoded."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from clean_anomaly.media.frames import Frame, Size
from clean_anomaly.system.atomic import atomic_write

LONGEST_LEAD_S = 10
"""A copy starts at a key frame. If that lies further back than this, the stretch is encoded."""

_TICKS = 90_000
LONGEST_SIDE = 960
_SHORTEST_STEP_S = 1 / 32


class Window(NamedTuple):
    """A stretch of a video's time."""

    start_s: float
    end_s: float


@dataclass(eq=False)
class TimedPacket:
    """A coded frame. `time_s` is `None` if it is not shown, or has not been decoded yet."""

    data: bytes
    is_key: bool
    time_s: float | None = None


def browsers_play(codec: av.VideoCodecContext) -> bool:
    return codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")


def copy_packets(path: Path, packets: Sequence[TimedPacket], like: av.VideoStream | Size) -> Window:
    """Store H.264 as it is, and give the time that it covers. The first packet is a key frame.

    Args:
        like: The stream that the packets are from, or their size if they carry their own headers.
    """
    start_s = packets[0].time_s or 0
    # What is shown before the key frame needs earlier packets.
    packets = [own for own in packets if own.time_s is None or own.time_s >= start_s]
    times = [start_s]
    for packet in packets[1:]:
        times.append(times[-1] if packet.time_s is None else packet.time_s)
    steps = np.arange(len(times))
    ticks = np.rint((np.sort(times) - start_s) * _TICKS).astype(int)
    rising = np.maximum.accumulate(ticks - steps) + steps
    shown = rising[np.argsort(np.argsort(times, kind="stable"))]
    decoded, last = rising - (rising - shown).max(), int(rising[-1] / max(len(times) - 1, 1)) or 1
    with _new_mp4(path) as container:
        if isinstance(like, tuple):
            stream = container.add_mux_stream("h264", width=like[0], height=like[1])
        else:
            stream = container.add_stream_from_template(like)
        stream.time_base = Fraction(1, _TICKS)
        for own, pts, dts in zip(packets, shown.tolist(), decoded.tolist(), strict=True):
            copy = av.Packet(own.data)
            copy.stream, copy.time_base, copy.is_keyframe = stream, Fraction(1, _TICKS), own.is_key
            copy.pts, copy.dts, copy.duration = pts, dts, last
            container.mux(copy)
    return Window(start_s, start_s + (int(rising[-1]) + last) / _TICKS)


class Mp4Encoder:
    """Encodes the frames that are shown within `wanted`, at most 960 pixels wide and 32 a second.

    Attributes:
        covered: The time of the frames so far. The file appears at `close`, if there are any.
    """

    def __init__(self, path: Path, wanted: Window) -> None:
        self._path, self.wanted = path, wanted
        self.covered: Window | None = None
        self._packets: list[TimedPacket] = []
        self._latest_s, self._scaler = -np.inf, VideoReformatter()
        self._codec = av.CodecContext.create("libx264", "w")
        self._codec.options = {"preset": "superfast", "crf": "23", "g": "60", "bf": "0"}
        self._codec.time_base, self._codec.framerate = Fraction(1, _TICKS), Fraction(25)
        self._codec.pix_fmt, self._codec.thread_count = "yuv420p", 1

    def add(self, frame: Frame) -> None:
        is_inside = frame.end_s > self.wanted.start_s + 1e-6 and frame.start_s < self.wanted.end_s
        if not is_inside or frame.start_s < self._latest_s + _SHORTEST_STEP_S:
            return
        picture, codec = frame.picture, self._codec
        if isinstance(picture, np.ndarray) or picture.rotation:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame.rgb()), format="rgb24")
        if not self.covered:
            scale = min(1, LONGEST_SIDE / max(sides := (picture.width, picture.height)))
            codec.width, codec.height = (2 * max(1, round(scale * side / 2)) for side in sides)
        self.covered = Window(self.covered.start_s if self.covered else frame.start_s, frame.end_s)
        picture = self._scaler.reformat(picture, codec.width, codec.height, "yuv420p")
        picture.pts, picture.time_base = round(frame.start_s * _TICKS), Fraction(1, _TICKS)
        picture.pict_type, self._latest_s = PictureType.NONE, frame.start_s
        self._encode(picture)

    def close(self) -> Window | None:
        if not self.covered:
            return None
        self._encode(None)
        return copy_packets(self._path, self._packets, (self._codec.width, self._codec.height))

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._codec.encode(picture):
            time_s = (packet.pts or 0) / _TICKS
            self._packets.append(TimedPacket(bytes(packet), packet.is_keyframe, time_s))


def encode_frames(path: Path, frames: Iterable[Frame], wanted: Window) -> Window | None:
    encoder = Mp4Encoder(path, wanted)
    for frame in frames:
        encoder.add(frame)
    return encoder.close()


@contextmanager
def _new_mp4(path: Path) -> Iterator[OutputContainer]:
    with (
        atomic_write(path) as partial,
        av.open(str(partial.absolute()), "w", options={"movflags": "faststart"}) as container,
    ):
        yield container
