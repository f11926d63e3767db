"""Any value as `content_hash` sees it. Stored hashes rest on every line."""

from __future__ import annotations

import enum
import functools
import io
from collections.abc import Callable
from hashlib import sha256
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.content_classes import class_node
from i6_serialization.hashing.content_graph import GAP, IN_DATA, IN_LIBRARY, IN_LOGIC, Node, SameAs
from i6_serialization.hashing.content_logic import (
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
_RECORD = "_i6_record"
_RECORD_ENTRIES = (_RECORD, "_sis_hash", "__sis_state__", "__python_form__")
_RUN_STATE = ("_walk", "rng")  # of a sweep's strategy, renewed for each sweep
_ONLY_STR = frozenset({str})


class _Entry(NamedTuple):
    key: Any
    value: Any


def _dict(mapping: dict[Any, Any], context: int) -> Node:
    if not _ONLY_STR.issuperset(map(type, mapping)):
        mapping = {key: value for key, value in mapping.items() if not isinstance(value, NotHashed)}
        if not _ONLY_STR.issuperset(map(type, mapping)):
            return Node("mapping", list(map(_Entry._make, mapping.items())), context)
    labels = sorted(mapping)
    return Node("dict", list(map(mapping.__getitem__, labels)), context, labels)


def _instance(cls: type, state: Any, context: int) -> Node:
    if type(state) is not dict or not _ONLY_STR.issuperset(map(type, state)):
        return Node("object with state", [cls, state], context)
    if _RECORD in state or "<create>" in state:
        state = _without_record(state)
    labels = sorted(state)
    return Node("object", [*map(state.__getitem__, labels), cls], context, labels)


def _without_record(state: dict[str, Any]) -> dict[str, Any]:
    """Leave out how a recorded object was built: its live state counts."""
    state = {name: value for name, value in state.items() if name not in _RECORD_ENTRIES}
    if str(getattr(state.get("<create>"), "__module__", "")).startswith("i6_serialization.record."):
        state.update({"<create>": None, "<args>": state["<args>"][-1]})
    return state


def _holder(kind: str, *attributes: str) -> Rule:
    return lambda obj, context: Node(kind, [getattr(obj, name) for name in attributes], context)


_RULES: dict[type, Rule] = {
    _Entry: _holder("entry", "key", "value"),
    bytearray: lambda data, _: Node("bytearray", [sha256(data).hexdigest()]),
    bytes: lambda data, _: Node("bytes", [sha256(data).hexdigest()]),
    classmethod: _holder("classmethod", "__func__"),
    complex: _holder("complex", "real", "imag"),
    dict: _dict,
    frozenset: lambda items, context: Node("frozenset", list(items), context),
    functools.cached_property: _holder("cached_property", "func"),
    functools.singledispatchmethod: _holder("singledispatchmethod", "dispatcher"),
    list: lambda items, context: Node("list", list(items), context),
    property: _holder("property", "fget", "fset", "fdel"),
    set: lambda items, context: Node("set", list(items), context),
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
        cls: type = type(value)
        if (rule := self._rules.get(cls)) is None:
            rule = self._rules[cls] = _rule_for(cls, hasattr(cls, "_sis_hash"))
        return rule(value, context)


@functools.lru_cache(maxsize=1024)
def _rule_for(cls: type, has_sis_hash: bool) -> Rule:
    if issubclass(cls, type):
        return lambda obj, _: class_node(obj)
    if issubclass(cls, ModuleType):
        return lambda module, _: module_node(module)
    if has_sis_hash:
        if issubclass(cls, NotHashed):
            return lambda _, __: GAP
        if getattr(cls, "_sis_path", None) is True or hasattr(cls, "_sis_id"):
            return lambda obj, _: Node("sisyphus", [obj._sis_hash()])
        if class_path(cls) == "i6_serialization.Delayed":  # Sisyphus's too
            return lambda delayed, _: SameAs(delayed.a)
        if hasattr(cls, "_wraps_a_value"):
            is_by_content = class_path(cls) == "i6_serialization.ByContent"
            return lambda wrapper, _: SameAs(wrapper.value if is_by_content else wrapper._hashed_value())
    if hasattr(cls, "_holds_any_value"):  # its pickled state is opaque
        return lambda obj, context: _instance(cls, instance_attributes(obj), context)
    if "i6_serialization.Strategy" in map(class_path, cls.__mro__):
        return lambda obj, context: _instance(cls, {k: v for k, v in vars(obj).items() if k not in _RUN_STATE}, context)
    packages = {str(base.__module__).partition(".")[0] for base in cls.__mro__}
    if "logging" in packages and (hasattr(cls, "isEnabledFor") or hasattr(cls, "emit")):
        return lambda obj, _: Node("logger", [])
    if not has_sis_hash and _is_plain(cls):
        return _plain_instance
    if issubclass(cls, enum.Enum):
        return lambda member, context: _instance(cls, portable_state(member), context)
    is_plumbing = issubclass(cls, io.IOBase) or not _PLUMBING.isdisjoint(packages)
    return functools.partial(_any_instance, is_plumbing=is_plumbing)


def _is_plain(cls: type) -> bool:
    """Tell whether `portable_state` would just give the instance's ``__dict__``; this is the quick way there."""
    return (
        not any(is_library(module_globals(base.__module__)) for base in cls.__mro__[:-1])
        and cls is not object
        and state_is_instance_dict(cls)
        and all(getattr(cls, hook, None) is getattr(object, hook, None) for hook in _PICKLE_HOOKS)
        and not any(functools.cached_property in map(type, vars(base).values()) for base in cls.__mro__[:-1])
    )


def _plain_instance(obj: Any, context: int) -> Node:
    state = obj.__dict__
    if _RECORD in state:
        return _instance(type(obj), state, context)
    labels = sorted(state)
    return Node("object", [*map(state.__getitem__, labels), type(obj)], context, labels)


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
