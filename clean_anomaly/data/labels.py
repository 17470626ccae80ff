"""The words for a video's label, in manifests and as folder names alike."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

Words = str | int | Sequence[str | int] | None

_KNOWN = {
    **dict.fromkeys(["0", "no", "false", "normal"], False),
    **dict.fromkeys(["1", "yes", "true", "anomalous", "abnormal", "anomaly"], True),
}


def is_label_word(word: str) -> bool:
    """Tell whether a word is only a label, and not a class such as `Fighting`."""
    return word.lower() in _KNOWN


def label_of(word: str, normal: Words, anomalous: Words) -> bool | None:
    """Tell whether `word` means anomalous: by the user's words, the known ones, or a pattern.

    >>> [label_of(word, "NonFight", "*") for word in ("nonfight", "Normal", "Arson")]
    [False, False, True]
    """
    word = re.sub(r"^([01])(?:[.,]0+)?(?:e\+?0+)?$", r"\1", word.casefold())  # As in 1.0.
    own = {
        name: label
        for label, names in ((False, normal), (True, anomalous))
        for name in _listed(names)
    }
    patterns = sorted(own, key=len, reverse=True)  # `*` comes last.
    matched = next(
        (own[pattern] for pattern in patterns if word and fnmatchcase(word, pattern)), None
    )
    return (_KNOWN | own).get(word, matched)


def _listed(words: Words) -> list[str]:
    return [
        str(word).casefold() for word in ([words] if isinstance(words, str | int) else words or [])
    ]
