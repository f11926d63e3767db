"""``verify TARGET``: status 1 if a locked hash has changed or vanished."""

from __future__ import annotations

import argparse
import json

from i6_serialization.analysis.comparison.report import Report
from i6_serialization.analysis.lock.reader import read_lock
from i6_serialization.cli.collector import collect_only_new_garbage
from i6_serialization.cli.graphs import is_partial
from i6_serialization.cli.snapshots import add_all_argument, add_lock_file_argument, snapshot_of
from i6_serialization.cli.targets import add_target_arguments
from i6_serialization.cli.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_lock_file_argument(parser)
    add_all_argument(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings, and on what is not locked yet, too")
    parser.add_argument("--unhashed", action="store_true", help="list the changes that keep a hash, too")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    """Print how the target differs from the lock file."""
    collect_only_new_garbage()
    locked = read_lock(options.file)
    snapshot, _ = snapshot_of(options.targets, options, prefers_value=not locked.graph, locked=locked)
    report = Report(locked, snapshot, is_partial=is_partial(options))
    for line in report.notes(options.most):
        note(line)
    if options.json:
        print(json.dumps(report.as_json(), indent=2))
    else:
        print(report.text(most=options.most, with_unhashed=options.unhashed))
    return int(not report.holds or (options.strict and bool(report.warnings() or report.added or report.renamed)))
