"""Sorts every file under a folder: into a video, into clutter, or as passed over with a reason."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import av

from clean_anomaly.errors import InputError
from clean_anomaly.media.files import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, extension, walk
from clean_anomaly.media.frame_folders import is_label_name, videos_among
from clean_anomaly.media.frame_names import MIN_FRAMES, UnorderedError, are_further_apart
from clean_anomaly.media.gaps import LONGEST_STEP_S
from clean_anomaly.media.passed_over import PassedOver
from clean_anomaly.media.probe import open_container, video_stream

_NEVER_VIDEO = frozenset(
    """.txt .csv .tsv .json .xml .yaml .yml .ini .log .md .html .pdf .xlsx .docx .srt .vtt .db .py
    .exe .dll .npy .npz .pt .pth .ckpt .pkl .mat .h5 .wav .mp3 .aac .m4a .flac
    .m3u .m3u8 .mpd .sdp .ffconcat""".split()  # noqa: SIM905
)
# FFmpeg draws text as video, and plays the files that a playlist names.
_NOT_VIDEO_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"})
_RECORDING_BYTES = 1 << 20
_WORD_END = re.compile(r"[\W_]|$")


@dataclass
class Found:
    """The videos under a folder, and all other files that are not clutter."""

    videos: list[Path] = field(default_factory=list)
    passed: list[PassedOver] = field(default_factory=list)

    def pass_over(self, folder: Path, names: Iterable[str], why: str, alert: bool = False) -> None:
        self.passed += [PassedOver(folder / name, why, alert) for name in names]


def find_videos(root: Path) -> Found:
    """Find the video files and the videos that are stored as frames."""
    found = Found()
    for folder, names in walk(root):
        is_footage = folder != root and folder.name in ("clips", "snapshots")
        if is_footage and (folder.parent / "job.json").exists():
            found.pass_over(folder, names, "as the clips of an earlier run")
            continue
        kinds = {name: extension(name) for name in names}
        files = [name for name in names if kinds[name] not in IMAGE_EXTENSIONS]
        videos = [n for n in files if kinds[n] in VIDEO_EXTENSIONS or _opens_as_video(folder, n)]
        found.videos += [folder / name for name in videos]
        recorded = {kinds[name] for name in videos} - {""}
        for name in sorted({*files} - {*videos}):
            if kinds[name] in _NEVER_VIDEO:
                found.pass_over(folder, [name], "as other kinds of file")
            else:
                alert = _may_be_recording(folder / name, recorded)
                found.pass_over(folder, [name], "as FFmpeg does not open them as video", alert)
        if pictures := [name for name in names if kinds[name] in IMAGE_EXTENSIONS]:
            _sort_pictures(found, root, folder, pictures, videos)
    return found


def _may_be_recording(file: Path, recorded: set[str]) -> bool:
    """Judge a file that does not open, beside videos with the `recorded` extensions."""
    kind = extension(file.name)
    is_unfinished = kind in (".tmp", ".part") and extension(file.stem) in VIDEO_EXTENSIONS
    return kind in recorded or is_unfinished or _size(file) >= _RECORDING_BYTES


def _sort_pictures(
    found: Found, root: Path, folder: Path, pictures: list[str], videos: list[str]
) -> None:
    if stems := {os.path.splitext(name)[0] for name in videos}:
        pictures = [name for name in pictures if not _is_thumbnail(name, stems)]
    in_label_folder = any(map(is_label_name, folder.relative_to(root).parts))
    labels = {n for n in pictures if in_label_folder or is_label_name(n.rpartition(".")[0])}
    found.pass_over(folder, sorted(labels), "as label images or thumbnails")
    pictures = [name for name in pictures if name not in labels]
    are_many = len(pictures) >= max(MIN_FRAMES, len(videos) + 1)
    if videos:
        why = "as pictures beside video files (frames need a folder of their own)"
        found.pass_over(folder, pictures, why, are_many)
        return
    try:
        long = {name: own for name, own in videos_among(pictures).items() if len(own) >= MIN_FRAMES}
        if len(long) > 1 and (taken := [name for name in long if (folder / name).exists()]):
            raise UnorderedError(f"has frames that are named like {taken[0]} beside them")
    except UnorderedError as error:
        if are_many:
            found.pass_over(folder, pictures, f"as their folder {error}", True)
            return
        long = {}
    for name, frames in long.items():
        if folder != root and are_further_apart(frames, LONGEST_STEP_S):
            found.pass_over(folder, frames, f"as snapshots, over {LONGEST_STEP_S} s apart")
        else:
            found.videos.append(folder if len(long) == 1 else folder / name)
    strays = sorted({*pictures}.difference(*long.values()))
    why = f"as stray pictures (a video has at least {MIN_FRAMES}, numbered under one name)"
    found.pass_over(folder, strays, why, len(strays) >= MIN_FRAMES)


def _is_thumbnail(picture: str, stems: set[str]) -> bool:
    """Tell whether a picture is named after a video, as `gate_01.jpg` is after `gate.mp4`."""
    return any(picture[: end.start()] in stems for end in _WORD_END.finditer(picture))


def _opens_as_video(folder: Path, name: str) -> bool:
    """Tell whether FFmpeg finds more than one picture in the file, without leaving the disk."""
    if extension(name) in _NEVER_VIDEO or not _size(file := folder / name):
        return False
    try:
        with open_container(file, protocol_whitelist="file") as container:
            stream = video_stream(container, file)
            if container.format.name in _NOT_VIDEO_FORMATS or not stream.codec_context:
                return False
            packets = (packet for packet in container.demux(stream) if packet.size)
            return bool(stream.codec_context.width) and len([*islice(packets, 2)]) == 2
    except (av.FFmpegError, OSError, InputError):
        return False


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0
