"""Turns values and job graphs into a `Snapshot`: without recursion, and each shared value once."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.beside_hash import with_held_configs, with_order
from i6_serialization.analysis.parts.fingerprints import Fingerprint, Fingerprints
from i6_serialization.analysis.parts.imported import Folder, Need, NeedsFinder
from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.job_graph import graph_jobs
from i6_serialization.analysis.parts.jobs import guess_at, traced_job_level
from i6_serialization.analysis.parts.patterns import NO_PATTERN, Pattern, Patterns
from i6_serialization.analysis.parts.steps import Level, Part, users_value
from i6_serialization.analysis.snapshot import SEQUENCES, Edge, Entry, Node, Role, Snapshot, escaped
from i6_serialization.errors import LimitError
from i6_serialization.hashing.encode import MAX_DEPTH, shorten
from i6_serialization.values.plain import LITERALS
from i6_serialization.watch.watcher import Imported, Watcher

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_HASHED, _WATCHED = Role.HASHED, Role.WATCHED  # an enum's members are slow to get


class _Known(NamedTuple):
    node: Node
    needs: Collection[Need] = ()


class _Frame(NamedTuple):
    part: Part
    is_hashed: bool
    level: Level
    rest: Iterator[Part]
    edges: list[Edge]
    needs: dict[Need, None]  # in the order of the config


_CYCLE = _Known(Node("name", "<cycle>"))


class Capture:
    """Fills a snapshot. A ``portable`` one has no values at hand, is the same in any checkout, and watches code.

    A graph's jobs that are as in the ``locked`` snapshot get their nodes from there.
    """

    def __init__(self, *, portable: bool, locked: Snapshot | None = None) -> None:
        self._locked = locked or Snapshot()
        self._watcher, self._finder = Watcher(), NeedsFinder()
        self._snapshot = Snapshot(definitions=self._watcher.definitions, paths=self._watcher.paths)
        self._updating_classes: set[str] = set()
        self._portable = portable
        self._places = _places() if portable else []
        self._nodes: dict[str, Node] = {}  # by key
        self._literals: dict[tuple[type, Any, bool], _Known] = {}
        self._literal_edges: dict[tuple[str, int, bool, type, Any], Edge] = {}
        self._references: dict[str, _Known] = {}  # by job id
        self._noted_jobs: set[str] = set()
        self._new_jobs: dict[str, Any] = {}
        self.forget_values()

    @property
    def snapshot(self) -> Snapshot:
        """What was added so far."""
        self._snapshot.notes = self._watcher.notes()
        if classes := ", ".join(sorted(self._updating_classes)):
            self._snapshot.notes.append(f"the jobs that update() adds later are not covered, for jobs of {classes}")
        return self._snapshot

    def forget_values(self) -> None:
        """Allow for changes to the values that were added so far."""
        self._patterns = Patterns()
        self._by_pattern: dict[tuple[Pattern, bool], _Known] = {}
        self._release_values()

    def _release_values(self) -> None:
        """Free the memory that is of use only for the very objects that were seen, and not for their copies."""
        self._patterns.forget_values()
        self._inspector = Inspector(with_places=True, encoder=self._patterns)
        self._by_id: dict[tuple[int, bool], _Known] = {}  # `_patterns` keeps these values alive

    def add(self, name: str, value: Any) -> Node:
        """Add a value, and the jobs that it depends on."""
        self._inspector.encode(value)  # for its errors, which say where the fault is
        node, needs = self._at_once(value, True) or self._walk(value, self._level(value, True))
        self._snapshot.configs[name] = node
        self._watch(Entry(False, name), needs)
        self._add_new_jobs()
        return node

    def add_graph(self, graph: Any, progress: Callable[[list[Any]], Iterable[Any]] = iter) -> None:
        """Add the jobs of a Sisyphus graph. ``progress`` is given the list of them, and yields each."""
        if self._portable:
            self._patterns = Fingerprints(self._finder, self._without_noise)
            self._release_values()
        for job, names in progress(graph_jobs(graph)):
            self._snapshot.graph[self._note_job(job)] = names
            self._add_new_jobs()
            self._release_values()
            if job._sis_update_possible():
                self._updating_classes.add(type(job).__name__)
        # Each `await tk.async_run(...)` leaves a target of this name.
        waiting = len(sys.modules["sisyphus.loader"].config_manager._waiting_reader)
        self._snapshot.passed_waits = max(sum(target.name == "async_run" for target in graph.targets) - waiting, 0)
        self._snapshot.is_waiting = bool(waiting)

    def _add_new_jobs(self) -> None:
        while self._new_jobs:
            self._add_job(*self._new_jobs.popitem())

    def _add_job(self, job_id: str, job: Any) -> None:
        fingerprint = None
        if guess := guess_at(job):
            level = with_held_configs(guess.level, job, self._inspector.encode)
            if isinstance(self._patterns, Fingerprints):
                fingerprint = self._patterns.of_level(level)
            if fingerprint and self._add_locked(job_id, fingerprint):
                return
        if not (guess and guess.holds(self._inspector)):
            self._release_values()  # a second run of `hash` may change what the first has shown
            level = traced_job_level(job, Inspector(with_places=True))
            level, fingerprint = with_held_configs(level, job, self._inspector.encode), None
        node, needs = self._walk(job, level)
        self._snapshot.jobs[job_id] = node
        self._watch(Entry(True, job_id), needs)
        if fingerprint and fingerprint.covers(needs):
            self._snapshot.fingerprints[job_id] = fingerprint.sealed(node)

    def _add_locked(self, job_id: str, fingerprint: Fingerprint) -> bool:
        """Take over the job's locked node if its values are as they were. The code behind them is read anew."""
        node = self._locked.jobs.get(job_id)
        if node is None or self._locked.fingerprints.get(job_id) != fingerprint.sealed(node):
            return False
        self._watch(Entry(True, job_id), fingerprint.needs)
        self._snapshot.jobs[job_id] = node
        self._snapshot.fingerprints[job_id] = self._locked.fingerprints[job_id]
        for job in fingerprint.jobs:
            self._note_job(job)
        return True

    def _watch(self, entry: Entry, needs: Collection[Need]) -> None:
        if imports := [need for need in needs if isinstance(need, Imported)]:
            folders = [need.path for need in needs if isinstance(need, Folder)]
            if key := self._watcher.record(imports, folders[::-1]):
                self._snapshot.code[entry] = key

    def _note_job(self, job: Any) -> str:
        """Return the job's id, and see to it that the job is added."""
        job_id = escaped(job._sis_id())
        if job_id not in self._noted_jobs:
            self._noted_jobs.add(job_id)
            self._new_jobs[job_id] = job
        return job_id

    def _reference(self, job: Any) -> _Known:
        job_id = self._note_job(job)
        if job_id not in self._references:
            self._references[job_id] = _Known(self._shared(Node("job", job_id), job))
        return self._references[job_id]

    def _walk(self, root: Any, level: Level) -> _Known:
        frames = [_Frame(Part("", _HASHED, root), True, level, iter(level.parts), [], {})]
        while True:
            _, is_within_hash, _, rest, edges, needs = frames[-1]
            for step, role, value in rest:
                is_hashed = is_within_hash and role is _HASHED
                if not is_hashed:
                    value = users_value(value)
                if type(value) in LITERALS and role is not _WATCHED:
                    key = step, id(role), is_hashed, type(value), repr(value) if type(value) is float else value
                    if key not in self._literal_edges:
                        self._literal_edges[key] = Edge(step, role, self._literal(value, is_hashed).node)
                    edges.append(self._literal_edges[key])
                    continue
                known = self._at_once(value, is_hashed)
                if known is None:
                    frames.append(self._frame(Part(step, role, value), is_hashed, len(frames)))
                    break
                edges.append(Edge(step, role, known.node))
                if known.needs:
                    needs.update(dict.fromkeys(known.needs))
                elif role is _WATCHED and type(value) is str and self._portable:
                    needs.update(dict.fromkeys(self._finder.imports_in(value)))
            else:
                frame = frames.pop()
                known = self._finished(frame)
                if not frames:
                    return known
                frames[-1].edges.append(Edge(frame.part.step, frame.part.role, known.node))
                frames[-1].needs.update(dict.fromkeys(known.needs))

    def _frame(self, part: Part, is_hashed: bool, depth: int) -> _Frame:
        if depth > MAX_DEPTH:
            raise LimitError(f"the value is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
        if not is_hashed:  # only here can a value hold itself
            self._by_id[id(part.value), False] = _CYCLE
        level = self._level(part.value, is_hashed)
        return _Frame(part, is_hashed, level, iter(level.parts), [], {})

    def _level(self, value: Any, is_hashed: bool) -> Level:
        level = self._inspector.hashed_level(value) if is_hashed else self._inspector.unhashed_level(value)
        return with_order(level, value) if self._portable else level

    def _at_once(self, value: Any, is_hashed: bool) -> _Known | None:
        """Return the node of a value that need not be taken apart."""
        if type(value) in LITERALS:
            return self._literal(value, is_hashed)
        pattern = self._patterns.of(value)
        if pattern is NO_PATTERN:
            known = self._by_id.get((id(value), is_hashed))
        else:
            known = self._by_pattern.get((pattern, is_hashed))
        if known is None and _is_job_class((job := users_value(value)).__class__):
            return self._reference(job)
        return known

    def _literal(self, value: Any, is_hashed: bool) -> _Known:
        cls = type(value)
        key = cls, repr(value) if cls is float else value, is_hashed
        if key not in self._literals:
            try:
                node = Node("literal", repr(value) if is_hashed else self._without_noise(repr(value)))
            except ValueError:  # more digits than Python writes
                node = Node("name", hex(value))
            self._literals[key] = _Known(self._nodes.setdefault(node.key, node))
        return self._literals[key]

    def _finished(self, frame: _Frame) -> _Known:
        value, (kind, label, _), edges = frame.part.value, frame.level, frame.edges
        if len(edges) > 1 and kind not in SEQUENCES:
            edges.sort(key=_place)
        digest = shorten(self._inspector.encode(value)) if frame.is_hashed else ""
        label = escaped(label if frame.is_hashed else self._without_noise(label)).replace("#", r"\x23").strip()
        node = self._shared(Node(kind, label or "?", digest, edges), users_value(value))
        if _is_job_class(value.__class__):
            return _Known(node, frame.needs)
        known = _Known(node, self._finder.completed(users_value(value), frame.needs) if self._portable else ())
        pattern = self._patterns.of(value)
        if pattern is NO_PATTERN:
            self._by_id[id(value), frame.is_hashed] = known
        else:
            self._by_pattern[pattern, frame.is_hashed] = known
        return known

    def _shared(self, node: Node, value: Any) -> Node:
        if not self._portable:
            node.live = (value,)
        return self._nodes.setdefault(node.key, node)

    def _without_noise(self, text: str) -> str:
        for folder, pattern, name in self._places:
            if folder in text:
                text = pattern.sub(name, text)
        return _ADDRESS.sub("", text) if " at 0x" in text else text


@functools.lru_cache(maxsize=1024)  # a class is slow to say that it lacks an attribute
def _is_job_class(cls: type) -> bool:
    return hasattr(cls, "_sis_id") and hasattr(cls, "_sis_hash")


def _place(edge: Edge) -> tuple[bool, str, str, str]:
    step, role, node = edge
    return role is not _HASHED, step, node.label, node.key


def _places() -> list[tuple[str, re.Pattern[str], str]]:
    """Return the folders that differ between checkouts, inner ones first, and what stands for each."""
    named = {os.path.expanduser("~"): "~", sys.prefix: "<python>"}
    if file := getattr(sys.modules.get("sisyphus"), "__file__", None):  # recipes put its clone on a config's sys.path
        named[os.path.dirname(os.path.dirname(file))] = "<sisyphus>"
    named[os.getcwd()] = "<setup>"
    named |= {os.path.realpath(folder): name for folder, name in named.items()}
    # A text's own escapes, such as \n, may come just before a path.
    return [
        (folder, re.compile(rf"(?:(?<![\w./-])|(?<=\\[nt])){re.escape(folder)}(?![\w.-])"), named[folder])
        for folder in sorted(named, key=len, reverse=True)
        if len(folder) > 1
    ]
