"""`dataclasses.asdict` for classes whose fields are steered."""

from __future__ import annotations

import collections
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from i6_serialization.delayed.steering import Unhashed
from i6_serialization.hashing.content.rules import is_same
from i6_serialization.hashing.left_out import steer
from i6_serialization.hashing.protocol import NotHashed


class UnhashedField(Unhashed):
    """An `Unhashed` value that is equal to the plain one, so that the dict around it is equal to the standard one."""

    def __eq__(self, other: object) -> Any:
        return self.value == (other.value if isinstance(other, UnhashedField) else other)

    def __hash__(self) -> int:
        return hash(self.value)


def asdict(obj: Any, *, dict_factory: Callable[[list[tuple[str, Any]]], Any] = dict) -> Any:
    """Turn a dataclass into a dict, as ``dataclasses.asdict`` does, and keep its unhashed fields out of the hash.

    The dict is written with all fields. It hashes without those of `unhashed_fields`, and without those of
    `added_later` that are at their default, because these are wrapped in `Unhashed`. The same holds for nested
    dataclasses.

    Args:
        obj: An instance of a dataclass.
        dict_factory: Makes the mapping for each dataclass from a list of names and values.

    Examples:
        >>> from i6_serialization import added_later, short_hash
        >>> @added_later("dropout")
        ... @dataclasses.dataclass
        ... class Config:
        ...     dim: int
        ...     dropout: float = 0.0
        >>> asdict(Config(8)) == {"dim": 8, "dropout": 0.0}, short_hash(asdict(Config(8))) == short_hash({"dim": 8})
        (True, True)
    """
    if not dataclasses.is_dataclass(obj) or isinstance(obj, type):
        raise TypeError(f"asdict takes an instance of a dataclass, not {obj!r:.100}.")

    def converted(value: Any) -> Any:
        cls: Any = type(value)
        if dataclasses.is_dataclass(cls):
            return dict_factory(converted_fields(value))
        if isinstance(value, tuple) and hasattr(cls, "_fields"):
            return cls(*map(converted, value))
        if isinstance(value, list | tuple):
            return cls(map(converted, value))
        if not isinstance(value, dict):
            return copy.deepcopy(value)
        items = {converted(key): converted(entry) for key, entry in value.items()}
        return cls(value.default_factory, items) if isinstance(value, collections.defaultdict) else cls(items)

    def converted_fields(instance: Any) -> list[tuple[str, Any]]:
        values = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
        marked = steer(instance, values, is_same)
        left_out = {name for name in values if type(marked[name]) is NotHashed}
        return [
            (name, UnhashedField(converted(value)) if name in left_out else converted(value))
            for name, value in values.items()
        ]

    return converted(obj)
