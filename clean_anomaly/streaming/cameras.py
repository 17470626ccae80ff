"""The cameras of a watch: from a list of sources, or from a YAML file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from clean_anomaly.config.base import Group, Share, checking
from clean_anomaly.config.settings import Masks
from clean_anomaly.errors import InputError
from clean_anomaly.streaming.address import HIDDEN, is_address, public
from clean_anomaly.streaming.sources import is_device
from clean_anomaly.streaming.tls import tls_context

_FORM = "Give each camera a line, as in gate: rtsp://USER:PASSWORD@HOST/PATH"


class Camera(Group):
    """A camera's source, and what it has in place of the command's settings."""

    address: str = Field(repr=False)
    model: str | None = None
    threshold: Share | None = None
    masks: Masks | None = None
    certificate: str | None = None


def named_cameras(sources: Sequence[str]) -> dict[str, Camera]:
    """Name a file after its stem, and an address after its host: its path may hold a password."""
    cameras: dict[str, Camera] = {}
    for source in sources:
        name = base = (
            public(source).removesuffix(HIDDEN).partition("://")[2]
            if is_address(source)
            else Path(source.removeprefix("video=")).stem
        )
        for number in range(2, len(sources) + 1):
            name = f"{base}-{number}" if name in cameras else name
        cameras[name] = Camera(address=source)
    return cameras


def read_cameras(file: Path) -> dict[str, Camera]:
    """No message quotes the file, since it holds passwords."""
    if not file.is_file():
        raise InputError(f"{public(str(file))} is not a file. Set cameras to a YAML file. {_FORM}")
    try:
        listed = yaml.load(file.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        if not mark:
            raise InputError(f"{file} is not UTF-8 text. Save it as that.") from None
        cause = "repeats a name" if isinstance(error, _RepeatError) else "is not valid YAML"
        raise InputError(
            f"{file}, line {mark.line + 1}, {cause}. Indent with spaces. {_FORM}"
        ) from None
    if isinstance(listed, dict) and [*listed] == ["cameras"] and "address" not in listed["cameras"]:
        listed = listed["cameras"] if isinstance(listed["cameras"], dict) else listed
    if not (listed and isinstance(listed, dict)) or any(
        re.search("@|://", name) for name in listed
    ):
        raise InputError(f"{file} does not name each camera. {_FORM}")
    cameras = {}
    for name, entry in listed.items():
        try:
            cameras[name] = _camera(entry, file.parent)
        except InputError as error:
            raise InputError(f"{file}, camera {name}: {error}") from None
    return cameras


def check_certificate(file: str) -> str:
    try:
        tls_context(path := os.path.expanduser(file))
    except OSError:
        raise InputError(f"{file} is not a certificate in a PEM file.") from None
    return path


def _camera(entry: Any, folder: Path) -> Camera:
    given = entry if isinstance(entry, dict) else {"address": entry}
    given = {key: value for key, value in given.items() if value not in ("", "null", "~")}
    if given.keys() - Camera.model_fields.keys() or not isinstance(given.get("address"), str):
        unknown = [key for key in given if key not in Camera.model_fields and key.isidentifier()]
        raise InputError(
            "".join(f"{key} is not known. " for key in unknown[:1])
            + f"It needs an address, and may have {', '.join([*Camera.model_fields][1:])}."
        )
    address = re.sub(r"\$\{oc\.env:(\w+)\}", _variable, given["address"]).strip()
    if not (is_address(address) or is_device(address)):
        if not (path := folder / os.path.expanduser(address)).is_file():
            raise InputError("its address has no scheme, such as rtsp://, and is not a file.")
        address = str(path)
    with checking(given := given | {"address": ""}):
        camera = Camera.model_validate(given)
    paths = {key: getattr(camera, key) for key in ("model", "certificate")}
    paths = {key: str(folder / os.path.expanduser(path)) for key, path in paths.items() if path}
    return camera.model_copy(update=paths | {"address": address})


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise InputError(f"the environment variable {match[1]} is not set.")
    return os.environ[match[1]]


class _RepeatError(yaml.MarkedYAMLError):
    pass


class _Loader(yaml.BaseLoader):
    """Reads all as text, so that 01 and no stay names. A name may stand only once."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise _RepeatError(problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)
