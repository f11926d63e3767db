"""Any value as `content_hash` sees it. Stored hashes rest on every line."""

from __future__ import annotations

import enum
import functools
import typing
from hashlib import sha256
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.content.classes import class_node
from i6_serialization.hashing.content.digest import lasting_digest, quick_digest
from i6_serialization.hashing.content.files import digest_behind, may_name_a_file
from i6_serialization.hashing.content.functions import function_node, module_node
from i6_serialization.hashing.content.graph import GAP, IN_DATA, IN_LIBRARY, Node, Rule, SameAs, digest_of
from i6_serialization.hashing.content.libraries import is_library, is_library_class, library_path, module_globals
from i6_serialization.hashing.content.runtime_objects import is_logger, is_plumbing, plumbing_node
from i6_serialization.hashing.content.wrappers import wrapper_node
from i6_serialization.hashing.left_out import steer
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.source.homes import look_up
from i6_serialization.values.added import with_added_attributes
from i6_serialization.values.fields import has_declared_fields
from i6_serialization.values.general import instance_attributes, pickles_as_its_dict
from i6_serialization.values.generators import with_generator_named
from i6_serialization.values.hidden import all_attributes
from i6_serialization.values.kind import class_path, has_state, kind_of, state_of
from i6_serialization.values.markers import HOLDS_ANY_VALUE, HOOK, RECORD, WRAPS_A_VALUE, has_hook
from i6_serialization.values.origin import cache_clearers
from i6_serialization.values.plain import ATOMS, ONLY_STR
from i6_serialization.values.registered import is_registered, registered_classes

_COPIED_BY_WRAPS = frozenset({"__annotate__", "__annotations__", "__doc__", "__type_params__"})


class _Entry(NamedTuple):
    key: Any
    value: Any


def _dict(mapping: dict[Any, Any], context: int, *, ordered: bool = False) -> Node:
    if not ONLY_STR.issuperset(map(type, mapping)):
        mapping = {key: value for key, value in mapping.items() if not isinstance(value, NotHashed)}
        if not ONLY_STR.issuperset(map(type, mapping)):
            return Node("entries" if ordered else "mapping", list(map(_Entry._make, mapping.items())), context)
    labels = list(mapping) if ordered else sorted(mapping)
    return Node("dict", list(map(mapping.__getitem__, labels)), context, labels)


def _ordered_dict(mapping: dict[Any, Any], context: int) -> Node:
    if ONLY_STR.issuperset(map(type, mapping)):
        return Node("dict", [*mapping.values()], context, [*mapping])
    return _dict(mapping, context, ordered=True)


def _instance(cls: type, state: Any, context: int) -> Node:
    if type(state) is not dict or not ONLY_STR.issuperset(map(type, state)):
        return Node("object with state", [cls, state], context)
    labels = sorted(state.keys() - _COPIED_BY_WRAPS if "__wrapped__" in state else state)
    return Node("object", [*map(state.__getitem__, labels), cls], context, labels)


def _partial(call: functools.partial[Any], context: int) -> Node:
    state = {**vars(call), "func": call.func, "args": call.args, "keywords": _dict(call.keywords, context)}
    return _instance(functools.partial, state, context)


def _method(method: MethodType, context: int) -> Node:
    owner, function = method.__self__, method.__func__
    if has_hook(type(owner)) and is_library(getattr(function, "__globals__", {})):  # its code is ours to change
        return Node("method", [owner, function.__name__], context)
    return Node("method", [owner, function], context)


def _holder(kind: str, *attributes: str) -> Rule:
    return lambda obj, context: Node(kind, [getattr(obj, name) for name in attributes], context)


_RULES: dict[type, Rule] = {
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
    type: lambda cls, _: class_node(cls),
    tuple: lambda items, context: Node("tuple", [*items], context),
}
_LASTING_RULES = _RULES | {FunctionType: lambda func, _: function_node(func, for_cache=False)}
_CACHE_RULES = _RULES | {FunctionType: lambda func, _: function_node(func, for_cache=True), dict: _ordered_dict}


class _Rules(dict[type, Rule]):
    for_cache = reads_files = False

    def __missing__(self, cls: type) -> Rule:
        rule = _ordered_instance if is_registered(cls) else _rule_for(cls, hasattr(cls, "_sis_hash"))
        if self.for_cache and rule in (_any_instance, _plain_instance) and _is_namespace(cls):
            rule = _namespace
        elif rule is _by_content and not self.reads_files:
            rule = functools.partial(_by_content_or_files, for_cache=self.for_cache)
        elif self.reads_files and may_name_a_file(cls):
            rule = functools.partial(_with_file, rule)
        self[cls] = rule
        return rule


def _is_namespace(cls: type) -> bool:
    """Tell whether the state of an instance is what its user iterates over, so that its order may reach a result."""
    if cls is MappingProxyType or issubclass(cls, SimpleNamespace):
        return True
    return look_up("argparse", "Namespace") in cls.__mro__


def _namespace(obj: Any, context: int) -> Node:
    state = hashed_state(obj)
    if type(state) is not dict or not ONLY_STR.issuperset(map(type, state)):
        return _instance(type(obj), state, context)
    return Node("object", [*state.values(), type(obj)], context, [*state])


def _by_content(wrapper: Any, context: int) -> SameAs:
    return SameAs(wrapper.value)


def _by_content_or_files(wrapper: Any, context: int, *, for_cache: bool) -> Node | SameAs:
    if not wrapper.files:
        return SameAs(wrapper.value)
    rules = new_rules(for_cache=for_cache, reads_files=True)
    return Node("with files", [digest_of([wrapper.value], rules, quick_digest if for_cache else lasting_digest)])


def _with_file(rule: Rule, path: Any, context: int) -> Node | SameAs:
    named, digest = rule(path, context), digest_behind(path)
    return Node("file", [named, digest], context) if digest and isinstance(named, Node) else named


def new_rules(*, for_cache: bool, reads_files: bool = False) -> dict[type, Rule]:
    """Return a rule for every type. Each is chosen when first needed, so they serve one call of the hash."""
    rules = _Rules(_CACHE_RULES if for_cache else _LASTING_RULES)
    rules.for_cache, rules.reads_files = for_cache, reads_files
    for cls in registered_classes() & rules.keys():
        del rules[cls]
    return rules


def hashed_state(obj: Any) -> Any:
    """Return the state of ``obj``, with the fields that its class's decorators leave out marked `NotHashed`."""
    cls, state = type(obj), state_of(obj)
    if not is_registered(cls):
        state = with_added_attributes(obj, state)
        if not has_state(cls) and hasattr(cls, "random_state"):  # as SciPy's distributions have
            state = with_generator_named(state)
    if type(state) is not dict or not hasattr(cls, "_sis_hash"):
        return state
    return steer(obj, state, is_same)


def is_same(value: Any, default: Any) -> bool:
    """Tell whether a field has the content of its default."""
    if value is default:
        return True
    if type(value) is not type(default):
        return False
    one, other = (digest_of(each, new_rules(for_cache=False), lasting_digest) for each in (value, default))
    return one == other


@functools.lru_cache(maxsize=1024)
def _rule_for(cls: type, has_sis_hash: bool) -> Rule:
    if issubclass(cls, type):
        return _RULES[type]
    if issubclass(cls, ModuleType):
        return lambda module, _: module_node(module)
    if has_hook(cls):
        return lambda obj, context: Node("stand-in", list(getattr(obj, HOOK)), context)
    if has_sis_hash:
        if issubclass(cls, NotHashed):
            return lambda _, __: GAP
        if getattr(cls, "_sis_path", None) is True or hasattr(cls, "_sis_id"):
            return lambda obj, _: Node("sisyphus", [obj._sis_hash()])
        if class_path(cls) == "i6_serialization.Delayed":  # Sisyphus's too
            return lambda delayed, _: SameAs(delayed.a)
        if class_path(cls) == "i6_serialization.ByContent":
            return _by_content
        if hasattr(cls, WRAPS_A_VALUE):
            return lambda wrapper, _: SameAs(wrapper._hashed_value())
    if hasattr(cls, HOLDS_ANY_VALUE):  # its pickled state is opaque
        return lambda obj, context: _instance(cls, instance_attributes(obj), context)
    if is_logger(cls):
        return lambda obj, _: Node("logger", [])
    if not has_sis_hash and _is_plain(cls):
        return _plain_instance
    if cls is BuiltinFunctionType:
        return _built_in_function
    if cls is type(typing.Any):  # Python 3.10, where it is no class yet
        return lambda form, context: Node("import", ["typing.Any"]) if form is Any else _any_instance(form, context)
    if issubclass(cls, enum.Enum):
        return lambda member, context: _instance(cls, state_of(member), context)
    if cls.__module__ == "typing" and cls.__name__.endswith("Alias"):  # its text only names the user's classes
        return lambda alias, context: Node("alias", [repr(alias), *getattr(alias, "__args__", ())], context)
    if kind_of(cls).keeps_order:
        return _ordered_instance
    if has_declared_fields(cls) and hasattr(cls, RECORD) and not cls.__dictoffset__:
        return _recorded_without_dict
    if hasattr(cls, "__array__") and has_state(cls):
        return _array
    return _plumbing if is_plumbing(cls) else _any_instance


cache_clearers.append(_rule_for.cache_clear)


def _is_plain(cls: type) -> bool:
    """Tell whether `state_of` would just give the instance's ``__dict__``; this is the quick way there."""
    return (
        not any(map(is_library_class, cls.__mro__[:-1]))
        and cls is not object
        and pickles_as_its_dict(cls)
        and not any(functools.cached_property in map(type, vars(base).values()) for base in cls.__mro__[:-1])
    )


def _plain_instance(obj: Any, context: int) -> Node:
    state = obj.__dict__
    if type(state) is not dict:
        state = all_attributes(obj)
    if "__wrapped__" in state:
        return _instance(type(obj), state, context)
    labels = sorted(state)
    return Node("object", [*map(state.__getitem__, labels), type(obj)], context, labels)


def _ordered_instance(obj: Any, context: int) -> Node:
    """Describe an object by its state as a whole. If that is a dict, its order counts wherever a dict's does."""
    return Node("object with state", [type(obj), hashed_state(obj)], context)


def _recorded_without_dict(obj: Any, context: int) -> Node:
    """An object with a ``__dict__`` has its record among its attributes; one with only slots keeps it elsewhere.

    A record that merely repeats the fields adds nothing.
    """
    state = hashed_state(obj)
    record = getattr(obj, RECORD, None)
    if record and (record.choices or not _are_evidently_equal(record.arguments, state)):
        state = {**state, RECORD: record}
    return _instance(type(obj), state, context)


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


def _array(array: Any, context: int) -> Node:
    """Describe an array, tensor or frame, with what the user has noted on it, such as a unit."""
    cls, state = type(array), with_added_attributes(array, state_of(array))
    notes = {} if is_library_class(cls) else {k: v for k, v in getattr(array, "__dict__", {}).items() if k[0] != "_"}
    if notes:
        notes |= state.get("<notes>", {})
    return _instance(cls, {**state, "<notes>": notes} if notes else state, context)


def _built_in_function(function: Any, context: int) -> Node | SameAs:
    if function.__module__ == "posix" and function.__name__.startswith("_"):  # earlier versions have it in Python
        return Node("import", [class_path(function)])
    return _any_instance(function, context)


def _plumbing(obj: Any, context: int) -> Node | SameAs:
    return (context != IN_DATA and plumbing_node(obj)) or _any_instance(obj, context)


def _any_instance(obj: Any, context: int) -> Node | SameAs:
    cls = type(obj)
    if not has_state(cls) and is_library(namespace := module_globals(cls.__module__)):
        if callable(obj) and (path := library_path(obj)):
            return Node("import", [path])
        if wrapper := wrapper_node(obj):
            return wrapper
        # The library's own instance: os.environ, or the generator behind `from random import choice`.
        for name, value in list(namespace.items()) if context != IN_DATA else ():
            if value is obj:
                return Node("library object", [cls, name])
    try:
        return _instance(cls, hashed_state(obj), context)
    except UnstableHashError:
        if context != IN_LIBRARY:
            raise
        return Node("opaque", [cls.__name__])
