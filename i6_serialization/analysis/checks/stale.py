"""A prolog or epilog that was replaced after its hash had been taken."""

from __future__ import annotations

import ast
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from i6_serialization.analysis.checks.known_classes import is_collection, is_serializer
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.hashing.protocol import NotHashed
from i6_serialization.returnn.code import flattened_source, leaves
from i6_serialization.values.markers import unwrapped

_PASTED = (str, type, types.FunctionType)


def stale_code(config: Any, place: Place, encode: Callable[[Any], bytes]) -> Iterator[Problem]:
    """Report code whose ``_hash`` attribute holds other code, or nothing, rather than a label of the user's."""
    for name in ("python_prolog", "python_epilog"):
        code, hashed = getattr(config, name), getattr(config, f"{name}_hash")
        if code is not hashed and _is_stale(code, hashed, encode):
            yield place.then(f".{name}").problem(
                "stale-hash",
                f"the hash does not follow this code, but {name}_hash, which is what the constructor was given. "
                f"Add code with config.update(ReturnnConfig({{}}, {name}=...)), or set {name}_hash too.",
            )


def _is_stale(code: Any, hashed: Any, encode: Callable[[Any], bytes]) -> bool:
    def words(part: Any) -> Sequence[str | bytes]:
        # `update` joins strings, and `hash_full_python_code` turns functions into strings.
        return flattened_source(part, "").split() if isinstance(part, _PASTED) else [encode(part)]

    counted = _counting(hashed)
    if not all(_is_code(unwrapped(part)) for part in counted):
        return False
    try:
        written, expected = ([word for part in parts for word in words(part)] for parts in (_counting(code), counted))
    except Exception:  # the written code has no hash, so it is not the hashed one
        return True
    return written != expected


def _counting(code: Any) -> list[Any]:
    """Return the parts that would enter a hash."""
    parts = []
    for _, part in leaves(code):
        if is_collection(part):
            parts += _counting(part.serializer_objects)
        elif isinstance(part, str):
            parts += [part] if part.strip() else []
        elif part is not None and getattr(part, "use_for_hash", True) and not isinstance(part, NotHashed):
            parts.append(part)
    return parts


def _is_code(part: Any) -> bool:
    if not isinstance(part, str):
        return is_serializer(part) or isinstance(part, _PASTED)
    try:
        statements = ast.parse(part).body
    except (SyntaxError, ValueError):
        return False
    return any(not isinstance(each, ast.Expr) or isinstance(each.value, ast.Call) for each in statements)
