"""What is hashed in a value and what is not, as a tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.snapshot import ENCODED, Edge, Node, Role, Snapshot, job_name, joined, summary

if TYPE_CHECKING:
    from rich.text import Text

_WIDTH = 80
_DEEPEST_INDENT = 40


class Row(NamedTuple):
    """One part of a value. It has a ``hash`` if it is ``hashed``, which is ``None`` where that cannot be known."""

    path: str
    depth: int
    hashed: bool | None
    hash: str | None
    text: str
    step: str


class Explanation:
    """The parts of a value with their hashes. ``str()`` gives the plain tree, and rich prints a coloured one.

    Args:
        root: The value, as `explain` has taken it apart.
        snapshot: The jobs that it refers to.
        is_saved: Whether it comes from a job's folder, where the job's class may leave an argument unsure.
    """

    def __init__(self, root: Node, snapshot: Snapshot, *, is_saved: bool = False) -> None:
        self._root, self._jobs = root, snapshot.jobs
        self._is_saved = is_saved

    @property
    def hash(self) -> str:
        """The `short_hash` of the whole. The rows have a job with the hash in its id instead."""
        return self._root.hash

    def rows(self, *, depth: int | None = None, most: int | None = None) -> Iterator[Row]:
        """Yield the parts from the top, to that ``depth`` and at ``most`` so many of each value.

        A value that was shown further up is not shown again. With ``most``, a short one takes one row.

        Args:
            depth: How many levels to open, or ``None`` for all.
            most: How many parts of each value to show, or ``None`` for all.
        """
        first_paths: dict[str, str] = {}
        pending: list[Row | tuple[str, int, Edge]] = [("", 0, Edge("", Role.HASHED, self._root))]
        while pending:
            if isinstance(item := pending.pop(), Row):
                yield item
                continue
            path, level, (step, role, node) = item
            label, edges = self._opened(node)
            short = summary(node, _WIDTH)
            if not edges or (most and level and _fits_a_row(node, short)):
                text, edges = short if most or node.kind != "literal" else node.label, []
            elif node.key in first_paths:
                text, edges = f"{label}, as at {first_paths[node.key]}", []
            elif depth is not None and level >= depth:
                text, edges = f"{label}, {len(edges):,} part{'s' * (len(edges) > 1)}", []
            else:
                text, first_paths[node.key] = label, path
            hashed = None if role is Role.UNSURE else role is Role.HASHED
            yield Row(path, level, hashed, node.shown_hash if hashed else None, text, step)
            if most and len(edges) > most + 1:
                unhashed = [edge for edge in edges[most:] if edge.role is not Role.HASHED][:most]
                if rest := len(edges) - most - len(unhashed):
                    pending.append(Row(path, level + 1, hashed, None, f"... and {rest:,} more", ""))
                edges = edges[:most] + unhashed
            for edge in reversed(edges):
                is_own = role is Role.HASHED or (self._is_saved and edge.role is Role.UNHASHED)
                inherited = edge.role if is_own else role
                pending.append((joined(path, edge.step), level + 1, edge._replace(role=inherited)))

    def job_ids(self) -> list[str]:
        """Return the ids of the jobs in the value, and of all jobs before them."""
        seen: dict[str, Node] = {}
        pending = [self._root]
        while pending:
            node = pending.pop()
            if node.key not in seen:
                seen[node.key] = node
                pending += [edge.node for edge in self._opened(node)[1]]
        return [node.label for node in seen.values() if node.kind == "job"]

    def _opened(self, node: Node) -> tuple[str, list[Edge]]:
        """Return a node's label and parts. Levels that the user does not see are merged into it."""
        label = job_name(node.label) if node.kind == "job" else node.label
        edges: list[Edge] = []
        for edge in (self._jobs.get(node.label, node) if node.kind == "job" else node).edges:
            if edge.role is Role.WATCHED and edge.node.kind == "dict" and not edge.node.edges:
                continue  # no option was edited after the job was made
            is_hidden = not edge.step and edge.role is Role.HASHED and edge.node.edges
            is_plain = edge.node.kind == edge.node.label or edge.node.label == ENCODED
            edges += edge.node.edges if is_hidden and is_plain else [edge]
        return label, edges

    def lines(self, *, depth: int | None = 12, most: int | None = 20) -> Iterator[tuple[str, str, str]]:
        """Yield each line as its hash column, its step and its value.

        Args:
            depth: How many levels to open, or ``None`` for all.
            most: How many parts of each value to show, or ``None`` for all.
        """
        for row in self.rows(depth=depth, most=most):
            column = row.hash or {True: "hashed" * bool(row.step), False: "not hashed", None: "perhaps"}[row.hashed]
            indent = "  " * min(row.depth, _DEEPEST_INDENT)
            yield f"{column:12}  ", indent + (f"{row.step}: " if row.step else ""), row.text

    def text(self, *, depth: int | None = 12, most: int | None = 20) -> str:
        """Return the plain tree.

        Args:
            depth: How many levels to open, or ``None`` for all.
            most: How many parts of each value to show, or ``None`` for all.
        """
        return "\n".join(map("".join, self.lines(depth=depth, most=most)))

    def coloured(self, *, depth: int | None = 12, most: int | None = 20) -> Text:
        """Return the tree for rich.

        Args:
            depth: How many levels to open, or ``None`` for all.
            most: How many parts of each value to show, or ``None`` for all.
        """
        from rich.text import Text

        text = Text(no_wrap=True)
        for column, step, value in self.lines(depth=depth, most=most):
            styles = ("yellow", "dim", "dim") if column.startswith("not hashed") else ("green", "cyan", "")
            text.append_tokens([("\n" * bool(text), ""), *zip((column, step, value), styles, strict=True)])
        return text

    def as_json(self, *, depth: int | None = None) -> dict[str, Any]:
        """Return the hash and all parts as plain data.

        Args:
            depth: How many levels to open, or ``None`` for all.
        """
        fields = ("path", "depth", "hashed", "hash", "text")
        parts = [{field: getattr(row, field) for field in fields} for row in self.rows(depth=depth)]
        return {"hash": self._root.shown_hash, "parts": parts}

    def __rich__(self) -> Text:
        return self.coloured()

    def __repr__(self) -> str:
        return self.text()


def _fits_a_row(node: Node, short: str) -> bool:
    is_flat = all(edge.role is Role.HASHED and edge.node.kind in ("literal", "name") for edge in node.edges)
    return is_flat and node.kind not in ("dict", "object", "job") and len(short) <= _WIDTH


def explain(obj: Any) -> Explanation:
    """Return the tree of what is hashed in ``obj`` and what is not. Its root has the `short_hash`.

    Args:
        obj: Any value that can be hashed, such as a config or a job.

    Examples:
        >>> from i6_serialization import Unhashed
        >>> print(explain({"dims": [8, 16], "workers": Unhashed(4)}))
        hZFjfgZHvnEF  dict
        diXEyldwy7sh    ["dims"]: [8, 16]
        not hashed      ["workers"]: 4
    """
    capture = Capture(portable=False)
    return Explanation(capture.add("value", obj), capture.snapshot)
