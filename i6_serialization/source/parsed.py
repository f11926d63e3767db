"""A source file or notebook cell, parsed once."""

from __future__ import annotations

import ast
import contextlib
import functools
import itertools
import linecache
import threading
import tokenize
import warnings
from collections.abc import Iterator
from typing import Any

from i6_serialization.source.indentation import split_lines
from i6_serialization.source.scopes import DefinitionNode, Scopes, bound_name, is_for_type_checkers

# Texts that came with pickled functions, by file name. Whoever uses one checks it against the live code.
remembered_texts: dict[str, dict[str, None]] = {}
# Files as they were soon after their import, kept by the call cache. They are tried last, for files edited since.
earlier_texts: dict[str, dict[str, None]] = {}

_compiler_lock = threading.RLock()


class ParsedFile:
    """The text and syntax tree of a module. Nothing here is changed after construction."""

    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text = text
        self.lines = split_lines(text)
        self.line_starts = [0, *itertools.accumulate(map(len, self.lines))]
        self.scopes = Scopes(tree)
        self.functions: dict[tuple[str, int], list[Any]] = {}  # by co_name and co_firstlineno
        self.classes: dict[str, list[ast.ClassDef]] = {}
        self.imported_names: set[str] = set()
        self.assigned_attributes: set[tuple[str, str]] = set()  # ("f", "calls") for `f.calls = 0`
        self.postpones_annotations = False
        for node, scope in self.scopes.around.items():
            if isinstance(node, ast.ClassDef):
                self.classes.setdefault(node.name, []).append(node)
            elif isinstance(node, DefinitionNode):
                self.functions.setdefault((getattr(node, "name", "<lambda>"), first_line(node)), []).append(node)
            elif isinstance(node, ast.alias) and scope.kind == "module":
                self.imported_names.add(bound_name(node) or "")
            elif isinstance(node, ast.ImportFrom) and node.module == "__future__":
                self.postpones_annotations |= any(alias.name == "annotations" for alias in node.names)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.assigned_attributes.add((getattr(node.value, "id", ""), node.attr))

    @functools.cached_property
    def portable_text(self) -> str:
        """The text with each ``lazy import`` as a plain one, so that a Python before 3.15 finds its definitions."""
        text = self.text
        lazy = [node for node in self.scopes.around if getattr(node, "is_lazy", False)]
        for start, end in sorted(map(self.span, lazy), reverse=True):
            text = text[:start] + text[start:end].removeprefix("lazy").lstrip(" \t").ljust(end - start) + text[end:]
        return text

    @functools.cached_property
    def names_imported_at_run_time(self) -> set[str]:
        """The names that the module's imports bind, without those that only a type checker sees."""
        for_types = [
            node for node in self.scopes.around if isinstance(node, ast.If) and is_for_type_checkers(node.test)
        ]
        idle = {node for branch in for_types for statement in branch.body for node in ast.walk(statement)}
        on_top = [node for node, scope in self.scopes.around.items() if scope.kind == "module" and node not in idle]
        return {bound_name(node) or "" for node in on_top if isinstance(node, ast.alias)}

    def span(self, node: Any) -> tuple[int, int]:
        """Return where ``node`` starts and ends in the text."""
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.AST) -> str:
        """Return the text of ``node``."""
        start, end = self.span(node)
        return self.text[start:end]

    def _offset(self, line: int, column: int) -> int:
        # The tree counts columns in UTF-8 bytes.
        return self.line_starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode(errors="ignore"))


def first_line(node: DefinitionNode) -> int:
    """Return the line of the first decorator, or else of the definition."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


@contextlib.contextmanager
def quiet_compiler() -> Iterator[None]:
    """Compile text again without repeating the warnings that its import gave."""
    with _compiler_lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@functools.lru_cache(maxsize=128)
def parse(text: str) -> ParsedFile | None:
    """Parse ``text``, or return None if it is not Python. The text is the cache's key, so nothing goes stale."""
    try:
        with quiet_compiler():
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return ParsedFile(text, tree)


def versions_of(filename: str, namespace: dict[str, Any] | None) -> Iterator[ParsedFile]:
    """Yield each text that code from ``filename`` may have been compiled from."""
    for text in _texts(filename, namespace):
        if text and (file := parse(text if text.endswith("\n") else text + "\n")):
            yield file


def _texts(filename: str, namespace: dict[str, Any] | None) -> Iterator[str]:
    yield from reversed(list(remembered_texts.get(filename, ())))
    with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(filename) as stream:
        yield stream.read()
    # Notebook cells, doctests and zipped modules; or a file as it was before an edit.
    with contextlib.suppress(SyntaxError, ValueError):
        lines = linecache.getlines(filename, namespace)
        yield "".join(line.rstrip("\r\n") + "\n" for line in lines)
    yield from reversed(list(earlier_texts.get(filename, ())))
