"""Finding the syntax of a live function, and proving that it is the right one."""

from __future__ import annotations
import __future__

import ast
import copy
import itertools
import os
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.parsed import ParsedFile, quiet_compiler, versions_of
from i6_serialization.source.scopes import DefinitionNode, FunctionNode

_BEHAVIOUR_FLAGS = CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_ADDITIONS = ("overload", ".setter", ".deleter")  # decorators under which a `def` replaces no other
_POSTPONED_ANNOTATIONS = __future__.annotations.compiler_flag


@dataclass(frozen=True, eq=False)
class Site:
    """The place where a function or class is defined."""

    filename: str
    file: ParsedFile
    node: DefinitionNode
    postpones_annotations: bool


# By id, since code objects from different files can be equal. Code is immutable, so its site stays true.
_sites: dict[int, tuple[weakref.ref[CodeType], Site]] = {}


def locate(func: FunctionType) -> Site:
    """Return the definition that compiles to ``func``'s code. ``__wrapped__`` is not followed."""
    code = func.__code__
    key = id(code)
    if (known := _sites.get(key)) and known[0]() is code:
        return known[1]
    for file in versions_of(code.co_filename, func.__globals__):
        for node in _candidates(file, code):
            if compiles_to(file, node, code):
                site = Site(code.co_filename, file, node, bool(code.co_flags & _POSTPONED_ANNOTATIONS))
                _sites[key] = weakref.ref(code, lambda _, forget=_sites.pop: forget(key, None)), site  # type: ignore[misc]
                return site
    if os.path.isfile(code.co_filename):
        raise SourceError(
            f"{code.co_filename}:{code.co_firstlineno} no longer holds the source of {func.__qualname__}: "
            "the file was edited after it was imported. Start Python again, or reload the module."
        )
    raise SourceError(
        f"{func.__qualname__} has no source text: it comes from {code.co_filename}, which cannot be read. "
        "Code from exec, `python -c`, the plain prompt or a library's generator has none. Define it in a file."
    )


def namesakes(site: Site) -> list[DefinitionNode]:
    """Return the other functions of this name in the same scope, without overloads and a property's setter."""
    around, name = site.file.scopes.around, getattr(site.node, "name", None)
    nodes = [node for (other, _), nodes in site.file.functions.items() if other == name for node in nodes]
    others = [node for node in nodes if node is not site.node and around[node] is around[site.node]]
    return [node for node in others if not any(ast.unparse(each).endswith(_ADDITIONS) for each in node.decorator_list)]


def wrapping_chain(obj: Any) -> list[Any]:
    """Return ``obj`` and what it wraps (``functools.wraps``), outermost first."""
    chain = [obj]
    while not isinstance(obj, type):
        is_method_kind = isinstance(obj, staticmethod | classmethod)
        obj = obj.__func__ if is_method_kind else getattr(obj, "__dict__", {}).get("__wrapped__")
        if obj is None or any(obj is link for link in chain):
            break
        chain.append(obj)
    return chain


def behaviour_of(code: CodeType) -> tuple[Any, ...]:
    """Return what decides how ``code`` runs, without its place. It holds for one Python version only."""
    return (
        code.co_code,
        getattr(code, "co_exceptiontable", b""),
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _BEHAVIOUR_FLAGS),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        tuple(map(_comparable, code.co_consts)),
    )


def codes_within(code: CodeType) -> Iterator[CodeType]:
    """Yield ``code`` and the code of everything nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_within(constant)


def _comparable(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return behaviour_of(constant)
    if isinstance(constant, tuple | frozenset):
        return type(constant)(map(_comparable, constant))
    if isinstance(constant, str):
        return constant.rpartition(".<locals>.")[2].rpartition("<lambda>.")[2]  # qualified names tell the place
    return type(constant).__name__, hex(constant) if isinstance(constant, int) else repr(constant)


def _candidates(file: ParsedFile, code: CodeType) -> list[FunctionNode]:
    nodes: list[Any] = file.functions.get((code.co_name, code.co_firstlineno), [])
    if len(nodes) < 2 or sys.version_info < (3, 11):
        return nodes
    # Lambdas with equal code can differ in their defaults' text: try those first whose body holds the instructions.
    starts = [(line, column) for line, _, column, end in code.co_positions() if line and end and column is not None]

    def misses(node: ast.Lambda) -> int:
        body = node.body
        first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        return sum(not first <= start <= last for start in starts)

    return sorted(nodes, key=misses)


def compiles_to(file: ParsedFile, node: FunctionNode, code: CodeType) -> bool:
    """Tell whether ``node`` gives code that behaves like ``code``."""
    expected = behaviour_of(code)
    # Calls on imported names compile differently, and a notebook compiles each statement without the cell's imports.
    # So does super(), if the module's top level mentions it.
    names = _names_within(code)
    for imports, shadow in itertools.product((file.imported_names & names, set()), (set(), names & {"super"})):
        try:
            with quiet_compiler():
                if behaviour_of(_compile_alone(file, node, code, imports | shadow)) == expected:
                    return True
        except (SyntaxError, RecursionError):
            return False
    return False


def _names_within(code: CodeType) -> set[str]:
    return {name for inner in codes_within(code) for name in (*inner.co_names, *inner.co_varnames, *inner.co_freevars)}


def _compile_alone(file: ParsedFile, node: FunctionNode, code: CodeType, imported: set[str]) -> CodeType:
    """Compile ``node`` in the least surroundings that give it the variables and private names of ``code``."""
    class_name = file.scopes.around[node].class_name or "_"
    imports = "".join(f"import {name}\n" for name in imported)
    declaration = "pass" if "__class__" in code.co_freevars else "global __class__"  # the word `super` asks for it
    tree: Any = ast.parse(f"{imports}class {class_name}:\n def _({', '.join(code.co_freevars)}): {declaration}")
    surrounding = tree.body[-1].body[0]
    bare: Any = copy.copy(node)
    bare.args = copy.copy(node.args)
    bare.args.defaults, bare.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(node, ast.Lambda):
        surrounding.body.append(ast.copy_location(ast.Return(bare), node))
    else:
        bare.decorator_list, bare.name = [], "<function>"  # under its own name it would capture a recursive call
        surrounding.body.append(bare)
    if "@pytest_ar" in _names_within(code) and (rewriter := sys.modules.get("_pytest.assertion.rewrite")):
        tree = copy.deepcopy(tree)
        rewriter.rewrite_asserts(tree, file.text.encode())
    compiled = compile(tree, code.co_filename, "exec", code.co_flags & _POSTPONED_ANNOTATIONS, dont_inherit=True)
    return next(inner for inner in codes_within(compiled) if inner.co_name == getattr(bare, "name", "<lambda>"))
