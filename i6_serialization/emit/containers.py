"""The order of sets and dicts, and containers that are made empty and filled later."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import Any

from i6_serialization.emit.forms import Constructor, Staged, method_call, set_item
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.encode import sis_hash_helper

LITERAL_TYPES = frozenset({str, bytes, int, float, bool, type(None)})
CONTAINERS = frozenset({dict, list, tuple, set})


def is_small_constant(elements: tuple[Any, ...]) -> bool:
    """Tell whether a tuple is written again wherever it occurs: Python shares equal constants, which means nothing."""
    return len(elements) <= 8 and LITERAL_TYPES.issuperset(map(type, elements))


def in_stable_order(elements: Collection[Any]) -> list[Any]:
    """Return the elements of a set in an order that is the same in every process."""
    kinds = set(map(type, elements))
    is_ordered = kinds in ({str}, {bytes}) or are_numbers(elements)
    return sorted(elements) if is_ordered else sorted(elements, key=_stable_key)


def are_numbers(elements: Collection[Any]) -> bool:
    """Tell whether all are finite numbers, which sort and have literals."""
    return all(type(e) in (int, bool) or (type(e) is float and math.isfinite(e)) for e in elements)


def _stable_key(element: Any) -> tuple[str, bytes]:
    from i6_serialization.hashing.assign_view import Viewer  # seldom needed, and slow to import

    try:
        return type(element).__name__, sis_hash_helper(Viewer(None).view(element))
    except SerializationError:  # in a cycle, say; its own scalars are then all there is to go by
        scalars = {name: v for name, v in getattr(element, "__dict__", {}).items() if type(v) in LITERAL_TYPES}
        return type(element).__name__, re.sub("0x[0-9a-f]+", "", repr(scalars or element)).encode()


def with_sorted_keys(mapping: dict[Any, Any]) -> list[Any]:
    """Return the keys in order; those that have none are grouped by type."""
    try:
        return sorted(mapping)
    except (TypeError, AssertionError):  # Sisyphus's Path asserts
        return sorted(mapping, key=lambda key: (type(key).__name__, key if type(key) in (str, int) else 0))


def staged_container(container: Any) -> Any:
    """Return the form of an empty set, or of a list, dict or set that lies on a cycle."""
    if isinstance(container, list):
        empty: Any = []
        return Staged(empty, [method_call(empty, "extend", list(container))])
    if isinstance(container, dict):
        empty = {}
        steps = [set_item(empty, key, value) for key, value in container.items()]
        return Staged(empty, steps, needs_hashes=not LITERAL_TYPES.issuperset(map(type, container)))
    empty = Constructor(set)
    if not container:
        return empty
    return Staged(empty, [method_call(empty, "update", in_stable_order(container))], needs_hashes=True)
