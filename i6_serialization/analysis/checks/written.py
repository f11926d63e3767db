"""A walk over what a config writes, hashed or not."""

from __future__ import annotations

import enum
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.checks.known_classes import is_a, is_collection, is_returnn_config, is_serializer
from i6_serialization.analysis.checks.problems import Place
from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.delayed.binding import DelayedBase
from i6_serialization.delayed.steering import Wrapper
from i6_serialization.errors import LimitError
from i6_serialization.record.record import record_of
from i6_serialization.values.contents import MAX_DEPTH, contents, is_job, is_path
from i6_serialization.values.plain import ATOMS, CONTAINERS

_WITHOUT_PARTS = (int, float, complex, bytes, type(None), enum.Enum, types.ModuleType)


class Written(NamedTuple):
    """A value in a config. ``is_code`` says that it gives statements of the file, or for a string, an expression."""

    value: Any
    place: Place
    is_code: bool


def written_values(root: Any, place: Place, *, is_code: bool) -> list[Written]:
    """Return the values below ``root`` in the order of the file, and what is shared only once."""
    found, seen = [], set()
    pending = [(Written(root, place, is_code), 0)]
    while pending:
        entry, depth = pending.pop()
        if isinstance(entry.value, _WITHOUT_PARTS) or (id(entry.value), entry.is_code) in seen:
            continue
        seen.add((id(entry.value), entry.is_code))
        found.append(entry)
        if depth > MAX_DEPTH:  # a state may be made of new objects without end
            raise LimitError(f"{entry.place} is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
        pending += [(below, depth + 1) for below in _below(*entry)][::-1]
    return found


def _below(value: Any, place: Place, is_code: bool) -> Iterator[Written]:
    def attributes(*names: str, as_code: bool = False) -> Iterator[Written]:
        return (Written(getattr(value, name, None), place.then(f".{name}"), as_code) for name in names)

    def held() -> Iterator[Written]:
        return (Written(entry, place.then(step), False) for step, entry in contents(value))

    is_pasted = is_code and isinstance(value, type | types.FunctionType)  # by source, without what that refers to
    if isinstance(value, str) or is_pasted or is_path(value) or is_job(value) or is_a(value, "ExplicitHash"):
        return
    if isinstance(value, dict | list | tuple):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(entry, _WITHOUT_PARTS):
                yield Written(entry, place.item(key), is_code)
            if type(key) not in ATOMS:
                yield Written(key, place.then(".keys()"), False)
        if type(value) not in CONTAINERS:
            yield from held()
    elif is_returnn_config(value):
        yield from attributes("python_prolog", as_code=True)
        yield from attributes("config", "post_config", "staged_network_dict")
        yield from attributes("python_epilog", as_code=True)
    elif is_collection(value):
        yield Written(value.serializer_objects, place, True)
    elif isinstance(value, Wrapper):
        yield Written(value.value, place, is_code)
    elif is_a(value, "CodeWrapper") or is_a(value, "NonhashedCode"):
        yield Written(value.code, place, True)
    elif is_a(value, "Call"):
        for name in ("kwargs", "unhashed_kwargs"):
            for index, (_, argument) in enumerate(getattr(value, name)):
                yield Written(argument, place.then(f".{name}").item(index).item(1), isinstance(argument, str))
    elif record := record_of(value):
        yield from (Written(entry, place.then(attribute_step(name)), False) for name, entry in record.arguments.items())
    elif isinstance(value, DelayedBase):
        yield from attributes(*vars(value), as_code=is_code and not is_serializer(value))
    else:
        yield from held()
        yield Written(type(value), place, False)  # a local class is written too, with what it refers to
