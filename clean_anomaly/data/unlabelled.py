"""The videos or feature files that a trained model is pointed at."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clean_anomaly.data.feature_folder import FeatureFolder
from clean_anomaly.data.frame_counts import with_root_counts
from clean_anomaly.data.names import is_feature_file, stem, unique_names
from clean_anomaly.data.video import Video
from clean_anomaly.errors import InputError
from clean_anomaly.media.files import find_videos, frame_files


def videos_in(places: Sequence[Path]) -> list[Video]:
    """List videos, folders of frames, and all of either that lie in a folder."""
    paths, way_out = [], "Set input to a video or a folder of videos."
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist. {way_out}")
        found = [place]
        if place.is_dir() and not (found := find_videos(place) or found * bool(frame_files(place))):
            raise InputError(f"{place} holds no videos. {way_out}")
        paths += found
    return _named(paths)


def features_in(
    places: Sequence[Path], kinds: Sequence[str]
) -> tuple[list[Video], list[FeatureFolder]]:
    """List the videos that feature files stand for, and give a folder for each kind of feature.

    Args:
        places: Files or folders. If the model joins several `kinds`, one for each, in their order.
        kinds: The names of the folders that the model was trained on.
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
    folders = []
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist. Set input to feature files.")
        one = FeatureFolder(place, [place] * is_feature_file(place))
        folders.append(FeatureFolder.scan(place) if place.is_dir() else one)
        if not folders[-1].videos():
            raise InputError(
                f"{place} is no .npy or .txt file, and holds none. The model was trained on ready "
                f"features ({names}), and takes only features of that kind."
            )
    if len(kinds) < 2:
        folders = [FeatureFolder(places[0], {f: 0 for folder in folders for f in folder.files})]
    videos = _named(folders[0].videos())
    for folder in [places[0], *places[0].absolute().parents]:
        videos = with_root_counts(videos, folder)
    return videos, folders


def _named(paths: Sequence[Path]) -> list[Video]:
    """Files that differ only in their extension keep it in their names."""
    bare = {path: path.absolute().parent / stem(path.absolute()) for path in paths}
    counts = Counter(bare.values())
    names = dict(zip(counts, unique_names([*counts], paths[0].parent), strict=True))
    return [
        Video(names[key] + path.suffix * (counts[key] > 1), path, anomalous=False)
        for path, key in bare.items()
    ]
