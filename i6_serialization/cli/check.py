"""``check TARGET``: one problem on each line, and status 1 if there is any."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from attrs import asdict

from i6_serialization.analysis.check import MADE_IN_A_TASK, Checker
from i6_serialization.analysis.checks.merged import JobCalls
from i6_serialization.analysis.checks.problems import Place, Problem, place_of_job, silencer
from i6_serialization.analysis.checks.recurring import folded_lines, note_lines
from i6_serialization.analysis.comparison.report import counted
from i6_serialization.analysis.lock import guards_suspended
from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.selection import NamedJob, add_job_arguments, has_jobs, selected_configs, selected_jobs
from i6_serialization.cli.targets import Target, add_target_arguments, is_rasr_config, running_recipe
from i6_serialization.cli.terminal import note, printable, with_progress
from i6_serialization.errors import ArgumentError
from i6_serialization.values.contents import is_job

if TYPE_CHECKING:
    from i6_serialization.cli.loading import LoadCheck


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_job_arguments(parser)
    parser.add_argument("--load", action="store_true", help="also let RETURNN load and pickle each config")
    parser.add_argument("--python", metavar="EXE", help="the Python that --load uses (default: each job's own)")
    parser.add_argument(
        "--ignore",
        action="extend",
        type=lambda text: [text] if ":" in text else text.split(","),
        default=[],
        metavar="CODE[:PATH]",
        help="silence a code, everywhere or where the path holds that text; may be repeated",
    )
    parser.add_argument("--all", action="store_true", help="list each place of a problem or note that recurs")
    parser.add_argument("--json", action="store_true", help="print JSON")


@guards_suspended()
def run(options: argparse.Namespace) -> int:
    """Print the problems."""
    checker = Checker(options.ignore)
    is_silenced = silencer(options.ignore)
    if options.python and not options.load:
        raise ArgumentError("--python is for --load; add that, or drop it.")
    if os.sep in (options.python or ""):
        options.python = os.path.abspath(options.python)  # the recipe may change the current folder
    calls = JobCalls()
    with calls.watched():
        target = load_targets(options.targets, options)
    named_jobs = selected_jobs(target, options.only) if has_jobs(target) else []
    loads = _load_check(options) if options.load else None
    problems = list(calls.problems(named_jobs))
    jobs, count = [], 0
    with contextlib.closing(loads) if loads else contextlib.nullcontext():
        for value, place, title in _subjects(target, named_jobs, options):
            count += 1
            with running_recipe():
                problems += checker.problems(value, place)
            if loads and is_job(value):
                jobs.append((value, Place().then(title)))
            elif loads and not is_rasr_config(value):
                problems += loads.problems([(value, place)])  # now: a sweep may change a shared value for the next
        if loads:
            problems += loads.problems(jobs)
    problems = [problem for problem in dict.fromkeys(problems) if not is_silenced(problem)]

    _print_notes([each for each in checker.notes if not (loads and each.message == MADE_IN_A_TASK)], options)
    if options.json:
        print(json.dumps([asdict(problem) for problem in problems], indent=2))
    else:
        for line in map(str, problems) if options.all else folded_lines(problems):
            print(printable(line))
        sys.stdout.flush()
        summary = counted(len(problems), "problem") if problems else "no problems"
        summary += f" in {counted(count, 'job' if has_jobs(target) else 'config')}"
        if loads:
            summary += f"; {loads.summary}"
        print(summary, file=sys.stderr)
    return int(bool(problems))


def _print_notes(notes: list[Problem], options: argparse.Namespace) -> None:
    lines = (f"{each.path}: {each.message}" for each in notes) if options.all else note_lines(notes)
    for line in lines:
        note(line)


def _load_check(options: argparse.Namespace) -> LoadCheck:
    from i6_serialization.cli.loading import LoadCheck

    return LoadCheck(options)


def _subjects(target: Target, jobs: list[NamedJob], options: argparse.Namespace) -> Iterator[tuple[Any, Place, str]]:
    """Yield each job or config with its place, and a title that has a job's alias too."""
    place = Place().then(target.name)
    if jobs:
        for named in with_progress(jobs, label="jobs"):
            yield named.job, place_of_job(named.job) if is_graph(target.value) else place, named.title
    else:
        for name, config in selected_configs(target, options):
            yield config, place if target.is_single else place.item(name), name
