"""Say whether a call would hit, and what sets it apart from the nearest entry."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import attrs

from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, differing, key_prefix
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

    candidates = []
    if isinstance(key, CallKey) and "logic" in key.description:
        for entry in cache.descriptions(key_prefix(context.name)):
            if entry.get("name") == context.qualified_name and "logic" in entry:
                candidates.append((entry, tuple(_differences(entry, key.description))))
    if not candidates:
        return Why(hit=False, key=key, summary=f"there is no entry of {context.qualified_name} to compare with")
    nearest, differences = min(candidates, key=lambda pair: _distance(pair[0], key.description))
    summary = f"the nearest entry is {nearest['key']}"
    return Why(hit=False, key=key, nearest=nearest["key"], differences=differences, summary=summary)


def _distance(entry: Description, call: Description) -> tuple[bool, int, int, float]:
    """An entry with the same arguments is nearest, however much code has changed: that is the call that used to hit."""
    return (
        entry.get("function") != call["function"],
        len(differing(entry.get("arguments", {}), call["arguments"])),
        (entry["logic"] != call["logic"]) + len(differing(entry.get("parts", {}), call.get("parts", {}))),
        -entry["created"],
    )


def _differences(old: Description, new: Description) -> Iterator[str]:
    for name in differing(old.get("arguments", {}), new["arguments"]):
        before, after = (side.get("previews", {}).get(name, "(absent)") for side in (old, new))
        yield f"argument {name} differs" + (f": {before} -> {after}" if before != after else "")
    if old["logic"] == new["logic"]:
        return
    if old.get("version") != new.get("version"):
        yield f"version differs: {old.get('version')!r} -> {new.get('version')!r}"
        return
    old_parts, new_parts = old.get("parts", {}), new.get("parts", {})
    changed = differing(old_parts, new_parts)
    for name in changed:
        verb = "is newly used" if name not in old_parts else "has changed" if name in new_parts else "is no longer used"
        yield f"{name} {verb}"
    if not changed:
        yield f"{new['function']} is not the same as {old.get('function')} was"
