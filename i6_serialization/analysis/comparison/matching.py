"""Pairs the entries of two snapshots, also jobs whose ids have changed, and tells causes from what follows."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from i6_serialization.analysis.changes import Change
from i6_serialization.analysis.comparison.nodes import Comparison
from i6_serialization.analysis.snapshot import Node, Role, Snapshot, job_name

_MOST_CANDIDATES = 10


class Pair(NamedTuple):
    """A config's old and new name, or a job's old and new id."""

    is_job: bool
    old: str
    new: str


class Outcome(NamedTuple):
    """How an entry differs."""

    is_same_hash: bool
    changes: list[Change]  # without those that only pass on another job's new id
    follows: list[Pair]


class Matching:
    """Jobs are paired by id, by alias or output name, by their place among a paired job's inputs, or by likeness."""

    def __init__(self, old: Snapshot, new: Snapshot, *, is_partial: bool) -> None:
        self._old, self._new = old, new
        self._comparison = Comparison({}, {})
        self._ids = {job_name(job_id): job_id for job_id in (*old.jobs, *new.jobs)}
        self.outcomes: dict[Pair, Outcome] = {}
        self._old_paired: set[str] = set()
        self._new_paired: set[str] = set()
        for name in new.configs.keys() & old.configs.keys():
            self._add(Pair(False, name, name))
        self.renamed = [] if is_partial else list(self._renamed())
        for names in self.renamed:
            self._add(Pair(False, *names))
        for job_id in new.jobs.keys() & old.jobs.keys():
            self._add(Pair(True, job_id, job_id))
        for pair in self._by_name():
            self._add(pair)
        if not is_partial:
            self._add_by_likeness()

    def _renamed(self) -> Iterator[tuple[str, str]]:
        """A hash that lives on under a new name has not vanished."""
        old, new = self._old.configs, self._new.configs
        by_hash = collections.defaultdict(list)
        for name in sorted(new.keys() - old.keys(), reverse=True):
            by_hash[new[name].hash].append(name)
        for name in sorted(old.keys() - new.keys()):
            if alike := by_hash[old[name].hash]:
                yield name, alike.pop()

    def _add(self, first: Pair) -> None:
        pending = [first]
        while pending:
            pair = pending.pop()
            if pair in self.outcomes:
                continue
            if pair.is_job:
                self._old_paired.add(pair.old)
                self._new_paired.add(pair.new)
            self.outcomes[pair] = self._outcome(pair)
            pending += self.outcomes[pair].follows

    def _outcome(self, pair: Pair) -> Outcome:
        old, new = (self._old.jobs, self._new.jobs) if pair.is_job else (self._old.configs, self._new.configs)
        before, after = old[pair.old], new[pair.new]
        if before.key == after.key:
            return Outcome(True, [], [])
        changes, follows = [], []
        for change in self._comparison.changes(before, after):
            inputs = self._inputs(change)
            if not inputs or not all(map(self._is_successor, inputs)):
                changes.append(change)
            elif change.hashed:
                follows += inputs
            elif change.role is Role.WATCHED and before.hash == after.hash:
                changes.append(change)  # the input is made anew, and the old result would be reused all the same
        return Outcome(before.hash == after.hash, changes, follows)

    def _inputs(self, change: Change) -> list[Pair]:
        """Return the jobs whose ids are all that changed; a path may also have been formatted into a string."""
        before, after = change.before, change.after
        if not (before and after) or before.kind != after.kind:
            return []
        if before.kind == "job":
            return [Pair(True, before.label, after.label)]
        old, new = before.label.split("/"), after.label.split("/")
        if before.kind != "literal" or len(old) != len(new):
            return []
        names = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
        return [Pair(True, self._ids.get(a, ""), self._ids.get(b, "")) for a, b in names]

    def _is_successor(self, pair: Pair) -> bool:
        """Tell a job that has a new id from another job that has taken its place."""
        _, old, new = pair
        if old not in self._old.jobs or new not in self._new.jobs or (old in self._new.jobs and new in self._old.jobs):
            return False
        return _class_name(old) == _class_name(new)

    def _by_name(self) -> Iterator[Pair]:
        holders: dict[str, tuple[set[str], set[str]]] = collections.defaultdict(lambda: (set(), set()))
        for side, snapshot in enumerate((self._old, self._new)):
            for job_id, names in snapshot.graph.items():
                for name in names:
                    holders[name][side].add(job_id)
        for old, new in holders.values():
            if len(old - new) == len(new - old) == 1:
                yield Pair(True, *(old - new), *(new - old))

    def _add_by_likeness(self) -> None:
        """Pair what is left, as when an alias holds the very value that changed."""
        having: dict[tuple[str, ...], collections.deque[str]] = collections.defaultdict(collections.deque)
        for job_id in sorted(self._new.graph.keys() - self._new_paired):
            for trait in _traits(job_id, self._new.jobs[job_id]):
                having[trait].append(job_id)
        for job_id in sorted(self._old.graph.keys() - self._old_paired):
            if job_id in self._old_paired:
                continue
            job = self._old.jobs[job_id]
            rarest_first = sorted((having[trait] for trait in _traits(job_id, job)), key=len)
            free = itertools.chain.from_iterable(map(self._unpaired, rarest_first))
            near = [Pair(True, job_id, other) for other in dict.fromkeys(itertools.islice(free, _MOST_CANDIDATES))]
            if near:
                (changes, _), best = min((self._distance(pair), pair) for pair in near)
                if changes <= max(1, len(job.edges) // 2):
                    self._add(best)

    def _unpaired(self, job_ids: collections.deque[str]) -> list[str]:
        """Return the first few that are still free, and drop the others on the way."""
        free: list[str] = []
        while job_ids and len(free) < _MOST_CANDIDATES:
            if (job_id := job_ids.popleft()) not in self._new_paired:
                free.append(job_id)
        job_ids.extendleft(reversed(free))
        return free

    def _distance(self, pair: Pair) -> tuple[int, int]:
        _, changes, follows = self._outcome(pair)
        return sum(change.hashed for change in changes), sum(each not in self.outcomes for each in follows)


def _traits(job_id: str, job: Node) -> list[tuple[str, ...]]:
    """Return what a like job would have too: each argument, and at least the class."""
    name = _class_name(job_id)
    return [*((name, edge.step, edge.node.key) for edge in job.edges), (name,)]


def _class_name(job_id: str) -> str:
    return job_name(job_id).partition(".")[0]
