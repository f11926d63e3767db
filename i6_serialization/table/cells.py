"""What a cell of a table can hold, and the cell for a value that is not taken apart any further."""

from __future__ import annotations

import contextlib
import enum
import functools
import numbers
import os
import types
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeAlias, cast

from i6_serialization.hashing.encode import Encoder, short_hash, shorten
from i6_serialization.source.homes import import_path
from i6_serialization.values.contents import is_job, is_path
from i6_serialization.values.kind import class_path
from i6_serialization.values.markers import STEERS_THE_HASH

Cell: TypeAlias = "bool | int | float | str | list[Cell] | None"
"""A value that JSON can hold."""

MAX_TEXT = 1000
MAX_ELEMENTS = 32
_MAX_NESTED_ELEMENTS = 64
_MAX_LIST_DEPTH = 3
_MAX_INT_BITS = 1024
_FIRST_WITH_EXPONENT = 1e16

# The text of these says all about them.
_TOLD_BY_STR = frozenset({"datetime", "decimal", "fractions", "uuid", "zoneinfo", "ipaddress", "typing"})
_TOLD_BY_STR_CLASSES = frozenset(
    {"builtins.complex", "builtins.range", "builtins.slice", "builtins.ellipsis", "numpy.dtype", "torch.dtype"}
    | {"torch.device", "types.GenericAlias", "types.UnionType"}
)


class NoCell(Exception):
    """The value has parts that need cells of their own."""


class DottedName(str):
    """The import path of a class or function. A table shows only as much of its end as tells it from the others."""

    __slots__ = ()


class Rounded(float):
    """A number that is written with a fixed count of decimal places, as ``7.10``."""

    __slots__ = ("_digits",)
    _digits: int

    def __repr__(self) -> str:
        return f"{self:.{self._digits}f}"


def rounded(cell: Cell, digits: int) -> Cell:
    """Return the cell with its floats as `Rounded`."""
    if isinstance(cell, list):
        return [rounded(element, digits) for element in cell]
    if not isinstance(cell, float) or abs(cell) >= _FIRST_WITH_EXPONENT:
        return cell
    number = Rounded(round(cell, digits))
    number._digits = digits
    return number


class Digests:
    """Hashes values as `Assign` does. It remembers shared parts by ``id()``, so make a new one after a change."""

    @functools.cached_property
    def _hashers(self) -> tuple[Any, Encoder]:
        from i6_serialization.hashing.assign_view import Viewer  # slow to import

        return Viewer(None), Encoder()

    def of(self, value: Any) -> str:
        """Return eight characters that tell ``value`` from others."""
        viewer, encoder = self._hashers
        return shorten(encoder.encode(viewer.view(value)))[:8]


current_digest: ContextVar[Callable[[Any], str] | None] = ContextVar("current_digest", default=None)
"""Set while one value is flattened, so that a part of many summaries is hashed once."""


def is_own_cell(value: Any) -> bool:
    """Tell whether ``value`` goes into a cell as it is."""
    cls = type(value)
    if cls is str:
        return len(value) <= MAX_TEXT
    if cls is int:
        return bool(value.bit_length() <= _MAX_INT_BITS)
    return cls is float or cls is bool or value is None or cls is DottedName


def cell_of(value: Any, depth: int = 0) -> Cell:
    """Return the one cell that stands for ``value``, or raise `NoCell`."""
    if is_own_cell(value):
        return cast(Cell, value)
    cls: type = type(value)
    if cls is int:
        return f"<int #{short_hash(hex(value))[:8]}>"
    if cls is str:
        return f"{value[:60]}... {summary(value)}"
    if cls is dict or hasattr(cls, STEERS_THE_HASH):
        raise NoCell
    if isinstance(value, enum.Enum):
        return value.name or cell_of(value.value, depth)
    if isinstance(value, list | tuple | set | frozenset) and not hasattr(cls, "_fields"):
        return _list_cell(value, depth)
    if is_path(value):
        return _path_text(value)
    if is_job(value):
        return str(value._sis_id().rpartition("/")[2])
    if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | types.ModuleType):
        return _name_of(value)
    return _library_cell(value, depth)


def _list_cell(elements: Any, depth: int) -> Cell:
    if len(elements) > MAX_ELEMENTS or depth >= _MAX_LIST_DEPTH:
        raise NoCell
    cells, size = [], 0
    for element in elements:
        cells.append(cell_of(element, depth + 1))
        size += size_of(cells[-1])
        if size > _MAX_NESTED_ELEMENTS:
            raise NoCell
    if isinstance(elements, set | frozenset):
        cells.sort(key=repr)
    return cells


def size_of(cell: Cell) -> int:
    """Return how many values a cell holds."""
    if type(cell) is not list:
        return 1
    return sum(map(size_of, cell)) if list in map(type, cell) else max(len(cell), 1)


def _path_text(path: Any) -> str:
    if is_job(path.creator):
        return f"{cell_of(path.creator)}/output/{path.path}"
    return str(path.path)


def _name_of(definition: Any) -> str:
    if isinstance(definition, types.ModuleType):
        return DottedName(definition.__name__)
    if isinstance(definition, type) or import_path(definition):
        return DottedName(class_path(definition))
    return summary(definition, definition.__name__.strip("<>"))  # closures of one name may differ


def _library_cell(value: Any, depth: int) -> Cell:
    cls: type = type(value)
    if hasattr(cls, "__array__") and hasattr(cls, "shape"):
        return _array_cell(value, depth)
    if isinstance(value, bytes | bytearray):
        return repr(bytes(value)) if len(value) <= MAX_ELEMENTS else summary(value)
    if hasattr(cls, "get_secret_value"):  # pydantic's SecretStr
        return summary(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str):
        return cell_of(str.__str__(value))
    if cls.__module__ in _TOLD_BY_STR or any(class_path(base) in _TOLD_BY_STR_CLASSES for base in cls.__mro__[:-1]):
        return str(value)
    if isinstance(value, numbers.Integral):
        return cell_of(int(value))
    if isinstance(value, float):
        return float(value)
    raise NoCell


def _array_cell(array: Any, depth: int) -> Cell:
    shape = tuple(array.shape)
    if not shape and str(array.dtype) in ("float16", "float32"):
        return float(str(array))  # 0.1, and not 0.10000000149011612
    if len(shape) <= 1 and sum(shape) <= MAX_ELEMENTS:
        with contextlib.suppress(Exception):  # a tensor may have no data, and an array may hold any object
            plain = array.tolist()
            if type(plain) is not type(array):
                return cell_of(plain, depth)
    return summary(array, f"{type(array).__name__} {'x'.join(map(str, shape))}".strip())


def summary(value: Any, title: str = "") -> str:
    """Return a text such as ``<list of 5000 #Ab3dEf6h>``, whose digest tells values apart as `Assign` does."""
    if not title and isinstance(value, str | bytes | list | tuple | set | frozenset | dict):
        title = f"{type(value).__name__} of {len(value)}"
    title = title or type(value).__name__
    try:
        return f"<{title} #{(current_digest.get() or Digests().of)(value)}>"
    except Exception:  # an unhashed value may be anything
        return f"<{title}>"


def is_same(first: Cell, second: Cell) -> bool:
    """Tell whether two cells hold one value. As in a hash, ``1``, ``1.0`` and ``True`` differ, and NaN equals NaN."""
    return first is second or repr(first) == repr(second)


def cell_text(cell: Cell) -> str:
    """Return a cell as people read it. A string is quoted only if its ends could not be seen otherwise."""
    if isinstance(cell, str) and cell and cell == cell.strip():
        return str(cell)
    return repr(cell)
