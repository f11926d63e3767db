"""``lock TARGET``: record the hashes, and what they are made of."""

from __future__ import annotations

import argparse
import os

from i6_serialization.analysis.comparison.report import Report, counted
from i6_serialization.analysis.lock.reader import DamagedLockError, read_lock
from i6_serialization.analysis.lock.writer import write_lock
from i6_serialization.analysis.lock_errors import LockFileError
from i6_serialization.analysis.snapshot import Snapshot
from i6_serialization.cli.graphs import is_partial
from i6_serialization.cli.snapshots import add_lock_file_argument, snapshot_of
from i6_serialization.cli.targets import add_target_arguments
from i6_serialization.cli.terminal import note, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_target_arguments(parser)
    add_lock_file_argument(parser)


def run(options: argparse.Namespace) -> int:
    """Write the lock file. With ``--limit`` or ``--sample``, its other entries stay."""
    file = os.path.abspath(options.file)  # the recipe may change the current folder
    earlier = _earlier(options)
    snapshot, _ = snapshot_of(options.targets, options)
    first_names: dict[str, str] = {}
    for name, node in snapshot.configs.items():
        if (first := first_names.setdefault(node.hash, name)) != name:
            note(f"{name} has the same hash as {first} ({node.hash})")
    if earlier and is_partial(options):
        snapshot = Snapshot(earlier.configs | snapshot.configs, earlier.jobs | snapshot.jobs, earlier.graph)
    write_lock(snapshot, file)
    amount = counted(len(snapshot.graph), "job") if snapshot.graph else counted(len(snapshot.configs), "config")
    if earlier and (counts := Report(earlier, snapshot).counts()):
        amount += f" ({', '.join(counts)})"
    print(f"{printable(options.file)}: locked {amount}")
    return 0


def _earlier(options: argparse.Namespace) -> Snapshot | None:
    """Read the file that is to be replaced. One that never was a lock file is an error."""
    if not os.path.exists(options.file):
        return None
    if not os.path.isfile(options.file):
        raise LockFileError(f"{options.file} is no regular file; give --file a name like hashes.lock.")
    try:
        return read_lock(options.file)
    except DamagedLockError:
        if is_partial(options):
            raise
        if os.path.getsize(options.file):
            note(f"{options.file} is damaged or has merge conflicts, and is written anew")
        return None
