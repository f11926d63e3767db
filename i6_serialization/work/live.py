"""The jobs of the loaded graph, with their names and folders. Nothing here writes."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

from i6_serialization.analysis.parts.inspector import Inspector
from i6_serialization.analysis.parts.jobs import job_level
from i6_serialization.analysis.parts.steps import attribute_step, part
from i6_serialization.analysis.snapshot import Role
from i6_serialization.values.contents import is_job
from i6_serialization.values.plain import LITERALS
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
        given = {attribute_step(name): part(name, value).value for name, value in self.job._sis_kwargs.items()}
        given[".__sis_version__"] = getattr(self.job, "__sis_version__", None)
        # A `hash` may make what it hashes out of any argument, as when it puts a checkpoint into a config.
        is_plain = all(each.step in given and given[each.step] is each.value for each in parts)
        rest = Use.WRITTEN if is_plain else Use.PERHAPS
        uses = {Role.HASHED: Use.BOTH, Role.UNSURE: Use.PERHAPS}
        return {each.step: uses.get(each.role, rest) for each in parts}

    def use_with(self, argument: str, other_value: Any) -> Use:
        """Like `use_of`, but where that is unsure, try whether the job's hash would follow another plain value."""
        use = self.use_of(argument)
        if Use.UNSURE not in use or argument not in self.job._sis_kwargs or not _is_plain(other_value):
            return use
        own, job_class = self.job._sis_kwargs, type(self.job)
        if type(own[argument]) is type(other_value) and repr(own[argument]) == repr(other_value):
            return use
        with contextlib.suppress(Exception):  # `hash` is the user's code, and was not written for this
            is_same = job_class.hash(dict(own)) == job_class.hash(own | {argument: other_value})
            return Use.WRITTEN if is_same else Use.BOTH
        return use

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
        update: Let each job whose inputs are there add its further inputs by ``update()``, as the manager does.
    """

    def __init__(self, wanted: Iterable[Any], work: WorkFolder, *, update: bool = True) -> None:
        self.work = work
        self.notes: dict[str, None] = {}  # on jobs whose `update()` has failed
        self._updates = update
        self.jobs: dict[str, LiveJob] = {}  # by id; a job comes after its inputs
        self.wanted = [self._add(job) for job in wanted]

    @classmethod
    def of_graph(cls, graph: Any, work: WorkFolder, *, update: bool = True) -> LiveGraph:
        """Return the jobs of a Sisyphus graph, such as ``tk.sis_graph``."""
        targets = list(graph.targets)
        paths = [(target, path) for target in targets for path in target.required_full_list if is_job(path.creator)]
        wanted = sorted((path.creator for _, path in paths), key=lambda job: job._sis_id())
        live = cls(wanted, work, update=update)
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
            if self._updates and job._sis_update_possible() and self._has_added_inputs(job):
                continue
            live = self.jobs[job._sis_id()] = LiveJob(job, self.work)
            live.inputs = [self.jobs[job_id] for job_id in sorted(creators)]
            for each in live.inputs:
                each.users.append(live)
        return self.jobs[first._sis_id()]

    def _has_added_inputs(self, job: Any) -> bool:
        if not all(map(self._is_there, list(job._sis_inputs))):
            return False
        try:
            return bool(job._sis_update_inputs())
        except Exception as error:
            self.notes[f"the jobs that {job._sis_id()} adds are left out: its update() raised {error!r:.200}"] = None
            return False

    def _is_there(self, path: Any) -> bool:
        """Sisyphus's own ``available()`` would leave marks in the work folder."""
        if not is_job(path.creator):
            return os.path.exists(path.get_path())
        creator = self.jobs.get(path.creator._sis_id())
        if creator is None or creator.is_finished:
            return True
        offers_early = not path.creator.path_available.__module__.startswith("sisyphus.")
        return offers_early and os.path.exists(path.get_path())

    @functools.cached_property
    def to_run(self) -> list[LiveJob]:
        """The jobs that the manager would run. It does not make again what only finished jobs have needed."""
        needed = reached([job for job in self.wanted if not job.is_finished], _unfinished_inputs)
        return [job for job in self.jobs.values() if job in needed]


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    return type(value) in LITERALS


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
