"""An object's state as Sisyphus sees it (section 2 of ``docs/hash-format.md``). Every oddity reaches job ids."""

from __future__ import annotations

import contextlib
import copy
import enum
import os
import sys
import types
import weakref
from typing import Any, NamedTuple

STATE_HOOKS = frozenset({"_sis_hash", "__sis_state__", "__getstate__", "__getnewargs__", "__getnewargs_ex__"})

_BUILT_IN_VALUES = (int, float, str, complex, list, tuple, set, frozenset, dict)
_DEFAULT_GETSTATE = getattr(object, "__getstate__", None)  # since 3.11; it must not move hashes
_MISSING = object()


class NoStateError(Exception):
    """Sisyphus finds no state in this object, and fails on it."""


class _Layout(NamedTuple):
    computes_attributes: bool  # only dir() and getattr() can tell what an instance has
    fields: tuple[str, ...]  # inherited slots and the fields of C types


_layouts: weakref.WeakKeyDictionary[type, _Layout] = weakref.WeakKeyDictionary()


def _counts(name: str) -> bool:
    return not name.startswith("__") or name in ("__self__", "__func__")


def _class_attributes(cls: type) -> dict[str, Any]:
    return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}


def _layout(cls: type) -> _Layout:
    layout = _layouts.get(cls)
    if layout is None:
        attributes = _class_attributes(cls)
        lookup = ("__getattr__", "__getattribute__", "__dir__", "__class__")
        layout = _layouts[cls] = _Layout(
            computes_attributes=any(attributes.get(name) is not vars(object).get(name) for name in lookup),
            fields=tuple(
                n for n, value in attributes.items() if type(value) is types.MemberDescriptorType and _counts(n)
            ),
        )
    return layout


def has_only_its_dict(cls: type) -> bool:
    """Tell whether all attributes and contents of an instance are in its ``__dict__``."""
    return (
        cls.__dictoffset__ != 0
        and any("__dict__" in vars(base) for base in cls.__mro__)  # a TypeVar shows none since Python 3.12
        and _layout(cls) == (False, ())
        and not issubclass(cls, _BUILT_IN_VALUES)
    )


def state_is_instance_dict(cls: type) -> bool:
    """Tell whether an instance's state is just its ``__dict__``, provided that this holds none of `STATE_HOOKS`."""
    return (
        has_only_its_dict(cls)
        and getattr(cls, "__getstate__", None) is _DEFAULT_GETSTATE
        and not hasattr(cls, "__sis_state__")
        and not hasattr(cls, "__getnewargs__")
        and not hasattr(cls, "__getnewargs_ex__")
        and not hasattr(cls, "__slots__")
        and not issubclass(cls, (bytes, type, enum.Enum, types.FunctionType))
        and not hasattr(cls, "__fspath__")
    )


def members(obj: Any) -> dict[str, Any]:
    """Return the attributes that belong to ``obj`` itself, and not to its class."""
    if isinstance(obj, types.BuiltinMethodType | types.MethodWrapperType):
        return {"__self__": obj.__self__, "__name__": obj.__name__}
    found = dict(getattr(obj, "__dict__", ()))
    layout = _layout(type(obj))
    for name in (*getattr(obj, "__slots__", ()), *(name for name in layout.fields if name not in found)):
        with contextlib.suppress(AttributeError):
            found[name] = getattr(obj, name)
    if layout.computes_attributes:
        shared = _class_attributes(type(obj))
        for name in dir(obj):
            if name in found or not _counts(name) or hasattr(of_class := shared.get(name, _MISSING), "__get__"):
                continue
            if (value := getattr(obj, name, of_class)) is not of_class:
                found[name] = value
    return found


def has_endless_state(obj: Any) -> bool:
    """Tell whether ``obj`` is part of an OmegaConf tree, whose links to parents Sisyphus follows without end."""
    if "omegaconf" not in sys.modules or not isinstance(obj, sys.modules["omegaconf"].Container):
        return False
    content, parent = vars(obj)["_content"], vars(obj)["_parent"]
    return type(content) in (dict, list) and (bool(content) or parent is not None)


def object_state(obj: Any) -> Any:
    """Return what stands for an object that is no scalar, container, function or class."""
    if isinstance(obj, types.MethodDescriptorType | types.WrapperDescriptorType):
        return obj.__qualname__
    if isinstance(obj, types.ModuleType):
        return obj.__name__
    if "pathlib" in sys.modules and isinstance(obj, sys.modules["pathlib"].PurePath):
        return os.fspath(copy.copy(obj))  # a path remembers its text, and an old Sisyphus hashes whether it does

    new_arguments = getattr(obj, "__getnewargs_ex__", None) or getattr(obj, "__getnewargs__", None)
    if new_arguments is None and isinstance(obj, _BUILT_IN_VALUES):
        raise NoStateError
    arguments = new_arguments() if new_arguments else None

    if hasattr(obj, "__sis_state__"):
        body = obj.__sis_state__()
    elif getattr(obj.__class__, "__getstate__", _DEFAULT_GETSTATE) is not _DEFAULT_GETSTATE:
        body = obj.__getstate__()
    else:
        body = members(obj)
        if not (body or hasattr(obj, "__dict__") or hasattr(obj, "__slots__")):
            if arguments is None:
                raise NoStateError
            body = None

    if isinstance(obj, enum.Enum) and isinstance(body, dict):
        body = {name: value for name, value in body.items() if name != "_sort_order_"}  # new in 3.11
    return body if arguments is None else (arguments, body)
