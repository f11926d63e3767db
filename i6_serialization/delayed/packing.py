"""Pickles the state of a job's argument when that holds lambdas, closures, local classes or modules."""

from __future__ import annotations

import io
import types
from typing import Any

from i6_serialization.delayed.parameters import is_parameter, reduced_parameter
from i6_serialization.source.homes import import_path
from i6_serialization.values.contents import is_exported_method, is_job, is_path


def _is_local(definition: Any) -> bool:
    is_python = isinstance(definition, types.FunctionType) or definition.__module__ != "builtins"
    return is_python and not import_path(definition)


def needs_packing(obj: Any) -> bool:
    """Tell whether plain pickling or copying would fail on ``obj``, or drop its signs of training."""
    if isinstance(obj, types.ModuleType) or is_parameter(obj) or is_exported_method(obj):
        return True
    return _is_local(obj if isinstance(obj, types.FunctionType | type) else type(obj))


def pack(argument: Any, own_getstate: Any) -> tuple[bytes, list[Any]]:
    """Pickle lambdas, closures and local classes by value. Paths and jobs stay with the outer pickle."""
    import pkgutil

    import cloudpickle

    from i6_serialization.source.definition import remember_source

    outside: list[Any] = []
    definitions: list[Any] = []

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
            if is_parameter(obj):
                return reduced_parameter(obj)
            if is_exported_method(obj):
                return pkgutil.resolve_name, (":".join(import_path(obj) or ()),)
            if isinstance(obj, types.FunctionType | type) and _is_local(obj):
                definitions.append(obj)
            return super().reducer_override(obj)

    file = io.BytesIO()
    packer = Packer(file)
    packer.dump(dict(vars(argument)))
    # The worker writes these by their source, and the recipe may have been edited by then.
    packer.dump([(function, remember_source(function)) for function in definitions])
    return file.getvalue(), outside


def unpack(argument: Any, packed: bytes, outside: list[Any]) -> dict[str, Any]:
    import pickle

    from i6_serialization.source.definition import restore_source

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return argument if position < 0 else outside[position]

    unpacker = Unpacker(io.BytesIO(packed))
    state: dict[str, Any] = unpacker.load()
    for function, note in unpacker.load():
        restore_source(function, note)
    return state
