"""Finds, for each job that has yet to finish, the folder in which it ran under an earlier id."""

from __future__ import annotations

import collections
import functools
import itertools
import os
from collections.abc import Iterable, Iterator

from attrs import Factory, define

from i6_serialization.decisions.file import NEW_ID
from i6_serialization.decisions.ids import moves_of
from i6_serialization.work.causes import InputChange, Traits, hashed_differences, traits_of
from i6_serialization.work.differences import Found
from i6_serialization.work.folder import FolderError, JobFolder, Skipping
from i6_serialization.work.levels import JOB_IN_PATH
from i6_serialization.work.live import LiveGraph, LiveJob, reached

_MOST_CANDIDATES = 200  # that one job is measured against, if none is equal

Place = tuple[str, frozenset[str]]  # a job's class, and the class and hash of its inputs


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
        self._traits: dict[object, Traits] = {}
        self._earlier: dict[str, str] = {}  # the reverse of `successors`
        if not (self._free and self._waiting):
            return
        for find in (self._by_decision, self._by_alias, self._by_output):
            for job in graph.to_run:
                find(job)
        self._pair_followers()
        while self._pair_similar():
            self._pair_followers()

    def _pair(self, first: LiveJob, folder: JobFolder, how: str) -> None:
        """Pair the two, and then the inputs that stand at the same places in both."""
        pending = [(first, folder, how)]
        while pending:
            job, folder, how = pending.pop()
            if folder.name not in self._free or job not in self._waiting:
                continue
            del self._free[folder.name], self._waiting[job]
            self.successors[folder.name], self._earlier[job.folder.name] = job.folder.name, folder.name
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
                        self._earlier.setdefault(new, old)
                    else:
                        pending.append((self._by_name[new], self._free[old], "place"))

    def changed_inputs(self, old: str, job: LiveJob) -> list[tuple[str, str]]:
        """Return the pairs of input jobs if the folder named ``old`` differs from the job in nothing else."""
        if folder := self._others.get(old):
            with self._skipping(folder):
                own, inputs = hashed_differences(folder.arguments(), job)
                return [] if own else [pair for change in inputs for pair in change.jobs]
        return []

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
        """Take the result that is most like the job, since the newest may be that of an edit which was undone."""
        if len(set(candidates)) == 1:
            return candidates[0]
        is_shared = any(self._alias_counts[alias] > 1 for alias in job.aliases)  # then it may be another job's result

        def rank(folder: JobFolder) -> tuple[bool, bool, int, bool, float]:
            is_same_class, is_finished = folder.class_name == job.folder.class_name, folder.is_finished
            return is_same_class, is_finished or is_shared, -self._distance(job, folder), is_finished, folder.set_up_at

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
    def _by_place(self) -> dict[Place, list[JobFolder]]:
        """The folders by class and input jobs, the finished and newest first."""
        found = collections.defaultdict(list)
        for folder in sorted(self._others.values(), key=lambda each: (not each.is_finished, -each.set_up_at)):
            found[folder.class_name, frozenset(input_names(folder))].append(folder)
        return found

    def _at_place_of(self, job: LiveJob) -> Iterator[JobFolder]:
        """Yield the free folders of the job's class whose inputs are the job's own, or their predecessors."""
        inputs = frozenset(self._earlier.get(each.folder.name, each.folder.name) for each in job.inputs)
        return (
            folder for folder in self._by_place.get((job.folder.class_name, inputs), ()) if folder.name in self._free
        )

    def _follows_a_match(self, job: LiveJob) -> bool:
        return any(each.folder.name in self._earlier for each in job.inputs)

    def _pair_followers(self) -> None:
        """Pair the jobs that differ from a folder in nothing but the new ids of their inputs."""
        for job in list(self._waiting):
            if job in self._waiting and self._follows_a_match(job):
                equal = (folder for folder in self._at_place_of(job) if self._distance(job, folder) == 0)
                if folder := next(equal, None):
                    self._pair(job, folder, "place")

    def _pair_similar(self) -> bool:
        """Pair the jobs that also have a change of their own, the smallest first. Tell whether there were any."""
        near = []
        for job in self._waiting:
            if job.aliases and not self._follows_a_match(job):
                continue  # a new name on old inputs is a new experiment
            unclaimed = (folder for folder in self._at_place_of(job) if self._is_unclaimed(folder, job))
            for folder in itertools.islice(unclaimed, _MOST_CANDIDATES):
                traits = self._traits_of_job(job)
                if 2 * len(traits & self._traits_of_folder(folder, job)) >= len(traits) > 0:
                    near.append((self._distance(job, folder), job, folder))
        for _, job, folder in sorted(near, key=lambda each: each[0]):
            self._pair(job, folder, "place")
        return bool(near)

    def _distance(self, job: LiveJob, folder: JobFolder) -> int:
        return len(self._traits_of_job(job) ^ self._traits_of_folder(folder, job))

    def _is_unclaimed(self, folder: JobFolder, job: LiveJob) -> bool:
        """Tell whether the folder is neither a part of an experiment by another name, nor long replaced."""
        if folder.name in self._of_other_experiments:
            return False
        replaced_at = self._last_set_up.get(_place_of(job))
        return replaced_at is None or replaced_at <= folder.changed_at

    @functools.cached_property
    def _last_set_up(self) -> dict[Place, float]:
        """By class and inputs, when a finished live job was last set up."""
        times: dict[Place, float] = {}
        for job in self._graph.jobs.values():
            if job.is_finished:
                key = _place_of(job)
                times[key] = max(times.get(key, 0), job.folder.set_up_at)
        return times

    @functools.cached_property
    def _of_other_experiments(self) -> Iterable[str]:
        """The folders that have a name which no free job has, and all that they were made from."""
        named = [name for name, folder in self._free.items() if folder.info.aliases]
        named += [name for name in self._graph.work.output_links.values() if name in self._free]
        return reached(named, lambda name: input_names(self._others[name]) if name in self._others else ())

    def _traits_of_job(self, job: LiveJob) -> Traits:
        if job not in self._traits:
            self._traits[job] = frozenset()
            with self._skipping(job.folder):
                self._traits[job] = traits_of(job.arguments(), job, {})
        return self._traits[job]

    def _traits_of_folder(self, folder: JobFolder, job: LiveJob) -> Traits:
        key = folder, frozenset(each.folder.name for each in job.inputs if each.folder.name in self._earlier)
        if key not in self._traits:
            self._traits[key] = frozenset()
            with self._skipping(folder):
                self._traits[key] = traits_of(folder.arguments(), job, self.successors)
        return self._traits[key]


def _place_of(job: LiveJob) -> Place:
    return job.folder.class_name, frozenset(each.folder.name for each in job.inputs)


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
