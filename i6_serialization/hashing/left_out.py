"""Marks the fields that `added_later` and `unhashed_fields` leave out of a hash."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.fields import field_defaults


def is_steered(sis_hash: Any) -> bool:
    """Tell whether a ``_sis_hash`` method is the one that the decorators add, which hashes an object by its state."""
    return hasattr(sis_hash, "_hashes_by_state")


def steer(obj: Any, state: Any, same: Callable[[Any, Any], bool]) -> Any:
    """Return ``state`` with the fields that the decorators leave out marked `NotHashed`."""
    cls = type(obj)
    unhashed, added = (
        {name for base in cls.__mro__ for name in vars(base).get(key, ())}
        for key in ("__unhashed_fields__", "__added_later__")
    )
    if not unhashed and not added:
        return state
    defaults = field_defaults(cls) or {}

    def mark(name: str, value: Any) -> Any:
        if isinstance(value, NotHashed):
            return value
        default = defaults.get(name) if name in added else None
        return NotHashed(value) if name in unhashed or (default and same(value, default(obj))) else value

    if isinstance(state, dict):
        return {name: mark(name, value) for name, value in state.items()}
    if isinstance(state, list) and len(state) == len(defaults):  # a dataclass that is both frozen and slotted
        return [mark(name, value) for name, value in zip(defaults, state, strict=True)]
    raise ArgumentError(
        f"the state of {cls.__qualname__} is no dict of its fields, so @added_later and @unhashed_fields cannot "
        "leave any out; do that in its __getstate__ or __sis_state__."
    )
