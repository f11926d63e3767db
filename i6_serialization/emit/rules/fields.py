"""Dataclasses, attrs classes and named tuples as keyword calls."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from i6_serialization.emit.forms import Constructor, Context, Rule, restore_attributes, staged
from i6_serialization.emit.rules.constructor_check import ConstructorCheck
from i6_serialization.emit.rules.instances import instance_form
from i6_serialization.values.kind import instance_attributes


def fields_rule(cls: Any) -> Rule | None:
    """Return the rule for ``cls`` if its constructor was generated from its fields."""
    if issubclass(cls, tuple):
        # A subclass's own __new__ may take anything.
        return _named_tuple_form if "_fields" in vars(next(b for b in cls.__mro__ if "__new__" in vars(b))) else None
    if hasattr(cls, "__dataclass_fields__"):
        keywords = _init_fields(cls)
        runs_code = hasattr(cls, "__post_init__") or len(keywords) < len(cls.__dataclass_fields__)
        is_frozen = cls.__dataclass_params__.frozen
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
        or _has_setters(cls, tuple(keywords))
    )

    trial = ConstructorCheck()

    def form(obj: Any, context: Context) -> Any:
        if id(obj) in context.cyclic:
            return instance_form(obj, context)
        if not runs_code and (attributes := getattr(obj, "__dict__", {})).keys() == keywords.keys():
            return Constructor(cls, **attributes)
        return _tried_call(obj, keywords, trial) or instance_form(obj, context)

    vars(form)["plain_fields"] = None if runs_code else keywords.keys()  # for the short cut in `trees`
    return form


@functools.lru_cache(maxsize=1024)
def _init_fields(cls: Any) -> dict[str, str]:
    return {field.name: field.name for field in dataclasses.fields(cls) if field.init}


@functools.lru_cache(maxsize=1024)
def _has_setters(cls: Any, names: tuple[str, ...]) -> bool:
    return any(hasattr(type(getattr(cls, name, None)), "__set__") for name in names)


def _named_tuple_form(obj: Any, context: Context) -> Any:
    start = Constructor(type(obj), **dict(zip(obj._fields, obj, strict=True)))
    return staged(start, restore_attributes(start, obj, getattr(obj, "__dict__", {})))


def _tried_call(obj: Any, keywords: dict[str, str], trial: ConstructorCheck) -> Any:
    """Return the call if it gives the same fields: ``__post_init__`` may change what it is given."""
    attributes = instance_attributes(obj)
    differing = trial.differing_attributes(type(obj), attributes, keywords)
    if differing is None:
        return None
    start = Constructor(type(obj), **{keyword: attributes[name] for name, keyword in keywords.items()})
    return staged(start, restore_attributes(start, obj, {name: attributes[name] for name in differing}))
