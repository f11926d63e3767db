"""Tell the user about calls that change what their key was made from. A stored result cannot repeat that."""

from __future__ import annotations

import os
import sys
import warnings
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, described
from i6_serialization.cache.errors import SideEffectWarning
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.values.origin import is_library, module_globals


def note_call(
    context: FuncCallContext, key: Any, identifier: FuncCallIdentifierBase, seconds: float, *, since: Any
) -> Any:
    """Add to the description of a call that has just returned how long it took and what it changed.

    ``since`` is the described key that the call had in this process before it ran. Return the key to store under.
    """
    if isinstance(key, CallKey):
        key.description["seconds"] = seconds
        if changed := identifier.side_effects(context, since):
            key.description["side_effects"] = changed
        skipped = key.description.get("skipped_imports", ())
        if late := [name for name in skipped if name in sys.modules and not is_library(module_globals(name))]:
            # The key lacks their code, so no later call may find this result.
            return described(key[:-32] + os.urandom(16).hex(), {**key.description, "late_imports": late})
    return key


def side_effects_of(key: Any) -> list[str]:
    """Return the names of the arguments and globals that the call with this key has changed."""
    return key.description.get("side_effects", []) if isinstance(key, CallKey) else []


def warn_of_side_effects(name: str, key: Any, *, stacklevel: int) -> None:
    """Warn if the call of the function ``name`` has changed anything, now or when its result was stored."""
    if isinstance(key, CallKey) and (late := key.description.get("late_imports")):
        warnings.warn(
            f"{name} imports {', '.join(late)}, which could not be imported before the call, so its result will not "
            "be found again. Extend sys.path, or set what else the import needs, outside of the function.",
            SideEffectWarning,
            stacklevel=stacklevel + 1,
        )
    elif changed := side_effects_of(key):
        warnings.warn(
            f"{name} changes {', '.join(changed)}, which a stored result does not do, so what follows may differ "
            "between runs. Work on a copy and return it, pass a seed in place of a generator, or keep a table of "
            "finished work with functools.cache.",
            SideEffectWarning,
            stacklevel=stacklevel + 1,
        )
