"""Telling whether running a definition's decorators again gives the live object."""

from __future__ import annotations

import ast
import enum
from collections.abc import Container, Iterable, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any

from i6_serialization.source.locate import codes_within
from i6_serialization.source.variables import Absent, Variables, closure_of

_METHOD_KINDS = frozenset(
    {"staticmethod", "classmethod", "property", "cached_property", "abstractmethod", "getter", "setter", "deleter"}
)


def is_method_kind(decorator: ast.expr) -> bool:
    """Tell whether a decorator only says how a class offers the function."""
    return getattr(decorator, "id", getattr(decorator, "attr", None)) in _METHOD_KINDS


def decorators_give(chain: list[Any], variables: Variables, *, for_writing: bool) -> bool:
    """Tell whether the decorators of the last of ``chain`` made the first, and would make it again.

    They are not run to find out, since they may register the function somewhere.
    """
    node: Any = variables.site.node
    decorators = [decorator for decorator in getattr(node, "decorator_list", ()) if not is_method_kind(decorator)]
    if not decorators or not all(_is_repeatable(decorator, variables) for decorator in decorators):
        return False
    if for_writing and any(fills_data(decorator, variables, chain) for decorator in decorators):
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


def fills_data(decorator: ast.expr, variables: Variables, wrappers: Sequence[Any] = ()) -> bool:
    """Tell whether a decorator may add to a registry of its own module, which is written with all its entries.

    What only the ``wrappers`` touch does not count, as they run later.
    """
    later = {code for link in wrappers if isinstance(link, FunctionType) for code in codes_within(link.__code__)}
    module = variables.namespace.get("__name__")
    names = sorted(variables.names_in(decorator), key=variables.site.file.span)
    values = [variables.value_of(name) for name in names]
    is_imported = bool(values) and isinstance(values[0], ModuleType | FunctionType | type)
    if is_imported and getattr(values[0], "__module__", None) != module:
        return False  # its registry stays empty unless it runs
    return bool(data_reached(values, module, later))


def data_reached(values: Iterable[Any], module: str | None, skipped: Container[CodeType] = ()) -> list[Any]:
    """Return the containers and objects among ``values``, and those that functions of ``module`` among them use."""
    pending, seen, found = list(values), set(), []
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, FunctionType) and value.__module__ == module:
            codes = [code for code in codes_within(value.__code__) if code not in skipped]
            names = {name for code in codes for name in code.co_names}
            pending += [*map(value.__globals__.get, sorted(names)), *closure_of(value).values()]
        elif isinstance(value, list | dict | set) or (
            type(value).__module__ == module and not isinstance(value, type | enum.Enum)
        ):
            found.append(value)
    return found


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
