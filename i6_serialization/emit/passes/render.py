"""Turns ordered nodes into statements: what is used once stands in place, and the rest gets a name."""

from __future__ import annotations

from typing import Any

from i6_serialization.emit.forms import Factory
from i6_serialization.emit.passes.nodes import Node, Shape
from i6_serialization.emit.text.layout import (
    FLAT_DEPTH,
    READABLE_DEPTH,
    Brackets,
    Doc,
    flat,
    flat_width,
    statement_lines,
)
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.workers import PORTABLE, lacks_portable

_SHORT = 36  # an operand, key or owner that is wider moves into a variable, as it cannot be broken

_OPENING = {Shape.LIST: "[", Shape.TUPLE: "(", Shape.SET: "{", Shape.DICT: "{"}


class Renderer:
    """Writes ``nodes`` in their order. With ``is_flat``, each statement takes one line, as upstream's do."""

    def __init__(self, namespace: Namespace, *, is_flat: bool) -> None:
        self._namespace = namespace
        self._is_flat = is_flat
        self._max_depth = FLAT_DEPTH if is_flat else READABLE_DEPTH
        self._lines: list[str] = []

    def lines(self, nodes: list[Node]) -> list[str]:
        """Return the statements; the namespace has their imports."""
        for node in nodes:  # first, so that no variable takes the name of an import
            if node.shape is Shape.REFERENCE:
                node.doc = self._namespace.reference(
                    node.form.module, node.form.qualname, is_loaded=node.form.is_loaded
                )
        for node in reversed(nodes):
            if node.shape is Shape.STAGED and isinstance(start := node.items[0], Node):
                start.uses += 1
                start.name = start.name or node.name
        for node in nodes:
            shape = node.shape
            if shape is not Shape.CALL and shape not in _OPENING:
                self._render_other(node)
                continue
            entries = [item.doc if type(item) is Node else item for item in node.items]
            if shape is Shape.CALL:
                doc = Brackets(f"{self._tight(node.items[0])}(", entries[1:], node.labels)
            else:
                if None in entries:
                    self._fill_in_pairs(node, entries)
                comma = "," if shape is Shape.TUPLE and len(entries) == 1 else ""
                doc = Brackets(_OPENING[shape], entries, node.labels, comma)
            node.doc = doc
            if node.name or node.uses > 1 or doc.depth > self._max_depth:
                self._name(node)
        while self._lines and not self._lines[-1]:
            self._lines.pop()
        return self._lines

    def _fill_in_pairs(self, node: Node, entries: list[Any]) -> None:
        for position, item in enumerate(node.items):
            if isinstance(item, Node) and item.shape is Shape.PAIR and node.labels:
                node.labels[position] = f"{self._tight(item.items[0], enclosed=True)}: "
                entries[position] = _doc(item.items[1])

    def _render_other(self, node: Node) -> None:
        """Assignments and pairs are left to the statement or dict that holds them."""
        shape, items = node.shape, node.items
        if shape is Shape.STAGED:
            node.doc = _doc(items[0])
        elif shape is Shape.STATEMENT:
            self._statement(items[0])
        elif shape is Shape.FACTORY:
            node.doc = self._factory(node.form)
        elif shape in (Shape.ATTRIBUTE, Shape.SUBSCRIPT, Shape.OPERATION):
            if shape is Shape.ATTRIBUTE:
                node.doc = f"{self._tight(items[0])}.{node.form.name}"
            elif shape is Shape.SUBSCRIPT:
                node.doc = f"{self._tight(items[0])}[{self._tight(items[1], enclosed=True)}]"
            else:
                node.doc = f" {node.form.symbol} ".join(map(self._tight, items))
            is_constant = shape is Shape.ATTRIBUTE and getattr(items[0], "shape", None) is Shape.REFERENCE
            if node.name or (node.uses > 1 and not is_constant):
                self._name(node)

    def _tight(self, item: Node | str, *, enclosed: bool = False) -> str:
        """Return one line for a place where the text cannot be broken."""
        if isinstance(item, str):
            return f"({item})" if not enclosed and item.startswith(("lambda ", "lambda:")) else item
        if item.shape is Shape.REFERENCE:
            return str(item.doc)
        is_composite = isinstance(item.doc, Brackets) or (item.shape is Shape.OPERATION and not item.name)
        if is_composite and flat_width(item.doc) > _SHORT and not (self._is_flat and enclosed):
            self._name(item)
        needs_parentheses = item.shape is Shape.OPERATION and not item.name and not enclosed
        return f"({item.doc})" if needs_parentheses else flat(item.doc)

    def _name(self, node: Node) -> None:
        node.name = node.name or self._namespace.variable(_hint(node))
        self._add(f"{node.name} = ", node.doc)
        node.doc = node.name

    def _statement(self, item: Node | str) -> None:
        if isinstance(item, str) or item.shape is not Shape.ASSIGNMENT:
            self._add("", _doc(item))
        elif (target := flat(_doc(item.items[0]))) != _doc(item.items[1]) or isinstance(item.items[1], str):
            self._add(f"{target} = ", _doc(item.items[1]))

    def _add(self, start: str, doc: Doc) -> None:
        self._lines += [start + flat(doc)] if self._is_flat else statement_lines(start, doc)

    def _factory(self, factory: Factory) -> str:
        for module in factory.modules:
            self._namespace.need_path(module)
        if factory is PORTABLE and not lacks_portable(self._namespace):
            return factory.name
        name = factory.name if factory is PORTABLE else self._namespace.variable(factory.name, prefix="_")
        gap = [] if self._is_flat else ["", ""]
        if self._lines and self._lines[-1]:
            self._lines += gap
        self._lines += statement_lines("def ", Brackets(f"{name}(", list(factory.parameters)), ":")
        self._lines += [factory.body.rstrip("\n"), *gap]
        return name


def _doc(item: Node | str) -> Doc:
    return item if isinstance(item, str) else item.doc


def _hint(node: Node) -> str:
    """Name a value after what its form suggests, the field where it was first met, or else its type."""
    kind = type(node.value).__name__.lower()
    suffix = ""
    for _ in range(6):
        hint: str | None = getattr(node.form, "hint", None)
        parent = node.parent
        if hint or parent is None:
            return (hint or kind) + suffix
        if parent.keys and isinstance(key := parent.keys[node.position], str):
            return key + suffix
        if parent.shape is Shape.STAGED and not node.position:
            kind = type(parent.value).__name__.lower()
        elif parent.shape in _OPENING:
            suffix = "_item"
        elif parent.shape in (Shape.CALL, Shape.OPERATION) and not parent.form.hint:
            break
        node = parent
    return kind
