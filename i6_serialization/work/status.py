"""Compares the live jobs with the work folder. This is what the command ``status`` prints."""

from __future__ import annotations

import functools

from attrs import define

from i6_serialization.errors import SerializationError
from i6_serialization.work.differences import Difference
from i6_serialization.work.folder import FolderError, JobFolder
from i6_serialization.work.live import LiveGraph, LiveJob
from i6_serialization.work.predecessors import Predecessors
from i6_serialization.work.quiet import QuietList
from i6_serialization.work.reruns import Rerun, reruns_of
from i6_serialization.work.same_id import argument_differences

RAN_WITH = "ran with {old}, the recipe says {new}"


@define(eq=False)
class Reuse:
    """A job whose folder is reused, although something differs. Some or all of the differences may be quiet."""

    job: LiveJob
    differences: list[Difference]

    @property
    def loud(self) -> list[Difference]:
        """The differences that may change the result."""
        return [each for each in self.differences if not each.quiet]


class Status:
    """What the work folder says of a graph. Each part is worked out when it is first asked for."""

    def __init__(self, graph: LiveGraph, quiet: QuietList | None = None, *, writes_configs: bool = True) -> None:
        self.graph = graph
        self.skipped: dict[str, None] = {}
        self._quiet = quiet or QuietList.of_settings()

    @functools.cached_property
    def others(self) -> list[JobFolder]:
        """The readable folders that belong to no job of the graph."""
        work, readable = self.graph.work, []
        for folder in work.folders(besides=frozenset(job.folder.place for job in self.graph.jobs.values())):
            try:
                _ = folder.info
                readable.append(folder)
            except FolderError as error:
                self.skipped[str(error)] = None
        self.skipped.update(dict.fromkeys(work.unreadable))
        return readable

    @functools.cached_property
    def reruns(self) -> list[Rerun]:
        """The jobs that will run again, each after its inputs."""
        predecessors = Predecessors(self.graph, self.others if self.graph.to_run else [])
        self.skipped.update({match.error: None for match in predecessors.matches.values() if match.error})
        return reruns_of(predecessors, self.graph.to_run)

    def reuse_of(self, job: LiveJob) -> Reuse | None:
        """Return how the folder of one job differs from the recipe."""
        try:
            found = argument_differences(job, self._quiet) if job.is_finished else []
        except SerializationError as error:
            self.skipped[str(error)] = None
            return None
        return Reuse(job, [each.difference(wording=RAN_WITH, quiet=why) for each, why in found]) if found else None

    @functools.cached_property
    def reused(self) -> list[Reuse]:
        """The jobs that are reused, but different."""
        return list(filter(None, map(self.reuse_of, self.graph.jobs.values())))
