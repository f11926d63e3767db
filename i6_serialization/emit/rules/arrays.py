"""Forms for NumPy's and torch's arrays, scalars and types."""

from __future__ import annotations

import math
import sys
from typing import Any

from i6_serialization.emit.forms import (
    Constructor,
    Context,
    Reference,
    Rule,
    Subscript,
    method_call,
    restore_attributes,
    set_item,
    staged,
)
from i6_serialization.emit.rules.instances import instance_form
from i6_serialization.errors import LimitError

MAX_ELEMENTS = 250_000


def _check_size(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise LimitError(
            f"it has {count:,} elements, and at most {MAX_ELEMENTS:,} are written into the text. "
            "Save it to a file (numpy.save, torch.save) and pass that file's Path."
        )


def _dtype_argument(dtype: Any) -> Any:
    if dtype.names or dtype.subdtype or dtype.metadata or dtype.kind == "T":
        return dtype
    return dtype.name if dtype.isnative and dtype.kind not in "SUV" else dtype.str


def _dtype(dtype: Any, context: Context) -> Any:
    argument = _dtype_argument(dtype)
    return instance_form(dtype, context) if argument is dtype else Constructor(Reference("numpy", "dtype"), argument)


def _numbers(array: Any) -> Any:
    """Return nested lists with no more digits than the array's precision needs."""
    if array.dtype.kind == "M" or array.dtype.char == "g":
        return array.astype(str).tolist()
    if array.dtype.kind == "m":
        return array.astype("int64").tolist()
    if array.dtype.char in "ef":
        short = array.astype(str).astype("float64")
        if short.astype(array.dtype).tobytes() == array.tobytes():
            return short.tolist()
    return array.tolist()


def _is_uniform(array: Any) -> bool:
    first = array.flat[0]
    is_equal = array.dtype.kind in "biuf" and bool((array == first).all())
    return is_equal and (first != 0 or not sys.modules["numpy"].signbit(array).any())  # -0.0 equals 0.0


def _array(array: Any, context: Context) -> Any:
    numpy = sys.modules["numpy"]
    is_plain = type(array) is numpy.ndarray and array.dtype.kind != "V" and array.dtype.char != "G"
    dtype = _dtype_argument(array.dtype)
    if is_plain and not array.size:
        return Constructor(Reference("numpy", "zeros"), array.shape, dtype=dtype)
    if is_plain and array.size > 4 and _is_uniform(array):
        return Constructor(Reference("numpy", "full"), array.shape, _numbers(array.flat[:1])[0], dtype=dtype)
    _check_size(array.size)
    if not is_plain:
        return instance_form(array, context)
    if array.dtype.kind == "O":  # numpy.array would unpack elements that are lists
        start = Constructor(Reference("numpy", "empty"), array.shape, dtype=dtype)
        return staged(start, [set_item(start, index, element) for index, element in numpy.ndenumerate(array)])
    return Constructor(Reference("numpy", "array"), _numbers(array), dtype=dtype)


def _scalar(scalar: Any, context: Context) -> Any:
    array = sys.modules["numpy"].asarray(scalar)
    if array.dtype.kind in "biufc" and array.dtype.char != "G":
        cls = Reference("numpy", "bool_") if array.dtype.kind == "b" else type(scalar)  # its name in every NumPy
        return Constructor(cls, _numbers(array))
    if array.dtype.kind in "SU":
        return Constructor(type(scalar), bytes(scalar) if array.dtype.kind == "S" else str.__str__(scalar)[:])
    return Subscript(array, ()) if array.dtype.kind in "Mm" else instance_form(scalar, context)


def _tensor_data(tensor: Any, **options: Any) -> Any:
    torch = sys.modules["torch"]
    shape = tuple(tensor.shape)
    if tensor.dtype != torch.float32 or not tensor.numel():
        options = {"dtype": tensor.dtype, **options}
    if tensor.is_meta:
        return Constructor(Reference("torch", "empty"), shape, device="meta", **options)
    if not tensor.numel():
        return Constructor(Reference("torch", "zeros"), shape, **options)
    tensor = tensor.detach().cpu()
    if tensor.numel() > 4 and not tensor.is_complex():
        first = tensor[(0,) * tensor.dim()]
        if bool((tensor == first).all()) and (
            first != 0 or not tensor.is_floating_point() or not tensor.signbit().any()
        ):
            return Constructor(Reference("torch", "full"), shape, _tensor_numbers(first), **options)
    _check_size(math.prod(shape))
    return Constructor(Reference("torch", "tensor"), _tensor_numbers(tensor), **options)


def _tensor_numbers(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    has_short_form = tensor.dtype in (torch.float16, torch.float32) and "numpy" in sys.modules
    return _numbers(tensor.resolve_neg().numpy()) if has_short_form else tensor.tolist()


def _tensor(tensor: Any, context: Context) -> Any:
    torch = sys.modules["torch"]
    if isinstance(tensor, torch.nn.Parameter) and (home := context.parameters.setdefault(id(tensor), None)):
        return home
    if tensor.layout == torch.sparse_coo:
        entries = tensor.detach().coalesce()
        start = Constructor(torch.sparse_coo_tensor, entries.indices(), entries.values(), tuple(tensor.shape))
        return staged(start, [method_call(start, "requires_grad_")] if tensor.requires_grad else [])
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided or tensor.is_quantized:
        _check_size(0 if torch.nn.parameter.is_lazy(tensor) else tensor.numel())
        return instance_form(tensor, context)
    if type(tensor) is torch.Tensor:
        start = _tensor_data(tensor, **({"requires_grad": True} if tensor.requires_grad else {}))
    else:
        options = {} if tensor.requires_grad else {"requires_grad": False}
        start = Constructor(type(tensor), _tensor_data(tensor), **options)
    return staged(start, restore_attributes(start, tensor, vars(tensor)))


def _torch_constant(constant: Any, context: Context) -> Any:
    return Reference("torch", str(constant).removeprefix("torch."))


RULES: dict[str, Rule] = {
    "torch.Size": lambda size, _: Constructor(type(size), list(size)),
    "torch.device": lambda device, _: Constructor(type(device), str(device)),
    "torch.dtype": _torch_constant,
    "torch.layout": _torch_constant,
    "torch.memory_format": _torch_constant,
}
FAMILY_RULES: dict[str, Rule] = {
    "numpy.dtype": _dtype,
    "numpy.generic": _scalar,
    "numpy.ndarray": _array,
    "torch.Tensor": _tensor,
}
