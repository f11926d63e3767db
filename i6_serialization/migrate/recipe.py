"""One file's imports, and each place where it uses one of upstream's names."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from attrs import Factory, define

from i6_serialization.migrate.modules import ImportNode, Location, Modules, Origin
from i6_serialization.migrate.upstream import Name
from i6_serialization.source.scopes import Scope, Scopes, bound_name


@define(eq=False)
class Binding:
    """One name, module or star in an import statement."""

    statement: ImportNode
    alias: ast.alias
    location: Location
    name: Name | None = None  # if it imports one of upstream's names, from upstream itself
    is_ambiguous: bool = False  # the variable also gets other values
    loads: int = 0
    uses: list[Use] = Factory(list)

    @property
    def is_star(self) -> bool:
        return self.alias.name == "*"


@define(eq=False)
class Use:
    """An expression that means a known name: ``Import``, or ``serialization.Import``."""

    node: ast.expr
    origin: Origin
    binding: Binding

    @property
    def name(self) -> Name:
        return self.origin.name

    @property
    def is_direct(self) -> bool:
        """This file imports the name from upstream itself."""
        return self.origin.is_direct


class Recipe:
    """A parsed file, with the ``bindings`` that its imports make and its ``uses`` of known names."""

    def __init__(self, path: str, tree: ast.Module, modules: Modules) -> None:
        self.tree = tree
        self.scopes = Scopes(tree)
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.bindings: list[Binding] = []
        self.uses: list[Use] = []
        variables = self._find_bindings(path, modules)
        stars = [binding for binding in self.bindings if binding.is_star]
        for node in self.scopes.around:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                scope = self.scopes.owner(node)
                for binding in variables.get((scope, node.id), ()):
                    binding.loads += 1
                    self._add_use(node, binding, binding.location, modules)
                if scope is self.scopes.module and not node.id.startswith("_"):
                    for binding in stars:
                        self._add_use(node, binding, (*binding.location, node.id), modules)

    def _find_bindings(self, path: str, modules: Modules) -> dict[tuple[Scope, str], list[Binding]]:
        variables: dict[tuple[Scope, str], list[Binding]] = defaultdict(list)
        for node, scope in self.scopes.around.items():
            if isinstance(node, ImportNode):
                for alias in node.names:
                    location = modules.bound(path, node, alias)
                    origin = modules.origin(location)
                    binding = Binding(node, alias, location)
                    if origin and origin.is_direct and not origin.surplus:
                        binding.name = origin.name
                    self.bindings.append(binding)
                    variable = bound_name(alias) or ""
                    variables[scope.owner(variable), variable].append(binding)
        for (scope, variable), bindings in variables.items():
            ambiguous = scope.bindings[variable] > len(bindings) or len({each.location for each in bindings}) > 1
            for binding in bindings:
                binding.is_ambiguous = ambiguous
        return variables

    def _add_use(self, start: ast.Name, binding: Binding, location: Location, modules: Modules) -> None:
        chain: list[ast.expr] = [start]
        while isinstance(parent := self.parents[chain[-1]], ast.Attribute):
            chain.append(parent)
            location = (*location, parent.attr)
        if (origin := modules.origin(location)) and origin.surplus < len(chain):
            use = Use(chain[-1 - origin.surplus], origin, binding)
            binding.uses.append(use)
            self.uses.append(use)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the nodes around ``node``, from the innermost."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def public_names(self) -> set[str]:
        """Return the strings in ``__all__``."""
        return {
            entry.value
            for node in self.tree.body
            if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign)
            and any(isinstance(child, ast.Name) and child.id == "__all__" for child in ast.iter_child_nodes(node))
            for entry in ast.walk(node)
            if isinstance(entry, ast.Constant) and isinstance(entry.value, str)
        }
