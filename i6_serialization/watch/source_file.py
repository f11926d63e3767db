"""One Python file as its top level sees it: the statements that bind each name, and those that change something."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from i6_serialization.source.scopes import DefinitionNode, is_for_type_checkers
from i6_serialization.watch.changes import Changes, changes_by_subclassing, changes_in, heads_of, is_part
from i6_serialization.watch.syntax import Fragment, Reference, Summary, imported_names, parsed

MAX_BYTES = 16 << 20


class Statement(NamedTuple):
    """A statement that runs on import, and the conditions of the ``if`` and ``try`` blocks around it."""

    position: int
    conditions: tuple[ast.expr, ...]
    node: ast.stmt
    imported: Reference | None = None  # for an import, what the name stands for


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
        self.definitions: list[Statement] = []  # statements that bind a name, and may call something for it
        self.imports: dict[str, list[Reference]] = {"": []}  # at the top level, and inside each summarized global
        self._summaries: dict[str, dict[str, Summary]] = {}
        self._changes: dict[str, Changes] = {}
        self._subclass_changes: dict[tuple[str, tuple[str, ...]], Changes] = {}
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
        elif isinstance(node, DefinitionNode):
            names = [node.name]
            self.definitions.append(statement)
        elif isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
            names = [target.id for target in node.targets if isinstance(target, ast.Name)]
            self.definitions.append(statement)
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            names = [node.target.id] if node.value else []
            self.definitions.append(statement)
        else:
            fragment = Fragment([node])
            names = list(fragment.scopes.module.bindings)
            self.actions.append((statement, changes_in(fragment)))
            for inner, scope in fragment.scopes.around.items():  # as under `with suppress(ImportError):`
                if isinstance(inner, ast.Import | ast.ImportFrom) and scope.kind == "module":
                    self._index(statement._replace(node=inner))
        for name in names:
            self.bindings.setdefault(name, []).append(statement)

    def summaries(self, name: str) -> dict[str, Summary]:
        """Summarize a global under the key ``""``, and each of its methods under that method's name."""
        if name not in self._summaries:
            nodes = nodes_of(self.bindings[name])
            methods = self.methods_of(name)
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
            definitions = [each.node for each in self.bindings.get(name, ()) if isinstance(each.node, DefinitionNode)]
            self._changes[name] = changes_in(Fragment(definitions))
        return self._changes[name]

    def methods_of(self, name: str) -> dict[str, list[ast.stmt]]:
        """Return the methods of the class ``name``; a property has several definitions."""
        methods: dict[str, list[ast.stmt]] = {}
        for member in (member for node in self._classes(name) for member in node.body):
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                methods.setdefault(member.name, []).append(member)
        return methods

    def bases_of(self, name: str) -> list[Reference]:
        """Return the base classes of the class ``name``."""
        return heads_of(base for node in self._classes(name) for base in node.bases)

    def metaclasses_of(self, name: str) -> list[Reference]:
        """Return the metaclass that the class ``name`` gives itself."""
        keywords = (keyword for node in self._classes(name) for keyword in node.keywords)
        return heads_of(keyword.value for keyword in keywords if keyword.arg == "metaclass")

    def changes_by_subclassing(self, name: str, hook_names: tuple[str, ...]) -> Changes:
        """Return what these methods of the class ``name`` change when a new class is made."""
        if (name, hook_names) not in self._subclass_changes:
            changes = changes_by_subclassing(self._classes(name), Reference("", (name,)), hook_names)
            self._subclass_changes[name, hook_names] = changes
        return self._subclass_changes[name, hook_names]

    def _classes(self, name: str) -> list[ast.ClassDef]:
        return [each.node for each in self.bindings.get(name, ()) if isinstance(each.node, ast.ClassDef)]

    def origins_of(self, name: str) -> list[Reference]:
        """Return ``OPTIONS`` for ``name = OPTIONS["encoder"]``: what changes along with the global."""
        values = [getattr(each.node, "value", None) for each in self.bindings.get(name, ())]
        return heads_of(value for value in values if value and is_part(value))

    @functools.cached_property
    def changes_its_globals(self) -> bool:
        """Whether a statement like ``globals()[name] = value`` may bind names that the text does not show."""
        return any(Reference("", ("globals",)) in changes.targets for _, changes in self.actions)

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


def by_name(statement: Statement) -> Statement:
    """Return a statement that stands for a function or class by its name, under which it may be registered."""
    node = statement.node
    if not isinstance(node, DefinitionNode):
        return statement
    parts: list[ast.expr] = [ast.Constant(node.name), ast.Name(node.name, ast.Load())]
    return statement._replace(node=ast.Expr(ast.Tuple(parts, ast.Load())))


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
    return is_for_type_checkers(test)
