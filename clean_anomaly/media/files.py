"""The kinds of file, by extension, and the walk through a user's folder."""

import os
from collections.abc import Iterator
from pathlib import Path

CONTAINER_EXTENSIONS = frozenset(
    ".mp4 .m4v .avi .mkv .mov .webm .ts .mts .mpg .mpeg .wmv .flv".split()  # noqa: SIM905
)
"""Those of the common containers, which time their frames."""
VIDEO_EXTENSIONS = CONTAINER_EXTENSIONS | frozenset(
    """.h264 .264 .avc .h265 .265 .hevc .mjpeg .mjpg .m2v .dav .3gp .3g2 .asf .m2ts .m2t .vob .mxf
    .ogv .f4v .dv .y4m .ivf .rm .rmvb .divx""".split()  # noqa: SIM905
)
"""Such a file is a recording even if it does not open. FFmpeg is asked about other files."""
IMAGE_EXTENSIONS = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp"})
_SYSTEM_NAMES = frozenset(
    {
        "__macosx",
        "thumbs.db",
        "desktop.ini",
        "$recycle.bin",
        "@eadir",
        "lost+found",
        "system volume information",
    }
)


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with its sorted file names. Follow symlinks, and skip clutter."""
    for folder, subfolders, files in os.walk(root, followlinks=True, onerror=_raise):
        here = Path(folder)
        above = {parent.resolve() for parent in here.parents if parent.is_relative_to(root)}
        if here.resolve() in above:  # A symlink cycle.
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not is_clutter(name))
        yield here, sorted(name for name in files if not is_clutter(name))


def extension(name: str) -> str:
    """Return a file name's last extension in lower case."""
    return os.path.splitext(name)[1].lower()


def is_clutter(name: str) -> bool:
    """Tell whether a file or folder is hidden, or one that a system leaves behind."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _raise(error: OSError) -> None:
    raise error
