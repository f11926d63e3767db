"""Functions and classes that a prolog or epilog pastes, and which so use the config's names."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from i6_serialization.emit.workers import SHARE_NAMES, UNSENDABLE_NAMES, needs_portable
from i6_serialization.source.definition import dedent, definition_of, indent
from i6_serialization.source.homes import look_up

# The annotations that a dataclass looks up, although RETURNN postpones them.
_FIELD_MARKER = re.compile(r"(\w+\.)?(ClassVar|InitVar|KW_ONLY)\b")


@functools.lru_cache(maxsize=256)  # a graph pastes the same few into thousands of configs
def pasted_text(definition: Any) -> str:
    """Return the source as upstream pastes it, unless RETURNN could not load that, or send it to its workers."""
    source = _source(definition)
    if not needs_portable(definition):
        return source
    node: Any = ast.parse(source).body[0]
    if _must_stay_at_the_top(node, definition):
        return source
    names = _names_used_at_once(node)
    body = indent(f"{SHARE_NAMES}\n{source}\n{SHARE_NAMES}return {node.name}\n")
    arguments = "".join(f", {name}={name}" for name in names)
    factory = f"def _make_{node.name}({', '.join(['_scope', *names])}):\n{body}"
    return f"{factory}\n\n{node.name} = _portable(_make_{node.name}{arguments})\n"


def stays_out_of_workers(definition: Any) -> bool:
    """Tell whether a definition is pasted as it is, although RETURNN cannot send it like that."""
    return needs_portable(definition) and _must_stay_at_the_top(ast.parse(_source(definition)).body[0], definition)


def holds_unsendable_constant(text: str) -> bool:
    """Tell whether running a config's text may leave a value among its names that needs `SEND_CONSTANTS`."""
    try:
        nodes = list(_run_at_once(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):  # `check` reports that
        return False
    idle = {node.value for node in nodes if isinstance(node, ast.Expr)}  # as in `class Empty: ...`
    if any(isinstance(node, ast.Constant) and node.value is ... and node not in idle for node in nodes):
        return True
    return any(getattr(node, field, None) in UNSENDABLE_NAMES for node in nodes for field in ("id", "attr", "name"))


def _source(definition: Any) -> str:
    try:
        return dedent(inspect.getsource(definition))
    except (OSError, TypeError):  # a local function that was pickled to a worker has only the source that came with it
        return definition_of(definition).text


def _must_stay_at_the_top(node: ast.stmt, definition: Any) -> bool:
    """Tell whether running the definition runs other code that looks up the config's names, which a worker lacks."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return True
    if type(definition).__module__.partition(".")[0] not in sys.stdlib_module_names:
        return True  # a metaclass, such as pydantic's
    nodes = list(_run_at_once(node))
    callees = [each.func for each in nodes if isinstance(each, ast.Call)]
    callees += [decorator for each in nodes for decorator in getattr(each, "decorator_list", ())]
    called = [look_up(definition.__module__, callee.id) for callee in callees if isinstance(callee, ast.Name)]
    return any(inspect.isfunction(each) and each.__module__ == definition.__module__ for each in called)


def _names_used_at_once(definition: ast.stmt) -> list[str]:
    """Return the config's names that running the definition takes. A worker runs it before those have arrived."""
    nodes = list(_run_at_once(definition))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Name):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if ast.unparse(target) == node.value.id:  # as in `dim = dim`, which reads the config's
                stored.discard(node.value.id)
    defined = {getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes}
    return sorted(used - stored - defined - vars(builtins).keys() - {"__module__", "__qualname__"})


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    children: list[Any]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        children = [*getattr(node, "decorator_list", ()), *node.args.defaults, *node.args.kw_defaults]
    elif isinstance(node, ast.AnnAssign):
        marker = _FIELD_MARKER.match(ast.unparse(node.annotation))
        children = [node.target, node.value, ast.parse(marker[0]) if marker else None]
    else:
        children = list(ast.iter_child_nodes(node))
    for child in filter(None, children):
        yield from _run_at_once(child)
