"""Turns values and job graphs into a `Snapshot`: without recursion, and each shared value once."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.beside_hash import with_held_configs, with_order
from i6_serialization.analysis.parts.imported import Folder, Need, NeedsFinder
from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.job_graph import graph_jobs
from i6_serialization.analysis.parts.jobs import job_level
from i6_serialization.analysis.parts.steps import Level, Part, users_value
from i6_serialization.analysis.snapshot import SEQUENCES, Edge, Entry, Node, Role, Snapshot, escaped
from i6_serialization.errors import LimitError
from i6_serialization.hashing.encode import MAX_DEPTH, shorten
from i6_serialization.values.contents import is_job
from i6_serialization.values.plain import LITERALS
from i6_serialization.watch.watcher import Imported, Watcher

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class _Frame(NamedTuple):
    part: Part
    is_hashed: bool
    level: Level
    rest: Iterator[Part]
    edges: list[Edge]
    needs: dict[Need, None]  # in the order of the config


class _Known(NamedTuple):
    value: Any
    node: Node
    needs: Collection[Need] = ()


class Capture:
    """Fills a snapshot. A ``portable`` one has no values at hand, is the same in any checkout, and watches code."""

    def __init__(self, *, portable: bool) -> None:
        self._watcher, self._finder = Watcher(), NeedsFinder()
        self._snapshot = Snapshot(definitions=self._watcher.definitions, paths=self._watcher.paths)
        self._updating_classes: set[str] = set()
        self._portable = portable
        self._places = _places() if portable else []
        self._nodes: dict[str, Node] = {}  # by key; for a literal, by text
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
        self._inspector = Inspector(with_places=True)
        self._known: dict[tuple[int, bool], _Known] = {}

    def add(self, name: str, value: Any) -> Node:
        """Add a value, and the jobs that it depends on."""
        self._inspector.encode(value)  # for its errors, which say where the fault is
        _, node, needs = self._at_once(value, True) or self._walk(value, self._level(value, True))
        self._snapshot.configs[name] = node
        self._watch(Entry(False, name), needs)
        self._add_new_jobs()
        return node

    def add_graph(self, graph: Any) -> None:
        """Add the jobs of a Sisyphus graph."""
        for job, names in graph_jobs(graph):
            self._snapshot.graph[self._reference(job).label] = names
            if job._sis_update_possible():
                self._updating_classes.add(type(job).__name__)
        # Each `await tk.async_run(...)` leaves a target of this name.
        waiting = len(sys.modules["sisyphus.loader"].config_manager._waiting_reader)
        self._snapshot.passed_waits = max(sum(target.name == "async_run" for target in graph.targets) - waiting, 0)
        self._snapshot.is_waiting = bool(waiting)
        self._add_new_jobs()

    def _add_new_jobs(self) -> None:
        while self._new_jobs:
            job_id, job = next(reversed(self._new_jobs.items()))
            level = with_held_configs(job_level(job, self._inspector), job, self._inspector.encode)
            _, self._snapshot.jobs[job_id], needs = self._walk(job, level)
            self._watch(Entry(True, job_id), needs)
            del self._new_jobs[job_id]

    def _watch(self, entry: Entry, needs: Collection[Need]) -> None:
        if imports := [need for need in needs if isinstance(need, Imported)]:
            folders = [need.path for need in needs if isinstance(need, Folder)]
            if key := self._watcher.record(imports, folders[::-1]):
                self._snapshot.code[entry] = key

    def _reference(self, job: Any) -> Node:
        job_id = escaped(job._sis_id())
        if job_id not in self._snapshot.jobs:
            self._new_jobs[job_id] = job
        return self._shared(Node("job", job_id), job)

    def _walk(self, root: Any, level: Level) -> _Known:
        frames = [_Frame(Part("", Role.HASHED, root), True, level, iter(level.parts), [], {})]
        while True:
            frame = frames[-1]
            for part in frame.rest:
                is_hashed = frame.is_hashed and part.role is Role.HASHED
                if not is_hashed:
                    part = part._replace(value=users_value(part.value))
                if known := self._at_once(part.value, is_hashed):
                    self._attach(frame, part, known)
                    continue
                if len(frames) > MAX_DEPTH:
                    raise LimitError(f"the value is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
                if not is_hashed:  # only here can a value hold itself
                    self._known[id(part.value), False] = _Known(part.value, Node("name", "<cycle>"))
                below = self._level(part.value, is_hashed)
                frames.append(_Frame(part, is_hashed, below, iter(below.parts), [], {}))
                break
            else:
                known = self._finished(frames.pop())
                if not frames:
                    return known
                self._attach(frames[-1], frame.part, known)

    def _level(self, value: Any, is_hashed: bool) -> Level:
        level = self._inspector.hashed_level(value) if is_hashed else self._inspector.unhashed_level(value)
        return with_order(level, value) if self._portable else level

    def _attach(self, frame: _Frame, part: Part, known: _Known) -> None:
        frame.edges.append(Edge(part.step, part.role, known.node))
        if known.needs:
            frame.needs.update(dict.fromkeys(known.needs))
        elif part.role is Role.WATCHED and type(part.value) is str and self._portable:
            frame.needs.update(dict.fromkeys(self._finder.imports_in(part.value)))

    def _at_once(self, value: Any, is_hashed: bool) -> _Known | None:
        """Return the node of a value that need not be taken apart."""
        if known := self._known.get((id(value), is_hashed)):
            return known
        if type(value) not in LITERALS:
            return _Known(job, self._reference(job)) if is_job(job := users_value(value)) else None
        try:
            text = repr(value) if is_hashed else self._without_noise(repr(value))
        except ValueError:  # more digits than Python writes
            return _Known(value, Node("name", hex(value)))
        if text not in self._nodes:
            self._nodes[text] = Node("literal", text)
        known = _Known(value, self._nodes[text])
        if len(text) > 100:
            self._known[id(value), is_hashed] = known
        return known

    def _finished(self, frame: _Frame) -> _Known:
        value, (kind, label, _), edges = frame.part.value, frame.level, frame.edges
        if kind not in SEQUENCES:
            edges.sort(key=lambda edge: (edge.role is not Role.HASHED, edge.step, edge.node.label, edge.node.key))
        digest = shorten(self._inspector.encode(value)) if frame.is_hashed else ""
        label = escaped(label if frame.is_hashed else self._without_noise(label)).replace("#", r"\x23").strip()
        node = self._shared(Node(kind, label or "?", digest, edges), users_value(value))
        if is_job(value):
            return _Known(value, node, frame.needs)
        needs = self._finder.completed(users_value(value), frame.needs) if self._portable else ()
        known = self._known[id(value), frame.is_hashed] = _Known(value, node, needs)
        return known

    def _shared(self, node: Node, value: Any) -> Node:
        if not self._portable:
            node.live = (value,)
        return self._nodes.setdefault(f"@{node.key}", node)

    def _without_noise(self, text: str) -> str:
        if "/" in text:
            for pattern, name in self._places:
                text = pattern.sub(name, text)
        return _ADDRESS.sub("", text)


def _places() -> list[tuple[re.Pattern[str], str]]:
    """Return the folders that differ between checkouts, inner ones first, and what stands for each."""
    named = {os.path.expanduser("~"): "~", sys.prefix: "<python>"}
    if file := getattr(sys.modules.get("sisyphus"), "__file__", None):  # recipes put its clone on a config's sys.path
        named[os.path.dirname(os.path.dirname(file))] = "<sisyphus>"
    named[os.getcwd()] = "<setup>"
    named |= {os.path.realpath(folder): name for folder, name in named.items()}
    # A text's own escapes, such as \n, may come just before a path.
    return [
        (re.compile(rf"(?:(?<![\w./-])|(?<=\\[nt])){re.escape(folder)}(?![\w.-])"), named[folder])
        for folder in sorted(named, key=len, reverse=True)
        if len(folder) > 1
    ]
