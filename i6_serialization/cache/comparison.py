"""Compare a call with the entries of its function, for ``why`` and ``accept``."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator

from i6_serialization.cache.authorship import is_same_function
from i6_serialization.cache.binding import signature_of
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import CallKey, Description, differing, key_prefix
from i6_serialization.cache.identifier import FuncCallIdentifierBase
from i6_serialization.cache.keys import SPELLING, token_of
from i6_serialization.cache.remembered import Cells, argument_cells, column_name, value_text
from i6_serialization.cache.store import CacheBase
from i6_serialization.table import is_same

_MAX_LINES = 20  # for each argument
_UNLISTED = "perhaps in the code of a class, a model's weights, a file's content, a type, or the order of keys"


class Comparison:
    """One call, given by its described key, against any number of entries."""

    def __init__(self, context: FuncCallContext, key: CallKey, identifier: FuncCallIdentifierBase) -> None:
        self.context = context
        self.call = key.description
        self._cells = argument_cells(self.call)
        # An argument has other digests where the script is imported, or the module is a script.
        others = [other.description for other in identifier.other_keys(context, key) if isinstance(other, CallKey)]
        self._namings = [naming for naming in (self.call, *others) if "logic" in naming]

    def entries(self, cache: CacheBase) -> Iterator[Description]:
        """Yield the entries of all functions of this name, from any module."""
        for entry in cache.descriptions(key_prefix(self.context.name)):
            if entry.get("name") == self.context.qualified_name and entry.keys() >= {"logic", "arguments"}:
                yield entry

    def distance(self, entry: Description) -> tuple[bool, bool, int, int, int, float]:
        """Rank an entry. One with the same arguments is nearest, whatever its code: that call used to hit."""
        conflicts = self.conflicting_arguments(entry)
        old_cells = argument_cells(entry) if conflicts else {}
        changed_parts = differing(entry.get("parts", {}), self.call.get("parts", {}))
        return (
            not is_same_function(entry, self.call),
            not self.has_same_closure(entry),
            len(conflicts),
            sum(len(_differing_cells(old_cells.get(name, {}), self._cells.get(name, {}))) for name in conflicts),
            (not self.has_same_logic(entry)) + len(changed_parts),
            -entry["created"],
        )

    def has_same_logic(self, entry: Description) -> bool:
        """Tell whether the entry was computed by today's code."""
        return any(entry["logic"] == naming["logic"] for naming in self._namings)

    def has_same_closure(self, entry: Description) -> bool:
        """Tell whether the entry's function closed over the same values, of which one may have been renamed."""
        old, new = (side.get("closure", {}) for side in (entry, self.call))
        # Of two values with other names than before, nothing tells which is which.
        is_equal = sorted(old.values()) == sorted(new.values()) and len(old.items() - new.items()) <= 1
        return is_equal or self.has_same_logic(entry)

    def conflicting_arguments(self, entry: Description) -> list[str]:
        """Name the arguments that make the entry's call another call, and not this one before an edit."""
        return [name for name in self._differing_arguments(entry) if not self._follows_from_edit(name, entry)]

    def differences(self, entry: Description) -> Iterator[str]:
        """Yield a line for each value, helper and global in which the call differs from the entry."""
        yield from self.argument_differences(entry, self._differing_arguments(entry))
        if self.has_same_logic(entry):
            return
        if entry.get("version") != self.call.get("version"):
            yield f"version differs: {entry.get('version')!r} -> {self.call.get('version')!r}"
            return
        old_parts, new_parts = entry.get("parts", {}), self.call.get("parts", {})
        changed = differing(old_parts, new_parts)
        for name in changed:
            if name not in old_parts:
                yield f"{name} is newly used"
            elif name not in new_parts:
                yield f"{name} is no longer used"
            else:
                yield f"{name} has changed"
        if not changed:
            yield f"{self.call['function']} is not the same as {entry.get('function')} was"

    def argument_differences(self, entry: Description, names: list[str]) -> Iterator[str]:
        """Yield a line for each value that differs within the arguments of these names."""
        old_cells = argument_cells(entry)
        is_older = "values" not in entry  # then it may have no more than a short text of an argument
        for name in names:
            old, new = old_cells.get(name), self._cells.get(name)
            before, after = (side.get("previews", {}).get(name, "(absent)") for side in (entry, self.call))
            if self._has_same_owner(name, entry):
                yield f"the class of {name} has changed"
            elif old is None or new is None or (is_older and isinstance(old.get(column_name(name)), str)):
                yield f"argument {name} differs" + (f": {before} -> {after}" if before != after else "")
            elif _differing_cells(old, new):
                yield from _value_differences(name, old, new)
            elif before != after:
                yield f"argument {name} differs: {before} -> {after}"
            else:
                yield f"argument {name} differs, but not in a listed value: {_UNLISTED}"

    def _differing_arguments(self, entry: Description) -> list[str]:
        return min((differing(entry["arguments"], naming["arguments"]) for naming in self._namings), key=len)

    def _follows_from_edit(self, name: str, entry: Description) -> bool:
        if name not in self.call["arguments"]:
            return name == SPELLING or name in self.call.get("unhashed", ())
        if name not in entry["arguments"]:
            return name == SPELLING or (name in self._at_default and self._is_new_parameter(name, entry))
        return self._has_same_owner(name, entry)

    def _has_same_owner(self, name: str, entry: Description) -> bool:
        digest = self.call.get("owner", {}).get(name)
        return digest is not None and digest == entry.get("owner", {}).get(name)

    def _is_new_parameter(self, name: str, entry: Description) -> bool:
        """An entry also lacks the arguments that were unhashed then, and these may have had any value."""
        if any(left_out == name or left_out.endswith(f"[{name!r}]") for left_out in entry.get("unhashed", ())):
            return False
        own_part = self.context.qualified_name.replace(".<locals>", "")
        old, new = (side.get("parts", {}).get(own_part) for side in (entry, self.call))
        return old is None or old != new

    @functools.cached_property
    def _at_default(self) -> set[str]:
        names = set()
        for name, parameter in signature_of(self.context.function).parameters.items():
            default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
            if default is inspect.Parameter.empty or name not in self.call["arguments"]:
                continue
            if self.context.arguments.get(name) is default or _has_token(default, self.call["arguments"][name]):
                names.add(name)
        return names


def _has_token(value: object, token: str) -> bool:
    try:
        return token_of(value) == token
    except Exception:  # such as a default that is `Unhashed`
        return False


def _differing_cells(old: Cells, new: Cells) -> list[str]:
    return [name for name in {**new, **old} if name not in old or name not in new or not is_same(old[name], new[name])]


def _value_differences(argument: str, old: Cells, new: Cells) -> Iterator[str]:
    names = _differing_cells(old, new)
    for name in names[:_MAX_LINES]:
        place = f"argument {argument} differs" if name == column_name(argument) else name
        before, after = (value_text(cells[name]) if name in cells else "(absent)" for cells in (old, new))
        yield f"{place}: {before} -> {after}"
    if len(names) > _MAX_LINES:
        yield f"and {len(names) - _MAX_LINES} more values in {argument}"
