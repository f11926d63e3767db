"""Turns a command's failure into a message."""

from __future__ import annotations

import os
import sys
import traceback

import i6_serialization
from i6_serialization.cli import clone
from i6_serialization.cli.terminal import printable
from i6_serialization.errors import SerializationError, TargetError
from i6_serialization.source.homes import is_installed_path

PROGRAM = "i6-serialization"
ERROR_STATUS = 2

_OWN_FOLDER = os.path.join(os.path.dirname(i6_serialization.__file__), "")


class ReportedError(Exception):
    """The command has failed, and the user has been told why."""


def report_failure(error: Exception) -> None:
    """Show the user's own frames if their code was running, and else one line."""
    if isinstance(error, ReportedError):
        return
    if clone.is_missing_sisyphus(error):
        error = TargetError(clone.ADVICE)
    report = traceback.TracebackException.from_exception(error)
    outside = [frame for frame in report.stack if not frame.filename.startswith((_OWN_FOLDER, "<frozen "))]
    first = next((i for i, frame in enumerate(outside) if not is_installed_path(frame.filename)), None)
    if isinstance(error, SerializationError | OSError) and (first is None or isinstance(error, TargetError)):
        cause = error.__cause__
        if isinstance(cause, Exception) and _ran_users_code(cause):
            report_failure(cause)
        print(f"{PROGRAM}: error: {printable(_message(error))}", file=sys.stderr)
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
