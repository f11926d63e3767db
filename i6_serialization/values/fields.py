"""What a class declares about itself: its fields, and the name that it had before a move."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

_NO_DEFAULT = dataclasses.MISSING


def field_defaults(cls: Any) -> dict[str, Callable[[Any], Any] | None] | None:
    """Map each field of a dataclass or attrs class to a function from an instance to the field's default."""
    if dataclasses.is_dataclass(cls):
        return {f.name: _default_maker(f.default, f.default_factory) for f in dataclasses.fields(cls)}
    if not hasattr(cls, "__attrs_attrs__"):
        return None
    makers: dict[str, Callable[[Any], Any] | None] = {}
    for field in cls.__attrs_attrs__:
        if hasattr(field.default, "takes_self"):  # attrs.Factory
            factory = field.default.factory
            makers[field.name] = factory if field.default.takes_self else _default_maker(_NO_DEFAULT, factory)
        else:
            makers[field.name] = (
                None if repr(field.default) == "NOTHING" else _default_maker(field.default, _NO_DEFAULT)
            )
    return makers


def _default_maker(default: Any, factory: Any) -> Callable[[Any], Any] | None:
    if factory is not _NO_DEFAULT:
        return lambda _: factory()
    return None if default is _NO_DEFAULT else lambda _: default


def old_name(obj: Any) -> tuple[str, str] | None:
    """Return the module and qualified name that `moved_from` gave ``obj`` itself; subclasses do not inherit them."""
    name: tuple[str, str] | None = getattr(obj, "__dict__", {}).get("__moved_from__")
    return name
