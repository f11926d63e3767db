"""Compares two records of an experiment's code. Code that was only moved or renamed is the same code."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from i6_serialization.watch.record import KEY_LENGTH, Definition, key_in, reached_from
from i6_serialization.watch.syntax import summary_of_text

_MOST_NAMES = 3


class Edit(NamedTuple):
    """What has become of one definition, as in ``lab.Model.forward`` and ``has changed``."""

    name: str
    file: str
    verb: str
    key: str  # in the new record, if the definition is there


class Findings(NamedTuple):
    """The edits, and the names of code that only one of the records could follow."""

    edits: list[Edit]
    not_compared: list[str]


def compare(old_key: str, old: Mapping[str, Definition], new_key: str, new: Mapping[str, Definition]) -> Findings:
    """Walk both records in step from an experiment's keys. A key is empty if the experiment had nothing to watch."""
    if not (old_key and new_key):
        imports = [new[key] for key in new[new_key].members] if new_key else []
        return Findings([], [each.name for each in imports if not each.file and any(map(key_in, each.uses))])
    if old_key == new_key:
        return Findings([], [])
    walk = _Walk(old, reached_from([new_key], new))
    walk.run(old_key, new_key)
    # Statements come and go with their module, which one side may have been unable to read.
    edits = walk.edits if walk.not_compared else walk.edits + walk.effects
    return Findings(sorted(set(edits)), sorted(walk.not_compared))


class _Walk:
    def __init__(self, old: Mapping[str, Definition], new: Mapping[str, Definition], *, is_probe: bool = False) -> None:
        self._old, self._new = old, new
        self._is_probe = is_probe  # which only asks whether there is any edit
        self._are_alike: dict[tuple[str, str], bool] = {}
        self.edits: list[Edit] = []
        self.effects: list[Edit] = []
        self.not_compared: set[str] = set()

    def run(self, old_key: str, new_key: str) -> None:
        seen, pending = set(), [(old_key, new_key)]
        while pending and not (self._is_probe and self.edits):
            pair = pending.pop()
            if pair[0] != pair[1] and pair not in seen:
                seen.add(pair)
                pending += self._step(*pair)

    @functools.cached_property
    def _new_names(self) -> set[str]:
        return {each.name for each in self._new.values() if each.file and not self._origin(each)}

    def _is_swap(self, pair: tuple[str, str]) -> bool:
        """Tell whether another definition is used in place of the old one, rather than the same by a new name."""
        before, after = self._old.get(pair[0]), self._new[pair[1]]
        if self._is_probe or before is None or _words(before.name)[-1] == _words(after.name)[-1]:
            return False
        if before.name in self._new_names:  # two variables may start alike, and be filled differently
            return True
        if pair not in self._are_alike:
            probe = _Walk(self._old, self._new, is_probe=True)
            probe.run(*pair)
            self._are_alike[pair] = not probe.edits
        return not self._are_alike[pair]

    def _step(self, old_key: str, new_key: str) -> list[tuple[str, str]]:
        """Compare two definitions themselves, and return the pairs to go on with."""
        before, after = self._old.get(old_key), self._new[new_key]
        if before is None:  # a merge has dropped it, and only its key tells that something differs
            imports = ", ".join(self._new[key].name for key in after.members if not self._new[key].file)
            self.edits.append(Edit(after.name or imports, after.file, "or what it uses has changed", new_key))
            return []
        old_origin, new_origin = self._origin(before), self._origin(after)
        if bool(old_origin) != bool(new_origin):
            return [(old_origin or old_key, new_origin or new_key)]
        old_used, new_used = ([key for key in map(key_in, each.uses) if key] for each in (before, after))
        if before.digest == after.digest and _outline(before) == _outline(after):
            pairs = list(zip(old_used, new_used, strict=True))
            if swaps := list(filter(self._is_swap, pairs)):
                names = f"{self._old[swaps[0][0]].name} -> {self._new[swaps[0][1]].name}"
                self.edits.append(Edit(after.name, after.file, f"has changed: {names}", new_key))
                pairs = [pair for pair in pairs if pair not in swaps] + self._by_name(*zip(*swaps, strict=True))
        else:
            pairs = self._by_name(old_used, new_used)
            if before.digest == after.digest and (lost := self._followed_once(before, after)):
                self.not_compared.update(lost)
            else:
                self.edits.append(Edit(after.name, after.file, _verb(before, after), new_key))
        return pairs + self._members(before, after)

    def _origin(self, definition: Definition) -> str:
        """Return the key of ``Net`` for ``Model = Net``."""
        is_alias = definition.digest == _alias_digest() and len(definition.uses) == 1
        return key_in(definition.uses[0]) if is_alias and _outline(definition) == ["@"] else ""

    def _followed_once(self, before: Definition, after: Definition) -> set[str]:
        """Return the names that end outside on one side, in a package that the other side has followed."""
        found = set()
        for one, other, record in ((before, after, self._new), (after, before, self._old)):
            packages = {record[key].name.partition(".")[0] for key in map(key_in, other.uses) if key in record}
            found |= {use for use in one.uses if use.partition(".")[0] in packages and use not in other.uses}
        return found

    def _members(self, before: Definition, after: Definition) -> list[tuple[str, str]]:
        pairs = self._by_name(before.members, after.members)
        gone = {*before.members} - {old for old, _ in pairs}
        come = {*after.members} - {new for _, new in pairs}
        old_imports = [key for key in gone if key in self._old and not self._old[key].file]
        new_imports = [key for key in come if not self._new[key].file]
        if len(old_imports) == len(new_imports) == 1:  # an import outside the hash has another name
            pairs.append((old_imports[0], new_imports[0]))
            come.remove(new_imports[0])
        if gone - self._old.keys():  # without their names, they cannot be told from those that were added
            self.edits += [Edit(*self._new[key][:2], "or what it uses has changed", key) for key in come]
            return pairs
        for old, new in () if after.file else itertools.product(sorted(gone), sorted(come)):
            if old in gone and new in come and self._old[old].digest == self._new[new].digest != "":
                pairs.append((old, new))  # the same statements, on something that has another name
                gone.remove(old)
                come.remove(new)
        edits = self.edits if after.file else self.effects
        edits += [Edit(*self._old[key][:2], "was removed", "") for key in gone if self._old[key].file]
        for key in come:
            added = self._new[key]
            if added.file:
                edits.append(Edit(added.name, added.file, "was added", key))
            elif any(map(key_in, added.uses)):
                self.not_compared.add(added.name)
        return pairs

    def _by_name(self, old_keys: Iterable[str], new_keys: Iterable[str]) -> list[tuple[str, str]]:
        """Pair equal keys, and then the definitions whose names end alike, the longest ending first."""
        old, new = dict.fromkeys(old_keys), dict.fromkeys(new_keys)
        pairs = [(key, key) for key in old if key in new]
        old_words = {key: _words(self._old[key].name) for key in old if key not in new and key in self._old}
        new_words = {key: _words(self._new[key].name) for key in new if key not in old}
        for length in range(max(map(len, old_words.values()), default=0), 0, -1):
            free: dict[tuple[str, ...], list[str]] = {}
            for key in reversed(new_words):
                free.setdefault(new_words[key][-length:], []).append(key)
            for key, words in list(old_words.items()):
                if alike := free.get(words[-length:]):
                    pairs.append((key, alike.pop()))
                    del old_words[key], new_words[pairs[-1][1]]
        return pairs


@functools.cache
def _alias_digest() -> str:
    summary = summary_of_text("name = other", "name")
    return summary.digest if summary else ""


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.split(r"\.| as ", name))


def _outline(definition: Definition) -> list[str]:
    """Return the uses without the keys in them."""
    return [f"@{use[1 + KEY_LENGTH :]}" if key_in(use) else use for use in definition.uses]


def _verb(before: Definition, after: Definition) -> str:
    if not after.file:
        return f"is imported in place of {before.name}" if before.name != after.name else "leads to other code"
    verb = "has changed" if before.name == after.name else f"differs from {before.name}, whose place it takes"
    gone, come = list(_library_names(before, after)), list(_library_names(after, before))
    if 0 < len(gone) <= _MOST_NAMES and 0 < len(come) <= _MOST_NAMES:
        return f"{verb}: {', '.join(gone)} -> {', '.join(come)}"
    return verb


def _library_names(definition: Definition, other: Definition) -> Iterator[str]:
    """Yield the libraries' names that ``definition`` uses and ``other`` does not."""
    shared = set(other.uses)
    return (use for use in dict.fromkeys(definition.uses) if not key_in(use) and use not in shared)
