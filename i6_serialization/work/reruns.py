"""The jobs that will run again: those with a cause of their own, and those that only follow."""

from __future__ import annotations

import functools

from attrs import Factory, define

from i6_serialization.decisions.ids import in_force
from i6_serialization.work.causes import class_difference, unknown_cause
from i6_serialization.work.differences import Difference
from i6_serialization.work.folder import JobFolder
from i6_serialization.work.live import LiveGraph, LiveJob, reached
from i6_serialization.work.predecessors import Match, Predecessors


@define(eq=False)
class Rerun:
    """A job that is not finished, although it has run under another id."""

    job: LiveJob
    predecessor: JobFolder
    old_id: str
    matched_by: str  # "alias", "output", "place" or "decision"
    #: Its own causes. There are none if it only follows other jobs that run again.
    differences: list[Difference]
    #: The old and new class and hash of each input job that is another one now.
    changed_inputs: list[tuple[str, str]]
    #: Whether the predecessor's arguments could be read and compared.
    is_compared: bool
    #: Whether its only cause is an input whose new job has finished already.
    follows_finished: bool = False
    #: The jobs that need its result, directly or not, and run again too. Only a job with a cause lists them.
    followers: list[Rerun] = Factory(list)
    #: Whether ``accept`` has let it run, or all that it follows.
    is_accepted: bool = False

    @property
    def hours(self) -> float:
        """The time that the predecessor took."""
        return self.predecessor.hours

    @property
    def hours_with_followers(self) -> float:
        """The time that the predecessor and those of the followers took."""
        return self.hours + sum(follower.hours for follower in self.followers)


def reruns_of(predecessors: Predecessors, graph: LiveGraph) -> list[Rerun]:
    """Return the reruns of a graph, each after its inputs."""
    matches = predecessors.matches
    live_names = {job.folder.name for job in graph.jobs.values()} if matches else set()
    moving = {job.folder.name for job in reached(matches, _unfinished_users)}
    reruns = {
        job: _rerun(matches[job], predecessors.successors, live_names, moving) for job in graph.to_run if job in matches
    }
    released = _released(graph, reruns, predecessors)
    for job, rerun in reruns.items():
        rerun.is_accepted = job in released
        if rerun.differences:
            later = reached([job], _unfinished_users)
            rerun.followers = [reruns[each] for each in later if each in reruns and each is not job]
    return list(reruns.values())


def _released(graph: LiveGraph, reruns: dict[LiveJob, Rerun], predecessors: Predecessors) -> set[LiveJob]:
    """Return the jobs that a decision lets run, and those that follow only from such jobs, finished or not."""
    decisions = in_force()
    released: set[LiveJob] = set()
    if not (decisions and decisions.count and reruns):
        return released
    finished = {job.folder.name: job for job in graph.jobs.values() if job.is_finished}

    @functools.cache
    def steps_back(pair: tuple[str, str]) -> list[tuple[str, str]] | None:
        """Return the changed inputs that explain a finished job's new id, or ``None`` if it has an undecided cause."""
        old, job = pair[0], finished.get(pair[1])
        if job is None or any(f".{each}" in old for each in decisions.replaced_hashes(job.id)):
            return []
        return predecessors.changed_inputs(old, job) or None

    def is_decided(pairs: list[tuple[str, str]]) -> bool:
        """A decision stays in the file, and must not release a later switch to another result downstream of it."""
        return all(steps_back(pair) is not None for pair in reached(pairs, lambda pair: steps_back(pair) or ()))

    for job in graph.jobs.values():
        rerun = reruns.get(job)
        if decisions.may_run_again(job.id):
            released.add(job)
        elif rerun is None:
            if not released.isdisjoint(job.inputs):
                released.add(job)
        elif rerun.follows_finished or not rerun.differences:
            names = {new for _, new in rerun.changed_inputs}
            changed = [each for each in job.inputs if each in reruns or each.folder.name in names]
            if changed and released.issuperset(changed) and is_decided(rerun.changed_inputs):
                released.add(job)
    return released


def _rerun(match: Match, successors: dict[str, str], live_names: set[str], moving: set[str]) -> Rerun:
    """Tell a job's own causes from those of the ``moving`` jobs, which run again or come after one that does."""

    def is_followed(old: str, new: str) -> bool:
        # The old input's folder may have been deleted, and so have no successor.
        return new in moving and old not in live_names and successors.get(old, new) == new

    job = match.job
    own = class_difference(match.old_id, job.id) + [found.difference() for found in match.own]
    unexplained = [change for change in match.inputs if not all(is_followed(*pair) for pair in change.jobs)]
    pairs = list(dict.fromkeys(pair for change in match.inputs for pair in change.jobs))
    follows_finished = bool(unexplained) and not own and all(successors.get(old) == new for old, new in pairs)
    own += [change.found.difference() for change in unexplained]
    if not own and not any(each.folder.name in moving for each in job.inputs):
        own = [unknown_cause(is_compared=match.is_compared)]
    return Rerun(job, match.folder, match.old_id, match.how, own, pairs, match.is_compared, follows_finished)


def _unfinished_users(job: LiveJob) -> list[LiveJob]:
    return [user for user in job.users if not user.is_finished]
