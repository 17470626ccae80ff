"""One connection to a stream, a camera or a recording on a server.

A thread does nothing but receive packets. So the time that one has waited is the true backlog,
and old video can be skipped without being decoded.
"""

import math
import threading
import time
from collections.abc import Iterator
from queue import Empty, Full, Queue
from typing import NamedTuple, Self

import av

from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.media.encode import as_jpeg
from clean_anomaly.media.frames import Frame, Gap, to_rgb
from clean_anomaly.media.gaps import FrameClock, stamp_of
from clean_anomaly.media.mp4 import LONGEST_SIDE, TimedPacket
from clean_anomaly.streaming.failures import as_source_error
from clean_anomaly.streaming.sources import Source
from clean_anomaly.streaming.tape import Tape

TICK_S = 0.05
_MAX_WAITING_BYTES = 256 << 20
_MAX_WAITING_PACKETS = 4096
_LONGEST_REPEAT_S = 120
_LEAST_STEP_S = 0.001  # A timestamp that moves by less stands still.
_MOST_REORDERED = 64


class Lag(NamedTuple):
    """Stands in the place of live video that has been skipped."""

    lag_s: float


class _Decoded(NamedTuple):
    picture: av.VideoFrame
    arrival: float
    packet: TimedPacket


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
    """Decodes a source's packets, and keeps them on the `tape`, if there is one.

    Attributes:
        last_stamp: The latest timestamp so far.
    """

    def __init__(self, source: Source, lag_s: float, tape: Tape | None) -> None:
        self.source, self._lag_s, self._tape = source, lag_s, tape
        self._codec, self._time_base = source.stream.codec_context, source.stream.time_base
        self._codec.thread_count = 1
        rate = float(source.stream.guessed_rate or 0)
        self._clock = FrameClock(1 / (rate if 0 < rate < 1 / _LEAST_STEP_S else DEFAULT_FPS))
        self.last_stamp: float | None = None
        self._waiting: Queue[tuple[av.Packet, float] | Exception | None]  # type: ignore[type-arg]
        self._waiting = Queue(_MAX_WAITING_PACKETS if source.is_live else 16)
        self._bytes_in = self._bytes_out = self._sent = 0
        self._in_decoder: dict[int, tuple[int | None, float, TimedPacket]] = {}
        self._closed = threading.Event()
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._receiver.join(timeout=1)  # It may be waiting for the network, and then ends later.

    def frames(
        self, reached_s: float, epoch: float | None, seen_stamp: float | None
    ) -> Iterator[Frame | Gap | Lag | None]:
        """Yield the frames that follow those of any earlier connection, and `None` while idle.

        Args:
            reached_s: Where that one ended. A recording goes on from there.
            epoch: The time of day at second 0. It places a live stream's first frame.
            seen_stamp: That connection's `last_stamp`. HLS may start with older video.
        """
        source, is_live = self.source, self.source.is_live
        self.last_stamp = seen_stamp
        seen = seen_stamp if is_live and source.kind == "hls" else None
        offset_s, placed, arrival_before = None if is_live else 0.0, None, 0.0
        for item in self._decoded():
            if not isinstance(item, _Decoded):
                yield item
                continue
            picture, arrival, packet = item
            stamp = stamp_of(picture, self._time_base, source.kind) if source.has_stamps else None
            if stamp is not None and seen is not None and 0 <= seen - stamp < _LONGEST_REPEAT_S:
                yield None
                continue
            passed_s = arrival - arrival_before if is_live else math.inf
            by_arrival = is_live and arrival_before and _stands_still(stamp, self.last_stamp)
            placed = (placed or 0) + passed_s if by_arrival else stamp
            self.last_stamp, seen = stamp, None
            gap, start_s = self._clock.place(placed, passed_s)
            arrival_before, received = arrival, time.time() - time.monotonic() + arrival
            if offset_s is None:
                offset_s = max(received - epoch, reached_s) if epoch else 0
            if not is_live and start_s < reached_s - self._clock.usual_s / 2:
                yield None
                continue
            if gap:
                yield gap._replace(start_s=offset_s + gap.start_s, end_s=offset_s + gap.end_s)
            packet.time_s = offset_s + start_s
            yield Frame(picture, packet.time_s, offset_s + self._clock.end_s, received=received)

    def _decoded(self) -> Iterator[_Decoded | Lag | None]:
        skipping, is_new = False, True
        while True:
            try:
                item = self._waiting.get(timeout=TICK_S)
            except Empty:
                yield None
                continue
            if item is None or isinstance(item, Exception):
                yield from self._decode(None, 0)
                if item:
                    raise item
                return
            packet, arrival = item
            self._bytes_out += packet.size
            lag = time.monotonic() - arrival
            is_full = self._waiting.qsize() > 0.9 * _MAX_WAITING_PACKETS or self._is_heavy(0.9)
            if self.source.is_live and not skipping and (lag > self._lag_s or is_full):
                skipping = is_new = True
                self._codec.flush_buffers()
                yield Lag(lag)
            elif not skipping or (packet.is_keyframe and lag < self._lag_s / 4 and not is_full):
                if is_new and self._tape:
                    self._tape.clear()
                skipping = is_new = False
                yield from self._decode(packet, arrival)

    def _decode(self, packet: av.Packet | None, arrival: float) -> list[_Decoded]:  # type: ignore[type-arg]
        """A serial number stands in for the timestamp, to tell which packet a picture is from."""
        is_raw = self._codec.name == "rawvideo"
        if packet is not None:
            kept = TimedPacket(b"" if is_raw else bytes(packet), packet.is_keyframe)
            self._sent += 1
            self._in_decoder[self._sent], packet.pts = (packet.pts, arrival, kept), self._sent
            self._in_decoder.pop(self._sent - _MOST_REORDERED, None)
        with as_source_error():
            try:
                pictures = self._codec.decode(packet)
            except av.FFmpegError:
                if not self.source.is_live:
                    raise
                return []  # Live video starts between key frames, and loses packets.
        if packet is not None and self._tape:
            if is_raw and pictures:  # A local camera's frames would fill the tape within seconds.
                kept.data = as_jpeg(to_rgb(pictures[0]), LONGEST_SIDE)
            self._tape.add(kept, self._codec)
        decoded = []
        for picture in pictures:
            unknown = None, arrival or time.monotonic(), TimedPacket(b"", False)
            picture.pts, came, own = self._in_decoder.pop(picture.pts or 0, unknown)
            decoded.append(_Decoded(picture, arrival or came, own))
        return decoded

    def _is_heavy(self, share: float = 1) -> bool:
        return self._bytes_in - self._bytes_out > share * _MAX_WAITING_BYTES

    def _receive(self) -> None:
        ending: Exception | None = None
        try:
            for packet in self.source.packets(self._closed):
                self._bytes_in += packet.size
                self._put((packet, time.monotonic()))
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


def _stands_still(stamp: float | None, before: float | None) -> bool:
    if stamp is None or before is None:
        return stamp is before
    return abs(stamp - before) < _LEAST_STEP_S
