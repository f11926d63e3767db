"""One Python file as its top level sees it: the statements that bind each name, and those that change something."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from i6_serialization.source.scopes import Scope, attribute_chain, parameters_of
from i6_serialization.watch.syntax import Fragment, Reference, Summary, imported_names, parsed

MAX_BYTES = 16 << 20

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef


class Statement(NamedTuple):
    """A statement that runs on import, and the conditions of the ``if`` and ``try`` blocks around it."""

    position: int
    conditions: tuple[ast.expr, ...]
    node: ast.stmt
    imported: Reference | None = None  # for an import, what the name stands for


class Changes(NamedTuple):
    """What some code may change outside itself."""

    targets: list[Reference]  # what it assigns to, or calls a method of
    calls: list[tuple[Reference, list[Reference]]]  # what it calls for the effect alone, with the arguments
    changes_arguments: bool
    callees: list[Reference]  # all that it calls, also for a result


def read_source_file(path: str) -> SourceFile:
    """Return the file as it is now. Raises `OSError` or `SyntaxError` if it cannot be read."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise OSError(f"it is larger than {MAX_BYTES >> 20} MB")
    return _source_file(path, content)


@functools.lru_cache(maxsize=128)  # each config of a sweep reads the same files for its record
def _source_file(path: str, content: bytes) -> SourceFile:
    return SourceFile(path, content)


class SourceFile:
    """A parsed file, whose parts are summarized when they are first asked for."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.bindings: dict[str, list[Statement]] = {}
        self.stars: list[Statement] = []
        self.actions: list[tuple[Statement, Changes]] = []  # statements that do more than bind a name
        self.decorated: list[Statement] = []
        self.imports: dict[str, list[Reference]] = {"": []}  # at the top level, and inside each summarized global
        self._summaries: dict[str, dict[str, Summary]] = {}
        self._changes: dict[str, Changes] = {}
        for position, (conditions, node) in enumerate(_flattened(parsed(content).body)):
            self._index(Statement(position, conditions, node))
        if b"global " in content:  # which spares most files the walk
            self._index_late_globals()

    def _index_late_globals(self) -> None:
        """Let a function stand for a global that only it defines."""
        for statement in dict.fromkeys(each for statements in self.bindings.values() for each in statements):
            declarations = (node for node in ast.walk(statement.node) if isinstance(node, ast.Global))
            for name in (name for declaration in declarations for name in declaration.names):
                self.bindings.setdefault(name, [statement])

    def _index(self, statement: Statement) -> None:
        node = statement.node
        names: list[str] = []
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports[""] += _loaded_by(node)
            for (name, reference), alias in zip(imported_names(node), node.names, strict=True):
                alone = ast.Import([alias]) if isinstance(node, ast.Import) else _import_from(node, alias)
                statements = self.stars if name == "*" else self.bindings.setdefault(name, [])
                statements.append(statement._replace(node=alone, imported=reference))
        elif isinstance(node, _Definition):
            names = [node.name]
            if node.decorator_list:
                self.decorated.append(statement)
        elif isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
            names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            names = [node.target.id] if node.value else []
        else:
            fragment = Fragment([node])
            names = list(fragment.scopes.module.bindings)
            self.actions.append((statement, _changes_in(fragment)))
            for inner, scope in fragment.scopes.around.items():  # as under `with suppress(ImportError):`
                if isinstance(inner, ast.Import | ast.ImportFrom) and scope.kind == "module":
                    self._index(statement._replace(node=inner))
        for name in names:
            self.bindings.setdefault(name, []).append(statement)

    def summaries(self, name: str) -> dict[str, Summary]:
        """Summarize a global under the key ``""``, and each of its methods under that method's name."""
        if name not in self._summaries:
            nodes = nodes_of(self.bindings[name])
            methods: dict[str, list[ast.stmt]] = {}
            for member in (member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body):
                if isinstance(member, _Function):
                    methods.setdefault(member.name, []).append(member)
            fragment = Fragment(nodes)
            self.imports[name] = [each for node in fragment.scopes.around for each in _loaded_by(node)]
            whole = fragment.summary(nodes, name, {node for same in methods.values() for node in same})
            self._summaries[name] = {"": whole} | {each: fragment.summary(same) for each, same in methods.items()}
        return self._summaries[name]

    def local_summary(self, qualname: str) -> Summary | None:
        """Summarize a function or class that is defined inside a function, without the code around it."""
        first, *inner = qualname.replace(".<locals>", "").split(".")
        found: list[Any] = [statement.node for statement in self.bindings.get(first, ())]
        fragment = Fragment(found)
        for name in inner:
            scopes = {fragment.scopes.inside.get(node) for node in found}
            definitions = (node for node in fragment.scopes.inside if getattr(node, "name", None) == name)
            found = [node for node in definitions if fragment.scopes.around[node] in scopes]
        return fragment.summary(found) if found else None

    def changes_by(self, name: str) -> Changes:
        """Return what a call of the function ``name``, or of any method of that class, may change."""
        if name not in self._changes:
            definitions = [each.node for each in self.bindings.get(name, ()) if isinstance(each.node, _Definition)]
            self._changes[name] = _changes_in(Fragment(definitions))
        return self._changes[name]

    def origins_of(self, name: str) -> list[Reference]:
        """Return ``OPTIONS`` for ``name = OPTIONS["encoder"]``: what changes along with the global."""
        values = [getattr(each.node, "value", None) for each in self.bindings.get(name, ())]
        heads = [leading_name(value) for value in values if value and _is_part(value)]
        return [Reference("", (head.id, *attributes)) for head, attributes in heads if head]

    def offers(self, name: str) -> bool:
        """Tell whether ``from ... import *`` would take ``name``, if the file has it."""
        if "__all__" not in self.bindings:
            return not name.startswith("_")
        return self._exported is None or name in self._exported

    @functools.cached_property
    def _exported(self) -> frozenset[str] | None:
        """The names in ``__all__``, unless they are computed."""
        statements = self.bindings["__all__"]
        is_extended = any("__all__" in target.names for _, changes in self.actions for target in changes.targets)
        if len(statements) == 1 and not is_extended:
            with contextlib.suppress(ValueError, TypeError):
                return frozenset(ast.literal_eval(getattr(statements[0].node, "value", "None")))
        return None


def nodes_of(statements: Sequence[Statement]) -> list[Any]:
    """Return the statements' nodes, each after its conditions."""
    nodes: list[Any] = []
    for statement in statements:
        if statement.conditions:
            nodes.append(ast.Tuple(list(statement.conditions), ast.Load()))
        nodes.append(statement.node)
    return nodes


def decoration(statement: Statement) -> Statement:
    """Return a statement that stands for a decorated definition by its name, under which it may be registered."""
    node: Any = statement.node
    parts: list[ast.expr] = [ast.Constant(node.name), ast.Name(node.name, ast.Load())]
    return statement._replace(node=ast.Expr(ast.Tuple(parts, ast.Load())))


def leading_name(node: ast.AST) -> tuple[ast.Name | None, list[str]]:
    """Return ``a`` and ``["b"]`` for an expression that starts like ``a.b[0].c`` or ``a.b(1)(2)``."""
    base, attributes = attribute_chain(node)
    while isinstance(base, ast.Subscript | ast.Call):
        base, attributes = attribute_chain(base.value if isinstance(base, ast.Subscript) else base.func)
    return (base if isinstance(base, ast.Name) else None), attributes


def _is_part(node: ast.AST) -> bool:
    """Tell ``a.b[0]``, which is no copy, from what a call gives."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name)


def _loaded_by(node: ast.AST) -> list[Reference]:
    """Return the modules, or the names in them, that an import statement loads."""
    if isinstance(node, ast.Import):
        return [Reference(alias.name, ()) for alias in node.names]
    return [reference for _, reference in imported_names(node)] if isinstance(node, ast.ImportFrom) else []


def _import_from(node: ast.ImportFrom, alias: ast.alias) -> ast.ImportFrom:
    return ast.ImportFrom(node.module, [alias], node.level)


def _flattened(body: list[ast.stmt]) -> Iterator[tuple[tuple[ast.expr, ...], ast.stmt]]:
    pending: list[tuple[tuple[ast.expr, ...], ast.stmt]] = [((), node) for node in reversed(body)]
    while pending:
        conditions, node = pending.pop()
        blocks: list[tuple[list[ast.expr], list[ast.stmt]]]
        if isinstance(node, ast.If) and _is_false_on_import(node.test):
            blocks = [([], node.orelse)]
        elif isinstance(node, ast.If):
            blocks = [([node.test], node.body), ([ast.UnaryOp(ast.Not(), node.test)], node.orelse)]
        elif isinstance(node, ast.Try):
            handlers = [([ast.Constant("except"), each.type or ast.Constant("")], each.body) for each in node.handlers]
            blocks = [([ast.Constant("try")], node.body + node.orelse), *handlers, ([], node.finalbody)]
        else:
            yield conditions, node
            continue
        pending += reversed([((*conditions, *more), inner) for more, block in blocks for inner in block])


def _is_false_on_import(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        sides = {getattr(side, "id", None) or getattr(side, "value", None) for side in (test.left, *test.comparators)}
        return isinstance(test.ops[0], ast.Eq) and sides == {"__name__", "__main__"}
    return "TYPE_CHECKING" in (getattr(test, "id", None), getattr(test, "attr", None))


def _changes_in(fragment: Fragment) -> Changes:
    targets: list[Reference] = []
    calls: list[tuple[Reference, list[Reference]]] = []
    callees: list[Reference] = []
    changed_variables: set[tuple[Scope, str]] = set()
    origins = _origins_in(fragment)

    def outside(node: ast.AST) -> list[Reference]:
        name, attributes = leading_name(node)
        return fragment.references(name, attributes) if name else []

    def note_change(node: ast.AST) -> None:
        targets.extend(outside(node))
        if name := leading_name(node)[0]:
            changed_variables.add(variable := (fragment.scopes.owner(name), name.id))
            for origin in origins.pop(variable, ()):
                note_change(origin)

    for node, scope in fragment.scopes.around.items():
        if isinstance(node, ast.Call):
            callees += outside(node.func)
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            if isinstance(node, ast.Attribute | ast.Subscript) or getattr(node, "id", "") in scope.globals:
                note_change(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            if getattr(call.func, "id", None) in ("setattr", "delattr") and call.args:
                attribute = getattr(call.args[1], "value", None) if call.args[1:] else None
                note_change(ast.Attribute(call.args[0], attribute) if isinstance(attribute, str) else call.args[0])
            elif isinstance(call.func, ast.Attribute):
                note_change(call.func)
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            arguments = [reference for argument in given for reference in outside(argument)]
            calls += [(callee, arguments) for callee in outside(call.func)]
    changes_arguments = any(
        isinstance(owner.node, _Function) and name in (parameter.arg for parameter in parameters_of(owner.node))
        for owner, name in changed_variables
    )
    return Changes(targets, calls, changes_arguments, callees)


def _origins_in(fragment: Fragment) -> dict[tuple[Scope, str], list[ast.expr]]:
    """Return what each variable may be a part of, after ``x = a["b"]``, ``for x in (a, b)`` or ``for x in a.b()``."""
    origins: dict[tuple[Scope, str], list[ast.expr]] = {}
    for node in fragment.scopes.around:
        if isinstance(node, ast.For):
            targets, values = [*ast.walk(node.target)], getattr(node.iter, "elts", [node.iter])
        elif isinstance(node, ast.Assign) and _is_part(node.value):
            targets, values = [*node.targets], [node.value]
        else:
            continue
        for name in (target for target in targets if isinstance(target, ast.Name)):
            origins.setdefault((fragment.scopes.owner(name), name.id), []).extend(values)
    return origins
