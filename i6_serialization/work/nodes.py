"""Stand-ins as the nodes that `explain` prints and that a `Change` holds."""

from __future__ import annotations

import re
from typing import Any

from i6_serialization.analysis.snapshot import SEQUENCES, Edge, Node, Role, escaped
from i6_serialization.work.levels import JOB_IN_PATH, Level, Part, Use, level_of, opened

_FOLDERS_BEFORE_A_JOB = re.compile(rf"(?<![\w./-])(?:[\w.+@-]*/)+(?={JOB_IN_PATH.pattern})")


class Nodes:
    """Makes nodes, each shared value once. They have no hashes, as only the classes could tell those.

    Args:
        use: Take only the hashed parts, or only the written ones; with ``None``, all.
        setups: Folders that mean the same, so that a setup can move. The way to a job's folder is dropped then too.
    """

    def __init__(self, use: Use | None, setups: tuple[str, ...] = ()) -> None:
        self._use = use
        folders = sorted({folder for folder in setups if len(folder) > 1}, key=len, reverse=True)
        self._setups = re.compile(f"(?:{'|'.join(map(re.escape, folders))})(?![\\w.-])") if folders else None
        self._known: dict[int, tuple[Any, Node]] = {}

    def node(self, value: Any) -> Node:
        """Return the node of a plain container or stand-in."""
        if id(value) not in self._known:
            self._known[id(value)] = value, Node("name", "<cycle>")
            self._known[id(value)] = value, self._made(value)
        return self._known[id(value)][1]

    def label(self, level: Level) -> str:
        """Return the label without what differs between checkouts."""
        label = level.label
        if self._setups and "/" in label:
            if "/output" in label:
                label = _FOLDERS_BEFORE_A_JOB.sub("", label)
            label = self._setups.sub("<setup>", label)
        return escaped(label)

    def _made(self, value: Any) -> Node:
        level = opened(value, self._use)[0] if self._use else level_of(value)
        edges = [self.edge(part) for part in level.parts]
        if level.kind == "wrapper" and len(edges) == 1:
            return edges[0].node
        if level.kind == "wrapper":
            edges = [edge._replace(step=step) for edge, step in zip(edges, (".hashed_as", ".value"), strict=True)]
        elif level.kind not in SEQUENCES:
            edges.sort(key=lambda edge: (edge.role is Role.UNHASHED, edge.step, edge.node.key))
        elif self._use:
            edges = [edge._replace(step=f"[{n}]") for n, edge in enumerate(edges)]
        kind = {"wrapper": "object", "definition": "object" if edges else "name"}.get(level.kind, level.kind)
        return Node(kind, self.label(level), edges=edges)

    def edge(self, part: Part) -> Edge:
        """Return the edge to a part."""
        return Edge(part.step, Role.HASHED if self._use else role_of(part.use), self.node(part.value))


def role_of(use: Use) -> Role:
    """Return what a part means to the hash."""
    if Use.HASHED not in use:
        return Role.UNHASHED
    return Role.UNSURE if Use.UNSURE in use else Role.HASHED
