"""Objects as the call that a person would type: classes with fields, named tuples, and the configs of libraries."""

from __future__ import annotations

import functools
from typing import Any

from i6_serialization.emit.forms import (
    Constructor,
    Context,
    Rule,
    method_call,
    restore_attributes,
    set_attribute,
    staged,
)
from i6_serialization.emit.rules.constructor_check import ConstructorCheck
from i6_serialization.emit.rules.instances import instance_form
from i6_serialization.values.general import instance_attributes
from i6_serialization.values.kind import fields_of, kind_of
from i6_serialization.values.reduction import ShortCall


def fields_rule(cls: Any) -> Rule | None:
    """Return the rule for ``cls`` if its constructor was generated from its fields, or its kind knows short calls."""
    if kind_of(cls).calls:
        return functools.partial(_short_call_form, trial=ConstructorCheck())
    if issubclass(cls, tuple):
        # A subclass's own __new__ may take anything.
        return _named_tuple_form if "_fields" in vars(next(b for b in cls.__mro__ if "__new__" in vars(b))) else None
    keywords = _keywords(cls)
    if keywords is None:
        return None
    runs_code = is_frozen = True  # attrs has converters and validators
    if hasattr(cls, "__dataclass_fields__"):
        runs_code = hasattr(cls, "__post_init__") or len(keywords) < len(cls.__dataclass_fields__)
        is_frozen = cls.__dataclass_params__.frozen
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

    vars(form)["plain_fields"] = None if runs_code else keywords.keys()  # for the short cut in `fast_path`
    return form


@functools.lru_cache(maxsize=1024)
def _keywords(cls: type) -> dict[str, str] | None:
    """Map the fields that the constructor takes to their keywords."""
    fields = fields_of(cls)
    return None if fields is None else {field.name: field.keyword for field in fields if field.keyword}


@functools.lru_cache(maxsize=1024)
def _has_setters(cls: Any, names: tuple[str, ...]) -> bool:
    return any(hasattr(type(getattr(cls, name, None)), "__set__") for name in names)


def _named_tuple_form(obj: Any, context: Context) -> Any:
    start = Constructor(type(obj), **dict(zip(obj._fields, obj, strict=True)))
    return staged(start, restore_attributes(start, obj, getattr(obj, "__dict__", {})))


def _short_call_form(obj: Any, context: Context, trial: ConstructorCheck) -> Any:
    call = None if id(obj) in context.cyclic else _fitting_call(obj, trial)
    if call is None:
        return instance_form(obj, context)
    if call.method:
        start = method_call(call.owner, call.method, *call.args, **call.kwargs)
    else:
        start = Constructor(call.owner, *call.args, **call.kwargs)
    return staged(start, (set_attribute(start, name, value) for name, value in call.attributes.items()))


def _fitting_call(obj: Any, trial: ConstructorCheck) -> ShortCall | None:
    calls = kind_of(type(obj)).calls
    assert calls is not None
    try:
        return next((call for call in calls(obj) if not call.runs_user_code or trial.rebuilds(obj, call)), None)
    except Exception:  # the object is in a state that no call gives, such as a model that lacks a field
        return None


def _tried_call(obj: Any, keywords: dict[str, str], trial: ConstructorCheck) -> Any:
    """Return the call if it gives the same fields: ``__post_init__`` may change what it is given."""
    attributes = instance_attributes(obj)
    differing = trial.differing_attributes(type(obj), attributes, keywords)
    if differing is None:
        return None
    start = Constructor(type(obj), **{keyword: attributes[name] for name, keyword in keywords.items()})
    return staged(start, restore_attributes(start, obj, {name: attributes[name] for name in differing}))
