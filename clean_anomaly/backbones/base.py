"""What extraction needs of a backbone."""

import inspect
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, runtime_checkable

import numpy as np

from clean_anomaly.errors import InputError
from clean_anomaly.media.clips import Clip
from clean_anomaly.system.hashing import digest

if TYPE_CHECKING:  # Decoding processes import this file, and start faster without torch.
    from torch import nn

Crops = Literal["whole", 1, 5, 10]
"""The whole frame squeezed into a square; the centre; with the corners; with their mirrors too."""

Prepare = Callable[[Clip], np.ndarray]
"""Turns a clip into (crops, ...) inputs. It is pickled, and runs in a decoding process."""


@runtime_checkable
class PrepareFile(Protocol):
    """Stands for a `Prepare` that needs the file too. That one gets the video's clips in order."""

    def of_video(self, path: Path) -> Prepare: ...


@dataclass(frozen=True)
class BackboneSpec:
    """All that shapes a backbone's features. Caches and saved models are tied to it.

    Attributes:
        version: Raised whenever the backbone's code gives other features.
        weights: A hash of the model's files, those that describe its preprocessing included.
        origin: The weights' hub name or file name. It is for messages, and shapes nothing.
        settings: The backbone's other arguments.
        code: A hash of a plug-in's methods, so that editing them does not reuse cached features.
        place: Their hub name or whole path, where the user named them. It shapes nothing either.
    """

    name: str
    version: int
    weights: str | None = None
    crops: Crops | None = None
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    code: str | None = field(default=None, compare=False)
    origin: str | None = field(default=None, compare=False)
    place: str | None = field(default=None, compare=False)

    @property
    def key(self) -> str:
        own = [self.settings, self.code] if self.settings or self.code else []
        return digest(self.name, self.version, self.weights, self.crops, *own)

    def __str__(self) -> str:
        weights = f", {self.origin} {self.weights[:8]}, crops={self.crops}" if self.weights else ""
        settings = "".join(f", {name}={value}" for name, value in self.settings.items())
        return f"{self.name} (version {self.version}{weights}{settings})"


class Backbone:
    """Turns each clip of 16 frames into a feature vector.

    A subclass has a `name` and defines `prepare`, and `network` if it has one. Its constructor's
    arguments must be plain values. They are saved with a model, and so is `version`, which you
    raise when your code gives other features.

    If its features are those of regions, it sets `grid` to the first five fields of a `Grid`.

    >>> class Brightness(Backbone):
    ...     name = "brightness"
    ...
    ...     def __init__(self, step=4):
    ...         self.step = step
    ...
    ...     def prepare(self, clip):
    ...         return np.float32([[frame.mean() for frame in clip[:: self.step]]])
    >>> print(Brightness(step=8).spec)
    brightness (version 1, step=8)
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    grid: ClassVar[tuple[int, int, int, int, int] | None] = None
    known: ClassVar[list[type["Backbone"]]] = []
    _given: tuple[tuple[Any, ...], dict[str, Any]]

    def __init_subclass__(cls) -> None:
        Backbone.known.append(cls)

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        backbone = super().__new__(cls)
        vars(backbone)["_given"] = arguments, options  # A frozen dataclass refuses `=`.
        return backbone

    def prepare(self, clip: Clip) -> np.ndarray:
        """Give (crops, ...) inputs of the `network`, or without one (crops, width) features.

        This runs in a decoding process. Most backbones have one crop: the whole frame.
        """
        raise NotImplementedError

    def network(self) -> "nn.Module | None":
        """Load the model that turns (n, ...) inputs into (n, width) features, if there is one."""
        return None

    def preparation(self) -> Prepare | PrepareFile:
        """Give what is sent to the decoding processes."""
        return self.prepare

    @cached_property
    def spec(self) -> BackboneSpec:
        kind = type(self)
        if not hasattr(kind, "name"):
            raise InputError(f'{kind.__name__} needs a name. Add the line: name = "..."')
        parameters = [*inspect.signature(kind.__init__).parameters.values()][1:]
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        by_place = dict(zip((p.name for p in parameters), self._given[0], strict=False))
        arguments = defaults | by_place | self._given[1]
        try:
            settings = json.loads(json.dumps(arguments, default=os.fspath))
        except TypeError as error:
            raise InputError(
                f"The arguments of {kind.__name__} must be plain values, which a model can save. "
                "Load anything else in its network method."
            ) from error
        return BackboneSpec(kind.name, kind.version, settings=settings, code=_code_digest(kind))


def _code_digest(kind: type) -> str:
    """Hash the source of the class's methods, as far as it can be found."""
    sources = []
    for _, method in inspect.getmembers(kind, inspect.isfunction):
        if method.__module__ != __name__:
            with suppress(OSError):
                sources.append(inspect.getsource(method))
    return digest(sources)
