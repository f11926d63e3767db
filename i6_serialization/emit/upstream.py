"""Habits of upstream's text that recipes rely on."""

from __future__ import annotations

import ast
import builtins
import sys
from typing import Any

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.resolve import get_for_writing
from i6_serialization.delayed.steering import Wrapper
from i6_serialization.emit.containers import CONTAINERS, LITERAL_TYPES, are_numbers
from i6_serialization.emit.forms import (
    Code,
    Context,
)

# Their repr names what the prolog defines.
_PROXY_MODULES = ("returnn_common.nn.naming", "i6_experiments.common.setups.returnn.serialization")


def repr_as_code(obj: Any, context: Context) -> Code | None:
    """Return the ``repr`` of an object that relies on it being pasted into the config, as upstream does with all."""
    cls = type(obj)
    if not hasattr(cls.__repr__, "__code__"):
        return None
    if cls.__module__.endswith(_PROXY_MODULES):
        return Code(repr(obj))
    if cls.__module__.partition(".")[0] in sys.stdlib_module_names:
        return None
    text = repr(obj)
    if not is_expression(text):
        return None
    names = {node.id for node in ast.walk(ast.parse(text.strip())) if isinstance(node, ast.Name)}
    if cls.__name__ in text or not all(context.is_bound(name) or hasattr(builtins, name) for name in names):
        return None  # an ordinary repr, or one that would not run
    return Code(text)


def is_expression(text: str) -> bool:
    """Tell whether ``text`` parses as an argument."""
    try:
        ast.parse(f"({text}\n)", mode="eval")
    except (SyntaxError, ValueError):
        return False
    return bool(text.strip())


class _KeepSharingError(Exception):
    pass


def unshared(value: Any) -> Any:
    """Return a copy in which no plain container is used twice, as in the text that upstream writes.

    A value that upstream could not write (a cycle, dataclasses, millions of copies) is returned as it is.
    """
    budget = 1_000_000

    def copy(obj: Any, depth: int) -> Any:
        nonlocal budget
        cls = type(obj)
        if cls in CONTAINERS:
            budget -= len(obj) + 1
        if budget < 0 or depth > 80 or hasattr(cls, "__dataclass_fields__"):
            raise _KeepSharingError
        if cls is dict:
            return {k: v if type(v) in LITERAL_TYPES else copy(v, depth + 1) for k, v in obj.items()}
        if cls is list or cls is tuple:
            return cls([v if type(v) in LITERAL_TYPES else copy(v, depth + 1) for v in obj])
        if cls is set:
            return Code(repr(obj)) if obj and are_numbers(obj) else obj.copy()  # unsorted, but the same in every run
        if isinstance(obj, DelayedBase) and not isinstance(obj, Wrapper) and not hasattr(obj, "use_for_hash"):
            return copy(get_for_writing(obj), depth + 1)
        return obj

    try:
        return copy(value, 0)
    except Exception:  # writing the value itself then gives the error, with the way to it
        return value
