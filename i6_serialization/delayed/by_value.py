"""Which importable functions and classes a pickled job holds by value, and how.

A job writes them by their source, perhaps days later. By name, it would get them from the recipe as it is then.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import types
from collections.abc import Container, Iterator
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.annotations import settle_class_members, with_settled_annotations
from i6_serialization.source.classes import methods_of, owner_of
from i6_serialization.source.compiled import PackedCode
from i6_serialization.source.copies import path_of_original
from i6_serialization.source.definition import definition_of
from i6_serialization.source.homes import import_path, is_installed
from i6_serialization.values.contents import objects_within

_CACHED = type(functools.cache(len))


def is_definition(obj: Any) -> bool:
    """Tell whether ``obj`` is a class, or a function that may be behind ``lru_cache``."""
    return isinstance(obj, types.FunctionType | type | _CACHED)


def is_named_tuple(obj: Any) -> bool:
    """Tell whether ``obj`` is an instance of a named tuple."""
    return isinstance(obj, tuple) and hasattr(type(obj), "_fields")


def written_by_source(argument: Any) -> dict[int, Any]:
    """Return, by their ids, the definitions whose text may end up in the file that ``argument`` writes."""
    held = [argument, *objects_within(vars(argument))]
    # Each entry has values, the module whose functions among them are written, and whether its classes are too.
    pending = [(*obj._carried_code(), True) for obj in held if hasattr(type(obj), "_carried_code")]
    pending.append((held[1:], None, False))
    return _reached(pending)


def values_of_definitions(values: list[Any], module: str) -> list[Any]:
    """Return the values that are used by the functions and classes of ``module`` within ``values``."""
    used = []
    for definition in _reached([(values, module, True)]).values():
        with contextlib.suppress(SourceError):
            used += _needs(definition)
    return used


def _reached(pending: list[Any]) -> dict[int, Any]:
    found: dict[int, Any] = {}
    seen: set[tuple[int, bool]] = set()
    while pending:
        values, module, with_classes = pending.pop()
        for obj in objects_within(values):
            definition = obj if is_definition(obj) else type(obj)
            if (id(definition), with_classes) in seen or not _is_written(definition, module, with_classes):
                continue
            seen.add((id(definition), with_classes))
            with contextlib.suppress(SourceError):  # then it is imported, or writing says why not
                needs = [*_needs(definition), owner_of(definition)]
                found.update({id(part): part for part in (definition, *_parts(definition))})
                pending.append((needs, module if with_classes else definition.__module__, with_classes))
    return found


def foreign_hook(definition: Any, frozen: Container[int]) -> type | None:
    """Return the base or metaclass that would run on a copy of a class while it is still empty, if there is one."""
    if not isinstance(definition, type) or not import_path(definition):
        return None
    metaclass: type = type(definition)
    for maker in (*definition.__mro__[1:], *metaclass.__mro__):
        is_foreign = id(maker) not in frozen and maker.__module__.partition(".")[0] not in sys.stdlib_module_names
        if is_foreign and _hooks_of(maker):
            return maker
    return None


def copyable(definitions: dict[int, Any]) -> dict[int, Any]:
    """Return the definitions that can be loaded by value. Classes refer to each other, so it is all or none."""
    if not any(foreign_hook(definition, definitions) for definition in definitions.values()):
        return definitions
    classes = [each for each in definitions.values() if isinstance(each, type)]
    by_name = {id(part) for cls in classes for part in (cls, *_parts(cls))}
    return {key: definition for key, definition in definitions.items() if key not in by_name}


def _hooks_of(cls: type) -> list[str]:
    names = ("__new__", "__init__") if issubclass(cls, type) else ("__init_subclass__",)
    return [name for name in names if name in vars(cls)]


def _is_written(definition: Any, module: str | None, with_classes: bool) -> bool:
    home = definition.__module__
    if path_of_original(definition):
        return True
    if not isinstance(home, str) or (home != module and import_path(definition)):
        return False
    return not is_installed(home) and (with_classes or not isinstance(definition, type) or not import_path(definition))


def _needs(definition: Any) -> list[Any]:
    texts = [definition_of(definition, for_writing=for_writing) for for_writing in (False, True)]
    values = [value for text in texts for value in (*text.needs.values(), *text.attributes.values())]
    overloads = getattr(definition, "registry", {}) if _dispatches(definition) else {}
    return [*values, *overloads, *overloads.values()]


def _parts(definition: Any) -> Iterator[Any]:
    """Yield the methods and nested classes, which pickle would otherwise look up in the module's class."""
    if isinstance(definition, type):
        yield from methods_of(definition)
        for member in vars(definition).values():
            member = getattr(member, "__func__", member) if isinstance(member, staticmethod | classmethod) else member
            if is_definition(member) and member.__qualname__.startswith(f"{definition.__qualname__}."):
                yield from (member, *_parts(member))


def _dispatches(function: Any) -> bool:
    return isinstance(function, types.FunctionType) and {"dispatch", "registry", "__wrapped__"} <= vars(function).keys()


def reduced_definition(definition: Any, pickler: Any, hooks: list[tuple[type, str, Any]]) -> tuple[Any, ...]:
    """Return how a cloudpickle ``pickler`` stores a function or class by value, with source in place of bytecode.

    Methods that run for each new subclass go to ``hooks``, to be set once all classes are loaded.
    """
    from cloudpickle.cloudpickle import _dynamic_class_reduce

    if isinstance(definition, _CACHED):
        return _cached, (definition.__wrapped__, definition.cache_parameters())
    if _dispatches(definition):
        return functools.singledispatch, (definition.__wrapped__,), dict(definition.registry), None, None, _register
    if not isinstance(definition, type):
        make, (_, *arguments), *rest = pickler._dynamic_function_reduce(with_settled_annotations(definition))
        return make, (PackedCode(definition), *arguments), *rest
    make, (*arguments, tracker, extra), (members, slots), *rest = _dynamic_class_reduce(definition)
    settle_class_members(definition, members)
    if import_path(definition):
        tracker = None  # or loading in this process would overwrite the methods of the module's own class
        hooks += [(definition, name, members.pop(name)) for name in _hooks_of(definition) if name in members]
    return make, (*arguments, tracker, extra), (members, slots), *rest


def reduced_member(obj: Any) -> Any:
    """Return how to store those members of a class that hold a lock, or that differ between Python versions."""
    if obj is dataclasses.KW_ONLY:  # a copy would be an ordinary field's type
        return getattr, (dataclasses, "KW_ONLY")
    if type(obj) is functools.cached_property:
        return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
    if type(obj) is dataclasses._DataclassParams:  # type: ignore[attr-defined]
        return types.SimpleNamespace, (), {name: getattr(obj, name) for name in type(obj).__slots__}
    return NotImplemented


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _register(function: Any, overloads: dict[type, Any]) -> None:
    for cls, overload in overloads.items():
        function.register(cls, overload)
