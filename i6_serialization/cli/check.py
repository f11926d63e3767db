"""``check TARGET``: one problem on each line, and status 1 if there is any."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from attrs import asdict

from i6_serialization.analysis.check import Checker, place_of_job
from i6_serialization.analysis.checks.problems import Place, Problem
from i6_serialization.analysis.comparison.report import counted
from i6_serialization.analysis.parts.jobs import graph_jobs, is_graph
from i6_serialization.cli.graphs import add_targets, load_target_or_graph
from i6_serialization.cli.targets import configs_of, running_recipe
from i6_serialization.cli.terminal import printable, with_progress
from i6_serialization.values.contents import is_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_targets(parser)
    parser.add_argument(
        "--ignore",
        action="extend",
        type=lambda text: [text] if ":" in text else text.split(","),
        default=[],
        metavar="CODE[:PATH]",
        help="silence a code, everywhere or where the path holds that text; may be repeated",
    )
    parser.add_argument("--all", action="store_true", help="list each place of a problem that recurs")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    """Print the problems."""
    checker = Checker(options.ignore)
    problems: list[Problem] = []
    count, noun = 0, "config"
    for value, place in _subjects(options):
        count, noun = count + 1, "job" if is_job(value) else "config"
        with running_recipe():
            problems += checker.problems(value, place)
    if options.json:
        print(json.dumps([asdict(problem) for problem in problems], indent=2))
    else:
        for line in map(str, problems) if options.all else _folded(problems):
            print(printable(line))
        sys.stdout.flush()
        print(
            f"{counted(len(problems), 'problem') if problems else 'no problems'} in {counted(count, noun)}",
            file=sys.stderr,
        )
    return int(bool(problems))


def _subjects(options: argparse.Namespace) -> Iterator[tuple[Any, Place]]:
    target = load_target_or_graph(options.target, options)
    place = Place().then(target.name)
    if is_graph(target.value):
        jobs = graph_jobs(target.value)
        yield from ((job, place_of_job(job)) for job, _ in with_progress(jobs, len(jobs)))
    elif is_job(target.value):
        yield target.value, place
    else:
        for name, config in configs_of(target, options):
            yield config, place if target.is_single else place.item(name)


def _folded(problems: list[Problem]) -> Iterator[str]:
    """One mistake in a recipe tends to reach many experiments; say it once."""
    groups: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.code, problem.message), []).append(problem)
    for first, *others in groups.values():
        yield str(first)
        yield from (f"  also at {other.path}" for other in others[:3])
        if len(others) > 3:
            yield f"  and at {counted(len(others) - 3, 'more place')}; --all lists them"
