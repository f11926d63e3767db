"""What became of each experiment or job between two snapshots. Each cause is named once."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from i6_serialization.analysis.changes import Change, listed
from i6_serialization.analysis.comparison.code import CodeEdits
from i6_serialization.analysis.comparison.matching import Matching, Pair
from i6_serialization.analysis.snapshot import Role, Snapshot, escaped, job_name

_Group = tuple[list[Pair], list[Change]]
_WARNING = "warning: same hash, other behaviour"


def counted(number: int, noun: str) -> str:
    """Return ``1 job`` or ``2 jobs``."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_lines(lines: list[str], most: int | None) -> list[str]:
    """Return at ``most`` so many lines, and then a count of the rest."""
    return [*lines[:most], f"... and {len(lines) - most:,} more"] if most and len(lines) > most else list(lines)


class Report:
    """Compares two snapshots. If the new one ``is_partial``, what it lacks has not vanished."""

    def __init__(self, old: Snapshot, new: Snapshot, *, is_partial: bool = False) -> None:
        self._old, self._new = old, new
        # An async config gets further where more results are at hand. Format 1 does not say how far it got.
        stops_earlier = new.is_waiting and (new.passed_waits < old.passed_waits or not old.watches_code)
        # A job that is not locked may be a locked one with a new id, and the very reason for the wait.
        self._may_lack_later_jobs = stops_earlier and not new.graph.keys() <= old.graph.keys()
        is_excused = stops_earlier and not self._may_lack_later_jobs
        is_partial = is_partial or is_excused
        matching = Matching(old, new, is_partial=is_partial)
        self._outcomes = dict(sorted(matching.outcomes.items()))
        own = [pair for pair in self._outcomes if (pair.old in old.graph if pair.is_job else pair.old == pair.new)]
        self.changed = [pair for pair in own if not self._outcomes[pair].is_same_hash]
        self.kept = [pair for pair in own if self._outcomes[pair].is_same_hash and self._is_in_new_graph(pair)]
        self.renamed = matching.renamed
        self.added = sorted(new.configs.keys() - old.configs.keys() - {name for _, name in self.renamed})
        self.vanished = [] if is_partial else sorted(old.configs.keys() - new.configs.keys() - {*dict(self.renamed)})
        accounted = {pair.old for pair in self.changed + self.kept if pair.is_job}
        successors = {pair.new for pair in self.changed + self.kept if pair.is_job}
        self.added += [_job_title(new, job_id) for job_id in sorted(new.graph.keys() - successors)]
        if not is_partial:
            self.vanished += [_job_title(old, job_id) for job_id in sorted(old.graph.keys() - accounted)]
        self.unreached = len(old.graph.keys() - accounted) if is_excused else 0
        self.has_new_hashes = bool(self.added)
        self.added += self._new_names()
        reused = [pair for pair, outcome in self._outcomes.items() if outcome.is_same_hash]
        self._code = CodeEdits(old, new, reused)

    def _new_names(self) -> Iterator[str]:
        """Yield the aliases and outputs that locked jobs have got since."""
        locked = {name for names in self._old.graph.values() for name in names}
        for pair in self.kept:
            names = self._new.graph[pair.new] if pair.is_job else ()
            yield from (f"{name} of {job_name(pair.new)}" for name in names if name not in locked)

    def _is_in_new_graph(self, pair: Pair) -> bool:
        return not pair.is_job or pair.new in self._new.graph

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
        """Return the lines on code and defaults that changed under the same hash."""
        lines = self._unhashed(_WARNING, lambda change: change.role is Role.WATCHED, most)
        groups = self._code.groups()
        for pairs, edits in groups[:most]:
            lines += self._names(_WARNING, [self._title(pair) for pair in pairs], most and 5)
            lines += [f"  {escaped(edit)}" for edit in first_lines(edits, most)]
        if most and len(groups) > most:
            lines.append(f"{_WARNING}: ... and {counted(sum(len(edits) for _, edits in groups[most:]), 'more edit')}")
        return lines

    def notes(self, most: int | None = None) -> list[str]:
        """Return what could not be compared. None of it is a failure."""
        notes = first_lines(self._new.notes, most)
        if not self._old.watches_code:
            notes.append("the lock file has format 1, which watches no code behind imports; `lock --add` starts that")
        if names := sorted(self._code.not_compared):
            some = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
            notes.append(f"code was not compared, as the lock file lacks it or it cannot be followed now: {some}")
        if self.unreached:
            notes.append(f"{counted(self.unreached, 'locked job')} may come after that wait, and went unchecked")
        if self._may_lack_later_jobs and not self.holds:
            notes.append("some jobs are not locked, so a locked one that comes after that wait counts as gone too")
        return notes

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
        code = [
            {"definition": edit.name, "file": edit.file, "what": edit.verb, "reused": [pair.new for pair in pairs]}
            for edit, pairs in sorted(self._code.affected.items())
        ]
        return {"same_hash": self.holds, "entries": entries, **lists, "code": code, "notes": self.notes()}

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
        before, after = self._old.configs[pair.old], self._new.configs[pair.new]
        if before.key == after.key or before.hash == after.hash:
            return f"{pair.new} {after.shown_hash}"
        return f"{pair.old} {before.shown_hash} -> {after.shown_hash}"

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
