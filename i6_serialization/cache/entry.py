"""The file of one result.

Format 1 is the line ``i6-serialization cache entry 1``, a line of JSON that describes the call, a pickle, and the
SHA-256 (32 bytes) of the key followed by all of that. With the key in it, a renamed file cannot pass for another call.
Releases add fields to the JSON and ignore those that they do not know, so that they can share a folder.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import pickle
from typing import Any, BinaryIO, cast

from i6_serialization.cache.description import CallKey, Description
from i6_serialization.cache.errors import DamagedEntryError
from i6_serialization.cache.unpickling import ResultUnpickler
from i6_serialization.errors import ArgumentError

MAGIC = b"i6-serialization cache entry "
_FIRST_LINE = MAGIC + b"1\n"
_CHECKSUM_SIZE = 32
_CHUNK_SIZE = 1 << 20
_MAX_HEADER_SIZE = 1 << 26
_MAX_SECONDS = 1e11  # a later time is no date
_WITH_STACK_GLOBAL = (b"\x80\x04", b"\x80\x05")  # the protocols that name classes by this opcode alone
_TEXTS = ("key", "function", "name", "version", "logic", "file", "accepted_from")
_LISTS_OF_TEXTS = ("side_effects", "unhashed", "script", "skipped_imports")
_DICTS_OF_TEXTS = ("parts", "arguments", "previews", "owner", "closure")


class _SummingWriter:
    def __init__(self, file: BinaryIO, key: str) -> None:
        self.file = file
        self.checksum = _checksum(key)

    def write(self, data: Any) -> None:
        if isinstance(data, pickle.PickleBuffer):
            data = data.raw()  # flat, also for an array in Fortran order
        self.checksum.update(data)
        self.file.write(data)


def _checksum(key: str, start: bytes = b"") -> hashlib._Hash:
    return hashlib.sha256(key.encode("utf-8", "surrogatepass") + start)


def check_protocol(protocol: int) -> None:
    """Raise ``ArgumentError`` unless this Python can write the pickle protocol."""
    if protocol not in range(-1, pickle.HIGHEST_PROTOCOL + 1):
        raise ArgumentError(f"the pickle protocol is {protocol!r}; choose 0 to {pickle.HIGHEST_PROTOCOL}.")


def write_entry(file: BinaryIO, description: Description, result: Any, protocol: int) -> None:
    """Write an entry, without holding a second copy of the result in memory."""
    from i6_serialization.cache.pickling import ResultPickler  # a hit does not need cloudpickle

    writer = _SummingWriter(file, description["key"])
    writer.write(_FIRST_LINE + json.dumps(description).encode() + b"\n")
    file.flush()  # so that what a killed writer leaves can be recognised, and pruned
    ResultPickler(writer, protocol).dump(result)
    file.write(writer.checksum.digest())


def verify(file: BinaryIO, key: str) -> None:
    """Raise ``DamagedEntryError`` unless the file is a whole entry for ``key``."""
    _read_first_line(file)
    checksum = _checksum(key, _FIRST_LINE)
    remaining = os.fstat(file.fileno()).st_size - len(_FIRST_LINE) - _CHECKSUM_SIZE
    while remaining > 0 and (chunk := file.read(min(remaining, _CHUNK_SIZE))):
        checksum.update(chunk)
        remaining -= len(chunk)
    if file.read(_CHECKSUM_SIZE) != checksum.digest():
        raise _damaged(file, "does not match its checksum")


def read_result(path: str, descriptor: int, size: int, key: str) -> Any:
    """Return the result in an open file. Nothing is unpickled before the whole file has been checked."""
    if size <= _CHUNK_SIZE:  # a file object would double the cost of reading a small entry
        data = os.read(descriptor, size)
        if data.startswith(_FIRST_LINE) and data.endswith(_checksum(key, data[:-_CHECKSUM_SIZE]).digest()):
            start = data.index(b"\n", len(_FIRST_LINE)) + 1
            header, pickled = data[len(_FIRST_LINE) : start], data[start:-_CHECKSUM_SIZE]
            _note_side_effects(header, key)
            if pickled.startswith(_WITH_STACK_GLOBAL) and pickle.STACK_GLOBAL not in pickled:  # it names no class
                return pickle.loads(pickled)
            return ResultUnpickler(io.BytesIO(pickled), header, key).load()
    with open(path, "rb") as file:
        verify(file, key)
        file.seek(len(_FIRST_LINE))
        header = file.readline()
        _note_side_effects(header, key)
        return ResultUnpickler(file, header, key).load()


def _note_side_effects(header: bytes, key: str) -> None:
    # Parsing every header would slow each hit down.
    if b'"side_effects": [' in header and isinstance(key, CallKey):
        key.description["side_effects"] = json.loads(header).get("side_effects", [])


def read_description(file: BinaryIO) -> Description:
    """Return the header, without reading or checking the result."""
    _read_first_line(file)
    try:
        header = json.loads(file.readline(_MAX_HEADER_SIZE))
    except (ValueError, RecursionError):
        header = None
    if not (
        isinstance(header, dict)
        and header.keys() >= {"key", "created"}
        and all(_is_well_formed(name, value) for name, value in header.items())
    ):
        raise _damaged(file, "has no readable header")
    return cast(Description, header)


def _is_well_formed(field: str, value: Any) -> bool:
    if field in _TEXTS:
        return isinstance(value, str)
    if field in ("created", "seconds"):
        return isinstance(value, float) and 0 <= value < _MAX_SECONDS
    if field in _LISTS_OF_TEXTS:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if field in _DICTS_OF_TEXTS:
        return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
    if field == "values":
        return isinstance(value, dict) and all(map(_are_cells, value.values()))
    return field != "result" or _are_cells(value)


def _are_cells(cells: Any) -> bool:
    return isinstance(cells, list) and all(
        isinstance(cell, list) and len(cell) >= 2 and isinstance(cell[0], str) for cell in cells
    )


def _read_first_line(file: BinaryIO) -> None:
    line = file.readline(len(_FIRST_LINE) + 8)
    if line == _FIRST_LINE:
        return
    version = line.removeprefix(MAGIC)
    if line.startswith(MAGIC) and version.endswith(b"\n") and version[:-1].isdigit():
        raise DamagedEntryError(f"{file.name} has format {int(version)}, not 1. Upgrade i6_serialization to read it.")
    raise _damaged(file, "does not begin like a cache entry")


def _damaged(file: BinaryIO, fault: str) -> DamagedEntryError:
    return DamagedEntryError(f"{file.name} {fault}. Computing the call again replaces it.")
