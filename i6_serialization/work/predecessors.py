"""Finds, for each job that has yet to finish, the folder in which it ran under an earlier id."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator

from attrs import Factory, define

from i6_serialization.decisions.file import NEW_ID
from i6_serialization.decisions.ids import moves_of
from i6_serialization.work.causes import InputChange, Traits, hashed_differences, traits_of
from i6_serialization.work.differences import Found
from i6_serialization.work.folder import FolderError, JobFolder
from i6_serialization.work.levels import JOB_IN_PATH
from i6_serialization.work.live import LiveGraph, LiveJob, reached

_MOST_CANDIDATES = 200  # that one job is measured against, if none is equal

Skipping = Callable[[JobFolder], contextlib.AbstractContextManager[None]]


@define(eq=False)
class Match:
    """A job and its predecessor, and what differs if the old arguments can be read."""

    job: LiveJob
    folder: JobFolder
    how: str
    old_id: str
    own: list[Found] = Factory(list)
    inputs: list[InputChange] = Factory(list)
    is_compared: bool = False


class Predecessors:
    """Pairs jobs with folders: by alias, by output link, and from there along the graph in both directions.

    Args:
        graph: The live jobs.
        others: The readable folders that belong to none of them.
        skipping: Gives a block that notes what goes wrong with a folder.
    """

    def __init__(self, graph: LiveGraph, others: list[JobFolder], skipping: Skipping) -> None:
        self.matches: dict[LiveJob, Match] = {}
        #: By class and hash, the jobs that have taken a folder's place, whether they have finished since or not.
        self.successors: dict[str, str] = {}
        self._graph, self._skipping = graph, skipping
        self._free = {folder.name: folder for folder in others if folder.is_started and not folder.is_cleared}
        self._others = dict(self._free)
        self._by_name = {job.folder.name: job for job in graph.jobs.values()}
        self._waiting = dict.fromkeys(graph.to_run)
        self._traits: dict[JobFolder, Traits] = {}
        if not (self._free and self._waiting):
            return
        for find in (self._by_decision, self._by_alias, self._by_output):
            for job in graph.to_run:
                find(job)
        for job in graph.to_run:
            self._by_inputs(job, must_be_equal=True)
        for job in graph.to_run:
            self._by_inputs(job, must_be_equal=False)

    def _pair(self, first: LiveJob, folder: JobFolder, how: str) -> None:
        """Pair the two, and then the inputs that stand at the same places in both."""
        pending = [(first, folder, how)]
        while pending:
            job, folder, how = pending.pop()
            if folder.name not in self._free or job not in self._waiting:
                continue
            del self._free[folder.name], self._waiting[job]
            self.successors[folder.name] = job.folder.name
            match = self.matches[job] = Match(job, folder, how, folder.place)
            with self._skipping(folder):
                old_arguments = folder.arguments()
                match.old_id = old_arguments.job_id
                match.own, match.inputs = hashed_differences(old_arguments, job)
                match.is_compared = True
            moved = [(each.folder.name, each.folder.name) for each in job.inputs]  # a class in another module
            for old, new in [*(pair for change in match.inputs for pair in change.jobs), *moved]:
                if old in self._free and new in self._by_name and _class_in(old) == _class_in(new):
                    if self._by_name[new].is_finished:
                        self.successors.setdefault(old, new)
                    else:
                        pending.append((self._by_name[new], self._free[old], "place"))

    def _by_decision(self, job: LiveJob) -> None:
        for move in moves_of(job.job)[-1:]:
            if move.action == NEW_ID and (folder := self._free.get(move.job_id.rpartition("/")[2])):
                self._pair(job, folder, "decision")

    @functools.cached_property
    def _aliased(self) -> dict[str, list[JobFolder]]:
        found = collections.defaultdict(list)
        for folder in self._others.values():
            for alias in folder.info.aliases:
                found[alias].append(folder)
        return found

    def _by_alias(self, job: LiveJob) -> None:
        if job not in self._waiting or not job.aliases:
            return
        named = [folder for alias in job.job.get_aliases() for folder in self._aliased.get(str(alias), ())]
        candidates = [folder for folder in named if folder.name in self._free and _shares_a_prefix(folder, job)]
        candidates += self._linked(job.aliases, self._graph.work.alias_links)
        if candidates:
            self._pair(job, self._best_of(job, candidates), "alias")

    def _best_of(self, job: LiveJob, candidates: list[JobFolder]) -> JobFolder:
        """Take the newest result. But where several live jobs share an alias, each takes the folder most like it."""
        is_shared = any(self._alias_counts[alias] > 1 for alias in job.aliases)
        traits = self._traits_of_job(job) if is_shared else frozenset()

        def rank(folder: JobFolder) -> tuple[bool, int, bool, float]:
            distance = len(traits ^ self._traits_of_folder(folder, job)) if is_shared else 0
            return folder.class_name == job.folder.class_name, -distance, folder.is_finished, folder.set_up_at

        return max(candidates, key=rank)

    @functools.cached_property
    def _alias_counts(self) -> collections.Counter[str]:
        return collections.Counter(alias for job in self._graph.jobs.values() for alias in job.aliases)

    def _by_output(self, job: LiveJob) -> None:
        if job in self._waiting and job.outputs:
            for folder in self._linked(job.outputs, self._graph.work.output_links):
                self._pair(job, folder, "output")

    def _linked(self, names: list[str], links: dict[str, str]) -> list[JobFolder]:
        return [self._free[links[name]] for name in names if links.get(name) in self._free]

    @functools.cached_property
    def _by_input(self) -> dict[tuple[str, str], list[JobFolder]]:
        """The folders by class and input job, the finished and newest first. With no such input, it is empty text."""
        found = collections.defaultdict(list)
        for folder in sorted(self._others.values(), key=lambda each: (not each.is_finished, -each.set_up_at)):
            for name in input_names(folder) or [""]:
                found[folder.class_name, name].append(folder)
        return found

    def _by_inputs(self, job: LiveJob, *, must_be_equal: bool) -> None:
        """Pair a job with a folder of its class whose inputs are the job's own, or their predecessors."""
        if job not in self._waiting:
            return
        earlier = [self.matches[each].folder.name for each in job.inputs if each in self.matches]
        if must_be_equal and not earlier:
            return
        wanted = {each.folder.name for each in job.inputs}
        keys = [(job.folder.class_name, name) for name in earlier or wanted or [""]]
        candidates = [
            folder
            for folder in min((self._by_input.get(key, []) for key in keys), key=len)
            if folder.name in self._free and {self.successors.get(name, name) for name in input_names(folder)} == wanted
        ]
        if not must_be_equal:
            candidates = [] if job.aliases and not earlier else list(self._unclaimed(candidates))
        if not candidates:
            return
        traits = self._traits_of_job(job)
        limit = None if must_be_equal else _MOST_CANDIDATES
        distances = {folder: len(traits ^ self._traits_of_folder(folder, job)) for folder in candidates[:limit]}
        nearest = min(distances, key=distances.__getitem__)
        if distances[nearest] <= (0 if must_be_equal else max(2, len(traits) // 2)):
            self._pair(job, nearest, "place")

    def _unclaimed(self, candidates: list[JobFolder]) -> Iterator[JobFolder]:
        """Yield the folders that are neither a part of an experiment by another name, nor long replaced."""
        for folder in candidates:
            if folder.name not in self._of_other_experiments:
                inputs = frozenset(self.successors.get(name, name) for name in input_names(folder))
                if self._last_set_up.get((folder.class_name, inputs), 0) <= folder.changed_at:
                    yield folder

    @functools.cached_property
    def _last_set_up(self) -> dict[tuple[str, frozenset[str]], float]:
        """By class and inputs, when a finished live job was last set up."""
        times: dict[tuple[str, frozenset[str]], float] = {}
        for job in self._graph.jobs.values():
            if job.is_finished:
                key = job.folder.class_name, frozenset(each.folder.name for each in job.inputs)
                times[key] = max(times.get(key, 0), job.folder.set_up_at)
        return times

    @functools.cached_property
    def _of_other_experiments(self) -> Iterable[str]:
        """The folders that have a name which no free job has, and all that they were made from."""
        named = [name for name, folder in self._free.items() if folder.info.aliases]
        named += [name for name in self._graph.work.output_links.values() if name in self._free]
        return reached(named, lambda name: input_names(self._others[name]) if name in self._others else ())

    def _traits_of_job(self, job: LiveJob) -> Traits:
        with self._skipping(job.folder):
            return traits_of(job.arguments(), job, {})
        return frozenset()

    def _traits_of_folder(self, folder: JobFolder, job: LiveJob) -> Traits:
        if folder not in self._traits:
            self._traits[folder] = frozenset()
            with self._skipping(folder):
                self._traits[folder] = traits_of(folder.arguments(), job, self.successors)
        return self._traits[folder]


def input_names(folder: JobFolder) -> set[str]:
    """Return the class and hash of each job that made an input of this one."""
    return {name for path in folder.info.inputs for name in JOB_IN_PATH.findall(path)[-1:]}


def _class_in(name: str) -> str:
    return name.partition(".")[0]


def _shares_a_prefix(folder: JobFolder, job: LiveJob) -> bool:
    """Tell an alias from the same one below another ALIAS_AND_OUTPUT_SUBDIR, which ``info`` does not show."""
    try:
        prefixes = folder.arguments().alias_prefixes
    except FolderError:
        return True
    return not prefixes or not {os.path.normpath(prefix) for prefix in prefixes}.isdisjoint(job.prefixed(["."]))
