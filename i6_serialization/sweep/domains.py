"""The values that a choice is made from, and where in them a chosen value stands."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any

from i6_serialization.errors import LimitError
from i6_serialization.sweep.errors import SweepError
from i6_serialization.values.plain import ATOMS

MAX_LISTED = 1_000_000
"""The most values that are taken from an iterator when all of them are needed at once."""

BUILT_IN_OPERATORS = frozenset({"Select", "Subset", "OrderedSubset", "Product", "Sequence"})

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def stable_repr(value: Any) -> str:
    """Return ``repr(value)`` without memory addresses."""
    return _ADDRESS.sub("", repr(value))


def as_sequence(domain: Iterable[Any]) -> Sequence[Any]:
    """Return the values of ``domain`` in an order that is the same in every process.

    >>> as_sequence({"sgd", "adam"})
    ['adam', 'sgd']
    """
    if isinstance(domain, (list, tuple, range, str)):
        return domain
    if isinstance(domain, (set, frozenset)):
        if all(isinstance(value, (int, float)) for value in domain):
            return sorted(domain)
        return sorted(domain, key=lambda value: stable_repr(as_sequence(value) if isinstance(value, Set) else value))
    if not isinstance(domain, Iterable):
        raise SweepError(f"cannot choose from {domain!r}; pass the values as a list, like [{domain!r}].")
    if not isinstance(domain, Iterator):
        return list(domain)
    values = list(itertools.islice(domain, MAX_LISTED + 1))
    if len(values) > MAX_LISTED:
        raise LimitError(
            f"this choice needs all values of an iterator that has more than {MAX_LISTED:,}; use a range or a list."
        )
    return values


def kept_copy(op_type: str, domain: Any, earlier: Any = None) -> Any:
    """Return ``domain`` as it is now, as the generator may go on to edit it. ``earlier`` is reused if it fits."""
    if type(domain) is not list:
        return domain
    is_comparable = type(earlier) is list and len(earlier) == len(domain)
    if op_type == "Product":
        return [kept_copy("Select", pool, earlier[i] if is_comparable else None) for i, pool in enumerate(domain)]
    return earlier if is_comparable and all(map(operator.is_, earlier, domain)) else list(domain)


def size(values: Sequence[Any]) -> int:
    """Return ``len(values)``, also for a range that is too long for ``len``."""
    return values.index(values[-1]) + 1 if isinstance(values, range) and values else len(values)


def parts_and_pools(op_type: str, choice: Any, domain: Any) -> list[tuple[Any, Sequence[Any]]] | None:
    """Pair each element of a choice with the values it was taken from; ``None`` if that cannot be told."""
    if op_type not in BUILT_IN_OPERATORS or isinstance(domain, Iterator):
        return None
    if op_type == "Select":
        return [(choice, domain)]
    if not isinstance(choice, (tuple, list)):
        return None
    if op_type == "Product":
        return list(zip(choice, domain, strict=True)) if len(choice) == len(domain) else None
    return [(part, domain) for part in choice]


def from_parts(op_type: str, parts: Sequence[Any]) -> Any:
    """Return the choice that consists of ``parts``."""
    return parts[0] if op_type == "Select" else tuple(parts)


def position_of(value: Any, pool: Sequence[Any]) -> int | None:
    """Return where this very object stands in ``pool``."""
    return next((position for position, other in enumerate(pool) if other is value), None)


def object_positions(op_type: str, choice: Any, domain: Any) -> list[int | None]:
    """Return where each part of a choice stands in its pool; ``None`` for scalars, which are known by value."""
    pairs = parts_and_pools(op_type, choice, domain) or ()
    return [None if type(part) in ATOMS else position_of(part, pool) for part, pool in pairs]


def renewed(op_type: str, choice: Any, old_domain: Any, domain: Any) -> Any:
    """Return an earlier run's choice, made of this run's objects.

    A domain that the generator builds holds new objects in each run. Handing out the old ones would let results
    share them, so that editing one result edits the others.
    """
    if type(choice) in ATOMS:
        return choice
    positions = object_positions(op_type, choice, old_domain)
    pairs = parts_and_pools(op_type, choice, domain)
    if pairs is None or all(position is None for position in positions):
        return choice
    parts = [
        pool[position] if position is not None and position < len(pool) else part
        for (part, pool), position in zip(pairs, positions, strict=True)
    ]
    return from_parts(op_type, parts)
