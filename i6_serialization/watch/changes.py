"""What a piece of code may change outside itself, as far as its own text tells."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from i6_serialization.source.scopes import DefinitionNode, FunctionNode, Scope, attribute_chain, parameters_of
from i6_serialization.watch.syntax import Fragment, Reference

_CHANGE_AND_RETURN = frozenset({"pop", "popitem", "popleft", "setdefault"})  # methods of the built-in containers


class Changes(NamedTuple):
    """What some code may change outside itself."""

    targets: list[Reference]  # what it assigns to, or calls a method of
    calls: list[tuple[Reference, list[Reference]]]  # what it calls for the effect alone, with the arguments
    changes_arguments: bool
    callees: list[Reference]  # all that it calls, also for a result


def changes_in(fragment: Fragment) -> Changes:
    targets: list[Reference] = []
    calls: list[tuple[Reference, list[Reference]]] = []
    callees: list[Reference] = []
    changed_variables: set[tuple[Scope, str]] = set()
    origins = _origins_in(fragment)

    def outside(node: ast.AST) -> list[Reference]:
        name, attributes = _leading_name(node)
        return fragment.references(name, attributes) if name else []

    def note_change(node: ast.AST) -> None:
        targets.extend(outside(node))
        if name := _leading_name(node)[0]:
            changed_variables.add(variable := (fragment.scopes.owner(name), name.id))
            for origin in origins.pop(variable, ()):
                note_change(origin)

    for node, scope in fragment.scopes.around.items():
        if isinstance(node, ast.Call):
            callees += outside(node.func)
            if _changes_its_container(node.func):
                note_change(node.func)
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            if isinstance(node, ast.Attribute | ast.Subscript) or getattr(node, "id", "") in scope.globals:
                note_change(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            if getattr(call.func, "id", None) in ("setattr", "delattr") and call.args:
                attribute = getattr(call.args[1], "value", None) if call.args[1:] else None
                note_change(ast.Attribute(call.args[0], attribute) if isinstance(attribute, str) else call.args[0])
            elif isinstance(call.func, ast.Attribute):
                note_change(call.func)
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            arguments = [reference for argument in given for reference in outside(argument)]
            calls += [(callee, arguments) for callee in outside(call.func)]
    changes_arguments = any(
        isinstance(owner.node, FunctionNode) and name in (parameter.arg for parameter in parameters_of(owner.node))
        for owner, name in changed_variables
    )
    return Changes(targets, calls, changes_arguments, callees)


def changes_by_defining(node: ast.stmt) -> Changes:
    """Return what a definition's decorators may change, or the calls in an assignment."""
    if isinstance(node, DefinitionNode):
        decorators = heads_of(node.decorator_list)
        return Changes(decorators, [], False, decorators)
    calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
    methods = heads_of(call.func for call in calls if _changes_its_container(call.func))
    assigned = {each.id for each in getattr(node, "targets", ()) if isinstance(each, ast.Name)}
    # As in `Model = register(Model)`. Other calls are made for their result, and at most log or fill a memo.
    decorators = heads_of(call.func for call in calls if any(getattr(each, "id", "") in assigned for each in call.args))
    return Changes(methods + decorators, [], False, decorators)


def changes_by_subclassing(classes: Sequence[ast.ClassDef], itself: Reference, hook_names: Container[str]) -> Changes:
    """Return what the hooks of a class or metaclass change when a new class is made from it, as a registry's do."""
    hooks = [each for node in classes for each in node.body if getattr(each, "name", "") in hook_names]
    changes = changes_in(Fragment(hooks))
    keeps_the_new_class = changes.changes_arguments and any(map(_hands_on_its_class, hooks))
    if keeps_the_new_class or any(map(_lists_subclasses, classes)):
        changes.targets.append(itself)
    return changes


def _hands_on_its_class(hook: Any) -> bool:
    """Tell ``cls.known.append(cls)`` from ``cls.name = "a"``, which changes only the new class."""
    first = [parameter.arg for parameter in parameters_of(hook)[:1]]
    owners = {node.value for node in ast.walk(hook) if isinstance(node, ast.Attribute)}
    return any(isinstance(node, ast.Name) and node.id in first and node not in owners for node in ast.walk(hook))


def heads_of(nodes: Iterable[ast.AST]) -> list[Reference]:
    """Return the globals with which these expressions start."""
    return [Reference("", (name.id, *attributes)) for name, attributes in map(_leading_name, nodes) if name]


def is_part(node: ast.AST) -> bool:
    """Tell ``a.b[0]``, which is no copy, from what a call gives."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name)


def _changes_its_container(method: ast.AST) -> bool:
    return isinstance(method, ast.Attribute) and method.attr in _CHANGE_AND_RETURN and is_part(method)


def _lists_subclasses(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Attribute) and each.attr == "__subclasses__" for each in ast.walk(node))


def _leading_name(node: ast.AST) -> tuple[ast.Name | None, list[str]]:
    """Return ``a`` and ``["b"]`` for an expression that starts like ``a.b[0].c`` or ``a.b(1)(2)``."""
    base, attributes = attribute_chain(node)
    while isinstance(base, ast.Subscript | ast.Call):
        base, attributes = attribute_chain(base.value if isinstance(base, ast.Subscript) else base.func)
    return (base if isinstance(base, ast.Name) else None), attributes


def _origins_in(fragment: Fragment) -> dict[tuple[Scope, str], list[ast.expr]]:
    """Return what each variable may be a part of, after ``x = a["b"]``, ``for x in (a, b)`` or ``for x in a.b()``."""
    origins: dict[tuple[Scope, str], list[ast.expr]] = {}
    for node in fragment.scopes.around:
        if isinstance(node, ast.For):
            targets, values = [*ast.walk(node.target)], getattr(node.iter, "elts", [node.iter])
        elif isinstance(node, ast.Assign) and is_part(node.value):
            targets, values = [*node.targets], [node.value]
        else:
            continue
        for name in (target for target in targets if isinstance(target, ast.Name)):
            origins.setdefault((fragment.scopes.owner(name), name.id), []).extend(values)
    return origins
