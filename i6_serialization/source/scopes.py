"""Which scope each name in a module belongs to.

``symtable`` cannot say this per node, and what it reports differs between Python versions.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Container, Iterator
from typing import Any, Literal

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
DefinitionNode = FunctionNode | ast.ClassDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Kind = Literal["module", "class", "function", "comprehension", "type parameters"]


class Scope:
    """A namespace, with the names that are bound or declared in it."""

    def __init__(self, kind: Kind, node: ast.AST, parent: Scope | None) -> None:
        self.kind = kind
        self.node = node
        self.parent = parent
        self.module: Scope = parent.module if parent else self
        self.class_name: str = parent.class_name if parent else ""
        if kind == "class" and isinstance(node, ast.ClassDef):
            self.class_name = node.name
        self.bindings: Counter[str] = Counter()  # name -> number of places that bind it
        self.loop_variables: set[str] = set()
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()

    def mangle(self, name: str) -> str:
        """Return ``name`` as the compiler stores it: ``__x`` inside ``class A`` is ``_A__x``."""
        if name.startswith("__") and not name.endswith("__") and (owner := self.class_name.lstrip("_")):
            return f"_{owner}{name}"
        return name

    def outwards(self) -> Iterator[Scope]:
        """Yield this scope and those around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def owner(self, name: str) -> Scope:
        """Return the scope whose variable ``name`` means here. Builtins count as the module's."""
        for scope in self.outwards():
            visible = scope is self or (self.kind == "type parameters" and scope is self.parent)
            if scope.kind == "class" and not visible:
                if name == "__class__":
                    return scope
            elif name in scope.globals:
                break
            elif name in scope.bindings and name not in scope.nonlocals:
                return scope
        return self.module

    def is_within(self, node: ast.AST) -> bool:
        """Tell whether this scope is opened by ``node`` or by something inside it."""
        if any(scope.node is node for scope in self.outwards()):
            return True
        # A lambda or comprehension in a default or decorator, which is evaluated outside.
        header = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ()), *getattr(node, "keywords", ())]
        if isinstance(node, FunctionNode):
            header += [*defaults_of(node).values(), *annotations_of(node)]
        return isinstance(self.node, ast.expr) and any(self.node in walk(part) for part in header)


class Scopes:
    """The scopes of one module."""

    def __init__(self, tree: ast.Module) -> None:
        self.module = Scope("module", tree, None)
        self.around: dict[ast.AST, Scope] = {}  # the scope that a node is evaluated in
        self.inside: dict[ast.AST, Scope] = {}  # the scope of a definition's body
        self._read_early: set[ast.AST] = set()
        assigned: set[tuple[Scope, str]] = set()
        declarations: set[ast.AST] = set()
        looped: set[ast.AST] = set()
        stack: list[tuple[ast.AST, Scope]] = [(tree, self.module)]
        while stack:
            node, scope = stack.pop()
            self.around[node] = scope
            if isinstance(node, ast.Global | ast.Nonlocal):
                (scope.globals if isinstance(node, ast.Global) else scope.nonlocals).update(node.names)
            elif isinstance(node, ast.AnnAssign) and node.value is None:
                declarations.add(node.target)
            elif (name := bound_name(node)) is not None:
                home = scope.module if name in scope.globals else scope
                home.bindings[name] += 1
                if node in looped:
                    home.loop_variables.add(name)
                if node not in declarations:
                    assigned.add((scope, name))
            elif isinstance(node, ast.Name) and scope.kind == "class" and (scope, node.id) not in assigned:
                self._read_early.add(node)
            children = self._children(node, scope)
            if node in looped or isinstance(node, ast.For | ast.AsyncFor | ast.While):
                looped.update(child for child, inner in children if inner is scope)
            stack += reversed(children)

    def owner(self, node: ast.Name) -> Scope:
        """Return the scope whose variable ``node`` means."""
        scope = self.around[node]
        owner = scope.owner(node.id)
        # In a class body, the right side of `x = x` is the global.
        return self.module if owner is scope and node in self._read_early else owner

    def _children(self, node: ast.AST, scope: Scope) -> list[tuple[ast.AST, Scope]]:
        """Return the nodes below ``node``, each with its scope; values come before the names they are bound to."""
        if isinstance(node, ast.Name | ast.Constant | ast.arg):
            return []
        if isinstance(node, DefinitionNode):
            return self._definition_children(node, scope)
        if isinstance(node, Comprehension):
            inner = Scope("comprehension", node, scope)
            first = node.generators[0]
            rest = [first.target, *first.ifs, *(child for child in ast.iter_child_nodes(node) if child is not first)]
            return [(first.iter, scope), *((child, inner) for child in rest)]
        if isinstance(node, ast.NamedExpr):
            home = next(outer for outer in scope.outwards() if outer.kind != "comprehension")
            return [(node.value, scope), (node.target, home)]
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Assign):
            children = [node.value, *node.targets]
        elif isinstance(node, ast.AnnAssign):
            children.reverse()
        elif getattr(node, "type_params", None):  # type Alias[T] = ...
            inner = Scope("type parameters", node, scope)
            return [(children[0], scope), *((child, inner) for child in children[1:])]
        return [(child, scope) for child in children]

    def _definition_children(self, node: DefinitionNode, scope: Scope) -> list[tuple[ast.AST, Scope]]:
        outer: list[ast.AST] = [*getattr(node, "decorator_list", ())]
        typed: list[ast.AST] = [*getattr(node, "type_params", ())]
        middle = Scope("type parameters", node, scope) if typed else scope
        body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        if isinstance(node, ast.ClassDef):
            inner = Scope("class", node, middle)
            typed += [*node.bases, *node.keywords]
        else:
            inner = Scope("function", node, middle)
            outer += defaults_of(node).values()
            typed += annotations_of(node)
            body[:0] = parameters_of(node)
        self.inside[node] = inner
        return [(child, home) for nodes, home in ((outer, scope), (typed, middle), (body, inner)) for child in nodes]


def is_for_type_checkers(test: ast.expr) -> bool:
    """Tell whether the condition of an ``if`` is ``TYPE_CHECKING``, with or without its module."""
    return "TYPE_CHECKING" in (getattr(test, "id", None), getattr(test, "attr", None))


def bound_name(node: ast.AST) -> str | None:
    """Return the variable that ``node`` itself binds or deletes, if any."""
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.MatchMapping):
        return node.rest
    name = getattr(node, "name", None)  # def, class, except, patterns, type parameters
    return name if isinstance(name, str) else None


def parameters_of(node: FunctionNode) -> list[ast.arg]:
    """Return all parameters, in the order of the signature."""
    args = node.args
    return [arg for arg in (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg) if arg]


def defaults_of(node: FunctionNode) -> dict[str, ast.expr]:
    """Return the default expressions by parameter name."""
    args = node.args
    positional = [*args.posonlyargs, *args.args]
    pairs = zip(
        positional[len(positional) - len(args.defaults) :] + args.kwonlyargs,
        [*args.defaults, *args.kw_defaults],
        strict=True,
    )
    return {arg.arg: default for arg, default in pairs if default}


def annotations_of(node: FunctionNode) -> list[ast.expr]:
    """Return the annotations of the parameters and of the result."""
    found = [*(arg.annotation for arg in parameters_of(node)), getattr(node, "returns", None)]
    return [annotation for annotation in found if annotation]


def walk(root: ast.AST, skipped: Container[ast.AST] = ()) -> Iterator[ast.AST]:
    """Yield ``root`` and what is below it, depth first. The caller may add to ``skipped`` on the way."""
    stack = [root]
    while stack:
        if (node := stack.pop()) not in skipped:
            yield node
            stack += reversed(list(ast.iter_child_nodes(node)))


def attribute_chain(node: ast.AST) -> tuple[ast.AST, list[str]]:
    """Split ``a.b.c`` into the node ``a`` and ``["b", "c"]``."""
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return node, names[::-1]


def string_parts(node: ast.expr | None) -> list[Any]:
    """Return the pieces of an f-string. Python versions differ in how they split its constant text."""
    parts: list[Any] = []
    for part in node.values if isinstance(node, ast.JoinedStr) else [node] if node else []:
        if not isinstance(part, ast.Constant):
            parts.append(part)
        elif parts and isinstance(parts[-1], str):
            parts[-1] += str(part.value)
        elif part.value:
            parts.append(part.value)
    return parts
