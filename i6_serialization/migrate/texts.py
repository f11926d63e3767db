"""Which objects a file turns into text while the graph is built. Such text may enter a hash."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from i6_serialization.migrate.flow import Flow, arguments_of, callee, last_name
from i6_serialization.migrate.recipe import Recipe

# "str" gives what `get()` gives, but for an object inside a list or dict its repr. "file" is a config's whole text.
Way = Literal["get", "str", "repr", "file"]

_FUNCTIONS: dict[str, Way] = {
    **dict.fromkeys(("instanciate_delayed", "instanciate_delayed_copy", "try_get", "unparse_python"), "get"),
    **dict.fromkeys(("format", "format_map", "print", "safe_substitute", "str", "substitute"), "str"),
    **dict.fromkeys(("ascii", "pformat", "pprint", "py_repr", "repr", "saferepr"), "repr"),
}
_ATTRIBUTES: dict[str, Way] = {
    **dict.fromkeys(("code", "get"), "get"),
    **dict.fromkeys(("__format__", "__str__"), "str"),
    "__repr__": "repr",
    **dict.fromkeys(("_serialize", "write"), "file"),
}
# Text that goes straight into one of these calls is part of no hash, unless it is printed into a StringIO.
_UNHASHED_CALLS = ("NonhashedCode", "compile", "debug", "error", "exec", "info", "warning")
_OUTPUT_CALLS = ("pprint", "print", "write", "writelines")
_TEXT_METHODS = ("_serialize", "get", "write")  # of serializers and configs
_JOB_NAME = re.compile(r"Job(V\d+)?$")
_REPR_FIELD = re.compile(r"![ra]|%(?:\(\w*\))?[-\d.]*[ra]")


@frozen
class _Conversion:
    """A place that turns ``value`` into text."""

    place: ast.AST
    value: ast.expr
    way: Way
    nesting: int = 0  # -1 if it converts the value's elements one by one


class Texts:
    """The nodes of a file whose values become text, each with the expression where that happens."""

    def __init__(self, recipe: Recipe, flow: Flow) -> None:
        self._recipe = recipe
        self._flow = flow
        self._uses = {use.node for use in recipe.uses}
        nodes = recipe.scopes.around
        self._captures_output = any(last_name(node) == "StringIO" for node in nodes)
        tasks = [node for node in nodes if isinstance(node, ast.Call) and callee(node) == "Task"]
        named = {each.value for task in tasks for each in arguments_of(task) if isinstance(each, ast.Constant)}
        self._tasks = {"create_files", "run", *named}

        hashed = self._hashed([conversion for node in nodes for conversion in self._conversions(node)])
        self.in_any_way = flow.sources(each.value for each in hashed)
        self.written = flow.sources(each.value for each in hashed if each.way == "file")
        # repr(x) shows x as str([x]) does.
        shown = [each for each in hashed if each.way in ("str", "repr")]
        self.by_repr = flow.elements((each.value, each.nesting + (each.way == "repr")) for each in shown)

    def _conversions(self, node: ast.AST) -> Iterator[_Conversion]:
        if isinstance(node, ast.FormattedValue):
            yield _Conversion(node, node.value, "repr" if node.conversion in map(ord, "ra") else "str")
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            yield _Conversion(node, node.right, _way_of(node.left), -isinstance(node.right, ast.Tuple | ast.Dict))
        elif isinstance(node, ast.Attribute) and node.attr in _ATTRIBUTES:
            parent = self._recipe.parents[node]
            arguments = parent.args if isinstance(parent, ast.Call) and parent.func is node else []
            if arguments and node.value in self._uses:  # as in Import.get(obj)
                yield from (_Conversion(node, each, _ATTRIBUTES[node.attr]) for each in arguments)
            elif node.attr != "get" or not arguments:  # with a key, it is the `get` of a dict or a config
                yield _Conversion(node, node.value, _ATTRIBUTES[node.attr])
        elif isinstance(node, ast.Call):
            yield from self._conversions_by_call(node)

    def _conversions_by_call(self, call: ast.Call) -> Iterator[_Conversion]:
        name, arguments = callee(call), arguments_of(call)
        if way := _FUNCTIONS.get(name):
            if name.startswith("format") and isinstance(call.func, ast.Attribute):
                way = _way_of(call.func.value)
            yield from (_Conversion(call, each, way, -(name == "format_map")) for each in arguments)
        elif name == "getattr" and len(arguments) > 1 and (way := _way_of_name(arguments[1])):
            yield _Conversion(call, arguments[0], way)
        elif name not in ("cast", "isinstance", "issubclass"):  # as in map(str, objects) and dumps(x, default=repr)
            for way in filter(None, map(_way_of_function, arguments)):
                yield from (_Conversion(call, each, way, -1) for each in arguments)

    def _hashed(self, conversions: list[_Conversion]) -> list[_Conversion]:
        """Return those whose text may reach a hash."""
        hashed: list[_Conversion] = []
        waiting: dict[ast.AST, list[_Conversion]] = {}  # by class: those that run only if its objects become text
        for conversion in conversions:
            method, cls = self._method_around(conversion.place)
            if self._is_discarded(conversion) or (cls and _is_job(cls) and method in self._tasks):
                continue
            if cls and (method in ("__repr__", "__str__") or (method in _TEXT_METHODS and self._is_written(cls))):
                waiting.setdefault(cls, []).append(conversion)
            else:
                hashed.append(conversion)
        new = hashed
        while new and waiting:
            reached = self._flow.sources(each.value for each in new)
            new = [each for cls in list(waiting) if cls in reached for each in waiting.pop(cls)]
            hashed += new
        return hashed

    def _is_discarded(self, conversion: _Conversion) -> bool:
        if conversion.way == "file" and self._given_to_jobs & self._flow.sources([conversion.value]).keys():
            return False  # writing changes the hash of upstream's config, wherever the text goes
        if last_name(conversion.place) == "write":
            return True
        harmless = _UNHASHED_CALLS if self._captures_output else _UNHASHED_CALLS + _OUTPUT_CALLS
        nodes = [conversion.place, *self._recipe.ancestors(conversion.place)]
        return any(callee(node) in harmless or isinstance(node, ast.Assert | ast.Raise) for node in nodes)

    @functools.cached_property
    def _given_to_jobs(self) -> set[ast.expr]:
        calls = [node for node in self._recipe.scopes.around if isinstance(node, ast.Call)]
        arguments = [each for call in calls if _JOB_NAME.search(callee(call)) for each in arguments_of(call)]
        return self._uses & self._flow.sources(arguments).keys()

    def _method_around(self, node: ast.AST) -> tuple[str, ast.ClassDef | None]:
        for parent in self._recipe.ancestors(node):
            if isinstance(parent, ast.FunctionDef) and isinstance(cls := self._recipe.parents[parent], ast.ClassDef):
                return parent.name, cls
        return "", None

    def _is_written(self, cls: ast.ClassDef) -> bool:
        """Tell whether a class is a config, a serializer or another delayed value, which a job asks for its text."""
        bases = self._flow.sources(cls.bases)
        return any(base in self._uses or last_name(base).startswith("Delayed") for base in bases)


def _is_job(cls: ast.ClassDef) -> bool:
    has_tasks = any(isinstance(each, ast.FunctionDef) and each.name == "tasks" for each in cls.body)
    return has_tasks or any(_JOB_NAME.search(last_name(base)) for base in cls.bases)


def _way_of(template: ast.expr) -> Way:
    """Return how a format string shows its values. One that is no literal may ask for their repr."""
    return "str" if isinstance(template, ast.Constant) and not _REPR_FIELD.search(str(template.value)) else "repr"


def _way_of_function(node: ast.expr) -> Way | None:
    """Return how ``str``, ``Import.get``, ``methodcaller("get")`` and the like make text."""
    if isinstance(node, ast.Call) and callee(node) in ("attrgetter", "methodcaller") and node.args:
        return _way_of_name(node.args[0])
    if isinstance(node, ast.Attribute) and node.attr in _ATTRIBUTES and node.attr not in ("code", "write"):
        return _ATTRIBUTES[node.attr]
    return _FUNCTIONS.get(last_name(node))


def _way_of_name(node: ast.expr) -> Way | None:
    return _ATTRIBUTES.get(str(node.value)) if isinstance(node, ast.Constant) else None
