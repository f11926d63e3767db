"""Name a call, and pack it for a worker. cloudpickle carries the call but never makes its key."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.decorator import undecorated
from i6_serialization.cache.identifier import AutoFuncCallIdentifier, FuncCallIdentifierBase
from i6_serialization.errors import ArgumentError


def prepare_key(
    fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[FuncCallContext, FuncCallIdentifierBase]:
    """Return the call and what keys it. A cached function keeps its own key, with its ``unhashed`` and ``version``."""
    if not callable(fn):
        raise ArgumentError(f"{fn!r} cannot be called. Pass the function itself, followed by its arguments.")
    context = FuncCallContext(fn, args, kwargs)
    if original := undecorated(context.function):
        return FuncCallContext(original[0], context.args, context.kwargs), original[1].identifier
    return context, AutoFuncCallIdentifier()


def serialize_funct(
    fn: Callable[..., Any],
    fn_args: Sequence[Any] | None = None,
    fn_kwargs: Mapping[str, Any] | None = None,
    resource_dict: Mapping[str, Any] | None = None,
    cache_key: str | None = None,
) -> tuple[str, dict[str, Any]]:
    """Return the cache key of a call and a dict of the call's parts, without running it.

    The key is the one that `checkpoint` and `Executor` use: the function's name, and a hash of its logic and arguments.

    Args:
        fn: The function.
        fn_args: The positional arguments of the call.
        fn_kwargs: The keyword arguments of the call.
        resource_dict: What the call needs, as for `Executor`. It goes into the dict, and never into the key.
        cache_key: A key to return in place of the computed one. It must be usable as a file name.

    Examples:
        >>> key, data = serialize_funct(round, [2.5], resource_dict={"memory": 4})
        >>> key.startswith("round-"), key == serialize_funct(round, fn_kwargs={"number": 2.5})[0], list(data)
        (True, True, ['fn', 'args', 'kwargs', 'resource_dict'])
    """
    args, kwargs = [] if fn_args is None else fn_args, {} if fn_kwargs is None else fn_kwargs
    context, identifier = prepare_key(fn, args, kwargs)
    if cache_key is None:
        cache_key = str(identifier.identify(context))
    elif not isinstance(cache_key, str) or cache_key in ("", ".", "..") or set(cache_key) & set("/\\\0"):
        raise ArgumentError(f"cache_key is {cache_key!r}; give a string that can name a file, without slashes.")
    resources = {} if resource_dict is None else resource_dict
    return cache_key, {"fn": fn, "args": args, "kwargs": kwargs, "resource_dict": resources}


def cloudpickle_register(ind: int = 1) -> None:
    """Send the calling module's functions and classes to an `Executor`'s workers, which then need not import it.

    The workers see the module as it is in the process that submits the calls.

    Args:
        ind: Which module is meant: 1 is that of the caller, 2 that of the caller's caller, and so on.
    """
    import cloudpickle

    frame = sys._getframe()
    for _ in range(ind):
        frame = frame.f_back or frame
    module = sys.modules.get(frame.f_globals.get("__name__", ""))
    if module is not None:  # code under exec() has no module, and goes by value anyway
        cloudpickle.register_pickle_by_value(module)
