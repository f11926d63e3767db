"""``accept TARGET (--keep | --rerun)``: settle what ``status`` reports, in the file ``hashes.accepted``."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from i6_serialization.cli.selection import matches
from i6_serialization.cli.spelling import SPELLINGS
from i6_serialization.cli.status import load_status
from i6_serialization.cli.terminal import note, printable
from i6_serialization.decisions.file import KEEP_ID, KEEP_RESULT, NEW_ID, RUN_AGAIN, add_decisions, let_git_merge
from i6_serialization.decisions.ids import GUARD_LINES, in_force
from i6_serialization.errors import ArgumentError
from i6_serialization.guarding.settling import Settling, change_name
from i6_serialization.work.live import LiveJob
from i6_serialization.work.reruns import Rerun

if TYPE_CHECKING:
    from i6_serialization.work.reuse import Reuse
    from i6_serialization.work.status import Status

_WORDING = {
    KEEP_ID: "kept: {name} has its old hash {detail} again",
    KEEP_RESULT: "kept: the result of {name}, in spite of this difference",
    RUN_AGAIN: "may run again: {name}, and the jobs that only follow it",
    NEW_ID: "runs again: {name} gets the new hash {detail}, and its old folder stays",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=SPELLINGS)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--keep", action="store_true", help="the change is harmless: keep the old results")
    choice.add_argument("--rerun", action="store_true", help="the change matters: compute new results")
    parser.add_argument(
        "--only",
        action="append",
        metavar="PATTERN",
        help="settle only the jobs that have this text in an alias, output name or id, or match it with * and ?, "
        "or have the change that the guard's log names; may be repeated",
    )
    parser.add_argument("--reason", default="", metavar="TEXT", help="why, for those who read the file later")
    parser.add_argument("--next-round", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(limit=None, sample=None)


def run(options: argparse.Namespace) -> int:
    """Record and print the decisions. The status is 1 if one was refused."""
    start = os.getcwd()  # the recipe may change it
    status = load_status(options)
    decisions = in_force()
    if decisions is None:
        print(f"Decisions hold only with the guard. Put these lines at the end of settings.py:\n\n{GUARD_LINES}\n")
        raise ArgumentError("settings.py does not call the guard, so nothing was decided.")
    reruns = [each for each in status.reruns if not each.is_accepted and _is_selected(each, options.only)]
    reuses = [each for each in status.reused if each.loud and _is_selected(each, options.only)]
    settling = Settling(decisions, options.reason)
    if options.keep:
        settling.keep(reruns, reuses, status.reruns)
    else:
        settling.rerun(reruns, reuses, status.graph.jobs.values())

    if settling.decisions:
        if not os.path.exists(decisions.file):
            note(
                f"commit {os.path.relpath(decisions.file, start)} and {let_git_merge(decisions.file)} with the recipes"
            )
        add_decisions(decisions.file, settling.decisions)
    for decision in settling.decisions:
        print(printable(_WORDING[decision.action].format(name=decision.name, detail=decision.detail)))
        print(f"  {printable(decision.cause)}")
    refusals = [f"{job.title}: {why}" for job, why in settling.refusals]
    if not options.next_round:
        refusals += _idle_patterns(options.only or [], [*reruns, *reuses], status)
    for refusal in refusals:
        print(f"refused: {printable(refusal)}")

    later_status = _next_round(options, settling.postponed, start) if settling.decisions and settling.postponed else 0
    if not options.next_round:
        print("Start the manager again to use the new decisions." if settling.decisions else "Nothing was decided.")
    return max(int(bool(refusals)), later_status)


def _names_of(job: LiveJob) -> list[str]:
    return [job.job._sis_path(), job.id, job.folder.name, *job.aliases, *job.outputs]


def _is_selected(finding: Rerun | Reuse, patterns: list[str] | None) -> bool:
    if isinstance(finding, Rerun):
        exact_names = [change_name(finding.differences), finding.predecessor.name]
    else:
        exact_names = [change_name(finding.loud)]
    return matches(patterns, _names_of(finding.job)) or any(name in (patterns or ()) for name in exact_names)


def _idle_patterns(patterns: list[str], findings: list[Rerun | Reuse], status: Status) -> Iterator[str]:
    """Yield why there is nothing to decide, for each pattern that selects nothing."""
    accepted = {rerun.job for rerun in status.reruns if rerun.is_accepted}
    for pattern in patterns:
        if any(_is_selected(finding, [pattern]) for finding in findings):
            continue
        job = next((job for job in status.graph.jobs.values() if matches([pattern], _names_of(job))), None)
        if job is None:
            yield f"no job's alias, output name or id matches {pattern!r}, and no open change has that name"
        elif job in accepted:
            yield f"{job.title}: it is accepted to run again; delete that line of hashes.accepted to decide anew"
        elif job.is_finished:
            yield f"{job.title}: it is finished, and `status` reports no difference"
        elif any(each.job is job and each.loud for each in status.stale):
            yield f"{job.title}: its files are stale, which needs no decision; `status` says how to renew them"
        else:
            yield f"{job.title}: it has no predecessor; a job that is still in the graph never is one"


def _next_round(options: argparse.Namespace, folders: list[str], start: str) -> int:
    """Settle the jobs whose ids have just moved. Only a new process can load the graph with the new decisions."""
    arguments = ["--keep" if options.keep else "--rerun", f"--reason={options.reason}", "--next-round"]
    arguments += [f"--only={name}" for name in folders]
    sys.stdout.flush()
    return subprocess.call(
        [sys.executable, "-m", "i6_serialization", "accept", *options.targets, *arguments], cwd=start
    )
