"""NumPy arrays, tensors and pandas frames by their content, without copying them whole."""

from __future__ import annotations

import sys
from hashlib import sha256
from typing import Any

_CHUNK_BYTES = 1 << 22


def array_state(array: Any) -> dict[str, Any]:
    """Return the type, shape and data of an array or NumPy scalar; memory order plays no part."""
    numpy = sys.modules["numpy"]
    plain = numpy.asarray(array)
    state = {"dtype": dtype_state(plain.dtype), "shape": plain.shape, "data": _data(plain)}
    if hasattr(array, "mask"):
        state.update(mask=array.mask, fill_value=array.fill_value)
    return state


def dtype_state(dtype: Any) -> Any:
    """Return a description that tells NumPy dtypes apart."""
    return dtype.descr if dtype.names or dtype.subdtype else dtype.str


def _data(array: Any) -> Any:
    numpy = sys.modules["numpy"]
    if array.dtype.names:  # the bytes between fields are arbitrary
        return {name: _data(array[name]) for name in array.dtype.names}
    if array.dtype.hasobject:
        return array.ravel().tolist()
    if array.dtype.char in "gG":  # and so are those that pad a long double
        return [str(number) for number in array.flat]
    digest = sha256()
    if array.nbytes and array.flags.c_contiguous:
        digest.update(array.reshape(-1).view(numpy.uint8))
    elif array.nbytes:
        size = _CHUNK_BYTES // array.itemsize + 1
        for chunk in numpy.nditer(array, flags=["external_loop", "buffered"], order="C", buffersize=size):
            for start in range(0, len(chunk), size):
                digest.update(chunk[start : start + size].tobytes())
    return digest.hexdigest()


def tensor_state(tensor: Any) -> dict[str, Any]:
    """Return the type, shape and data of a tensor; its device plays no part."""
    torch = sys.modules["torch"]
    state = {"dtype": str(tensor.dtype), "shape": tuple(tensor.shape), "requires_grad": tensor.requires_grad}
    if tensor.is_meta:
        return state
    tensor = tensor.detach().cpu()
    if tensor.layout != torch.strided:
        entries = tensor.to_sparse_coo().coalesce()
        return {**state, "layout": str(tensor.layout), "indices": entries.indices(), "data": entries.values()}
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.resolve_conj().resolve_neg()
    same_size = {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(tensor.element_size())  # NumPy has no bfloat16
    return {**state, "data": _data((tensor.view(same_size) if same_size else tensor).numpy())}


def column_state(column: Any) -> dict[str, Any]:
    """Return the type and values of a pandas series or index."""
    dtype = column.dtype
    if isinstance(dtype, sys.modules["numpy"].dtype):
        values = column.to_numpy()
    elif str(dtype) == "category":
        values = {"categories": dtype.categories, "ordered": dtype.ordered, "codes": column.array.codes}
    else:
        values = column.tolist()
    return {"dtype": str(dtype), "values": values}


def index_state(index: Any) -> dict[str, Any]:
    """Return the names and labels of a pandas index, and what decides the labels that it may get."""
    state = {"names": list(index.names), **column_state(index)}
    step = getattr(index, "freq", None)
    if step is not None and not str(index.dtype).startswith("period"):  # whose dtype names it
        options = {name: value for name, value in step.kwds.items() if name != "calendar"}  # made from the others
        state["freq"] = [type(step).__name__, step.n, step.normalize, options]
    if index.nlevels > 1 and index.remove_unused_levels().levshape != index.levshape:
        state["levels"] = list(index.levels)
    return state


def array_contents(array: Any) -> list[tuple[str, Any]]:
    """Return the elements of an array if they are Python objects."""
    return [("", sys.modules["numpy"].asarray(array).tolist())] if array.dtype.hasobject else []


def column_contents(column: Any) -> list[tuple[str, Any]]:
    """Return the Python objects among the values and labels of a pandas series or index."""
    found = [
        (".name", column.name),
        (".attrs", getattr(column, "attrs", None)),
        (".index", getattr(column, "index", None)),
    ]
    if str(column.dtype) == "category":
        found.append((".dtype.categories", column.dtype.categories))
    elif str(column.dtype) == "object":
        found.append((".values", column.tolist()))
    return found


def frame_contents(frame: Any) -> list[tuple[str, Any]]:
    """Return the labels of a pandas frame, and its columns that may hold Python objects."""
    columns = [("", {label: column}) for label, column in frame.items() if str(column.dtype) in ("object", "category")]
    return [(".columns", frame.columns), (".index", frame.index), (".attrs", frame.attrs), *columns]


def frame_state(frame: Any) -> dict[str, Any]:
    """Return the labels and columns of a pandas frame."""
    return {"columns": frame.columns, "index": frame.index, "data": [column_state(c) for _, c in frame.items()]}
