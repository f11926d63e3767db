"""pydantic 2 models: by the values of their fields, and not by which of them were given or what was read."""

from __future__ import annotations

import contextlib
import functools
import sys
import types
import typing
from collections.abc import Collection, Iterator
from typing import Any

from i6_serialization.source.annotations import own_annotations
from i6_serialization.source.homes import look_up
from i6_serialization.values.fields import Field
from i6_serialization.values.general import attribute_steps, without_caches
from i6_serialization.values.reduction import ShortCall

DRIFT = "which of its fields were given, and each cached_property that was read"
#: The row of pydantic 1's models, which have this path in pydantic 2.
FIRST_MODEL = "pydantic.v1.main.BaseModel"

_LARGEST_EXACT_FLOAT = 2**53
_FIELD_OPTIONS = (
    *("default_factory", "metadata", "alias", "validation_alias", "serialization_alias"),
    *("discriminator", "exclude", "frozen", "validate_default"),
)
_DECORATOR_GROUPS = (
    *("validators", "root_validators", "field_validators", "model_validators"),
    *("field_serializers", "model_serializers", "computed_fields"),
)
# Where these keep the type that they stand for. By name, since typing_extensions has them too.
_ALIASES = {"NewType": "__supertype__", "TypeAliasType": "__value__"}
_DECORATOR_OPTIONS = ("fields", "mode", "each_item", "always", "when_used", "alias")


def is_first_model(cls: type) -> bool:
    """Tell whether this is the ``BaseModel`` of an installed pydantic 1, which has the path of the later one."""
    return cls is look_up("pydantic.main", "BaseModel") and not hasattr(cls, "model_rebuild")


def subscripted(cls: Any) -> tuple[Any, tuple[Any, ...]] | None:
    """Return ``Box`` and ``(int,)`` for the class ``Box[int]``, and ``None`` for anything else.

    The name of such a class tells nothing lasting: it belongs to whichever module happened to subscript it first.
    """
    generic = vars(cls).get("__pydantic_generic_metadata__") if isinstance(cls, type) else None
    if generic and generic["origin"]:
        return generic["origin"], generic["args"]
    return None


def model_state(model: Any) -> Any:
    """Return the pickled state that the model would have if all its fields had been given, and nothing was read."""
    if hasattr(type(model), "__sis_state__") and not hasattr(type(model), "_sis_hash"):
        return model.__sis_state__()
    state = model.__getstate__()
    if type(state) is dict and "__dict__" in state:  # a subclass may pickle in its own way
        values, fields = without_caches(type(model), state["__dict__"]), type(model).model_fields
        present = values.keys() & fields
        values.update({name: _as_validated(values[name], fields[name].annotation) for name in present})
        given = {*present, *(model.model_extra or ())}
        state = {**state, "__dict__": values, "__pydantic_fields_set__": given}
    return {"<state>": state}


def _as_validated(value: Any, annotation: Any) -> Any:
    """pydantic makes a float of a given ``0``, but not of the default in ``decay: float = 0``. Both must hash alike."""
    if type(value) in (int, list, tuple, dict) and _types_in(annotation) - {types.NoneType, str, ...} == {float}:
        return _with_floats(value)
    return value


def _types_in(annotation: Any) -> set[Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _types_in(arguments[0])
    if origin in (list, tuple, dict, typing.Union, types.UnionType) and arguments:
        return set().union(*map(_types_in, arguments))
    return {origin or annotation}


def _with_floats(value: Any) -> Any:
    cls = type(value)
    if cls is int and abs(value) <= _LARGEST_EXACT_FLOAT:
        return float(value)
    if cls is dict:
        return {key: _with_floats(entry) for key, entry in value.items()}
    if cls is list or cls is tuple:
        return cls(map(_with_floats, value))
    return value


def model_contents(model: Any) -> list[tuple[str, Any]]:
    """Return the fields, extra entries and private attributes."""
    groups = (without_caches(type(model), vars(model)), model.model_extra, model.__pydantic_private__)
    return [entry for group in groups for entry in attribute_steps(group or {})]


def model_fields(cls: Any) -> list[Field]:
    """Return the fields, each with the keyword by which the constructor takes it."""
    return [
        Field(name, _keyword(cls, name, info), None if info.is_required() else functools.partial(_default, info))
        for name, info in cls.model_fields.items()
    ]


def _keyword(cls: Any, name: str, info: Any) -> str:
    if cls.model_config.get("populate_by_name") or cls.model_config.get("validate_by_name"):
        return name
    aliases = getattr(info.validation_alias, "choices", [info.validation_alias])
    return next((alias for alias in aliases if isinstance(alias, str)), name)


def _default(info: Any, model: Any) -> Any:
    if getattr(info, "default_factory_takes_validated_data", False):
        default = info.default_factory(dict(model))
    else:
        default = info.get_default(call_default_factory=True)
    return _as_validated(default, info.annotation)


def model_calls(model: Any) -> Iterator[ShortCall]:
    """Yield the constructor call, and then the call that skips validators which would change or refuse the values."""
    cls = type(model)
    values = {field.keyword or field.name: vars(model)[field.name] for field in model_fields(cls)}
    values.update(model.model_extra or {})
    private = dict(model.__pydantic_private__ or {})
    for method in (None, "model_construct"):
        call = ShortCall(cls, method, (), values, runs_user_code=True)
        yield call
        if private:
            yield call._replace(attributes=private)


def model_definition(cls: Any, left_out: Collection[str]) -> list[Any]:
    """Return what the class declares beside its methods: types, defaults, constraints, and its validators' fields."""
    # Resolve forward references now, or the first use of the class would move its hash.
    cls.model_rebuild(raise_errors=False, _parent_namespace_depth=0)
    parts = _declared_fields(cls.model_fields, left_out)
    for name, private in cls.__private_attributes__.items():
        parts.append([name, _given(private.default), private.default_factory])
    return parts + _decorated_methods(cls)


def first_model_definition(cls: Any, left_out: Collection[str]) -> list[Any]:
    """Like `model_definition`, for a model of pydantic 1."""
    parts = []
    for name, field in cls.__fields__.items():
        info = field.field_info
        limits = {limit: getattr(info, limit) for limit in sorted(info.get_constraints())}
        default = [field.required, field.default, field.default_factory]
        parts.append([name, field.alias, _type(field.annotation), default, limits, list(field.class_validators)])
    return parts


def is_field_info(value: Any) -> bool:
    """Tell whether ``value`` comes from pydantic's ``Field(...)``."""
    return type(value) is look_up("pydantic.fields", "FieldInfo")


def without_addresses(cls: type, state: dict[Any, Any]) -> dict[Any, Any]:
    """Describe a ``TypeAdapter`` or ``@validate_call`` by its types, if its schema or namespace follows the process."""
    if cls is look_up("pydantic.type_adapter", "TypeAdapter") and "'ref':" in repr(state.get("core_schema")):
        return {"type": _type(state["_type"]), "config": state.get("_config")}
    if cls is look_up("pydantic._internal._validate_call", "ValidateCallWrapper") and "config_wrapper" in state:
        function = state["function"]
        annotated = getattr(function, "func", function)  # of a partial
        hints = own_annotations(annotated)
        with contextlib.suppress(NameError):  # a text may name what only the function around it knew
            hints = typing.get_type_hints(annotated, include_extras=True)
        options = [state["validate_return"], state["config_wrapper"].config_dict]
        return {"function": function, "types": {name: _type(hints[name]) for name in hints}, "options": options}
    return state


def dataclass_definition(cls: Any, left_out: Collection[str]) -> list[Any]:
    """Return what a dataclass declares for its validation, if pydantic has made it."""
    if "__pydantic_fields__" not in vars(cls):
        return []
    sys.modules["pydantic"].dataclasses.rebuild_dataclass(cls, raise_errors=False, _parent_namespace_depth=0)
    options = dict(getattr(cls, "__pydantic_config__", None) or {})
    return [*_declared_fields(cls.__pydantic_fields__, left_out), *_decorated_methods(cls), options]


def _declared_fields(fields: dict[str, Any], left_out: Collection[str]) -> list[Any]:
    kept = {name: info for name, info in fields.items() if name not in left_out}
    return [[name, _type(info.annotation), _field_options(info)] for name, info in kept.items()]


def _decorated_methods(cls: Any) -> list[Any]:
    return [
        [group, name, _options(decorator.info, _DECORATOR_OPTIONS)]
        for group in _DECORATOR_GROUPS
        for name, decorator in getattr(cls.__pydantic_decorators__, group).items()
    ]


def _given(default: Any) -> list[Any]:
    return [] if default is sys.modules["pydantic_core"].PydanticUndefined else [default]


def _options(info: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """Only those that are set, so that a new option in pydantic moves no hash."""
    return {name: value for name in names if (value := getattr(info, name, None)) is not None}


def _field_options(info: Any) -> dict[str, Any]:
    return {**_options(info, _FIELD_OPTIONS), "default": _given(info.default)}


def _type(annotation: Any, aliases: tuple[Any, ...] = ()) -> Any:
    """Describe a type alike for each of its spellings, such as ``Optional[List[int]]`` and ``list[int] | None``."""
    if annotation is Any:  # a class only since 3.11
        return "Any"
    if isinstance(annotation, typing.ForwardRef):
        return annotation.__forward_arg__
    if is_field_info(annotation):  # inside Annotated
        return _field_options(annotation)
    if attribute := _ALIASES.get(type(annotation).__name__):
        if annotation in aliases:  # it refers to itself
            return annotation.__name__
        with contextlib.suppress(NameError):  # a `type` statement is evaluated only now
            return _type(getattr(annotation, attribute), (*aliases, annotation))
    origin = typing.get_origin(annotation)
    if origin is None:
        return annotation
    name = {typing.Union: "Union", types.UnionType: "Union", typing.Annotated: "Annotated"}.get(origin, origin)
    return [_type(part, aliases) for part in (name, *typing.get_args(annotation))]
