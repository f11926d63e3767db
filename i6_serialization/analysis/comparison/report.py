"""What became of each experiment or job between two snapshots. Each cause is named once."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from i6_serialization.analysis.changes import Change, listed
from i6_serialization.analysis.comparison.matching import Matching, Pair
from i6_serialization.analysis.snapshot import Role, Snapshot, escaped, job_name

_Group = tuple[list[Pair], list[Change]]


def counted(number: int, noun: str) -> str:
    """Return ``1 job`` or ``2 jobs``."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Report:
    """Compares two snapshots. If the new one ``is_partial``, what it lacks has not vanished."""

    def __init__(self, old: Snapshot, new: Snapshot, *, is_partial: bool = False) -> None:
        self._old, self._new = old, new
        matching = Matching(old, new, is_partial=is_partial)
        self._outcomes = dict(sorted(matching.outcomes.items()))
        own = [pair for pair in self._outcomes if not pair.is_job or pair.old in old.graph]
        self.changed = [pair for pair in own if not self._outcomes[pair].is_same_hash]
        self.kept = [pair for pair in own if self._outcomes[pair].is_same_hash and self._is_in_new_graph(pair)]
        self.added = sorted(new.configs.keys() - old.configs.keys())
        self.vanished = [] if is_partial else sorted(old.configs.keys() - new.configs.keys())
        self.renamed = self._take_renamed()
        accounted = {pair.old for pair in self.changed + self.kept if pair.is_job}
        successors = {pair.new for pair in self.changed + self.kept if pair.is_job}
        self.added += [_job_title(new, job_id) for job_id in sorted(new.graph.keys() - successors)]
        if not is_partial:
            self.vanished += [_job_title(old, job_id) for job_id in sorted(old.graph.keys() - accounted)]

    def _is_in_new_graph(self, pair: Pair) -> bool:
        return not pair.is_job or pair.new in self._new.graph

    def _take_renamed(self) -> list[tuple[str, str]]:
        """A hash that lives on under a new name has not vanished."""
        by_hash = collections.defaultdict(list)
        for name in reversed(self.added):
            by_hash[self._new.configs[name].hash].append(name)
        renamed = {name: by_hash[h].pop() for name in self.vanished if by_hash[h := self._old.configs[name].hash]}
        self.vanished = [name for name in self.vanished if name not in renamed]
        self.added = sorted({*self.added} - {*renamed.values()})
        return list(renamed.items())

    @property
    def holds(self) -> bool:
        """Whether every old hash is still there."""
        return not (self.changed or self.vanished)

    def counts(self) -> list[str]:
        """Return what has happened, as in ``2 changed``."""
        lists: dict[str, Sized]
        lists = {"changed": self.changed, "vanished": self.vanished, "renamed": self.renamed, "new": self.added}
        return [f"{len(items):,} {name}" for name, items in lists.items() if items]

    def text(self, *, most: int | None = 20, with_unhashed: bool = False) -> str:
        """Return the report, with at ``most`` so many items in each list."""
        sections: list[Iterable[str]] = [self._causes(most), self._names("vanished", self.vanished, most)]
        sections.append(self._names("renamed", [f"{old} -> {new}" for old, new in self.renamed], most))
        sections += [self._names("new", self.added, most), self.warnings(most)]
        if with_unhashed:
            sections.append(self._unhashed("same hash", lambda change: change.role is Role.UNHASHED, most))
        return "\n".join([*(line for section in sections for line in section), self._totals()])

    def warnings(self, most: int | None = 20) -> list[str]:
        """Return the lines on carried code and defaults that changed under the same hash."""
        return self._unhashed("warning: same hash, other behaviour", lambda change: change.role is Role.WATCHED, most)

    def as_json(self) -> dict[str, Any]:
        """Return the report as plain data."""
        entries = [
            {
                "old": pair.old,
                "new": pair.new,
                "same_hash": outcome.is_same_hash,
                "changes": [change.as_json() for change in outcome.changes],
                "follows": sorted({each.old for each in outcome.follows}),
            }
            for pair, outcome in self._outcomes.items()
            if outcome.changes or outcome.follows
        ]
        lists = {"vanished": self.vanished, "new": self.added, "renamed": dict(self.renamed)}
        return {"same_hash": self.holds, "entries": entries, **lists}

    def _groups(self, is_same_hash: bool, counts: Callable[[Change], bool]) -> list[_Group]:
        """Gather the entries that have the same changes."""
        groups: dict[Any, _Group] = {}
        for pair, outcome in self._outcomes.items():
            if outcome.is_same_hash == is_same_hash and (changes := list(filter(counts, outcome.changes))):
                key = tuple((c.path, c.before and c.before.key, c.after and c.after.key) for c in changes)
                groups.setdefault(key, ([], changes))[0].append(pair)
        return list(groups.values())

    def _causes(self, most: int | None) -> Iterator[str]:
        users = collections.defaultdict(list)
        for pair, outcome in self._outcomes.items():
            for followed in outcome.follows:
                users[followed].append(pair)
        groups = self._groups(False, lambda change: change.hashed)
        for pairs, changes in groups[:most]:
            yield from self._names("changed", [self._title(pair) for pair in pairs], most and 5)
            yield from listed(changes, most)
            if beside := [change for change in self._outcomes[pairs[0]].changes if not change.hashed]:
                # A job's own `hash` may build what it hashes from other arguments.
                yield from [
                    "  other arguments:" if pairs[0].is_job else "  not hashed:",
                    *listed(beside, most and 5, "    "),
                ]
            if followers := _reached(pairs, users) - {*pairs}:
                jobs = sum(pair.is_job for pair in followers)
                counts = [counted(n, noun) for n, noun in ((jobs, "job"), (len(followers) - jobs, "config")) if n]
                yield f"  {' and '.join(counts)} follow{'s' * (len(followers) == 1)} from this"
        if most and len(groups) > most:
            yield f"... and {counted(len(groups) - most, 'more cause')}"

    def _unhashed(self, heading: str, counts: Callable[[Change], bool], most: int | None) -> list[str]:
        groups = self._groups(True, counts)
        lines: list[str] = []
        for pairs, changes in groups[:most]:
            lines += [*self._names(heading, [self._title(pair) for pair in pairs], most and 5), *listed(changes, most)]
        return lines + ([f"{heading}: ... and {len(groups) - most:,} more"] if most and len(groups) > most else [])

    def _names(self, heading: str, names: list[str], most: int | None) -> Iterator[str]:
        yield from (f"{heading}: {escaped(name)}" for name in names[:most])
        if most and len(names) > most:
            yield f"{heading}: ... and {len(names) - most:,} more"

    def _title(self, pair: Pair) -> str:
        if pair.is_job:
            successor = job_name(pair.new).removeprefix(job_name(pair.old).partition(".")[0] + ".")
            return _job_title(self._old, pair.old, f" -> {successor}" * (pair.old != pair.new))
        old, new = self._old.configs[pair.old].hash, self._new.configs[pair.new].hash
        return f"{pair.old} {old}" + f" -> {new}" * (old != new)

    def _totals(self) -> str:
        kept = counted(len(self.kept), "job" if self._old.graph else "config")
        return ", ".join([f"{kept} unchanged", *self.counts()])


def _job_title(snapshot: Snapshot, job_id: str, suffix: str = "") -> str:
    return job_name(job_id) + suffix + "".join(f" ({name})" for name in snapshot.graph.get(job_id, [])[:1])


def _reached(starts: Iterable[Pair], users: dict[Pair, list[Pair]]) -> set[Pair]:
    reached, pending = set(), list(starts)
    while pending:
        for user in users.get(pending.pop(), ()):
            if user not in reached:
                reached.add(user)
                pending.append(user)
    return reached
