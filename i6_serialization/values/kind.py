"""What is known about each family of classes: its state, what it holds, its fields, and how it is rebuilt.

States and names are complete, and the same under every Python version. They serve `Assign`, `content_hash` and the
values that Sisyphus cannot hash, so stored hashes rest on every line. To add a family, put its functions into a file
in ``libraries/`` and its row into `KINDS`. Rows are keyed by class path, so that no library is imported for them.
"""

from __future__ import annotations

import contextlib
import copy
import enum
import functools
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from i6_serialization.source.homes import import_path, public_home, public_path
from i6_serialization.values import arrays
from i6_serialization.values.fields import Field, declared_fields, has_declared_fields, old_name
from i6_serialization.values.general import attribute_steps, instance_attributes, pickled_state
from i6_serialization.values.libraries import absl, arrow, fiddle, omegaconf, pydantic, transformers
from i6_serialization.values.pythons import LASTING_NAMES, type_state, wrapper_attributes
from i6_serialization.values.pytorch.modules import module_state
from i6_serialization.values.pytorch.tensors import tensor_state
from i6_serialization.values.reduction import ShortCall
from i6_serialization.values.registered import is_registered, registered_state
from i6_serialization.values.sisyphus_state import members

# These move their inner modules between releases, so their names count by where users import them from.
_BY_PUBLIC_HOME = sys.stdlib_module_names | {"numpy", "pandas", "torch"}
# Stand-alone classes and the ones that they stand in for must hash alike.
_INTERCHANGEABLE = ("i6_serialization.", "sisyphus.delayed_ops", "sisyphus.job_path", "i6_core.returnn.config")
_PLACEHOLDERS = ("_merger", "_phcount")  # what Python 3.14 derives from the arguments of a partial method

Steps = list[tuple[str, Any]]
"""The values directly inside another, each with the step that leads to it, such as ``.dropout``."""


class Kind(NamedTuple):
    """What is known about one family of classes. ``None`` means that the general rule applies."""

    #: What counts in an instance. It enters hashes, and so is never edited after a release.
    state: Callable[[Any], Any] | None = None
    #: What an instance holds; needed only if the state hides or digests values.
    contents: Callable[[Any], Steps] | None = None
    #: The fields of a class, with their keywords and defaults.
    fields: Callable[[Any], list[Field]] | None = None
    #: What counts in a user's subclass beside its members, given the fields that decorators leave out.
    definition: Callable[[Any, Collection[str]], list[Any]] | None = None
    #: Calls that may rebuild an instance, the shortest first. Without a fitting one, it is written as pickle would.
    calls: Callable[[Any], Iterator[ShortCall]] | None = None
    #: Whether the state of an instance may rest on the process, as on its environment. A job then stores the call.
    rests_on_process: Callable[[Any], bool] | None = None
    #: Whether the order of the state's entries may reach a result, as that of a dict may.
    keeps_order: bool = False
    #: Takes such a state, and gives the dotted name of any code that it names, which then counts in the content hash.
    named_code: Callable[[Any], str | None] | None = None
    #: What Sisyphus's hash takes in beside the state, in words for `check`.
    drift: str | None = None
    #: Whether the state has what a user sets on an instance. Otherwise that is added to it.
    sees_attributes: bool = False


def class_path(obj: Any) -> str:
    """Return the dotted name that stands for a class or function in a hash.

    >>> import pathlib
    >>> class_path(pathlib.PurePosixPath)
    'pathlib.PurePosixPath'
    """
    if moved := old_name(obj):
        return ".".join(moved)
    if type(obj) is type and obj in LASTING_NAMES:
        return LASTING_NAMES[obj]
    module, qualname = import_path(obj) or (str(obj.__module__), obj.__qualname__)
    if module == "posix" and qualname.startswith("_"):  # `os.path.normpath` is one of these in later Pythons
        module, qualname = public_path(obj) or (module, qualname)
    elif module.startswith(_INTERCHANGEABLE):
        module = "i6_serialization"
    elif module.partition(".")[0] in _BY_PUBLIC_HOME:
        module = public_home(module, qualname)
    return "numpy.bool" if (module, qualname) == ("numpy", "bool_") else f"{module}.{qualname}"


def _attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda obj: {name: getattr(obj, name) for name in names} | wrapper_attributes(getattr(obj, "__dict__", {}))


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
    sizes = None if operation else dim.dyn_size_ext  # those of a derived dim are computed when first needed
    if sizes is not None and hasattr(sizes.raw_tensor, "tolist"):
        state["sizes"] = sizes.raw_tensor.tolist()
    return state


def _built_in_function(function: Any) -> Any:
    return class_path(function) if import_path(function) else {"self": function.__self__, "name": function.__name__}


def _container(plain: type) -> Callable[[Any], dict[str, Any]]:
    return lambda obj: {"elements": plain(obj), **members(obj)}


def _path_text(path: Any) -> str:
    return str(copy.copy(path))  # the text is cached on the path, where a Sisyphus before October 2024 hashes it


def _own_attributes(obj: Any) -> Steps:
    return attribute_steps(vars(obj))


def no_contents(obj: Any) -> Steps:
    """The contents of a value that holds only numbers and text."""
    return []


# transformers 4 and 5 have these under different names.
_MODEL_CONFIG = Kind(transformers.config_state, _own_attributes, drift=transformers.CONFIG_DRIFT, sees_attributes=True)
_TOKENIZER = Kind(
    transformers.tokenizer_state, _own_attributes, drift=transformers.TOKENIZER_DRIFT, sees_attributes=True
)

#: A class that can be pickled has a released hash already, so it gets a state only where that hash is wrong.
KINDS: dict[str, Kind] = {
    "absl.flags._flagvalues.FlagValues": Kind(absl.flags_state, sees_attributes=True),
    "array.array": Kind(lambda array: {"typecode": array.typecode, "elements": array.tolist()}),
    "builtins.builtin_function_or_method": Kind(_built_in_function),
    "builtins.bytearray": Kind(bytes),
    "builtins.ellipsis": Kind(repr),
    "builtins.frozendict": Kind(lambda mapping: {"items": dict(mapping), **members(mapping)}),
    "builtins.frozenset": Kind(_container(frozenset)),
    "builtins.list": Kind(_container(list)),
    "builtins.mappingproxy": Kind(dict),
    "builtins.method": Kind(_attributes("__self__", "__func__")),
    "builtins.method_descriptor": Kind(_attributes("__objclass__", "__name__")),
    "builtins.module": Kind(lambda module: module.__name__, sees_attributes=True),
    "builtins.range": Kind(_attributes("start", "stop", "step")),
    "builtins.set": Kind(_container(set)),
    "builtins.slice": Kind(_attributes("start", "stop", "step")),
    "builtins.wrapper_descriptor": Kind(_attributes("__objclass__", "__name__")),
    "collections.OrderedDict": Kind(lambda mapping: {"items": list(mapping.items()), **vars(mapping)}),
    "collections.defaultdict": Kind(lambda mapping: {"items": dict(mapping), **members(mapping)}),
    "collections.deque": Kind(lambda deque: {"elements": list(deque), "maxlen": deque.maxlen, **members(deque)}),
    "datetime.date": Kind(lambda date: date.isoformat()),
    "datetime.datetime": Kind(_moment),
    "datetime.time": Kind(_moment),
    "datetime.timedelta": Kind(_attributes("days", "seconds", "microseconds")),
    "datetime.timezone": Kind(lambda zone: {"offset": zone.utcoffset(None), "name": zone.tzname(None)}),
    "decimal.Decimal": Kind(str),
    "fiddle._src.config.Buildable": Kind(
        fiddle.config_state, fiddle.config_contents, calls=fiddle.config_calls, drift=fiddle.DRIFT, sees_attributes=True
    ),
    "fractions.Fraction": Kind(_attributes("numerator", "denominator")),
    "functools.partial": Kind(_attributes("func", "args", "keywords")),
    "functools.partialmethod": Kind(lambda method: {n: v for n, v in vars(method).items() if n not in _PLACEHOLDERS}),
    "numpy.dtype": Kind(arrays.dtype_state),
    "numpy.generic": Kind(arrays.array_state, arrays.array_contents),
    "numpy.ndarray": Kind(arrays.array_state, arrays.array_contents),
    "omegaconf.basecontainer.BaseContainer": Kind(
        omegaconf.tree_state,
        calls=omegaconf.tree_calls,
        rests_on_process=omegaconf.has_interpolation,
        keeps_order=True,
        named_code=omegaconf.target_of,
    ),
    "pandas.DataFrame": Kind(arrays.frame_state, arrays.frame_contents),
    "pandas.Index": Kind(arrays.index_state, arrays.column_contents),
    "pandas.Series": Kind(
        lambda series: {"name": series.name, "index": series.index, **arrays.column_state(series)},
        arrays.column_contents,
    ),
    "pandas.Timedelta": Kind(lambda duration: duration.isoformat()),
    "pathlib.PurePath": Kind(_path_text, no_contents),
    "pyarrow.lib.Array": Kind(arrow.column_state, no_contents),
    "pyarrow.lib.ChunkedArray": Kind(arrow.column_state, no_contents),
    "pyarrow.lib.RecordBatch": Kind(arrow.table_state, no_contents),
    "pyarrow.lib.Table": Kind(arrow.table_state, no_contents),
    "pydantic.main.BaseModel": Kind(
        pydantic.model_state,
        pydantic.model_contents,
        fields=pydantic.model_fields,
        definition=pydantic.model_definition,
        calls=pydantic.model_calls,
        drift=pydantic.DRIFT,
        sees_attributes=True,
    ),
    pydantic.FIRST_MODEL: Kind(definition=pydantic.first_model_definition, sees_attributes=True),
    "re.Pattern": Kind(_attributes("pattern", "flags")),
    "returnn.tensor.dim.Dim": Kind(_dim),
    "torch.Tensor": Kind(tensor_state, _own_attributes, sees_attributes=True),
    "torch.device": Kind(str),
    "torch.dtype": Kind(str),
    "torch.nn.Module": Kind(module_state, sees_attributes=True),
    "transformers.configuration_utils.PreTrainedConfig": _MODEL_CONFIG,
    "transformers.configuration_utils.PretrainedConfig": _MODEL_CONFIG,
    "transformers.generation.configuration_utils.GenerationConfig": _MODEL_CONFIG,
    "transformers.tokenization_utils_fast.PreTrainedTokenizerFast": _TOKENIZER,
    "transformers.tokenization_utils_tokenizers.TokenizersBackend": _TOKENIZER,
    "types.GenericAlias": Kind(lambda alias: {"origin": alias.__origin__, "arguments": alias.__args__}),
    "types.UnionType": Kind(lambda union: set(union.__args__)),
    "typing.ForwardRef": Kind(repr),
    "typing.TypeVar": Kind(repr),
    "typing._Final": Kind(type_state),
    "uuid.UUID": Kind(str),
    "zoneinfo.ZoneInfo": Kind(str),
}


def _kind_of(cls: type) -> Kind:
    if issubclass(cls, enum.Enum):
        return Kind(_member)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return Kind(_attributes(*cls._fields))
    if any(map(pydantic.is_first_model, cls.__mro__)):
        return KINDS[pydantic.FIRST_MODEL]
    return next((KINDS[path] for path in map(class_path, cls.__mro__) if path in KINDS), Kind())


#: Returns the row of the nearest base of a class in `KINDS`. Enums and named tuples come first.
kind_of: Callable[[type], Kind] = functools.lru_cache(maxsize=1024)(_kind_of)


def fields_of(cls: type) -> list[Field] | None:
    """Return the fields of a dataclass, attrs class or pydantic model, and ``None`` for any other class."""
    return (kind_of(cls).fields or declared_fields)(cls)


def has_state(cls: type) -> bool:
    """Tell whether the state of this class is fixed here or by `register_state`, rather than left to its pickling."""
    return kind_of(cls).state is not None or is_registered(cls)


def settling_call(obj: Any) -> ShortCall | None:
    """Return a call that gives ``obj`` as it reads here, if it might read otherwise in another process.

    A job is hashed in the manager and writes its config in a worker. It must write the values that were hashed.
    """
    kind = kind_of(type(obj))
    if kind.rests_on_process and kind.calls:
        with contextlib.suppress(Exception):  # no call gives it, as on a cycle
            if kind.rests_on_process(obj):
                return next(kind.calls(obj), None)
    return None


def state_of(obj: Any) -> Any:
    """Return what tells ``obj`` from other instances of its class, which is no plain scalar or container."""
    return registered_state(obj) if is_registered(type(obj)) else built_in_state(obj)


def built_in_state(obj: Any) -> Any:
    """Return the state that ``obj`` has without `register_state`: by its kind, its fields, or the pickle protocol."""
    cls: type = type(obj)
    if state := kind_of(cls).state:
        return state(obj)
    if hasattr(cls, "__sis_state__") and not hasattr(cls, "_sis_hash"):
        return obj.__sis_state__()
    if not has_declared_fields(cls):
        return pickled_state(obj)
    attributes = instance_attributes(obj)
    if isinstance(obj, dict):
        attributes["<items>"] = dict(obj)
    return attributes
