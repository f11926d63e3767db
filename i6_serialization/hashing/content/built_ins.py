"""Python's own containers, methods and descriptors as `content_hash` sees them. Stored hashes rest on every line."""

from __future__ import annotations

import functools
from hashlib import sha256
from types import MethodType
from typing import Any, NamedTuple

from i6_serialization.hashing.content.graph import Node, Rule
from i6_serialization.hashing.content.instances import has_only_names, instance_node
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.added import added_attributes
from i6_serialization.values.markers import has_hook
from i6_serialization.values.origin import is_library
from i6_serialization.values.plain import ONLY_STR

DESCRIPTORS = (property, classmethod, staticmethod)


class _Entry(NamedTuple):
    key: Any
    value: Any


def _dict(mapping: dict[Any, Any], context: int, *, ordered: bool = False) -> Node:
    if not has_only_names(mapping):
        mapping = {key: value for key, value in mapping.items() if not isinstance(value, NotHashed)}
        if not has_only_names(mapping):
            return Node("entries" if ordered else "mapping", list(map(_Entry._make, mapping.items())), context)
    labels = list(mapping) if ordered else sorted(mapping)
    return Node("dict", list(map(mapping.__getitem__, labels)), context, labels)


def ordered_dict_node(mapping: dict[Any, Any], context: int) -> Node:
    """Describe a dict with the order of its entries, as the cache's keys do."""
    if ONLY_STR.issuperset(map(type, mapping)):  # spelled out, since every hit passes here
        return Node("dict", [*mapping.values()], context, [*mapping])
    return _dict(mapping, context, ordered=True)


def _partial(call: functools.partial[Any], context: int) -> Node:
    state = {**vars(call), "func": call.func, "args": call.args, "keywords": _dict(call.keywords, context)}
    return instance_node(functools.partial, state, context)


def _method(method: MethodType, context: int) -> Node:
    owner, function = method.__self__, method.__func__
    if has_hook(type(owner)) and is_library(getattr(function, "__globals__", {})):  # its code is ours to change
        return Node("method", [owner, function.__name__], context)
    return Node("method", [owner, function], context)


def derived_descriptor_node(descriptor: Any, context: int) -> Node:
    """Describe an instance of a subclass of one of the `DESCRIPTORS`, which pickle refuses."""
    base = next(base for base in DESCRIPTORS if isinstance(descriptor, base))
    state = [BUILT_IN_RULES[base](descriptor, context), added_attributes(descriptor)]
    return instance_node(type(descriptor), state, context)


def _holder(kind: str, *attributes: str) -> Rule:
    return lambda obj, context: Node(kind, [getattr(obj, name) for name in attributes], context)


BUILT_IN_RULES: dict[type, Rule] = {
    _Entry: _holder("entry", "key", "value"),
    MethodType: _method,
    Node: lambda node, _: node,
    bytearray: lambda data, _: Node("bytearray", [sha256(data).hexdigest()]),
    bytes: lambda data, _: Node("bytes", [sha256(data).hexdigest()]),
    classmethod: _holder("classmethod", "__func__"),
    complex: _holder("complex", "real", "imag"),
    dict: _dict,
    frozenset: lambda items, context: Node("frozenset", [*items], context),
    functools.cached_property: _holder("cached_property", "func"),
    functools.partial: _partial,
    functools.singledispatchmethod: _holder("singledispatchmethod", "dispatcher"),
    list: lambda items, context: Node("list", [*items], context),
    property: _holder("property", "fget", "fset", "fdel"),
    set: lambda items, context: Node("set", [*items], context),
    staticmethod: _holder("staticmethod", "__func__"),
    tuple: lambda items, context: Node("tuple", [*items], context),
}
