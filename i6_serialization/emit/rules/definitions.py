"""Functions, classes, methods and modules: by import where there is one, and else by their source."""

from __future__ import annotations

import collections
import enum
import sys
import types
import typing
from typing import Any

from i6_serialization.emit.forms import (
    Attribute,
    Constructor,
    Context,
    Reference,
    Rule,
    Subscript,
    is_identifier,
)
from i6_serialization.emit.workers import SHARE_NAMES, factory_call, is_portable
from i6_serialization.errors import SerializationError, SourceError
from i6_serialization.source.homes import public_path
from i6_serialization.values.libraries.pydantic import subscripted

_BUILT_IN_TYPES = {cls: name for name, cls in reversed(vars(types).items()) if isinstance(cls, type) and name[0] != "_"}


def definition_form(obj: Any, context: Context) -> Any:
    """Return the form of a function or class."""
    if generic := subscripted(obj):
        return _generic_model(*generic)
    path = public_path(obj)
    if path == ("numpy", "bool"):  # NumPy 1 has only the other name
        return Reference("numpy", "bool_")
    if path and obj.__module__ not in context.carried_modules:
        return Reference(*path)
    if type(obj) is type and obj in _BUILT_IN_TYPES:
        return Reference("types", _BUILT_IN_TYPES[obj])
    # Reading source is slow to import.
    from i6_serialization.emit.bundles import bundle_of, overloads_of
    from i6_serialization.emit.factories import bundle_form, named_forms
    from i6_serialization.source.classes import owner_of

    if form := named_forms(context).get(id(obj)):
        return form
    if owner := owner_of(obj):
        return Attribute(owner, obj.__qualname__.rpartition(".")[2])
    try:
        bundle = bundle_of(obj, context.carried_modules, with_classes=id(obj) in context.cyclic)
        return bundle_form(bundle, context, overloads=overloads_of(obj))
    except SourceError:
        # Classes that a call made have no source.
        if isinstance(obj, type) and obj.__bases__ == (tuple,) and hasattr(obj, "_fields"):
            defaults = list(obj._field_defaults.values())  # type: ignore[attr-defined]
            return _made_by_call(collections.namedtuple, obj.__name__, obj._fields, defaults=defaults or None)
        if isinstance(obj, enum.EnumMeta) and obj.__bases__[0].__module__ == "enum":
            members: dict[str, Any] = dict(obj.__members__)
            return _made_by_call(obj.__bases__[0], obj.__name__, {name: m.value for name, m in members.items()})
        if path:
            return Reference(*path)
        raise


def _made_by_call(maker: Any, name: str, fields: Any, **options: Any) -> Constructor:
    if not is_portable(stands_alone=True):
        return Constructor(maker, name, fields, **options)
    arguments = {"maker": maker, "name": name, "fields": fields, "options": options}
    # Since Python 3.12 the maker would take the module of the calling function, where workers do not find the class.
    body = "return maker(name, fields, module=__name__, **options)"
    return factory_call(f"make_{name}", body, arguments, portable=True)


def type_variable_form(obj: Any, context: Context) -> Constructor | None:
    """Return the call that makes a ``TypeVar``, ``ParamSpec`` or ``NewType`` of a module that must not be imported."""
    maker: Any = type(obj)
    if maker not in (typing.TypeVar, typing.ParamSpec, typing.NewType):
        return None
    name = obj.__name__
    if obj.__module__ not in (*context.carried_modules, "__main__") or not is_identifier(name):
        return None
    arguments = (obj.__supertype__,) if maker is typing.NewType else getattr(obj, "__constraints__", ())
    options = {key: getattr(obj, f"__{key}__", None) for key in ("bound", "covariant", "contravariant")}
    options = {key: value for key, value in options.items() if value and value is not type(None)}
    if not is_portable(stands_alone=False):
        return Constructor(maker, name, *arguments, **options)
    # It pickles by its name in the module where it was made.
    body = f'{name} = _maker("{name}", *_arguments, **_options)\n{SHARE_NAMES}return {name}'
    needs = {"_maker": maker, "_arguments": arguments, "_options": options}
    return factory_call(f"make_{name}", body, needs, portable=True)


def _generic_model(origin: type, arguments: tuple[Any, ...]) -> Any:
    key = arguments[0] if len(arguments) == 1 else arguments
    if not is_portable(stands_alone=False):
        return Subscript(origin, key)
    # At the top level pydantic would look for the config in sys.modules, where RETURNN has not put it yet.
    body = "model = origin[key]\nmodel.__module__ = __name__  # where workers find it\nreturn model"
    return factory_call(f"make_{origin.__name__}", body, {"origin": origin, "key": key}, portable=True)


def _method(method: Any, context: Context) -> Any:
    name = getattr(method, "__name__", "")
    if path := public_path(method):
        return Reference(*path)
    if is_identifier(name) and getattr(method.__self__, name, None) == method:
        is_number = type(method.__self__) in (int, float)  # `1.bit_length` does not parse
        return Constructor(getattr, method.__self__, name) if is_number else Attribute(method.__self__, name)
    return Constructor(types.MethodType, method.__func__, method.__self__)


def _built_in_function(function: Any, context: Context) -> Any:
    if path := public_path(function):
        return Reference(*path)
    if function.__self__ is None or isinstance(function.__self__, types.ModuleType):
        raise SerializationError(f"{function.__qualname__} has no name to import; wrap it in a function of your own.")
    return _method(function, context)


def _module(module: types.ModuleType, context: Context) -> Any:
    if module.__name__ == "__main__" or sys.modules.get(module.__name__) is not module:
        raise SerializationError(f"the module {module.__name__} cannot be imported; pass what you need from it.")
    return Reference("os", "path") if module.__name__ == "posixpath" else Reference(module.__name__)


def _descriptor(descriptor: Any, context: Context) -> Any:
    return Attribute(descriptor.__objclass__, descriptor.__name__)


def _property(member: property, context: Context) -> Any:
    return Constructor(property, member.fget, member.fset, member.fdel)


def _method_kind(member: Any, context: Context) -> Any:
    return Constructor(type(member), member.__func__)


RULES: dict[str, Rule] = {
    "builtins.classmethod": _method_kind,
    "builtins.property": _property,
    "builtins.staticmethod": _method_kind,
    "builtins.builtin_function_or_method": _built_in_function,
    "builtins.function": definition_form,
    "builtins.method": _method,
    "builtins.method-wrapper": _method,
    "builtins.method_descriptor": _descriptor,
    "builtins.wrapper_descriptor": _descriptor,
}
FAMILY_RULES: dict[str, Rule] = {"builtins.module": _module}
