"""Turns what ``status`` reports into decisions, and refuses each that could make a wrong reuse."""

from __future__ import annotations

import collections
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from i6_serialization.decisions.file import KEEP_ID, KEEP_RESULT, NEW_ID, RUN_AGAIN, Decision
from i6_serialization.decisions.ids import Decisions, split_id
from i6_serialization.work.differences import Difference, digest_of
from i6_serialization.work.levels import JOB_IN_PATH
from i6_serialization.work.live import LiveJob
from i6_serialization.work.reruns import Rerun

if TYPE_CHECKING:  # it would load Sisyphus, even for --help
    from i6_serialization.work.reuse import Reuse

_MOST_CAUSE_CHARACTERS = 300


def change_name(differences: Iterable[Difference]) -> str:
    """Return the name by which ``--only`` selects all jobs that have just these differences."""
    return f"change-{digest_of(*sorted(each.digest for each in differences))}"


class Settling:
    """One round of decisions.

    A decision that moves an id also moves those of the job's followers. What is selected among these must wait until
    the graph has been loaded again, and is noted in ``postponed`` by the folder that it is about.

    Args:
        in_force: The decisions made so far.
        reason: The user's words, for each new line.
    """

    def __init__(self, in_force: Decisions, reason: str) -> None:
        self.decisions: list[Decision] = []
        self.refusals: list[tuple[LiveJob, str]] = []
        self.postponed: list[str] = []
        self._in_force, self._reason = in_force, reason

    def keep(self, reruns: list[Rerun], reuses: list[Reuse], all_reruns: list[Rerun]) -> None:
        """Give each rerun its predecessor's id, and call each difference under the same id harmless.

        ``all_reruns`` also has those that are not selected, each after its inputs.
        """
        for reuse in reuses:
            for difference in reuse.loud:
                self._decide(reuse.job, KEEP_RESULT, difference.digest, [difference])
        claims = collections.Counter(rerun.old_id for rerun in reruns)
        returning: set[str] = set()  # the jobs that may get an old id back; the next round tells if it is the right one
        refused: set[str] = set()
        selected = set(reruns)
        for rerun in all_reruns:
            job, name = rerun.job, rerun.job.folder.name
            unkept = [new for _, new in rerun.changed_inputs if new not in returning]
            if unkept and refused.issuperset(unkept) and not rerun.differences:
                refused.add(name)  # the refusal of its input says it all
            elif rerun not in selected and (unkept or rerun.differences):
                continue  # whereas a mere follower gets its id back unasked
            elif obstacle := _unkept_input(job, unkept) or self._obstacle(rerun, claims[rerun.old_id]):
                refused.add(name)
                self.refusals.append((job, obstacle))
            else:
                returning.add(name)
                self._keep_id(rerun)

    def _keep_id(self, rerun: Rerun) -> None:
        if not rerun.differences:
            return
        if rerun.changed_inputs:
            self.postponed.append(rerun.predecessor.name)
        else:
            self._decide(rerun.job, KEEP_ID, split_id(rerun.old_id)[1], rerun.differences)

    def _obstacle(self, rerun: Rerun, claims: int) -> str:
        """Return why the job must not take its predecessor's id, or nothing."""
        old, job = rerun.predecessor, rerun.job
        if not rerun.differences:
            return ""
        if not old.is_finished:
            return f"its predecessor {old.name} is unfinished, so there is no result to keep"
        if not rerun.is_compared:
            return f"the arguments of its predecessor {old.name} cannot be read, so it may have had other inputs"
        if claims > 1:
            return f"it would share the id {old.name} with another job"
        if rerun.old_id in sys.modules["sisyphus.job"].created_jobs:
            return f"the recipes still make its predecessor {old.name}, so two jobs would share an id"
        if moves := self._in_force.moves_from(rerun.old_id):
            return f"the id of its predecessor {old.name} was given up in {self._in_force.place(moves[0])}"
        if job.folder.place.replace(split_id(job.id)[1], split_id(rerun.old_id)[1]) != old.place:
            return f"its predecessor is {old.place}, and a decision cannot change a job's class, module or tags"
        if rerun.changed_inputs:
            return ""  # the rest is looked at in the next round
        return _other_input(rerun) or _missing_output(rerun)

    def rerun(self, reruns: list[Rerun], reuses: list[Reuse], jobs: Iterable[LiveJob]) -> None:
        """Give each reused job a new id, and release each rerun. ``jobs`` has all, each after its inputs."""
        findings: list[Rerun | Reuse] = [*reruns, *reuses]
        selected = {each.job: each for each in findings}
        moving: set[LiveJob] = set()
        settled: set[LiveJob] = set()  # the selected jobs, and all that come after them
        for job in jobs:
            finding = selected.get(job)
            follows = not settled.isdisjoint(job.inputs)
            if finding or follows:
                settled.add(job)
            if not moving.isdisjoint(job.inputs):
                moving.add(job)
                if finding:
                    self.postponed.append(finding.predecessor.name if isinstance(finding, Rerun) else job.folder.name)
            elif isinstance(finding, Rerun):
                self._release(finding, follows_selected=follows)
            elif finding:
                moving.add(job)
                self._decide(job, NEW_ID, _new_hash(finding), finding.loud)

    def _release(self, rerun: Rerun, *, follows_selected: bool) -> None:
        if rerun.differences:
            self._decide(rerun.job, RUN_AGAIN, split_id(rerun.old_id)[1], rerun.differences)
        elif not follows_selected:
            leader = _title_of(rerun.job, rerun.changed_inputs[0][1]) if rerun.changed_inputs else "its input"
            self.refusals.append((rerun.job, f"it only follows {leader}; decide about the job with the change"))

    def _decide(self, job: LiveJob, action: str, detail: str, differences: list[Difference]) -> None:
        cause = "; ".join(" ".join(each.text.split()) for each in differences)
        if len(cause) > _MOST_CAUSE_CHARACTERS:
            cause = f"{cause[: _MOST_CAUSE_CHARACTERS - 3]}..."
        self.decisions.append(Decision(job.id, action, detail, job.title, cause, self._reason))


def _new_hash(reuse: Reuse) -> str:
    """Return a hash that follows from the change alone, so that two people who decide alike get one job."""
    return digest_of(reuse.job.id, change_name(reuse.loud))


def _title_of(job: LiveJob, input_name: str) -> str:
    return next((each.title for each in job.inputs if each.folder.name == input_name), input_name)


def _unkept_input(job: LiveJob, names: list[str]) -> str:
    return f"its input {_title_of(job, names[0])} has changed and is not kept" if names else ""


def _other_input(rerun: Rerun) -> str:
    """Return the reason if the job reads other jobs' results than its predecessor did, or in other roles."""
    job = rerun.job.job
    new = _results_among(path.get_path() for path in job._sis_inputs)
    old = _results_among(rerun.predecessor.info.inputs)
    if job._sis_update_possible():
        old &= new  # it adds further inputs as it goes
    texts = [text or "" for each in rerun.differences for text in (each.old, each.new)]
    changed = sorted(new - old) or sorted(old - new) or sorted(_results_among(texts))
    return f"its input {changed[0]} has changed and is not kept" if changed else ""


def _results_among(paths: Iterable[str]) -> set[str]:
    """Return the paths that lead into a job's folder, from that job's name on."""
    found = ((path, list(JOB_IN_PATH.finditer(path))) for path in paths)
    return {path[jobs[-1].start() :] for path, jobs in found if jobs}


def _missing_output(rerun: Rerun) -> str:
    """Return the reason if the job promises a result that its predecessor never had."""
    old = rerun.predecessor
    promised = _results_among(map(str, old.saved_job().get("_sis_outputs", ())))
    for path in rerun.job.job._sis_outputs.values():
        inner = os.path.join("output", path.path)
        if f"{old.name}/{inner}" not in promised and not os.path.lexists(os.path.join(old.path, inner)):
            return f"its predecessor {old.name} has no {inner}"
    return ""
