"""``completion SHELL``: print a script for the shell's tab completion."""

from __future__ import annotations

import argparse

import shtab

from i6_serialization.cli.commands import COMMANDS
from i6_serialization.cli.parser import PATH_PLACEHOLDERS, arguments_of, make_parser

_FILE_PLACEHOLDERS = PATH_PLACEHOLDERS | {"TARGET", "OLD", "NEW"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell that will read the script")


def run(options: argparse.Namespace) -> int:
    """Print the script. It holds all commands and options, so pressing Tab starts no Python."""
    parser, _ = make_parser(COMMANDS)
    for argument in arguments_of(parser):
        if argument.metavar in _FILE_PLACEHOLDERS:
            vars(argument)["complete"] = shtab.FILE
    print(shtab.complete(parser, options.shell))
    return 0
