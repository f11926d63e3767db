"""Find and store the result of a call, under whichever of its keys has an entry."""

from __future__ import annotations

import contextlib
from typing import Any

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, described
from i6_serialization.cache.errors import CheckpointNotExist
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.cache.store import CacheBase


def find_result(
    context: FuncCallContext, key: Any, identifier: FuncCallIdentifierBase, cache: CacheBase
) -> tuple[Any, Any]:
    """Return the key that has an entry, and the result there; or raise ``CheckpointNotExist``."""
    try:
        return key, cache.retrieve(key)
    except CheckpointNotExist:
        for other in identifier.other_keys(context, key):
            with contextlib.suppress(CheckpointNotExist):
                return other, cache.retrieve(other)
        raise


def other_entries(
    context: FuncCallContext, key: Any, identifier: FuncCallIdentifierBase, cache: CacheBase
) -> list[Any]:
    """Return the call's other keys that have an entry, which a rerun must replace too."""
    found = []
    for other in identifier.other_keys(context, key):
        with contextlib.suppress(Exception):  # an entry that cannot be loaded is never a hit
            cache.retrieve(other)
            found.append(other)
    return found


def save_result(key: Any, others: list[Any], result: Any, cache: CacheBase) -> None:
    """Store ``result`` under ``key``, and with the same description under the keys in ``others``."""
    cache.save(key, result)
    for other in others:
        cache.save(described(other, key.description) if isinstance(key, CallKey) else other, result)
