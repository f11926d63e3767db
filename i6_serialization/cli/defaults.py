"""Fills in what the command line leaves out from the project's ``pyproject.toml``."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from i6_serialization.cli.parser import PATH_PLACEHOLDERS, arguments_of
from i6_serialization.project import TABLE, project_settings

_NO_TARGET = (
    f'name a TARGET, such as config/asr.py, or put targets = ["config/asr.py"] under [tool.{TABLE}] in pyproject.toml'
)


def set_project_defaults(command: str, parser: argparse.ArgumentParser) -> None:
    """Give ``command`` the project's lock file, or its silenced problems, to which ``--ignore`` adds."""
    if command in ("lock", "verify") and project_settings().lock_file:
        parser.set_defaults(file=os.path.relpath(str(project_settings().lock_file)))
    if command == "check":
        parser.set_defaults(ignore=list(project_settings().ignore))


def fill_in_targets(parser: argparse.ArgumentParser, options: argparse.Namespace) -> str:
    """Take the project's targets if the command names none, and return the folder from which the targets count."""
    if getattr(options, "targets", None) != []:
        return os.getcwd()
    options.targets = list(project_settings().targets)
    if not options.targets:
        parser.error(_NO_TARGET)
    return str(project_settings().folder)


def run_in(folder: str, arguments: Sequence[str], parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    """Run the command anew in ``folder``. Changing there is not enough: Sisyphus reads ``settings.py`` on import."""
    import subprocess

    given_paths = [
        f"{argument.option_strings[-1]}={os.path.abspath(getattr(options, argument.dest))}"
        for argument in arguments_of(parser)
        if argument.metavar in PATH_PLACEHOLDERS and getattr(options, argument.dest) != argument.default
    ]
    return subprocess.call([sys.executable, "-m", "i6_serialization", *arguments, *given_paths], cwd=folder)
