"""Parses the command line, and turns failures into messages."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence

import i6_serialization
from i6_serialization.cli.terminal import printable
from i6_serialization.errors import SerializationError, TargetError
from i6_serialization.source.homes import is_installed_path

COMMANDS = {
    "write": "write each config to DIR/NAME.HASH/returnn.config",
    "show": "print the text of a config",
    "hash": "print the hash of each config",
    "check": "find mistakes before a job is queued",
    "explain": "show what is hashed, and what is not",
    "diff": "show why two hashes differ",
    "lock": "record the hashes in a lock file",
    "verify": "compare the hashes with a lock file",
    "cache": "list, show and prune cached calls",
    "migrate": "change a recipe tree's imports from upstream's serializers to these",
}
ERROR_STATUS = 2

_PROGRAM = "i6-serialization"
_OWN_FOLDER = os.path.join(os.path.dirname(i6_serialization.__file__), "")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog=_PROGRAM, description="Config files and stable hashes from Python recipes.")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:  # only this command's imports are paid for
            command = importlib.import_module(f"i6_serialization.cli.{name}")
            command.add_arguments(subparser)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal without UTF-8
    try:
        status: int = command.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        _report(error)
        return ERROR_STATUS
    return status


def _report(error: Exception) -> None:
    """Show the user's own frames if their code was running, and else one line."""
    report = traceback.TracebackException.from_exception(error)
    outside = [frame for frame in report.stack if not frame.filename.startswith((_OWN_FOLDER, "<frozen "))]
    first = next((i for i, frame in enumerate(outside) if not is_installed_path(frame.filename)), None)
    if isinstance(error, SerializationError | OSError) and (first is None or isinstance(error, TargetError)):
        cause = error.__cause__
        if isinstance(cause, Exception) and _ran_users_code(cause):
            _report(cause)
        print(f"{_PROGRAM}: error: {printable(_message(error))}", file=sys.stderr)
        return
    if first is not None or isinstance(error, SyntaxError):
        report.stack[:] = [] if first is None else outside[first:]
    for line in "".join(report.format()).splitlines():
        print(printable(line), file=sys.stderr)


def _ran_users_code(error: Exception) -> bool:
    files = (frame.filename for frame in traceback.extract_tb(error.__traceback__))
    return any(not file.startswith((_OWN_FOLDER, "<")) and not is_installed_path(file) for file in files)


def _message(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
