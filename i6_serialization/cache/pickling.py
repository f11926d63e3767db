"""Pickle results so that their classes are the reader's own."""

from __future__ import annotations

import pkgutil
import types
from collections.abc import Iterable
from typing import Any

import cloudpickle

from i6_serialization.source.homes import look_up


def has_name(obj: Any) -> bool:
    """Tell whether ``obj`` is a class or function that its module, be it ``__main__``, offers under its name."""
    return isinstance(obj, type | types.FunctionType) and look_up(obj.__module__, obj.__qualname__) is obj


class ResultPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes by name what has one, and only lambdas and local definitions by value.

    cloudpickle alone would copy a class of ``__main__``, and in the next run ``isinstance`` and ``==`` would fail.
    ``copies`` are a worker's copies of classes and functions that have a name in the driver.
    """

    def __init__(self, file: Any, protocol: int, copies: Iterable[Any] = ()) -> None:
        super().__init__(file, protocol)
        self._copies = {id(copy) for copy in copies}

    def reducer_override(self, obj: Any) -> Any:
        if has_name(obj):
            return NotImplemented
        if id(obj) in self._copies:
            return pkgutil.resolve_name, (f"{obj.__module__}:{obj.__qualname__}",)
        return super().reducer_override(obj)
