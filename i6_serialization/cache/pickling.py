"""Pickle results so that their classes are the reader's own."""

from __future__ import annotations

import functools
import pkgutil
import types
import weakref
from typing import Any

import cloudpickle

from i6_serialization.source.annotations import settle_class_members, with_settled_annotations
from i6_serialization.source.homes import look_up
from i6_serialization.values.portable_pickle import reduced_alike

LRU_CACHE = type(functools.cache(abs))  # its instances take the place and the name of a function

# In a worker: its copies, by id, of classes and functions that have a name in the driver.
copies: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def has_name(obj: Any) -> bool:
    """Tell whether ``obj`` is a class or function that its module, be it ``__main__``, offers under its name."""
    is_definition = isinstance(obj, type | types.FunctionType) or type(obj) is LRU_CACHE
    return is_definition and look_up(obj.__module__, getattr(obj, "__qualname__", "")) is obj


def find_named(module: str, qualname: str) -> Any:
    """Return the reader's class or function of this name. Entries refer to this function, so it must not move."""
    for copy in list(copies.values())[::-1]:
        if (copy.__module__, copy.__qualname__) == (module, qualname):
            return copy
    return pkgutil.resolve_name(f"{module}:{qualname}")


class ValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle, also for lazy imports and for annotations that name what is never defined."""

    def reducer_override(self, obj: Any) -> Any:
        if (alike := reduced_alike(obj)) is not NotImplemented:
            return alike
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and len(reduced) > 2:  # by value, with its members
            settle_class_members(obj, reduced[2][0])
        return reduced

    def _dynamic_function_reduce(self, func: types.FunctionType) -> Any:
        return super()._dynamic_function_reduce(with_settled_annotations(func))


class ResultPickler(ValuePickler):
    """Writes by name what has one, and only lambdas and local definitions by value.

    cloudpickle alone would copy a class of ``__main__``, and in the next run ``isinstance`` and ``==`` would fail.
    """

    def reducer_override(self, obj: Any) -> Any:
        if has_name(obj):
            return NotImplemented
        if id(obj) in copies:
            return find_named, (obj.__module__, obj.__qualname__)
        return super().reducer_override(obj)
