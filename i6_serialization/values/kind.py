"""States and names that are complete, and the same under every Python version.

They serve `Assign`, `content_hash` and the values that Sisyphus cannot hash. Stored hashes rest on every line.
Rules are keyed by class path, so that no library is imported for them.
"""

from __future__ import annotations

import enum
import functools
import sys
from collections.abc import Callable
from typing import Any

from i6_serialization.errors import UnstableHashError
from i6_serialization.source.homes import import_path, public_home
from i6_serialization.values import arrays
from i6_serialization.values.fields import field_defaults, old_name
from i6_serialization.values.pytorch.modules import module_state
from i6_serialization.values.pytorch.tensors import tensor_state
from i6_serialization.values.reduction import reduction_of
from i6_serialization.values.sisyphus_state import members

# These move their inner modules between releases, so their names count by where users import them from.
_BY_PUBLIC_HOME = sys.stdlib_module_names | {"numpy", "pandas", "torch"}
# Stand-alone classes and the ones that they stand in for must hash alike.
_INTERCHANGEABLE = ("i6_serialization.", "sisyphus.delayed_ops", "sisyphus.job_path", "i6_core.returnn.config")


def class_path(obj: Any) -> str:
    """Return the dotted name that stands for a class or function in a hash.

    >>> import pathlib
    >>> class_path(pathlib.PurePosixPath)
    'pathlib.PurePosixPath'
    """
    if moved := old_name(obj):
        return ".".join(moved)
    module, qualname = import_path(obj) or (str(obj.__module__), obj.__qualname__)
    if module.startswith(_INTERCHANGEABLE):
        module = "i6_serialization"
    elif module.partition(".")[0] in _BY_PUBLIC_HOME:
        module = public_home(module, qualname)
    return "numpy.bool" if (module, qualname) == ("numpy", "bool_") else f"{module}.{qualname}"


def _attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda obj: {**{name: getattr(obj, name) for name in names}, **getattr(obj, "__dict__", {})}


def _moment(moment: Any) -> dict[str, Any]:
    return {"value": moment.isoformat(), "tzinfo": moment.tzinfo, "fold": moment.fold}


def _member(member: Any) -> Any:
    if not isinstance(member, enum.Flag):
        return {member.name: member.value}
    known_bits = functools.reduce(int.__or__, (flag.value for flag in type(member).__members__.values()), 0)
    return member.value & known_bits if member.value < 0 else member.value  # `~flag` is negative before 3.11


def _dim(dim: Any) -> dict[str, Any]:
    state = {"dimension": dim.dimension, "name": dim.name, "kind": dim.kind and dim.kind.name}
    if operation := dim.derived_from_op:
        state.update(name=None, operation=operation.kind, inputs=operation.inputs)  # RETURNN makes up the name
    if dim.same_as is not None:
        state["same_as"] = dim.same_as
    if dim.vocab is not None:
        state["vocab"] = dim.vocab
    if dim.match_priority:
        state["match_priority"] = dim.match_priority
    if dim.capacity not in (None, dim.dimension) and not operation:
        state["capacity"] = dim.capacity
    return state


def _built_in_function(function: Any) -> Any:
    return class_path(function) if import_path(function) else {"self": function.__self__, "name": function.__name__}


def _container(plain: type) -> Callable[[Any], dict[str, Any]]:
    return lambda obj: {"elements": plain(obj), **members(obj)}


_RULES: dict[str, Callable[[Any], Any]] = {
    "array.array": lambda array: {"typecode": array.typecode, "elements": array.tolist()},
    "builtins.builtin_function_or_method": _built_in_function,
    "builtins.bytearray": bytes,
    "builtins.ellipsis": repr,
    "builtins.frozenset": _container(frozenset),
    "builtins.list": _container(list),
    "builtins.mappingproxy": dict,
    "builtins.method": _attributes("__self__", "__func__"),
    "builtins.method_descriptor": _attributes("__objclass__", "__name__"),
    "builtins.module": lambda module: module.__name__,
    "builtins.range": _attributes("start", "stop", "step"),
    "builtins.set": _container(set),
    "builtins.slice": _attributes("start", "stop", "step"),
    "builtins.wrapper_descriptor": _attributes("__objclass__", "__name__"),
    "collections.OrderedDict": lambda mapping: {"items": list(mapping.items()), **vars(mapping)},
    "collections.defaultdict": lambda mapping: {"items": dict(mapping), **members(mapping)},
    "collections.deque": lambda deque: {"elements": list(deque), "maxlen": deque.maxlen, **members(deque)},
    "datetime.date": lambda date: date.isoformat(),
    "datetime.datetime": _moment,
    "datetime.time": _moment,
    "datetime.timedelta": _attributes("days", "seconds", "microseconds"),
    "datetime.timezone": lambda zone: {"offset": zone.utcoffset(None), "name": zone.tzname(None)},
    "decimal.Decimal": str,
    "fractions.Fraction": _attributes("numerator", "denominator"),
    "functools.partial": _attributes("func", "args", "keywords"),
    "numpy.dtype": arrays.dtype_state,
    "numpy.generic": arrays.array_state,
    "numpy.ndarray": arrays.array_state,
    "pandas.DataFrame": arrays.frame_state,
    "pandas.Index": lambda index: {"names": list(index.names), **arrays.column_state(index)},
    "pandas.Timedelta": lambda duration: duration.isoformat(),
    "pandas.Series": lambda series: {"name": series.name, "index": series.index, **arrays.column_state(series)},
    "pathlib.PurePath": str,
    "re.Pattern": _attributes("pattern", "flags"),
    "returnn.tensor.dim.Dim": _dim,
    "torch.Tensor": tensor_state,
    "torch.device": str,
    "torch.dtype": str,
    "torch.nn.Module": module_state,
    "types.GenericAlias": lambda alias: {"origin": alias.__origin__, "arguments": alias.__args__},
    "types.UnionType": lambda union: set(union.__args__),
    "typing.TypeVar": repr,
    "typing._Final": repr,
    "uuid.UUID": str,
    "zoneinfo.ZoneInfo": str,
}


@functools.lru_cache(maxsize=1024)
def _rule(cls: type) -> Callable[[Any], Any] | None:
    if issubclass(cls, enum.Enum):
        return _member
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return _attributes(*cls._fields)
    return next((_RULES[path] for path in map(class_path, cls.__mro__) if path in _RULES), None)


def has_state(cls: type) -> bool:
    """Tell whether the state of this class is fixed here, rather than left to its pickling."""
    return _rule(cls) is not None


def instance_attributes(obj: Any) -> dict[str, Any]:
    """Return the attributes of ``obj``, without those that merely cache something."""
    cls = type(obj)
    return {
        name: value
        for name, value in members(obj).items()
        if name not in ("__orig_class__", "__weakref__", "__dict__", "_attrs_cached_hash")
        and not isinstance(getattr(cls, name, None), functools.cached_property)
    }


def state_of(obj: Any, steer: Callable[[Any, Any], Any] | None = None) -> Any:
    """Return what tells ``obj`` from other instances of its class, which is no plain scalar or container.

    ``steer`` takes an object and its fields, and marks those that the class's decorators leave out of a hash.
    """
    cls: type = type(obj)
    if rule := _rule(cls):
        return rule(obj)
    if hasattr(cls, "__sis_state__") and not hasattr(cls, "_sis_hash"):
        return obj.__sis_state__()
    if hasattr(cls, "__dataclass_fields__") or field_defaults(cls) is not None:
        state = instance_attributes(obj)
        if isinstance(obj, dict):
            state["<items>"] = dict(obj)
        return steer(obj, state) if steer and hasattr(cls, "_sis_hash") else state
    return _pickled_state(obj)


def _pickled_state(obj: Any) -> Any:
    try:
        reduction = reduction_of(obj)
    except Exception as error:
        raise UnstableHashError(
            f"an object of type {type(obj).__qualname__} has no state to hash ({error}). "
            "Wrap it in Unhashed(value) or HashAs(value, key)."
        ) from error
    if isinstance(reduction, str):
        return reduction
    cls = type(obj)
    state = {
        name: value
        for name, value in reduction.attributes.items()
        if not isinstance(getattr(cls, str(name), None), functools.cached_property)
    }
    further = {
        "<create>": None if reduction.create is cls else reduction.create,
        "<args>": reduction.args or None,
        "<kwargs>": reduction.kwargs or None,
        "<elements>": reduction.elements or None,
        "<items>": dict(reduction.items) or None,
        # An exception has an empty state only once something has looked at its `__dict__`.
        "<state>": None if type(reduction.state) is dict and not reduction.state else reduction.state,
    }
    return state | {name: value for name, value in further.items() if value is not None}
