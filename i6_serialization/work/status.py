"""Compares the live jobs with the work folder. This is what the command ``status`` prints."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator

from i6_serialization.analysis.rehearsal.writing import drafts_of
from i6_serialization.errors import SerializationError
from i6_serialization.work.differences import Difference
from i6_serialization.work.folder import JobFolder
from i6_serialization.work.live import LiveGraph, LiveJob
from i6_serialization.work.predecessors import Predecessors
from i6_serialization.work.quiet import QuietList
from i6_serialization.work.reruns import Rerun, reruns_of
from i6_serialization.work.reuse import Reuse, ReuseFinder, was_resumed, writing_tasks

_SECONDS_FOR_A_CONFIG = 60


class Status:
    """What the work folder says of a graph. Each part is worked out when it is first asked for, and nothing is changed.

    Args:
        graph: The live jobs.
        quiet: The differences that do not matter; by default those of the settings.
        writes_configs: Let unfinished and resumed jobs write their configs in a child process, to compare the files.
        tells_of_gaps: Give a quiet difference for each job whose code was not recorded.
    """

    def __init__(
        self,
        graph: LiveGraph,
        quiet: QuietList | None = None,
        *,
        writes_configs: bool = True,
        tells_of_gaps: bool = False,
    ) -> None:
        self.graph = graph
        self.skipped: dict[str, None] = {}  # a message for each folder that could not be read so far
        self.progress: Callable[[list[LiveJob]], Iterable[LiveJob]] = iter  # wraps the one long loop
        self._writes_configs = writes_configs
        quiet = quiet or QuietList.of_settings()
        self._finder = ReuseFinder(graph.work, quiet, self.skipping, tells_of_gaps=tells_of_gaps)

    @contextlib.contextmanager
    def skipping(self, folder: JobFolder) -> Iterator[None]:
        """Note what goes wrong with one folder within the block, and go on after it."""
        try:
            yield
        except SerializationError as error:
            self.skipped[str(error)] = None
        except RecursionError:
            self.skipped[f"{folder.path} holds values that are nested too deeply to be compared"] = None
        except (TypeError, ValueError, LookupError, AttributeError) as error:  # a pickle may have any shape
            self.skipped[f"{folder.path} holds values of an unknown form ({error!r:.100})"] = None

    @functools.cached_property
    def others(self) -> list[JobFolder]:
        """The readable folders that belong to no job of the graph."""
        work, readable = self.graph.work, []
        for folder in work.folders(besides=frozenset(job.folder.place for job in self.graph.jobs.values())):
            with self.skipping(folder):
                _ = folder.info
                readable.append(folder)
        self.skipped.update(dict.fromkeys(work.unreadable))
        return readable

    @functools.cached_property
    def reruns(self) -> list[Rerun]:
        """The jobs that will run again, each after its inputs."""
        predecessors = Predecessors(self.graph, self.others if self.graph.to_run else [], self.skipping)
        return reruns_of(predecessors, self.graph)

    @functools.cached_property
    def reused(self) -> list[Reuse]:
        """The jobs that are reused, but different."""
        return list(filter(None, map(self.reuse_of, self.progress(list(self.graph.jobs.values())))))

    def reuse_of(self, job: LiveJob) -> Reuse | None:
        """Return how the result of one job differs from what the recipe says."""
        with self.skipping(job.folder):
            if job.folder.is_started:
                return self._finder.reused(job, self._texts.get(job, {}))
        return None

    def code_differences(self, job: LiveJob) -> list[Difference]:
        """Return the part of `reuse_of` that can change while the job's arguments and folder stay as they are."""
        with self.skipping(job.folder):
            return self._finder.code_differences(job)
        return []

    @functools.cached_property
    def stale(self) -> list[Reuse]:
        """The unfinished jobs that will resume with other files than the recipe would write."""
        found = []
        for job in self._resuming:
            with self.skipping(job.folder):
                if not job.folder.has_result:  # new files would only hide what it ran with
                    found.append(self._finder.stale(job, self._texts.get(job, {})))
        return list(filter(None, found))

    @functools.cached_property
    def _resuming(self) -> list[LiveJob]:
        return [job for job in self.graph.to_run if job.folder.config_files() and writing_tasks(job)]

    @functools.cached_property
    def _texts(self) -> dict[LiveJob, dict[str, str]]:
        """The configs that the recipe would write today, for the jobs whose ``job.save`` cannot tell what they run."""
        if not self._writes_configs:
            return {}
        jobs = list(self._resuming)
        for job in self.graph.jobs.values():
            with self.skipping(job.folder):
                jobs += [job] * (job.is_finished and was_resumed(job.folder))
        texts = {}
        drafts = drafts_of(
            [job.job for job in jobs], seconds=_SECONDS_FOR_A_CONFIG, with_copies=False, with_black=False
        )
        for draft, job in zip(drafts, jobs, strict=True):
            if problem := draft.error or draft.doubt:
                self.skipped[f"the config of {job.title} was not compared: {problem}"] = None
                continue
            written = {os.path.relpath(file.path, draft.folder): file.text for file in draft.files}
            texts[job] = {name: written[name] for name in job.folder.config_files() if name in written}
        return texts
