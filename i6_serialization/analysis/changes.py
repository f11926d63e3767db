"""One difference between two values, and how it reads."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from i6_serialization.analysis.alignment import common_start
from i6_serialization.analysis.snapshot import Node, Role, clipped, escaped, summary

_WIDTH = 100
_MOST_LINES = 12


class _Absent:
    def __repr__(self) -> str:
        return "(absent)"


ABSENT = _Absent()
"""The ``old`` of an entry that was added, and the ``new`` of one that was removed."""


@frozen(eq=False, repr=False)
class Change:
    """What differs at ``path``. ``str()`` gives ``path: old -> new``.

    Attributes:
        path: The way to the value, such as ``config["optimizer"]``.
        role: What the value means to the hash; `hashed` tells it as a truth value.
        before: The old part, if there is one. `old` gives its value.
        after: The new part, if there is one. `new` gives its value.
        remark: Words that explain the change, or an empty string.
    """

    path: str
    role: Role
    before: Node | None
    after: Node | None
    remark: str = ""

    @property
    def old(self) -> Any:
        """The value before, or `ABSENT`."""
        return self.before.value if self.before else ABSENT

    @property
    def new(self) -> Any:
        """The value after, or `ABSENT`."""
        return self.after.value if self.after else ABSENT

    @property
    def hashed(self) -> bool:
        """Whether this is a cause of the other hash."""
        return self.role in (Role.HASHED, Role.UNSURE)

    def shown_values(self) -> tuple[str, str]:
        """Return the old and the new value as short texts that show where they differ."""
        return _told_apart(self.before, self.after)

    def __str__(self) -> str:
        remarks = [self.remark] if self.remark else []
        if self.role is Role.UNSURE:
            remarks.append("perhaps not hashed")
        place, remark = f"{self.path}:" if self.path else "", f" ({'; '.join(remarks)})" if remarks else ""
        if lines := _changed_lines(self.before, self.after):
            return "\n  ".join([f"{place or 'text:'}{remark}", *lines])
        return f"{place} {' -> '.join(self.shown_values())}{remark}".lstrip()

    def __repr__(self) -> str:
        return f"<Change {self}>"

    def as_json(self) -> dict[str, Any]:
        """Return the change as plain data, with the values as text."""
        old, new = (
            node and (node.label if node.kind == "literal" else summary(node)) for node in (self.before, self.after)
        )
        return {"path": self.path, "old": old, "new": new, "hashed": self.hashed}


def listed(changes: Sequence[Change], most: int | None, indent: str = "  ") -> list[str]:
    """Return the lines for the first changes, and a count of the rest."""
    lines = [indent + line for change in changes[:most] for line in str(change).split("\n")]
    return lines + ([f"{indent}... and {len(changes) - most:,} more"] if most and len(changes) > most else [])


def _is_text(node: Node | None) -> bool:
    return node is not None and node.kind == "literal" and node.label[0] in "'\""


def _changed_lines(before: Node | None, after: Node | None) -> list[str]:
    """Return the lines in which two texts of several lines differ."""
    if not (before and after and _is_text(before) and _is_text(after)):
        return []
    old, new = before.value.split("\n"), after.value.split("\n")
    if min(len(old), len(new)) < 2 or max(len(old), len(new)) < 3:
        return []
    start = common_start(old, new)
    window = slice(start, start + 300)  # difflib is quadratic
    delta = itertools.islice(difflib.unified_diff(old[window], new[window], n=0, lineterm=""), 2, None)
    lines = [clipped(f"{line[0]} {escaped(line[1:])}", 160) for line in delta if line[0] != "@"]
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], "..."]


def _told_apart(before: Node | None, after: Node | None) -> tuple[str, str]:
    old, new = (summary(node, _WIDTH) if node else repr(ABSENT) for node in (before, after))
    if not (before and after) or before.key == after.key:
        return old, new
    if not (before.edges or after.edges) and max(len(before.label), len(after.label)) > _WIDTH:
        start = max(common_start(before.label, after.label) - 30, 0)
        old, new = (
            "..." * bool(start) + node.label[start : start + _WIDTH] + "..." * (len(node.label) > start + _WIDTH)
            for node in (before, after)
        )
    if old == new and before.hash and after.hash:
        return f"{old} #{before.hash}", f"{new} #{after.hash}"
    return old, new
