"""From the lists, dicts and scalars of a JSON text to the value that they stand for."""

from __future__ import annotations

import enum
import functools
import json
from collections.abc import Callable
from typing import Any

from i6_serialization.errors import LimitError
from i6_serialization.record.arguments import as_call
from i6_serialization.record.choices import with_choices
from i6_serialization.record.classes import serialize
from i6_serialization.record.errors import JsonError
from i6_serialization.record.json_format.limits import Steps, check_tree, walk
from i6_serialization.record.json_format.names import Resolver
from i6_serialization.record.json_format.tags import READERS

_REFUSED = {
    "__format__": "it is in a format of a later release; update i6_serialization.",
    "__instance_type__": "json-tricks wrote this object by its state, which is not read; write it with a record.",
    "__pandas_dataframe__": "pandas frames are not read; write the data as arrays or lists.",
    "__pandas_series__": "pandas series are not read; write the data as an array or a list.",
}
_TAGS = frozenset({"__type__", "__typename__", "__enum__", "__namedtuple__", *READERS, *_REFUSED})


def decode(tree: Any, resolver: Resolver) -> Any:
    """Return the value that a tree from ``json.loads`` stands for."""
    check_tree(tree)
    return walk(tree, _Decoder(resolver).convert, "load")


def _called(what: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return function(*args, **kwargs)
    except LimitError:
        raise
    except Exception as error:
        raise JsonError(f"{what}: {type(error).__name__}: {error!s:.500}") from error


def _check_keys(node: Any, tag: str, required: set[str], optional: tuple[str, ...] = ()) -> None:
    if type(node) is not dict or not required <= node.keys() <= {*required, *optional}:
        found = list(node) if type(node) is dict else type(node).__name__
        raise JsonError(
            f"{tag} takes an object with the keys {sorted(required)}, not {found!s:.200}. "
            'If this is plain data, write it as {"__dict__": [[key, value], ...]}.'
        )


class _Decoder:
    def __init__(self, resolver: Resolver) -> None:
        self._resolve = resolver.resolve
        self._shared: dict[int, tuple[Any, Any]] = {}

    def convert(self, node: Any) -> Steps:
        if type(node) is list:
            elements = []
            for position, element in enumerate(node):
                elements.append((yield f"[{position}]", element) if type(element) in (list, dict) else element)
            return elements
        if type(node) is not dict:
            return node
        if _TAGS.isdisjoint(node):
            return (yield from self._entries(node, "[{!r}]"))
        tag = next(key for key in node if key in _TAGS)
        if tag in _REFUSED:
            raise JsonError(_REFUSED[tag])
        if tag == "__type__":
            return (yield from self._record(node))
        if tag == "__enum__":
            return (yield from self._enum(node))
        if tag == "__namedtuple__":
            return (yield from self._namedtuple(node))
        if tag == "__typename__":
            _check_keys(node, tag, {tag})
            return self._resolve(node[tag])
        fields = yield from self._entries(node, "")
        return _called(f"this {tag} cannot be read", READERS[tag], fields.pop(tag), **fields)

    def _entries(self, node: dict[str, Any], step: str) -> Steps:
        entries = {}
        for key, value in node.items():
            entries[key] = (yield step.format(key), value) if type(value) in (list, dict) else value
        return entries

    def _class(self, name: Any, base: type, kind: str) -> Any:
        cls = self._resolve(name)
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise JsonError(f"{name} is not {kind}, so it is not called.")
        return cls

    def _record(self, node: dict[str, Any]) -> Steps:
        _check_keys(node, "__type__", {"__type__", "arguments"}, ("choices", "id"))
        name, number = node["__type__"], node.get("id", 0)
        cls = self._class(name, object, "a class")
        if type(node["arguments"]) is not dict or type(node.get("choices", {})) is not dict or type(number) is not int:
            raise JsonError(f'the "arguments" and "choices" of {name} must be objects, and its "id" a whole number.')
        if "id" in node and number in self._shared:
            first, obj = self._shared[number]
            if json.dumps(first, sort_keys=True) != json.dumps(node, sort_keys=True):
                raise JsonError(f'the objects with "id": {number} are one, but differ; edit all, or remove an "id".')
            return obj
        arguments = yield from self._entries(node["arguments"], ".{}")
        choices = yield ".choices", node.get("choices", {})
        args, kwargs = _called(f"{name} cannot be built", as_call, cls, arguments)
        build = functools.partial(with_choices, choices, serialize) if choices else serialize
        obj = _called(f"{name} cannot be built", build, cls, *args, **kwargs)
        if "id" in node:
            self._shared[number] = node, obj
        return obj

    def _enum(self, node: dict[str, Any]) -> Steps:
        _check_keys(node, "__enum__", {"__enum__"})
        fields = node["__enum__"]
        _check_keys(fields, "__enum__", {"__enum_instance_type__"}, ("name", "value"))
        name = _called("this __enum__ names no class", ".".join, fields["__enum_instance_type__"])
        cls = self._class(name, enum.Enum, "an enum")
        if "value" in fields and "name" not in fields:
            return _called(f"{name} has no such member", cls, (yield "", fields["value"]))
        member = fields.get("name")
        if not isinstance(member, str) or member not in cls.__members__:
            raise JsonError(
                f'{name} has no member with the "name" {member!r:.100}; it has {", ".join(cls.__members__)}.'
            )
        return cls[member]

    def _namedtuple(self, node: dict[str, Any]) -> Steps:
        _check_keys(node, "__namedtuple__", {"__namedtuple__", "fields"})
        cls = self._class(node["__namedtuple__"], tuple, "a named tuple")
        fields = yield "", node["fields"]
        return _called(f"{node['__namedtuple__']} cannot be built", lambda: cls(**fields))
