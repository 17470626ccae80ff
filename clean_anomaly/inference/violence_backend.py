"""A violence model behind a `Detector`: shots to descriptions to scores. It needs the extra."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, Self

import numpy as np

from clean_anomaly.config.data import DatasetSettings
from clean_anomaly.data.splits import videos_to_test
from clean_anomaly.data.unlabelled import videos_in
from clean_anomaly.data.video import VideoDataset
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.events.alarms import Alarms
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.repeats import note_left_out
from clean_anomaly.features.resources import Resources
from clean_anomaly.inference.backend import Outcome, Spread, as_frames, in_this_process
from clean_anomaly.media.clock import DEFAULT_FPS
from clean_anomaly.media.encode import write_lossless
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.violence.films import Film, dataset_films, open_films
from clean_anomaly.violence.model import ViolenceModel


@dataclass(eq=False)
class ViolenceBackend:
    model: ViolenceModel
    resources: Resources

    event_name: ClassVar[str] = "violent scene"
    runs: ClassVar[int] = 5

    @classmethod
    def load(cls, path: Path, resources: Resources, alarms: Mapping[str, float | None]) -> Self:
        return cls(with_alarms(ViolenceModel.load(path), alarms), resources)

    @property
    def alarms(self) -> Alarms:
        return self.model.alarms

    @property
    def note(self) -> str:
        return f"Violent scenes score above {self.alarms.rule.threshold:g}."

    def open(self, places: Sequence[Path]) -> Outcome[Film]:
        videos, absent = videos_in(places)
        films, problems = open_films(
            videos, self.resources, self.model.longest_shot_s, self.model.edited
        )
        return films, absent + problems

    def open_test(self, dataset: VideoDataset, settings: DatasetSettings) -> list[Film]:
        films = dataset_films(
            dataset, videos_to_test(dataset), settings, self.resources, self.model.longest_shot_s
        )
        return films if dataset.is_split else self.without_training_videos(films)

    def without_training_videos(self, films: Sequence[Film]) -> list[Film]:
        known = set(self.model.training_videos)
        new = [film for film in films if film.content not in known]
        note_left_out(len(films) - len(new))
        return new

    def score(
        self, videos: Sequence[Film], spread: Spread = in_this_process
    ) -> Outcome[ScoredVideo]:
        """One process's decoders fill the cores, so nothing is spread."""
        scores, problems = self.model.score(
            videos, self.resources.cache_dir, self.resources.decoders
        )
        rule = self.alarms.rule
        return [
            ScoredVideo(film.video, runs[-1], Timeline(film.edges, film.seconds), rule, runs=runs)
            for film, runs in scores.items()
        ], problems

    def score_array(self, array: np.ndarray, fps: float | None, frames: int | None) -> ScoredVideo:
        """Shots are found and described in other processes, so the frames go through a file."""
        if (images := as_frames(array)) is None:
            raise InputError("A violence model takes frames, and no features.")
        with TemporaryDirectory() as folder:
            write_lossless(file := Path(folder, "array.mkv"), images, fps or DEFAULT_FPS)
            resources = copy(self.resources)
            resources.cache_dir = Path(folder)
            backend = replace(self, resources=resources)
            films, problems = backend.open([file])
            scored, failed = backend.score(films)
        refuse(problems + failed, "Nothing could be scored.")
        return scored[0]

    def save(self, path: Path) -> None:
        self.model.save(path)


def with_alarms(model: ViolenceModel, changes: Mapping[str, float | None]) -> ViolenceModel:
    check_alarms(changes)
    return replace(model, alarms=model.alarms.changed(**changes))


def check_alarms(changes: Mapping[str, float | None]) -> None:
    if changes.get("false_rate") is not None and changes.get("threshold") is None:
        raise InputError(
            "A violence model has no threshold for a false alarm rate. Set alarms.threshold in "
            "place of alarms.false_rate."
        )
