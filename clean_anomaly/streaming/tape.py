"""The last seconds of a stream as it was coded, from which an event's clip is cut."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, cast

import av

from clean_anomaly.media.frames import Frame, Size
from clean_anomaly.media.mp4 import (
    LONGEST_LEAD_S,
    TimedPacket,
    Window,
    browsers_play,
    copy_packets,
    encode_frames,
)

_MOST_BYTES = 256 << 20
_START_CODES = (b"\0\0\1", b"\0\0\0\1")


class Coding(NamedTuple):
    """What it takes to decode a stream's packets, or to copy them."""

    codec: str
    header: bytes
    size: Size
    can_copy: bool

    @classmethod
    def of(cls, codec: av.VideoCodecContext) -> Self:
        size, header = (codec.width, codec.height), codec.extradata or b""
        if codec.name == "rawvideo":
            return cls("mjpeg", b"", size, False)
        is_inline = not header or header.startswith(_START_CODES)
        return cls(codec.name, header, size, is_inline and browsers_play(codec))


@dataclass(frozen=True)
class Excerpt:
    """The packets for a stretch of time, from the key frame before it. Any thread may write it."""

    packets: list[TimedPacket]
    coding: Coding
    wanted: Window

    @property
    def size(self) -> int:
        return sum(len(packet.data) for packet in self.packets)

    def write(self, file: Path) -> Window | None:
        first, *rest = self.packets
        if self.coding.can_copy and self.wanted.start_s - (first.time_s or 0) <= LONGEST_LEAD_S:
            first = TimedPacket(self.coding.header + first.data, True, first.time_s)
            return copy_packets(file, [first, *rest], self.coding.size)
        return encode_frames(file, self._frames(), self.wanted)

    def _frames(self) -> Iterator[Frame]:
        codec = cast(av.VideoCodecContext, av.CodecContext.create(self.coding.codec, "r"))
        codec.extradata, codec.thread_count = self.coding.header or None, 1
        codec.width, codec.height = self.coding.size
        for number in range(len(self.packets) + 1):
            packet = av.Packet(self.packets[number].data) if number < len(self.packets) else None
            if packet is not None:
                packet.pts = number
            with suppress(av.FFmpegError):
                for picture in codec.decode(packet):
                    if (time_s := self.packets[picture.pts or 0].time_s) is not None:
                        yield Frame(picture, time_s, time_s + 1e-3)


class Tape:
    """Holds the packets of one unbroken connection, in groups that each start with a key frame."""

    def __init__(self) -> None:
        self._groups: deque[list[TimedPacket]] = deque()
        self._coding: Coding | None = None
        self._bytes = 0

    def clear(self) -> None:
        self._groups.clear()
        self._bytes = 0

    def add(self, packet: TimedPacket, codec: av.VideoCodecContext) -> None:
        """Take a packet that `codec` has been given."""
        if packet.is_key:
            self._coding = Coding.of(codec)
            self._groups.append([])
        if self._groups:
            self._groups[-1].append(packet)
            self._bytes += len(packet.data)
        while self._bytes > _MOST_BYTES:
            self._drop_oldest()

    def keep_from(self, time_s: float) -> None:
        while len(self._groups) > 1 and (self._groups[1][0].time_s or 0) <= time_s:
            self._drop_oldest()

    def cut(self, wanted: Window) -> Excerpt | None:
        found: list[TimedPacket] = []
        for group in self._groups:
            if (key_s := group[0].time_s) is not None and key_s < wanted.end_s:
                found = [*group] if key_s <= wanted.start_s else found + group
        while found and not (found[-1].time_s is not None and found[-1].time_s < wanted.end_s):
            found.pop()
        return Excerpt(found, self._coding, wanted) if found and self._coding else None

    def _drop_oldest(self) -> None:
        self._bytes -= sum(len(packet.data) for packet in self._groups.popleft())
