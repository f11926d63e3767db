"""``f.accept(...)``: let an entry from before a harmless edit serve as the result of a call."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from i6_serialization.cache.authorship import is_from_other_file, is_from_unknown_script, is_same_function
from i6_serialization.cache.comparison import Comparison
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, differing
from i6_serialization.cache.errors import AcceptWarning, CheckpointNotExist
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.cache.lookup import find_result, result_of
from i6_serialization.cache.store import CacheBase
from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.content import key_hash

_USER_FRAME = 3  # as a stacklevel: accept_call, f.accept, its caller


def accept_call(context: FuncCallContext, identifier: FuncCallIdentifierBase, cache: CacheBase) -> tuple[Any, Any]:
    """Store the result of the nearest entry under this call's key, and return both. The entry itself stays."""
    key = identifier.identify(context)
    with contextlib.suppress(CheckpointNotExist):
        return find_result(context, key, identifier, cache)
    key = identifier.describe(context, key)
    if not (isinstance(key, CallKey) and "logic" in key.description):
        raise _refusal(context, "its identifier does not say which arguments an entry was made from")
    if context.name == "<lambda>":
        raise _refusal(context, "a lambda has no name by which to find its earlier entries")

    comparison = Comparison(context, key, identifier)
    entries = [entry for entry in comparison.entries(cache) if "late_imports" not in entry]
    if not entries:
        raise _refusal(context, "there is no entry of it")
    entries.sort(key=comparison.distance)
    usable = [entry for entry in entries if _objection(entry, comparison) is None]
    if not usable:
        raise _refusal(context, f"the nearest entry, {entries[0]['key']}, {_objection(entries[0], comparison)}")
    nearest, *rivals = usable
    if doubt := _later_edits(nearest, entries, comparison, cache) or _other_result(nearest, rivals, context, cache):
        changes = "; ".join(comparison.differences(nearest))
        message = f"accepting {nearest['key']} ({changes}), but {doubt}. If that is not what you mean, call rerun()."
        warnings.warn(message, AcceptWarning, stacklevel=_USER_FRAME)

    result = result_of(nearest, context, cache)
    key.description["accepted_from"] = nearest["key"]
    if "seconds" in nearest:
        key.description["seconds"] = nearest["seconds"]
    if "side_effects" in nearest:
        key.description["side_effects"] = nearest["side_effects"]
    cache.save(key, result)
    return key, result


def _objection(entry: Description, comparison: Comparison) -> str | None:
    """Say what, other than an edit, sets the entry apart from the call."""
    call = comparison.call
    if is_from_unknown_script(entry):
        return "is from an earlier release, which did not note which script has written it"
    if is_from_other_file(entry, call):
        return f"is from another file, {entry['file']!r}"
    if not is_same_function(entry, call):
        return f"is from another function, {entry.get('function')!r}"
    if entry.get("has_namesake") or call.get("has_namesake"):
        return f"may be from another function, since the file defines or defined {call['name']} more than once"
    if conflicts := comparison.conflicting_arguments(entry):
        return "has other arguments:" + "".join(
            f"\n  {line}" for line in comparison.argument_differences(entry, conflicts)
        )
    if not comparison.has_same_closure(entry):
        names = differing(entry.get("closure", {}), call.get("closure", {}))
        return f"is from a function that was made with other values ({', '.join(names)})"
    if any(name.startswith("files of ") for name in differing(entry.get("parts", {}), call.get("parts", {}))):
        return "was computed from other files behind a ByContent"
    if new := set(call.get("skipped_imports", ())) - set(entry.get("skipped_imports", ())):
        return f"did not need {', '.join(sorted(new))}, which cannot be imported now and so is missing from the key"
    return None


def _later_edits(
    nearest: Description, entries: list[Description], comparison: Comparison, cache: CacheBase
) -> str | None:
    """The user vouches for the last edit alone. Refuse if one before it has changed results; say so if one may have."""
    context = comparison.context
    versions: dict[str, dict[frozenset[Any], Description]] = {}  # by logic, and then by arguments
    later = {}
    for entry in sorted(entries, key=lambda entry: entry["created"]):
        if is_same_function(entry, comparison.call) and comparison.has_same_closure(entry):
            versions.setdefault(entry["logic"], {})[_call_of(entry)] = entry
            if entry["created"] > nearest["created"] and not comparison.has_same_logic(entry):
                later[entry["logic"]] = entry
    later.pop(nearest["logic"], None)

    own = versions[nearest["logic"]]
    own_keys = {entry["key"] for entry in own.values()}
    unknown = []
    for logic, newest in later.items():
        pairs = [(own[call], entry) for call, entry in versions[logic].items() if call in own]
        for old, new in pairs:
            if not _have_same_result(old, new, context, cache):
                problem = f"an edit since the nearest entry has changed results: {old['key']} and {new['key']} differ"
                raise _refusal(context, problem)
        if not pairs and own_keys.isdisjoint(entry.get("accepted_from") for entry in versions[logic].values()):
            unknown.append(newest["key"])
    if unknown:
        return f"{unknown[0]} is from later code, so this accepts more than the last edit"
    return None


def _other_result(
    nearest: Description, rivals: list[Description], context: FuncCallContext, cache: CacheBase
) -> str | None:
    """The user may have gone back to an earlier version before the edit, and a hit leaves no trace of that."""
    for rival in rivals:
        if not _have_same_result(rival, nearest, context, cache):
            return f"{rival['key']} has another result for this call, from other code"
    return None


def _call_of(entry: Description) -> frozenset[tuple[str, str]]:
    return frozenset({**entry["arguments"], **entry.get("owner", {})}.items())


def _have_same_result(old: Description, new: Description, context: FuncCallContext, cache: CacheBase) -> bool:
    if new.get("accepted_from") == old["key"] and old["created"] < new["created"]:
        return True
    try:
        return key_hash(result_of(old, context, cache)) == key_hash(result_of(new, context, cache))
    except Exception:  # then nothing shows that they are the same
        return False


def _refusal(context: FuncCallContext, reason: str) -> ArgumentError:
    end = "\n" if "\n" in reason else ". "
    return ArgumentError(f"cannot accept this call of {context.full_name}: {reason}{end}Call it to compute the result.")
