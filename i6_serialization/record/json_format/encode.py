"""From any value to the lists, dicts and scalars that stand for it in JSON."""

from __future__ import annotations

import enum
import functools
import itertools
import math
import sys
from collections.abc import Callable
from typing import Any

from i6_serialization.record.errors import JsonError, NoRecordError
from i6_serialization.record.json_format.limits import Steps, check_tree, walk
from i6_serialization.record.json_format.names import name_of
from i6_serialization.record.json_format.tags import WRITERS
from i6_serialization.record.record import Record, no_record_message, record_of
from i6_serialization.record.snapshot import has_parameters
from i6_serialization.values.kind import class_path

_UNFINISHED = object()


def encode(value: Any) -> Any:
    """Return the tree that ``json.dumps`` writes for ``value``."""
    tree = walk(value, _Encoder().convert, "write")
    check_tree(tree)
    return tree


def _is_plain(value: Any) -> bool:
    cls = type(value)
    return cls is str or cls is int or cls is bool or value is None or (cls is float and math.isfinite(value))


def _is_plain_key(key: Any) -> bool:
    """Every name with two underscores on both sides is kept for tags, also for those of later releases."""
    return type(key) is str and not (key.startswith("__") and key.endswith("__"))


def _required_name(obj: Any) -> str:
    name = name_of(obj)
    if name is None:
        raise JsonError(f"{obj!r:.100} has no name to import it by; define it at the top level of a module.")
    return name


class _Encoder:
    def __init__(self) -> None:
        # By id: the value, which must stay alive, its tree, and which of `_modules` are in it.
        self._done: dict[int, tuple[Any, Any, slice]] = {}
        self._modules: list[dict[str, Any]] = []
        self._ids = itertools.count(1)

    def convert(self, value: Any) -> Steps:
        if _is_plain(value):
            return value
        if id(value) in self._done:
            _, tree, modules = self._done[id(value)]
            if tree is _UNFINISHED:
                raise JsonError("it contains itself, which JSON cannot express; remove the link back.")
            for module in self._modules[modules]:  # used twice, so loading must not make two sets of weights
                if "id" not in module:
                    module["id"] = next(self._ids)
            return tree
        start = len(self._modules)
        self._done[id(value)] = value, _UNFINISHED, slice(0)
        tree = yield from self._convert_new(value)
        if self._modules and self._modules[-1] is tree:
            start = len(self._modules) - 1  # what it holds is shared through it
        self._done[id(value)] = value, tree, slice(start, len(self._modules))
        return tree

    def _convert_new(self, value: Any) -> Steps:
        cls = type(value)
        if cls is list:
            elements = []
            for position, element in enumerate(value):
                elements.append(element if _is_plain(element) else (yield f"[{position}]", element))
            return elements
        if cls is dict and all(map(_is_plain_key, value)):
            return (yield from self._entries(value, "[{!r}]"))
        if (record := record_of(value)) is not None:
            return (yield from self._record(value, record))
        if isinstance(value, enum.Enum):
            module, _, name = _required_name(cls).rpartition(".")
            is_named = value.name in cls.__members__  # flags may be combined
            member = yield from self._entries({"name": value.name} if is_named else {"value": value.value}, "")
            return {"__enum__": {"__enum_instance_type__": [module, name], **member}}
        return (yield from self._entries(_fields(value), ""))

    def _entries(self, mapping: dict[str, Any], step: str) -> Steps:
        entries = {}
        for key, value in mapping.items():
            entries[key] = value if _is_plain(value) else (yield step.format(key), value)
        return entries

    def _record(self, obj: Any, record: Record) -> Steps:
        record.warn_of_changed_weights()
        tree = {
            "__type__": _required_name(record.cls),
            "arguments": (yield from self._entries(record.arguments, ".{}")),
        }
        if record.choices:
            tree["choices"] = yield ".choices", record.choices
        if record.weights is not None and has_parameters(obj):
            self._modules.append(tree)
        return tree


@functools.lru_cache(maxsize=256)
def _writer(cls: type) -> Callable[[Any], dict[str, Any]] | None:
    is_numpy_scalar = "numpy" in sys.modules and issubclass(cls, sys.modules["numpy"].generic)
    return WRITERS.get("numpy.generic" if is_numpy_scalar else class_path(cls))


def _fields(value: Any) -> dict[str, Any]:
    """Return the tag and the other fields of a value that has no record."""
    cls: Any = type(value)
    if writer := _writer(cls):
        return writer(value)
    if isinstance(value, tuple) and hasattr(cls, "_fields"):
        return {"__namedtuple__": _required_name(cls), "fields": dict(zip(cls._fields, value, strict=True))}
    if name_of(value) or (callable(value) and hasattr(value, "__qualname__")):
        return {"__typename__": _required_name(value)}
    if hasattr(cls, "is_set") and hasattr(cls, "get"):
        raise JsonError(f"a {cls.__name__} has no JSON form: of the delayed values, only Path has. Pass its get().")
    raise NoRecordError(no_record_message(value))
