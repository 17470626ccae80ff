"""Videos with their shots and the shots' labels. The shots are kept in the cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.intervals import labelled
from clean_anomaly.data.missing import refuse_or_skip, without_missing
from clean_anomaly.data.names import is_video
from clean_anomaly.data.video import FRAME_TOLERANCE, Video, VideoDataset
from clean_anomaly.errors import InputError
from clean_anomaly.evaluation.ranking import shot_labels
from clean_anomaly.features.resources import Resources
from clean_anomaly.media.clock import lacks_timestamps, note_assumed_rates
from clean_anomaly.media.hashes import content_digest, file_signature
from clean_anomaly.media.pool import DecodeJob
from clean_anomaly.system.checksums import atomic_write_with_checksum, is_intact
from clean_anomaly.system.hashing import digest
from clean_anomaly.system.progress import bar, progress
from clean_anomaly.violence.shots import Shot, cut_video

FORMAT_VERSION = 1
"""Version of the cached shots, vocabularies and descriptions. Increment it if any would change."""

_OVERRUN = 25  # Frames that a label may run past a movie's end. Decoders differ on DVD streams.


@dataclass(frozen=True, eq=False)
class Film:
    """A movie or clip with its shots. `stamp` is its `file_signature` when `content` was hashed."""

    video: Video
    content: str
    stamp: str
    shots: list[Shot]

    @property
    def edges(self) -> np.ndarray:
        return np.array([0, *(shot.end for shot in self.shots)])

    @property
    def seconds(self) -> np.ndarray:
        return np.array([0, *(shot.end_s for shot in self.shots)])

    @property
    def group(self) -> str:
        return self.video.group or self.content

    def labels(self) -> np.ndarray:
        return shot_labels(self.video, self.edges)


def dataset_films(
    dataset: VideoDataset,
    videos: Sequence[Video],
    settings: DatasetSettings,
    resources: Resources,
    longest_s: float,
) -> list[Film]:
    """Cut `videos` into shots, and check them against their labels."""
    if settings.features:
        raise InputError("The violence detector reads the videos. Leave out dataset.features.")
    skip = settings.missing == "skip"
    videos = labelled(videos, dataset.frame_labels, skip)
    missing = {dataset.source: [video for video in videos if not is_video(video.path)]}
    present = without_missing(videos, missing, skip, "Add the videos")
    films, problems = open_films(present, resources, longest_s, dataset.edited)
    refuse_or_skip(problems, skip, left=len(films))
    faults = {film: fault for film in films if (fault := mismatch(film, dataset.fps))}
    hint = f"Correct {dataset.source}, use the copy of the video that it describes"
    refuse_or_skip([*faults.values()], skip, hint=hint, left=len(films) - len(faults))
    return [film for film in films if film not in faults]


def open_films(
    videos: Sequence[Video], resources: Resources, longest_s: float, edited: bool
) -> tuple[list[Film], list[str]]:
    """Return the readable videos with their shots, and an error message for each other one."""
    cache_dir, decoders = resources.cache_dir, resources.decoders
    problems: dict[Path, str] = {}
    places: dict[Video, tuple[str, str, Path]] = {}
    for video in progress(videos, "Hashing videos"):
        try:
            before, content = file_signature(video.path), content_digest(video.path, cache_dir)
        except InputError as error:
            problems[video.path] = str(error)
            continue
        key = digest(FORMAT_VERSION, content, video.shots, longest_s, edited)
        places[video] = content, before, cache_dir / "violence" / "shots" / f"{key}.json"

    with bar(desc="Finding shots", unit="frame") as meter:

        def take(video: Video, item: int | list[Shot]) -> None:
            _, before, file = places[video]
            if isinstance(item, int):
                meter.update(item)
                return
            check_unchanged(video.path, before)
            with atomic_write_with_checksum(file) as written:
                written.write_text(json.dumps(item))

        cut = partial(cut_video, longest_s=longest_s, edited=edited)
        problems |= decoders.run(
            [
                DecodeJob(video.path, partial(cut, listed=video.shots), partial(take, video))
                for video, (*_, file) in places.items()
                if not is_intact(file)
            ]
        )
    films = [
        Film(video, content, before, [Shot(*row) for row in json.loads(file.read_bytes())])
        for video, (content, before, file) in places.items()
        if video.path not in problems
    ]
    ends = {film.video.path: film.shots[-1] for film in films if lacks_timestamps(film.video.path)}
    note_assumed_rates({path: last.end / last.end_s for path, last in ends.items()})
    return films, list(problems.values())


def check_unchanged(path: Path, before: str) -> None:
    if file_signature(path) != before:
        raise InputError(f"{path} changed while it was read.")


def mismatch(film: Film, fps: float | None) -> str | None:
    """Return how a video differs from its dataset's description of it, or `None`."""
    video, frames = film.video, film.shots[-1].end
    if video.frames and abs(video.frames - frames) > FRAME_TOLERANCE:
        return f"{video.path} has {frames:,} frames, but the dataset lists {video.frames:,}."
    if fps and abs((rate := frames / film.shots[-1].end_s) / fps - 1) > 0.01:
        return (
            f"{video.path} has {rate:.2f} frames a second, but its labels count {fps:g}. "
            "If they count this file's own frames, set dataset.fps=null."
        )
    for kind, spans in (("an interval", video.intervals), ("a shot", video.shots)):
        for start, end in spans:
            if end > frames + _OVERRUN or (start >= frames and spans is video.intervals):
                return f"{video.path} has {frames:,} frames, but {kind} ends at {end:,}."
    return None
