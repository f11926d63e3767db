"""Dataclasses, attrs classes and named tuples as keyword calls."""

from __future__ import annotations

import dataclasses
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.emit.forms import Constructor, Context, Rule, restore_attributes, staged
from i6_serialization.emit.instances import instance_form
from i6_serialization.hashing.portable import instance_attributes

_TRIAL_DEPTH = 4
_MISSING = object()


def fields_rule(cls: Any) -> Rule | None:
    """Return the rule for ``cls`` if its constructor was generated from its fields."""
    if issubclass(cls, tuple):
        # A subclass's own __new__ may take anything.
        return _named_tuple_form if "_fields" in vars(next(b for b in cls.__mro__ if "__new__" in vars(b))) else None
    if dataclasses.is_dataclass(cls):
        keywords = {field.name: field.name for field in dataclasses.fields(cls) if field.init}
        runs_code = hasattr(cls, "__post_init__") or len(keywords) < len(cls.__dataclass_fields__)
        is_frozen = cls.__dataclass_params__.frozen  # type: ignore[union-attr]
    elif hasattr(cls, "__attrs_attrs__"):
        keywords = {field.name: field.alias for field in cls.__attrs_attrs__ if field.init}
        runs_code = is_frozen = True
    else:
        return None
    code = getattr(cls.__init__, "__code__", None)
    if code is None or not code.co_filename.startswith(("<string>", "<attrs")) or issubclass(cls, dict | list | set):
        return None
    runs_code = (
        runs_code
        or (cls.__setattr__ is not object.__setattr__ and not is_frozen)
        or code.co_argcount + code.co_kwonlyargcount != len(keywords) + 1
        or any(hasattr(type(getattr(cls, name, None)), "__set__") for name in keywords)
    )

    def form(obj: Any, context: Context) -> Any:
        if id(obj) in context.cyclic:
            return instance_form(obj, context)
        if not runs_code and (attributes := getattr(obj, "__dict__", {})).keys() == keywords.keys():
            return Constructor(cls, **attributes)
        return _tried_call(obj, keywords) or instance_form(obj, context)

    return form


def _named_tuple_form(obj: Any, context: Context) -> Any:
    start = Constructor(type(obj), **dict(zip(obj._fields, obj, strict=True)))
    return staged(start, restore_attributes(start, obj, getattr(obj, "__dict__", {})))


def _tried_call(obj: Any, keywords: dict[str, str]) -> Any:
    """Return the call if, tried on copies, it gives the same fields: ``__post_init__`` may change what it is given."""
    attributes = instance_attributes(obj)
    try:
        expected, given = _copy(attributes, 0, {}), _copy(attributes, 0, {})
        made = instance_attributes(type(obj)(**{keyword: given[name] for name, keyword in keywords.items()}))
    except Exception:
        return None
    if not _alike(given, expected, 0) or not all(_alike(made.get(n, _MISSING), expected[n], 1) for n in keywords):
        return None
    start = Constructor(type(obj), **{keyword: attributes[name] for name, keyword in keywords.items()})
    others = {
        name: value for name, value in attributes.items() if not _alike(made.get(name, _MISSING), expected[name], 1)
    }
    return staged(start, restore_attributes(start, obj, others))


def _has_fields(value: Any) -> bool:
    return hasattr(type(value), "__dataclass_fields__") or hasattr(type(value), "__attrs_attrs__")


def _is_array(value: Any) -> bool:
    return type(value).__name__ in ("ndarray", "Tensor")


def _copy(value: Any, depth: int, copies: dict[int, Any]) -> Any:
    """Copy the upper levels of ``value``, with delayed values resolved as they will be in the file."""
    if isinstance(value, DelayedBase) and not hasattr(value, "use_for_hash"):
        value = get_for_writing(value)
    cls = type(value)
    if depth > _TRIAL_DEPTH or id(value) in copies:
        return copies.get(id(value), (value,))[0]
    if cls is dict:
        result: Any = {key: _copy(entry, depth + 1, copies) for key, entry in value.items()}
    elif cls in (list, tuple):
        result = cls([_copy(entry, depth + 1, copies) for entry in value])
    elif cls is set or _is_array(value):
        result = value.clone() if hasattr(value, "clone") else value.copy()
    elif _has_fields(value) and not isinstance(value, DelayedBase | dict | list):
        result = object.__new__(cls)
        for name, entry in instance_attributes(value).items():
            object.__setattr__(result, name, _copy(entry, depth + 1, copies))
    else:
        return value
    copies[id(value)] = (result, value)
    return result


def _alike(one: Any, other: Any, depth: int) -> bool:
    cls = type(one)
    if one is other or cls is not type(other) or depth > 2 * _TRIAL_DEPTH:
        return one is other
    if cls is dict:
        return list(one) == list(other) and all(_alike(one[key], other[key], depth + 1) for key in one)
    if cls in (list, tuple):
        return len(one) == len(other) and all(_alike(a, b, depth + 1) for a, b in zip(one, other, strict=True))
    if _has_fields(one):
        return _alike(instance_attributes(one), instance_attributes(other), depth)
    if _is_array(one):
        return bool(one.shape == other.shape and one.dtype == other.dtype and (one == other).all())
    return cls.__module__.partition(".")[0] in ("builtins", "pathlib", "datetime", "decimal") and one == other
