"""Any value as `content_hash` sees it. Stored hashes rest on every line."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from hashlib import sha256
from types import FunctionType, ModuleType
from typing import Any

from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.content_graph import IN_DATA, IN_LIBRARY, IN_LOGIC, Node, SameAs
from i6_serialization.hashing.content_logic import (
    class_node,
    function_node,
    is_library,
    library_path,
    module_globals,
    module_node,
)
from i6_serialization.hashing.portable import class_path, has_portable_rule, instance_attributes, portable_state
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.hashing.state import state_is_instance_dict

Rule = Callable[[Any, int], Node | SameAs]

# Their objects serve a function without feeding its result, and their state drifts.
_PLUMBING = frozenset(
    {"_contextvars", "_queue", "_thread", "_weakrefset", "asyncio", "concurrent", "loky", "multiprocessing", "queue"}
    | {"rich", "threading", "tqdm", "weakref"}
)
_PICKLE_HOOKS = ("__reduce__", "__reduce_ex__", "__setstate__")
_ONLY_STR = frozenset({str})


def _dict(mapping: dict[Any, Any], context: int) -> Node:
    if not _ONLY_STR.issuperset(map(type, mapping)):
        mapping = {key: value for key, value in mapping.items() if not isinstance(value, NotHashed)}
        if not _ONLY_STR.issuperset(map(type, mapping)):
            return Node("mapping", [(SameAs(key), value) for key, value in mapping.items()], context, unordered=True)
    labels = sorted(mapping)
    return Node("dict", [mapping[label] for label in labels], context, labels)


def _instance(cls: type, state: Any, context: int) -> Node:
    if type(state) is not dict or not _ONLY_STR.issuperset(map(type, state)):
        return Node("object with state", [cls, state], context)
    labels = sorted(state)
    return Node("object", [cls, *[state[label] for label in labels]], context, ["<class>", *labels])


def _holder(kind: str, *attributes: str) -> Rule:
    return lambda obj, context: Node(kind, [getattr(obj, name) for name in attributes], context)


def _by_sis_hash(obj: Any, context: int) -> Node:
    return Node("sisyphus", [obj._sis_hash()])


_RULES: dict[type, Rule] = {
    bytearray: lambda data, _: Node("bytearray", [sha256(data).hexdigest()]),
    bytes: lambda data, _: Node("bytes", [sha256(data).hexdigest()]),
    classmethod: _holder("classmethod", "__func__"),
    complex: _holder("complex", "real", "imag"),
    dict: _dict,
    frozenset: lambda items, context: Node("frozenset", list(items), context, unordered=True),
    functools.cached_property: _holder("cached_property", "func"),
    functools.singledispatchmethod: _holder("singledispatchmethod", "dispatcher"),
    list: lambda items, context: Node("list", list(items), context),
    property: _holder("property", "fget", "fset", "fdel"),
    set: lambda items, context: Node("set", list(items), context, unordered=True),
    staticmethod: _holder("staticmethod", "__func__"),
    tuple: lambda items, context: Node("tuple", list(items), context),
}


class Describer:
    """Takes values apart for one call. The rule for a class is chosen once."""

    def __init__(self, *, needs_source: bool) -> None:
        self._rules = dict(_RULES)
        self._rules[FunctionType] = lambda func, _: function_node(func, needs_source=needs_source)

    def describe(self, value: Any, context: int) -> Node | SameAs:
        """Return the node for a value that is no scalar."""
        cls = type(value)
        if (rule := self._rules.get(cls)) is None:
            rule = self._rules[cls] = _rule_for(cls)
        return rule(value, context)


def _rule_for(cls: type) -> Rule:
    if issubclass(cls, type):
        return lambda obj, _: class_node(obj)
    if issubclass(cls, ModuleType):
        return lambda module, _: module_node(module)
    if hasattr(cls, "_sis_hash"):
        if issubclass(cls, NotHashed) or getattr(cls, "_sis_path", None) is True or hasattr(cls, "_sis_id"):
            return _by_sis_hash  # which refuses an Unhashed that is no entry of anything
        if hasattr(cls, "_wraps_a_value"):
            is_by_content = class_path(cls) == "i6_serialization.ByContent"
            return lambda wrapper, _: SameAs(wrapper.value if is_by_content else wrapper._hashed_value())
    if hasattr(cls, "_holds_any_value"):  # its pickled state is opaque
        return lambda obj, context: _instance(cls, instance_attributes(obj), context)
    packages = {str(base.__module__).partition(".")[0] for base in cls.__mro__}
    if "logging" in packages and (hasattr(cls, "isEnabledFor") or hasattr(cls, "emit")):
        return lambda obj, _: Node("logger", [])
    if len(packages) <= 2 and _is_plain(cls):
        return _plain_instance
    is_plumbing = issubclass(cls, io.IOBase) or not _PLUMBING.isdisjoint(packages)
    return functools.partial(_any_instance, is_plumbing=is_plumbing)


def _is_plain(cls: type) -> bool:
    """Tell whether `portable_state` would just give the instance's ``__dict__``; this is the quick way there."""
    return (
        not is_library(module_globals(cls.__module__))
        and all(base is object or base.__module__ == cls.__module__ for base in cls.__mro__)
        and not hasattr(cls, "_sis_hash")
        and state_is_instance_dict(cls)
        and all(getattr(cls, hook, None) is getattr(object, hook, None) for hook in _PICKLE_HOOKS)
        and not any(functools.cached_property in map(type, vars(base).values()) for base in cls.__mro__[:-1])
    )


def _plain_instance(obj: Any, context: int) -> Node:
    return _instance(type(obj), vars(obj), context)


def _any_instance(obj: Any, context: int, *, is_plumbing: bool) -> Node | SameAs:
    cls = type(obj)
    if is_plumbing and context != IN_DATA and (stand_in := _plumbing(obj)):
        return stand_in
    if not has_portable_rule(cls) and is_library(namespace := module_globals(cls.__module__)):
        if callable(obj) and (path := library_path(obj)):
            return Node("import", [path])
        attributes = getattr(obj, "__dict__", {})
        if "__wrapped__" in attributes:  # like lru_cache, which pickles by name and so would hide the function
            settings = {name: value for name, value in attributes.items() if name[0] != "_"}
            return Node("wrapper", [cls.__name__, attributes["__wrapped__"], settings], IN_LIBRARY)
        # The library's own instance: os.environ, or the generator behind `from random import choice`.
        for name, value in list(namespace.items()) if context != IN_DATA else ():
            if value is obj:
                return Node("library object", [cls, name])
    try:
        return _instance(cls, portable_state(obj), context)
    except UnstableHashError:
        if context != IN_LIBRARY:
            raise
        return Node("opaque", [cls.__name__])


def _plumbing(obj: Any) -> Node | None:
    """Return what stands for a lock, pool or stream among a function's globals."""
    if isinstance(obj, io.BytesIO | io.StringIO):
        return None
    if not isinstance(obj, io.IOBase):
        own = [base for base in type(obj).__mro__ if not is_library(module_globals(base.__module__))]
        return None if own else Node("plumbing", [])
    is_input = not obj.closed and obj.readable() and not obj.writable()
    return Node("stream", [str(getattr(obj, "name", "")) if is_input else None], IN_LOGIC)
