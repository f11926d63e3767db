"""The text of a file that comes from elsewhere, such as a `NonhashedCode`, and the names that it binds."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Sequence

#: Module and name of an import; the name is empty for ``import module``.
Source = tuple[str, str]

_STAR_IMPORT = re.compile(r"^[^#\n]*\bfrom [\w. ]+ import *\*", re.MULTILINE)


class ForeignCode:
    """Parses a text only once a name that occurs in it is asked for."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self._texts = texts
        self._bindings: dict[str, dict[str, set[Source | None]]] = {}
        self._texts_above: set[str] = set()
        self._path_lines_above: list[str] = []
        self.sets_path = any("sys.path" in text for text in texts)
        self._has_star_import = any("*" in text and _STAR_IMPORT.search(text) for text in texts)

    @functools.cached_property
    def _texts_by_word(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for text in dict.fromkeys(self._texts):
            for word in set(re.findall(r"\w+", text)):
                index.setdefault(word, []).append(text)
        return index

    def mentions(self, name: str) -> bool:
        """Tell whether ``name`` occurs in the text."""
        return name in self._texts_by_word

    def bindings_of(self, name: str) -> set[Source | None]:
        """Return the imports that bind ``name``, and ``None`` if anything else may."""
        found: set[Source | None] = set()
        if self._has_star_import and name[:1] != "_":
            found.add(None)
        for text in self._texts_by_word.get(name, ()) if self._texts else ():
            if text not in self._bindings:
                self._bindings[text] = bindings_in(text)
            found |= self._bindings[text].get(name, set())
        return found

    def pass_text(self, text: str) -> None:
        """Note that ``text`` stands above whatever is written next."""
        self._texts_above.add(text)
        if '"""' not in text and "'''" not in text:  # or a line may be part of a string
            self._path_lines_above += [line for line in text.splitlines() if line.startswith("sys.path.")]

    def has_import(self, module: str, name: str, alias: str) -> bool:
        """Tell whether this import stands above, as a statement of its own."""
        above = self._texts_above.intersection(self._texts_by_word.get(alias, ())) if self._texts_above else ()
        return any((module, name, alias) in _top_level_imports(text) for text in above)

    def has_on_path(self, folder: str) -> bool:
        """Tell whether a statement above puts ``folder`` on ``sys.path``."""
        return any(repr(folder) in line for line in self._path_lines_above)


@functools.lru_cache(maxsize=256)
def _top_level_imports(text: str) -> set[tuple[str, str, str]]:
    """Return the module, name and alias of each import that is sure to run; the name is empty for a module."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):  # a fragment
        return set()
    found = set()
    for node in statements:
        if isinstance(node, ast.Import):
            found |= {(alias.name, "", alias.asname or alias.name.partition(".")[0]) for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found |= {(node.module or "", alias.name, alias.asname or alias.name) for alias in node.names}
    return found


def bindings_in(text: str) -> dict[str, set[Source | None]]:
    """Return the names that ``text`` may bind, each with the imports (or ``None``) that do so."""
    try:
        pending: list[ast.AST] = list(ast.parse(text).body)
    except (SyntaxError, ValueError, RecursionError):  # a fragment
        return {word: {None} for word in re.findall(r"\w+", text)}
    found: dict[str, set[Source | None]] = {}
    while pending:
        node = pending.pop()
        bound: list[tuple[str, Source | None]] = []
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
