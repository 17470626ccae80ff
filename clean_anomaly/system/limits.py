"""Limits on input size. Larger input is rejected before any memory is allocated for it."""

from pathlib import Path

from clean_anomaly.errors import InputError

MAX_PIXELS = 8192 * 8192
MAX_FRAMES = 10_000_000
MAX_ROWS = 625_000  # The number of segments in MAX_FRAMES frames.
MAX_WIDTH = 65_536
MAX_CROPS = 10
MAX_VALUES = 2**30  # Feature values per crop of a video, which is scored in one piece.


def check_frame_size(source: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{source} is {width:,} x {height:,}, and the limit is {MAX_PIXELS:,} pixels a frame. "
            "Scale it down."
        )


def check_length(source: Path, frames: int) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"{source} has more than the limit of {MAX_FRAMES:,} frames. Split it.")


def check_feature_size(source: Path, rows: int, width: int) -> None:
    if rows > MAX_ROWS or width > MAX_WIDTH or rows * width > MAX_VALUES:
        raise InputError(
            f"{source} has {rows:,} segments of {width:,} values. The limits are {MAX_ROWS:,} "
            f"segments, {MAX_WIDTH:,} values a segment and {MAX_VALUES:,} in all. Split the "
            "video, or check the order of the axes."
        )
