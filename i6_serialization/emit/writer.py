"""Values as Python statements."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

from i6_serialization.emit.describe import Describer
from i6_serialization.emit.forms import Assignment, Code, Constructor, Context, Form, Subscript, is_identifier
from i6_serialization.emit.literals import AS_BLACK, AS_REPR
from i6_serialization.emit.names import Namespace
from i6_serialization.emit.nodes import Node, Shape
from i6_serialization.emit.plan import schedule, values_on_cycles
from i6_serialization.emit.render import Renderer
from i6_serialization.emit.trees import tree_lines
from i6_serialization.emit.upstream import unshared
from i6_serialization.errors import ArgumentError

_MAKING = (Shape.CALL, Shape.STAGED)


def to_python(names_to_values: Mapping[str, Any]) -> str:
    """Return source text that, run in an empty namespace, gives these names equal values of the same types.

    Shared mutable values stay shared, cycles stay intact, and delayed values are resolved.

    >>> import datetime
    >>> sizes = [256, 512]
    >>> print(to_python({"model": {"enc": sizes, "dec": sizes}, "day": datetime.date(2026, 1, 2)}), end="")
    import datetime
    <BLANKLINE>
    enc = [256, 512]
    model = {"enc": enc, "dec": enc}
    day = datetime.date(2026, 1, 2)
    """
    if not isinstance(names_to_values, Mapping):
        raise ArgumentError(f'to_python takes a dict like {{"name": value}}, not a {type(names_to_values).__name__}.')
    statements = [assignment(name, value) for name, value in names_to_values.items()]
    namespace = Namespace(names_to_values)
    return namespace.with_imports(write(statements, namespace))


def assignment(name: str, value: Any) -> Form:
    """Return the statement that gives a global ``name`` its value, whether or not that is an identifier."""
    if not isinstance(name, str):
        raise ArgumentError(f"the name {name!r} is no string, so it cannot be a variable of the file; use a str.")
    form = Assignment(Code(name) if is_identifier(name) else Subscript(Constructor(globals), str(name)), value)
    form.hint = form.step = name
    return form


def write(
    statements: Sequence[Any],
    namespace: Namespace,
    *,
    is_flat: bool = False,
    sort_dicts: bool = False,
    as_upstream: bool = False,
) -> str:
    """Return the text of ``statements``, and of the variables that they need; ``namespace`` collects the imports.

    ``is_flat`` gives upstream's one-line text. ``as_upstream`` honours objects whose ``repr`` is meant as code.
    """
    lines = None
    if not is_flat:
        context = Context(is_flat, namespace.targets, namespace.is_bound, set())
        lines = tree_lines(statements, namespace, context, sort_dicts)
    if lines is None:
        lines = _graph_lines(statements, namespace, is_flat, sort_dicts, as_upstream)
    return "\n".join(lines) + "\n" if lines else ""


def _graph_lines(
    statements: Sequence[Any], namespace: Namespace, is_flat: bool, sort_dicts: bool, as_upstream: bool
) -> list[str]:
    cyclic: set[int] = set()
    first: Describer | None = None  # kept, so that the ids in `cyclic` stay those of its values
    while True:
        context = Context(is_flat, namespace.targets, namespace.is_bound, cyclic)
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
    if namespace.shared:
        namespace.shared.note((node.value, node.doc) for node in made)
    return lines


def write_flat(name: str, value: Any, namespace: Namespace) -> tuple[str, str]:
    """Return statements that must come first, and an expression for ``value``: its ``repr``, where that is right."""
    marker = "\0"  # in no valid source, so it shows where the expression starts
    statement = Assignment(Code(marker), unshared(value))
    statement.hint = statement.step = name
    before, _, expression = write([statement], namespace, is_flat=True, as_upstream=True).rpartition(f"{marker} = ")
    return before, expression.removesuffix("\n")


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
