"""The way to a value that cannot be hashed. It is gathered only on failure, while the encoder unwinds."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any, TypeVar

from i6_serialization.errors import LimitError, SerializationError, UnstableHashError, shortened_path
from i6_serialization.hashing.protocol import Encoded, Tagged
from i6_serialization.values.markers import WRAPS_A_VALUE

E = TypeVar("E", bound=BaseException)


class CycleError(UnstableHashError):
    """A value was met again inside itself."""


def extend_trail(error: E, outer_values: Iterable[Any]) -> E:
    """Note on ``error`` further values that enclose the one at fault, innermost first."""
    vars(error).setdefault("_trail", []).extend(outer_values)
    return error


def located(error: Exception) -> SerializationError:
    """Return the error for the user. It keeps the trail, which an outer call through a ``_sis_hash`` extends."""
    cause = vars(error).get("_cause", error)
    trail = vars(error).get("_trail", [])
    way = trail[::-1]
    kind: type[SerializationError] = LimitError if isinstance(cause, LimitError | RecursionError) else UnstableHashError
    reason = str(cause)
    if isinstance(cause, CycleError | RecursionError):
        reason = "objects with their own _sis_hash are nested deeper than Python's recursion limit; flatten them."
        seen: set[int] = set()
        for position, value in enumerate(way):
            if id(value) in seen:
                way, kind = way[: position + 1], UnstableHashError
                reason = (
                    "it contains itself, and a cycle has no hash. "
                    "Wrap the link back in Unhashed(value), or the whole in ByContent(value) or HashAs(value, key)."
                )
                break
            seen.add(id(value))
    result = kind(f"cannot hash {shortened_path(['value', *_steps(way)])}: {reason}")
    vars(result).update(_cause=cause, _trail=trail)
    return result


def _entries(value: Any) -> Iterable[tuple[Any, Any]]:
    """Return the values directly inside ``value`` that have a key, an index or a name."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if isinstance(value, set | frozenset | Tagged | Encoded) or hasattr(value, WRAPS_A_VALUE):
        return ()
    attributes: dict[str, Any] = getattr(value, "__dict__", {})
    return attributes.items()


def _steps(way: list[Any]) -> Iterable[str]:
    owner = None  # the object that the current value is the state of
    for outer, inner in itertools.pairwise(way):
        labels = getattr(type(owner), "_part_labels", {})
        is_container = isinstance(outer, dict | list | tuple)
        entries = _entries(outer)
        if not is_container and not isinstance(outer, set | frozenset):
            owner = outer
        key = next((key for key, value in entries if value is inner), outer)
        if key is outer:
            continue
        is_attribute = owner is not None and isinstance(key, str) and not hasattr(owner, WRAPS_A_VALUE)
        yield labels.get(key, f".{key}" if is_attribute else f"[{key!r}]")
        owner = None
