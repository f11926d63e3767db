"""Comparing what an expression gives today with the value that it gave when it ran."""

from __future__ import annotations

from typing import Any

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_CONTAINERS = (tuple, list, set, frozenset, dict)


def is_data(value: Any) -> bool:
    """Tell whether ``value`` is a number, a string or the like, or a builtin container."""
    return type(value) in _ATOMS or type(value) in _CONTAINERS


def is_same_data(fresh: Any, actual: Any) -> bool:
    """Tell whether two values are one object, or equal data of the same types.

    >>> is_same_data([1, (2.0,)], [1, (2.0,)]), is_same_data([1], [True]), is_same_data(0.0, -0.0)
    (True, False, False)
    """
    pairs = [(fresh, actual)]
    while pairs:
        left, right = pairs.pop()
        if left is right:
            continue
        if type(left) is not type(right) or not is_data(left):
            return False
        if isinstance(left, _CONTAINERS) and len(left) != len(right):
            return False
        if isinstance(left, dict):
            pairs += zip(left.items(), right.items(), strict=True)
        elif isinstance(left, set | frozenset):
            pairs += zip(sorted(left, key=repr), sorted(right, key=repr), strict=True)
        elif isinstance(left, tuple | list):
            pairs += zip(left, right, strict=True)
        elif isinstance(left, float | complex):  # `==` is wrong for nan and for -0.0
            pairs.append((repr(left), repr(right)))
        elif left != right:
            return False
    return True
