"""Turns the stand-ins of a pickle into inert objects that a table shows as it would show the real ones."""

from __future__ import annotations

import contextlib
import enum
import functools
import pathlib
import struct
import sys
from typing import Any

from i6_serialization.errors import LimitError
from i6_serialization.table.cells import DottedName, summary
from i6_serialization.values.kind import class_path, fields_of, kind_of
from i6_serialization.values.markers import RECORD
from i6_serialization.work.carried import carried_parts, definition_name, tensor_text
from i6_serialization.work.levels import JOB_IN_PATH
from i6_serialization.work.stand_ins import StandIn, attributes_of

_NUMPY_SCALARS = {"f8": "d", "f4": "f", "f2": "e", "b1": "?", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}
_NUMPY_SCALARS |= {"u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
_OF_RECIPES = ("i6_core.", "i6_experiments.", "i6_serialization.", "sisyphus.")


class DelayedBase:
    """The table knows serializer objects by this name among their bases."""


def saved_value(value: Any) -> Any:
    """Return ``value`` with a look-alike in place of each stand-in. Nothing is imported, and no user's code runs."""
    try:
        return _Converter().convert(value)
    except RecursionError:
        raise LimitError("a pickled value is nested deeper than Python's recursion limit.") from None


@functools.cache
def _look_alike(module: str, name: str, is_delayed: bool = False) -> type:
    members = {"__module__": module, "__qualname__": name}
    return type(name.rpartition(".")[2], (DelayedBase,) if is_delayed else (), members)


class _Converter:
    """Keeps sharing and cycles."""

    def __init__(self) -> None:
        self._done: dict[int, tuple[Any, Any]] = {}

    def convert(self, value: Any) -> Any:
        if id(value) in self._done:
            return self._done[id(value)][1]
        if type(value) is dict:
            entries = self._noted(value, {})
            entries.update({self._key(key): self.convert(entry) for key, entry in value.items()})
            return entries
        if type(value) in (list, tuple):
            elements = self._noted(value, [])
            elements += map(self.convert, value)
            return elements if type(value) is list else self._noted(value, tuple(elements))
        if type(value) in (set, frozenset):
            return type(value)(map(self._key, value))
        if name := definition_name(value):
            return self._noted(value, self._definition(value, name))
        if isinstance(value, StandIn):
            return self._noted(value, self._object(value))
        return value

    def _noted(self, value: Any, converted: Any) -> Any:
        self._done[id(value)] = value, converted
        return converted

    def _key(self, key: Any) -> Any:
        converted = self.convert(key)
        return summary(converted) if isinstance(converted, list | dict) else converted

    def _definition(self, value: Any, name: str) -> str:
        if "<" in name:  # a lambda or closure, which only its code and values tell from others
            title = self._noted(value, name.rpartition(".")[2].strip("<>"))
            return summary([part for _, part in self.convert(carried_parts(value))], title)
        if not isinstance(value, type):
            return DottedName(name)
        owner, _, member = value.name.rpartition(".")  # type: ignore[attr-defined]
        if member in _members_of_enum(value.module, owner):  # type: ignore[attr-defined]
            return str(member)
        return DottedName(class_path(_look_alike(value.module, value.name)))  # type: ignore[attr-defined]

    def _object(self, value: StandIn) -> Any:
        with contextlib.suppress(LookupError, TypeError, struct.error):
            return _plain_value(value)
        attributes = attributes_of(value)
        if attributes is None:
            return self._without_attributes(value)
        if value.module.startswith("i6_serialization.") and "value" in attributes and "name" not in attributes:
            return self.convert(attributes["value"])  # inside `Unhashed` or the like
        if value.module.startswith("omegaconf."):
            return self.convert(attributes.get("_content", attributes.get("_val")))
        if value.entries and not attributes:
            return self.convert(value.entries)
        return self._with_attributes(value, _users_attributes(attributes))

    def _without_attributes(self, value: StandIn) -> Any:
        if value.entries or value.elements or value.name in ("OrderedDict", "defaultdict"):
            return self.convert(value.elements or value.entries)
        if (value.module, value.name) == ("functools", "partial") and type(value.state) is tuple:
            return self._with_attributes(value, dict(zip(("func", "args", "keywords"), value.state, strict=False)))
        if value.module.partition(".")[0] in ("numpy", "torch") and (value.state or len(value.arguments) > 2):
            return summary(self.convert([value.arguments, value.state]), "array")
        fields = fields_of(_loaded_class(value.module, value.name) or object) or ()
        if type(value.state) in (list, tuple) and len(value.state) == len(fields):  # a frozen class with slots
            return self._with_attributes(value, {f.name: part for f, part in zip(fields, value.state, strict=True)})
        parts = {"args": value.arguments or None, "state": value.state, **value.keywords}
        return self._with_attributes(value, {name: part for name, part in parts.items() if part is not None})

    def _with_attributes(self, value: StandIn, attributes: dict[Any, Any]) -> Any:
        cls = value.arguments[0] if value.name == "new_hiding" else type(value)  # which makes recorded objects
        is_serializer = cls.module.startswith(_OF_RECIPES) and "serialization" in cls.module
        is_delayed = is_serializer or all(attributes.get(name, 0) is None for name in ("a", "b"))
        twin_class = _look_alike(cls.module, cls.name, is_delayed)
        if kind_of(twin_class).state and cls.name != "partial":  # that rule would call the real class's methods
            twin_class = _look_alike(f"pickled.{cls.module}", cls.name)
        twin = self._noted(value, twin_class())
        vars(twin).update({str(name): self.convert(part) for name, part in attributes.items()})
        return twin


def _users_attributes(attributes: dict[Any, Any]) -> dict[Any, Any]:
    record = attributes.get(RECORD)
    recorded = attributes_of(record) if isinstance(record, StandIn) else None
    if recorded and type(recorded.get("arguments")) is dict:
        return {**recorded["arguments"], **recorded.get("choices", {})}
    if type(attributes.get("__dict__")) is dict:  # pydantic
        return {**attributes["__dict__"], **(attributes.get("__pydantic_extra__") or {})}
    if "_modules" in attributes and "_parameters" in attributes:  # torch
        settings = {name: part for name, part in attributes.items() if name[0] != "_" and name != "training"}
        return {**settings, **getattr(attributes["_modules"], "entries", attributes["_modules"])}
    return attributes


def _loaded_class(module: str, name: str) -> type | None:
    """Return the class if the recipes have imported it."""
    cls = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return cls if isinstance(cls, type) else None


def _members_of_enum(module: str, name: str) -> dict[str, Any]:
    """A pickle has only a member's value. Its name is known if the recipes have imported the class."""
    cls = _loaded_class(module, name)
    members: Any = cls.__members__ if isinstance(cls, enum.EnumMeta) else {}
    return {name: member.value for name, member in members.items()}


def _plain_value(value: StandIn) -> Any:
    """Return the number or text for a scalar, path or job. Raise `LookupError` for anything else."""
    attributes = attributes_of(value) or {}
    if "_sis_id_cache" in attributes:
        return str(attributes["_sis_id_cache"]).rpartition("/")[2]
    if attributes.keys() >= {"creator", "path", "cached"}:
        return _path_text(attributes["creator"], str(attributes["path"]))
    if value.module.startswith("numpy.") and value.name == "scalar":
        dtype, data = value.arguments
        code = _NUMPY_SCALARS[dtype.arguments[0]]
        (number,) = struct.unpack(dtype.state[1].replace("|", "=") + code, data)
        return float(f"{number:.7g}") if code in "fe" else number
    if value.module.partition(".")[0] == "pathlib":
        return str(pathlib.PurePosixPath(*value.arguments))
    if text := tensor_text(value):
        return text
    for name, member in _members_of_enum(value.module, value.name).items():
        if (member,) == value.arguments:
            return name
    raise LookupError


def _path_text(creator: Any, path: str) -> str:
    if isinstance(creator, StandIn):
        return f"{_plain_value(creator)}/output/{path}"
    jobs = list(JOB_IN_PATH.finditer(path))  # since October 2024, a pickled path has no creator
    return path[jobs[-1].start() :] if jobs else path
