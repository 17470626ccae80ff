"""What all groups of settings share: their types of value, and the message for a wrong one."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from clean_anomaly.errors import refuse

HINT = "Correct the setting. clean-anomaly --help lists them all."
_OTHER_WORDS = {
    "model": "checkpoint",
    "lr": "learning_rate",
    "epochs": "max_epochs",
    "device": "accelerator",
}


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _odd(value: int) -> int:
    if value % 2 == 0:
        raise ValueError("should be an odd number")
    return value


Natural = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Odd = Annotated[Count, AfterValidator(_odd)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_number)]
Location = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v)]
"""A path, or a name on a model hub."""


def setting(default: Any, meaning: str, **options: Any) -> Any:
    """Declare a setting. A function as `default` is called each time."""
    given = {"default_factory": default} if callable(default) else {"default": default}
    return Field(description=meaning, **given, **options)


class Group(BaseModel):
    """A group of settings. One without a description is passed on to a library only if it is set.

    Attributes:
        target: The class that the group's settings are the arguments of, if there is one.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    target: ClassVar[str | None] = None

    def arguments(self) -> dict[str, Any]:
        """Give the settings by name. Groups within it stay groups."""
        fields = type(self).model_fields
        return {
            name: value
            for name, value in self
            if name in self.model_fields_set or name not in fields or fields[name].description
        }

    def plain(self) -> dict[str, Any]:
        """Give the settings as YAML would hold them. An object of the user's is only named."""
        target = {"_target_": self.target} if self.target else {}
        return target | {name: _plain(value) for name, value in self.arguments().items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Group):
        return value.plain()
    if isinstance(value, Mapping):
        return {name: _plain(child) for name, child in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if value is None or isinstance(value, str | int | float):
        return value
    named = getattr(value, "func", value)  # Of a `partial`.
    named = named if hasattr(named, "__qualname__") else type(named)
    return {"_target_": f"{named.__module__}.{named.__qualname__}"}


def by_target(*groups: type[Group]) -> Any:
    """Check a mapping as the group that its `_target_` names. Anything else is a plug-in."""

    def check(value: Any) -> Any:
        if not isinstance(value, Mapping):
            if value is None or isinstance(value, str | int | float | list):
                raise ValueError("should be a group of settings, or an object of your own")
            return value
        if "_target_" not in value:
            raise ValueError("should name its class with _target_")
        for group in groups:
            if value["_target_"] == group.target:
                return group.model_validate({k: v for k, v in value.items() if k != "_target_"})
        return dict(value)

    return BeforeValidator(check)


@contextmanager
def checking(given: Mapping[str, Any], hint: str = HINT) -> Iterator[None]:
    """Turn pydantic's error about `given` into an `InputError` that names each wrong setting."""
    try:
        yield
    except ValidationError as error:
        problems = dict(_problem(details, given) for details in reversed(error.errors()))
    else:
        return
    refuse([*reversed(problems.values())], hint)


def _problem(details: ErrorDetails, given: Any) -> tuple[str, str]:
    names = []
    for name in details["loc"]:  # Beyond the keys, it names list items and members of unions.
        if isinstance(given, Mapping) and name in given:
            names.append(str(name))
            given = given[name]
    key = ".".join(names)
    if details["type"] == "extra_forbidden":
        return key, unknown_setting(key)
    cause = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    cause = cause.partition(", unable to")[0].partition(" or instance of")[0]
    return key, f"{key}={given} {cause}." if cause.startswith("should") else f"{key}: {cause}."


def unknown_setting(key: str) -> str:
    return f"{key} is not a setting.{meant_setting(key)}"


def meant_setting(key: str) -> str:
    """Ask whether an unknown key is a setting in another group, or one that is mistyped."""
    group, _, name = key.rpartition(".")
    name = _OTHER_WORDS.get(name, name)
    keys = {
        f"{own}.{inner}" if inner else own
        for kind in all_groups()
        if "cache_dir" in kind.model_fields and "dataset" in kind.model_fields  # The whole.
        for own, field in kind.model_fields.items()
        for inner in ("", *getattr(field.annotation, "model_fields", ()))
    }
    meant = sorted(own for own in keys - {key} if own.rpartition(".")[2] == name != "name")
    if not meant:
        names = {own for kind in all_groups() for own in kind.model_fields} if group else keys
        near = difflib.get_close_matches(name, names - {name}, 1, 0.75)
        meant = [f"{group}{'.' * bool(group)}{own}" for own in near]
    return f" Is it {' or '.join(meant)}?" if meant else ""


def all_groups(kind: type[Group] = Group) -> list[type[Group]]:
    return [kind, *(found for child in kind.__subclasses__() for found in all_groups(child))]
