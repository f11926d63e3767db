"""Why two values have different hashes."""

from __future__ import annotations

from typing import Any

from attrs import evolve, frozen

from i6_serialization.analysis.changes import Change, listed
from i6_serialization.analysis.comparison.nodes import Comparison
from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.snapshot import Snapshot
from i6_serialization.hashing.assign_view import Viewer
from i6_serialization.values.kind import kind_of


@frozen(kw_only=True, repr=False)
class Diff:
    """Two hashes, and the changes between their values; the hashed ones come first.

    Attributes:
        old_hash: The `short_hash` of the old value.
        new_hash: The `short_hash` of the new value.
        changes: A `Change` for each place that differs.
    """

    old_hash: str
    new_hash: str
    changes: list[Change]

    @property
    def same_hash(self) -> bool:
        """Whether the new value would reuse the old one's results."""
        return self.old_hash == self.new_hash

    def text(self, most: int | None = None) -> str:
        """Return the hashes and the changes, the hashed ones apart from the others.

        Args:
            most: How many changes to list of each kind, or ``None`` for all.
        """
        old, new = self._shown_hashes()
        head = f"same hash: {old}" if self.same_hash else f"other hash: {old} -> {new}"
        lines = [head, *listed([change for change in self.changes if change.hashed], most)]
        if unhashed := [change for change in self.changes if not change.hashed]:
            lines += ["not hashed:", *listed(unhashed, most)]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        """Return the diff as plain data."""
        changes = [change.as_json() for change in self.changes]
        old, new = self._shown_hashes()
        return {"same_hash": self.same_hash, "old_hash": old, "new_hash": new, "changes": changes}

    def __repr__(self) -> str:
        return self.text(most=50)

    def _shown_hashes(self) -> tuple[str, str]:
        return self.old_hash, self.new_hash


@frozen(kw_only=True, repr=False)
class JobDiff(Diff):
    """The changes between two jobs, headed by their ids."""

    job_ids: tuple[str, str]

    def _shown_hashes(self) -> tuple[str, str]:
        return self.job_ids


def diff(old: Any, new: Any) -> Diff:
    """Return the smallest changes from ``old`` to ``new``. If the hashes differ, at least one of them is hashed.

    Args:
        old: Any value that has a hash, such as a config or a job.
        new: The value to compare it with.

    Examples:
        >>> diff({"dims": [8, 16], "scale": 1}, {"dims": [4, 8, 16], "scale": 1.0}).changes
        [<Change ["dims"][0]: (absent) -> 4>, <Change ["scale"]: 1 -> 1.0>]
    """
    found = _diff(old, new)
    if found.same_hash or not (kind_of(type(old)).drift and kind_of(type(new)).drift):
        return found
    # In Sisyphus's hash, a library's bookkeeping would bury the values. It is listed where it is the only cause.
    by_values = _diff(*map(Viewer(None).view, (old, new)))
    return found if by_values.same_hash else evolve(found, changes=by_values.changes)


def _diff(old: Any, new: Any) -> Diff:
    first, second = Capture(portable=False), Capture(portable=False)
    first.add("old", old)
    second.add("new", new)
    return diff_of(first.snapshot, second.snapshot)


def diff_of(old: Snapshot, new: Snapshot) -> Diff:
    """Compare two snapshots of one value each."""
    (before,), (after,) = old.configs.values(), new.configs.values()
    changes = Comparison(old.jobs, new.jobs).changes(before, after)
    if before.kind == after.kind == "job":
        return JobDiff(old_hash=before.hash, new_hash=after.hash, changes=changes, job_ids=(before.label, after.label))
    return Diff(old_hash=before.hash, new_hash=after.hash, changes=changes)
