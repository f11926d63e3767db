"""The one way in which the layers above tell the content hash what their own machinery amounts to.

``__stands_in_for__`` is a tuple. A function or class that has it hashes as the tuple's only element, and as the member
of a class it is left out if the tuple is empty. An instance whose class has it as a property hashes by all elements.
"""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")

HOOK = "__stands_in_for__"


def standing_in(stand_in: T, original: Any = None) -> T:
    """Return a function, class or descriptor, marked to hash as ``original``, or else as if it were absent."""
    setattr(stand_in, HOOK, () if original is None else (original,))
    return stand_in


def stood_in_for(obj: Any) -> tuple[Any, ...] | None:
    """Return the mark that `standing_in` gave ``obj`` itself; subclasses do not inherit it."""
    mark = getattr(obj, "__dict__", {}).get(HOOK)
    return mark if type(mark) is tuple else None


def has_hook(cls: type) -> bool:
    """Tell whether instances of ``cls`` say themselves what they hash by."""
    return isinstance(getattr(cls, HOOK, None), property)


def unwrapped(value: Any) -> Any:
    """Return the value inside `Unhashed`, `HashAs` or `ByContent`, without importing them, which loads Sisyphus."""
    while hasattr(type(value), "_steers_the_hash"):
        value = value.value
    return value
