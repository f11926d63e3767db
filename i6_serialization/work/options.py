"""The options in a written config, read from its text without running it. Upstream's text and ours give the same."""

from __future__ import annotations

import ast
import contextlib
import json
from typing import Any

from i6_serialization.emit.workers import HELPER_NAMES
from i6_serialization.source.parsed import quiet_compiler
from i6_serialization.work.levels import Name
from i6_serialization.work.stand_ins import named

UPSTREAMS_LINE = "locals().update(**config)"
OTHER_CODE = "other code"

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def statements_of(text: str) -> list[ast.stmt] | None:
    """Return the statements of a Python text, or ``None`` if it is none."""
    try:
        with quiet_compiler():
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def options_of(statements: list[ast.stmt]) -> dict[str, Any]:
    """Return each name's value as plain containers and stand-ins, and the remaining statements as `OTHER_CODE`.

    >>> theirs = 'f = __import__("functools").partial(__import__("lab", fromlist=["f"]).f, **{"n": 1})'
    >>> ours = "from functools import partial\\nfrom lab import f as _f\\nf = partial(_f, n=1)"
    >>> options_of(statements_of(theirs))["f"] == options_of(statements_of(ours))["f"]
    True
    """
    reader = _Reader()
    for statement in statements:
        reader.read(statement)
    public = {name: value for name, value in reader.names.items() if name in reader.defined or name[0] != "_"}
    return public | {OTHER_CODE: reader.others}


class _Reader:
    def __init__(self) -> None:
        self.names: dict[str, Any] = {}
        self.defined: set[str] = set()
        self.others: list[Any] = []

    def read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self.names[name] = self.value(value)
            case ast.Import(names=aliases):
                for alias in aliases:
                    first = alias.name.partition(".")[0]
                    self.names[alias.asname or first] = Name(alias.name if alias.asname else first)
            case ast.ImportFrom(module=module, names=aliases):
                self.names.update({alias.asname or alias.name: Name(f"{module}.{alias.name}") for alias in aliases})
            case _ if isinstance(statement, _DEFINITIONS):
                if statement.name not in HELPER_NAMES:
                    self.names[statement.name] = named("", "definition")(code=ast.unparse(statement))
                    self.defined.add(statement.name)
            case ast.Expr(value=ast.Constant()):
                pass
            case _ if ast.unparse(statement) == UPSTREAMS_LINE:
                options = self.names.pop("config", None)
                self.names.update(options if type(options) is dict else {})
            case _:
                self.others.append(Name(ast.unparse(statement)))

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.Name(id=name):
                return self.names.get(name, Name(name))
            case ast.List(elts=elements):
                return list(map(self.value, elements))
            case ast.Tuple(elts=elements):
                return tuple(map(self.value, elements))
            case ast.Set(elts=elements):
                return set(map(self._key, elements))
            case ast.Dict(keys=keys, values=values) if all(keys):
                return {self._key(key): self.value(value) for key, value in zip(keys, values, strict=True) if key}
            case ast.Attribute(value=base, attr=attribute) if type(owner := self.value(base)) is Name:
                return Name(f"{owner.text}.{attribute}")
            case ast.Call():
                return self._call(node)
        return Name(ast.unparse(node))

    def _key(self, node: ast.expr) -> Any:
        return node.value if isinstance(node, ast.Constant) else Name(ast.unparse(node))

    def _call(self, node: ast.Call) -> Any:
        function, arguments = self.value(node.func), list(map(self.value, node.args))
        name = function.text if type(function) is Name else ast.unparse(node.func)
        if len(arguments) == 1 and type(arguments[0]) is str:
            if name == "__import__":
                return Name(arguments[0] if node.keywords else arguments[0].partition(".")[0])
            with contextlib.suppress(ValueError):
                if name in ("float", "json.loads"):
                    return float(arguments[0]) if name == "float" else json.loads(arguments[0])
        keywords = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg is None and type(value) is dict:
                keywords.update({str(key): entry for key, entry in value.items()})
            else:
                keywords[keyword.arg or "**"] = value
        return named("", f"{name}()")(*arguments, **keywords)
