"""The guard's work in the manager: it holds the expensive jobs that would run again, and logs why."""

from __future__ import annotations

import collections
import logging
import shlex
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any

from i6_serialization.analysis.comparison.report import counted
from i6_serialization.errors import printable
from i6_serialization.guarding.index import ArgumentIndex
from i6_serialization.guarding.settling import change_name
from i6_serialization.work.differences import Difference
from i6_serialization.work.live import LiveGraph, LiveJob
from i6_serialization.work.report import duration
from i6_serialization.work.reruns import Rerun
from i6_serialization.work.status import Status
from i6_serialization.work.work_folder import WorkFolder

_MOST_LINES = 12  # of one cause


class Holder:
    """Compares the manager's graph with the work folder, and again whenever the graph has grown.

    Args:
        hours: The least time of a predecessor and its followers for which a job is held.
        targets: The configs that the manager was started with, for the commands in the log.
    """

    def __init__(self, hours: float, targets: Sequence[str]) -> None:
        self._hours, self._targets = hours, targets
        self._lock = threading.Lock()  # the manager submits from several threads
        self._size: tuple[int, int] | None = None
        self._seen: set[str] = set()
        self._held: set[str] = set()
        self._index = ArgumentIndex(WorkFolder.of_settings().setup, targets)

    def look(self) -> None:
        """Compare if jobs or outputs have been added since the last time."""
        with self._lock:
            if self._size != _size_of_graph():
                self._compare()

    def holds(self, job: Any) -> bool:
        """Tell whether a job that is about to start must not."""
        with self._lock:
            if job._sis_id() not in self._seen:
                self._compare()
                self._seen.add(job._sis_id())
            return job._sis_id() in self._held

    def not_held(self, jobs: Iterable[Any]) -> list[Any]:
        """Return those of the graph's jobs that may run."""
        self.look()
        return [job for job in jobs if job._sis_id() not in self._held]

    def _compare(self) -> None:
        self._size = _size_of_graph()
        try:
            graph = LiveGraph.of_graph(
                sys.modules["sisyphus.toolkit"].sis_graph, WorkFolder.of_settings(), update=False
            )
            status = Status(graph, writes_configs=False)
            added = [job for job in graph.jobs.values() if job.id not in self._seen]
            self._hold([rerun for rerun in status.reruns if self._must_hold(rerun)])
            self._seen.update(graph.jobs)
            self._warn_of_reuses(status, added)
            for message in status.skipped:
                _log(f"the guard has skipped a folder: {message}")
        except Exception as error:
            self._seen.update(sys.modules["sisyphus.job"].created_jobs)
            _log(
                f"the guard could not compare the recipes with the work folder ({type(error).__name__}: {error}).",
                f"The manager goes on unguarded; `{self._command('status')}` may tell more.",
            )

    def _must_hold(self, rerun: Rerun) -> bool:
        if rerun.is_accepted or not rerun.differences or not self._still_free(rerun):
            return False
        return rerun.hours_with_followers >= self._hours

    def _still_free(self, rerun: Rerun) -> list[LiveJob]:
        """Return the job and its followers, unless they are held or this manager has let them start.

        The followers need a hold of their own: the job may be running already, or another manager may finish it.
        """
        jobs = (each.job for each in (rerun, *rerun.followers) if each.job.id not in self._held)
        return [job for job in jobs if not (job.id in self._seen and job.folder.is_started)]

    def _hold(self, reruns: list[Rerun]) -> None:
        groups = collections.defaultdict(list)
        for rerun in reruns:
            for job in self._still_free(rerun):
                job.job.hold()
                self._held.add(job.id)
            groups[change_name(rerun.differences)].append(rerun)
        for group in groups.values():
            repeated = dict.fromkeys(each for rerun in group for each in (rerun, *rerun.followers))
            work = f"{counted(len(repeated), 'job')} that took {duration(sum(each.hours for each in repeated))}"
            jobs = [rerun.job for rerun in group]
            # Keeping an input changes the job's id, and the logged command must still work after that.
            named = jobs[0] if len(jobs) == 1 and not group[0].changed_inputs else None
            self._tell(f"on hold: {_titles(jobs)} would run again, in all {work}", group[0].differences, named)

    def _warn_of_reuses(self, status: Status, jobs: Iterable[LiveJob]) -> None:
        groups = collections.defaultdict(list)
        doubtful = [job for job in jobs if not self._is_as_it_ran(status, job)]
        self._index.save()
        for reuse in filter(None, map(status.reuse_of, doubtful)):
            if reuse.loud:
                groups[change_name(reuse.loud)].append(reuse)
        for group in groups.values():
            reused = [reuse.job for reuse in group]
            named = reused[0] if len(reused) == 1 else None
            self._tell(f"reused, but different: {_titles(reused)}", group[0].loud, named)

    def _is_as_it_ran(self, status: Status, job: LiveJob) -> bool:
        with status.skipping(job.folder):
            return job.is_finished and self._index.has_same_arguments(job) and not status.code_differences(job)
        return False

    def _tell(self, headline: str, differences: list[Difference], named: LiveJob | None) -> None:
        """Log a cause, and the commands that settle it for the ``named`` job, or else for all that have it."""
        cause = [line for difference in differences for line in difference.text.split("\n")]
        if len(cause) > _MOST_LINES:
            cause[_MOST_LINES:] = [f"... and more, which `{self._command('status')}` shows"]
        only = named.folder.name if named else change_name(differences)
        _log(
            headline,
            *cause,
            "Decide, and then start the manager again:",
            f"  {self._command('accept', '--keep', '--only', only)}   # keep the old results",
            f"  {self._command('accept', '--rerun', '--only', only)}  # compute new ones",
        )

    def _command(self, name: str, *options: str) -> str:
        return shlex.join(["i6-serialization", name, *self._targets, *options])


def _size_of_graph() -> tuple[int, int]:
    return len(sys.modules["sisyphus.job"].created_jobs), len(sys.modules["sisyphus.toolkit"].sis_graph.targets)


def _titles(jobs: list[LiveJob]) -> str:
    return jobs[0].title + f" and {len(jobs) - 1:,} more" * (len(jobs) > 1)


def _log(*lines: str) -> None:
    logging.warning("i6_serialization: %s", "\n    ".join(map(printable, lines)))
