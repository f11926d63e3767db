"""Walking everything that a value holds, also where Sisyphus's own walk fails."""

from __future__ import annotations

import collections
import enum
import types
from collections.abc import Iterator
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.homes import import_path, is_installed
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.sisyphus_state import members, object_state

# Nothing inside these is part of a value; a frame would lead to every global.
_CLOSED = (type, enum.Enum, types.ModuleType, types.FrameType, types.GeneratorType, types.CodeType)


def is_path(obj: Any) -> bool:
    """Tell whether ``obj`` is a `Path` or `Variable`, by the mark that Sisyphus looks for."""
    return getattr(type(obj), "_sis_path", None) is True


def is_job(obj: Any) -> bool:
    """Tell whether ``obj`` is a Sisyphus job."""
    return hasattr(type(obj), "_sis_id") and hasattr(type(obj), "_sis_hash")


def is_exported_method(obj: Any) -> bool:
    """Tell whether ``obj`` is like ``random.choice``: a copy would be bound to a copy, and have no name any more."""
    owner = obj.__self__ if hasattr(type(obj), "__self__") else None
    return not isinstance(owner, type | types.ModuleType | None) and import_path(obj) is not None


def objects_within(root: Any, *, with_keys: bool = True) -> Iterator[Any]:
    """Yield, once each, what ``root`` holds at any depth, other than scalars and plain containers.

    ``with_keys`` also looks into the key of a `HashAs`, which no job reads.
    """
    pending, seen = [root], {}
    while pending:
        obj = pending.pop()
        cls = type(obj)
        if cls in ATOMS or id(obj) in seen:
            continue
        seen[id(obj)] = obj
        if cls is dict:
            pending += obj.values()
            pending += obj
        elif cls is list or cls is tuple:
            pending += obj
        else:
            yield obj
            pending += _held_by(obj) if with_keys or not hasattr(cls, "_key_is_no_input") else [obj.value]


def _held_by(obj: Any) -> list[Any]:
    if is_path(obj) or isinstance(obj, _CLOSED) or is_exported_method(obj):
        return []
    if isinstance(obj, types.FunctionType):
        return [] if import_path(obj) or is_installed(obj.__module__ or "__main__") else _needs(obj)
    if isinstance(obj, dict):
        return [dict(obj), members(obj)]
    if isinstance(obj, list | tuple | set | frozenset | collections.deque):
        return [list(obj), getattr(obj, "__dict__", None)]
    if is_job(obj):
        return [value for name, value in vars(obj).items() if not name.startswith("_sis_")]
    if hasattr(type(obj), "_holds_any_value"):
        return [members(obj)]
    if hasattr(type(obj), "__array__") and hasattr(type(obj), "shape"):  # an array or tensor
        return [getattr(obj, "__dict__", None)]
    try:
        return [object_state(obj), getattr(obj, "__dict__", None) if hasattr(obj, "__python_form__") else None]
    except Exception:  # it has no state, or refuses to be pickled; writing it will say so
        return []


def _needs(function: Any) -> list[Any]:
    from i6_serialization.source.definition import definition_of

    try:
        return list(definition_of(function).needs.values())
    except SourceError:  # writing it will say so, and name the place
        return []
