"""Tries a generated constructor on copies, to see whether it gives an object's attributes again."""

from __future__ import annotations

import collections
import copy
import enum
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.values.kind import instance_attributes
from i6_serialization.values.plain import ATOMS

_DEPTH = 4  # a `__post_init__` hardly edits anything further down
_MISSING = object()

_Copies = dict[int, tuple[Any, Any]]  # by the id of the original: the copy, and the original


class ConstructorCheck:
    """The trials of one class within one text."""

    def __init__(self) -> None:
        self._left_alone: _Copies = {}  # what many instances share is copied and compared once

    def differing_attributes(self, cls: type, attributes: dict[str, Any], keywords: dict[str, str]) -> list[str] | None:
        """Return the attributes that the call does not give; ``None`` if it fails, or changes one of its arguments."""
        copies: _Copies = {}
        try:
            expected, given = self._copy(attributes, 0, {}), self._copy(attributes, 0, copies)
            made = instance_attributes(cls(**{keyword: given[name] for name, keyword in keywords.items()}))
            differing = [name for name in attributes if not _alike(made.get(name, _MISSING), expected[name], 1)]
            if not _alike(given, expected, 0) or not keywords.keys().isdisjoint(differing):
                return None
        except Exception:
            return None
        self._left_alone.update(copies)
        return differing

    def _copy(self, value: Any, depth: int, copies: _Copies) -> Any:
        """Copy the upper levels of ``value``, with delayed values resolved as they will be in the file."""
        if isinstance(value, DelayedBase) and not hasattr(value, "use_for_hash"):
            value = get_for_writing(value)
        cls = type(value)
        if cls in ATOMS or depth > _DEPTH:
            return value
        if known := copies.get(id(value)) or self._left_alone.get(id(value)):
            return known[0]
        if isinstance(value, dict):
            result: Any = copy.copy(value)
            for key, entry in value.items():
                result[key] = self._copy(entry, depth + 1, copies)
        elif cls in (list, tuple):
            result = cls([self._copy(entry, depth + 1, copies) for entry in value])
        elif isinstance(value, list | set | bytearray | collections.deque) or _is_array(value):
            result = value.clone() if hasattr(value, "clone") else copy.copy(value)
        elif _is_made_of_attributes(value):
            result = object.__new__(cls)
            for name, entry in instance_attributes(value).items():
                object.__setattr__(result, name, self._copy(entry, depth + 1, copies))
        else:
            return value
        copies[id(value)] = (result, value)
        return result


def _is_made_of_attributes(value: Any) -> bool:
    cls: Any = type(value)
    if isinstance(value, DelayedBase | enum.Enum) or hasattr(cls, "__del__"):
        return False
    has_attributes = (
        hasattr(value, "__dict__") or hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__attrs_attrs__")
    )
    return has_attributes and cls.__new__ is object.__new__


def _is_array(value: Any) -> bool:
    return type(value).__name__ in ("ndarray", "Tensor")


def _alike(one: Any, other: Any, depth: int) -> bool:
    cls = type(one)
    if one is other or cls is not type(other) or depth > 2 * _DEPTH:
        return one is other
    if isinstance(one, dict):
        return list(one) == list(other) and all(_alike(one[key], other[key], depth + 1) for key in one)
    if isinstance(one, list | tuple | collections.deque):
        return len(one) == len(other) and all(_alike(a, b, depth + 1) for a, b in zip(one, other, strict=True))
    if _is_array(one):
        return bool(one.shape == other.shape and one.dtype == other.dtype and (one == other).all())
    if _is_made_of_attributes(one):
        return _alike(instance_attributes(one), instance_attributes(other), depth)
    is_value = isinstance(one, set) or cls.__module__.partition(".")[0] in (
        "builtins",
        "pathlib",
        "datetime",
        "decimal",
    )
    return is_value and bool(one == other)
