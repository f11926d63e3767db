"""From a target, which may be a whole Sisyphus config, to its snapshot."""

from __future__ import annotations

import argparse
import functools
import multiprocessing
import sys
from multiprocessing.connection import Connection

from i6_serialization.analysis.comparison.report import first_lines
from i6_serialization.analysis.lock import guards_suspended
from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.analysis.snapshot import Node, Snapshot
from i6_serialization.cli.failures import ReportedError, report_failure
from i6_serialization.cli.graphs import is_of_sisyphus, load_targets
from i6_serialization.cli.targets import Target, about, configs_of
from i6_serialization.cli.terminal import note, with_progress
from i6_serialization.errors import TargetError
from i6_serialization.sweep.generator import Generator


def add_lock_file_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--file``."""
    parser.add_argument("--file", default="hashes.lock", metavar="F", help="the lock file (default: hashes.lock)")


def add_all_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--all``, which sets ``most``."""
    parser.add_argument("--all", action="store_const", const=None, default=20, dest="most", help="shorten no list")


@guards_suspended()
def snapshot_of(
    texts: list[str],
    options: argparse.Namespace,
    *,
    portable: bool = True,
    prefers_value: bool = False,
    with_merged: bool = False,
    locked: Snapshot | None = None,
) -> tuple[Snapshot, bool]:
    """Load the targets; return their snapshot, and whether it is one value.

    Args:
        texts: the targets as the user gave them.
        options: those of the command, which may select configs.
        portable: whether the snapshot is for a lock file.
        prefers_value: as for `load_targets`.
        with_merged: whether to print notes on experiments that became one job.
        locked: an earlier snapshot, which saves the work for the jobs that are as in it.
    """
    load = _load_noting_merged_jobs if with_merged else load_targets
    target = load(texts, options, prefers_value=prefers_value)
    capture = Capture(portable=portable, locked=locked)
    if is_graph(target.value):
        with about(" ".join(texts)):
            capture.add_graph(target.value, functools.partial(with_progress, label="jobs"))
        return capture.snapshot, False
    named = [(target.name, target.value)] if is_of_sisyphus(target.value) else configs_of(target, options)
    for name, config in named:
        with about(name):
            capture.add(name, config)
        if isinstance(target.value, Generator):  # it may change a shared value for the next config
            capture.forget_values()
    return capture.snapshot, target.is_single


def _load_noting_merged_jobs(texts: list[str], options: argparse.Namespace, *, prefers_value: bool = False) -> Target:
    from i6_serialization.analysis.checks.merged import JobCalls  # which `verify` need not import

    calls = JobCalls()
    with calls.watched():
        target = load_targets(texts, options, prefers_value=prefers_value)
    for line in first_lines(calls.notes(target.value), 20):
        note(line)
    return target


def snapshot_apart(text: str, options: argparse.Namespace) -> tuple[Snapshot, bool]:
    """Like `snapshot_of`, but in a child process, so that nothing that the recipe remembers reaches the next target."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_send_snapshot, args=(text, options, theirs))
    child.start()
    theirs.close()
    try:
        answer = ours.recv()
    except EOFError:
        raise TargetError(f"Python ended abruptly while it loaded {text}.") from None
    finally:
        ours.close()
        child.join()
    if answer is None:
        raise ReportedError
    _, snapshot, is_single = answer
    return snapshot, is_single


def _send_snapshot(text: str, options: argparse.Namespace, pipe: Connection) -> None:
    try:
        snapshot, is_single = snapshot_of([text], options)
        pipe.send((_leaves_first(snapshot), snapshot, is_single))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        report_failure(error)
        pipe.send(None)


def _leaves_first(snapshot: Snapshot) -> list[Node]:
    """Return the nodes, without the user's values, in an order in which pickle needs no deep recursion."""
    ordered, seen = [], set()
    pending = [(node, False) for node in (*snapshot.configs.values(), *snapshot.jobs.values())]
    while pending:
        node, is_done = pending.pop()
        if is_done:
            node.live = tuple(value for value in node.live if type(value) is str)
            ordered.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            pending += [(node, True), *((edge.node, False) for edge in node.edges)]
    return ordered
