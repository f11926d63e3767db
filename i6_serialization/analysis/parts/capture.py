"""Turns values and job graphs into a `Snapshot`: without recursion, and each shared value once."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.jobs import graph_jobs, job_level
from i6_serialization.analysis.parts.steps import Level, Part, users_value
from i6_serialization.analysis.snapshot import SEQUENCES, Edge, Node, Role, Snapshot, escaped
from i6_serialization.errors import LimitError
from i6_serialization.hashing.encode import MAX_DEPTH, shorten
from i6_serialization.values.contents import is_job

_LITERALS = frozenset({str, int, float, bool, type(None)})
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


class _Frame(NamedTuple):
    part: Part
    is_hashed: bool
    level: Level
    rest: Iterator[Part]
    edges: list[Edge]


class Capture:
    """Fills a snapshot. A ``portable`` one has no values at hand, and is the same in any checkout."""

    def __init__(self, *, portable: bool) -> None:
        self.snapshot = Snapshot()
        self._portable = portable
        self._places = _places() if portable else []
        self._nodes: dict[str, Node] = {}  # by key; for a literal, by text
        self._new_jobs: dict[str, Any] = {}
        self.forget_values()

    def forget_values(self) -> None:
        """Allow for changes to the values that were added so far."""
        self._inspector = Inspector(with_places=not self._portable)
        self._known: dict[tuple[int, bool], tuple[Any, Node]] = {}

    def add(self, name: str, value: Any) -> Node:
        """Add a value, and the jobs that it depends on."""
        self._inspector.encode(value)  # for its errors, which say where the fault is
        node = self._at_once(value, True) or self._walk(value, self._inspector.hashed_level(value))
        self.snapshot.configs[name] = node
        self._add_new_jobs()
        return node

    def add_graph(self, graph: Any) -> None:
        """Add the jobs of a Sisyphus graph."""
        for job, names in graph_jobs(graph):
            self.snapshot.graph[self._reference(job).label] = names
        self._add_new_jobs()

    def _add_new_jobs(self) -> None:
        while self._new_jobs:
            job_id, job = next(reversed(self._new_jobs.items()))
            self.snapshot.jobs[job_id] = self._walk(job, job_level(job, self._inspector))
            del self._new_jobs[job_id]

    def _reference(self, job: Any) -> Node:
        job_id = escaped(job._sis_id())
        if job_id not in self.snapshot.jobs:
            self._new_jobs[job_id] = job
        return self._shared(Node("job", job_id), job)

    def _walk(self, root: Any, level: Level) -> Node:
        frames = [_Frame(Part("", Role.HASHED, root), True, level, iter(level.parts), [])]
        while True:
            frame = frames[-1]
            for part in frame.rest:
                is_hashed = frame.is_hashed and part.role is Role.HASHED
                if not is_hashed:
                    part = part._replace(value=users_value(part.value))
                if node := self._at_once(part.value, is_hashed):
                    frame.edges.append(Edge(part.step, part.role, node))
                    continue
                if len(frames) > MAX_DEPTH:
                    raise LimitError(f"the value is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
                if not is_hashed:  # only here can a value hold itself
                    self._known[id(part.value), False] = part.value, Node("name", "<cycle>")
                below = (self._inspector.hashed_level if is_hashed else self._inspector.unhashed_level)(part.value)
                frames.append(_Frame(part, is_hashed, below, iter(below.parts), []))
                break
            else:
                node = self._finished(frames.pop())
                if not frames:
                    return node
                frames[-1].edges.append(Edge(frame.part.step, frame.part.role, node))

    def _at_once(self, value: Any, is_hashed: bool) -> Node | None:
        """Return the node of a value that need not be taken apart."""
        if known := self._known.get((id(value), is_hashed)):
            return known[1]
        if type(value) not in _LITERALS:
            return self._reference(job) if is_job(job := users_value(value)) else None
        try:
            text = repr(value) if is_hashed else self._without_noise(repr(value))
        except ValueError:  # more digits than Python writes
            return Node("name", hex(value))
        if text not in self._nodes:
            self._nodes[text] = Node("literal", text)
        if len(text) > 100:
            self._known[id(value), is_hashed] = value, self._nodes[text]
        return self._nodes[text]

    def _finished(self, frame: _Frame) -> Node:
        value, (kind, label, _), edges = frame.part.value, frame.level, frame.edges
        if kind not in SEQUENCES:
            edges.sort(key=lambda edge: (edge.role is not Role.HASHED, edge.step, edge.node.label, edge.node.key))
        digest = shorten(self._inspector.encode(value)) if frame.is_hashed else ""
        label = escaped(label if frame.is_hashed else self._without_noise(label)).replace("#", r"\x23").strip()
        node = self._shared(Node(kind, label or "?", digest, edges), users_value(value))
        if not is_job(value):
            self._known[id(value), frame.is_hashed] = value, node
        return node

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
