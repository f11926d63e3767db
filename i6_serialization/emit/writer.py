"""Values as Python statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from i6_serialization.emit.forms import Assignment, Code, Constructor, Context, Form, Subscript, is_identifier
from i6_serialization.emit.passes.fast_path import tree_lines
from i6_serialization.emit.text.namespace import Namespace
from i6_serialization.emit.upstream import unshared
from i6_serialization.errors import ArgumentError


def to_python(names_to_values: Mapping[str, Any]) -> str:
    """Return Python source text that rebuilds some values, together with the imports that it needs.

    Run in an empty namespace, the text gives each name an equal value of the same type. Mutable values that were shared
    stay shared, cycles stay intact, and delayed values are written as their results.

    Args:
        names_to_values: The variables that the text defines, and their values.

    Raises:
        SerializationError: A value cannot be written. The message names the way to it.

    Examples:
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
        from i6_serialization.emit.passes.pipeline import (
            graph_lines,  # with the rules for all types, it is slow to import
        )

        lines = graph_lines(statements, namespace, is_flat, sort_dicts, as_upstream)
    return "\n".join(lines) + "\n" if lines else ""


def write_flat(name: str, value: Any, namespace: Namespace) -> tuple[str, str]:
    """Return statements that must come first, and an expression for ``value``: its ``repr``, where that is right."""
    marker = "\0"  # in no valid source, so it shows where the expression starts
    statement = Assignment(Code(marker), unshared(value))
    statement.hint = statement.step = name
    before, _, expression = write([statement], namespace, is_flat=True, as_upstream=True).rpartition(f"{marker} = ")
    return before, expression.removesuffix("\n")
