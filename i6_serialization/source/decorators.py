"""Telling whether running a definition's decorators again gives the live object."""

from __future__ import annotations

import ast
from types import FunctionType
from typing import Any

from i6_serialization.source.variables import Absent, Variables

_METHOD_KINDS = frozenset(
    {"staticmethod", "classmethod", "property", "cached_property", "abstractmethod", "getter", "setter", "deleter"}
)


def is_method_kind(decorator: ast.expr) -> bool:
    """Tell whether a decorator only says how a class offers the function."""
    return getattr(decorator, "id", getattr(decorator, "attr", None)) in _METHOD_KINDS


def decorators_give(chain: list[Any], variables: Variables) -> bool:
    """Tell whether the decorators of the last of ``chain`` made the first, and would make it again.

    They are not run to find out, since they may register the function somewhere.
    """
    node: Any = variables.site.node
    decorators = [decorator for decorator in getattr(node, "decorator_list", ()) if not is_method_kind(decorator)]
    if not decorators or not all(_is_repeatable(decorator, variables) for decorator in decorators):
        return False
    wrappers = len(chain) - 1
    scope = variables.scopes.around[node]
    bound = _bound_object(chain[-1], variables)
    if bound is chain[0] and scope.bindings[node.name] == 1:
        return True
    # A local function, or a name that was bound again: perhaps to a further wrapper, as in `f = cache(f)`.
    return wrappers == len(decorators) and all(
        _could_make(variables, decorator, wrapper) for decorator, wrapper in zip(decorators, chain, strict=False)
    )


def _is_repeatable(decorator: ast.expr, variables: Variables) -> bool:
    for name in variables.names_in(decorator):
        value, owner = variables.value_of(name), variables.scopes.owner(name)
        if isinstance(value, Absent) and value is not Absent.BUILTIN:
            return False
        may_have_changed = owner.bindings[name.id] > 1 and name.id not in variables.site.file.imported_names
        if may_have_changed or name.id in owner.loop_variables:
            return False
    return True


def _bound_object(func: FunctionType, variables: Variables) -> Any:
    """Return what the definition's name means now, if that can be reached from the module."""
    around = list(variables.scopes.inside[variables.site.node].outwards())[:-1]
    namespace: Any = func.__globals__
    found = None
    for scope in reversed([scope for scope in around if scope.kind != "type parameters"]):
        if scope.kind == "function" and scope.node is not variables.site.node:
            return None
        found = namespace.get(getattr(scope.node, "name", ""))
        namespace = getattr(found, "__dict__", {})
    return found.__func__ if isinstance(found, staticmethod | classmethod) else found


def _could_make(variables: Variables, decorator: ast.expr, wrapper: Any) -> bool:
    """Tell whether a wrapper's code comes from the same package as the decorator."""
    while isinstance(decorator, ast.Call):
        decorator = decorator.func
    maker = variables.evaluate(decorator)
    origin = wrapper.__globals__.get("__name__") if isinstance(wrapper, FunctionType) else type(wrapper).__module__
    return str(getattr(maker, "__module__", None)).partition(".")[0] == str(origin).partition(".")[0]
