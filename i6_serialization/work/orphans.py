"""The folders that no job of the graph needs, and the links that lead to them."""

from __future__ import annotations

import collections
import functools
import os
import re
from typing import NamedTuple

from i6_serialization.work.arguments import pickled_arguments
from i6_serialization.work.causes import Traits, class_difference, hashed_differences, traits_of
from i6_serialization.work.differences import Difference
from i6_serialization.work.folder import JobFolder, size_of
from i6_serialization.work.live import LiveGraph, LiveJob
from i6_serialization.work.predecessors import input_names
from i6_serialization.work.status import Status

_MOST_CANDIDATES = 200
_HASH_IN_PATH = re.compile(rb"\.([0-9A-Za-z]{12})[\w.-]*/(?:output|work)")


class Link(NamedTuple):
    """A link below ``output/`` or ``alias/``, and the class and hash of the job that it leads to."""

    path: str
    job: str


def stale_links(graph: LiveGraph) -> list[Link]:
    """Return the links to jobs outside the graph, apart from the aliases that the manager moves when it starts."""
    work, names = graph.work, {job.folder.name for job in graph.jobs.values()}
    links = [Link(os.path.join(work.outputs, name), job) for name, job in work.output_links.items() if job not in names]
    if old := {name: job for name, job in work.alias_links.items() if job not in names and "." in job}:
        moving = {alias for job in graph.jobs.values() for alias in job.aliases}
        links += [Link(os.path.join(work.aliases, name), job) for name, job in old.items() if name not in moving]
    return sorted(link._replace(path=work.shown(link.path)) for link in links)


class Orphan(NamedTuple):
    """A folder that no target needs."""

    folder: JobFolder
    size: int  # in bytes
    alias: str  # the last one that is known, or nothing


class Orphans:
    """The orphans of a status, the largest first."""

    def __init__(self, status: Status) -> None:
        self._status, self._graph = status, status.graph
        hashes = self._hashes_in_paths() if status.others else set()
        #: Outside the graph, but a live job names one of their files by its path.
        self.in_use = [each for each in status.others if not each.is_cleared and _hash_of(each) in hashes]
        linked = {job: alias for alias, job in self._graph.work.alias_links.items()}
        orphans = [
            Orphan(folder, size_of(folder.path), linked.get(folder.name) or next(iter(folder.info.aliases), ""))
            for folder in {*status.others} - {*self.in_use}
        ]
        self.all = sorted(orphans, key=lambda orphan: (-orphan.size, orphan.folder.place))

    def _hashes_in_paths(self) -> set[str]:
        found: set[bytes] = set()
        for job in self._graph.jobs.values():
            with self._status.skipping(job.folder):
                found.update(_HASH_IN_PATH.findall(pickled_arguments(job.job)))
        return {each.decode() for each in found}


class Neighbours:
    """Finds the live job that has taken a folder's place, or else is most like it."""

    def __init__(self, status: Status) -> None:
        self._status, self._graph = status, status.graph
        self._traits: dict[LiveJob, Traits] = {}

    def nearest_job(self, folder: JobFolder) -> LiveJob | None:
        """Return that job, or ``None`` if the graph has none of the folder's class."""
        return self._successors.get(folder.name) or self._most_alike(folder)

    def nearest(self, folder: JobFolder) -> tuple[LiveJob | None, list[Difference]]:
        """Return that job, and what differs in their hashed arguments."""
        with self._status.skipping(folder):
            if job := self.nearest_job(folder):
                old = folder.arguments()
                own, inputs = hashed_differences(old, job)
                found = [*own, *(change.found for change in inputs)]
                return job, class_difference(old.job_id, job.id) + [each.difference() for each in found]
        return None, []

    @functools.cached_property
    def _successors(self) -> dict[str, LiveJob]:
        return {rerun.predecessor.name: rerun.job for rerun in self._status.reruns}

    @functools.cached_property
    def _live(self) -> dict[tuple[str, str], list[LiveJob]]:
        """The live jobs by their class and each of their aliases and inputs, and by their class and nothing."""
        jobs = collections.defaultdict(list)
        for job in self._graph.jobs.values():
            for mark in ("", *(job.job.get_aliases() or ()), *(each.folder.name for each in job.inputs)):
                jobs[job.folder.class_name, str(mark)].append(job)
        return jobs

    def _most_alike(self, folder: JobFolder) -> LiveJob | None:
        def having(marks: list[str]) -> list[LiveJob]:
            rarest_first = sorted((self._live.get((folder.class_name, mark), []) for mark in marks), key=len)
            return [job for jobs in rarest_first for job in jobs[:_MOST_CANDIDATES]]

        candidates = having(folder.info.aliases) or having([*sorted(input_names(folder)), ""])[:_MOST_CANDIDATES]
        if not candidates:
            return None
        traits = traits_of(folder.arguments(), candidates[0], {})
        return min(candidates, key=lambda job: len(traits ^ self._traits_of(job)))

    def _traits_of(self, job: LiveJob) -> Traits:
        if job not in self._traits:
            self._traits[job] = traits_of(job.arguments(), job, {})
        return self._traits[job]


def _hash_of(folder: JobFolder) -> str:
    return folder.name.partition(".")[2][:12]
