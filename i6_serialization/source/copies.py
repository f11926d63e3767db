"""Copies of importable functions and classes, which a pickled job holds so that later edits do not reach it."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

# By identity, as a metaclass may compare classes in its own way.
_copies: dict[int, tuple[weakref.ref[Any], tuple[str, str], weakref.ref[type] | None]] = {}


def note_copies(copies: Mapping[tuple[str, str], Any]) -> None:
    """Let each copy be written and hashed like its original, which had this module and qualified name."""
    for (module, qualname), copy in copies.items():
        copy.__qualname__ = qualname
        key, owner = id(copy), copies.get((module, qualname.rpartition(".")[0]))
        reference = weakref.ref(copy, lambda _, key=key, forget=_copies.pop: forget(key, None))  # type: ignore[misc]
        _copies[key] = reference, (module, qualname), None if owner is None else weakref.ref(owner)


def path_of_original(obj: Any) -> tuple[str, str] | None:
    """Return the import path of the function or class that ``obj`` is a copy of, if it is one."""
    entry = _copies.get(id(obj))
    return entry[1] if entry else None


def owner_of_copy(copy: Any) -> type | None:
    """Return the copy of the class that has this copy as a member, if there is one."""
    owner = _copies[id(copy)][2]
    return owner() if owner else None
