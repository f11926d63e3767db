"""What a call needs in order to run, read from a ``resource_dict``."""

from __future__ import annotations

import datetime
import difflib
import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from i6_serialization.errors import ArgumentError

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Resources(NamedTuple):
    """Checked resources. Paths are absolute; ``memory`` and ``time`` are spelled as sbatch takes them."""

    cores: int = 1
    threads_per_core: int | None = None
    gpus_per_core: int = 0
    cwd: str | None = None
    openmpi_oversubscribe: bool = False
    slurm_cmd_args: tuple[str, ...] = ()
    error_log_file: str | None = None
    memory: str | None = None
    time: str | None = None
    partition: str | None = None


def _count(minimum: int) -> Callable[[Any], int | None]:
    return lambda value: value if type(value) is int and value >= minimum else None


def _path(value: Any) -> str | None:
    return os.path.abspath(os.path.expanduser(value)) if isinstance(value, str | os.PathLike) else None


def _folder(value: Any) -> str | None:
    path = _path(value)
    return path if path and not os.path.isfile(path) else None


def _words(value: Any) -> tuple[str, ...] | None:
    return tuple(value) if isinstance(value, list | tuple) and all(isinstance(word, str) for word in value) else None


def _matching(pattern: str, value: Any) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII) else None


def _is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < math.inf


def _memory(value: Any) -> str | None:
    return f"{math.ceil(value * 1024)}M" if _is_positive(value) else _matching(r"(?i)\d+[KMGT]B?", value)


def _time(value: Any) -> str | None:
    minutes = value.total_seconds() / 60 if isinstance(value, datetime.timedelta) else value
    return str(math.ceil(minutes)) if _is_positive(minutes) else _matching(r"(\d+-)?\d+(:\d+){0,2}", value)


# Each reader returns None for a value that it does not take.
_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "cores": (_count(1), "the number of tasks, 1 or more"),
    "threads_per_core": (_count(1), "the number of threads of each task, 1 or more"),
    "gpus_per_core": (_count(0), "the number of GPUs of each task, 0 or more"),
    "cwd": (_folder, "the path of a folder"),
    "openmpi_oversubscribe": (lambda value: value if isinstance(value, bool) else None, "True or False"),
    "slurm_cmd_args": (_words, "a list of arguments for srun, such as ['--mpi=pmix']"),
    "error_log_file": (_path, "the path of a file"),
    "memory": (_memory, "a number of gigabytes, or a size such as '500M'"),
    "time": (_time, "a number of minutes, a timedelta, or a time such as '1-12:00:00'"),
    "partition": (lambda value: _matching(r"[\w.+,-]+", value), "the name of a partition"),
}
_NAMES_IN_EXECUTORLIB = {"memory_max": "memory", "run_time_max": "time"}


def read_resources(resource_dict: Mapping[str, Any] | None, base: Resources = Resources()) -> Resources:  # noqa: B008
    """Return ``base`` with the entries of ``resource_dict`` in place of its own. ``None`` restores a default.

    >>> resources = read_resources({"memory": 1.5, "time": datetime.timedelta(hours=2)})
    >>> resources.memory, resources.time
    ('1536M', '120')
    """
    if not isinstance(resource_dict, Mapping | None):
        raise ArgumentError(f"resource_dict is {resource_dict!r}; give a dict such as {{'memory': 16}}.")
    changes = {}
    for key, value in (resource_dict or {}).items():
        if key not in _READERS:
            near = difflib.get_close_matches(_NAMES_IN_EXECUTORLIB.get(key, str(key)), _READERS, 1)
            hint = f" Did you mean {near[0]!r} ({_READERS[near[0]][1]})?" if near else ""
            raise ArgumentError(f"resource_dict has the unknown key {key!r}.{hint} The keys are {', '.join(_READERS)}.")
        read, expected = _READERS[key]
        changes[key] = Resources._field_defaults[key] if value is None else read(value)
        if changes[key] is None and value is not None:
            raise ArgumentError(f"resource_dict[{key!r}] is {value!r}; give {expected}.")
    return base._replace(**changes)
