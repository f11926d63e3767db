"""Lets an object hold any value and still be a job's argument, which Sisyphus searches, deep-copies and pickles."""

from __future__ import annotations

import copy
import io
import sys
import types
from typing import Any, TypeVar

from i6_serialization.errors import LimitError
from i6_serialization.source.homes import import_path
from i6_serialization.values.contents import is_exported_method, is_job, is_path, objects_within
from i6_serialization.values.pytorch.weights import write_count

C = TypeVar("C", bound="JobArgument")

_PACKED = "__packed__"


class JobArgument:
    """Mix-in for classes with their own ``_sis_hash``; for any other, ``__sis_state__`` would be the hash."""

    _holds_any_value = True

    def __sis_state__(self) -> list[Any]:
        """Show Sisyphus just the paths: its search for inputs fails on arrays, dates and dtypes."""
        return [obj for obj in objects_within(self, with_keys=False) if is_path(obj)]

    def __copy__(self: C) -> C:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self: C, memo: dict[Any, Any]) -> C:
        try:
            return self._deep_copy(memo)
        except RecursionError:
            raise LimitError(
                f"a {type(self).__name__} is nested too deeply for copy.deepcopy, which Sisyphus applies to a job's "
                "arguments; flatten it, or raise the limit with sys.setrecursionlimit."
            ) from None

    def _deep_copy(self: C, memo: dict[Any, Any]) -> C:
        twin = memo[id(self)] = type(self).__new__(type(self))
        if (JobArgument, id(self)) in memo:  # an outer argument has looked through this one already
            vars(twin).update(copy.deepcopy(vars(self), memo))
            return twin
        held = list(objects_within(vars(self)))
        memo.update({(JobArgument, id(obj)): obj for obj in held if isinstance(obj, JobArgument)})
        memo.update({id(obj): obj for obj in held if isinstance(obj, types.ModuleType) or is_exported_method(obj)})
        vars(twin).update(copy.deepcopy(vars(self), memo))
        for parameter in filter(_is_parameter, held):
            if id(parameter) in memo:
                twin_parameter = _with_history(memo[id(parameter)], *_history(parameter))
                vars(twin_parameter).update(copy.deepcopy(vars(parameter), memo))  # torch drops these too
        return twin

    def __getstate__(self) -> dict[str, Any]:
        held = list(objects_within(vars(self)))
        if not any(map(needs_packing, held)):
            return dict(vars(self))
        return {_PACKED: _pack(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if _PACKED in state:
            vars(self).update(_unpack(self, *vars(self).pop(_PACKED)))


def _is_parameter(obj: Any) -> bool:
    return "torch" in sys.modules and type(obj) is sys.modules["torch"].nn.Parameter


def _history(parameter: Any) -> tuple[int, bool]:
    return write_count(parameter), parameter.grad is not None


def _with_history(parameter: Any, writes: int, has_gradient: bool) -> Any:
    """Give a copy the signs by which trained weights are told from fresh ones; torch drops them."""
    torch = sys.modules["torch"]
    for _ in range(min(writes, 16) - write_count(parameter)):  # no constructor writes more often
        torch.autograd.graph.increment_version(parameter)
    if has_gradient and parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter


def _new_parameter(data: Any, requires_grad: bool, attributes: dict[str, Any], writes: int, has_gradient: bool) -> Any:
    parameter = sys.modules["torch"].nn.Parameter(data.clone(), requires_grad)
    vars(parameter).update(attributes)
    return _with_history(parameter, writes, has_gradient)


def _is_local(definition: Any) -> bool:
    is_python = isinstance(definition, types.FunctionType) or definition.__module__ != "builtins"
    return is_python and not import_path(definition)


def needs_packing(obj: Any) -> bool:
    """Tell whether plain pickling or copying would fail on ``obj``, or drop its signs of training."""
    if isinstance(obj, types.ModuleType) or _is_parameter(obj) or is_exported_method(obj):
        return True
    return _is_local(obj if isinstance(obj, types.FunctionType | type) else type(obj))


def _pack(argument: JobArgument) -> tuple[bytes, list[Any]]:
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
            if isinstance(obj, JobArgument) and type(obj).__getstate__ is JobArgument.__getstate__:
                return object.__new__, (type(obj),), dict(vars(obj))
            if _is_parameter(obj):
                return _new_parameter, (obj.data, obj.requires_grad, dict(vars(obj)), *_history(obj))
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


def _unpack(argument: JobArgument, packed: bytes, outside: list[Any]) -> dict[str, Any]:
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
