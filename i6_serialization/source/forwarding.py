"""Telling whether a decorator's wrapper hands its arguments on as they came."""

from __future__ import annotations

import ast
import functools
from types import FunctionType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.source.locate import Site, locate


def forwards_arguments(wrapper: FunctionType) -> bool:
    """Tell whether ``wrapper`` has no defaults, and uses ``*args`` and ``**kwargs`` only to repeat its own call.

    >>> forwards_arguments(lambda *args: max(*args)), forwards_arguments(lambda *args: max(0, *args))
    (True, False)
    """
    try:
        return not (wrapper.__defaults__ or wrapper.__kwdefaults__) and _only_repeats_call(locate(wrapper))
    except SourceError:
        return False


@functools.lru_cache(maxsize=256)
def _only_repeats_call(site: Site) -> bool:
    node: Any = site.node
    args = node.args
    own_call = [arg.arg for arg in (*args.posonlyargs, *args.args)]
    own_call += [f"*{args.vararg.arg}"] if args.vararg else []
    own_call += [f"{arg.arg}={arg.arg}" for arg in args.kwonlyargs]
    own_call += [f"**{args.kwarg.arg}"] if args.kwarg else []
    variadic = {arg.arg for arg in (args.vararg, args.kwarg) if arg}
    uses = repeats = 0
    for inner in ast.walk(node):
        uses += isinstance(inner, ast.Name) and inner.id in variadic
        repeats += isinstance(inner, ast.Call) and list(map(ast.unparse, [*inner.args, *inner.keywords])) == own_call
    return uses == repeats * len(variadic)
