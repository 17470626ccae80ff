"""Finds the segments in which a camera sees nothing: its picture is blank, covered or frozen."""

from collections import deque
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from clean_anomaly.media.clips import LEAD_IN, Clip
from clean_anomaly.media.frames import Frame

FAULT_S = 5
"""A camera must be blind for this long to be at fault."""

GRID = (64, 48)
_PIXELS = (128, 96)
_EDGE_LEVELS = 1.0  # A cell that differs this much from its surroundings shows some detail.
_BARE, _DETAILED = 0.06, 0.2  # Shares of the cells. A burnt-in clock stays below the first.
_MOTION_LEVELS = 8
_MOVING = 0.004  # The share of the cells that is more than a ticking clock.
_NOISELESS = 0.006  # The share of the pixels that a codec may still refine in a frozen picture.
_UNCHANGED = 0.02  # The same over `FAULT_S`.


class Sight(IntEnum):
    """The state of a segment. The values are stored in the feature cache."""

    CLEAR = 0
    FADE = 1  # Blank for less than `FAULT_S`.
    BLANK = 2  # Or covered.
    FROZEN = 3


class _Look(NamedTuple):
    is_blank: bool
    is_still: bool  # Nothing moves, and there is no noise.
    motions: list[float]  # For each pair of frames, the share of the inner cells that change.
    pixels: np.ndarray


class BlindnessTracker:
    """Judges each clip of a video. A suspect one waits until it has lasted `FAULT_S`, or has not.

    A codec can make an empty room as still as a frozen picture until its next key frame. So a still
    picture counts as frozen only if its motion stopped dead, or if no key frame renews its noise.
    """

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, np.ndarray]] = deque()  # The start, and the pixels.
        self._suspicion, self._is_certain = Sight.CLEAR, False
        self._motions: deque[float] = deque(maxlen=12)
        self._stopped_dead = self._has_seen = False

    def add(self, clip: Clip) -> list[Sight]:
        """Give the states that are now known, of the oldest segments that have none yet."""
        look, known = _look_at(clip), []
        state = Sight.BLANK if look.is_blank else Sight.FROZEN if look.is_still else Sight.CLEAR
        if state != self._suspicion:
            thaws = self._is_certain and (self._suspicion, state) == (Sight.FROZEN, Sight.CLEAR)
            known = self._release()
            self._suspicion, self._stopped_dead = state, _stops_dead([*self._motions])
            if thaws:  # This clip jumps from the frozen picture to the live one.
                return [Sight.FROZEN]
        self._motions.extend(look.motions)
        self._has_seen |= state != Sight.BLANK
        if state == Sight.CLEAR or self._is_certain:
            return [*known, state]
        self._waiting.append((clip.span.start_s, look.pixels))
        if clip.span.end_s - self._waiting[0][0] < FAULT_S:
            return known
        is_unchanged = np.mean(self._waiting[0][1] != look.pixels) < _UNCHANGED
        if state == Sight.FROZEN and not (self._stopped_dead or is_unchanged):
            self._waiting.popleft()
            return [*known, Sight.CLEAR]
        known += [state] * len(self._waiting)
        self._waiting.clear()
        self._is_certain = True
        return known

    def finish(self) -> list[Sight]:
        """Give the remaining states. A wholly blank video is at fault, however short."""
        known = self._release()
        self._suspicion = Sight.CLEAR
        self._motions.clear()
        return known if self._has_seen else [Sight.BLANK] * len(known)

    def _release(self) -> list[Sight]:
        known = [Sight.FADE if self._suspicion == Sight.BLANK else Sight.CLEAR] * len(self._waiting)
        self._waiting.clear()
        self._is_certain = False
        return known


def _look_at(clip: Clip) -> _Look:
    pairs = clip.pairs(LEAD_IN)
    frames = dict.fromkeys([*(frame for pair in pairs for frame in pair), clip.frames[-1]])
    details = {frame: _detail(frame) for frame in frames}
    pixels = {frame: frame.pixels(_PIXELS) for frame in frames}
    shares = [np.mean(np.abs(detail) > _EDGE_LEVELS) for detail in details.values()]
    changes = [np.abs(details[a] - details[b]) > _MOTION_LEVELS for a, b in pairs]
    moves = any(change.mean() > _MOVING for change in changes)
    noise = min((np.mean(pixels[a] != pixels[b]) for a, b in pairs), default=1)
    return _Look(
        # A clip in which the picture goes or returns counts. A plain wall with people does not.
        is_blank=bool(min(shares) < _BARE and (max(shares) > _DETAILED or not moves)),
        is_still=bool(noise < _NOISELESS and not any(change.any() for change in changes)),
        motions=[float(change[6:-6, 8:-8].mean()) for change in changes],
        pixels=pixels[clip.frames[-1]],
    )


def _detail(frame: Frame) -> np.ndarray:
    """Give each cell's difference from its surroundings, to which uneven light adds little."""
    grey = frame.grey(GRID).astype(np.float32)
    return grey - cv2.blur(grey, (3, 3), borderType=cv2.BORDER_REPLICATE)


def _stops_dead(motions: list[float]) -> bool:
    """Tell whether motion ended at full strength. People slow down, or leave by the edge."""
    last = max((n for n, motion in enumerate(motions) if motion), default=-1)
    return last >= 3 and min(motions[last - 3 : last]) > max(max(motions) / 2, _MOVING / 4)
