"""The jobs of the loaded graph, with their names and folders. Nothing here changes a job."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.jobs import job_level
from i6_serialization.analysis.parts.steps import attribute_step
from i6_serialization.analysis.snapshot import Role
from i6_serialization.values.contents import is_job
from i6_serialization.work.arguments import Arguments
from i6_serialization.work.folder import FolderError
from i6_serialization.work.levels import Use
from i6_serialization.work.work_folder import WorkFolder


class LiveJob:
    """A job of the graph."""

    def __init__(self, job: Any, work: WorkFolder) -> None:
        self.job = job
        self.id: str = job._sis_id()
        self._setup = work.setup
        path: str = job._sis_path()  # with any tags
        self.folder = work.folder(path[path.rindex(self.id) :])
        self.outputs: list[str] = []  # the names that its results are registered under
        self.inputs: list[LiveJob] = []
        self.users: list[LiveJob] = []

    def __repr__(self) -> str:
        return f"<LiveJob {self.id}>"

    @property
    def aliases(self) -> list[str]:
        """The job's links below ``alias/``."""
        return self.prefixed(self.job.get_aliases() or ())

    @property
    def title(self) -> str:
        """The first alias, or else the class and hash."""
        return next(iter(self.aliases), self.folder.name)

    @property
    def is_finished(self) -> bool:
        """Whether the folder has the mark. One that cannot be read is not said to run again."""
        try:
            return self.folder.is_finished
        except FolderError:
            return True

    def prefixed(self, names: Iterable[str]) -> list[str]:
        """Return the names below each ALIAS_AND_OUTPUT_SUBDIR that the job was made under."""
        prefixes = getattr(self.job, "_sis_alias_prefixes", None) or [""]
        return sorted({os.path.normpath(os.path.join(prefix, str(name))) for prefix in prefixes for name in names})

    def arguments(self, *, is_exact: bool = True) -> Arguments:
        """Return the arguments in the form of a saved job's."""
        return Arguments.of_live(self.job, self._setup, is_exact=is_exact)

    @functools.cached_property
    def _uses(self) -> dict[str, Use]:
        parts = list(job_level(self.job, Inspector(with_places=False)).parts)
        steps = {attribute_step(name) for name in self.job._sis_kwargs} | {".__sis_version__"}
        # A `hash` may make what it hashes out of any argument, as it does a RASR config.
        rest = Use.WRITTEN if all(part.step in steps for part in parts) else Use.PERHAPS
        uses = {Role.HASHED: Use.BOTH, Role.UNSURE: Use.PERHAPS}
        return {part.step: uses.get(part.role, rest) for part in parts}

    def use_of(self, argument: str) -> Use:
        """Tell whether an argument is hashed. One that the job no longer has may have been."""
        if argument in getattr(self.job, "__sis_hash_exclude__", ()):
            return Use.PERHAPS
        is_deleted = argument not in self.job._sis_kwargs and argument in vars(self.job)
        return self._uses.get(attribute_step(argument), Use.WRITTEN if is_deleted else Use.PERHAPS)


class LiveGraph:
    """The jobs that some results need.

    Args:
        wanted: The jobs whose results are asked for.
        work: The work folder.
    """

    def __init__(self, wanted: Iterable[Any], work: WorkFolder) -> None:
        self.work = work
        self.jobs: dict[str, LiveJob] = {}  # by id; a job comes after its inputs
        self.wanted = [self._add(job) for job in wanted]

    @classmethod
    def of_graph(cls, graph: Any, work: WorkFolder) -> LiveGraph:
        """Return the jobs of a Sisyphus graph, such as ``tk.sis_graph``."""
        targets = list(graph.targets)
        paths = [(target, path) for target in targets for path in target.required_full_list if is_job(path.creator)]
        live = cls(sorted((path.creator for _, path in paths), key=lambda job: job._sis_id()), work)
        for target, path in paths:
            if hasattr(target, "_output_path") and len(target.required_full_list) == 1:
                job = live.jobs[path.creator._sis_id()]
                job.outputs += job.prefixed([target.name])
        return live

    def _add(self, first: Any) -> LiveJob:
        pending = [first]
        while pending:
            job = pending[-1]
            if job._sis_id() in self.jobs:
                pending.pop()
                continue
            creators = {path.creator._sis_id(): path.creator for path in list(job._sis_inputs) if is_job(path.creator)}
            creators.pop(job._sis_id(), None)
            if missing := [creators[job_id] for job_id in sorted(creators) if job_id not in self.jobs]:
                pending += missing
                continue
            live = self.jobs[job._sis_id()] = LiveJob(job, self.work)
            live.inputs = [self.jobs[job_id] for job_id in sorted(creators)]
            for each in live.inputs:
                each.users.append(live)
        return self.jobs[first._sis_id()]

    @functools.cached_property
    def to_run(self) -> list[LiveJob]:
        """The jobs that the manager would run. It does not make again what only finished jobs have needed."""
        needed = reached([job for job in self.wanted if not job.is_finished], _unfinished_inputs)
        return [job for job in self.jobs.values() if job in needed]


def _unfinished_inputs(job: LiveJob) -> list[LiveJob]:
    return [each for each in job.inputs if not each.is_finished]


def reached(starts: Iterable[Any], neighbours: Callable[[Any], Iterable[Any]]) -> dict[Any, None]:
    """Return the ``starts`` and all that they lead to."""
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        for each in neighbours(pending.pop()):
            if each not in found:
                found[each] = None
                pending.append(each)
    return found
