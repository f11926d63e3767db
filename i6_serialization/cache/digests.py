"""Digests that an entry keeps beside its key, so that calls can be compared. None of them enters a key."""

from __future__ import annotations

import contextlib
from collections.abc import Container
from types import FunctionType, ModuleType
from typing import Any

from i6_serialization.cache.keys import KeyMaker, state_of_callable
from i6_serialization.cache.scripts import importable_name
from i6_serialization.hashing.content.digest import quick_digest
from i6_serialization.hashing.content.graph import IN_DATA, IN_LOGIC, Node, SameAs, digest_of
from i6_serialization.hashing.content.rules import new_rules
from i6_serialization.source.homes import look_up
from i6_serialization.source.locate import wrapping_chain
from i6_serialization.source.variables import closure_of
from i6_serialization.values.origin import is_library


def digests_of(values: list[Any], context: int = IN_DATA) -> list[str]:
    """Return a digest for each value. What several of them share, such as a large array, is hashed once."""
    found: list[str] = []

    def note_children(kind: str, labels: list[str] | None, children: list[Any]) -> bytes:
        if kind == "each":
            found.extend(quick_digest("", None, [child]).hex() for child in children)
        return quick_digest(kind, labels, children)

    each = Node("each", [[value] for value in values], context)  # in a list, so that an `Unhashed` keeps its place
    digest_of(each, new_rules(for_cache=True), note_children, context)
    return found


def digest_without_own_class(obj: Any) -> str:
    """Return a digest of an object, or of a class, that an edit of this class does not change."""
    own = obj if isinstance(obj, type) else type(obj)
    rules = new_rules(for_cache=True)
    by_logic = rules[type(own)]

    def by_name(cls: type, context: int) -> Node | SameAs:
        if cls is own:
            return Node("own class", [importable_name(own.__module__), own.__qualname__])
        return by_logic(cls, context)

    if look_up(own.__module__, own.__qualname__) is own:  # a factory's classes have one name
        rules[type(own)] = by_name
    return digest_of(obj, rules, quick_digest)


def owner_digests(call: KeyMaker) -> dict[str, str]:
    """Return a digest of a method's ``self`` or ``cls``. The one in the key changes with each edit of the method."""
    context = call.context
    name = next(iter(context.arguments), "")
    class_name = context.qualified_name.rpartition(".")[0]
    if class_name and name in call.arguments:
        owner = call.arguments[name]
        own = owner if isinstance(owner, type) else type(owner)
        if look_up(context.module, class_name) in own.__mro__:
            with contextlib.suppress(Exception):  # without it, `accept` refuses
                return {name: digest_without_own_class(owner)}
    return {}


def closure_digests(call: KeyMaker, parts: Container[str], logic: str) -> dict[str, str]:
    """Return digests of what tells the function from others that the same ``def`` has made.

    These are the values that it and its decorators close over, or the state of a callable object. ``parts`` has the
    names of the values that the key holds, and ``logic`` is its digest of the whole function.
    """
    chain = wrapping_chain(call.context.function)
    innermost = chain[-1]
    with contextlib.suppress(Exception):
        if (state := state_of_callable(innermost)) is not None:
            return {"its state": digest_without_own_class(state)}
        if call.version is not None:  # which stands for the closure too
            return {}
        if not (isinstance(innermost, FunctionType) and is_library(innermost.__globals__)):
            values = {}
            for depth, link in enumerate(reversed(chain)):
                for name, value in _own_closure(link).items():
                    is_in_key = name in parts or callable(value) or isinstance(value, ModuleType)
                    if is_in_key and name != "__class__" and wrapping_chain(value)[-1] is not innermost:
                        values[f"{name} of decorator {depth}" if depth else name] = value
            return dict(zip(values, digests_of(list(values.values()), IN_LOGIC), strict=True))
    return {"its state": logic}


def _own_closure(func: Any) -> dict[str, Any]:
    if isinstance(func, FunctionType) and not is_library(func.__globals__):
        return closure_of(func)
    return {}
