"""Where a value in a file may come from: through variables, containers and the file's own functions and classes."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from i6_serialization.migrate.recipe import Recipe
from i6_serialization.source.scopes import DefinitionNode, FunctionNode, Scope, defaults_of, parameters_of

# A source, which is a node or a variable, with the number of containers that it is put into on the way. Taking an
# element out of a container counts as -1.
Step = tuple[Hashable, int]

_DEEPEST = 3  # values may go round in a circle, so nesting is counted only this far
_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_CHOICES = (ast.BinOp, ast.BoolOp, ast.IfExp, ast.NamedExpr, ast.Await, ast.keyword)
# What common functions do to their arguments, and methods to their object, in containers added.
_FUNCTIONS = {
    **dict.fromkeys(("cast", "chain", "copy", "deepcopy", "filter", "flatten", "fromkeys", "iter", "reversed"), 0),
    **dict.fromkeys(("OrderedDict", "deque", "dict", "frozenset", "list", "set", "sorted", "tuple"), 0),
    **dict.fromkeys(("enumerate", "zip"), 1),
    **dict.fromkeys(("from_iterable", "max", "min", "next", "sum"), -1),
}
_METHODS = {"copy": 0, "format": 0, "keys": 0, "replace": 0, "values": 0, "items": 1, "get": -1, "pop": -1}
_MUTATORS = {"add": 1, "append": 1, "appendleft": 1, "insert": 1, "setdefault": 1, "extend": 0, "update": 0}
_MEMBERS = ("python_epilog", "python_prolog", "serializer_objects")


def last_name(node: ast.AST | None) -> str:
    """Return ``"f"`` for ``f`` and ``a.b.f``, and ``""`` for any other node."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def callee(node: ast.AST | None) -> str:
    """Return ``"f"`` for the calls ``f()`` and ``a.b.f()``, and ``""`` for any other node."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def arguments_of(call: ast.Call) -> list[ast.expr]:
    """Return the values of the positional and the keyword arguments."""
    return [*call.args, *(each.value for each in call.keywords)]


def _starts_with_self(call: ast.Call) -> bool:
    return bool(call.args) and last_name(call.args[0]) == "self"


class Flow:
    """Follows values backwards through one file.

    It errs on the side of finding too much. The order of statements is ignored, so a variable has every value that it
    gets anywhere. Functions, methods and attributes are told apart by their names alone. A class stands for its
    instances too.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._scopes = recipe.scopes
        self._uses = {use.node for use in recipe.uses}
        self._values: dict[Hashable, list[Step]] = defaultdict(list)
        self._definitions: dict[str, list[DefinitionNode]] = defaultdict(list)
        for node, scope in self._scopes.around.items():
            if isinstance(node, DefinitionNode):
                self._define(node, scope, recipe.parents[node])
        for node, scope in self._scopes.around.items():
            self._note(node, scope)

    def sources(self, ends: Iterable[ast.expr]) -> dict[ast.AST, ast.expr]:
        """Return each node whose value may end up in one of ``ends``, with the first such end."""
        found: dict[ast.AST, ast.expr] = {}
        for node, _, end in self._follow(((end, 0) for end in ends), into_objects=True):
            found.setdefault(node, end)
        return found

    def elements(self, ends: Iterable[tuple[ast.expr, int]]) -> dict[ast.AST, ast.expr]:
        """Like `sources`, for the nodes that arrive inside a list, dict or the like.

        Args:
            ends: expressions, each with the number of containers to imagine around it.
        """
        found: dict[ast.AST, ast.expr] = {}
        for node, nesting, end in self._follow(ends, into_objects=False):
            if nesting > 0:
                found.setdefault(node, end)
        return found

    def _follow(
        self, ends: Iterable[tuple[ast.expr, int]], into_objects: bool
    ) -> Iterator[tuple[ast.AST, int, ast.expr]]:
        seen: set[Step] = set()
        for end, around in ends:
            stack: list[Step] = [(end, around)]
            while stack:
                item, nesting = stack.pop()
                nesting = max(-_DEEPEST, min(nesting, _DEEPEST))
                if (item, nesting) in seen:
                    continue
                seen.add((item, nesting))
                steps = self._values.get(item, [])
                if isinstance(item, ast.AST):
                    yield item, nesting, end
                    steps = self._parts(item, into_objects)
                stack += [(source, nesting + added) for source, added in steps]

    # What an expression is made of

    def _parts(self, node: ast.AST, into_objects: bool) -> list[Step]:
        if isinstance(node, _DISPLAYS):
            return [(child, 1) for child in ast.iter_child_nodes(node)]
        if isinstance(node, _CHOICES):
            return [(child, 0) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            return [(node.elt, 1)]
        if isinstance(node, ast.DictComp):
            return [(node.key, 1), (node.value, 1)]
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            return [(node.value, 0)]
        if isinstance(node, ast.Subscript | ast.Starred):
            return [(node.value, -1)]
        if isinstance(node, ast.ClassDef):
            return [(base, 0) for base in node.bases]
        if isinstance(node, ast.Call):
            return self._parts_of_call(node, into_objects)
        if isinstance(node, ast.Attribute):
            holder: list[Step] = [(node.value, 0)] if into_objects and node.attr in _MEMBERS else []
            return [(self._variable(node), 0), *holder]
        return [(self._variable(node), 0)]

    def _parts_of_call(self, call: ast.Call, into_objects: bool) -> list[Step]:
        name = callee(call)
        is_class = any(isinstance(each, ast.ClassDef) for each in self._called(call.func))
        if call.func in self._uses or is_class or name.startswith("Delayed"):
            members = arguments_of(call) if into_objects else []
            return [(part, 0) for part in (call.func, *members)]
        if name == "super":
            return [(scope.node, 0) for scope in self._scopes.around[call].outwards() if scope.kind == "class"]
        if name == "getattr" and len(call.args) > 1 and isinstance(call.args[1], ast.Constant):
            return [(("attribute", call.args[1].value), 0)]
        parts: list[Step] = [(("result", each), 0) for each in self._called(call.func)]
        for argument in call.args:  # as in map(make, paths)
            parts += [(("result", each), int(name == "map")) for each in self._called(argument)]
        if name in _FUNCTIONS:
            parts += [(argument, _FUNCTIONS[name]) for argument in call.args]
            parts += [(keyword, 1) for keyword in call.keywords]
        # `get()` without a key gives text, and no object.
        if isinstance(call.func, ast.Attribute) and name in _METHODS and (call.args or name != "get"):
            parts.append((call.func.value, _METHODS[name]))
        return parts

    def _variable(self, node: ast.AST) -> Hashable:
        if isinstance(node, ast.Name):
            return self._scopes.owner(node), node.id
        return ("attribute", node.attr) if isinstance(node, ast.Attribute) else None

    def _called(self, node: ast.AST) -> list[DefinitionNode]:
        """Return the functions and classes of this file that an expression may name."""
        return [node] if isinstance(node, ast.Lambda) else self._definitions.get(last_name(node), [])

    # What a statement stores

    def _define(self, node: DefinitionNode, scope: Scope, parent: ast.AST) -> None:
        if isinstance(node, ast.Lambda):
            self._values["result", node].append((node.body, 0))
            for target in getattr(parent, "targets", ()):
                self._definitions[last_name(target) or "<lambda>"].append(node)
        else:
            self._definitions[node.name].append(node)
            self._values[scope.owner(node.name), node.name].append((node, 0))
        if isinstance(node, ast.ClassDef):
            return
        inside = self._scopes.inside[node]
        for name, default in defaults_of(node).items():
            self._values[inside, name].append((default, 0))
        if self._is_method(node):
            self._values[inside, parameters_of(node)[0].arg].append((scope.node, 0))
            if any(last_name(each).endswith("property") for each in getattr(node, "decorator_list", ())):
                self._values["attribute", getattr(node, "name", "")].append((("result", node), 0))

    def _is_method(self, node: FunctionNode) -> bool:
        is_static = any(last_name(each) == "staticmethod" for each in getattr(node, "decorator_list", ()))
        return self._scopes.around[node].kind == "class" and not is_static and bool(parameters_of(node))

    def _note(self, node: ast.AST, scope: Scope) -> None:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self._assign(target, node.value, 0)
        elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr) and node.value:
            self._assign(node.target, node.value, 0)
        elif isinstance(node, ast.For | ast.AsyncFor):
            self._assign(node.target, node.iter, -1)
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            for loop in node.generators:
                self._assign(loop.target, loop.iter, -1)
        elif isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
            self._values["result", scope.node].append((node.value, int(isinstance(node, ast.Yield))))
        elif isinstance(node, ast.Call):
            self._note_call(node)

    def _assign(self, target: ast.expr, value: ast.AST, nesting: int) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self._assign(element, value, nesting - 1)
            return
        while isinstance(target, ast.Subscript | ast.Starred):
            target, nesting = target.value, nesting + 1
        if variable := self._variable(target):
            self._values[variable].append((value, nesting))
        if isinstance(target, ast.Name) and self._scopes.around[target].kind == "class":
            self._values["attribute", target.id].append((value, nesting))

    def _note_call(self, call: ast.Call) -> None:
        name = callee(call)
        if isinstance(call.func, ast.Attribute) and name in _MUTATORS:
            for argument in call.args[-1:]:
                self._assign(call.func.value, argument, _MUTATORS[name])
            for keyword in call.keywords:
                self._assign(call.func.value, keyword, 1)
        called = self._called(call.func)
        if name.endswith("Namespace") or any(isinstance(each, ast.ClassDef) for each in called):
            for keyword in call.keywords:
                self._values["attribute", keyword.arg].append((keyword.value, 0))
        for definition in called:
            if not isinstance(definition, ast.ClassDef):
                self._pass(call, definition)
                continue
            fields = [last_name(each.target) for each in definition.body if isinstance(each, ast.AnnAssign)]
            for field, argument in zip(fields, call.args, strict=False):
                self._values["attribute", field].append((argument, 0))
            for constructor in self._constructors(definition):
                self._pass(call, constructor)
        if name == "partial" and call.args:
            self._note_call(ast.Call(call.args[0], call.args[1:], call.keywords))
        else:
            self._note_callbacks(call)

    def _note_callbacks(self, call: ast.Call) -> None:
        """A function among the arguments may be called with the others, as by ``map``."""
        nesting = -1 if callee(call) in ("filter", "map", "max", "min", "sorted") else 0
        for argument in arguments_of(call):
            for function in self._called(argument):
                if not isinstance(function, ast.ClassDef):
                    self._pass_to_all(
                        [(each, nesting) for each in arguments_of(call) if each is not argument], function
                    )

    def _constructors(self, cls: ast.ClassDef) -> list[FunctionNode]:
        functions = [each for each in self._definitions.get("__init__", ()) if isinstance(each, FunctionNode)]
        own = [each for each in functions if self._scopes.around[each].node is cls]
        return own or (functions if cls.bases else [])

    def _pass(self, call: ast.Call, function: FunctionNode) -> None:
        """Give the parameters of ``function`` the arguments of ``call``."""
        inside, signature = self._scopes.inside[function], function.args
        positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        receiver = getattr(call.func, "value", None)  # in `Class.method(self, x)`, the call gives the first parameter
        is_unbound = receiver is not None and bool(self._called(receiver)) and _starts_with_self(call)
        if self._is_method(function) and not is_unbound:
            del positional[:1]
        for index, argument in enumerate(call.args):
            if isinstance(argument, ast.Starred):
                self._pass_to_all([(each, 0) for each in call.args[index:]], function)
                break
            if index < len(positional):
                self._values[inside, positional[index]].append((argument, 0))
            elif signature.vararg:
                self._values[inside, signature.vararg.arg].append((argument, 1))
        for keyword in call.keywords:
            if keyword.arg is None:
                self._pass_to_all([(keyword.value, -1)], function)
            elif any(keyword.arg == each.arg for each in (*signature.args, *signature.kwonlyargs)):
                self._values[inside, keyword.arg].append((keyword.value, 0))
            elif signature.kwarg:
                self._values[inside, signature.kwarg.arg].append((keyword.value, 1))

    def _pass_to_all(self, steps: list[Step], function: FunctionNode) -> None:
        for parameter in parameters_of(function):
            packed = int(parameter in (function.args.vararg, function.args.kwarg))
            self._values[self._scopes.inside[function], parameter.arg] += [(node, n + packed) for node, n in steps]
