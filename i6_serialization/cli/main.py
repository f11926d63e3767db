"""Parses the command line and runs a command."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

from i6_serialization.cli.clone import use_cloned_sisyphus
from i6_serialization.cli.defaults import fill_in_targets, run_in, set_project_defaults
from i6_serialization.cli.failures import ERROR_STATUS, report_failure
from i6_serialization.cli.parser import make_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    use_cloned_sisyphus()  # before a command is imported, which decides whose classes we use
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal without UTF-8
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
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


def _run(arguments: list[str]) -> int:
    parser, parsers = make_parser(needed=arguments[:1])
    options = parser.parse_args(arguments)
    if options.command is None:
        parser.exit(ERROR_STATUS, parser.format_help())
    own_parser = parsers[options.command]
    set_project_defaults(options.command, own_parser)
    options = parser.parse_args(arguments)  # twice, so that --help works beside a damaged pyproject.toml
    folder = fill_in_targets(own_parser, options)
    if folder != os.getcwd():
        return run_in(folder, arguments, own_parser, options)
    status: int = importlib.import_module(f"i6_serialization.cli.{options.command}").run(options)
    return status
