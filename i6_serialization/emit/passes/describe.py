"""First pass: values become nodes, one for each identity."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from i6_serialization.emit import forms
from i6_serialization.emit.containers import (
    CONTAINERS,
    in_stable_order,
    is_small_constant,
    staged_container,
    with_sorted_keys,
)
from i6_serialization.emit.forms import Context, Form, Rule, is_identifier
from i6_serialization.emit.passes.nodes import Node, Shape, path_to
from i6_serialization.emit.registry import rule_for
from i6_serialization.emit.rules.instances import instance_form
from i6_serialization.emit.text.literals import SHORT_INT, Literals
from i6_serialization.emit.text.sharing import SharedObjects
from i6_serialization.emit.upstream import repr_as_code
from i6_serialization.errors import LimitError, SerializationError
from i6_serialization.values.plain import ONLY_STR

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

    def __init__(
        self, literals: Literals, context: Context, shared: SharedObjects | None, *, sort_dicts: bool, as_upstream: bool
    ) -> None:
        self.nodes: list[Node] = []
        self.has_cycles = False
        self._literals = literals
        self._context = context
        self._shared = shared
        self._sort_dicts = sort_dicts
        self._as_upstream = as_upstream
        self._known: dict[int, Node | str] = {}
        self._alive: list[Any] = []  # or a later object could get the id of a temporary one
        self._rules: dict[type, Rule] = {}
        self._strings: dict[str, str] = {}
        self._dict_labels: dict[tuple[str, ...], list[str]] = {}
        self._call_labels: dict[tuple[Any, ...], tuple[list[str], list[Any]] | None] = {}

    def statement(self, form: Any) -> Node:
        """Describe one top-level statement and all that it holds."""
        node = root = Node(Shape.STATEMENT, None)
        values: Iterator[Any] = iter([form])
        is_plain = True  # only plain containers lie above, which is as far as upstream's pprint sorts and looks
        outer: dict[Node, tuple[Iterator[Any], bool]] = {}  # the unfinished nodes around `node`
        literals, known, strings = self._literals, self._known, self._strings
        while True:
            items = node.items
            for value in values:
                cls = type(value)
                if cls is str:
                    items.append(strings.get(value) or strings.setdefault(value, literals[str](value) or ""))
                    continue
                if cls is int and 0 <= value < SHORT_INT:
                    items.append(f"{value}")
                    continue
                if cls in literals and (text := literals[cls](value)) is not None:
                    items.append(text)
                    continue
                child, children = known.get(id(value)), None
                if child is None:
                    try:
                        child, children = self._open(value, cls, is_plain)
                    except Exception as error:
                        raise _located(error, value, path_to(node, len(items))) from _cause(error)
                if isinstance(child, str):
                    pass
                elif children is None:
                    child.uses += 1
                    self.has_cycles = self.has_cycles or child is node or child in outer
                else:
                    child.parent, child.position = node, len(items)
                    if len(outer) > MAX_DEPTH:
                        raise _too_deep(child)
                    items.append(child)
                    outer[node] = values, is_plain
                    is_plain = is_plain and (type(child.form) in CONTAINERS or node is root)
                    node, values = child, iter(children)
                    break
                items.append(child)
            else:
                self.nodes.append(node)
                if not outer:
                    return root
                node, (values, is_plain) = outer.popitem()

    def _open(self, value: Any, cls: type, is_plain: bool) -> tuple[Node | str, Any]:
        """Return the item for ``value`` and, if it is a new node, the values below it."""
        replaced: list[Any] = []  # a rule may answer with another value, as a delayed one does
        children = None
        while True:
            if cls in CONTAINERS and id(value) not in self._context.cyclic and (value or cls is not set):
                item, children = self._open_dict(value, is_plain) if cls is dict else self._open_elements(value, cls)
                break
            if isinstance(value, Form):
                item, children = self._open_call(value) if cls is forms.Constructor else self._open_form(value)
                if value.is_repeated:
                    replaced = []
                if replaced and not isinstance(item, str):
                    item.value = replaced[-1]
                break
            replaced.append(value)
            if len(replaced) > _MAX_STAND_INS:
                raise SerializationError("its form is another value of the same kind, without end; correct that form.")
            value = self._stand_in(value, cls, is_plain)
            cls = type(value)
            if finished := (self._literals[cls](value) if cls in self._literals else None) or self._known.get(
                id(value)
            ):
                item = finished
                break
        self._known[id(value)] = item  # a node keeps its value alive
        if replaced or children is None:
            self._alive += value, replaced
            for link in replaced:
                self._known[id(link)] = item
        return item, children

    def _stand_in(self, value: Any, cls: type, is_plain: bool) -> Any:
        if cls in CONTAINERS:
            return staged_container(value)
        if self._shared and id(value) in self._shared.written:
            return forms.Code(self._shared.variable_of(value))
        if "__python_form__" in getattr(value, "__dict__", ()) and not isinstance(value, type):
            return value.__python_form__()
        rule = self._rules.get(cls)
        if rule is None:
            rule = self._rules[cls] = rule_for(cls)
        if is_plain and self._as_upstream and rule is instance_form and (code := repr_as_code(value, self._context)):
            return code
        return rule(value, self._context)

    def _open_elements(self, value: Any, cls: type) -> tuple[Node | str, Any]:
        if cls is list:
            return Node(Shape.LIST, value), value
        if cls is set:
            return Node(Shape.SET, value), in_stable_order(value)
        node = Node(Shape.TUPLE, value)
        if is_small_constant(value):
            node.uses = -(1 << 60)  # so that no number of uses gives it a name
        return node, value

    def _open_dict(self, mapping: dict[Any, Any], is_plain: bool) -> tuple[Node | str, Any]:
        is_sorted = is_plain and self._sort_dicts
        keys = tuple(with_sorted_keys(mapping) if is_sorted else mapping)
        values = map(mapping.__getitem__, keys) if is_sorted else mapping.values()
        if ONLY_STR.issuperset(map(type, keys)):
            labels = self._dict_labels.get(keys) or self._dict_labels.setdefault(keys, list(map(self._label, keys)))
            return Node(Shape.DICT, mapping, labels, keys), values
        labels = list(map(self._label, keys))
        children = [
            value if label else _Pair(key, value) for label, key, value in zip(labels, keys, values, strict=True)
        ]
        return Node(Shape.DICT, mapping, labels, keys), children

    def _label(self, key: Any) -> str:
        """Return the text before a dict's value; none if the key needs a node of its own."""
        text = self._literals[type(key)](key) if type(key) in self._literals else None
        return "" if text is None else f"{text}: "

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

    def _open_call(self, call: Any) -> tuple[Node | str, Any]:
        kwargs, unnamed = call.kwargs, len(call.args)
        signature = (unnamed, *kwargs)
        if signature not in self._call_labels:
            labels = [""] * unnamed + [f"{name}=" for name in kwargs]
            keys = [*[None] * (1 + unnamed), *kwargs]
            self._call_labels[signature] = (labels, keys) if all(map(is_identifier, kwargs)) else None
        if labelled := self._call_labels[signature]:
            return Node(Shape.CALL, call, *labelled), (call.func, *call.args, *kwargs.values())
        node = Node(Shape.CALL, call, [""] * unnamed + ["**"], [None] * (unnamed + 2))
        return node, (call.func, *call.args, dict(kwargs))


def _too_deep(node: Node) -> LimitError:
    path = path_to(node.parent, node.position)
    return LimitError(f"cannot write {path}: it is nested more than {MAX_DEPTH:,} levels deep; flatten it.")


def _located(error: Exception, value: Any, path: str) -> Exception:
    kind = LimitError if isinstance(error, LimitError) else SerializationError
    if isinstance(error, Warning):  # the user turned warnings into errors
        return error
    reason = str(error) if isinstance(error, SerializationError) else f"{type(error).__name__}: {error}"
    return kind(f"cannot write {path} (of type {type(value).__qualname__}): {reason}")


def _cause(error: Exception) -> BaseException | None:
    return error.__cause__ if isinstance(error, SerializationError | Warning) else error
