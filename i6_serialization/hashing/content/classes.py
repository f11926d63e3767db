"""Classes as `content_hash` sees them: by their live members, so no source of the class is needed.

Stored hashes rest on every line. What Python or a library adds to a class differs between versions, and is left out.
"""

from __future__ import annotations

import abc
import dataclasses
import enum
import functools
import operator
from collections.abc import Callable
from contextvars import ContextVar
from types import FunctionType, GetSetDescriptorType, MappingProxyType, MemberDescriptorType
from typing import Any

from i6_serialization.hashing.content.graph import IN_LIBRARY, IN_LOGIC, Node, SameAs
from i6_serialization.hashing.content.libraries import library_path
from i6_serialization.hashing.steering import steered_sis_hash
from i6_serialization.source.annotations import own_annotations
from i6_serialization.source.classes import functions_behind, is_generated
from i6_serialization.source.homes import import_path
from i6_serialization.values.added import added_attributes, own_bases, sets_attribute
from i6_serialization.values.fields import old_name, steered_fields
from i6_serialization.values.kind import class_path, kind_of
from i6_serialization.values.libraries.pydantic import dataclass_definition, is_field_info, subscripted
from i6_serialization.values.markers import HOOK, stood_in_for
from i6_serialization.values.origin import cache_clearers, is_library, is_library_class, module_globals
from i6_serialization.values.plain import LITERALS, ONLY_STR

_BOOKKEEPING = frozenset(
    {"_abc_impl", "_is_protocol", "_is_runtime_protocol", "_generate_next_value_", "_new_member_", "_value_repr_"}
    | {"_autograd_function_id"}  # torch counts the subclasses of its Function as they are imported
)
# What Python, typing, dataclasses and this package note in a class, between double underscores.
_NOTES = frozenset(
    """abstractmethods added_later annotate annotate_func annotations annotations_cache callable_proto_members_only
    classcell classdictcell closed deprecated dict doc extra_items final firstlineno hash made_by match_args module
    moved_from mutable_keys non_callable_proto_members optional_keys orig_bases orig_class parameters protocol_attrs
    qualname readonly_keys recording required_keys signature slotnames slots stands_in_for static_attributes total
    type_params unhashed_fields weakref wrapped""".split()  # noqa: SIM905
)
# What authors tell TorchScript, pytest and Sisyphus's hash, and no result rests on.
_NOTES |= {"constants", "test", "sis_hash_exclude"}
_NOTES_OF_LIBRARIES = ("__attrs_", "__beartype_", "__dataclass_", "__jit_", "__pydantic_", "__torch_", "__cloudpickle")
_dataclass_options = operator.attrgetter("init", "repr", "eq", "order", "unsafe_hash", "frozen")
_ENUM_ATTRIBUTES = {"_value_", "_name_", "__objclass__", "_sort_order_"}
_field_options = operator.attrgetter("init", "repr", "compare", "hash", "kw_only")
_attrs_options = operator.attrgetter("default", "converter", "validator", "init", "eq", "kw_only", "metadata")

# The call cache sets this while it makes a key, to see or replace the dotted name of each class of the user's.
class_naming: ContextVar[Callable[[type, str], str] | None] = ContextVar("class_naming", default=None)

_MAX_TEMPLATES = 1024
_templates: dict[type, tuple[tuple[Any, ...], Node | None]] = {}
cache_clearers.append(_templates.clear)


def class_node(cls: type) -> Node | SameAs:
    """Describe a class by its name if a library offers it, and else by its bases and live members."""
    members = vars(cls)
    if HOOK in members and (originals := stood_in_for(cls)):
        return SameAs(originals[0])
    # Sorting the members out is slow, so it is kept for as long as the class holds the very same objects.
    identity = (*members, *members.values(), *cls.__bases__)
    known_identity, template = _templates.get(cls, ((), None))
    if template is None or len(identity) != len(known_identity) or not all(map(operator.is_, identity, known_identity)):
        template = _describe(cls)
        if len(_templates) >= _MAX_TEMPLATES:
            _templates.clear()
        _templates[cls] = identity, template
    values = list(template.values)
    if template.labels and (naming := class_naming.get()) and not old_name(cls):
        position = template.labels.index("<path>")
        values[position] = naming(cls, values[position])
    if template.labels and issubclass(cls, enum.Enum) and (notes := _member_attributes(cls)):
        values.append(notes)
    return Node(template.kind, values, template.context, template.labels)


def _describe(cls: type) -> Node:
    if generic := subscripted(cls):
        return Node("subscripted", list(generic))
    if path := library_path(cls):
        return Node("import", [path])
    # A local class goes without the function around it, which cloudpickle forgets.
    module = "__main__" if cls.__module__ == "__mp_main__" else cls.__module__
    path = class_path(cls) if old_name(cls) or import_path(cls) else f"{module}.{cls.__name__}"
    members: dict[str, Any] = {"<path>": path}
    for position, base in enumerate(cls.__bases__):
        if base is not object:
            members[f"<base {position}>"] = base
    if type(cls) is not type and not library_path(type(cls)):
        members["<metaclass>"] = type(cls)
    is_enum, is_namedtuple = issubclass(cls, enum.Enum), issubclass(cls, tuple) and hasattr(cls, "_fields")
    fields = getattr(cls, "__members__" if is_enum else "_fields", ()) if is_enum or is_namedtuple else ()
    dataclass_fields = vars(cls).get("__dataclass_fields__", ())
    for name, member in vars(cls).items():
        if name in fields or name in _BOOKKEEPING or member is steered_sis_hash:
            continue
        if name in dataclass_fields and member is dataclass_fields[name].default:
            continue
        if hasattr(type(member), "__get__") and stood_in_for(member) == ():
            continue
        is_special = name[0] == name[-1] == "_" and (is_enum or name.startswith("__"))
        if hasattr(type(member), "__get__") and (functions := functions_behind(member)):
            if not is_generated(functions[0], cls):
                members[name] = member
            elif name == "__getattr__":
                members.update(_folded_by_attrs(functions[0]))
        elif is_special:
            if (not is_enum and _is_method_like(member)) or _is_authors_constant(cls, name, member):
                members[name] = member
        elif not isinstance(member, MemberDescriptorType | GetSetDescriptorType):
            members[name] = member
    labels = sorted(members)
    context = IN_LIBRARY if is_library(module_globals(module)) else IN_LOGIC
    return Node("class", [*(members[label] for label in labels), *_fields(cls)], context, labels)


def _folded_by_attrs(generated: FunctionType) -> dict[str, Any]:
    """Return the cached properties and the ``__getattr__`` that attrs has made one method of, in a class with slots."""
    namespace = generated.__globals__
    folded = {**namespace.get("cached_properties", {}), "__getattr__": namespace.get("original_getattr")}
    return {f"<folded {name}>": function for name, function in folded.items() if function}


def _is_method_like(member: Any) -> bool:
    """Tell a special method such as ``__call__ = staticmethod(abs)`` from what Python notes in a class."""
    return isinstance(member, functools.partialmethod | property) or (callable(member) and not isinstance(member, type))


def _is_authors_constant(cls: type, name: str, member: Any) -> bool:
    """Tell a special attribute such as ``__version__`` from what Python or a library notes in a class."""
    if not name.startswith("__") or name[2:-2] in _NOTES or name.startswith(_NOTES_OF_LIBRARIES):
        return False
    if hasattr(type(member), "__get__") or _is_method_like(member):
        return False
    # A library's metaclass fills in what its base class has too, and may put any object of its own there.
    is_filled_in = type(cls) not in (type, abc.ABCMeta) and is_library_class(type(cls))
    if is_filled_in and any(name in vars(base) for base in cls.__mro__ if is_library_class(base)):
        return False
    return not is_filled_in or type(member) in LITERALS or type(member) is tuple


def _member_attributes(cls: Any) -> dict[str, Any]:
    """Return what the members of an enum hold beside their values, unless its methods compute that from them."""
    own = own_bases(cls)
    has_own_new = any("__new_member__" in vars(base) for base in own)  # whose other arguments are kept nowhere else
    return {
        f"{name}.{attribute}": value
        for name, member in cls.__members__.items()
        for attribute, value in added_attributes(member, _ENUM_ATTRIBUTES).items()
        if has_own_new or not any(sets_attribute(base, attribute) for base in own)
    }


def _fields(cls: Any) -> list[Any]:
    """Return what the generated methods of an enum, or of a class with fields, were made from."""
    if issubclass(cls, enum.Enum):
        return [part for name, member in cls.__members__.items() for part in (name, member._value_)]
    left_out = _added_later(cls) | steered_fields(cls, "unhashed_fields")
    if definition := kind_of(cls).definition:
        return definition(cls, left_out)
    own = vars(cls)
    if "__dataclass_fields__" not in own and "__attrs_attrs__" not in own:
        return []
    if "__attrs_attrs__" in own:
        fields = [field for field in cls.__attrs_attrs__ if field.name not in left_out]
        return [[field.name, *_attrs_options(field)] for field in fields]
    parts: list[Any] = [_flags(_dataclass_options(cls.__dataclass_params__))]
    for name, field in cls.__dataclass_fields__.items():
        if name not in left_out:
            default = field.default_factory if field.default is dataclasses.MISSING else field.default
            given = "factory" if default is field.default_factory else "default"
            parts.append(f"{name} {field._field_type.name} {_flags(_field_options(field))} {given}")
            is_described_below = is_field_info(default) and "__pydantic_fields__" in own
            parts.append("<none>" if default is dataclasses.MISSING or is_described_below else default)
            if field.metadata:
                parts.append(_sorted_metadata(field.metadata))
    return parts + dataclass_definition(cls, left_out)


def _added_later(cls: type) -> set[str]:
    """A base's promise to keep a default does not bind a subclass that declares the field again."""
    if not (added := steered_fields(cls, "added_later")):
        return added
    declared_again = set(own_annotations(cls)).difference(vars(cls).get("__added_later__", ()))
    return added - declared_again


def _sorted_metadata(metadata: MappingProxyType[Any, Any]) -> MappingProxyType[Any, Any]:
    """A field's metadata is looked up by key, so its order does not count as that of other mapping proxies does."""
    if not ONLY_STR.issuperset(map(type, metadata)):
        return metadata
    return MappingProxyType({key: metadata[key] for key in sorted(metadata)})


def _flags(options: tuple[Any, ...]) -> str:
    return "".join("1" if option is True else "0" if option is False else "-" for option in options)
