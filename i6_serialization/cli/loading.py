"""``check --load``: what fails when RETURNN loads the configs, and notes on what could not be tried."""

from __future__ import annotations

import argparse
import contextlib
import os
from typing import Any

from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.comparison.report import counted
from i6_serialization.analysis.rehearsal.loading import Loader
from i6_serialization.analysis.rehearsal.tasks import may_write_config
from i6_serialization.cli.bytecode import work_folder
from i6_serialization.cli.drafts import rehearsed
from i6_serialization.cli.terminal import note
from i6_serialization.values.contents import is_job


class LoadCheck:
    """Loads the configs of jobs and bare configs, and gathers equal notes."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._loader = Loader(seconds=options.timeout, python=options.python, kept=work_folder())
        self._notes: dict[str, list[str]] = {}

    @property
    def count(self) -> int:
        """How many distinct configs were loaded."""
        return self._loader.count

    def problems(self, subjects: list[tuple[Any, Place]]) -> list[Problem]:
        """Return what fails for these jobs or configs."""
        found = []
        subjects = [(value, place) for value, place in subjects if not is_job(value) or may_write_config(value)]
        drafts = rehearsed([value for value, _ in subjects], self._options, with_copies=True, with_black=False)
        with contextlib.closing(drafts):  # type: ignore[type-var]
            for draft, (_, place) in zip(drafts, subjects, strict=True):
                notes = [draft.doubt] * bool(draft.doubt)
                if draft.error:
                    found.append(place.problem("unwritable", draft.error))
                for file in draft.files:
                    outcome = self._loader.load(draft, file)
                    notes += outcome.notes
                    if outcome.code:
                        which = f"{os.path.basename(file.path)}: " * (len(draft.files) > 1)
                        found.append(place.problem(outcome.code, which + outcome.message))
                for text in dict.fromkeys(notes):
                    self._notes.setdefault(text, []).append(str(place))
        return found

    def close(self) -> None:
        """End the child processes, and print the notes."""
        self._loader.close()
        for text, (first, *others) in self._notes.items():
            more = f" and {counted(len(others), 'other')}" if others else ""
            note(f"{first}{more}: {text}")
