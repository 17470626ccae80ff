"""MediaEval's Violent Scenes Dataset (Demarty et al.): movies, and lists named after them."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

from clean_anomaly.data.datasets.download import existing_root, report_unused
from clean_anomaly.data.names import stem
from clean_anomaly.data.tables import Line, read_words
from clean_anomaly.data.video import Interval, Split, Video, VideoDataset
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.media.discovery import find_videos
from clean_anomaly.media.files import walk

log = logging.getLogger(__name__)

_DEFINITION = "(?:[ _-](?:ob|sub)jective)?"
_LIST = re.compile(rf"(.+?){_DEFINITION}[ _-](violence|shots){_DEFINITION}\.txt", re.IGNORECASE)
_TEST_FOLDER = re.compile(r"(?<![a-z])test(s|ing|set|data)?(?![a-z])", re.IGNORECASE)
_DVD_NAME = re.compile(r"movie-(.+?)-\d{4}-.*", re.IGNORECASE)


def read_mediaeval(
    root: str | Path,
    labels: Literal["objective", "subjective"],
    test: str | Sequence[str] | None,
    fps: float | None,
    missing: str,
) -> VideoDataset:
    """Pair each movie under `root` with its `<Movie>_violence.txt` and any `<Movie>_shots.txt`.

    Args:
        test: The test movies. By default they are those under a folder such as `test/`.
        fps: The frame rate that the lists assume. `None` means each file's own rate.
        missing: `skip` leaves out the movies that have no annotations.
    """
    root = existing_root(root)
    annotations, shot_lists = _lists(root, labels)
    found = find_videos(root)
    movies = {key: _only(paths) for key, paths in _by_title(found.videos).items()}
    unlabelled = [
        f"{path} has no {labels} annotations." for k, path in movies.items() if k not in annotations
    ]
    if not annotations:
        raise InputError(f"{root} has no <Movie>_violence.txt with the {labels} labels. Add them.")
    if missing == "skip":
        for problem in unlabelled:
            log.warning(f"{problem} It is skipped.")
    else:
        refuse(
            unlabelled,
            "Add <Movie>_violence.txt, which is empty for a movie without violence, or leave the "
            "movie out with dataset.missing=skip.",
        )

    paths = {
        key: movies.get(key, file.with_name(f"{_listed_title(file)}.mpg"))
        for key, file in sorted(annotations.items())
    }
    for key, file in shot_lists.items():
        if key not in paths and key not in movies:
            log.warning(f"{file} is named after no movie, and is not used.")
    tested = _test_movies(root, paths, annotations, test)
    videos = []
    for key, path in paths.items():
        intervals = tuple(span for _, span in _spans(annotations[key]))
        split: Split | None = ("test" if key in tested else "train") if tested else None
        shots = _shots(shot_lists[key]) if key in shot_lists else ()
        videos.append(Video(stem(path), path, bool(intervals), split, None, intervals, shots=shots))
    report_unused(found, videos, [*movies.values(), *annotations.values(), *shot_lists.values()])
    return VideoDataset(videos, root, frame_labels=root, edited=True, fps=fps)


def _lists(root: Path, labels: str) -> tuple[dict[str, Path], dict[str, Path]]:
    """Find each movie's annotations and shots. Lists not marked objective/subjective fit both."""
    found: dict[tuple[str, str, bool], list[Path]] = defaultdict(list)
    for folder, names in walk(root):
        for match in filter(None, map(_LIST.fullmatch, names)):
            file, kind = folder / match[0], match[2].lower()
            told = f"{folder.relative_to(root)}/{match[0][len(match[1]) :]}".lower()
            named = re.findall("(?:ob|sub)jective", told)[-1:] if kind == "violence" else []
            if named in ([], [labels]):
                found[kind, _key(match[1]), bool(named)].append(file)
    lists: dict[str, dict[str, Path]] = {"violence": {}, "shots": {}}
    for (kind, key, is_named), files in found.items():
        if is_named or (kind, key, True) not in found:
            lists[kind][key] = _only(list({file.read_bytes(): file for file in files}.values()))
    return lists["violence"], lists["shots"]


def _test_movies(
    root: Path,
    paths: dict[str, Path],
    annotations: dict[str, Path],
    test: str | Sequence[str] | None,
) -> set[str]:
    if test is None:
        return {
            key
            for key in paths
            for file in (paths[key], annotations[key])
            if _TEST_FOLDER.search(str(file.parent.relative_to(root)))
        }
    titles = [*map(str, test)] if isinstance(test, list | tuple) else [str(test)]
    refuse(
        [f"{root} has no annotated movie {title}." for title in titles if _key(title) not in paths],
        "Correct dataset.test.",
    )
    return set(map(_key, titles))


def _by_title(paths: Sequence[Path]) -> dict[str, list[Path]]:
    movies = defaultdict(list)
    for path in paths:
        movies[_key(stem(path))].append(path)
    return movies


def _listed_title(file: Path) -> str:
    return _LIST.sub(r"\1", file.name)


def _key(title: str) -> str:
    """Normalise a title, so `Pulp Fiction` matches `movie-PulpFiction-1994-dvd2008-MediaEval`."""
    letters = unicodedata.normalize("NFD", _DVD_NAME.sub(r"\1", stem(Path(title))))
    return re.sub(r"[\W_]", "", letters).casefold()


def _only(files: Sequence[Path]) -> Path:
    if len(files) > 1:
        raise InputError(
            f"{' and '.join(map(str, files))} are named after one movie. Remove one, or, for "
            "annotations, sort them into objective/ and subjective/."
        )
    return files[0]


def _spans(file: Path) -> list[tuple[Line, Interval]]:
    """Read lines of `start_frame end_frame [tag]`, whose end is included."""
    spans: list[tuple[Line, Interval]] = []
    for line, words in read_words(file):
        if not (spans or words[0][0].isdecimal() or sum(map(str.isdecimal, words)) > 1):
            continue  # A title or a header.
        if len(words) < 2:
            raise line.error("a line needs its first and its last frame, such as 1200 1349.")
        start, end = map(line.integer, words[:2])
        if not 0 <= start <= end:
            raise line.error("the end is before the start, or the start is negative. Correct it.")
        spans.append((line, (start, end + 1)))
    return spans


def _shots(file: Path) -> tuple[Interval, ...]:
    spans = sorted(_spans(file), key=lambda entry: entry[1])
    if not spans:
        raise InputError(f"{file} lists no shots. Fill it in, or remove it to have them found.")
    for (_, (_, end)), (line, (start, _)) in pairwise(spans):
        if start < end - 1:  # Some lists give the next shot's first frame as the end.
            raise line.error("this shot starts before another has ended. Correct it.")
    return tuple(span for _, span in spans)
