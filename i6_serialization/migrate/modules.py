"""Follow imports from file to file, to find which of upstream's names an expression means."""

from __future__ import annotations

import ast
import functools
import os
import pathlib
from collections.abc import Callable, Iterator

from attrs import Factory, define, frozen

from i6_serialization.errors import SourceError
from i6_serialization.migrate import sources, upstream
from i6_serialization.migrate.upstream import Name

# The components of a module's path, without ".py", and after them any attributes. For a module that is not found
# near the importing file, just those of its dotted name.
Location = tuple[str, ...]
ImportNode = ast.Import | ast.ImportFrom

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@frozen
class Origin:
    """The known name that an import or a dotted expression leads to."""

    name: Name
    surplus: int  # the number of attributes that follow the name
    importer: str | None  # the file that has the import from upstream, if the name was passed on by other files

    @property
    def is_direct(self) -> bool:
        """The name is upstream's, and was not passed on by another file."""
        return self.importer is None and self.name.package != upstream.PACKAGE


@define
class Summary:
    """What other files need to know of a file."""

    imported: list[Location] = Factory(list)
    offered: dict[str, Location | None] = Factory(dict)  # its global names: where from, or None for its own
    stars: list[Location] = Factory(list)
    mentions: set[str] = Factory(set)  # the known names that occur in its text; "." before those that follow a dot
    failure: Exception | None = None  # why it could not be read

    @property
    def may_use_unimported_name(self) -> bool:
        """A known name may come from a star import, or be the attribute of a module."""
        if self.stars:
            return bool(self.mentions)
        return any(name.startswith(".") for name in self.mentions)


def location_of(path: str) -> Location:
    return pathlib.Path(os.path.abspath(path).removesuffix(".py")).parts


class Modules:
    """The files that one run looks at. A file is identified by its real path."""

    def __init__(self) -> None:
        self._summaries: dict[str, Summary] = {}
        # The same questions come up thousands of times, and the files may be on a slow network drive.
        self.real: Callable[[str], str] = functools.cache(os.path.realpath)
        self.file_at = functools.cache(_file_at)
        self.origin = functools.cache(self._origin)
        self._root = functools.cache(self._find_root)

    def locate(self, path: str, node: ImportNode, alias: ast.alias) -> Location:
        """Return what ``alias`` imports in the file ``path``; for a star, the module."""
        if isinstance(node, ast.Import):
            parts = alias.name.split(".")
        else:
            parts = [part for part in (*(node.module or "").split("."), alias.name) if part not in ("", "*")]
            if node.level:
                return (*location_of(path)[: -node.level], *parts)
        return (*self._root(os.path.dirname(os.path.abspath(path)), parts[0]), *parts)

    def bound(self, path: str, node: ImportNode, alias: ast.alias) -> Location:
        """Return what the variable that ``alias`` binds stands for: ``import a.b`` binds ``a``."""
        location = self.locate(path, node, alias)
        whole = isinstance(node, ast.ImportFrom) or alias.asname
        return location if whole else location[: len(location) - alias.name.count(".")]

    def summary(self, path: str) -> Summary:
        """Return the summary of a file, which is read only once."""
        real = self.real(path)
        if real not in self._summaries:
            try:
                self._summaries[real] = self._summarize(path, sources.read(path).text)
            except (OSError, SourceError) as error:
                self._summaries[real] = Summary(failure=error)
        return self._summaries[real]

    def _summarize(self, path: str, text: str) -> Summary:
        summary = Summary(mentions=set(upstream.MENTION.findall(text)))
        for node, is_global in _statements(sources.parse(text)):
            if isinstance(node, ImportNode):
                for alias in node.names:
                    summary.imported.append(location := self.locate(path, node, alias))
                    if alias.name == "*":
                        summary.stars.append(location)
                    elif is_global:
                        summary.offered[alias.asname or alias.name.partition(".")[0]] = self.bound(path, node, alias)
            elif is_global and isinstance(node, _DEFINITIONS):
                summary.offered[node.name] = None
        return summary

    def imported_files(self, path: str) -> set[str]:
        """Return the files that ``path`` imports from, except those that define upstream's names."""
        files = set()
        for location in self.summary(path).imported:
            for module in location, location[:-1]:
                if upstream.names_in(module) is not None:
                    break
                if file := self.file_at(module):
                    files.add(file)
                    break
        return files

    def _origin(self, location: Location) -> Origin | None:
        """Return the known name that ``location`` leads to, directly or through other files' imports."""
        todo: list[tuple[Location, str | None]] = [(location, None)]
        seen = set()
        while todo:
            location, importer = todo.pop()
            for cut in reversed(range(1, len(location))):
                module, name, rest = location[:cut], location[cut], location[cut + 1 :]
                if (names := upstream.names_in(module)) is not None:
                    if name in names:
                        return Origin(names[name], len(rest), importer)
                    break
                if file := self.file_at(module):
                    if (file, name) not in seen:
                        seen.add((file, name))
                        summary = self.summary(file)
                        found = [summary.offered[name]] if name in summary.offered else []
                        for target in found or [(*star, name) for star in summary.stars]:
                            if target:
                                todo.append(((*target, *rest), self.real(file)))
                    break
        return None

    def _find_root(self, folder: str, package: str) -> Location:
        """Return the folder that holds a top-level package: ``folder``, one above it, or a ``recipe`` in those."""
        above, name = os.path.split(folder)
        if not os.path.exists(os.path.join(folder, "__init__.py")):
            for root in folder, os.path.join(folder, "recipe"):
                if os.path.isdir(base := os.path.join(root, package)) or os.path.isfile(f"{base}.py"):
                    return pathlib.Path(root).parts
        return self._root(above, package) if name else ()


def _file_at(location: Location) -> str | None:
    if location and os.path.isabs(base := os.path.join(*location)):
        for path in os.path.join(base, "__init__.py"), f"{base}.py":
            if os.path.isfile(path):
                return path
    return None


def _statements(tree: ast.Module) -> Iterator[tuple[ast.AST, bool]]:
    """Yield every statement, in order, and whether it is outside all functions and classes."""
    stack: list[tuple[ast.AST, bool]] = [(tree, True)]
    while stack:
        node, is_global = stack.pop()
        yield node, is_global
        inner = is_global and not isinstance(node, _DEFINITIONS)
        for field in "finalbody", "orelse", "handlers", "cases", "body":
            stack += [(child, inner) for child in reversed(getattr(node, field, ()))]
