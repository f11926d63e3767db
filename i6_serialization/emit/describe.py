"""First pass: values become nodes, one for each identity."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from i6_serialization.emit import forms
from i6_serialization.emit.containers import CONTAINERS, in_stable_order, staged_container, with_sorted_keys
from i6_serialization.emit.forms import Context, Form, Rule, is_identifier
from i6_serialization.emit.literals import Literals
from i6_serialization.emit.nodes import Node, Shape, path_to
from i6_serialization.emit.registry import rule_for
from i6_serialization.emit.upstream import repr_as_code
from i6_serialization.errors import LimitError, SerializationError

MAX_DEPTH = 100_000

_MAX_STAND_INS = 1000


class _Statement(Form):
    def __init__(self, expression: Any) -> None:
        self.expression = expression


class _Pair(Form):
    def __init__(self, key: Any, value: Any) -> None:
        self.key = key
        self.value = value


class Describer:
    """Builds the graph of some statements. ``nodes`` has children before their parents, unless there are cycles."""

    def __init__(self, literals: Literals, context: Context, *, sort_dicts: bool, as_upstream: bool) -> None:
        self.nodes: list[Node] = []
        self.has_cycles = False
        self._literals = literals
        self._context = context
        self._sort_dicts = sort_dicts
        self._as_upstream = as_upstream
        self._known: dict[int, Node | str] = {}
        self._alive: list[Any] = []  # or a later object could get the id of a temporary one
        self._rules: dict[type, Rule] = {}
        self._dict_labels: dict[str, str] = {}
        self._keywords: set[str] = set()

    def statement(self, form: Any) -> Node:
        """Describe one top-level statement and all that it holds."""
        root = Node(Shape.STATEMENT, None)
        # The flag says that only plain containers lie above, which is as far as upstream's pprint sorts and looks.
        frames: list[tuple[Node, Iterator[Any], bool]] = [(root, iter([form]), True)]
        unfinished: set[Node] = set()
        literals, known = self._literals, self._known
        while frames:
            node, values, is_plain = frames[-1]
            items = node.items
            for value in values:
                literal = literals.get(type(value))
                if literal is not None and (text := literal(value)) is not None:
                    items.append(text)
                    continue
                child, children = known.get(id(value)), None
                if child is None:
                    try:
                        child, children = self._open(value, is_plain)
                    except Exception as error:
                        raise _located(error, value, path_to(node, len(items))) from _cause(error)
                items.append(child)
                if isinstance(child, str):
                    continue
                if children is None:
                    child.uses += 1
                    self.has_cycles = self.has_cycles or child in unfinished
                    continue
                child.parent, child.position = node, len(items) - 1
                if len(frames) > MAX_DEPTH:
                    path = path_to(node, child.position)
                    raise LimitError(
                        f"cannot write {path}: it is nested more than {MAX_DEPTH:,} levels deep; flatten it."
                    )
                unfinished.add(child)
                frames.append((child, iter(children), is_plain and (type(child.form) in CONTAINERS or node is root)))
                break
            else:
                frames.pop()
                unfinished.discard(node)
                self.nodes.append(node)
        return root

    def _open(self, value: Any, is_plain: bool) -> tuple[Node | str, Any]:
        """Return the item for ``value`` and, if it is a new node, the values below it."""
        chain = [value]  # a rule may answer with another value, as a delayed one does
        item: Node | str | None
        children = None
        while True:
            cls = type(value)
            if isinstance(value, Form):
                item, children = self._open_form(value)
                break
            if cls in CONTAINERS and id(value) not in self._context.cyclic and (value or cls is not set):
                item, children = self._open_container(value, is_plain)
                break
            value = self._stand_in(value, cls, is_plain)
            literal = self._literals.get(type(value))
            if (item := literal(value) if literal else None) is not None:
                break
            if (item := self._known.get(id(value))) is not None:
                break
            chain.append(value)
            if len(chain) > _MAX_STAND_INS:
                raise SerializationError("its form is another value of the same kind, without end; correct that form.")
        if children is not None and isinstance(item, Node):
            item.value = chain[-2] if isinstance(value, Form) and len(chain) > 1 else value
        for link in chain:
            self._known[id(link)] = item
        self._alive.append(chain)
        return item, children

    def _stand_in(self, value: Any, cls: type, is_plain: bool) -> Any:
        if cls in CONTAINERS:
            return staged_container(value)
        if "__python_form__" in getattr(value, "__dict__", ()) and not isinstance(value, type):
            return value.__python_form__()
        rule = self._rules.get(cls)
        if rule is None:
            rule = self._rules[cls] = rule_for(cls)
        if is_plain and self._as_upstream and (code := repr_as_code(value, rule, self._context)):
            return code
        return rule(value, self._context)

    def _open_container(self, value: Any, is_plain: bool) -> tuple[Node | str, Any]:
        cls = type(value)
        if cls is list:
            return Node(Shape.LIST, value), value
        if cls is set:
            return Node(Shape.SET, value), in_stable_order(value)
        if cls is tuple:
            node = Node(Shape.TUPLE, value)
            if len(value) <= 8 and all(type(element) in self._literals for element in value):
                node.uses = -(1 << 60)  # Python shares equal constants, which means nothing: never name it for that
            return node, value
        keys = with_sorted_keys(value) if is_plain and self._sort_dicts else list(value)
        labels, children = [], []
        for key in keys:
            label = self._dict_labels.get(key) if type(key) is str else None
            if label is None:
                literal = self._literals.get(type(key))
                text = literal(key) if literal else None
                label = "" if text is None else f"{text}: "
                if type(key) is str:
                    self._dict_labels[key] = label
            labels.append(label)
            children.append(value[key] if label else _Pair(key, value[key]))
        return Node(Shape.DICT, value, labels, keys), children

    def _open_form(self, form: Form) -> tuple[Node | str, Any]:
        match form:
            case forms.Constructor():
                return self._open_call(form)
            case forms.Code():
                return form.text, None
            case forms.Reference():
                return Node(Shape.REFERENCE, form), ()
            case forms.Attribute():
                return Node(Shape.ATTRIBUTE, form), [form.owner]
            case forms.Assignment():
                return Node(Shape.ASSIGNMENT, form), [form.target, form.value]
            case forms.Subscript():
                return Node(Shape.SUBSCRIPT, form), [form.owner, form.key]
            case forms.Operation():
                return Node(Shape.OPERATION, form), form.operands
            case forms.Staged():
                return Node(Shape.STAGED, form), [form.start, *map(_Statement, form.steps)]
            case forms.Factory():
                return Node(Shape.FACTORY, form), ()
            case _Statement():
                return Node(Shape.STATEMENT, form), [form.expression]
            case _Pair():
                return Node(Shape.PAIR, form), [form.key, form.value]
        raise SerializationError("it is no known form; use Constructor(...).")

    def _open_call(self, call: forms.Constructor) -> tuple[Node, Any]:
        kwargs = call.kwargs
        unnamed = 1 + len(call.args)
        if not self._keywords.issuperset(kwargs):
            self._keywords.update(filter(is_identifier, kwargs))
        if self._keywords.issuperset(kwargs):
            labels = [""] * unnamed + [f"{name}=" for name in kwargs]
            keys = [*itertools.repeat(None, unnamed), *kwargs]
            return Node(Shape.CALL, call, labels, keys), [call.func, *call.args, *kwargs.values()]
        node = Node(Shape.CALL, call, [""] * unnamed + ["**"], [None] * (unnamed + 1))
        return node, [call.func, *call.args, dict(kwargs)]


def _located(error: Exception, value: Any, path: str) -> Exception:
    kind = LimitError if isinstance(error, LimitError) else SerializationError
    if isinstance(error, Warning):  # the user turned warnings into errors
        return error
    reason = str(error) if isinstance(error, SerializationError) else f"{type(error).__name__}: {error}"
    return kind(f"cannot write {path} (of type {type(value).__qualname__}): {reason}")


def _cause(error: Exception) -> BaseException | None:
    return error.__cause__ if isinstance(error, SerializationError | Warning) else error
