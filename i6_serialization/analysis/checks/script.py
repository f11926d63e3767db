"""What the text of a config defines, uses and imports. It is parsed, and never run."""

from __future__ import annotations

import ast
import builtins
import contextlib
import os
import symtable
import threading
import warnings
from collections.abc import Collection, Iterator
from typing import NamedTuple

from i6_serialization.analysis.checks.placeholders import UNKNOWN
from i6_serialization.source.scopes import bound_name

_PREDEFINED = frozenset({"config", "__file__", "__name__", "__builtins__", *vars(builtins)})
_CONFIG_FOLDER = "os.path.dirname(__file__)"  # it holds only copies of packages that can be imported here too
_warnings_lock = threading.Lock()


class Imported(NamedTuple):
    """One name of an import statement that always runs. ``name`` is empty for ``import module``."""

    module: str
    name: str
    line: int


class Use(NamedTuple):
    """A use of a name that has no value there."""

    name: str
    line: int
    is_defined_later: bool


class Script:
    """A parsed config. Raises `SyntaxError`."""

    def __init__(self, text: str) -> None:
        with _without_warnings():
            compile(text, "<config>", "exec", dont_inherit=True)  # the parser alone accepts a stray `return`
            self._statements = ast.parse(text, "<config>").body
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self.imports: list[Imported] = []
        #: The names of all classes that the file defines, also within functions.
        self.classes: set[str] = set()
        #: For each name that the file imports, where from.
        self.origins: dict[str, set[tuple[str, str]]] = {}
        #: What the file adds to ``sys.path``; ``None`` is a folder that only running it would tell.
        self.folders: list[str | None] = []
        #: Whether the file may define names that cannot be read off its text.
        self.is_open = False
        self.defined: set[str] = set()
        self._assumed: set[str] = set()
        rebound: set[str | None] = set()
        for statement in self._statements:
            self._read_statement(statement)
            is_definition = isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
            for node in ast.walk(statement):
                self._read_node(node)
                if isinstance(node, ast.ClassDef):
                    self.classes.add(node.name)
                if not is_definition:
                    rebound.add(bound_name(node))
        for name in self.origins.keys() & rebound:  # as in a branch or a loop
            self.origins[name].add(("", ""))

    def _read_statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import(names=aliases):
                for alias in aliases:
                    self.imports.append(Imported(alias.name, "", alias.lineno))
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.origins.setdefault(alias.asname or module, set()).add((module, ""))
            case ast.ImportFrom(module=str(module), names=aliases, level=0):
                for alias in aliases:
                    self.imports.append(Imported(module, alias.name, alias.lineno))
                    self.origins.setdefault(alias.asname or alias.name, set()).add((module, alias.name))
            case ast.Expr(value=ast.Name(id=name)) if UNKNOWN in name:
                self.is_open = True
                self.folders.append(None)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                self.origins.setdefault(name, set()).add(("", ""))

    def _read_node(self, node: ast.AST) -> None:
        match node:
            case ast.Call(func=ast.Attribute(value=owner), args=[*_, folder]) if _is_sys_path(owner):
                if isinstance(folder, ast.Constant) and isinstance(folder.value, str):
                    self.folders.append(os.path.normpath(folder.value) if os.path.isabs(folder.value) else None)
                elif ast.unparse(folder) != _CONFIG_FOLDER:
                    self.folders.append(None)
            case ast.Assign(targets=[target]) | ast.AugAssign(target=target) if _is_sys_path(target):
                self.folders.append(None)
            case ast.Call(func=ast.Attribute(attr="addsitedir")):
                self.folders.append(None)
            case ast.NamedExpr(target=target):  # since Python 3.12, symtable loses those in a comprehension
                self._assumed.add(target.id)
            case ast.Call(func=ast.Name(id="exec")):
                self.is_open = True
            case ast.Call(func=ast.Attribute(value=owner, attr="update" | "setdefault")) if _is_namespace(owner):
                # Upstream writes this line, for options whose names the caller knows.
                self.is_open |= ast.unparse(node) != "locals().update(**config)"
            case ast.Subscript(value=owner, slice=key, ctx=ast.Store()) if _is_namespace(owner):
                self._assume(key)
            case ast.Compare(left=key, comparators=[owner]) if _is_namespace(owner):
                self._assume(key)
            case ast.ImportFrom(names=[ast.alias(name="*")]) if node not in self._statements:
                self.is_open = True

    def _assume(self, key: ast.expr) -> None:
        if isinstance(key, ast.Constant):
            self._assumed.add(str(key.value))
        else:
            self.is_open = True

    def undefined_names(self, given: Collection[str]) -> list[Use]:
        """Return the first use of each name that has no value by then. ``given`` are defined by other means."""
        known = {*_PREDEFINED, *given, *self._assumed}
        suspects: list[tuple[str, list[ast.stmt], bool]] = []
        for statements in self._groups():
            first = min(node.lineno for node in [statements[0], *getattr(statements[0], "decorator_list", ())])
            source = "\n".join(self.lines[first - 1 : statements[-1].end_lineno])
            bound, used_now, used_later = _global_names(source + "\n")
            self.defined |= bound
            suspects += [(name, statements, True) for name in sorted(used_now - self.defined)]
            suspects += [(name, statements, False) for name in sorted(used_later - self.defined)]
        uses: dict[str, Use] = {}
        for name, statements, is_used_at_once in suspects:
            is_defined = name in self.defined
            if name in known or name in uses or UNKNOWN in name or (is_defined and not is_used_at_once):
                continue
            if line := min(_evaluating_lines(name, statements), default=None):
                uses[name] = Use(name, line, is_defined)
        return list(uses.values())

    def _groups(self) -> Iterator[list[ast.stmt]]:
        """Yield the statements one by one, but those that share a line together."""
        group: list[ast.stmt] = []
        for statement in self._statements:
            if group and statement.lineno != group[-1].end_lineno:
                yield group
                group = []
            group.append(statement)
        if group:
            yield group


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """A warning about ``"\\d"`` stops no job, but would be a `SyntaxError` here under ``-W error``."""
    with _warnings_lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="<config>")
        yield


def _is_sys_path(node: ast.expr) -> bool:
    match node:
        case ast.Subscript(value=owner):
            return _is_sys_path(owner)
        case ast.Attribute(attr="path", value=ast.Name(id=name) | ast.Call(args=[ast.Constant(value=str(name))])):
            return "sys" in name
    return False


def _is_namespace(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="globals" | "locals" | "vars"), args=[]) | ast.Attribute(attr="typed_dict"):
            return True
    return False


def _global_names(source: str) -> tuple[set[str], set[str], set[str]]:
    """Return the globals that ``source`` binds, those that it reads at once, and those that its inner scopes read."""
    with _without_warnings():
        module = symtable.symtable(source, "<config>", "exec")
    bound: set[str] = set()
    used_now: set[str] = set()
    used_later: set[str] = set()
    tables = [module]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is not module and not symbol.is_global():
                continue
            if symbol.is_assigned() or symbol.is_imported():
                bound.add(symbol.get_name())
            elif symbol.is_referenced():
                (used_now if table is module else used_later).add(symbol.get_name())
    return bound, used_now, used_later


def _evaluating_lines(name: str, statements: list[ast.stmt]) -> Iterator[int]:
    """Yield the lines where reading ``name`` would raise, and not be caught. RETURNN evaluates no annotation."""
    pending: list[ast.AST] = list(statements)
    while pending:
        node = pending.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and node.id == name:
            yield node.lineno
        elif isinstance(node, ast.Try) and any(h.type and "NameError" in ast.unparse(h.type) for h in node.handlers):
            children = children[len(node.body) :]
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        pending += [child for child in children if child is not annotation]
