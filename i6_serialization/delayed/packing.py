"""Pickles the state of a job's argument when that holds modules, or functions and classes that it writes by source."""

from __future__ import annotations

import functools
import io
import pickle
import types
import warnings
from typing import Any

from i6_serialization.delayed.parameters import is_parameter, reduced_parameter
from i6_serialization.source.copies import note_copies, path_of_original
from i6_serialization.source.homes import import_path, public_path
from i6_serialization.values import generators
from i6_serialization.values.added import dropped_attributes
from i6_serialization.values.contents import is_exported_method, is_job, is_path
from i6_serialization.values.kind import settling_call
from i6_serialization.values.pytorch.parametrized import is_parametrized, reduce_parametrized


def _is_local(definition: Any) -> bool:
    is_python = isinstance(definition, types.FunctionType) or definition.__module__ != "builtins"
    return is_python and (not import_path(definition) or path_of_original(definition) is not None)


def needs_packing(obj: Any) -> bool:
    """Tell whether plain pickling or copying would fail on ``obj``, or drop its attributes, history or source."""
    if isinstance(obj, types.ModuleType | types.MappingProxyType) or is_parameter(obj) or is_exported_method(obj):
        return True
    if hasattr(type(obj), "_is_carried_code") or generators.is_global_generator(obj) or path_of_original(obj):
        return True
    if settling_call(obj) or dropped_attributes(obj):
        return True
    definition = obj if isinstance(obj, types.FunctionType | type) else type(obj)
    return _is_local(definition) or _has_other_name(definition)


def _has_other_name(definition: Any) -> bool:
    """Tell whether a module offers what a function made, as after ``rate = make_rate()``. Pickle cannot find that."""
    return "<locals>" in definition.__qualname__ and bool(import_path(definition))


def pack(argument: Any, own_getstate: Any) -> tuple[bytes, list[Any]]:
    """Pickle by value whatever is written by its source. Paths and jobs stay with the outer pickle."""
    from i6_serialization.delayed.by_value import copyable, written_by_source

    frozen = copyable(written_by_source(argument))
    try:
        return _pack(argument, own_getstate, frozen)
    except (pickle.PicklingError, TypeError) as error:
        names = sorted(each.__qualname__ for each in frozen.values() if not _is_local(each))
        if not names:
            raise
        packed = _pack(argument, own_getstate, {})
        warnings.warn(
            f"a job cannot keep a copy of {', '.join(names)} ({error}), so it will write them as the recipe has them "
            "when it runs. Do not edit them until then.",
            stacklevel=2,
        )
        return packed


def _by_import(obj: Any) -> tuple[Any, ...]:
    import pkgutil

    return pkgutil.resolve_name, (":".join(import_path(obj) or ()),)


def _pack(argument: Any, own_getstate: Any, frozen: dict[int, Any]) -> tuple[bytes, list[Any]]:
    import pkgutil

    import cloudpickle

    from i6_serialization.delayed.by_value import is_definition, is_named_tuple, reduced_definition, reduced_member
    from i6_serialization.source.definition import remember_source
    from i6_serialization.values.portable_pickle import reduced_alike

    outside: list[Any] = []
    definitions: list[Any] = []
    hooks: list[Any] = []

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> int | None:
            if obj is argument:
                return -1
            if not (is_path(obj) or is_job(obj)):
                return None
            outside.append(obj)
            return len(outside) - 1

        def reducer_override(self, obj: Any) -> Any:
            if getattr(type(obj), "__getstate__", None) is own_getstate:
                return object.__new__, (type(obj),), dict(vars(obj))
            hooks.extend((obj, name, value) for name, value in dropped_attributes(obj).items())
            if (reduced := reduced_alike(obj)) is not NotImplemented:
                return reduced
            if call := settling_call(obj):
                return functools.partial(call.function(), **call.kwargs), call.args
            if is_parameter(obj):
                return reduced_parameter(obj)
            if is_parametrized(obj):
                return reduce_parametrized(obj)
            if generators.is_global_generator(obj):
                return pkgutil.resolve_name, (f"{generators.MODULE}:{generators.NAME}",)
            if is_exported_method(obj):
                return _by_import(obj)
            if is_named_tuple(obj) and (id(type(obj)) in frozen or _is_local(type(obj))):
                return tuple.__new__, (type(obj), tuple(obj)), getattr(obj, "__dict__", None)  # without its bytecode
            if not is_definition(obj):
                return reduced_member(obj)
            if id(obj) not in frozen and not _is_local(obj):
                return _by_import(obj) if _has_other_name(obj) else super().reducer_override(obj)
            if not import_path(obj) and (path := public_path(obj)):  # made by a library's decorator
                return pkgutil.resolve_name, (":".join(path),)
            definitions.append(obj)
            return reduced_definition(obj, self, hooks)

    file = io.BytesIO()
    packer = Packer(file)
    packer.dump(dict(vars(argument)))
    packer.dump([])  # here the first release stored its notes
    while definitions or hooks:  # a note holds decorators and defaults, which may need notes themselves
        batch = [(each, remember_source(each), import_path(each)) for each in definitions], list(hooks)
        definitions.clear()
        hooks.clear()
        packer.dump(batch)
    return file.getvalue(), outside


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    setter: Any = setattr if isinstance(owner, type) else object.__setattr__  # a frame would take it for a column
    setter(owner, name, value)


def unpack(argument: Any, packed: bytes, outside: list[Any]) -> dict[str, Any]:
    """Return the state that `pack` stored."""
    from i6_serialization.source.compiled import renew_generated_methods
    from i6_serialization.source.definition import restore_source
    from i6_serialization.values.portable_pickle import Unpickler

    class Unpacker(Unpickler):
        def persistent_load(self, position: int) -> Any:
            return argument if position < 0 else outside[position]

    file = io.BytesIO(packed)
    unpacker = Unpacker(file)
    state: dict[str, Any] = unpacker.load()
    entries: list[Any] = [(definition, note, None) for definition, note in unpacker.load()]
    while file.tell() < len(packed):
        notes, hooks = unpacker.load()
        entries += notes
        for hook in hooks:
            _set_attribute(*hook)
    note_copies({path: definition for definition, _, path in entries if path})
    for definition, note, _ in entries:
        restore_source(definition, note)
    for definition, _, _ in entries:
        if isinstance(definition, type):
            renew_generated_methods(definition)
    return state
