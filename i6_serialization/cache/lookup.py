"""Find and store the result of a call, under whichever of its keys has an entry."""

from __future__ import annotations

import contextlib
from typing import Any, cast

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, described
from i6_serialization.cache.errors import CheckpointNotExist
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.cache.store import CacheBase, PickleFileCache, read_entry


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


def result_of(entry: Description, context: FuncCallContext, cache: CacheBase) -> Any:
    """Return the result in an entry of the context's function. That does not count as a use of the entry."""
    key = described(entry["key"], {"module": context.module})
    if type(cache).retrieve is PickleFileCache.retrieve:
        return read_entry(cast(PickleFileCache, cache).path(key), key)[0]
    return cache.retrieve(key)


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
