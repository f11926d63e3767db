"""``check --load``: what fails when RETURNN loads the configs, and notes on what could not be tried."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from typing import Any

from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.comparison.report import counted
from i6_serialization.analysis.rehearsal.loading import Loader
from i6_serialization.analysis.rehearsal.tasks import may_write_config
from i6_serialization.cli.bytecode import work_folder
from i6_serialization.cli.drafts import rehearsed
from i6_serialization.cli.plain_configs import FILE_NAME, assigned_text, is_assigned
from i6_serialization.cli.terminal import note
from i6_serialization.errors import SerializationError
from i6_serialization.files import write_text
from i6_serialization.values.contents import is_job


class LoadCheck:
    """Loads the configs of jobs and bare configs, and gathers equal notes."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._loader = Loader(seconds=options.timeout, python=options.python, kept=work_folder())
        self._notes: dict[str, list[str]] = {}
        self._failures: dict[str, str] = {}  # by the text of a config.py

    @property
    def summary(self) -> str:
        """How many distinct configs were loaded, and by whom, in words."""
        counts = {"RETURNN": self._loader.count, "Python": len(self._failures)}
        readers = [reader for reader, count in counts.items() if count] or ["RETURNN"]
        return "; ".join(f"{reader} was given {counted(counts[reader], 'distinct config')}" for reader in readers)

    def problems(self, subjects: list[tuple[Any, Place]]) -> list[Problem]:
        """Return what fails for these jobs or configs."""
        found = [problem for value, place in subjects if is_assigned(value) for problem in self._run(value, place)]
        subjects = [(value, place) for value, place in subjects if not is_assigned(value)]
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

    def _run(self, config: Any, place: Place) -> list[Problem]:
        """Run the ``config.py`` of a dataclass or the like in a new Python, since RETURNN has no part in it."""
        try:
            text = assigned_text(config)
        except SerializationError as error:
            return [place.problem("unwritable", str(error))]
        if text not in self._failures:
            self._failures[text] = _failure_of(text, self._options.python or sys.executable, self._options.timeout)
        failure = self._failures[text]
        return [place.problem("load-fails", f"Python cannot run this {FILE_NAME}: {failure}")] if failure else []

    def close(self) -> None:
        """End the child processes, and print the notes."""
        self._loader.close()
        for text, (first, *others) in self._notes.items():
            more = f" and {counted(len(others), 'other')}" if others else ""
            note(f"{first}{more}: {text}")


def _failure_of(text: str, python: str, seconds: float) -> str:
    """Return the last line that Python prints when ``text`` fails in an empty folder, and else nothing."""
    with tempfile.TemporaryDirectory(prefix="i6-") as folder:
        file = os.path.join(folder, "written_config.py")  # config.py would hide a recipe's package of that name
        write_text(file, text)
        try:
            done = subprocess.run(
                [python, "-B", file], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return f"it takes more than {seconds:g} seconds (--timeout)"
    if not done.returncode:
        return ""
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"it ends with status {done.returncode}"
