"""Compares keyword arguments with the signature of what gets them. Nothing is called."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from i6_serialization.analysis.checks.problems import Place, Problem, suggestion
from i6_serialization.source.annotations import lenient_signature

_BY_KEYWORD = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def argument_problems(
    callee: Any, keywords: Mapping[str, Place], place: Place, *, supplied: Collection[str] | None
) -> Iterator[Problem]:
    """Check a call. ``supplied`` are the keywords that its caller may add, or ``None`` if that could be any."""
    parameters = _parameters(callee)
    title = getattr(callee, "__qualname__", type(callee).__qualname__)
    if parameters is None:
        if keywords and callable(callee):
            yield place.unchecked(f"the arguments of {title} were not checked, as it has no signature.")
        return
    accepted = [parameter.name for parameter in parameters if parameter.kind in _BY_KEYWORD]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    further, mentioned = _behind_kwargs(callee) if takes_any else ([], set())
    unused = [name for name in (*accepted, *further) if name not in keywords]
    for keyword, where in keywords.items():
        if keyword in accepted or keyword in further or keyword in mentioned:
            continue
        if not takes_any:
            advice = suggestion(str(keyword), unused, f"it takes {', '.join(accepted) or 'none'}.")
            yield where.problem("unknown-argument", f"{title} takes no keyword argument {keyword!r}; {advice}")
        elif near := next((name for name in unused if is_slip(str(keyword), name)), None):
            yield where.problem(
                "likely-typo", f"{keyword!r} would vanish in the **kwargs of {title}; did you mean {near!r}?"
            )
    if supplied is None:
        return
    required = [p for p in parameters if p.default is p.empty and p.kind not in _VARIADIC]
    if missing := [p.name for p in required if p.name not in keywords and p.name not in supplied]:
        names = ", ".join(map(repr, missing))
        yield place.problem("missing-argument", f"{title} requires {names}; add that to the arguments.")


def _parameters(callee: Any) -> list[inspect.Parameter] | None:
    try:
        own = lenient_signature(callee, follow_wrapped=False) if inspect.isfunction(callee) else None
        # A wrapper with parameters of its own may fill in, or take away, those of what it wraps.
        is_plain_wrapper = own is None or all(parameter.kind in _VARIADIC for parameter in own.parameters.values())
        return list((lenient_signature(callee) if is_plain_wrapper or not own else own).parameters.values())
    except (TypeError, ValueError):  # not callable, or written in C
        return None


def _behind_kwargs(callee: Any) -> tuple[list[str], set[str]]:
    """Return the parameters of base classes, and the words that the code might look up in its ``**kwargs``."""
    functions = [vars(base).get("__init__") for base in callee.__mro__] if isinstance(callee, type) else [callee]
    further: list[str] = []
    mentioned: set[str] = set()
    for function in filter(inspect.isfunction, functions):
        parameters = _parameters(function) or []
        further += [p.name for p in parameters if p.kind in _BY_KEYWORD and p.name != "self"]
        constants = getattr(inspect.unwrap(function), "__code__", function.__code__).co_consts
        for constant in constants:
            mentioned.update(c for c in (constant if type(constant) is tuple else [constant]) if type(c) is str)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return further, mentioned


def is_slip(typed: str, meant: str) -> bool:
    """Tell whether two names differ only by case, underscores, one letter, or two swapped ones."""
    typed, meant = (name.replace("_", "").lower() for name in (typed, meant))
    if typed == meant:
        return True
    start = _common_start(typed, meant)
    end = _common_start(typed[start:][::-1], meant[start:][::-1])
    one, other = typed[start : len(typed) - end], meant[start : len(meant) - end]
    # `dropout2` is another thing than `dropout`, and `q_dim` than `k_dim`.
    if re.search(r"\d", one + other) or len(meant) < 4 or (start == 0 and len(one) == len(other) == 1):
        return False
    return max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])


def _common_start(one: str, other: str) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
