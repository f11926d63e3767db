"""What a class declares about itself: its fields, and the name that it had before a move."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Field(NamedTuple):
    """An attribute that a class declares."""

    name: str
    keyword: str | None  # by which the constructor takes it, if it does
    default: Callable[[Any], Any] | None  # takes an instance, as a default may follow from other fields


def has_declared_fields(cls: Any) -> bool:
    """Tell quickly whether ``cls`` is a dataclass or attrs class."""
    return hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__attrs_attrs__")


def declared_fields(cls: Any) -> list[Field] | None:
    """Return the fields of a dataclass or attrs class, and ``None`` for any other."""
    if hasattr(cls, "__dataclass_fields__"):
        return _dataclass_fields(cls)
    if hasattr(cls, "__attrs_attrs__"):
        return [
            Field(field.name, field.alias if field.init else None, _attrs_default(field))
            for field in cls.__attrs_attrs__
        ]
    return None


def _dataclass_fields(cls: Any) -> list[Field]:
    import dataclasses  # slow to import, and loaded already where there is a dataclass

    def default(field: Any) -> Callable[[Any], Any] | None:
        if field.default_factory is not dataclasses.MISSING:
            return lambda _: field.default_factory()
        return None if field.default is dataclasses.MISSING else lambda _: field.default

    return [Field(field.name, field.name if field.init else None, default(field)) for field in dataclasses.fields(cls)]


def _attrs_default(field: Any) -> Any:
    default = field.default
    if repr(default) == "NOTHING":
        return None
    if not hasattr(default, "takes_self"):  # no attrs.Factory
        return lambda _: default
    return default.factory if default.takes_self else lambda _: default.factory()


def steered_fields(cls: type, decorator: str) -> set[str]:
    """Return the fields that ``"added_later"`` or ``"unhashed_fields"`` names on ``cls`` and its bases."""
    return {name for base in cls.__mro__ for name in vars(base).get(f"__{decorator}__", ())}


def old_name(obj: Any) -> tuple[str, str] | None:
    """Return the module and qualified name that `moved_from` gave ``obj`` itself; subclasses do not inherit them."""
    name: tuple[str, str] | None = getattr(obj, "__dict__", {}).get("__moved_from__")
    return name
