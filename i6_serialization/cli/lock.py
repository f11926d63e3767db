"""``lock TARGET``: record the hashes, and what they are made of."""

from __future__ import annotations

import argparse
import os

from i6_serialization.analysis.comparison.report import Report, counted, first_lines
from i6_serialization.analysis.lock.merging import joined_snapshots, with_new_names
from i6_serialization.analysis.lock.reader import DamagedLockError, read_lock
from i6_serialization.analysis.lock.writer import write_lock
from i6_serialization.analysis.lock_errors import LockFileError
from i6_serialization.analysis.snapshot import Snapshot
from i6_serialization.cli.collector import collect_only_new_garbage
from i6_serialization.cli.graphs import is_partial
from i6_serialization.cli.snapshots import add_lock_file_argument, snapshot_of
from i6_serialization.cli.targets import add_target_arguments
from i6_serialization.cli.terminal import note, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_lock_file_argument(parser)
    parser.add_argument("--add", action="store_true", help="record only what is new; fail if a locked hash has changed")


def run(options: argparse.Namespace) -> int:
    """Write the lock file. With ``--limit`` or ``--sample``, its other entries stay; with ``--add``, all do."""
    file = os.path.abspath(options.file)  # the recipe may change the current folder
    collect_only_new_garbage()
    earlier = _earlier(options)
    prefers_value = bool(options.add and earlier and earlier.configs)
    snapshot, _ = snapshot_of(options.targets, options, prefers_value=prefers_value, with_merged=True)
    first_names: dict[str, str] = {}
    for name, node in snapshot.configs.items():
        if (first := first_names.setdefault(node.hash, name)) != name:
            note(f"{name} has the same hash as {first} ({node.hash})")
    for line in first_lines(snapshot.notes, 20):
        note(line)
    report = Report(earlier, snapshot, is_partial=is_partial(options)) if earlier else None
    if earlier and report and options.add:
        if not report.holds:
            print(report.text())
            note(f"{options.file} is left as it was; if these changes are meant, run `lock` without --add")
            return 1
        snapshot = joined_snapshots(with_new_names(earlier, report.renamed), snapshot)
    elif earlier and is_partial(options):
        snapshot = joined_snapshots(snapshot, earlier)
    write_lock(snapshot, file)
    amount = counted(len(snapshot.graph), "job") if snapshot.graph else counted(len(snapshot.configs), "config")
    if report:
        _tell_what_is_lost(report, options)
        amount += f" ({', '.join(report.counts())})" * bool(report.counts())
    print(f"{printable(options.file)}: locked {amount}")
    return 0


def _tell_what_is_lost(report: Report, options: argparse.Namespace) -> None:
    if warnings := report.warnings():
        print("\n".join(warnings))
        if options.add:
            print("These edits stay unlocked, so `verify` goes on warning of them.")
        else:
            print("These edits are now locked: `verify` no longer warns of them, and older results are still reused.")
    if report.unreached and not options.add:
        note(f"{counted(report.unreached, 'job')} that may come after a wait for results left the lock file")


def _earlier(options: argparse.Namespace) -> Snapshot | None:
    """Read the file that is to be replaced. One that never was a lock file is an error."""
    if not os.path.exists(options.file):
        return None
    if not os.path.isfile(options.file):
        raise LockFileError(f"{options.file} is no regular file; give --file a name like hashes.lock.")
    try:
        return read_lock(options.file)
    except DamagedLockError:
        if is_partial(options) or options.add:
            raise
        if os.path.getsize(options.file):
            note(f"{options.file} is damaged or has merge conflicts, and is written anew")
        return None
