"""Which rule writes the instances of a class."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.emit.forms import Context, Rule
from i6_serialization.emit.rules import (
    arrays,
    definitions,
    dims,
    instances,
    serializers,
    standard,
    torch_modules,
    wrappers,
)
from i6_serialization.emit.rules.fields import fields_rule
from i6_serialization.errors import ArgumentError
from i6_serialization.values.kind import class_path

T = TypeVar("T")

# Keyed by class path, so that no library is imported unless a value came from it.
_FOR_CLASS: dict[str, Rule] = {**standard.RULES, **definitions.RULES, **arrays.RULES}
_FOR_SUBCLASSES: dict[str, Rule] = {
    path: rule
    for rules in (arrays, definitions, dims, serializers, wrappers, torch_modules)
    for path, rule in rules.FAMILY_RULES.items()
}
_registered: dict[type, tuple[Callable[[Any], Any], bool]] = {}


def register(cls: type[T], form: Callable[[T], Any], *, subclasses: bool = False) -> None:
    """Say how the instances of a class are written as Python, where the automatic text fails or reads badly.

    This changes the text only, never a hash. A class of your own may define ``__python_form__(self)`` instead.

    Args:
        cls: The class.
        form: Takes an instance, and returns what is written in its place: a `Constructor`, or any other value.
        subclasses: Also use ``form`` for the instances of subclasses.

    Examples:
        >>> from i6_serialization import Constructor, to_python
        >>> from ipaddress import IPv4Address
        >>> register(IPv4Address, lambda address: Constructor(IPv4Address, str(address)))
        >>> to_python({"host": IPv4Address("127.0.0.1")}).splitlines()[-1]
        'host = IPv4Address("127.0.0.1")'
    """
    if not isinstance(cls, type) or not callable(form):
        raise ArgumentError(f"register takes a class and a function of its instances, not {cls!r} and {form!r}.")
    if cls in (type(None), bool, int, float, str, bytes, list, tuple, dict, set):
        raise ArgumentError(f"{cls.__name__} is always written as a literal; register a class of your own.")
    _registered[cls] = (form, subclasses)


def registered_forms() -> list[tuple[type, Callable[[Any], Any], bool]]:
    """Return the arguments of each `register` call that is in force."""
    return [(cls, form, subclasses) for cls, (form, subclasses) in list(_registered.items())]


def rule_for(cls: Any) -> Rule:
    """Return the rule for instances of ``cls``. The last resort is the pickle protocol."""
    for base in cls.__mro__:
        if base in _registered and (base is cls or _registered[base][1]):
            return lambda value, _: _registered[base][0](value)
    if issubclass(cls, type):
        return definitions.definition_form
    if hasattr(cls, "__python_form__"):
        return _own_form
    return _general_rule(cls)


def _own_form(value: Any, context: Context) -> Any:
    if hasattr(value, "__python_form__"):
        return value.__python_form__()
    return _general_rule(type(value))(value, context)  # of a recorded class, but not built by its constructor


def _general_rule(cls: Any) -> Rule:
    if issubclass(cls, enum.Enum):
        return standard.member_form
    return _built_in_rule(cls) or fields_rule(cls) or instances.instance_form


@functools.lru_cache(maxsize=1024)
def _built_in_rule(cls: type) -> Rule | None:
    paths = [class_path(base) for base in cls.__mro__]
    of_bases = (_FOR_SUBCLASSES[path] for path in paths if path in _FOR_SUBCLASSES)
    return _FOR_CLASS.get(paths[0]) or next(of_bases, wrappers.delayed_form if issubclass(cls, DelayedBase) else None)
