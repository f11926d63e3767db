"""From a target, which may be a whole Sisyphus config, to its snapshot."""

from __future__ import annotations

import argparse

from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.parts.jobs import is_graph
from i6_serialization.analysis.snapshot import Snapshot
from i6_serialization.cli.graphs import is_of_sisyphus, load_target_or_graph
from i6_serialization.cli.targets import about, configs_of
from i6_serialization.sweep.generator import Generator


def add_lock_file_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--file``."""
    parser.add_argument("--file", default="hashes.lock", metavar="F", help="the lock file (default: hashes.lock)")


def add_all_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--all``, which sets ``most``."""
    parser.add_argument("--all", action="store_const", const=None, default=20, dest="most", help="shorten no list")


def snapshot_of(text: str, options: argparse.Namespace, *, portable: bool = True) -> tuple[Snapshot, bool]:
    """Load a target; return its snapshot, and whether it is one value."""
    target = load_target_or_graph(text, options)
    capture = Capture(portable=portable)
    if is_graph(target.value):
        with about(text):
            capture.add_graph(target.value)
        return capture.snapshot, False
    for name, config in [target] if is_of_sisyphus(target.value) else configs_of(target, options):
        with about(name):
            capture.add(name, config)
        if isinstance(target.value, Generator):  # it may change a shared value for the next config
            capture.forget_values()
    return capture.snapshot, target.is_single
