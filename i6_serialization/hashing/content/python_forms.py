"""Type forms and markers whose classes differ between Python versions. Stored hashes rest on every line."""

from __future__ import annotations

import builtins
import types
import typing
from typing import Any

from i6_serialization.hashing.content.graph import IN_DATA, Node
from i6_serialization.values.pythons import type_state

_UNION = type(typing.Optional[int])  # noqa: UP045
_SENTINEL = getattr(builtins, "sentinel", None)  # since Python 3.15


def may_differ_by_python(cls: type) -> bool:
    """Tell whether `form_node` must be asked about the instances of ``cls``."""
    return cls in (_UNION, _SENTINEL, type(Any)) or _is_alias(cls)


def _is_alias(cls: type) -> bool:
    return cls.__module__ == "typing" and cls.__name__.endswith("Alias")


def form_node(form: Any, context: int) -> Node | None:
    """Describe ``form`` alike on every Python version, or return ``None`` if the general rule does."""
    cls = type(form)
    if form is Any:  # a class only since Python 3.11
        return Node("import", ["typing.Any"])
    if cls is _UNION:  # since Python 3.14, `Optional[int]` is `int | None`
        return Node("object with state", [types.UnionType, set(form.__args__)], context)
    if _is_alias(cls):  # its text only names the user's classes
        return Node("alias", [type_state(form), *getattr(form, "__args__", ())], context)
    if cls is _SENTINEL and form.__module__ == "dataclasses":  # `MISSING` had a class of its own before Python 3.15
        former_class = Node("import", [f"dataclasses._{form.__name__}_TYPE"])
        if context == IN_DATA:
            return Node("object", [former_class], context, [])
        return Node("library object", [former_class, form.__name__])
    return None
