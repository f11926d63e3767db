"""Change recipes from upstream's serializer imports to this package's, and list those that must stay."""

from __future__ import annotations

import argparse
import difflib
import os
import sys
from collections.abc import Iterator

from i6_serialization.cli.terminal import printable, with_progress
from i6_serialization.errors import SourceError
from i6_serialization.migrate.plan import Change, Plan, make_plan
from i6_serialization.source.indentation import split_lines

_LINKS_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the paths and ``--write``."""
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a Python file, or a folder to search for them")
    parser.add_argument("--write", action="store_true", help="change the files (default: only show the diff)")


def run(args: argparse.Namespace) -> int:
    """Print the diff and what was left, and with ``--write`` change the files."""
    plan = make_plan(args.paths, lambda items, label: with_progress(items, label=label))
    changes = _applied(plan) if args.write else plan.changes
    # Only now: if the reader of the diff quits early, as `head` does, the files are not left half migrated.
    for change in changes:
        _show(change)
    for left in plan.left:
        _say(f"{left.path}:{left.line}: left as it is: {left.name} {left.reason}")
    for link in plan.links[:_LINKS_SHOWN]:
        _say(f"{link}: a symbolic link, not followed; name it to migrate it")
    if len(plan.links) > _LINKS_SHOWN:
        _say(f"{len(plan.links) - _LINKS_SHOWN} more symbolic links were not followed")
    for path, failure in plan.failures:
        _say(f"{path}: skipped: {getattr(failure, 'strerror', None) or failure}")
    _say(_summary(plan, len(changes), is_written=args.write))
    return 1 if plan.failures else 0


def _applied(plan: Plan) -> list[Change]:
    """Replace the files, and return the changes that were made. The others join the plan's failures."""
    applied = []
    for change in with_progress(plan.changes, label="writing files"):
        try:
            change.source.replace(change.text)
            applied.append(change)
        except (OSError, SourceError) as error:
            plan.failures.append((change.source.path, error))
    return applied


def _summary(plan: Plan, changed: int, *, is_written: bool) -> str:
    summary = f"{changed} of {_count(plan.files, 'file')} {'changed' if is_written else 'would change'}"
    if plan.left:
        summary += f", {_count(len(plan.left), 'import')} left"
    if plan.failures:
        summary += f", {len(plan.failures)} skipped"
    if changed and not is_written:
        summary += ". Add --write to apply this"
    return f"{summary}."


def _show(change: Change) -> None:
    if sys.stdout.isatty():
        for line in _diff(change.source.path, split_lines(change.source.text), split_lines(change.text)):
            print(printable(line.rstrip("\r\n").expandtabs()))
        return
    # The files' own bytes, so that `patch -p0` takes it. Latin-1 maps each byte to one character and back.
    old, new = (change.source.encode(text).decode("latin-1") for text in (change.source.text, change.text))
    path = os.fsencode(change.source.path).decode("latin-1")
    sys.stdout.buffer.write("".join(_diff(path, split_lines(old), split_lines(new))).encode("latin-1"))
    sys.stdout.buffer.flush()


def _diff(path: str, old: list[str], new: list[str]) -> Iterator[str]:
    name = f"{path}\t" if " " in path else path  # where the name ends, for patch
    for line in difflib.unified_diff(old, new, name, name):
        yield line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
