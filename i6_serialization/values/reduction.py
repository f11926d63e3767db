"""The pickle protocol's description of an object, in one shape for every Python version."""

from __future__ import annotations

import copyreg
import itertools
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from i6_serialization.values.hidden import all_attributes, hides_attributes
from i6_serialization.values.pythons import is_asked_for_getstate, reduce_count, reduce_without_getstate


class Reduction(NamedTuple):
    """How to rebuild an object: create it, add elements and items, then restore attributes or state."""

    create: Callable[..., Any] | None  # None stands for `type(obj).__new__`
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    elements: list[Any]
    items: list[tuple[Any, Any]]
    attributes: dict[str, Any]
    state: Any  # for `set_state`, or else for the object's `__setstate__`
    set_state: Callable[[Any, Any], Any] | None


class ShortCall(NamedTuple):
    """How a person would rebuild an object: ``owner(...)`` or ``owner.method(...)``, and then some assignments."""

    owner: Any
    method: str | None
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    attributes: Mapping[str, Any] = {}
    runs_user_code: bool = False  # so only trying the call tells whether it gives the object

    def function(self) -> Any:
        """Return what is called."""
        return getattr(self.owner, self.method) if self.method else self.owner

    def made(self) -> Any:
        """Return the result of the call, without the assignments."""
        return self.function()(*self.args, **self.kwargs)


def reduction_of(obj: Any) -> Reduction | str:
    """Describe ``obj``, or return its name if it is a global of its module. Raises whatever pickling it would."""
    if hides_attributes(obj):
        return Reduction(None, (), {}, [], [], all_attributes(obj), None, None)
    reducer = copyreg.dispatch_table.get(type(obj))
    if type(obj) is itertools.count and sys.version_info >= (3, 14):
        reducer = reduce_count
    elif reducer is None and is_asked_for_getstate(type(obj)):
        reducer = reduce_without_getstate
    reduced: Any = reducer(obj) if reducer else obj.__reduce_ex__(4)
    if isinstance(reduced, str):
        return reduced
    padded: list[Any] = [*reduced, None, None, None, None]
    create, args, state, elements, items, set_state = padded[:6]
    kwargs = {}
    if getattr(create, "__name__", None) == "__newobj__" and args[0] is type(obj):
        create, args = None, args[1:]
    elif getattr(create, "__name__", None) == "__newobj_ex__" and args[0] is type(obj):
        create, args, kwargs = None, args[1], args[2]
    attributes: dict[str, Any] = {}
    if set_state is None and not hasattr(type(obj), "__setstate__"):  # a `__getattr__` may raise or invent anything
        for part in state if isinstance(state, tuple) else [state]:  # a tuple holds the `__dict__` and the slots
            attributes.update(part or {})
        state = None
    return Reduction(create, tuple(args), kwargs, list(elements or ()), list(items or ()), attributes, state, set_state)
