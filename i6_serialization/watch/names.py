"""Finds what a name stands for, through imports and re-exports, as Python would but without running anything."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from i6_serialization.source.homes import has_module
from i6_serialization.source.scopes import attribute_chain
from i6_serialization.source.search_path import roots_of
from i6_serialization.watch.source_file import SourceFile, Statement, read_source_file
from i6_serialization.watch.syntax import Reference

TOOLS = frozenset({"i6_core", "i6_serialization", "returnn", "sisyphus"})
"""Packages that count as libraries, although a setup has them as checkouts."""


def is_never_own(package: str) -> bool:
    """Tell a top-level name that is a tool's, the standard library's or a script's, wherever it would be found."""
    return package in TOOLS or package in sys.stdlib_module_names or not package or package.startswith("__")


@dataclasses.dataclass(eq=False)
class Module:
    """A module or package of the user's own."""

    name: str
    folders: list[str]  # where its submodules are
    source: SourceFile | None = None  # a namespace package has none
    fault: str = ""  # why its source cannot be read

    @property
    def file(self) -> str:
        """The file's path below the folder that it is imported from."""
        return self.name.replace(".", "/") + ("/__init__.py" if self.folders else ".py")


class Target(NamedTuple):
    """Where a reference ends: at a global of a module, at a whole module (no ``name``), or outside (no ``module``)."""

    module: Module | None
    name: str  # outside the user's packages, the whole dotted path
    attributes: tuple[str, ...] = ()


@dataclasses.dataclass
class Trail:
    """What turned up on the way to some targets."""

    modules: dict[Module, None] = dataclasses.field(default_factory=dict)
    faults: dict[str, None] = dataclasses.field(default_factory=dict)
    missing_packages: set[str] = dataclasses.field(default_factory=set)


class Names:
    """Resolves names for configs that put the same ``folders`` first on ``sys.path``.

    Args:
        files: The files that were parsed so far, or why that failed, by path; several of these may share it.
    """

    def __init__(self, folders: Sequence[str], files: dict[str, SourceFile | str]) -> None:
        self._folders, self._files = list(folders), files
        self._modules: dict[str, Module | None] = {}

    def module(self, name: str) -> Module | None:
        """Return the module of this name, if it is the user's own."""
        if name not in self._modules:
            parent, _, last = name.rpartition(".")
            if parent:
                package = self.module(parent)
                folders = package.folders if package else []
            elif is_never_own(name):
                folders = []
            else:
                folders = [*self._folders, *roots_of(name)]
            self._modules[name] = self._search(name, last, folders)
        return self._modules[name]

    def _search(self, name: str, last: str, folders: list[str]) -> Module | None:
        parts = []
        for place in (os.path.join(folder, last) for folder in folders):
            if os.path.isfile(file := os.path.join(place, "__init__.py")):
                return self._read(Module(name, [place]), file)
            if os.path.isfile(f"{place}.py"):
                return self._read(Module(name, []), f"{place}.py")
            if os.path.isdir(place):
                parts.append(place)
        if not parts or ("." not in name and not roots_of(name) and has_module(name)):
            return None  # an installed package wins against a bare folder of its name
        return Module(name, parts)

    def _read(self, module: Module, path: str) -> Module:
        if path not in self._files:
            try:
                self._files[path] = read_source_file(path)
            except SyntaxError as error:
                self._files[path] = error.msg + f", in line {error.lineno}" * bool(error.lineno)
            except OSError as error:
                self._files[path] = error.strerror or str(error)
        if isinstance(read := self._files[path], str):
            module.fault = f"{module.file} cannot be read: {read}"
        else:
            module.source = read
        return module

    def absolute(self, home: Module | None, module: str) -> str:
        """Return the full name of a module that ``home`` imports."""
        below = module.lstrip(".")
        if home is None or below == module:
            return module
        parts = home.name.split(".") + ["__init__"] * bool(home.folders)
        return ".".join(filter(None, [*parts[: len(below) - len(module)], below]))

    def lineage(self, home: Module, class_name: str) -> Iterator[tuple[Module, SourceFile, str]]:
        """Yield a class of ``home``, and then the user's classes above it."""
        pending, seen = [(home, class_name)], set()
        while pending:
            module, name = place = pending.pop()
            if module.source and place not in seen:
                seen.add(place)
                yield module, module.source, name
                bases = (each for base in module.source.bases_of(name) for each in self.resolve(module, base, Trail()))
                pending += [(base.module, base.name) for base in bases if base.module]

    def resolve(self, home: Module | None, reference: Reference, trail: Trail) -> list[Target]:
        """Return what a reference in ``home`` may stand for; several things if a name is bound more than once."""
        try:
            return list(dict.fromkeys(self._resolve(home, reference, trail, set())))
        except RecursionError:
            trail.faults[f"{'.'.join(reference.names)} is handed on by too many modules"] = None
            return [Target(None, ".".join(reference.names))]

    def _resolve(self, home: Module | None, reference: Reference, trail: Trail, seen: set[object]) -> list[Target]:
        if reference.module or home is None:
            name = self.absolute(home, reference.module)
            if module := self.module(name):
                return self._attribute(module, reference.names, trail, seen)
            package = name.partition(".")[0]
            if self.module(package):
                trail.faults[f"there is no source file for {name}"] = None
            elif package and package not in TOOLS and package not in sys.stdlib_module_names:
                trail.missing_packages.update([] if has_module(package) else [package])
            return [Target(None, ".".join([name, *reference.names]))]
        if found := self._global(home, reference.names, trail, seen):
            return found
        if home.source and home.source.changes_its_globals and not hasattr(builtins, reference.names[0]):
            trail.faults[f"{home.file} may set {reference.names[0]} through globals()"] = None
        return self._of_library_stars(home, reference.names, trail) or [Target(None, ".".join(reference.names))]

    def _attribute(self, module: Module, names: tuple[str, ...], trail: Trail, seen: set[object]) -> list[Target]:
        trail.modules[module] = None
        if not names and not module.fault:
            return [Target(module, "")]
        if found := self._global(module, names, trail, seen):
            return found
        if names and (inner := self.module(f"{module.name}.{names[0]}")):
            return self._attribute(inner, names[1:], trail, seen)
        if found := self._of_library_stars(module, names, trail):
            return found
        if module.source and "__getattr__" in module.source.bindings:
            trail.faults[f"{module.name} makes {names[0]} in its __getattr__"] = None
            return [Target(module, "__getattr__", names)]
        if module.fault or not names[0].startswith("__"):
            trail.faults[module.fault or f"{module.file} does not define {names[0]}"] = None
        return [Target(None, ".".join([module.name, *names]))]

    def _global(self, module: Module, names: tuple[str, ...], trail: Trail, seen: set[object]) -> list[Target]:
        if module.source is None or (module, names[0]) in seen:
            return []
        seen.add((module, names[0]))
        name, attributes = names[0], names[1:]
        statements = module.source.bindings.get(name, [])
        stars = [star for star in module.source.stars if _may_bind(star, name, statements)]
        starred: list[Target] = []
        for star in reversed(stars):
            other = self.module(self.absolute(module, star.imported.module if star.imported else ""))
            if other and other.source and other.source.offers(name):
                trail.modules[other] = None
                found = self._global(other, names, trail, seen)
                if not found and not statements and (inner := self.module(f"{other.name}.{name}")):
                    found = self._attribute(inner, attributes, trail, seen)
                starred += found
                if found and not star.conditions:
                    break
        imported = [
            self._resolve(module, reference.extended(attributes), trail, set(seen))
            for reference in dict.fromkeys(filter(None, (self._handed_on(module, each, seen) for each in statements)))
        ]
        is_only_imported = len(imported) == 1 and all(
            not each.conditions and self._handed_on(module, each, seen) for each in statements
        )
        own = [Target(module, name, attributes)] if statements and not is_only_imported else []
        return [*own, *(target for targets in imported for target in targets), *starred]

    def _handed_on(self, module: Module, statement: Statement, seen: set[object]) -> Reference | None:
        """Return what a statement only gives another name to: an import, or a module as in ``F = lab.functions``."""
        if not isinstance(statement.node, ast.Assign) or not isinstance(statement.node.targets[0], ast.Name):
            return statement.imported
        base, attributes = attribute_chain(statement.node.value)
        if not isinstance(base, ast.Name):
            return None
        reference = Reference("", (base.id, *attributes))
        targets = self._resolve(module, reference, Trail(), set(seen))
        return reference if any(target.module and not target.name for target in targets) else None

    def _of_library_stars(self, module: Module, names: tuple[str, ...], trail: Trail) -> list[Target]:
        """Return the places that a name may come from if the module imports all of a library."""
        if module.source is None or hasattr(builtins, names[0]):
            return []
        found = []
        for star in module.source.stars:
            name = self.absolute(module, star.imported.module if star.imported else "")
            other = self.module(name)
            if other is None or other.fault:
                found += self._resolve(None, Reference(name, names), trail, set())
        return found


def _may_bind(star: Statement, name: str, statements: list[Statement]) -> bool:
    """Tell whether what a star import gives for ``name`` would matter beside the module's own statements."""
    if not statements or star.position > statements[0].position or statements[0].conditions:
        return True
    first = statements[0].node
    if isinstance(first, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    read = first.bases if isinstance(first, ast.ClassDef) else [first]
    return isinstance(first, ast.AugAssign) or any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        for part in read
        for node in ast.walk(part)
    )
