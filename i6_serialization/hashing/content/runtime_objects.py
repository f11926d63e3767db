"""Locks, pools, streams and their like among a function's globals. Stored hashes rest on every line.

Most serve a function without feeding its result, and their state drifts. Those that hold a value count by it.
"""

from __future__ import annotations

import io
import threading
import weakref
from collections.abc import Callable
from typing import Any

from i6_serialization.hashing.content.graph import IN_LOGIC, Node
from i6_serialization.values.added import added_attributes, own_bases

_PACKAGES = frozenset(
    {"_contextvars", "_queue", "_thread", "_weakrefset", "asyncio", "concurrent", "loky", "multiprocessing", "queue"}
    | {"rich", "threading", "tqdm", "weakref"}
)


def _context_value(variable: Any) -> list[Any]:
    try:
        return [variable.get()]
    except LookupError:
        return []


# By the top package and the name of a base, so that nothing is imported for them.
_HELD: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("_contextvars", "ContextVar"): _context_value,
    ("_thread", "_local"): vars,
    ("_weakrefset", "WeakSet"): set,
    ("concurrent", "Future"): lambda future: [future.result()] if future.done() else [],
    ("multiprocessing", "DictProxy"): lambda proxy: proxy.copy(),
    ("multiprocessing", "ListProxy"): lambda proxy: proxy[:],
    ("multiprocessing", "Synchronized"): lambda shared: shared.value,
    ("multiprocessing", "SynchronizedArray"): lambda shared: shared[:],
    ("multiprocessing", "ValueProxy"): lambda proxy: proxy.value,
    ("weakref", "WeakKeyDictionary"): dict,
    ("weakref", "WeakValueDictionary"): dict,
}


def _package(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def is_logger(cls: type) -> bool:
    """Tell whether this is a logger or handler, which is no data wherever it stands."""
    return "logging" in map(_package, cls.__mro__) and (hasattr(cls, "isEnabledFor") or hasattr(cls, "emit"))


def is_plumbing(cls: type) -> bool:
    """Tell whether `plumbing_node` may know instances of this class."""
    return issubclass(cls, io.IOBase | weakref.ref) or not _PACKAGES.isdisjoint(map(_package, cls.__mro__))


def plumbing_node(obj: Any) -> Node | None:
    """Return what stands for ``obj``, or ``None`` if it counts as any other object does."""
    if isinstance(obj, io.BytesIO | io.StringIO):
        return None
    if isinstance(obj, io.IOBase):
        is_input = not obj.closed and obj.readable() and not obj.writable()
        return Node("stream", [str(getattr(obj, "name", "")) if is_input else None], IN_LOGIC)
    bases = type(obj).__mro__
    own: list[Any] = own_bases(type(obj))
    known = vars(obj) if isinstance(obj, threading.local) else ()  # they are what it holds
    if own and (added := added_attributes(obj, known)):
        own.append(added)
    if isinstance(obj, weakref.ref):
        return Node("holder", [obj(), *own], IN_LOGIC)
    for base in bases:
        if held := _HELD.get((_package(base), base.__name__)):
            return Node("holder", [held(obj), *own], IN_LOGIC)
    if "tqdm" in map(_package, bases) and getattr(obj, "iterable", None) is not None:
        return Node("holder", [obj.iterable, *own], IN_LOGIC)
    return None if own else Node("plumbing", [])
