"""Edit a file's text so that the chosen names come from this package. Nothing else is reformatted."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Container, Iterator, Set

from i6_serialization.migrate import upstream
from i6_serialization.migrate.modules import ImportNode
from i6_serialization.migrate.recipe import Binding, Recipe
from i6_serialization.migrate.upstream import PACKAGE, Name
from i6_serialization.source.indentation import split_lines

Edit = tuple[int, int, str]  # start, end, new text
Placed = ast.stmt | ast.expr | ast.alias

_COMMA = re.compile(r"(?:\s|\\|#[^\r\n]*[\r\n])*(,[ \t]*)")
_HEAD = re.compile(r"from\b.*?(?<![\w])import\b", re.DOTALL)
_LINE_REST = re.compile(r"[ \t\f]*(#[^\r\n]*)?(?=[\r\n]|\Z)")
_PLAIN_IMPORT = re.compile(rf"(?P<head>[ \t]*from {PACKAGE} import )(?P<names>[\w, ]+)(?P<end>[\r\n]*)")
_WIDTH = 120


class Rewriter:
    """Makes the edits for one file, as replacements of spans in its text."""

    def __init__(self, text: str, recipe: Recipe) -> None:
        self._text = text
        self._recipe = recipe
        self._lines = split_lines(text)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]

    def rewritten(self, left: Container[Name], passed_on: Set[str]) -> str:
        """Return the text with every name moved that is not in ``left``.

        ``passed_on`` has the global names that other files import from this one.
        """
        edits: list[Edit] = []
        qualified: list[Binding] = []
        for statement, group in itertools.groupby(self._recipe.bindings, lambda binding: binding.statement):
            bindings = list(group)
            if bindings[0].is_star:
                edits += self._after_star(bindings[0], left, passed_on)
                continue
            moved = {each.alias: _alias(each.name, each.alias) for each in bindings if _moves(each.name, left)}
            edits += self._move(statement, moved)
            for binding in bindings:
                uses = [use for use in binding.uses if use.is_direct and use.name not in left]
                if binding.name or not uses:
                    continue
                if self._can_swap(binding, len(uses), passed_on):
                    edits += self._swap(binding)
                else:
                    qualified.append(binding)
                    edits += [(*self._span(use.node), f"{PACKAGE}.{use.name.ours}") for use in uses]
        if qualified:
            edits += self._import_package(qualified[0])
        return _joined(_apply(self._text, edits), set(self._lines)) if edits else self._text

    # from M import names

    def _move(self, statement: ImportNode, moved: dict[ast.alias, str]) -> Iterator[Edit]:
        if len(moved) == len(statement.names):
            start = self._span(statement)[0]
            head = _HEAD.match(self._text, start)
            yield start, head.end() if head else start, f"from {PACKAGE} import"
            for alias, text in moved.items():
                if text != ast.unparse(alias):
                    yield *self._span(alias), text
        elif moved:
            comments: dict[ast.alias, str] = {}
            yield self._remove(statement, list(moved), comments)
            entries = [(text, comments.get(alias, "")) for alias, text in moved.items()]
            yield self._append(statement, self._from_import(statement, entries))

    def _remove(self, statement: ImportNode, aliases: list[ast.alias], comments: dict[ast.alias, str]) -> Edit:
        """Take names out of a statement. A line that is left empty goes too, and its comment into ``comments``."""
        start, end = self._span(statement)
        last_kept = [alias for alias in statement.names if alias not in aliases][-1]
        cuts = []
        if not self._text.startswith(")", end - 1):  # no comma may follow the last name, and there are no comments
            cuts.append((self._span(last_kept)[1], end, ""))
            aliases = [alias for alias in aliases if self._span(alias) < self._span(last_kept)]
        for alias in aliases:
            cuts.append((*self._span(alias), "\0"))
            own_comma = _COMMA.match(self._text, self._span(alias)[1], end)
            comma = own_comma or _COMMA.match(self._text, self._span(last_kept)[1], end)
            if comma:
                cuts.append((*comma.span(1), "\0"))
        # The marks, which no Python source can contain, tell the edited lines from the others.
        lines = split_lines(_apply(self._text[start:end], [(a - start, b - start, new) for a, b, new in cuts]))
        kept = []
        for number, line in enumerate(lines, statement.lineno):
            if "\0" not in line:
                kept.append(line)
                continue
            code = line.replace("\0", "").strip()
            first = next((alias for alias in aliases if alias.lineno == number), None)
            if code.startswith("#") and first:
                comments[first] = code
            elif code not in ("", "\\"):
                line = re.sub(r"[ \t]*\0+(?=[\r\n])", "", line)
                kept.append(re.sub(r"[ \t]*\0+[ \t]*#", "  #", line).replace("\0", ""))
        return start, end, "".join(kept)

    def _from_import(self, beside: ImportNode, entries: list[tuple[str, str]]) -> str:
        """Write an import of (name, comment) entries, laid out like the statement ``beside``."""
        indent = self._indent(beside.lineno)
        one_line = f"from {PACKAGE} import {', '.join(text for text, _ in entries)}"
        first = beside.names[0].lineno
        listed = first > beside.lineno and self._text.startswith(")", self._span(beside)[1] - 1)
        if not listed and len(indent + one_line) <= _WIDTH and not any(comment for _, comment in entries):
            return one_line
        inner = self._indent(first) if listed else indent + "    "
        rows = [f"{inner}{text},  {comment}".rstrip() for text, comment in entries]
        return self._newline(beside).join([f"from {PACKAGE} import (", *rows, f"{indent})"])

    def _after_star(self, star: Binding, left: Container[Name], passed_on: Set[str]) -> Iterator[Edit]:
        """Override the names in use. The star stays, since it brings many more."""
        offered = upstream.names_in(star.location) or {}
        used = {use.node.id for use in star.uses if isinstance(use.node, ast.Name)} | set(passed_on)
        following = self._following(star.statement)
        if isinstance(following, ast.ImportFrom) and following.module == PACKAGE:
            used -= {alias.asname or alias.name for alias in following.names}
        wanted = [name for name in sorted(used) if _moves(offered.get(name), left)]
        if entries := [(_alias(offered[name], ast.alias(name)), "") for name in wanted]:
            yield self._append(star.statement, self._from_import(star.statement, entries))

    def _following(self, statement: ast.stmt) -> ast.stmt | None:
        for _, block in ast.iter_fields(self._recipe.parents[statement]):
            if isinstance(block, list) and statement in block[:-1]:
                following: ast.stmt = block[block.index(statement) + 1]
                return following
        return None

    # import M, and M.name

    def _can_swap(self, binding: Binding, moving_uses: int, passed_on: Set[str]) -> bool:
        """Tell whether the variable can simply stand for this package, as in ``import ours as serialization``."""
        variable = binding.alias.asname or binding.alias.name
        return (
            upstream.names_in(binding.location) is not None
            and "serialization" in binding.location[-2:]  # `returnn` or `config` would mislead as our name
            and moving_uses == binding.loads
            and not binding.is_ambiguous
            and not {variable, "*"} & passed_on
            and all(isinstance(getattr(use.node, "value", None), ast.Name) for use in binding.uses)
            and all(len(each.statement.names) == 1 for each in self._recipe.bindings if _same(each, binding))
        )

    def _swap(self, binding: Binding) -> Iterator[Edit]:
        yield *self._span(binding.statement), f"import {PACKAGE} as {binding.alias.asname or binding.alias.name}"
        for use in binding.uses:
            if isinstance(use.node, ast.Attribute) and use.node.attr != use.name.ours:
                end = self._span(use.node)[1]
                yield end - len(use.node.attr), end, use.name.ours

    def _import_package(self, first: Binding) -> Iterator[Edit]:
        """Add ``import ours`` at the top level, where every function sees it. It loads nothing by itself."""
        body = self._recipe.tree.body
        top = [first.statement, *self._recipe.ancestors(first.statement)][-2]
        imports = [node for node in body[: body.index(top) + 1] if isinstance(node, ImportNode)]  # type: ignore[arg-type]
        near: list[ast.stmt | None] = [*imports]
        if imports and imports[-1] is top:
            near.append(self._following(imports[-1]))  # where an earlier run has put it
        if any(ast.unparse(node) == f"import {PACKAGE}" for node in near if isinstance(node, ast.Import)):
            return
        if imports:
            yield self._append(imports[-1], f"import {PACKAGE}")
        elif ast.get_docstring(self._recipe.tree) is not None:
            yield self._append(body[0], f"import {PACKAGE}")
        else:
            line = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ())))
            yield self._starts[line - 1], self._starts[line - 1], f"import {PACKAGE}{self._newline(body[0])}"

    # Positions

    def _append(self, statement: ast.stmt, new: str) -> Edit:
        """Add a statement right after another: on a line of its own if that one has its own."""
        start, end = self._span(statement)
        before = self._text[self._starts[statement.lineno - 1] : start]
        continued = statement.lineno > 1 and self._lines[statement.lineno - 2].rstrip("\r\n").endswith("\\")
        if not before.strip() and not continued and (rest := _LINE_REST.match(self._text, end)):
            return rest.end(), rest.end(), f"{self._newline(statement)}{before}{new}"
        return end, end, f"; {new}"

    def _span(self, node: Placed) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        # The parser counts columns in bytes of UTF-8.
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

    def _indent(self, line: int) -> str:
        text = self._lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def _newline(self, node: ast.stmt) -> str:
        for line in self._lines[node.lineno - 1], self._lines[0]:
            if ending := line[len(line.rstrip("\r\n")) :]:
                return ending
        return "\n"


def _moves(name: Name | None, left: Container[Name]) -> bool:
    return name is not None and name.package != PACKAGE and name not in left


def _same(one: Binding, other: Binding) -> bool:
    return one.location == other.location and one.alias.asname == other.alias.asname


def _alias(name: Name | None, alias: ast.alias) -> str:
    """Return the text that binds the same variable to our name."""
    if name is None or name.ours == alias.name:
        return ast.unparse(alias)
    variable = alias.asname or alias.name
    return variable if variable == name.ours else f"{name.ours} as {variable}"


def _joined(text: str, old_lines: Container[str]) -> str:
    """Make one line of plain imports from this package that the edits have left right below each other."""
    lines = split_lines(text)
    for below in range(1, len(lines)):
        above = below - 1
        first, second = _PLAIN_IMPORT.fullmatch(lines[above]), _PLAIN_IMPORT.fullmatch(lines[below])
        if not first or not second or first["head"] != second["head"]:
            continue
        if lines[above] in old_lines and lines[below] in old_lines:
            continue  # the user's own layout, or part of a string
        if above and lines[above - 1].rstrip().endswith("\\"):
            continue  # perhaps the body of an `if`
        later = second["names"].split(", ")
        earlier = [name for name in first["names"].split(", ") if name not in later]
        line = first["head"] + ", ".join(earlier + later)
        if len(line) <= _WIDTH:
            lines[above], lines[below] = "", line + second["end"]
    return "".join(lines)


def _apply(text: str, edits: list[Edit]) -> str:
    pieces, done = [], 0
    # Two imports of one module share their uses, so an edit may come twice.
    for start, end, new in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])
