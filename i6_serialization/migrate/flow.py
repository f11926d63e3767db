"""Where a value in a file may come from: through variables, containers and the file's own functions."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from i6_serialization.migrate.recipe import Recipe

_CONTAINERS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.BinOp, ast.BoolOp, ast.IfExp, ast.keyword)
_COPYING = ("copy", "deepcopy", "dict", "fromkeys", "list", "set", "sorted", "tuple")


def callee(node: ast.AST | None) -> str:
    """Return ``"f"`` for the calls ``f()`` and ``a.b.f()``, and ``""`` for any other node."""
    function = node.func if isinstance(node, ast.Call) else None
    return function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")


class Flow:
    """The order of statements is ignored: a variable has every value that it gets anywhere."""

    def __init__(self, recipe: Recipe) -> None:
        self._scopes = recipe.scopes
        self._uses = {use.node for use in recipe.uses}
        self._values: dict[Hashable, list[ast.AST]] = defaultdict(list)
        for node, scope in self._scopes.around.items():
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._assign(target, node.value)
            elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr) and node.value:
                self._assign(node.target, node.value)
            elif isinstance(node, ast.For):
                self._assign(node.target, node.iter)
            elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
                for loop in node.generators:
                    self._assign(loop.target, loop.iter)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                if node.func.attr in ("add", "append", "extend", "insert", "update") and node.args:
                    self._assign(node.func.value, node.args[-1])
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                self._values[scope.owner(node.name), node.name].append(node)
            elif isinstance(node, ast.Return) and node.value:
                self._values["result", getattr(scope.node, "name", "")].append(node.value)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self._assign(element, value)
            return
        while isinstance(target, ast.Subscript | ast.Starred):
            target = target.value
        if variable := self._variable(target):
            self._values[variable].append(value)

    def _variable(self, node: ast.AST) -> Hashable:
        if isinstance(node, ast.Name):
            return self._scopes.owner(node), node.id
        return ("attribute", node.attr) if isinstance(node, ast.Attribute) else None

    def sources(self, ends: Iterable[ast.expr]) -> Iterator[tuple[ast.AST, ast.expr]]:
        """Yield each node whose value may end up in one of ``ends``, with the first such end."""
        seen: set[Hashable] = set()
        for end in ends:
            stack: list[Hashable] = [end]
            while stack:
                if (item := stack.pop()) not in seen:
                    seen.add(item)
                    if isinstance(item, ast.AST):
                        yield item, end
                        stack += self._parts(item)
                    else:
                        stack += self._values.get(item, ())

    def _parts(self, node: ast.AST) -> list[Hashable]:
        if isinstance(node, _CONTAINERS):
            return [*ast.iter_child_nodes(node)]
        if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            return [node.elt]
        if isinstance(node, ast.Subscript):
            return [node.value]
        if isinstance(node, ast.Call):
            if node.func in self._uses:
                return [node.func, *node.args, *node.keywords]
            return [*node.args] if callee(node) in _COPYING else [("result", callee(node))]
        if isinstance(node, ast.Attribute) and node.attr == "serializer_objects":
            return [node.value, self._variable(node)]
        return [self._variable(node)]
