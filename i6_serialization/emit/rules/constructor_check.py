"""Tries a generated constructor on copies, to see whether it gives an object's attributes again."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import copy
import enum
from collections.abc import Iterator
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.values.general import instance_attributes, without_caches
from i6_serialization.values.kind import kind_of
from i6_serialization.values.markers import RECORD
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.reduction import ShortCall

_DEPTH = 4  # a `__post_init__` hardly edits anything further down
_MISSING = object()

_Copies = dict[int, tuple[Any, Any]]  # by the id of the original: the copy, and the original

_tries_calls = contextvars.ContextVar("tries_calls", default=True)


@contextlib.contextmanager
def without_constructor_calls() -> Iterator[None]:
    """Write texts that are only looked at, and never run: each constructor is trusted, so no user's code is called."""
    token = _tries_calls.set(False)
    try:
        yield
    finally:
        _tries_calls.reset(token)


class ConstructorCheck:
    """Finds out whether ``cls(**fields)`` rebuilds an object, by calling it on copies of the fields.

    This runs the user's ``__post_init__`` or validators, with their side effects.
    One check serves one class in one text.
    """

    def __init__(self) -> None:
        self._left_alone: _Copies = {}  # what many instances share is copied and compared once
        self._hides_code = False

    def differing_attributes(self, cls: type, attributes: dict[str, Any], keywords: dict[str, str]) -> list[str] | None:
        """Return the attributes that the call does not give; ``None`` if it fails, or changes one of its arguments."""
        if not _tries_calls.get():
            return [name for name in attributes if name not in keywords]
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

    def rebuilds(self, obj: Any, call: ShortCall) -> bool:
        """Tell whether the call, with its assignments, gives an object of the same class and state as ``obj``."""
        if not _tries_calls.get():
            return True
        self._hides_code = True  # a validator would accept an `Import`, but in the file it meets what is imported
        try:
            expected = self._copy(obj, 0, {})
            copies: _Copies = {}
            args, kwargs, attributes = (
                self._copy(part, 0, copies) for part in (call.args, call.kwargs, call.attributes)
            )
            made = call.function()(*args, **kwargs)
            for name, value in attributes.items():
                setattr(made, name, value)
            return _alike(made, expected, 0)
        except Exception:
            return False

    def _copy(self, value: Any, depth: int, copies: _Copies) -> Any:
        """Copy the upper levels of ``value``, with delayed values resolved as they will be in the file."""
        if isinstance(value, DelayedBase) and not hasattr(value, "use_for_hash"):
            value = get_for_writing(value)
        cls = type(value)
        if cls in ATOMS or depth > _DEPTH:
            return value
        if self._hides_code and (hasattr(cls, "use_for_hash") or cls.__name__ == "CodeWrapper"):
            return _MISSING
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
        elif kind_of(cls).fields:
            result = copy.copy(value)
            for group in _attribute_groups(result):
                group.update(
                    {name: self._copy(entry, depth + 1, copies) for name, entry in group.items() if name != RECORD}
                )
        elif _is_made_of_attributes(value):
            result = object.__new__(cls)
            for name, entry in instance_attributes(value).items():
                object.__setattr__(result, name, self._copy(entry, depth + 1, copies))
        else:
            return value
        copies[id(value)] = (result, value)
        return result


def _attribute_groups(model: Any) -> list[dict[str, Any]]:
    """Return the dicts in which a model keeps its values: that of its attributes, and those in its slots."""
    slots = {name for base in type(model).__mro__ for name in vars(base).get("__slots__", ())}
    groups = (getattr(model, name, None) for name in sorted(slots | {"__dict__"}))
    return [group for group in groups if type(group) is dict]


def _values_of(model: Any) -> list[dict[str, Any]]:
    groups = (without_caches(type(model), group) for group in _attribute_groups(model))
    return [{name: group[name] for name in sorted(group) if name != RECORD} for group in groups]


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
    if kind_of(cls).fields:
        return _alike(_values_of(one), _values_of(other), depth - 1)
    if _is_made_of_attributes(one):
        return _alike(instance_attributes(one), instance_attributes(other), depth)
    is_value = isinstance(one, set) or cls.__module__.partition(".")[0] in (
        "builtins",
        "pathlib",
        "datetime",
        "decimal",
    )
    return is_value and bool(one == other)
