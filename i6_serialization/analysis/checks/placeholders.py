"""The text of a config before the jobs that it waits for have run."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_collection, is_serializer
from i6_serialization.delayed import binding
from i6_serialization.delayed.steering import Wrapper
from i6_serialization.errors import LimitError
from i6_serialization.objects.pieces import has_pieces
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
    """`UNKNOWN` that also fits ``{:.2f}`` and ``%d``."""

    def __format__(self, specification: str) -> str:
        return UNKNOWN

    def __index__(self) -> int:
        return 1

    def __python_form__(self) -> str:
        return UNKNOWN


class _UnknownValue(binding.DelayedBase):
    def get(self) -> str:
        return _UnknownText(UNKNOWN)

    def is_set(self) -> bool:
        return False


def draft_of(config: Any) -> Any:
    """Return ``config``, or a copy of it whose text can be made now, and without touching a file."""
    held = list(objects_within(config))
    copiers = [obj for obj in held if is_collection(obj) and getattr(obj, "make_local_package_copy", False)]
    paths = list(filter(is_path, held))
    if not paths and not copiers:
        return config
    awaited = {id(path) for path in paths if _is_awaited(path)}
    memo: dict[int, Any] = {}
    for path in paths:
        if isinstance(path, binding.Variable):
            memo[id(path)] = _UnknownValue(None) if id(path) in awaited else path
        else:
            memo[id(path)] = twin = copy.copy(path)
            twin.get = path.get_path  # Sisyphus can be set to refuse `get` outside of a job

    guarded = []
    for obj in filter(_computes, held if awaited else ()):
        if any(id(inner) in awaited for inner in objects_within(obj)):
            if type(obj) in _TEXT_OPERATIONS or is_serializer(obj):
                guarded.append(obj)
            elif not is_collection(obj):  # a user's function must not be given made-up values
                memo[id(obj)] = _UnknownValue(None)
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


def _or_unknown(get: Callable[[], Any], unknown: str) -> Callable[[], Any]:
    def get_or_unknown() -> Any:
        try:
            return get()
        except Exception:
            return unknown

    return get_or_unknown
