"""Which rule describes a value for `content_hash`. Stored hashes rest on every line."""

from __future__ import annotations

import enum
import functools
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.content import instances
from i6_serialization.hashing.content.built_ins import (
    BUILT_IN_RULES,
    DESCRIPTORS,
    derived_descriptor_node,
    ordered_dict_node,
)
from i6_serialization.hashing.content.classes import class_node
from i6_serialization.hashing.content.digest import lasting_digest, quick_digest
from i6_serialization.hashing.content.files import digest_behind, may_name_a_file
from i6_serialization.hashing.content.functions import function_node, module_node, own_definitions
from i6_serialization.hashing.content.graph import GAP, IN_DATA, IN_LIBRARY, Node, Rule, SameAs, digest_of
from i6_serialization.hashing.content.instances import instance_node
from i6_serialization.hashing.content.python_forms import form_node, may_differ_by_python
from i6_serialization.hashing.content.runtime_objects import is_logger, is_plumbing, plumbing_node
from i6_serialization.hashing.content.wrappers import hides_its_function, wrapper_node
from i6_serialization.hashing.left_out import steer
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.values.added import with_added_attributes
from i6_serialization.values.fields import has_declared_fields
from i6_serialization.values.general import instance_attributes
from i6_serialization.values.kind import class_path, has_state, kind_of, state_of
from i6_serialization.values.markers import HOLDS_ANY_VALUE, HOOK, RECORD, WRAPS_A_VALUE, has_hook
from i6_serialization.values.origin import cache_clearers, is_library_class
from i6_serialization.values.registered import is_registered, registered_classes
from i6_serialization.values.traces import without_traces_of_use

_LASTING_RULES: dict[type, Rule] = {
    **BUILT_IN_RULES,
    type: lambda cls, _: class_node(cls),
    FunctionType: lambda func, _: function_node(func, for_cache=False),
}
_CACHE_RULES: dict[type, Rule] = {
    **_LASTING_RULES,
    dict: ordered_dict_node,
    FunctionType: lambda func, _: function_node(func, for_cache=True),
}


def new_rules(*, for_cache: bool, reads_files: bool = False) -> dict[type, Rule]:
    """Return a rule for every type. Each is chosen when first needed, so they serve one call of the hash."""
    rules = _Rules(_CACHE_RULES if for_cache else _LASTING_RULES)
    rules.for_cache, rules.reads_files = for_cache, reads_files
    for cls in registered_classes() & rules.keys():
        del rules[cls]
    return rules


class _Rules(dict[type, Rule]):
    for_cache = reads_files = False

    def __missing__(self, cls: type) -> Rule:
        rule = _whole_state if is_registered(cls) else _rule_for(cls, hasattr(cls, "_sis_hash"), self.for_cache)
        if rule is _inner_value and not self.reads_files:
            rule = functools.partial(_by_content, for_cache=self.for_cache)
        elif self.reads_files and may_name_a_file(cls):
            rule = functools.partial(_with_file, rule)
        self[cls] = rule
        return rule


def hashed_state(obj: Any) -> Any:
    """Return the state of ``obj``, with the fields that its class's decorators leave out marked `NotHashed`."""
    cls = type(obj)
    if is_registered(cls):
        state = state_of(obj)
    elif has_state(cls):
        state = with_added_attributes(obj, state_of(obj))
    elif hides_its_function(cls) and (wrapper := wrapper_node(obj)):
        state = wrapper.values
    else:
        state = without_traces_of_use(cls, with_added_attributes(obj, state_of(obj)))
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
def _rule_for(cls: type, has_sis_hash: bool, for_cache: bool) -> Rule:
    if issubclass(cls, type):
        return _LASTING_RULES[type]
    if issubclass(cls, ModuleType):
        return lambda module, _: module_node(module, for_cache=for_cache)
    if has_hook(cls):
        return lambda obj, context: Node("stand-in", list(getattr(obj, HOOK)), context)
    if has_sis_hash and (rule := _sisyphus_rule(cls)):
        return rule
    if hasattr(cls, HOLDS_ANY_VALUE):  # its pickled state is opaque
        return lambda obj, context: instance_node(cls, instance_attributes(obj), context)
    if is_logger(cls):
        return lambda obj, _: Node("logger", [])
    if not has_sis_hash and instances.is_plain(cls):
        return instances.plain_instance_node
    if issubclass(cls, DESCRIPTORS):
        return derived_descriptor_node
    if cls is BuiltinFunctionType:
        return _built_in_function
    if may_differ_by_python(cls):
        return lambda form, context: form_node(form, context) or _any_instance(form, context)
    if issubclass(cls, enum.Enum):
        return lambda member, context: instance_node(cls, state_of(member), context)
    if kind_of(cls).keeps_order:
        return _whole_state if for_cache else functools.partial(_whole_state, for_cache=False)
    if has_declared_fields(cls) and hasattr(cls, RECORD) and not cls.__dictoffset__:
        return lambda obj, context: instance_node(cls, instances.with_record(obj, hashed_state(obj)), context)
    if hasattr(cls, "__array__") and has_state(cls):
        return instances.array_node
    if is_plumbing(cls):
        return _plumbing
    if for_cache and instances.is_namespace(cls):
        return lambda obj, context: instances.namespace_node(cls, hashed_state(obj), context)
    return _any_instance


cache_clearers.append(_rule_for.cache_clear)


def _sisyphus_rule(cls: type) -> Rule | None:
    """Return the rule for Sisyphus's paths and jobs and for the wrappers that steer a hash, if ``cls`` is one."""
    if issubclass(cls, NotHashed):
        return lambda _, __: GAP
    if getattr(cls, "_sis_path", None) is True or hasattr(cls, "_sis_id"):
        return lambda obj, _: Node("sisyphus", [obj._sis_hash()])
    if class_path(cls) == "i6_serialization.Delayed":  # Sisyphus's too
        return lambda delayed, _: SameAs(delayed.a)
    if class_path(cls) == "i6_serialization.ByContent":
        return _inner_value
    if hasattr(cls, WRAPS_A_VALUE):
        return lambda wrapper, _: SameAs(wrapper._hashed_value())
    return None


def _inner_value(wrapper: Any, context: int) -> SameAs:
    return SameAs(wrapper.value)


def _by_content(wrapper: Any, context: int, *, for_cache: bool) -> Node | SameAs:
    """Describe a `ByContent` that no other one with ``files=True`` surrounds."""
    if not wrapper.files:
        return SameAs(wrapper.value)
    rules = new_rules(for_cache=for_cache, reads_files=True)
    try:
        digest = digest_of([wrapper.value], rules, quick_digest if for_cache else lasting_digest)
    except UnstableHashError as error:  # the outer walk adds the way to the wrapper
        raise UnstableHashError(str(error).replace("cannot hash value[0]", "in the wrapped value", 1)) from error
    return Node("with files", [digest])


def _with_file(rule: Rule, path: Any, context: int) -> Node | SameAs:
    named, digest = rule(path, context), digest_behind(path)
    if digest and isinstance(named, Node):
        return Node("file", [named, digest], context)
    return named


def _whole_state(obj: Any, context: int, *, for_cache: bool = True) -> Node:
    """Describe an object by its state as a whole. If that is a dict, its order counts wherever a dict's does."""
    cls, state = type(obj), hashed_state(obj)
    named_code = kind_of(cls).named_code
    path = named_code(state) if named_code else None
    code = own_definitions(path, must_import=not for_cache) if path else []
    return Node("object with state", [cls, state, *code], context)


def _built_in_function(function: Any, context: int) -> Node:
    if function.__module__ == "posix" and function.__name__.startswith("_"):  # earlier versions have it in Python
        return Node("import", [class_path(function)])
    return _any_instance(function, context)


def _plumbing(obj: Any, context: int) -> Node:
    if context != IN_DATA and (node := plumbing_node(obj)):
        return node
    return _any_instance(obj, context)


def _any_instance(obj: Any, context: int) -> Node:
    cls = type(obj)
    if not has_state(cls) and is_library_class(cls) and (node := instances.library_object_node(obj, context)):
        return node
    try:
        return instance_node(cls, hashed_state(obj), context)
    except UnstableHashError:
        if context != IN_LIBRARY:
            raise
        return Node("opaque", [cls.__name__])
