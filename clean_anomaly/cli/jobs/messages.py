"""Turns exceptions caused by the user's files or settings into messages without a traceback."""

import errno
import re

from hydra.errors import CompactHydraException, InstantiationException
from omegaconf.errors import OmegaConfBaseException

from clean_anomaly.config.base import HINT, unknown_setting
from clean_anomaly.errors import InputError
from clean_anomaly.system.atomic import DISK_FULL_ERRNOS

_UNKNOWN_KEY = re.compile(r"Could not override '(\w+)'\.\s+To append to your config")


def user_message(error: Exception) -> str | None:
    cause = error.__cause__ or error if isinstance(error, InstantiationException) else error
    if isinstance(cause, OSError) and cause.errno in (*DISK_FULL_ERRNOS, errno.EROFS, errno.EACCES):
        hint = "Check its permissions" if cause.errno == errno.EACCES else "Make room"
        hint = "Make it writable" if cause.errno == errno.EROFS else hint
        return (
            f"{cause.filename or 'A file could not be written'}: {cause.strerror}. {hint}, or "
            "choose other folders with cache_dir and hydra.run.dir. What was finished is kept."
        )
    if isinstance(cause, ImportError) and str(cause).startswith("Error loading"):  # From Hydra.
        return f"{cause}\nInstall the module of that _target_, or add its folder to PYTHONPATH."
    # Hydra advises a +, with which the key would be ignored.
    if isinstance(cause, CompactHydraException) and (key := _UNKNOWN_KEY.match(str(cause))):
        return f"{unknown_setting(key[1])}\n{HINT}"
    if isinstance(cause, InputError | OSError | CompactHydraException | OmegaConfBaseException):
        return str(cause)
    return None
