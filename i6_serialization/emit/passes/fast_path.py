"""A short cut past the graph for the usual config: a shallow tree of containers and dataclasses that shares nothing.

It gives the same text as the four passes in half the time, and gives up on anything else.
"""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable
from types import FunctionType
from typing import Any

from i6_serialization.emit.containers import LITERAL_TYPES, is_small_constant, with_sorted_keys
from i6_serialization.emit.forms import (
    Assignment,
    Attribute,
    Code,
    Constructor,
    Context,
    Rule,
    is_identifier,
)
from i6_serialization.emit.text.layout import LINE_LENGTH, READABLE_DEPTH, Brackets, Doc, laid_out, statement_lines
from i6_serialization.emit.text.literals import AS_BLACK, SHORT_INT, width
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.source.homes import public_path
from i6_serialization.values.plain import ONLY_STR


class _NoTreeError(Exception):
    pass


def tree_lines(statements: Iterable[Any], namespace: Namespace, context: Context, sort_dicts: bool) -> list[str] | None:
    """Return the lines of the statements, or ``None`` if they need the graph."""
    writer = _TreeWriter(namespace, context)
    lines = []
    try:
        for statement in statements:
            if type(statement) is not Assignment or type(statement.target) is not Code:
                return None
            (doc,) = writer.docs([statement.value], 0, 0, sort_dicts)
            lines += statement_lines(f"{statement.target.text} = ", doc)
    except Exception:  # the graph also knows the way to a value that cannot be written
        return None
    if namespace.shared:
        namespace.shared.note((obj, None) for obj in writer.made)
    return lines


class _TreeWriter:
    def __init__(self, namespace: Namespace, context: Context) -> None:
        self._namespace = namespace
        self._context = context
        self._seen: dict[int, Any] = {}
        self.made: list[Any] = []
        self._strings: dict[str, str] = {}
        self._constants = {id(constant): repr(constant) for constant in (None, True, False)}
        self._rules: dict[type, Rule] = {}
        self._plain_calls: dict[type, tuple[str, Any]] = {}  # dataclasses whose attributes are their arguments
        self._labels: dict[tuple[str, ...], tuple[list[str], int]] = {}

    def docs(self, values: Iterable[Any], depth: int, room: int, is_sorted: bool) -> list[Doc]:
        """Return a doc for each value. A list or tuple of at most ``room`` columns is never broken, so it is text."""
        docs: list[Doc] = []
        strings, seen = self._strings, self._seen
        for value in values:
            cls = type(value)
            if cls is str:
                docs.append(strings.get(value) or strings.setdefault(value, AS_BLACK[str](value) or ""))
            elif (cls is int and 0 <= value < SHORT_INT) or (cls is float and 0 <= value < 1e16):
                docs.append(f"{value!r}")
            elif (key := id(value)) in self._constants:
                docs.append(self._constants[key])
            elif depth >= READABLE_DEPTH or (key in seen and not (cls is tuple and is_small_constant(value))):
                raise _NoTreeError
            elif cls is dict:
                seen[key] = value
                docs.append(self._labelled("{", value, depth + 1, is_sorted))
            elif cls is list or cls is tuple:
                seen[key] = value
                docs.append(self._sequence(value, depth + 1, room, is_sorted))
            elif (call := self._plain_calls.get(cls)) and value.__dict__.keys() == call[1]:
                seen[key] = value
                docs.append(self._labelled(call[0], value.__dict__, depth + 1, False))
            else:
                docs.append(self._other(value, cls, depth + 1))
        return docs

    def _sequence(self, elements: Any, depth: int, room: int, is_sorted: bool) -> Doc:
        entries: list[Any] = self.docs(elements, depth, LINE_LENGTH - 4 * depth - 1, is_sorted)
        is_list = type(elements) is list
        comma = "" if is_list or len(entries) != 1 else ","
        if len(entries) < room and Brackets not in map(type, entries):
            text = f"[{', '.join(entries)}]" if is_list else f"({', '.join(entries)}{comma})"
            if len(text) <= room and text.isascii():  # never a broken one, which is wider than any line
                return text
        return Brackets("[" if is_list else "(", entries, None, comma)

    def _labelled(self, head: str, mapping: dict[Any, Any], depth: int, is_sorted: bool) -> Doc:
        if head == "{" and not ONLY_STR.issuperset(map(type, mapping)):
            raise _NoTreeError
        if is_sorted:
            mapping = {key: mapping[key] for key in with_sorted_keys(mapping)}
        signature = (head, *mapping)
        labels, room = self._labels.get(signature) or self._labels.setdefault(signature, _labels(head, mapping))
        return laid_out(head, self.docs(mapping.values(), depth, room - 4 * depth, is_sorted), labels, 4 * depth - 4)

    def _other(self, value: Any, cls: type, depth: int) -> Doc:
        if cls not in self._rules:
            if cls in LITERAL_TYPES and (text := AS_BLACK[cls](value)):
                return text
            if cls is FunctionType or issubclass(cls, type):
                return self._import(value)
            if not (issubclass(cls, enum.Enum) or hasattr(cls, "__dataclass_fields__")):
                raise _NoTreeError
            from i6_serialization.emit.registry import rule_for  # slow to import, and plain data needs no rule

            self._rules[cls] = rule_for(cls)
            fields = getattr(self._rules[cls], "plain_fields", None)
            if fields and not self._namespace.shared:
                self._plain_calls[cls] = f"{self._import(cls)}(", fields
        shared = self._namespace.shared
        is_shared = shared and (id(value) in shared.written or id(value) in shared.pinned)
        if is_shared or "__python_form__" in getattr(value, "__dict__", ()):
            raise _NoTreeError
        self._seen[id(value)] = value
        form = self._rules[cls](value, self._context)
        if type(form) is Constructor and not form.args:
            self.made.append(value)
            name = self._constants.get(id(form.func)) or self._import(form.func)
            return self._labelled(f"{name}(", form.kwargs, depth, False)
        if type(form) is not Attribute:
            raise _NoTreeError
        text = self._constants[id(value)] = f"{self._import(form.owner)}.{form.name}"
        return text

    def _import(self, definition: Any) -> str:
        if id(definition) not in self._constants:
            shared = self._namespace.shared
            if shared and id(definition) in shared.written:
                raise _NoTreeError
            if not (path := public_path(definition)):
                raise _NoTreeError
            self._constants[id(definition)] = self._namespace.reference(*path)
        return self._constants[id(definition)]


def _labels(head: str, keys: Collection[str]) -> tuple[list[str], int]:
    """Return the text before each value, and the columns that the widest leaves of a line."""
    if head != "{" and not all(map(is_identifier, keys)):
        raise _NoTreeError
    labels = [f"{AS_BLACK[str](key)}: " for key in keys] if head == "{" else [f"{key}=" for key in keys]
    return labels, LINE_LENGTH - 1 - max(map(len if "".join(keys).isascii() else width, labels), default=0)
