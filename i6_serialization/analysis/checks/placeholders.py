"""The text of a config before the jobs that it waits for have run."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Collection
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_collection, is_serializer
from i6_serialization.delayed import binding
from i6_serialization.delayed.steering import Wrapper
from i6_serialization.errors import LimitError
from i6_serialization.objects.pieces import has_pieces
from i6_serialization.returnn.texts import copies_packages
from i6_serialization.values.contents import is_path, objects_within

#: In a draft, this stands for a value, or for code, that a job has yet to give.
UNKNOWN = "_not_known_yet_"

# They run none of the user's code, and keep the text around a value.
_TEXT_OPERATIONS = (
    binding.Delayed,
    binding.DelayedAdd,
    binding.DelayedFallback,
    binding.DelayedFormat,
    binding.DelayedJoin,
    binding.DelayedMod,
    binding.DelayedReplace,
)


class _UnknownText(str):
    """`UNKNOWN` that also fits ``{:.2f}`` and ``%d``, and stays what it is in a calculation."""

    def __format__(self, specification: str) -> str:
        return UNKNOWN

    def __rmod__(self, template: Any) -> str:
        if not isinstance(template, str):
            return self
        return re.sub(r"%%|%[-+ #\d.]*[a-zA-Z]", lambda field: "%" if field[0] == "%%" else UNKNOWN, template)

    def __add__(self, other: Any) -> str:
        return f"{self}{other}" if isinstance(other, str) else self

    def __radd__(self, other: Any) -> str:
        return f"{other}{self}" if isinstance(other, str) else self

    def _absorb(self, other: Any) -> str:
        return self

    __sub__ = __rsub__ = __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = _absorb
    __mul__ = __rmul__ = __pow__ = __rpow__ = __mod__ = _absorb

    def __python_form__(self) -> str:
        return UNKNOWN


def unknown() -> str:
    """Return the placeholder for a value that a job has yet to give."""
    return _UnknownText(UNKNOWN)


class _UnknownValue(binding.DelayedBase):
    def get(self) -> str:
        return unknown()

    def is_set(self) -> bool:
        return bool(self.a)  # a job waits for its variables, and so never uses their fallbacks


def draft_of(config: Any, *, awaited_paths: Collection[str] | None = None) -> Any:
    """Return ``config``, or a copy of it whose text can be made now, and without touching a file.

    Args:
        config: The config, whose inputs may not exist yet.
        awaited_paths: For a job that is rehearsed in a temporary folder, its inputs that do not exist yet. Packages are
            then copied as in the job, and the user's functions get the paths, though still no placeholder.
    """
    is_rehearsal = awaited_paths is not None
    held = list(objects_within(config))
    copiers = [] if is_rehearsal else [obj for obj in held if copies_packages(obj)]
    paths = list(filter(is_path, held))
    if not paths and not copiers:
        return config
    if awaited_paths is None:
        awaited = {id(path) for path in paths if _is_awaited(path)}
    else:
        awaited = {id(path) for path in paths if path.get_path() in awaited_paths}
        if not awaited:
            return config
    memo: dict[int, Any] = {}
    for path in paths:
        if isinstance(path, binding.Variable):
            memo[id(path)] = _UnknownValue(is_rehearsal) if id(path) in awaited else path
        else:
            memo[id(path)] = twin = copy.copy(path)
            twin.get = path.get_path  # Sisyphus can be set to refuse `get` outside of a job

    guarded = []
    for obj in filter(_computes, held if awaited else ()):
        if needed := [inner for inner in objects_within(obj) if id(inner) in awaited]:
            has_real_values = is_rehearsal and not any(isinstance(inner, binding.Variable) for inner in needed)
            if type(obj) in _TEXT_OPERATIONS or is_serializer(obj) or (has_real_values and not is_collection(obj)):
                guarded.append(obj)
            elif not is_collection(obj):  # a user's function must not be given made-up values
                memo[id(obj)] = _UnknownValue(is_rehearsal)
    try:
        draft = copy.deepcopy(config, memo)
    except (RecursionError, LimitError):  # our own writer has no such limit
        if awaited or not all(map(has_pieces, copiers)):
            raise
        return config
    for obj in guarded:
        if id(obj) in memo:
            memo[id(obj)].get = _or_unknown(memo[id(obj)].get, f"\n{UNKNOWN}\n" if is_serializer(obj) else UNKNOWN)
    for obj in copiers:
        if id(obj) in memo and not has_pieces(obj):  # upstream's copy the packages whenever they give their text
            memo[id(obj)].make_local_package_copy = False
    return draft


def _is_awaited(path: Any) -> bool:
    if not isinstance(path, binding.Variable):
        return path.creator is not None and not os.path.exists(path.get_path())
    try:
        path.get()
    except Exception:  # not set, or Sisyphus refuses to read it here
        return True
    return not path.is_set()


def _computes(obj: Any) -> bool:
    return isinstance(obj, binding.DelayedBase) and not (is_path(obj) or isinstance(obj, Wrapper) or has_pieces(obj))


def _or_unknown(get: Callable[[], Any], stand_in: str) -> Callable[[], Any]:
    def get_or_unknown() -> Any:
        try:
            return get()
        except Exception:
            return stand_in

    return get_or_unknown
