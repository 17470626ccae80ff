"""Finds the unlabelled videos or feature files that a trained model is asked to score."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from clean_anomaly.data.feature_folder import FORMS, FeatureFolder, files_at, holds_features
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.names import is_feature_file, stem, unique_names
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError, refuse
from clean_anomaly.media.discovery import find_videos
from clean_anomaly.media.files import IMAGE_EXTENSIONS, extension
from clean_anomaly.media.frame_folders import is_frames
from clean_anomaly.media.passed_over import PassedOver, passed_over_texts, report_passed_over


def holds_only_features(place: Path) -> bool:
    """Return whether `place` is a feature file, or a folder with arrays and no videos."""
    if not place.is_dir():
        return is_feature_file(place)
    arrays = (file for file in files_at(place) if file.suffix.lower() != ".txt")
    return any(map(is_feature_file, arrays)) and not find_videos(place).videos


def videos_in(places: Sequence[Path]) -> tuple[list[Video], list[str]]:
    """Return the videos at or under `places`, and a message for each that cannot be read."""
    paths, problems = [], []
    for place in places:
        if place.is_dir():
            found = find_videos(place)
            paths += found.videos
            problems += _reported(found.passed) + [f"{place} holds no videos."] * (not found.videos)
        elif place.exists() or is_frames(place):
            paths.append(place)
        else:
            problems.append(f"{place} does not exist.")
    if not paths:
        refuse(problems, "Set input to a video or a folder of videos.")
    return _named(paths), problems


def features_in(
    places: Sequence[Path], kinds: Sequence[str], join: bool | None
) -> tuple[list[Video], list[FeatureFolder], list[str]]:
    """Return the videos that have feature files, a `FeatureFolder` per kind, and any problems.

    Args:
        places: Files or folders. If the model joins several `kinds`, one for each, in their order.
        kinds: The names of the folders that the model was trained on.
        join: See `dataset.join_files`.
    """
    names = " and ".join(kinds)
    if len(kinds) > 1 and len(places) != len(kinds):
        raise InputError(
            f"The model joins the features of {names}. Give a file or a folder for each, in that "
            f"order: input=[{','.join(kinds)}]"
        )
    own = [place.name if place.is_dir() else place.absolute().parent.name for place in places]
    if len(kinds) > 1 and own != [*kinds] and sorted(own) == sorted(kinds):
        raise InputError(f"The model joins the features of {names}. Give them in that order.")
    found, problems = [], []
    for place in places:
        if not place.exists():
            problems.append(f"{place} does not exist.")
        elif any(map(holds_features, files := files_at(place))):
            found.append(files)
        else:
            problems.append(f"{place} is not a {FORMS} file, and contains none.")
    if len(found) < max(1, len(kinds)):
        trained = f"The model was trained on precomputed features ({names}). " * bool(kinds)
        refuse(problems, f"{trained}Set input to feature files.")
    if len(kinds) < 2:
        found = [[*dict.fromkeys(file for files in found for file in files)]]
    folders = [FeatureFolder(p, files, join) for p, files in zip(places, found, strict=False)]
    folders[0].note_joined()
    videos = _named([*folders[0].videos()])
    for above in [places[0], *places[0].absolute().parents]:
        videos = with_root_counts(videos, above)
    return videos, folders, problems + _reported(_unscored(places, folders))


def _unscored(places: Sequence[Path], folders: Sequence[FeatureFolder]) -> list[PassedOver]:
    """Give the files that are not features, and the videos that the first folder lacks."""
    scored = {stem(path).lower() for path in folders[0].videos()}
    passed = {own.file: own for folder in folders for own in folder.passed_over()}
    others = [path for folder in folders[1:] for path in folder.videos()]
    others += [
        path for place in places if passed and place.is_dir() for path in find_videos(place).videos
    ]
    why = f"as videos with no features in {folders[0].place}"
    passed |= {
        path: PassedOver(path, why, True) for path in others if stem(path).lower() not in scored
    }
    return [*passed.values()]


def _reported(passed: Sequence[PassedOver]) -> list[str]:
    """Name the harmless files now, and return messages for those that may be recordings."""
    report_passed_over(own for own in passed if not own.may_be_recording)
    alerts = defaultdict(list)  # A message for each recording: a file, or a folder's pictures.
    for own in (own for own in passed if own.may_be_recording):
        is_picture = extension(own.file.name) in IMAGE_EXTENSIONS
        alerts[own.file.parent if is_picture else own.file].append(own)
    hint = "That may be a recording, and counts as one. If it is none, move it out of the input."
    return [f"{text}\n{hint}" for files in alerts.values() for text in passed_over_texts(files)]


def _named(paths: Sequence[Path]) -> list[Video]:
    """Make a `Video` per path. Files that differ only in extension keep it in their names."""
    bare = {path: path.absolute().parent / stem(path.absolute()) for path in paths}
    counts = Counter(bare.values())
    names = dict(zip(counts, unique_names([*counts], paths[0].parent), strict=True))
    return [
        Video(names[key] + path.suffix * (counts[key] > 1), path, anomalous=False)
        for path, key in bare.items()
    ]
