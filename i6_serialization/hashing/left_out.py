"""Marks the fields that `added_later` and `unhashed_fields` leave out of a hash."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.fields import steered_fields
from i6_serialization.values.markers import HASHES_BY_STATE


def is_steered(sis_hash: Any) -> bool:
    """Tell whether a ``_sis_hash`` method is the one that the decorators add, which hashes an object by its state."""
    return hasattr(sis_hash, HASHES_BY_STATE)


def steer(obj: Any, state: Any, same: Callable[[Any, Any], bool]) -> Any:
    """Return ``state`` with the fields that the decorators leave out marked `NotHashed`.

    Args:
        obj: The object whose class may have the decorators.
        state: What the hash in question takes of ``obj``.
        same: Tells whether that hash takes a field's value and its default for the same.
    """
    cls = type(obj)
    unhashed, added = steered_fields(cls, "unhashed_fields"), steered_fields(cls, "added_later")
    if not unhashed and not added:
        return state
    from i6_serialization.values.kind import fields_of  # seldom needed

    defaults = {field.name: field.default for field in fields_of(cls) or ()}

    def mark(name: str, value: Any) -> Any:
        if isinstance(value, NotHashed):
            return value
        if name in unhashed:
            return NotHashed(value)
        default = defaults.get(name)
        if name in added and default and same(value, default(obj)):
            return NotHashed(value)
        return value

    def marked(entries: dict[Any, Any]) -> dict[Any, Any]:
        if type(entries.get("<state>")) is dict:
            return {**entries, "<state>": marked(entries["<state>"])}
        if type(entries.get("__dict__")) is not dict:
            return {name: mark(name, value) for name, value in entries.items()}
        # pydantic pickles its fields one level down, beside a set of their names.
        fields = marked(entries["__dict__"])
        left_out = {name for name, value in fields.items() if isinstance(value, NotHashed)}
        names = {key: entry - left_out for key, entry in entries.items() if type(entry) is set}
        return {**entries, **names, "__dict__": fields}

    if isinstance(state, dict):
        return marked(state)
    if isinstance(state, list) and len(state) == len(defaults):  # a dataclass that is both frozen and slotted
        return [mark(name, value) for name, value in zip(defaults, state, strict=True)]
    raise ArgumentError(
        f"the state of {cls.__qualname__} is no dict of its fields, so @added_later and @unhashed_fields cannot "
        "leave any out; do that in its __getstate__ or __sis_state__."
    )
