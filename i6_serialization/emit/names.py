"""Third pass: the imports and variables of one file, which clash neither with each other nor with its other code."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Collection, Sequence

from i6_serialization.emit.forms import is_identifier
from i6_serialization.emit.layout import Brackets, import_lines, statement_lines
from i6_serialization.emit.literals import AS_BLACK
from i6_serialization.source.homes import import_roots, look_up

_Source = tuple[str, str]  # module and name; the name is empty for `import module`
_SHORT_MODULE = 30


class Namespace:
    """Hands out the names of one file.

    ``targets`` are names that the file assigns, ``code`` is its text from elsewhere, and ``reserved`` are names
    that must stay undefined. Variables start with ``prefix``.
    """

    def __init__(
        self, targets: Collection[str], code: Sequence[str] = (), reserved: Collection[str] = (), prefix: str = ""
    ) -> None:
        self.targets = frozenset(targets)
        self._code = code
        self._reserved = reserved
        self._prefix = prefix
        self._bindings: dict[str, dict[str, set[_Source | None]]] = {}
        self._given: dict[str, _Source | None] = {}
        self._last_number: dict[str, int] = {}
        self._references: dict[_Source, str] = {}
        self._earlier_code: list[str] = []
        self._imported: set[tuple[str, str, str]] = set()
        self._imports: list[tuple[str, str, str]] = []
        self._searched = {"returnn"}  # whichever RETURNN runs the file must be the one that it imports
        self._roots: set[str] = set()
        self._new_roots: list[str] = []
        self.sets_path = any("sys.path" in text for text in code)

    def is_bound(self, name: str) -> bool:
        """Tell whether the file defines ``name`` by other means than this namespace."""
        return name in self.targets or any(self._bound_as(name, text) for text in self._code)

    def variable(self, hint: str, *, prefix: str | None = None) -> str:
        """Return a new name that resembles ``hint``."""
        base = re.sub(r"\W+", "_", hint, flags=re.ASCII).strip("_")[:40] or "value"
        base = (self._prefix if prefix is None else prefix) + base
        return self._claim(f"value_{base}" if base[0].isdigit() else base, None)

    def reference(self, module: str, qualname: str) -> str:
        """Return an expression for ``qualname`` in ``module``, or for the module itself, and note the import."""
        name, dot, rest = qualname.partition(".")
        if (module, name) not in self._references:
            self._references[module, name] = self._import(module, name)
        return self._references[module, name] + dot + rest

    def _import(self, module: str, name: str) -> str:
        if module == "builtins" and name and not self.is_bound(name):
            return name
        self.need_path(module)
        parts = module.split(".")
        if not all(map(is_identifier, parts)):
            return f"{self.reference('importlib', 'import_module')}({AS_BLACK[str](module)}){'.' * bool(name)}{name}"
        by_module = self._is_free(parts[0], (parts[0], "")) and _is_reachable(parts)
        by_name = bool(name) and self._is_free(name, (module, name))
        # Classes read best by their name, and functions such as `torch.nn.functional.silu` with their module.
        if by_module and not (by_name and (name[0].isupper() or name == parts[-1] or len(module) > _SHORT_MODULE)):
            self._given[parts[0]] = (parts[0], "")
            self._note_import(module, "", parts[0])
            return f"{module}.{name}" if name else module
        alias = self._claim(name or module.replace(".", "_"), (module, name) if name else None)
        self._note_import(module, name, alias)
        return alias

    def _is_free(self, name: str, source: _Source | None) -> bool:
        if name in self._given:
            return source is not None and self._given[name] == source
        if name in self.targets or name in self._reserved or hasattr(builtins, name) or not is_identifier(name):
            return False
        return all(self._bound_as(name, text) <= ({source} if source else set()) for text in self._code)

    def _claim(self, base: str, source: _Source | None) -> str:
        name = base
        while not self._is_free(name, source):
            self._last_number[base] = self._last_number.get(base, 1) + 1
            name = f"{base}_{self._last_number[base]}"
        self._given[name] = source
        return name

    def _bound_as(self, name: str, text: str) -> set[_Source | None]:
        if name not in text:
            return set()
        if text not in self._bindings:
            self._bindings[text] = _bindings(text)
        return self._bindings[text].get(name, set())

    def pass_code(self, text: str) -> None:
        """Note that ``text`` now stands above whatever is written next."""
        self._earlier_code.append(text)

    def _note_import(self, module: str, name: str, alias: str) -> None:
        (line, *_) = import_lines(module, name, alias)
        if (module, name, alias) not in self._imported and not any(
            line in text and line in text.splitlines() and not text.count('"""') for text in self._earlier_code
        ):
            self._imported.add((module, name, alias))
            self._imports.append((module, name, alias))

    def need_path(self, module: str) -> None:
        """Make sure that ``module`` can be imported where the file runs."""
        package = module.partition(".")[0]
        if package not in self._searched:
            self._searched.add(package)
            for root in import_roots(package):
                self.need_folder(root)

    def need_folder(self, folder: str) -> None:
        """Put ``folder`` on ``sys.path``, unless the file has done so."""
        if folder not in self._roots and not any("sys.path" in t and repr(folder) in t for t in self._earlier_code):
            self._roots.add(folder)
            self._new_roots.append(folder)

    def take_imports(self) -> list[str]:
        """Return the lines that the references since the last call need."""
        roots, self._new_roots = self._new_roots, []
        path = f"{self.reference('sys', '')}.path" if roots else ""
        imports, self._imports = sorted(self._imports, key=lambda entry: (bool(entry[1]), entry)), []
        standard, others = [], []
        for entry in imports:
            is_standard = entry[0].partition(".")[0] in sys.stdlib_module_names
            (standard if is_standard else others).extend(import_lines(*entry))
        # Where the file arranges its own path, as for a local copy of a package, that comes first.
        head, first = (f"{path}.append(", []) if self.sets_path else (f"{path}.insert(", ["0"])
        paths = [
            line
            for root in (roots if self.sets_path else reversed(roots))
            for line in statement_lines("", Brackets(head, [*first, str(AS_BLACK[str](root))]))
        ]
        return [line for block in (standard, paths, others) if block for line in (*block, "")]


def _is_reachable(parts: list[str]) -> bool:
    """Tell whether ``import a.b`` gives ``a.b``; a package may hold a function of its submodule's name."""
    module = sys.modules.get(".".join(parts))
    if len(parts) == 1:
        return True
    return module is not None and look_up(parts[0], ".".join(parts[1:])) is module


def _bindings(text: str) -> dict[str, set[_Source | None]]:
    """Return the names that ``text`` may bind, each with the imports (or ``None``) that do so."""
    try:
        nodes = list(ast.parse(text).body)
    except (SyntaxError, ValueError, RecursionError):  # a fragment
        return {word: {None} for word in re.findall(r"\w+", text)}
    found: dict[str, set[_Source | None]] = {}
    pending: list[ast.AST] = list(nodes)
    while pending:
        node = pending.pop()
        bound: list[tuple[str, _Source | None]] = []
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                bound.append((alias.asname, None) if alias.asname else (package, (package, "")))
        elif isinstance(node, ast.ImportFrom):
            bound = [(alias.asname or alias.name, (node.module or "", alias.name)) for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            shared = (name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names)
            bound = [(name, None) for name in (node.name, *shared)]
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound = [(node.id, None)]
        else:
            pending += ast.iter_child_nodes(node)
        for name, source in bound:
            found.setdefault(name, set()).add(source)
    return found
