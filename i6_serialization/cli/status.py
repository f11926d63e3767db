"""``status TARGET...``: status 1 if a job will run again, is reused but different, or resumes with stale files."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from i6_serialization.analysis.lock import guards_suspended
from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.cli.graphs import load_targets
from i6_serialization.cli.selection import has_jobs
from i6_serialization.cli.targets import add_target_arguments, running_recipe
from i6_serialization.cli.terminal import note, with_progress
from i6_serialization.decisions.file import FILE_NAME, read_decisions
from i6_serialization.decisions.ids import GUARD_LINES, in_force
from i6_serialization.errors import TargetError
from i6_serialization.values.contents import is_job
from i6_serialization.work.live import LiveGraph
from i6_serialization.work.quiet import SETTING, QuietList
from i6_serialization.work.work_folder import WorkFolder

if TYPE_CHECKING:
    from i6_serialization.work.status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    parser.add_argument("--all", action="store_true", help="show the quiet differences too, and shorten no list")
    parser.add_argument("--orphans", action="store_true", help="list the job folders that no target needs")
    parser.add_argument(
        "--quiet",
        action="append",
        default=[],
        metavar="NAME",
        help=f"add an argument, option or definition to the quiet list, as {SETTING} in settings.py does",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


@guards_suspended()
def live_graph(texts: list[str], options: argparse.Namespace) -> LiveGraph:
    """Load Sisyphus configs, or one job, and return the jobs that they need."""
    target = load_targets(texts, options)
    if not has_jobs(target):
        raise TargetError(
            f"{texts[0]} has no Sisyphus jobs, and so no work folder; name a Sisyphus config, as in config/x.py."
        )
    return graph_of(target.value)


def graph_of(value: Any) -> LiveGraph:
    """Return the jobs that a graph, a job or a job's output needs."""
    work = WorkFolder.of_settings()
    with running_recipe():  # for the jobs' update()
        if is_graph(value):
            return LiveGraph.of_graph(value, work)
        return LiveGraph([value if is_job(value) else value.creator], work)


def load_status(options: argparse.Namespace, *, quiet: Iterable[str] = (), tells_of_gaps: bool = False) -> Status:
    """Load ``options.targets``, and return their comparison with the work folder. ``quiet`` adds to the quiet list."""
    graph = live_graph(options.targets, options)
    from i6_serialization.work.status import Status  # it loads Sisyphus, which a recipe may first have to find

    status = Status(graph, QuietList.of_settings(quiet), tells_of_gaps=tells_of_gaps)
    status.progress = lambda jobs: with_progress(jobs, len(jobs), label="jobs")
    return status


def run(options: argparse.Namespace) -> int:
    """Print the report."""
    status = load_status(options, quiet=options.quiet, tells_of_gaps=options.all or options.json)
    from i6_serialization.work.report import StatusReport

    report = StatusReport(status, shows_all=options.all, lists_orphans=options.orphans)
    print(json.dumps(report.as_json(), indent=2) if options.json else report.text())
    for message in status.graph.notes:
        note(message)
    _note_the_setup(status.graph.work)
    return int(not report.is_clean)


def _note_the_setup(work: WorkFolder) -> None:
    if not os.path.isdir(work.path):
        note(f"there is no {work.path}, so nothing has run here; status belongs in the folder with settings.py")
    if in_force() is None and read_decisions(os.path.join(work.setup, FILE_NAME)):
        note(f"the decisions in {FILE_NAME} are not in force. End settings.py with these lines:")
        for line in GUARD_LINES.splitlines():
            note(f"  {line}")
