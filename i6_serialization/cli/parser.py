"""Builds the parser of the command line, with its help texts and its messages for slips."""

from __future__ import annotations

import argparse
import importlib
import textwrap
from collections.abc import Container, Iterator
from typing import Any, NoReturn

import i6_serialization
from i6_serialization.cli.commands import COMMANDS, Command
from i6_serialization.cli.failures import ERROR_STATUS, PROGRAM
from i6_serialization.cli.terminal import printable
from i6_serialization.errors import suggestion

# An argument with one of these placeholders in the usage names a file or folder.
PATH_PLACEHOLDERS = frozenset({"DIR", "F", "FILE", "PATH"})

_WIDTH = 78


class Parser(argparse.ArgumentParser):
    """Answers a mistake with the usage of the innermost command, and with the nearest name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": argparse.RawDescriptionHelpFormatter, **options})

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse what is left over here: argparse would pass it up, and show the usage of the whole program."""
        options, rest = super().parse_known_args(args, namespace)
        if rest:
            hint = suggestion(rest[0].partition("=")[0], self._option_string_actions) if rest[0][:1] == "-" else ""
            self.error(f"unrecognized arguments: {' '.join(rest)}.{hint}")
        return options, rest

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            names = list(map(str, action.choices))
            hint = suggestion(value, names) if isinstance(value, str) else ""
            raise argparse.ArgumentError(action, f"invalid choice: {value!r}.{hint} Choose from {', '.join(names)}.")

    def error(self, message: str) -> NoReturn:
        """Print the usage and ``message``, and exit."""
        super().error(printable(message))


def make_parser(needed: Container[str]) -> tuple[Parser, dict[str, Parser]]:
    """Return the program's parser and each command's. Only the ``needed`` commands are imported for their options."""
    parser = Parser(
        prog=PROGRAM,
        description="Config files and stable hashes from Python recipes.",
        epilog=f"`{PROGRAM} COMMAND --help` gives a command's options and an example.",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {i6_serialization.__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    parsers = {}
    for name, command in COMMANDS.items():
        sentence = textwrap.fill(f"{command.summary[0].upper()}{command.summary[1:]}.", _WIDTH)
        parsers[name] = subparser = subparsers.add_parser(name, help=command.summary, description=sentence)
        if name in needed:
            importlib.import_module(f"i6_serialization.cli.{name}").add_arguments(subparser)
            _end_help_with(subparser, command)
    return parser, parsers


def arguments_of(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    """Yield the arguments of a parser, and of the commands below it."""
    yield from parser._actions
    for below in _parsers_below(parser):
        yield from arguments_of(below)


def _parsers_below(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    actions = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    return [below for action in actions for below in action.choices.values()]


def _end_help_with(parser: argparse.ArgumentParser, command: Command) -> None:
    statuses = {0: command.status_0, 1: command.status_1, ERROR_STATUS: "an error, as the message says"}
    lines = [
        textwrap.fill(f"  {status}  {meaning}", _WIDTH, subsequent_indent=" " * 5)
        for status, meaning in statuses.items()
        if meaning
    ]
    parts = [
        textwrap.fill(parser.epilog or "", _WIDTH),
        f"example:\n  {PROGRAM} {parser.get_default('example') or command.example}",
        "\n".join(["exit status:", *lines]),
    ]
    parser.epilog = "\n\n".join(filter(None, parts))
    for below in _parsers_below(parser):
        _end_help_with(below, command)
