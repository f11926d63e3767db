"""Parses the command line and runs a command."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from i6_serialization.cli.clone import use_cloned_sisyphus
from i6_serialization.cli.failures import ERROR_STATUS, PROGRAM, report_failure

COMMANDS = {
    "write": "write each config to DIR/NAME.HASH/returnn.config",
    "show": "print the text of a config, or of those that a graph's jobs write",
    "hash": "print the hash of each config",
    "check": "find mistakes before a job is queued",
    "explain": "show what is hashed, and what is not",
    "diff": "show why two hashes differ",
    "lock": "record the hashes in a lock file",
    "verify": "compare the hashes with a lock file",
    "cache": "list, show and prune cached calls",
    "migrate": "change a recipe tree's imports from upstream's serializers to these",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    use_cloned_sisyphus()  # before a command is imported, which decides whose classes we use
    parser = argparse.ArgumentParser(prog=PROGRAM, description="Config files and stable hashes from Python recipes.")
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
        report_failure(error)
        return ERROR_STATUS
    return status
