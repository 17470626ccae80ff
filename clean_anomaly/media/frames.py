"""What a decoder gives: frames with their times, and the gaps between them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

import av
import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height."""

_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"}
_LARGEST_GREY = 192
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


@dataclass(eq=False)
class Frame:
    """A picture, which is converted only when it is needed.

    Attributes:
        picture: As it was decoded, or upright (height, width, 3) RGB bytes.
        start_s, end_s: When it is shown, from the video's first frame.
        size: That of the video's first frame, since a stream may change its size.
        received: When a stream's frame came, in seconds since 1970.
    """

    picture: av.VideoFrame | np.ndarray
    start_s: float
    end_s: float
    size: Size | None = None
    received: float = 0
    _greys: dict[Size, np.ndarray] = field(default_factory=dict, repr=False)
    _halved: np.ndarray | None = field(default=None, repr=False)

    def rgb(self) -> np.ndarray:
        """Give upright (height, width, 3) bytes."""
        picture = self.picture
        return picture if isinstance(picture, np.ndarray) else to_rgb(picture, self.size)

    def grey(self, size: Size) -> np.ndarray:
        """Give upright grey bytes of this size, each the mean of the pixels that it covers."""
        if size not in self._greys:
            luma, turns, is_full_range = self._luma()
            if not isinstance(self.picture, np.ndarray) and max(size) <= _LARGEST_GREY:
                luma = self._halved = _halved(luma if self._halved is None else self._halved)
            small = cv2.resize(luma, size[:: -1 if turns % 2 else 1], interpolation=cv2.INTER_AREA)
            if not is_full_range:  # Video's black is 16, and its white 235.
                small = cv2.addWeighted(small, 255 / 219, small, 0, -16 * 255 / 219)
            self._greys[size] = np.ascontiguousarray(np.rot90(small, turns))
        return self._greys[size]

    def pixels(self, size: Size) -> np.ndarray:
        """Give the brightness of evenly spaced pixels, exactly as it was decoded."""
        return cv2.resize(self._luma()[0], size, interpolation=cv2.INTER_NEAREST)

    def _luma(self) -> tuple[np.ndarray, int, bool]:
        picture = self.picture
        if isinstance(picture, np.ndarray) or picture.format.name not in _LUMA_FIRST:
            return cv2.cvtColor(self.rgb(), cv2.COLOR_RGB2GRAY), 0, True
        plane = picture.planes[0]
        rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(-1, plane.line_size)
        is_full_range = picture.color_range == _FULL_RANGE or "yuvj" in picture.format.name
        return rows[: picture.height, : picture.width], round(picture.rotation / 90), is_full_range


def _halved(luma: np.ndarray) -> np.ndarray:
    """Halving is many times quicker than any other shrinking, and serves every small size."""
    while min(luma.shape) >= 1.5 * _LARGEST_GREY and not any(side % 2 for side in luma.shape):
        luma = cv2.resize(luma, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return luma


def to_rgb(frame: av.VideoFrame, size: Size | None = None) -> np.ndarray:
    """Convert a frame to RGB bytes, resized to `size` and then rotated upright."""
    width, height = size or (frame.width, frame.height)
    # A frame's own reformatter must not be used by two threads at once.
    converted = av.video.reformatter.VideoReformatter().reformat(frame, width, height, "rgb24")
    return np.rot90(converted.to_ndarray(), round(frame.rotation / 90))


class Gap(NamedTuple):
    """A stretch without video. What follows it does not go on from what came before.

    >>> print(Gap(3.52, 603.52, "pause"))
    the recording pauses, or its clock jumps, from 0:00:03.5 to 0:10:03.5

    Attributes:
        segment: How many of the video's segments lie before it.
    """

    start_s: float
    end_s: float
    cause: Literal["pause", "restart", "lost", "cut"]
    segment: int = 0

    @property
    def is_damage(self) -> bool:
        return self.cause in ("lost", "cut")

    def __str__(self) -> str:
        start, end = time_text(self.start_s), time_text(self.end_s)
        stretch = f"at {start}" if start == end else f"from {start} to {end}"
        return {
            "pause": f"the recording pauses, or its clock jumps, {stretch}",
            "restart": f"the recording's clock goes back {stretch}",
            "lost": f"frames are lost {stretch}",
            "cut": f"the file is cut off at {start}" + f", of {end}" * (start != end),
        }[self.cause]


def time_text(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"


def damage_text(source: object, gaps: list[Gap]) -> str:
    """Name a video with its first gaps, which are all damage."""
    state = "truncated" if [gap.cause for gap in gaps] == ["cut"] else "damaged"
    more = f"; and {len(gaps) - 3:,} more such gaps" * (len(gaps) > 3)
    return f"{source} is {state}: {'; '.join(map(str, gaps[:3]))}{more}."
