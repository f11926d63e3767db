"""Finds the smallest changes between two nodes."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from i6_serialization.analysis.alignment import aligned
from i6_serialization.analysis.changes import Change
from i6_serialization.analysis.snapshot import SEQUENCES, SETS, Edge, Node, Role, joined
from i6_serialization.watch.syntax import is_same_code

_MOST_REPEATS = 1_000
_CODE_STEP = re.compile(r"\.(?:code|content|_func_code|source\[.*)")
_DEFINITION = re.compile(r"(?:@|class |def |async def ).*\n")


class _Difference(NamedTuple):
    step: str
    role: Role
    old: Node | None
    new: Node | None
    is_final: bool = False  # a change as it stands, rather than a place to look into
    remark: str = ""


class Comparison:
    """Compares nodes of two snapshots. Given their jobs, it goes on from a path into the job that makes it."""

    def __init__(self, old_jobs: Mapping[str, Node], new_jobs: Mapping[str, Node]) -> None:
        self._old_jobs, self._new_jobs = old_jobs, new_jobs
        self._levels: dict[tuple[str, str, Role], list[_Difference]] = {}

    def changes(self, old: Node, new: Node) -> list[Change]:
        """Return the changes, hashed ones first. One in a shared value is listed at each place, unless they abound."""
        found = self._walk(old, new, _MOST_REPEATS)
        return sorted(self._walk(old, new, None) or [] if found is None else found, key=lambda c: not c.hashed)

    def _walk(self, old: Node, new: Node, repeats: int | None) -> list[Change] | None:
        changes, seen = [], set()
        pending = [("", _Difference("", Role.HASHED, old, new))] if old.key != new.key else []
        while pending:
            path, (_, role, before, after, is_final, remark) = pending.pop()
            if is_final or before is None or after is None:
                changes.append(Change(path, role, before, after, remark))
                continue
            key = before.key, after.key, role
            if key in seen and (before.edges or before.kind == "job"):
                if repeats is None:
                    continue
                if (repeats := repeats - 1) < 0:
                    return None
            seen.add(key)
            if key not in self._levels:
                self._levels[key] = self._level(before, after, role)
            pending += [(joined(path, each.step), each) for each in reversed(self._levels[key])]
        return changes

    def _level(self, old: Node, new: Node, role: Role) -> list[_Difference]:
        """Return what differs one level down. Unless the hashes are equal, some of it has the given role."""
        if role is Role.HASHED and old.hash == new.hash:
            role = Role.UNHASHED
        whole = _Difference("", role, old, new, is_final=True)
        if old.kind == new.kind == "job" and old.label in self._old_jobs and new.label in self._new_jobs:
            first, second = self._old_jobs[old.label], self._new_jobs[new.label]
            is_same_class = first.label.rpartition("/")[2] == second.label.rpartition("/")[2]
            return [_Difference("", role, first, second)] if is_same_class and whole.role is Role.HASHED else [whole]
        if not _are_comparable(old, new):
            return [whole]
        found = [each for pair in _paired(old, new) for each in _of_edges(*pair, role)]
        if (old.kind, old.label) != (new.kind, new.label):
            labels = Node("name", old.label), Node("name", new.label)
            is_unhashed = old.kind == new.kind == "custom" and role is Role.HASHED
            if old.kind in ("object", "custom"):
                whole = _Difference("", Role.UNHASHED if is_unhashed else role, *labels, True, "the class")
            if {old.label, new.label} == {"PartialImport", "CallImport"} and role is not Role.UNSURE:
                whole = whole._replace(role=Role.WATCHED)
            found.insert(0, whole)
        if role in (Role.HASHED, Role.UNSURE) and not any(_moves_hash(each) for each in found):
            found.insert(0, _Difference("", role, old, new, is_final=True))
        return found


def _is_code(edge: Edge) -> bool:
    """Tell the text of pasted or carried code from a value that happens to be a string."""
    if edge.node.kind != "literal" or edge.node.label[0] not in "'\"":
        return False
    return bool(_CODE_STEP.fullmatch(edge.step) or _DEFINITION.match(edge.node.value))


def _moves_hash(difference: _Difference) -> bool:
    _, role, old, new, is_final, _ = difference
    if role is Role.HASHED:
        return is_final or old is None or new is None or old.hash != new.hash
    return role is Role.UNSURE


def _are_comparable(old: Node, new: Node) -> bool:
    if any(old.kind in family and new.kind in family for family in (SEQUENCES, SETS, ("dict",))):
        return True
    if not {old.kind, new.kind} <= {"object", "custom"}:
        return False
    first, second = ({edge.step for edge in node.edges if edge.role is not Role.UNHASHED} for node in (old, new))
    return old.label == new.label or first == second != set()


def _of_edges(old: Edge | None, new: Edge | None, outer: Role) -> Iterator[_Difference]:
    edges = [edge for edge in (old, new) if edge]
    roles = {edge.role for edge in edges}
    before, after = old and old.node, new and new.node
    if outer is Role.UNSURE:  # such a hash, as of `ByContent`, may also take in what a part's own hash leaves out
        role: Role = outer
    elif outer is not Role.HASHED:
        is_watched = outer is Role.WATCHED or (roles == {Role.WATCHED} and len(edges) == 2)
        # Arguments that gave a job's id and no longer do were changed after the job was made.
        is_watched |= [edge.role for edge in edges] == [Role.HASHED, Role.UNSURE]
        role = Role.WATCHED if is_watched else Role.UNHASHED
    elif Role.UNSURE in roles or Role.HASHED in roles:
        role = Role.UNSURE if Role.UNSURE in roles else outer
    else:
        role = Role.UNHASHED
    if old and new and len(roles) == 2 and role is Role.HASHED:
        remark = "now hashed" if new.role is Role.HASHED else "no longer hashed"
        yield _Difference(new.step, role, before, after, True, remark)
    elif not (old and new) or old.node.key != new.node.key:
        if role is Role.WATCHED and old and new and _is_code(old) and _is_code(new):
            role = Role.UNHASHED if is_same_code(old.node.value, new.node.value) else role
        yield _Difference(edges[-1].step, role, before, after)


def _paired(old: Node, new: Node) -> Iterator[tuple[Edge | None, Edge | None]]:
    if old.kind in SEQUENCES + SETS:
        for is_hashed in (True, False):
            first, second = ([e for e in node.edges if (e.role is Role.HASHED) == is_hashed] for node in (old, new))
            yield from (_paired_elements if old.kind in SEQUENCES else _paired_members)(first, second)
        return
    by_step: dict[str, tuple[list[Edge], list[Edge]]] = {}
    for side, node in enumerate((old, new)):
        for edge in node.edges:
            by_step.setdefault(edge.step, ([], []))[side].append(edge)
    for first, second in by_step.values():
        yield from itertools.zip_longest(first, second)


def _tokens(edges: Sequence[Edge]) -> list[str]:
    return [edge.node.hash or edge.node.key for edge in edges]


def _paired_elements(old: Sequence[Edge], new: Sequence[Edge]) -> Iterator[tuple[Edge | None, Edge | None]]:
    for i, j in aligned(_tokens(old), _tokens(new), lambda i, j: _likeness(old[i].node, new[j].node)):
        yield None if i is None else old[i], None if j is None else new[j]


def _paired_members(old: Sequence[Edge], new: Sequence[Edge]) -> Iterator[tuple[Edge | None, Edge | None]]:
    unpaired: dict[str, list[Edge]] = {}
    for token, edge in zip(_tokens(new), new, strict=True):
        unpaired.setdefault(token, []).append(edge)
    gone = []
    for token, edge in zip(_tokens(old), old, strict=True):
        if unpaired.get(token):
            yield edge, unpaired[token].pop()
        else:
            gone.append(edge)
    yield from _paired_elements(gone, [edge for edges in unpaired.values() for edge in edges])


def _likeness(old: Node, new: Node) -> float:
    first, second = ({(edge.step, edge.node.key) for edge in node.edges[:100]} for node in (old, new))
    return (old.kind == new.kind) + (old.label == new.label) + len(first & second) / (len(first | second) or 1)
