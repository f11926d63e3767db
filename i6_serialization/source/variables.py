"""The live values of the names that a definition takes from around it."""

from __future__ import annotations

import ast
import builtins
import enum
import types
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from i6_serialization.source.locate import Site
from i6_serialization.source.parsed import quiet_compiler
from i6_serialization.source.scopes import walk

#: What the globals hold for a ``lazy import`` until its first use. There is none before Python 3.15.
LAZY_IMPORT: Any = getattr(types, "LazyImportType", None)

_PURE_BUILTINS = frozenset(
    {"bool", "bytes", "complex", "dict", "float", "frozenset", "int", "len", "list", "range", "set", "str", "tuple"}
)


class Absent(enum.Enum):
    """Why a name has no value to bring along."""

    LOCAL = "the definition binds it itself"
    BUILTIN = "every namespace has it"
    UNDEFINED = "nothing has bound it so far"
    GONE = "it belonged to a function call or class body that has ended"


def closure_of(func: FunctionType) -> dict[str, Any]:
    """Return the values that ``func`` closes over, by name."""
    values = {}
    for name, cell in zip(func.__code__.co_freevars, func.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            values[name] = Absent.UNDEFINED
    return values


def global_value(namespace: dict[str, Any], name: str) -> Any:
    """Return the global ``name``, or why there is none."""
    if name in namespace:
        return imported(namespace[name])
    return Absent.BUILTIN if hasattr(builtins, name) or name == "__builtins__" else Absent.UNDEFINED


def imported(value: Any) -> Any:
    """Carry out a ``lazy import``, as using the name would."""
    if type(value) is not LAZY_IMPORT:
        return value
    try:
        return value.resolve()
    except Exception:  # the function may never get there, or may expect the failure
        return Absent.UNDEFINED


class Variables:
    """Looks up the names in one definition, given its globals and the functions that it made."""

    def __init__(self, site: Site, namespace: dict[str, Any], functions: Iterable[FunctionType]) -> None:
        self.site = site
        self.scopes = site.file.scopes
        self.namespace = namespace
        self.closure = {name: value for func in functions for name, value in closure_of(func).items()}

    def value_of(self, node: ast.Name) -> Any:
        """Return the value of a name, or an `Absent`."""
        owner = self.scopes.owner(node)
        name = self.scopes.around[node].mangle(node.id)
        if owner is self.scopes.module:
            return global_value(self.namespace, name)
        if owner.is_within(self.site.node):
            return Absent.LOCAL
        if owner.kind == "class" and name != "__class__":
            return Absent.GONE
        return self.closure.get(name, Absent.GONE)

    def names_in(self, expression: ast.AST) -> list[ast.Name]:
        """Return the names that ``expression`` takes from around it."""
        names = [node for node in walk(expression) if isinstance(node, ast.Name)]
        inner = set(walk(expression))
        return [node for node in names if self.scopes.owner(node).node not in inner]

    def is_lost(self, expression: ast.AST) -> bool:
        """Tell whether ``expression``, which ran once, uses a name that has no value any more."""
        values = map(self.value_of, self.names_in(expression))
        return any(value is Absent.GONE or value is Absent.UNDEFINED for value in values)

    def evaluate(self, expression: ast.expr, *, calls: bool = False, text: str | None = None) -> Any:
        """Return what ``expression``, or ``text`` in its place, gives now; `Absent.GONE` if that cannot be told.

        Without ``calls``, nothing is called but the builtins that make plain data.
        """
        names = {node.id: self.value_of(node) for node in self.names_in(expression)}
        if text is None and any(isinstance(v, Absent) and v is not Absent.BUILTIN for v in names.values()):
            return Absent.GONE
        for node in () if calls else walk(expression):
            callee = getattr(node.func, "id", "") if isinstance(node, ast.Call) else None
            if callee is not None and not (callee in _PURE_BUILTINS and names.get(callee) is Absent.BUILTIN):
                return Absent.GONE
        namespace = {name: value for name, value in names.items() if not isinstance(value, Absent)}
        try:
            with quiet_compiler():
                code = compile(text or ast.Expression(expression), self.site.filename, "eval", dont_inherit=True)
            return eval(code, namespace)
        except Exception:  # the user's expression may raise anything
            return Absent.GONE
