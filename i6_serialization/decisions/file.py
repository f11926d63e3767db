"""The text of ``hashes.accepted``: a line with the format's version, then one decision to a line, sorted by job."""

from __future__ import annotations

import json
import os
import pathlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from i6_serialization.errors import DecisionError, LimitError
from i6_serialization.files import replacing, write_text

FILE_NAME = "hashes.accepted"
FORMAT = 1
MAX_BYTES = 50_000_000

KEEP_ID = "keep-id"  # the job takes its predecessor's hash, which is the detail
RUN_AGAIN = "run-again"  # the guard lets the job run; the detail is its predecessor's hash
KEEP_RESULT = "keep-result"  # a difference from what ran is harmless; the detail is its digest
NEW_ID = "new-id"  # the job takes a new hash, which is the detail

_HEADER = f"# i6-serialization decisions, format {FORMAT}. Deleting a line undoes it."
_VERSION = re.compile(r"# i6-serialization decisions, format (\d{1,9})\b")
_TEXT = r'("(?:[^"\\]|\\.)*")'
_LINE = re.compile(
    rf"([\w/]+\.[\w./-]+)\s+({KEEP_ID}|{RUN_AGAIN}|{KEEP_RESULT}|{NEW_ID})\s+([A-Za-z0-9_./-]+)"
    rf"\s+name={_TEXT}\s+cause={_TEXT}\s+reason={_TEXT}"
)


class Decision(NamedTuple):
    """One line of the file. Only the first three fields have an effect; the others are for people."""

    job_id: str
    action: str
    detail: str
    name: str = ""
    cause: str = ""
    reason: str = ""
    line: int = 0

    def __str__(self) -> str:
        texts = f"name={_quoted(self.name)} cause={_quoted(self.cause)} reason={_quoted(self.reason)}"
        return f"{self.job_id} {self.action} {self.detail} {texts}"


def read_decisions(file: str) -> list[Decision]:
    """Return the decisions in ``file``, and none if it does not exist. Their order and repeats do not matter."""
    lines = _lines(file)
    versions = {int(found[1]): number for number, line in enumerate(lines, 1) if (found := _VERSION.match(line))}
    for version in versions.keys() - {FORMAT}:
        raise DecisionError(
            f"{file}:{versions[version]}: format {version} is not known here; upgrade i6_serialization."
        )
    decisions = [_parsed(line, number, file) for number, line in enumerate(lines, 1) if _is_decision(line)]
    if decisions and not versions:
        raise DecisionError(f"{file}:1: the line with the format is missing; start the file with: {_HEADER}")
    return decisions


def add_decisions(file: str, decisions: Iterable[Decision]) -> None:
    """Sort ``decisions`` into ``file``. A comment stays above the line that it was written above."""
    comments: list[str] = []
    comments_above: dict[str, list[str]] = {str(decision): [] for decision in decisions}
    for line in _lines(file):
        if _is_decision(line):
            comments_above.setdefault(line, []).extend(comments)
            comments = []
        elif line and not _VERSION.match(line):
            comments.append(line)
    body = [text for line in sorted(comments_above) for text in (*comments_above[line], line)]
    write_text(file, "\n".join([_HEADER, *body, *comments, ""]))


def let_git_merge(file: str) -> str:
    """Have git merge ``file`` by taking the lines of both sides, and return the name of the file that says so.

    Without this, two branches that add lines at the same place are a conflict.
    """
    folder, name = os.path.split(os.path.realpath(file))
    attributes, rule = pathlib.Path(folder, ".gitattributes"), f"/{name} merge=union".encode()
    lines = attributes.read_bytes().splitlines() if attributes.exists() else []
    if rule not in lines:
        with replacing(attributes) as stream:
            stream.write(b"\n".join([*lines, rule, b""]))
    return attributes.name


def _lines(file: str) -> list[str]:
    if not os.path.lexists(file):  # a broken link is an error: going on without its decisions would retrain
        return []
    with open(file, "rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LimitError(f"{file} has more than {MAX_BYTES:,} bytes; delete the lines of jobs that are gone.")
    try:
        return [line.strip() for line in re.split(r"\r\n?|\n", data.decode("utf-8-sig"))]
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise DecisionError(f"{file}:{number}: this line is not UTF-8; save the file as UTF-8.") from None


def _is_decision(line: str) -> bool:
    return bool(line) and not line.startswith("#")


def _parsed(line: str, number: int, file: str) -> Decision:
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
        raise DecisionError(f"{file}:{number}: a merge conflict; delete its markers, and keep the lines of both sides.")
    found = _LINE.fullmatch(line)
    try:
        if found:
            name, cause, reason = (json.loads(text, strict=False) for text in found.groups()[3:])
            return Decision(found[1], found[2], found[3], name, cause, reason, number)
    except ValueError:
        pass  # a wrong escape in one of the texts
    raise DecisionError(
        f"{file}:{number}: {line[:200]!r} is no decision. Restore the line from git, or delete it and run `accept` "
        'again. A decision reads: JOB ACTION HASH name="..." cause="..." reason="..."'
    )


def _quoted(text: str) -> str:
    """Return ``text`` as a JSON string that keeps other alphabets readable, and holds no kind of line break."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in quoted)
