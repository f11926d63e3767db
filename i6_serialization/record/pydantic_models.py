"""Keeps the record of a pydantic model true where pydantic goes past the constructor: in validating and in copying."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from i6_serialization.record.storage import KEY, store, stored
from i6_serialization.values.kind import fields_of
from i6_serialization.values.markers import standing_in

_BUILDERS = ("model_validate", "model_validate_json", "model_validate_strings", "model_construct")
_COPIERS = ("model_copy", "copy")


def follow_pydantic(cls: Any) -> None:
    """If ``cls`` is a pydantic model, let its other ways of making an instance give a fitting record, or none."""
    if not hasattr(cls, "__pydantic_validator__"):
        return
    for name in (*_BUILDERS, *_COPIERS):
        method = getattr(cls, name)
        if hasattr(method, "_renews_record"):
            continue
        own = vars(cls).get(name)
        if name in _COPIERS:
            setattr(cls, name, standing_in(_copying(method), own))
        else:
            setattr(cls, name, standing_in(classmethod(_building(method.__func__)), own))


def _building(build: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(build)
    def build_with_record(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        model = build(cls, *args, **kwargs)
        if stored(model) is None:
            is_keywords = build.__name__ == "model_validate" and args and type(args[0]) is dict
            _add_records(model, args[0] if is_keywords else None)
        return model

    vars(build_with_record)["_renews_record"] = True
    return build_with_record


def _copying(copy: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(copy)
    def copy_with_record(self: Any, /, **options: Any) -> Any:
        twin, record = copy(self, **options), stored(self)
        if options.get("update") or options.get("include") is not None or options.get("exclude"):
            vars(twin).pop(KEY, None)
            keywords = {field.name: field.keyword for field in fields_of(type(twin)) or ()}
            update = {keywords.get(name) or name: value for name, value in (options.get("update") or {}).items()}
            _add_records(twin, record and {**record.arguments, **update})
        return twin

    vars(copy_with_record)["_renews_record"] = True
    return copy_with_record


def _add_records(model: Any, arguments: dict[str, Any] | None) -> None:
    """Record the call with ``arguments``, or else with the fields that were given, if it builds an equal model."""
    if arguments is not None and _is_recorded_as(model, arguments):
        return
    fields = [field for field in fields_of(type(model)) or () if field.name in model.model_fields_set]
    given = {field.keyword or field.name: getattr(model, field.name) for field in fields}
    pending = list(given.values())
    while pending:  # the record will hold the inner models, which pydantic has built without their constructors
        value = pending.pop()
        if type(value) in (dict, list, tuple):
            pending += value.values() if type(value) is dict else value
        elif hasattr(getattr(type(value), "model_copy", None), "_renews_record") and stored(value) is None:
            _add_records(value, None)
    _is_recorded_as(model, {**given, **(model.model_extra or {})})


def _is_recorded_as(model: Any, arguments: dict[str, Any]) -> bool:
    with contextlib.suppress(Exception):  # a validator refuses the values, or they cannot be compared
        built = type(model)(**arguments)
        if stored(built) is not None and built == model:
            store(model, stored(built))
    return stored(model) is not None
