"""Carry a call to a worker, with the functions and classes of a script by value."""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import marshal
import types
from collections.abc import Callable
from typing import Any

import cloudpickle

from i6_serialization.cache.pickling import LRU_CACHE, ValuePickler, has_name
from i6_serialization.cache.second_name import CachedFunction
from i6_serialization.errors import SourceError
from i6_serialization.source.homes import look_up
from i6_serialization.source.locate import locate

_SENTINEL: Any = getattr(builtins, "sentinel", None)  # since Python 3.15


class CallPickler(ValuePickler):
    """Notes the classes and functions that are sent by value, and their source."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_value: set[str] = set()
        self.copies: list[tuple[Any, str]] = []  # those that have a name here, which cloudpickle may shorten
        self.sources: dict[tuple[str, str], None] = {}  # file names with their texts

    def reducer_override(self, obj: Any) -> Any:
        # cloudpickle would drop the file name, which tracebacks and equal keys need.
        if isinstance(obj, types.CodeType):
            return marshal.loads, (marshal.dumps(obj),)
        if type(obj) is functools.cached_property:  # which holds a lock before Python 3.12
            return type(obj), (obj.func,), {"attrname": obj.attrname}
        if type(obj) is _SENTINEL and obj.__module__ == "__main__":  # the worker does not run the script
            return _SENTINEL, (obj.__name__,)
        reduced: Any
        if type(obj) is CachedFunction and not _is_importable(obj):
            reduced = _cached_function, (obj.cached,)
        elif type(obj) is LRU_CACHE and not _is_importable(obj):
            reduced = _reduce_lru_cache(obj)
        elif isinstance(obj, types.FunctionType) and _is_single_dispatch(obj) and not _is_importable(obj):
            registry = dict(vars(obj)["registry"])
            reduced = functools.singledispatch, (vars(obj)["__wrapped__"],), registry, None, None, _register_all
        else:
            reduced = super().reducer_override(obj)
        if reduced is not NotImplemented:
            self._note(obj)
        return reduced

    def _note(self, obj: Any) -> None:
        if isinstance(obj, type | types.FunctionType):
            self.by_value.add(f"{obj.__module__}.{obj.__qualname__.replace('.<locals>', '')}")
        if has_name(obj):
            self.copies.append((obj, obj.__qualname__))
        if isinstance(obj, types.FunctionType) and obj.__globals__.get("__name__") == obj.__module__:
            with contextlib.suppress(SourceError):
                site = locate(obj)
                self.sources[site.filename, site.file.text] = None


def _is_importable(obj: Any) -> bool:
    """Tell whether a worker finds ``obj`` under its name."""
    module = obj.__module__
    if module == "__main__" or look_up(module, getattr(obj, "__qualname__", "")) is not obj:
        return False
    return not any(f"{module}.".startswith(f"{name}.") for name in cloudpickle.list_registry_pickle_by_value())


def _is_single_dispatch(func: types.FunctionType) -> bool:
    return func.__globals__ is vars(functools) and "registry" in vars(func)


def _reduce_lru_cache(wrapper: Any) -> tuple[Any, ...]:
    """Decorate the function again in the worker. The wrapper itself would be pickled by name."""
    attributes = {name: value for name, value in vars(wrapper).items() if name != "cache_parameters"}
    return _lru_cached, (wrapper.__wrapped__, wrapper.cache_parameters()), attributes


def _cached_function(cached: Callable[..., Any]) -> CachedFunction:
    return CachedFunction(cached)  # whose class pickle cannot find by its name


def _lru_cached(func: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(func)


def _register_all(dispatcher: Any, registry: dict[type, Callable[..., Any]]) -> None:
    for cls, func in registry.items():
        dispatcher.register(cls, func)
