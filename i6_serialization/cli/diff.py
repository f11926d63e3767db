"""``diff OLD NEW``: status 0 on the same hash, 1 on another. Dicts and sweeps are compared name by name."""

from __future__ import annotations

import argparse
import json

from i6_serialization.analysis.comparison.report import Report
from i6_serialization.analysis.diff import Diff, diff_of
from i6_serialization.cli.folders import diff_of_folders, folder_of
from i6_serialization.cli.snapshots import add_all_argument, snapshot_apart, snapshot_of
from i6_serialization.cli.targets import add_target_arguments
from i6_serialization.errors import TargetError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser, "old", "new")
    add_all_argument(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    """Print the changes."""
    folders = folder_of(options.old), folder_of(options.new)
    if any(folders):
        return _print(diff_of_folders(*folders, options), options)
    old, is_single = snapshot_apart(options.old, options)
    new, is_also_single = snapshot_of([options.new], options)
    if is_single != is_also_single or bool(old.graph) != bool(new.graph):
        raise TargetError("OLD and NEW must be alike: two configs, two dicts or sweeps, or two Sisyphus graphs.")
    if is_single:
        return _print(diff_of(old, new), options)
    report = Report(old, new)
    print(
        json.dumps(report.as_json(), indent=2) if options.json else report.text(most=options.most, with_unhashed=True)
    )
    return int(not report.holds or report.has_new_hashes)


def _print(result: Diff, options: argparse.Namespace) -> int:
    print(json.dumps(result.as_json(), indent=2) if options.json else result.text(options.most))
    return int(not result.same_hash)
