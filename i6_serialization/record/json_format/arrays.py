"""NumPy arrays and tensors in JSON, as nested lists."""

from __future__ import annotations

import math
import re
from typing import Any

from i6_serialization.errors import LimitError
from i6_serialization.record.errors import JsonError
from i6_serialization.record.json_format.limits import MAX_CHARACTERS

# No object, record or sub-array types: a few characters of these can describe any amount of memory.
_ARRAY_DTYPE = re.compile(r"bool_?|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)|[<>][iuf][248]|[<>|][US]\d{1,9}")
_TENSOR_DTYPE = re.compile(r"bool|uint8|int(8|16|32|64)|b?float16|float(32|64)|complex(64|128)")


def _checked_dtype(dtype: Any, pattern: re.Pattern[str]) -> str:
    if not isinstance(dtype, str) or not pattern.fullmatch(dtype):
        raise JsonError(f"the dtype {dtype!r:.100} has no JSON form; use numbers, booleans or strings of NumPy.")
    return dtype


def _check_size(shape: Any, bytes_each: int) -> None:
    # An empty axis does not count: before it, the others still take a list each.
    if math.prod(max(int(length), 1) for length in shape) * bytes_each > 8 * MAX_CHARACTERS:
        raise LimitError(
            f"an array of shape {tuple(shape)} is too large for JSON; keep it in a file, and pass its path."
        )


def _flattened(data: Any, shape: Any) -> list[Any]:
    if type(shape) is not list or any(type(length) is not int or length < 0 for length in shape):
        raise ValueError("the shape must be a list of lengths")
    if isinstance(data, str) and shape:
        raise ValueError("compact arrays are not read; write the file without json-tricks's ndarray_compact")
    level = [data]
    for length in shape:
        if any(type(row) is not list or len(row) != length for row in level):
            raise ValueError(f"the data does not have the shape {shape}")
        level = [element for row in level for element in row]
    if not {type(element) for element in level} <= {bool, int, float, complex, str, bytes}:
        raise ValueError(f"the data must be numbers or strings in the shape {shape}")
    return level


def write_array(array: Any) -> dict[str, Any]:
    """Return the fields of an array or NumPy scalar."""
    dtype = _checked_dtype(str(array.dtype), _ARRAY_DTYPE)
    _check_size(array.shape, max(array.itemsize, 24))  # an element takes three characters at least
    fields = {"__ndarray__": array.tolist(), "dtype": dtype, "shape": list(array.shape)}
    if array.ndim > 1:
        fields["Corder"] = bool(array.flags.c_contiguous)
    # json-tricks reads an empty shape as a scalar.
    return fields | {"scalar": False} if array.ndim == 0 and type(array).__name__ == "ndarray" else fields


def read_array(data: Any, dtype: Any, shape: Any, Corder: Any = True, scalar: Any = True, endian: Any = None) -> Any:
    """Return the array that `write_array` or json-tricks wrote."""
    import numpy

    elements = _flattened(data, shape)
    kind = numpy.dtype(_checked_dtype(dtype, _ARRAY_DTYPE))
    widest = max((len(element) for element in elements if isinstance(element, (str, bytes))), default=0)
    _check_size(shape, kind.itemsize or 4 * widest)
    if kind.kind in "iub" and any(type(element) not in (int, bool) for element in elements):
        raise ValueError(f"the data of an array of {dtype} must be whole numbers")  # NumPy would cut them off
    array = numpy.array(elements, dtype=kind).reshape(shape)
    if not shape:
        return array[()] if scalar else array
    return array if Corder else numpy.asfortranarray(array)


def write_tensor(tensor: Any) -> dict[str, Any]:
    """Return the fields of a dense tensor."""
    dtype = _checked_dtype(str(tensor.dtype).removeprefix("torch."), _TENSOR_DTYPE)
    if tensor.is_meta or str(tensor.layout) != "torch.strided":
        raise JsonError("a sparse tensor, or one without data, has no JSON form; pass a dense one.")
    _check_size(tensor.shape, 24)
    fields = {"__tensor__": tensor.tolist(), "dtype": dtype, "shape": list(tensor.shape)}
    return fields | {"requires_grad": True} if tensor.requires_grad else fields


def read_tensor(data: Any, dtype: Any, shape: Any, requires_grad: Any = False) -> Any:
    """Return the tensor that `write_tensor` wrote, on the CPU."""
    import torch

    tensor = torch.tensor(_flattened(data, shape), dtype=getattr(torch, _checked_dtype(dtype, _TENSOR_DTYPE)))
    return tensor.reshape(shape).requires_grad_(requires_grad)


def read_device(name: Any) -> Any:
    """Return the torch device of this name."""
    import torch

    return torch.device(str(name))


def read_size(sizes: Any) -> Any:
    """Return a ``torch.Size``."""
    import torch

    return torch.Size(sizes)
