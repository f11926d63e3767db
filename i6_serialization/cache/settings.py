"""The global defaults, and what ``on_error`` means."""

from __future__ import annotations

import functools
import os
import warnings
from typing import Any, Literal, get_args

from i6_serialization.cache.errors import CheckpointFailedError, CheckpointFailedWarning
from i6_serialization.errors import ArgumentError

OnError = Literal["raise", "warn", "ignore"]

DIRECTORY_VARIABLE = "I6_SERIALIZATION_CACHE_DIR"


class _Fallback(str):
    """The folder in `defaults` until the user sets one. Unlike the user's, it gives way to all other settings."""

    __slots__ = ()


defaults: dict[str, Any] = {
    "cache.filesystem.directory": _Fallback(".checkpointing"),
    "cache.pickle_protocol": 5,
    "checkpoint.on_error": "warn",
}
"""The settings that `checkpoint` uses for an option that is left at ``None``. Change an entry to set one for all.

The entries are read at each call, so a change also reaches the functions that were decorated earlier.

- ``"cache.filesystem.directory"`` is the cache folder. Until you set it, the folder is that of the environment variable
  ``I6_SERIALIZATION_CACHE_DIR``, or else ``cache-directory`` in ``pyproject.toml``, or else ``.checkpointing``.
- ``"cache.pickle_protocol"`` is the pickle protocol of new entries.
- ``"checkpoint.on_error"`` is ``"raise"``, ``"warn"`` or ``"ignore"``, for a failure to make a key, to load or to save.
"""


def default_directory() -> str:
    """Return the absolute path of the cache folder for functions and commands that name none."""
    directory = defaults["cache.filesystem.directory"]
    if type(directory) is _Fallback:
        directory = os.environ.get(DIRECTORY_VARIABLE) or _project_directory(os.getcwd()) or directory
    return absolute(directory)


@functools.lru_cache(maxsize=64)  # each hit asks
def _project_directory(current_folder: str) -> str | None:
    from i6_serialization.project import project_settings  # slow to import

    directory = project_settings().cache_directory
    return None if directory is None else str(directory)


def absolute(directory: str | os.PathLike[str]) -> str:
    """Return the absolute path of a folder as the user has named it."""
    return os.path.abspath(os.path.expanduser(directory))


def resolve_on_error(on_error: OnError | None) -> OnError:
    """Return the policy in force, and refuse an unknown one."""
    policy: OnError = defaults["checkpoint.on_error"] if on_error is None else on_error
    if policy not in get_args(OnError):
        raise ArgumentError(f"on_error is {policy!r}; choose 'raise', 'warn' or 'ignore'.")
    return policy


def report_failure(on_error: OnError | None, step: str, error: Exception, *, stacklevel: int) -> None:
    """Raise, warn or keep quiet about ``error``, which came up while trying to do ``step``."""
    policy = resolve_on_error(on_error)
    message = f"cannot {step}: {type(error).__name__}: {error}"
    if policy == "raise":
        raise CheckpointFailedError(message) from error
    if policy == "warn":
        warnings.warn(message, CheckpointFailedWarning, stacklevel=stacklevel + 1)
