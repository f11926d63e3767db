"""The names by which a library's functions and classes count. Stored hashes rest on every line."""

from __future__ import annotations

from typing import Any

from i6_serialization.source.homes import import_path
from i6_serialization.values.kind import class_path
from i6_serialization.values.origin import is_library, module_globals

_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9


def library_path(obj: Any) -> str | None:
    """Return the name of a function or class that a library offers."""
    module = getattr(obj, "__module__", None) or (import_path(obj) or [None])[0]
    if is_library(module_globals(module)):
        is_built_in = isinstance(obj, type) and obj.__flags__ & (_IMMUTABLE_TYPE | _HEAP_TYPE) != _HEAP_TYPE
        if is_built_in or import_path(obj):
            return class_path(obj)
    return None
