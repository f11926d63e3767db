"""Say whether a call would hit, and what sets it apart from the nearest entry."""

from __future__ import annotations

from typing import Any

import attrs

from i6_serialization.cache.comparison import Comparison
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey
from i6_serialization.cache.errors import CheckpointNotExist
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.cache.lookup import find_result
from i6_serialization.cache.store import CacheBase


@attrs.frozen(kw_only=True, repr=False)
class Why:
    """The answer of ``f.why(...)``. It is true if the call would hit, and prints as a few lines."""

    hit: bool
    summary: str
    key: Any = None
    nearest: str | None = None
    differences: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.hit

    def __repr__(self) -> str:
        return "\n  ".join([f"{'hit' if self.hit else 'miss'}: {self.summary}", *self.differences])


def explain_call(context: FuncCallContext, identifier: FuncCallIdentifierBase, cache: CacheBase) -> Why:
    """Look the call up, without running or saving anything."""
    try:
        key = identifier.describe(context, identifier.identify(context))
    except Exception as error:
        return Why(hit=False, summary=f"the call has no key: {error}")
    try:
        key, _ = find_result(context, key, identifier, cache)
    except CheckpointNotExist:
        pass
    except Exception as error:
        return Why(hit=False, key=key, summary=f"the entry cannot be loaded: {error}")
    else:
        return Why(hit=True, key=key, summary=f"the result is stored as {key}")

    if isinstance(key, CallKey) and "logic" in key.description:
        comparison = Comparison(context, key, identifier)
        if nearest := min(comparison.entries(cache), key=comparison.distance, default=None):
            differences = tuple(comparison.differences(nearest))
            summary = f"the nearest entry is {nearest['key']}"
            return Why(hit=False, key=key, nearest=nearest["key"], differences=differences, summary=summary)
    return Why(hit=False, key=key, summary=f"there is no entry of {context.qualified_name} to compare with")
