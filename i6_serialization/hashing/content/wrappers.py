"""What a library has wrapped around a function of the user's. Stored hashes rest on every line.

Such objects pickle by name or not at all, which would hide the function.
"""

from __future__ import annotations

import functools
import gc
from typing import Any

from i6_serialization.hashing.content.graph import IN_LIBRARY, Node
from i6_serialization.source.homes import look_up

_LRU_CACHE = type(functools.cache(abs))


def hides_its_function(cls: type) -> bool:
    """Tell whether instances pickle without their function's logic, or with what differs in each process."""
    return cls is _LRU_CACHE or cls is look_up("numpy", "ufunc") or _is_of_numba(cls)


def _is_of_numba(cls: type) -> bool:
    return str(cls.__module__).startswith("numba.")


def wrapper_node(obj: Any) -> Node | None:
    """Describe ``obj``, whose class is a library's, by the function that it holds; ``None`` if it holds none."""
    cls, attributes = type(obj), getattr(obj, "__dict__", {})
    if _is_of_numba(cls) and (compiled := _compiled(obj)):
        return Node("wrapper", [cls.__name__, *compiled], IN_LIBRARY)
    if "__wrapped__" in attributes:
        settings = {name: value for name, value in attributes.items() if name[0] != "_"}
        return Node("wrapper", [cls.__name__, attributes["__wrapped__"], settings], IN_LIBRARY)
    if cls is look_up("numpy", "ufunc") and obj.__name__.endswith(" (vectorized)"):
        # Only the garbage collector is shown the function of `frompyfunc`.
        held = [part for part in gc.get_referents(obj) if callable(part)]
        return Node("wrapper", [cls.__name__, held, [obj.nin, obj.nout, obj.identity]], IN_LIBRARY)
    return None


def _compiled(obj: Any) -> list[Any] | None:
    """Return the function and options of ``jit``, ``vectorize`` or ``guvectorize``, without what calls compile."""
    builder = getattr(obj, "gufunc_builder", None)
    dispatcher = getattr(builder, "nb_func", None) or getattr(obj, "_dispatcher", obj)
    if not (hasattr(dispatcher, "py_func") and hasattr(dispatcher, "targetoptions")):
        return None
    # With declared types, arguments are converted to them.
    is_declared = getattr(obj, "_frozen", False) or not getattr(obj, "_can_compile", True)
    declared = list(map(str, dispatcher.overloads)) if is_declared else None
    local_types = {name: str(kind) for name, kind in dispatcher.locals.items()}
    layout = [getattr(builder, "signature", None), getattr(builder or obj, "identity", None)]
    return [dispatcher.py_func, dict(dispatcher.targetoptions), local_types, declared, layout]
