"""The four passes, in turn."""

from __future__ import annotations

import sys
from collections.abc import Container, Sequence
from typing import Any

from i6_serialization.emit.forms import Context
from i6_serialization.emit.passes.describe import Describer
from i6_serialization.emit.passes.nodes import Node, Shape
from i6_serialization.emit.passes.plan import schedule, values_on_cycles
from i6_serialization.emit.passes.render import Renderer
from i6_serialization.emit.text.literals import AS_BLACK, AS_REPR
from i6_serialization.emit.text.namespace import Namespace

_MAKING = (Shape.CALL, Shape.STAGED)


def graph_lines(
    statements: Sequence[Any], namespace: Namespace, is_flat: bool, sort_dicts: bool, as_upstream: bool
) -> list[str]:
    """Return the lines of the statements. Values on cycles show in a first description, and need a second."""
    cyclic: set[int] = set()
    first: Describer | None = None  # kept, so that the ids in `cyclic` stay those of its values
    while True:
        context = Context(is_flat, namespace.targets, namespace.is_bound, cyclic)
        context.written = namespace.shared.written if namespace.shared else ()
        literals = AS_REPR if is_flat else AS_BLACK
        describer = Describer(literals, context, namespace.shared, sort_dicts=sort_dicts, as_upstream=as_upstream)
        roots = [describer.statement(statement) for statement in statements]
        if first is not None or not describer.has_cycles:
            break
        first, cyclic = describer, values_on_cycles(roots)
    pinned = namespace.shared.pinned if namespace.shared else {}
    for root in roots:
        _name_after_target(root.items[0], pinned)
    made = [n for n in describer.nodes if n.shape in _MAKING and n.value is not n.form] if namespace.shared else []
    for node in made:
        node.uses += id(node.value) in pinned
    nodes = schedule(roots, describer.nodes) if describer.has_cycles else describer.nodes
    lines = Renderer(namespace, is_flat=is_flat).lines(nodes)
    if numpy := sys.modules.get("numpy"):
        namespace.has_arrays |= any(type(node.value) is numpy.ndarray for node in describer.nodes)
    if namespace.shared:
        namespace.shared.note((node.value, node.doc) for node in made)
    return lines


def _name_after_target(statement: Node | str, pinned: Container[int]) -> None:
    """Let a value that is assigned to a name go by that name, unless later text needs it: that may reuse the name."""
    if isinstance(statement, Node) and statement.shape is Shape.ASSIGNMENT:
        target, value = statement.items
        if (
            isinstance(target, str)
            and target.isidentifier()
            and isinstance(value, Node)
            and id(value.value) not in pinned
        ):
            is_constant = value.uses < 0 or value.shape in (Shape.REFERENCE, Shape.ATTRIBUTE)
            value.name = value.name or (None if is_constant else target)
