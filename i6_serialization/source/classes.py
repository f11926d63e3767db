"""Finding the syntax of a live class.

A class keeps no code of its body. Its methods prove which definition it is; without any, its attributes must fit.
"""

from __future__ import annotations

import ast
import functools
import linecache
import sys
import weakref
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.locate import Site, locate, wrapping_chain
from i6_serialization.source.parsed import ParsedFile, first_line, versions_of
from i6_serialization.source.values import is_same_data

_GENERATING_MODULES = ("attr", "collections", "copyreg", "dataclasses", "enum", "functools", "typing")

# The site and the globals of classes that were unpickled by value.
restored_classes: weakref.WeakKeyDictionary[type, tuple[Site, dict[str, Any]]] = weakref.WeakKeyDictionary()


def locate_class(cls: type) -> tuple[Site, dict[str, Any]]:
    """Return the definition of ``cls``, and the globals that it ran in."""
    if cls in restored_classes:
        return restored_classes[cls]
    found = None
    for method in methods_of(cls):
        site = locate(method)
        around = site.file.scopes.around[site.node].outwards()
        node = next((s.node for s in around if isinstance(s.node, ast.ClassDef) and s.node.name == cls.__name__), None)
        if node and not found:
            found = Site(site.filename, site.file, node, site.postpones_annotations), method.__globals__
    if found and _has_members(cls, found[0]):
        return found
    namespace = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    if not found:
        for filename in _files_of(cls, namespace):
            for file in versions_of(filename, namespace):
                if only := _only_fitting(cls, filename, file):
                    return only, namespace
    raise SourceError(
        f"The source of class {cls.__qualname__} cannot be found: it was made by a call or by exec, or its file was "
        "edited after it was imported. Define it with `class` at the top level of a module, or start Python again."
    )


def methods_of(cls: type) -> Iterator[FunctionType]:
    """Yield the functions that were written in the body of ``cls`` and of the classes in it."""
    for member in list(vars(cls).values()):
        if isinstance(member, type) and member.__qualname__ == f"{cls.__qualname__}.{member.__name__}":
            yield from methods_of(member)
        for func in functions_behind(member):
            if func.__qualname__.split(".")[-2:-1] == [cls.__name__] and not is_generated(func, cls):
                yield func


def functions_behind(member: Any) -> list[FunctionType]:
    """Return the plain functions under a class member's descriptors and decorators."""
    if isinstance(member, property):
        parts = [member.fget, member.fset, member.fdel]
    elif isinstance(member, functools.cached_property | functools.singledispatchmethod):
        parts = [member.func]
    else:
        parts = [member]
    innermost = (wrapping_chain(part)[-1] for part in parts)
    return [func for func in innermost if isinstance(func, FunctionType)]


def is_generated(func: FunctionType, cls: type) -> bool:
    """Tell whether a library made this method of ``cls``, as dataclasses, attrs and namedtuple do."""
    filename = func.__code__.co_filename
    if str(func.__globals__.get("__name__")).partition(".")[0] in (*_GENERATING_MODULES, f"namedtuple_{cls.__name__}"):
        return True
    if filename.startswith("<attrs generated"):
        return True
    is_record = any(hasattr(cls, mark) for mark in ("__dataclass_fields__", "__attrs_attrs__", "_fields"))
    if not (is_record and func.__name__.startswith("__") and filename in ("<string>", "<dynamic-code>")):
        return False
    try:  # cloudpickle gives written and generated methods the same file name
        locate(func)
    except SourceError:
        return True
    return False


def _files_of(cls: type, namespace: dict[str, Any]) -> list[str]:
    if filename := namespace.get("__file__"):
        return [filename]
    # A notebook's cells, newest first. They have no time of modification.
    cells = [(name, entry) for name, entry in list(linecache.cache.items()) if len(entry) == 4 and entry[1] is None]
    return [name for name, entry in reversed(cells) if any(cls.__name__ in line for line in entry[2])]


def _only_fitting(cls: type, filename: str, file: ParsedFile) -> Site | None:
    sites = [Site(filename, file, node, file.postpones_annotations) for node in file.classes.get(cls.__name__, ())]
    sites = [site for site in sites if _has_members(cls, site) and _qualified_name(site) == cls.__qualname__]
    if len(sites) > 1 and "__firstlineno__" in vars(cls):
        sites = [site for site in sites if first_line(site.node) == vars(cls)["__firstlineno__"]]
    if len(sites) > 1:
        sites = [site for site in sites if _has_constants(cls, site)]
    if len({ast.dump(site.node) for site in sites}) > 1:
        raise SourceError(
            f"{filename} defines several classes named {cls.__qualname__}, and nothing tells which one this is. "
            "Give them different names."
        )
    return sites[0] if sites else None


def _qualified_name(site: Site) -> str:
    parts = []
    for scope in site.file.scopes.inside[site.node].outwards():
        if scope.kind in ("class", "function"):
            parts.append(getattr(scope.node, "name", "") + (".<locals>" if scope.kind == "function" else ""))
    return ".".join(reversed(parts))


def _has_members(cls: type, site: Site) -> bool:
    """Tell whether ``cls`` has the fields and methods that the definition gives it."""
    scope = site.file.scopes.inside[site.node]
    body = list(ast.iter_child_nodes(site.node))
    targets = [statement.target for statement in body if isinstance(statement, ast.AnnAssign)]
    fields = {scope.mangle(target.id) for target in targets if isinstance(target, ast.Name)}
    methods = {node.name for node in body if isinstance(node, ast.FunctionDef) and scope.bindings[node.name] == 1}
    annotated = vars(cls).get("__annotations__", {})
    inherited = {name for base in getattr(cls, "__orig_bases__", ()) for name in getattr(base, "__annotations__", ())}
    return (
        fields <= set(annotated) <= {*map(scope.mangle, scope.bindings), *inherited}
        or (
            isinstance(cls, type) and issubclass(cls, dict) and fields <= set(annotated)
        )  # a TypedDict merges its bases
    ) and (type(cls) is not type or all(hasattr(cls, scope.mangle(name)) for name in methods))


def _has_constants(cls: type, site: Site) -> bool:
    for statement in ast.iter_child_nodes(site.node):
        if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(statement.value, ast.Constant):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            actual = getattr(cls, getattr(target, "id", ""), None)
            if not is_same_data(statement.value.value, getattr(actual, "_value_", actual)):
                return False
    return True
