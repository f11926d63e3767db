"""Arrow's arrays and tables by their values, however these are cut into chunks or slices."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterable
from hashlib import sha256
from typing import Any


def table_state(table: Any) -> dict[str, Any]:
    """Return the fields, metadata and columns of a table or record batch."""
    fields = [(field.name, field.nullable, field.metadata) for field in table.schema]
    return {"fields": fields, "metadata": table.schema.metadata, "columns": list(map(column_state, table.columns))}


def column_state(column: Any) -> dict[str, Any]:
    """Return the type of an array or chunked array, and digests of its gaps and its values."""
    arrow = sys.modules["pyarrow"]
    if not isinstance(column, arrow.ChunkedArray):
        column = arrow.chunked_array([column])
    state = {"type": str(column.type), "length": len(column)}
    if isinstance(column.type, arrow.BaseExtensionType):
        storage = arrow.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
        return {**state, "values": column_state(storage)}
    if arrow.types.is_dictionary(column.type):
        whole = column.combine_chunks()
        return {**state, "values": [column_state(whole.dictionary), column_state(whole.indices)]}
    try:
        if column.null_count:  # the bytes under a null are arbitrary
            return {**state, "nulls": _values(column.is_null()), "values": _values(column.drop_null())}
        return {**state, "values": _values(column)}
    except arrow.ArrowNotImplementedError:  # unions, and other rare types
        return {**state, "values": column.to_pylist()}


def _values(column: Any) -> Any:
    arrow, compute = sys.modules["pyarrow"], importlib.import_module("pyarrow.compute")
    types, kind = arrow.types, column.type
    if types.is_boolean(kind):  # a slice may start within a byte
        return _values(column.cast(arrow.uint8()))
    if types.is_struct(kind):
        return list(map(column_state, column.flatten()))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return [_values(compute.list_value_length(column)), column_state(compute.list_flatten(column))]
    if types.is_string(kind) or types.is_large_string(kind) or types.is_binary(kind) or types.is_large_binary(kind):
        return [_values(compute.binary_length(column)), _digest(map(_text_bytes, filter(len, column.chunks)))]
    if types.is_integer(kind) or types.is_floating(kind) or types.is_temporal(kind):
        return _digest(map(_number_bytes, filter(len, column.chunks)))
    return column.to_pylist()


def _number_bytes(chunk: Any) -> Any:
    width = chunk.type.bit_width // 8
    return chunk.buffers()[1].slice(chunk.offset * width, len(chunk) * width)


def _text_bytes(chunk: Any) -> Any:
    chunk = chunk.cast(sys.modules["pyarrow"].large_binary())
    _, offsets, data = chunk.buffers()
    start, end = (
        int.from_bytes(offsets.slice(8 * position, 8).to_pybytes(), sys.byteorder)
        for position in (chunk.offset, chunk.offset + len(chunk))
    )
    return data.slice(start, end - start) if end > start else b""


def _digest(buffers: Iterable[Any]) -> str:
    digest = sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()
