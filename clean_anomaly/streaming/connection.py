"""One connection to a stream, a camera or a file that plays.

A thread does nothing but receive packets. So the time that one has waited is the true backlog,
and old video can be skipped without being decoded.
"""

import math
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from queue import Empty, Full, Queue
from typing import NamedTuple, Self

import av
from av.container import InputContainer

from clean_anomaly.config.command import WatchSettings
from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.media.frames import Frame, Gap
from clean_anomaly.media.gaps import FrameClock, stamp_of
from clean_anomaly.media.probe import open_container, video_stream
from clean_anomaly.streaming.address import is_address, public
from clean_anomaly.system.limits import check_frame_size

TICK_S = 0.05
_MAX_WAITING_BYTES = 256 << 20
_MAX_WAITING_PACKETS = 4096
_LONGEST_REPEAT_S = 120
_CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
_UNSTAMPED = ("mjpeg", "mpjpeg")  # FFmpeg makes up 25 frames a second for these.


class Lag(NamedTuple):
    """Stands in the place of live video that has been skipped."""

    lag_s: float


def pause(seconds: float) -> Iterator[None]:
    """Wait, and yield often enough for the caller to stop meanwhile."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, TICK_S))
        yield None


def paced(
    items: Iterator[Frame | Gap | Lag | None], lag_s: float
) -> Iterator[Frame | Gap | Lag | None]:
    """Play a recording in real time, without waiting through its gaps. None of it is skipped."""
    began = None  # The moment of second 0.
    for item in items:
        if isinstance(item, Gap):
            began = None
        elif isinstance(item, Frame):
            began = time.monotonic() - item.start_s if began is None else began
            if (late := time.monotonic() - began - item.start_s) > lag_s:
                began += late
                yield Lag(late)
            yield from pause(-late)
            item.received = time.time()
        yield item


class Connection:
    """Raises FFmpeg's errors, whose text holds the address. Show only their `strerror`.

    Attributes:
        duration_s: Of a recording that states one.
        is_live: Whether it has neither a duration nor a size.
        last_stamp: The latest timestamp so far.
    """

    def __init__(self, source: str, settings: WatchSettings) -> None:
        self._container = container = _open(source, settings.timeout_s)
        try:
            self._stream = video_stream(container, Path(public(source)))
            if self._stream.codec_context is None:
                raise av.error.DecoderNotFoundError(0, "its codec is unknown")
            self._codec = self._stream.codec_context
            check_frame_size(public(source), self._codec.width, self._codec.height)
        except Exception:
            container.close()
            raise
        self._time_base = self._stream.time_base
        self._clock = FrameClock(1 / float(self._stream.guessed_rate or DEFAULT_FPS))
        self.duration_s = container.duration / av.time_base if container.duration else None
        self._kind = kind = container.format.name
        has_size = (container.size or 0) > 0 and kind not in ("hls", "mpjpeg")
        self.is_live = not (self.duration_s or has_size)
        self.last_stamp: float | None = None
        self._by_arrival = self.is_live and kind in _UNSTAMPED
        self._repeats = self.is_live and kind == "hls"
        self._lag_s = settings.lag_s
        self._waiting: Queue[tuple[av.Packet, float] | Exception | None]  # type: ignore[type-arg]
        self._waiting = Queue(_MAX_WAITING_PACKETS if self.is_live else 16)
        self._bytes_in = self._bytes_out = 0
        self._closed = threading.Event()
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._receiver.join(timeout=1)  # It may be waiting for the network, and then ends later.

    def frames(
        self, after_s: float, seen_stamp: float | None
    ) -> Iterator[Frame | Gap | Lag | None]:
        """Yield the frames, timed from the connection's first, and `None` while there are none.

        Args:
            after_s: Where to start in a recording.
            seen_stamp: The `last_stamp` of the connection before. HLS starts with older video.
        """
        self.last_stamp, seen, arrival_before = (
            seen_stamp,
            seen_stamp if self._repeats else None,
            0.0,
        )
        for item in self._decoded():
            if item is None or isinstance(item, Lag):
                yield item
                continue
            picture, arrival = item
            stamp = stamp_of(picture, self._time_base, self._kind)
            if stamp is not None and seen is not None and 0 <= seen - stamp < _LONGEST_REPEAT_S:
                yield None
                continue
            self.last_stamp, seen = stamp, None
            passed_s = arrival - arrival_before if self.is_live else math.inf
            gap, start_s = self._clock.place(arrival if self._by_arrival else stamp, passed_s)
            arrival_before, received = arrival, time.time() - time.monotonic() + arrival
            if start_s < after_s - self._clock.usual_s / 2:
                yield None
                continue
            if gap:
                yield gap
            yield Frame(picture, start_s, self._clock.end_s, received=received)

    def _decoded(self) -> Iterator[tuple[av.VideoFrame, float] | Lag | None]:
        skipping, arrival = False, 0.0
        while True:
            try:
                item = self._waiting.get(timeout=TICK_S)
            except Empty:
                yield None
                continue
            if item is None or isinstance(item, Exception):
                yield from ((picture, arrival) for picture in self._decode(None))
                if item:
                    raise item
                return
            packet, arrival = item
            self._bytes_out += packet.size
            lag = time.monotonic() - arrival
            is_full = self._waiting.qsize() > 0.9 * _MAX_WAITING_PACKETS or self._is_heavy(0.9)
            if self.is_live and not skipping and (lag > self._lag_s or is_full):
                skipping = True
                self._codec.flush_buffers()
                yield Lag(lag)
            elif not skipping or (packet.is_keyframe and lag < self._lag_s / 4 and not is_full):
                skipping = False
                yield from ((picture, arrival) for picture in self._decode(packet))

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:  # type: ignore[type-arg]
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            if self.is_live:  # Live video starts between key frames, and loses packets.
                return []
            raise

    def _is_heavy(self, share: float = 1) -> bool:
        return self._bytes_in - self._bytes_out > share * _MAX_WAITING_BYTES

    def _receive(self) -> None:
        ending: Exception | None = None
        try:
            with self._container as container:
                for packet in container.demux(self._stream):
                    if self._closed.is_set():
                        return
                    if packet.size:
                        self._put((packet, time.monotonic()))
                        self._bytes_in += packet.size
        except Exception as error:
            ending = error
        self._put(ending)

    def _put(self, item: tuple[av.Packet, float] | Exception | None) -> None:  # type: ignore[type-arg]
        while not self._closed.wait(0.05 * self._is_heavy()):
            try:
                if not self._is_heavy():
                    return self._waiting.put(item, timeout=0.05)
            except Full:
                pass
        return None


def _open(source: str, timeout_s: float) -> InputContainer:
    if is_address(source):  # Over UDP, a busy receiver loses packets.
        return open_container(
            source, None, timeout_s, rtsp_transport="tcp", analyzeduration="1000000"
        )
    path = Path(source).expanduser()
    if path.is_char_device() or (re.fullmatch(r"\d+|video=.+", source) and not path.exists()):
        numbered = sys.platform == "linux" and source.isdecimal()
        camera = f"/dev/video{source}" if numbered else source
        return open_container(camera, _CAMERA_FORMATS[sys.platform], timeout_s)
    return open_container(path, None, timeout_s)
