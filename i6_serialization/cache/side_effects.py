"""Tell the user about calls that change what their key was made from. A stored result cannot repeat that."""

from __future__ import annotations

import warnings
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey
from i6_serialization.cache.errors import SideEffectWarning
from i6_serialization.cache.identifier import FuncCallIdentifierBase


def note_call(
    context: FuncCallContext, key: Any, identifier: FuncCallIdentifierBase, seconds: float, *, since: Any
) -> None:
    """Add to the description of a call that has just returned how long it took and what it changed.

    ``since`` is the described key that the call had in this process before it ran.
    """
    if isinstance(key, CallKey):
        key.description["seconds"] = seconds
        if changed := identifier.side_effects(context, since):
            key.description["side_effects"] = changed


def side_effects_of(key: Any) -> list[str]:
    """Return the names of the arguments and globals that the call with this key has changed."""
    return key.description.get("side_effects", []) if isinstance(key, CallKey) else []


def warn_of_side_effects(name: str, key: Any, *, stacklevel: int) -> None:
    """Warn if the call of the function ``name`` has changed anything, now or when its result was stored."""
    if changed := side_effects_of(key):
        warnings.warn(
            f"{name} changes {', '.join(changed)}, which a stored result does not do, so what follows may differ "
            "between runs. Work on a copy and return it, pass a seed in place of a generator, or keep a table of "
            "finished work with functools.cache.",
            SideEffectWarning,
            stacklevel=stacklevel + 1,
        )
