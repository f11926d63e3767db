"""Pickling the parts of functions and classes that differ between Python versions, so that every version loads them."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import pickle
import pkgutil
import sys
import types
import typing
from typing import Any

from i6_serialization.source.variables import LAZY_IMPORT, imported
from i6_serialization.values.libraries.pydantic import subscripted
from i6_serialization.values.pythons import reduce_count


def reduced_alike(obj: Any) -> Any:
    """Return how to store ``obj`` if its own way fails or names what another Python lacks; else ``NotImplemented``."""
    if obj is typing.Union:  # cloudpickle takes it for types.UnionType since Python 3.14
        return pkgutil.resolve_name, ("typing:Union",)
    if obj is dataclasses.MISSING:
        return pkgutil.resolve_name, ("dataclasses:MISSING",)
    if generic := subscripted(obj):
        return operator.getitem, generic
    if type(obj) is typing.ForwardRef:
        return _forward_reference, (obj.__forward_arg__,)
    if type(obj) is LAZY_IMPORT:
        return _same, (imported(obj),)
    if type(obj) is itertools.count and sys.version_info >= (3, 14):
        return reduce_count(obj)
    if type(obj) is dataclasses.Field:
        options = {name: getattr(obj, name) for name in type(obj).__slots__}
        return dataclasses.field, (), options | {"metadata": dict(obj.metadata)}, None, None, _set_options
    return NotImplemented


def _forward_reference(text: str) -> Any:
    return typing.ForwardRef(text)


def _same(value: Any) -> Any:
    return value


def _set_options(field: Any, options: dict[str, Any]) -> None:
    for name in options.keys() & type(field).__slots__:
        setattr(field, name, options[name])
    field.metadata = types.MappingProxyType(options["metadata"])


class _Gone:
    """Stands for a helper that another Python puts into classes. The methods that used it are made anew."""


class _Missing:
    """Loads the copy of ``dataclasses.MISSING`` in an old pickle as the original."""

    def __new__(cls) -> Any:
        return dataclasses.MISSING


class Unpickler(pickle.Unpickler):
    """Loads classes that another Python version has pickled by value."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "dataclasses" and name == "_MISSING_TYPE":
            return _Missing
        is_helper = (module == "dataclasses" and name.startswith("_")) or (module, name) == ("typing", "NoExtraItems")
        if is_helper and not hasattr(sys.modules[module], name):
            return _Gone
        return super().find_class(module, name)
