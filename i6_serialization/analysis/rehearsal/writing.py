"""Gets the config files that jobs would write, from a child process that may hang or crash."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

from i6_serialization.analysis.rehearsal.drafts import Draft
from i6_serialization.analysis.rehearsal.stage import Stage
from i6_serialization.values.contents import is_job

_LONGEST_NAME = 255


def drafts_of(subjects: Sequence[Any], *, seconds: float, **settings: Any) -> Iterator[Draft]:
    """Yield a draft for each job or bare config. Its folder lasts until the next one is asked for.

    Args:
        subjects: the jobs and bare configs.
        seconds: how long one job may take to write its config.
        settings: for the `Stage`.
    """
    child = _Child(subjects, settings)
    with tempfile.TemporaryDirectory(prefix="i6-") as root, contextlib.closing(child):
        for index, subject in enumerate(subjects):
            draft = _empty_draft(subject, os.path.join(os.path.realpath(root), f"{index}_"))
            answer = child.ask((index, draft, True), seconds)
            if isinstance(answer, str) and is_job(subject):
                shutil.rmtree(draft.folder, ignore_errors=True)
                draft.doubt = f"its task {answer}"
                answer = child.ask((index, draft, False), seconds)
            if isinstance(answer, str):
                draft.doubt, draft.error = "", f"writing this {answer}; look for a delayed value that does too much."
                answer = draft
            yield answer
            shutil.rmtree(draft.folder, ignore_errors=True)


def _empty_draft(subject: Any, folder: str) -> Draft:
    if not is_job(subject):
        return Draft(folder)
    real = subject._sis_path(abspath=True)
    # With paths of the same length, the lines of the file break where they do in the job's.
    return Draft(folder.ljust(min(len(real), _LONGEST_NAME), "_"), real)


class _Child:
    """A copy of this process that answers until it hangs or crashes, and is then made anew."""

    def __init__(self, subjects: Sequence[Any], settings: dict[str, Any]) -> None:
        self._subjects, self._settings = subjects, settings
        self._running: tuple[Any, Connection] | None = None

    def ask(self, question: tuple[int, Draft, bool], seconds: float) -> Draft | str:
        """Return the completed draft, or what went wrong."""
        process, pipe = self._running or self._start()
        try:
            pipe.send(question)
            if pipe.poll(seconds):
                draft: Draft = pipe.recv()
                return draft
            failure = f"takes more than {seconds:g} seconds"
        except (EOFError, OSError):
            process.join(1)
            failure = f"ends Python with the status {process.exitcode}"
        self.close()
        return failure

    def close(self) -> None:
        if self._running:
            process, pipe = self._running
            process.kill()
            process.join()
            pipe.close()
            self._running = None

    def _start(self) -> tuple[Any, Connection]:
        context = multiprocessing.get_context("fork")  # the graph may have taken minutes to build
        ours, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(theirs, ours), daemon=True)
        process.start()
        theirs.close()
        self._running = process, ours
        return self._running

    def _serve(self, pipe: Connection, parents_end: Connection) -> None:
        parents_end.close()
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        for descriptor in (1, 2):
            os.dup2(sys.stdout.fileno(), descriptor)
        stage = Stage(**self._settings)
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            while True:
                index, draft, runs_tasks = pipe.recv()
                pipe.send(stage.perform(self._subjects[index], draft, runs_tasks=runs_tasks))
