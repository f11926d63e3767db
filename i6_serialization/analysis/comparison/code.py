"""Which experiments keep their hash although the code behind their imports was edited."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable

from i6_serialization.analysis.comparison.matching import Pair
from i6_serialization.analysis.snapshot import Entry, Snapshot, job_name
from i6_serialization.watch.edits import Edit, Findings, compare


class CodeEdits:
    """Compares the watched code of the ``pairs``, which are the entries that keep their hash."""

    def __init__(self, old: Snapshot, new: Snapshot, pairs: Iterable[Pair]) -> None:
        self.affected: dict[Edit, list[Pair]] = {}  # each edit once, with the path of its file on this machine
        self.not_compared: set[str] = set()

        @functools.cache
        def findings(old_key: str, new_key: str) -> Findings:
            edits, not_compared = compare(old_key, old.definitions, new_key, new.definitions)
            placed = (edit._replace(file=_shown(new.paths.get(edit.key)) or edit.file, key="") for edit in edits)
            return Findings(list(dict.fromkeys(placed)), not_compared)

        # Long lists are cut, and a training matters more than the many searches with its model.
        trainings_first = sorted(pairs, key=lambda pair: "Train" not in job_name(pair.new))
        for pair in trainings_first if old.watches_code else ():
            keys = old.code.get(Entry(pair.is_job, pair.old), ""), new.code.get(Entry(pair.is_job, pair.new), "")
            edits, not_compared = findings(*keys)
            self.not_compared.update(not_compared)
            for edit in edits:
                self.affected.setdefault(edit, []).append(pair)

    def groups(self) -> list[tuple[list[Pair], list[str]]]:
        """Return the lines for the edits, gathered by the entries that they affect."""
        lines: dict[tuple[Pair, ...], list[str]] = {}
        for edit, pairs in sorted(self.affected.items()):
            place = f"{edit.file}: " if edit.file else ""
            lines.setdefault(tuple(pairs), []).append(f"{place}{edit.name} {edit.verb}")
        return [(list(pairs), each) for pairs, each in lines.items()]


def _shown(path: str | None) -> str | None:
    return path and path.removeprefix(os.path.join(os.getcwd(), ""))
