"""The shape of a job: all that `check` looks at, apart from the values of its numbers, labels and inputs.

A graph has thousands of jobs and few shapes, and jobs of one shape have the same problems. Where numbers, labels and
other jobs' outputs are plain data, it counts only which of them are equal. In code or a user's object, all counts.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

from i6_serialization.analysis.checks.hashed import UNKNOWN_ARGUMENTS
from i6_serialization.analysis.checks.known_classes import is_standard
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.sisyphus_state import has_only_its_dict

#: The place at which the first job of a shape is checked.
ANY_JOB = Place().then("\0job\0")

_LABEL = re.compile(r"[A-Za-z_]*[\d.:-][\w.:+=-]*", re.ASCII)  # like "dev-other" or "run_12": no path, and no option
_QUOTED_VALUE = re.compile(r"""`.*[\d/"'].*`""")
# Of our classes and upstream's, the attributes that are written as values. The others may be code, or name a file.
_DATA_ATTRIBUTES = frozenset(
    {"config", "post_config", "staged_network_dict", "hashed_arguments", "unhashed_arguments", "model_kwargs"}
)
_DATA_CLASSES = frozenset({"Checkpoint", "PtCheckpoint", "RasrConfig", "FlowNetwork", "CommonRasrParameters"})
_LARGE = 1e300  # beyond this, and for nan, a number may have no literal

# How the instances of a class are taken in. No enum, whose members are slow to get.
_PATH, _VARIABLE = "an output or a file", "like a path until it is set"
_DATA = "all attributes are as much data as the object is"
_MIXED = "the _DATA_ATTRIBUTES are data"
_EXACT = "no attribute is data"
_NUMBER = "as the Python number that it holds"
_IDENTITY = "it is equal only to itself"


class Shapes:
    """Finds the shapes of jobs, which must not change meanwhile."""

    def __init__(self) -> None:
        self._alive: dict[int, Any] = {}  # or a later object could get the id that is part of a shape

    def of(self, job: Any, configs: Iterable[Any]) -> bytes | None:
        """Return a digest of the job's arguments and of the ``configs`` that it holds; ``None`` if that fails."""
        walk = _Walk(self._alive)
        try:
            for name, argument in job._sis_kwargs.items():
                walk.tokens.append(name)
                # A job's `hash` may choose what to hash by a number among its arguments.
                walk.add([argument], is_data=type(argument) not in ATOMS)
            walk.add(configs, is_data=True)
            # A job writes its own folder into its config.
            text = repr(walk.tokens).replace(job._sis_id(), "")
        except (RecursionError, ValueError):  # ValueError: an int with too many digits
            return None
        return hashlib.sha256(f"{id(type(job))}{text}".encode()).digest()


def holds_for_the_shape(problem: Problem) -> bool:
    """Tell whether a finding may be repeated for other jobs of the shape, without a look at them."""
    if problem.code in ("syntax-error", "undefined-name"):
        return not _QUOTED_VALUE.search(problem.message)
    return problem.code not in ("unwritable", "unhashable") and problem.message != UNKNOWN_ARGUMENTS


def moved_to(place: Place, problem: Problem) -> Problem:
    """Return a problem that was found at `ANY_JOB` as that of the job at ``place``."""

    def moved(text: str) -> str:
        if place.above is None:  # the job is all that is checked, and has no name
            text = text.replace(f"{ANY_JOB.step}.", "")
        return text.replace(ANY_JOB.step, str(place))

    return Problem(code=problem.code, path=moved(problem.path), message=moved(problem.message))


class _Walk:
    """Lists a value as tokens. Strings and exact numbers stand for themselves; all else is marked by a tuple."""

    def __init__(self, alive: dict[int, Any]) -> None:
        self.tokens: list[Any] = []
        self._alive = alive
        self._seen: dict[int, int] = {}
        self._renamed: dict[Any, int] = {}

    def add(self, values: Iterable[Any], *, is_data: bool) -> None:
        append, renamed = self.tokens.append, self._renamed
        for value in values:
            cls = type(value)
            if cls is str:
                is_label = is_data and _LABEL.fullmatch(value)
                append(("label", renamed.setdefault(value, len(renamed))) if is_label else value)
            elif is_data and (cls is int or cls is float) and -_LARGE < value < _LARGE:
                append((cls is int, renamed.setdefault(value, len(renamed))))
            elif cls in ATOMS:
                append(value)
            elif (key := id(value) + is_data) in self._seen:  # ids are even
                append(("seen", self._seen[key]))
            else:
                self._seen[key] = len(self._seen)
                if cls is dict:
                    append(("dict", len(value)))
                    self.add(value, is_data=False)
                    self.add(value.values(), is_data=is_data)
                elif cls is list or cls is tuple or cls is set or cls is frozenset:
                    append((cls.__name__, len(value)))
                    self.add(value, is_data=is_data)
                else:
                    self._add_object(value, is_data)

    def _add_object(self, obj: Any, is_data: bool) -> None:
        cls: type = type(obj)
        treatment = _treatment(cls)
        if treatment is _IDENTITY:
            self._alive[id(obj)] = obj
            self.tokens.append(("object", id(obj)))
        elif treatment is _NUMBER:
            self.tokens.append((id(cls),))
            self.add([obj.item()], is_data=is_data)
        elif treatment is _PATH or treatment is _VARIABLE:
            self._add_path(obj, is_data and (treatment is _PATH or not os.path.exists(obj.get_path())))
        else:
            attributes = obj.__dict__
            self.tokens.append((id(cls), *attributes))
            if treatment is _MIXED:
                for name, value in attributes.items():
                    self.add((value,), is_data=name in _DATA_ATTRIBUTES)
            else:
                self.add(attributes.values(), is_data=is_data and treatment is _DATA)

    def _add_path(self, path: Any, is_data: bool) -> None:
        name: Any = (path.creator and path.creator._sis_id(), path.path)
        if is_data and path.creator is not None:
            name = self._renamed.setdefault(name, len(self._renamed))
        self.tokens.append((id(type(path)), name, repr(path.hash_overwrite)))


@functools.lru_cache(maxsize=1024)
def _treatment(cls: type) -> str:
    names = {base.__name__ for base in cls.__mro__}
    if getattr(cls, "_sis_path", None) is True:
        return _VARIABLE if "Variable" in names else _PATH
    if "numpy" in sys.modules and issubclass(cls, sys.modules["numpy"].number) and "longdouble" not in cls.__name__:
        return _NUMBER
    if cls.__name__ in _DATA_CLASSES and is_standard(cls):
        return _DATA
    if "Enum" in names or hasattr(cls, "_sis_id") or not _is_its_attributes(cls):
        return _IDENTITY
    return _MIXED if is_standard(cls) and hasattr(cls, "_sis_hash") else _EXACT


def _is_its_attributes(cls: type) -> bool:
    """Tell whether instances have no state beside their ``__dict__``, as those of classes written in C may."""
    return all("__new__" not in vars(base) for base in cls.__mro__[:-1]) and has_only_its_dict(cls)
