"""A definition's text on its way to standing alone: the edits made to it, and the values that it needs."""

from __future__ import annotations

import ast
import builtins
import functools
import re
from importlib.util import resolve_name
from types import ModuleType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.indentation import dedent, margin_of
from i6_serialization.source.parsed import first_line
from i6_serialization.source.scopes import attribute_chain, walk
from i6_serialization.source.variables import Absent, Variables, global_value


class Draft:
    """Collects edits; `finish` then gives every remaining free name its value."""

    def __init__(self, obj: Any, variables: Variables, *, for_writing: bool) -> None:
        self.obj = obj
        self.for_writing = for_writing
        self.variables = variables
        self.site = variables.site
        self.file = self.site.file
        self.name: str | None = getattr(self.site.node, "name", None)
        self.attributes: dict[str, Any] = {}
        self.submodules: dict[str, None] = {}
        self.skipped: set[ast.AST] = set()  # nodes that are replaced, or never evaluated
        self._edits: list[tuple[int, int, str]] = []
        self._bound: list[tuple[ast.AST, str, Any, str]] = []
        self._values: dict[str, Any] = {self.name: obj} if self.name else {}
        self._first_use: dict[str, int] = {}
        self._renamed: dict[tuple[str, int], str] = {}
        self._start, self._end = self._extent()
        self._words = set(re.findall(r"\w+", self.file.text[self._start : self._end]))

    @functools.cached_property
    def names_outside_annotations(self) -> set[str]:
        """The names that the definition's code uses, and which it so needs in any case."""
        fields = ("annotation", "returns")
        annotations: set[Any] = {getattr(node, field, None) for node in walk(self.site.node) for field in fields}
        return {node.id for node in walk(self.site.node, annotations) if isinstance(node, ast.Name)}

    def replace(self, node: ast.AST, text: str) -> None:
        """Put ``text`` in the place of ``node``."""
        self.skipped.add(node)
        self._edits.append((*self.file.span(node), text))

    def bind(self, node: ast.AST, name: str, value: Any, suffix: str = "") -> None:
        """Put a need with this value in the place of ``node``; it is called ``name`` if that is free."""
        self.skipped.add(node)
        self._bound.append((node, node.id if isinstance(node, ast.Name) and not suffix else name, value, suffix))

    def drop_decorator(self, index: int) -> None:
        """Remove the lines of one of the definition's decorators."""
        node: Any = self.site.node
        lines = [*map(self._decorator_line, node.decorator_list), node.lineno]
        self.skipped.add(node.decorator_list[index])
        self._edits.append((self.file.line_starts[lines[index] - 1], self.file.line_starts[lines[index + 1] - 1], ""))

    def finish(self) -> tuple[str, dict[str, Any], tuple[str, ...]]:
        """Return the text, the needs and the unresolved names."""
        root = self.site.node
        nodes = list(walk(root, self.skipped))
        if "__class__" in self.variables.closure and not isinstance(root, ast.ClassDef):  # super() uses it unnamed
            self._claim("__class__", self.variables.closure["__class__"], root)
        for node in nodes:
            if isinstance(node, ast.Name):
                self._resolve(node)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._declare(node)
            elif isinstance(node, ast.ImportFrom) and node.level:
                self._make_absolute(node)
            elif isinstance(node, ast.Attribute):
                self._note_submodule(node)
                self._mangle(node, node.attr, at_end=True)
            elif isinstance(node, ast.arg):
                self._mangle(node, node.arg)
        for node, name, value, suffix in self._bound:
            shadowed = self.file.scopes.around[node].owner(name).is_within(root)
            self.replace(node, self._claim(name, value, node, rename=shadowed or name == self.name) + suffix)
        used = {name: self._values[name] for name in sorted(self._first_use, key=self._first_use.__getitem__)}
        needs = {name: value for name, value in used.items() if name != self.name and not isinstance(value, Absent)}
        return self._text(), needs, tuple(name for name, value in used.items() if value is Absent.UNDEFINED)

    def _resolve(self, node: ast.Name) -> None:
        value = self.variables.value_of(node)
        if value is Absent.LOCAL:
            self._mangle(node, node.id)
            return
        if value is Absent.GONE:
            raise SourceError(
                f"{self.site.filename}:{node.lineno}: {self.name or 'the lambda'} was defined with the help of "
                f"`{node.id}`, which has no value any more: {value.value}. Define it at the top level of a module."
            )
        scope = self.file.scopes.around[node]
        name = scope.mangle(node.id)
        if name == self.name and value is Absent.UNDEFINED:
            value = self.obj
        # A need is a variable of an enclosing function, which `x = x` in a class or `global x` would look past.
        shadowed = any(
            outer.is_within(self.site.node) and node.id in outer.bindings and node.id not in outer.globals
            for outer in scope.outwards()
            if outer is scope or outer.kind == "function"
        ) and not (node.id in scope.nonlocals or self.file.scopes.owner(node) is not self.file.scopes.module)
        if value is Absent.BUILTIN and self._values.get(name, value) is not value:
            value = getattr(builtins, name)
        chosen = self._claim(name, value, node, rename=shadowed and not isinstance(value, Absent))
        if chosen != node.id:
            self._respell(node, node.id, chosen)

    def _claim(self, name: str, value: Any, node: ast.AST, *, rename: bool = False) -> str:
        """Return the name under which the text finds ``value``: ``name``, unless that means something else."""
        if rename or self._values.setdefault(name, value) is not value:
            key = name, id(value)
            if key not in self._renamed:
                name = name.strip("_") or "value"
                while name in self._words or name in self._values or not name.isidentifier():
                    name += "_"
                self._renamed[key] = name
                self._values[name] = value
            name = self._renamed[key]
        position = self.file.span(node)[0]
        self._first_use[name] = min(position, self._first_use.get(name, position))
        return name

    def _declare(self, node: ast.Global | ast.Nonlocal) -> None:
        """Declare needs as nonlocal, and names without a value as global."""
        scope = self.file.scopes.around[node]
        groups: dict[str, list[str]] = {}
        for name in node.names:
            if isinstance(node, ast.Global):
                value = global_value(self.variables.namespace, scope.mangle(name))
                outer = [s for s in scope.outwards() if s.kind == "function" and s.is_within(self.site.node)]
                shadowed = any(name in s.bindings and name not in s.globals for s in outer)
            elif scope.owner(name).is_within(self.site.node):
                groups.setdefault("nonlocal", []).append(name)
                continue
            else:
                value, shadowed = self.variables.closure.get(scope.mangle(name), Absent.UNDEFINED), False
            if isinstance(value, Absent):
                groups.setdefault("global", []).append(name)
            else:
                groups.setdefault("nonlocal", []).append(self._claim(scope.mangle(name), value, node, rename=shadowed))
        if groups != {type(node).__name__.lower(): node.names}:
            self.replace(node, "; ".join(f"{keyword} {', '.join(names)}" for keyword, names in groups.items()))

    def _make_absolute(self, node: ast.ImportFrom) -> None:
        if package := self.variables.namespace.get("__package__"):
            module = resolve_name("." * node.level + (node.module or ""), package)
            self.replace(node, ast.unparse(ast.ImportFrom(module, node.names, 0)))

    def _note_submodule(self, node: ast.Attribute) -> None:
        base, names = attribute_chain(node)
        module = self.variables.value_of(base) if isinstance(base, ast.Name) else None
        for name in names:
            if not isinstance(module, ModuleType):
                return
            path, module = f"{module.__name__}.{name}", vars(module).get(name)
        is_submodule = isinstance(module, ModuleType) and module.__name__ == path
        if is_submodule and not any(known.startswith(f"{path}.") for known in self.submodules):
            self.submodules[path] = None

    def _mangle(self, node: ast.AST, name: str, *, at_end: bool = False) -> None:
        """Spell out a private name whose class stays behind."""
        scope = self.file.scopes.around[node]
        if (mangled := scope.mangle(name)) != name:
            nearest_class = next(outer for outer in scope.outwards() if outer.kind == "class")
            if not nearest_class.is_within(self.site.node):
                self._respell(node, name, mangled, at_end=at_end)

    def _respell(self, node: Any, old: str, new: str, *, at_end: bool = False) -> None:
        start, end = self.file.span(node)
        start = end - len(old) if at_end else start
        if not self.file.text.startswith(old, start):  # before Python 3.12, positions in f-strings can be wrong
            raise SourceError(
                f"{self.site.filename}:{node.lineno}: `{old}` must be renamed to stand alone, which cannot be done "
                "inside this f-string. Assign it to a local variable first."
            )
        self._edits.append((start, start + len(old), new))

    def _decorator_line(self, decorator: ast.expr) -> int:
        line = decorator.lineno
        while not self.file.lines[line - 1].lstrip().startswith("@"):
            line -= 1
        return line

    def _extent(self) -> tuple[int, int]:
        node, file = self.site.node, self.file
        if isinstance(node, ast.Lambda):
            if not file.segment(node).startswith("lambda"):
                raise SourceError(f"{self.site.filename}:{node.lineno}: move the lambda out of the f-string.")
            return file.span(node)
        first = self._decorator_line(node.decorator_list[0]) if node.decorator_list else first_line(node)
        last = node.end_lineno or first
        # As in inspect.getsource, comments at the end belong to a body that they are indented like.
        body = node.body[0]
        if len(margin_of(file.lines[body.lineno - 1])) == body.col_offset:
            for number in range(last + 1, len(file.lines) + 1):
                line = file.lines[number - 1]
                if line.strip() and not line.lstrip().startswith("#"):
                    break
                if line.strip() and len(margin_of(line)) >= body.col_offset:
                    last = number
        return file.line_starts[first - 1], file.line_starts[last]

    def _text(self) -> str:
        pieces, position = [], self._start
        for start, end, replacement in sorted(self._edits):
            pieces += [self.file.text[position:start], replacement]
            position = end
        text = "".join([*pieces, self.file.text[position : self._end]])
        if self.name:
            return dedent(text)
        return dedent(f"{margin_of(self.file.lines[self.site.node.lineno - 1])}({text})") if "\n" in text else text
