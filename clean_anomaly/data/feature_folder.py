"""Finds each video's files in a folder of precomputed features."""

import glob
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from clean_anomaly.data.feature_names import STREAMS, read_names
from clean_anomaly.data.names import FRAME_COUNTS, NameIndex, is_feature_file
from clean_anomaly.data.video import Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.media.files import extension, walk
from clean_anomaly.media.passed_over import PassedOver, report_passed_over

log = logging.getLogger(__name__)

FORMS = ".npy, .npz, .pt or .txt"


class FeatureFolder:
    """The feature files of one kind, in any subfolders of `place`.

    Args:
        files: All files there.
        join: See `dataset.join_files`.
        listed: The videos that will be looked up.

    Attributes:
        files: Those that hold features.
        others: Those that do not.
    """

    def __init__(
        self,
        place: Path,
        files: Iterable[Path],
        join: bool | None = None,
        listed: Iterable[Video] = (),
    ) -> None:
        self.place, files = place, [*files]
        wanted = {video.name.rpartition("/")[2].lower() for video in listed}
        self._names = read_names([*filter(holds_features, files)], join, wanted)
        self.files = [file for file in files if file in self._names]
        self.others = [file for file in files if file not in self._names]
        videos: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for file in self.files:
            videos[self._names[file].video].append(file)
        self._videos = {
            folder / f"{name}{own[0].suffix}": own for (folder, name), own in videos.items()
        }
        self._by_video = NameIndex(self._videos.items())
        self._by_file = NameIndex((file, [file]) for file in self.files)

    @classmethod
    def scan(
        cls, place: Path, join: bool | None = None, listed: Iterable[Video] = ()
    ) -> "FeatureFolder":
        """Index a folder, or all that match a pattern such as `i3d/RGB*` or `i3d/*_rgb.npy`."""
        if not (files := files_at(place)) and not place.is_dir():
            raise InputError(f"{place} is not a folder. Set dataset.features to one with features.")
        return cls(place, files, join, listed)

    @classmethod
    def beside(cls, dataset: VideoDataset) -> "FeatureFolder":
        """Index the files of a dataset that lists feature files in place of videos."""
        files = [file for video in dataset.videos for file in video.files]
        listed = {v.path for v in dataset.videos if not v.files and is_feature_file(v.path)}
        for folder, kind in sorted({(p.parent, p.suffix) for p in listed if p.parent.is_dir()}):
            near = [file for file in sorted(folder.iterdir()) if file.suffix == kind]
            for path, own in cls(folder, near, False, dataset.videos).videos().items():
                files += own if path in listed else [file for file in own if file in listed]
        return cls(dataset.source, files, True, dataset.videos)

    def videos(self) -> dict[Path, list[Path]]:
        """Give each video's files, under a path without their tags."""
        return self._videos

    @property
    def joins_endings(self) -> bool:
        return any(name.ending for name in self._names.values())

    def has(self, video: Video) -> bool:
        return bool(self._find(video))

    def streams_of(self, video: Video) -> dict[str, list[Path]]:
        """Give the files of each of a video's streams: one, or one for each crop."""
        found = self._find(video)
        parts: dict[tuple[str, int], Path] = {}
        for file in (file for files in found for file in files):
            name = self._names[file]
            rival = found[1][0] if len(found) > 1 else parts.setdefault(name[2:4], file)
            if rival != file:
                raise InputError(
                    f"{video.name} has more than one feature file: {file}, {rival}. "
                    "dataset.features must name one kind of feature."
                )
        streams = defaultdict(list)
        for stream, crop in sorted(parts, key=lambda part: (_rank(part[0]), part)):
            streams[stream].append(parts[stream, crop])
        return streams

    def files_of(self, video: Video) -> list[Path]:
        """Return the video's feature files, if it has any."""
        return [file for files in self.streams_of(video).values() for file in files]

    def contents(self, wanted: Video) -> str:
        """Say what a missing video's file would be called, and what is there instead."""
        held = [
            f"{len(files):,} {kind}, such as {', '.join(map(str, files[:3]))}"
            for kind, files in (("feature files", self.files), ("other files", self.others))
            if files
        ]
        return f"Expected {wanted.name}{FORMS}. Found {', and '.join(held) or 'no files'}."

    def passed_over(self) -> list[PassedOver]:
        """Give the files that hold no features."""
        return [
            PassedOver(file, "as frame rates, times or labels, which are not read from there")
            if is_feature_file(file) and extension(file.name) != ".txt"
            else PassedOver(file, f"as not features ({FORMS})")
            for file in self.others
            if file.name != FRAME_COUNTS
        ]

    def report(self, dataset: VideoDataset) -> None:
        """Name the files that none of the dataset's videos uses, and say which ones are joined."""
        used = {file for video in dataset.videos for own in self._find(video) for file in own}
        passed = [
            PassedOver(f, "as features of no listed video") for f in self.files if f not in used
        ]
        if not self.place.absolute().is_relative_to(dataset.source.absolute()):
            passed += self.passed_over()  # Else the dataset's reader has named them.
        report_passed_over(
            own for own in passed if own.file.absolute() != dataset.source.absolute()
        )
        self.note_joined()

    def note_joined(self) -> None:
        for path, files in self._videos.items():
            if len(files) > 1 and self._names[files[-1]].ending:
                log.info(
                    f"Files such as {files[0].name} and {files[-1].name} are read as one video, "
                    f"{path.stem}. If each is a video of its own, set dataset.join_files=false."
                )
                return

    def _find(self, video: Video) -> list[list[Path]]:
        wanted = video.name, video.path
        return self._by_video.find(*wanted) or self._by_file.find(*wanted)


def as_paths(setting: str | Path | Sequence[str] | None) -> list[Path]:
    """Read a setting such as `dataset.features`: nothing, a path or a list of paths."""
    places = [setting] if isinstance(setting, str | Path) else setting or []
    return [Path(place).expanduser() for place in places]


def files_at(place: Path) -> list[Path]:
    """List the files at or under a path, or under all that match a pattern."""
    files = []
    for match in [place] if place.exists() else map(Path, sorted(glob.glob(str(place)))):
        folders = walk(match) if match.is_dir() else [(match.parent, [match.name])]
        files += [folder / name for folder, names in folders for name in names]
    return files


def holds_features(file: Path) -> bool:
    """Tell an array from other files. Text counts unless it starts with a word."""
    if extension(file.name) != ".txt" or not file.is_file():
        return is_feature_file(file)
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        first = re.sub(r"(?m)^#.*", "", text.read(256)).split()[:1]
    return not first or bool(re.fullmatch(r"[-+.,;\deE]+|-?nan|-?inf", first[0]))


def _rank(stream: str) -> int:
    return STREAMS.index(stream) if stream in STREAMS else len(STREAMS)
