"""Turning delayed values into plain ones, without changing what holds them."""

from __future__ import annotations

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

from i6_serialization.delayed import binding
from i6_serialization.delayed.binding import DelayedBase, DelayedFallback, NoBackup, Variable
from i6_serialization.errors import LimitError, SerializationError

_OPERATION_MODULES = ("sisyphus.delayed_ops", f"{binding.__package__}.operations")


@contextlib.contextmanager
def as_in_worker() -> Iterator[None]:
    """Let paths give their values, which Sisyphus can be set to refuse outside of a job."""
    toolkit = vars(sys.modules["sisyphus.toolkit"]) if "sisyphus.toolkit" in sys.modules else {}
    before = toolkit.get("_sis_running_in_worker")
    toolkit["_sis_running_in_worker"] = True
    try:
        yield
    finally:
        toolkit["_sis_running_in_worker"] = before


def try_get(value: Any) -> Any:
    """Return the result of ``value.get()`` for a delayed value, and any other value as it is.

    Args:
        value: A `Path`, a `Variable`, another `DelayedBase`, or a plain value. Containers are not searched.

    Examples:
        >>> from i6_serialization import Delayed
        >>> try_get(Delayed(2) * 4), try_get(8)
        (8, 8)
    """
    return value.get() if isinstance(value, DelayedBase) else value


def instanciate_delayed(value: Any) -> Any:
    """Return a copy of nested lists, tuples and dicts in which each delayed value is replaced by its result.

    Args:
        value: The value to copy, which is not changed. The keys of dicts and the attributes of objects are not
            searched.

    Examples:
        >>> from i6_serialization import Delayed
        >>> instanciate_delayed({"sizes": [Delayed(2) * 4]})
        {'sizes': [8]}
    """
    return with_leaves_replaced(value, try_get)


def with_leaves_replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Return a copy of nested lists, tuples and dicts in which everything else has gone through ``replace``."""
    copies: dict[int, Any] = {}

    def resolved(obj: Any) -> Any:
        if id(obj) in copies:
            return copies[id(obj)]
        if isinstance(obj, tuple) and (type(obj) is tuple or hasattr(obj, "_make")):
            return copies.setdefault(id(obj), getattr(obj, "_make", tuple)(map(resolved, obj)))
        if not isinstance(obj, list | dict):
            return replace(obj)
        result = copies[id(obj)] = copy.copy(obj)
        for key, entry in obj.items() if isinstance(obj, dict) else enumerate(obj):
            result[key] = resolved(entry)
        return result

    try:
        return resolved(value)
    except RecursionError:
        raise LimitError("the value is nested deeper than Python's recursion limit; flatten it.") from None


def get_for_writing(value: Any) -> Any:
    """Like `try_get`, but a variable that is not set yet is an error, rather than ``None`` in a config."""
    if not isinstance(value, DelayedBase):
        return value
    pending, seen = [value], set()
    while pending:
        operand: Any = pending.pop()
        if id(operand) in seen:
            continue
        seen.add(id(operand))
        if isinstance(operand, Variable):
            if (operand.backup is None or operand.backup is NoBackup) and not operand.is_set():
                raise SerializationError(
                    f"the variable {operand.get_path()} is not set yet. "
                    "Run the job that sets it first, or give it a value until then with .fallback(value)."
                )
        elif isinstance(operand, DelayedFallback):
            pending.append(operand.a if operand.a.is_set() else operand.b)
        elif isinstance(operand, DelayedBase) and type(operand).get.__module__ in _OPERATION_MODULES:
            pending += vars(operand).values()  # a user's own `get` may well cope with an unset operand
        elif type(operand) in (list, tuple, dict):
            pending += operand.values() if isinstance(operand, dict) else operand
    try:
        return value.get()
    except RecursionError:
        raise LimitError("delayed operations are chained deeper than Python's recursion limit; use fewer.") from None
