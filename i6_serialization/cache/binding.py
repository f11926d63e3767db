"""Match a call's arguments to parameter names."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import CellType, CodeType, FunctionType
from typing import Any

from i6_serialization.source.annotations import lenient_signature

_ANY_ARGUMENTS = inspect.signature(lambda *args, **kwargs: None)


def signature_of(func: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, or one that takes anything for a callable that does not tell."""
    try:
        return lenient_signature(func)
    except ValueError:
        return _ANY_ARGUMENTS


def bind(func: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
    """Return the arguments by parameter, with defaults filled in, and the name of the ``**`` parameter.

    >>> bind(lambda a, b=2, **more: None, [1], {"c": 3})
    ({'a': 1, 'b': 2, 'more': {'c': 3}}, 'more')
    """
    try:
        if type(func) is not FunctionType or "__wrapped__" in vars(func) or "__signature__" in vars(func):
            signature = signature_of(func)
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return bound.arguments, _keywords_name(signature)
        # `inspect` would take a third of a hit. A function with the same parameters lets Python do the work.
        code, keywords = _collector(func.__code__)
        collect = FunctionType(code, {}, None, func.__defaults__)
        collect.__kwdefaults__ = func.__kwdefaults__
        return collect(*args, **kwargs), keywords
    except TypeError:  # The function will say what is wrong, unless a decorator has changed what it takes.
        return {"args": tuple(args), "kwargs": dict(kwargs)}, "kwargs"


@functools.lru_cache(maxsize=1024)
def _collector(code: CodeType) -> tuple[CodeType, str | None]:
    """Return code that takes what ``code`` takes and gives it back as a dict. Defaults can change, so it has none."""
    signature = inspect.signature(FunctionType(code, {}, closure=tuple(CellType() for _ in code.co_freevars)))
    items = ", ".join(f"{name!r}: {name}" for name in signature.parameters)
    collect = eval(f"lambda {str(signature)[1:-1]}: {{{items}}}")  # parameter names are identifiers
    return collect.__code__, _keywords_name(signature)


def _keywords_name(signature: inspect.Signature) -> str | None:
    return next((p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD), None)
