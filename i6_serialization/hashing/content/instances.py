"""Instances as `content_hash` sees them: a class and a state. Stored hashes rest on every line."""

from __future__ import annotations

import functools
from types import MappingProxyType, SimpleNamespace
from typing import Any

from i6_serialization.hashing.content.graph import IN_DATA, Node
from i6_serialization.hashing.content.libraries import library_path
from i6_serialization.hashing.content.wrappers import wrapper_node
from i6_serialization.source.homes import look_up
from i6_serialization.values.added import with_added_attributes
from i6_serialization.values.general import pickles_as_its_dict
from i6_serialization.values.hidden import all_attributes
from i6_serialization.values.kind import state_of
from i6_serialization.values.markers import RECORD
from i6_serialization.values.origin import is_library_class, module_globals
from i6_serialization.values.plain import ATOMS, ONLY_STR

_COPIED_BY_WRAPS = frozenset({"__annotate__", "__annotations__", "__doc__", "__type_params__"})


def has_only_names(state: Any) -> bool:
    """Tell whether ``state`` is a plain dict whose keys are all strings."""
    return type(state) is dict and ONLY_STR.issuperset(map(type, state))


def instance_node(cls: type, state: Any, context: int) -> Node:
    """Describe an instance of ``cls``. The order of its attributes does not count."""
    if not has_only_names(state):
        return Node("object with state", [cls, state], context)
    labels = sorted(state.keys() - _COPIED_BY_WRAPS if "__wrapped__" in state else state)
    return Node("object", [*map(state.__getitem__, labels), cls], context, labels)


def is_namespace(cls: type) -> bool:
    """Tell whether the state of an instance is what its user iterates over, so that its order may reach a result."""
    if cls is MappingProxyType or issubclass(cls, SimpleNamespace):
        return True
    return look_up("argparse", "Namespace") in cls.__mro__


def namespace_node(cls: type, state: Any, context: int) -> Node:
    """Like `instance_node`, but the order of the attributes counts."""
    if not has_only_names(state):
        return instance_node(cls, state, context)
    return Node("object", [*state.values(), cls], context, [*state])


def is_plain(cls: type) -> bool:
    """Tell whether the state of an instance is just its ``__dict__``, so that `plain_instance_node` serves."""
    bases = cls.__mro__[:-1]
    if cls is object or any(map(is_library_class, bases)) or not pickles_as_its_dict(cls):
        return False
    return not any(functools.cached_property in map(type, vars(base).values()) for base in bases)


def plain_instance_node(obj: Any, context: int) -> Node:
    """A quick way to `instance_node` for the commonest objects."""
    state = obj.__dict__
    if type(state) is not dict:
        state = all_attributes(obj)
    if "__wrapped__" in state:
        return instance_node(type(obj), state, context)
    labels = sorted(state)
    return Node("object", [*map(state.__getitem__, labels), type(obj)], context, labels)


def array_node(array: Any, context: int) -> Node:
    """Describe an array, tensor or frame, with what the user has noted on it, such as a unit."""
    cls = type(array)
    state = with_added_attributes(array, state_of(array))
    if not is_library_class(cls):  # stored hashes have all public attributes of a subclass, also the library's
        public = {name: value for name, value in getattr(array, "__dict__", {}).items() if name[0] != "_"}
        if public:
            state = {**state, "<notes>": public | state.get("<notes>", {})}
    return instance_node(cls, state, context)


def library_object_node(obj: Any, context: int) -> Node | None:
    """Describe an instance of a library's class by its name or by the function that it wraps, if it has either."""
    if callable(obj) and (path := library_path(obj)):
        return Node("import", [path])
    if wrapper := wrapper_node(obj):
        return wrapper
    if context == IN_DATA:
        return None
    # The library's own instance: os.environ, or the generator behind `from random import choice`.
    for name, value in list(module_globals(type(obj).__module__).items()):
        if value is obj:
            return Node("library object", [type(obj), name])
    return None


def with_record(obj: Any, state: Any) -> Any:
    """Add the record of an object that has only slots. One with a ``__dict__`` has it among its attributes.

    A record that merely repeats the fields adds nothing.
    """
    record = getattr(obj, RECORD, None)
    if record and (record.choices or not _are_evidently_equal(record.arguments, state)):
        return {**state, RECORD: record}
    return state


def _are_evidently_equal(one: Any, other: Any, depth: int = 0) -> bool:
    cls = type(one)
    if one is other or cls is not type(other) or depth > 4:
        return one is other
    if cls is dict:
        return one.keys() == other.keys() and all(_are_evidently_equal(one[k], other[k], depth + 1) for k in one)
    if cls is list or cls is tuple:
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(_are_evidently_equal(a, b, depth + 1) for a, b in pairs)
    return cls in ATOMS and bool(one == other)
