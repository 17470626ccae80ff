"""Gives decoded frames their times, and finds the gaps between them, in files and streams alike."""

from collections import deque
from fractions import Fraction
from typing import Any

import av

from clean_anomaly.media.frames import Gap

PAUSE_S = 0.8
"""A longer step between frames is a pause, if it is also four times the step before it."""
LONGEST_STEP_S = 10
"""A longer step is always a pause."""

_RESTART_S = 2  # Around lost packets, frames come out of order by less.
_DAMAGE_FRAMES = 8  # A decoder gives a frame at most so many packets late.
_REPEAT_BYTES = 20  # MPEG-4 repeats a frame with a smaller packet, which decodes to nothing.
_KEPT_PACKETS = 1024


def is_pause(step: Any, step_before: Any) -> Any:
    """Judge the time between two frames, or arrays of such times."""
    return (step > LONGEST_STEP_S) | ((step > PAUSE_S) & (step > 4 * step_before))


class FrameClock:
    """Turns timestamps into seconds from the first frame, which never go back.

    Args:
        step: The time between frames that the source declares.

    Attributes:
        origin_s: The first frame's timestamp.
        holes_are_lost: Whether the file is known to have lost data somewhere.
    """

    def __init__(self, step: float) -> None:
        self.origin_s, self.holes_are_lost = 0.0, False
        self._steps = deque([step], maxlen=5)
        self._now: float | None = None
        self._stamp: float | None = None
        self._offset = 0.0
        self._damage_left = 0  # The frames within which reported damage must show as a gap.
        self._damage_shown = False
        self._sent: deque[float] = deque(maxlen=_KEPT_PACKETS)  # Timestamps that have no frame yet.

    @property
    def usual_s(self) -> float:
        return sorted(self._steps)[len(self._steps) // 2]

    @property
    def end_s(self) -> float:
        """When the latest frame ends."""
        return 0 if self._now is None else self._now + self.usual_s

    @property
    def undecoded(self) -> int:
        """Count the packets after the latest frame that have given none."""
        return len(self._sent)

    @property
    def has_unplaced_damage(self) -> bool:
        return bool(self._damage_left) and not self._damage_shown

    def expect(self, packet: av.Packet) -> None:  # type: ignore[type-arg]
        """Note a packet that goes to the decoder."""
        if packet.is_corrupt and not self._damage_left:
            # The seam of two joined TS files is flagged too, so this counts only beside a hole.
            self._damage_left, self._damage_shown = _DAMAGE_FRAMES, True
        is_shown = packet.size > _REPEAT_BYTES and not packet.is_discard
        if is_shown and packet.pts is not None and packet.time_base:
            self._sent.append(float(packet.pts * packet.time_base))

    def damage(self) -> None:
        """Note that data has been lost or could not be decoded."""
        if not self.has_unplaced_damage:
            self._damage_left, self._damage_shown = _DAMAGE_FRAMES, False

    def place(
        self, stamp: float | None, longest_s: float = float("inf")
    ) -> tuple[Gap | None, float]:
        """Give the gap before the next frame, if there is one, and the frame's time.

        Args:
            longest_s: The most time that can really have passed, if the clock has jumped.
        """
        before, end_s, usual_s = self._now, self.end_s, self.usual_s
        missed = self._missed(stamp, usual_s)
        is_repeat, is_first = stamp is None or stamp == self._stamp, self._stamp is None
        self._stamp = self._stamp if stamp is None else stamp
        if before is None:
            self._now, self.origin_s = 0.0, stamp or 0
            self._offset = -self.origin_s
            return None, 0.0
        if is_first and stamp is not None:
            self._offset = end_s - stamp
        now = end_s if stamp is None or is_repeat else stamp + self._offset
        step, gap = now - before, None
        if stamp is not None and (step < -_RESTART_S or step > max(longest_s, LONGEST_STEP_S)):
            now = end_s if step < 0 else max(end_s, before + longest_s)
            self._offset, gap = now - stamp, Gap(end_s, now, "restart" if step < 0 else "pause")
            self._sent.clear()
        elif step > 1.5 * usual_s and (missed or self._damage_left or self.holes_are_lost):
            gap, self._damage_shown = Gap(end_s, now, "lost"), True
        elif is_pause(step, self._steps[-1]):
            gap = Gap(min(end_s, now), now, "pause")
        elif self._damage_left == 1 and not self._damage_shown:
            gap = Gap(max(now, before), max(now, before), "lost")
        self._damage_left = max(0, self._damage_left - 1)
        if 0 < step <= LONGEST_STEP_S:
            self._steps.append(step)
        self._now = max(now, before)
        return gap, self._now

    def _missed(self, stamp: float | None, usual_s: float) -> bool:
        """Tell whether a packet since the last frame gave none.

        A codec's hidden frames give none either, but lie next to a frame that is shown.
        """
        if stamp is None:
            self._sent.clear()
            return False
        after = stamp if self._stamp is None else self._stamp + usual_s / 2
        missed = any(after < sent < stamp - usual_s / 2 for sent in self._sent)
        self._sent = deque((sent for sent in self._sent if sent > stamp), _KEPT_PACKETS)
        return missed


def stamp_of(picture: av.VideoFrame, time_base: Fraction | None, container: str) -> float | None:
    """Give a frame's timestamp. AVI stores only the times of decoding, which are in order."""
    ticks = picture.dts if container == "avi" else picture.pts
    return None if ticks is None or not time_base else float(ticks * time_base)
