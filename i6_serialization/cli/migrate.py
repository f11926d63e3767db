"""Change recipes from upstream's serializer imports to this package's, and list those that must stay."""

from __future__ import annotations

import argparse
import difflib
import os
import sys
from collections.abc import Iterator

from i6_serialization.cli.terminal import printable
from i6_serialization.errors import SourceError
from i6_serialization.migrate.plan import Change, make_plan
from i6_serialization.migrate.sources import lines_of

_LINKS_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a Python file, or a folder to search for them")
    parser.add_argument("--write", action="store_true", help="change the files (default: only show the diff)")


def run(args: argparse.Namespace) -> int:
    plan = make_plan(args.paths)
    changed = 0
    for change in plan.changes:
        try:
            if args.write:
                change.source.replace(change.text)
            changed += 1
        except (OSError, SourceError) as error:
            plan.failures.append((change.source.path, error))
    # Only now: if the reader of the diff quits early, as `head` does, the files are not left half migrated.
    failed = {path for path, _ in plan.failures}
    for change in plan.changes:
        if change.source.path not in failed:
            _show(change)
    for left in plan.left:
        _say(f"{left.path}:{left.line}: left as it is: {left.name} {left.reason}")
    for link in plan.links[:_LINKS_SHOWN]:
        _say(f"{link}: a symbolic link, not followed; name it to migrate it")
    if len(plan.links) > _LINKS_SHOWN:
        _say(f"{len(plan.links) - _LINKS_SHOWN} more symbolic links were not followed")
    for path, failure in plan.failures:
        _say(f"{path}: skipped: {getattr(failure, 'strerror', None) or failure}")
    summary = f"{changed} of {_count(plan.files, 'file')} {'changed' if args.write else 'would change'}"
    summary += f", {_count(len(plan.left), 'import')} left" if plan.left else ""
    summary += f", {len(plan.failures)} skipped" if plan.failures else ""
    _say(summary + (". Add --write to apply this." if changed and not args.write else "."))
    return 1 if plan.failures else 0


def _show(change: Change) -> None:
    if sys.stdout.isatty():
        for line in _diff(change.source.path, lines_of(change.source.text), lines_of(change.text)):
            print(printable(line.rstrip("\r\n").expandtabs()))
        return
    # The files' own bytes, so that `patch -p0` takes it. Latin-1 maps each byte to one character and back.
    old, new = (change.source.encode(text).decode("latin-1") for text in (change.source.text, change.text))
    path = os.fsencode(change.source.path).decode("latin-1")
    sys.stdout.buffer.write("".join(_diff(path, lines_of(old), lines_of(new))).encode("latin-1"))
    sys.stdout.buffer.flush()


def _diff(path: str, old: list[str], new: list[str]) -> Iterator[str]:
    name = f"{path}\t" if " " in path else path  # where the name ends, for patch
    for line in difflib.unified_diff(old, new, name, name):
        yield line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n"


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
