"""Blank lines between the pieces of a config file, as black sets them."""

from __future__ import annotations

import re
from collections.abc import Iterable

_DEFINITION = re.compile(r"(?:#.*\n)*(?:def |async def |class |@)")
_IMPORT = ("import ", "from ")


def spaced(texts: Iterable[str]) -> str:
    """Join texts: definitions stand two lines apart, and anything else at most one. The texts stay as they are."""
    parts: list[str] = []
    previous, newlines = "", 0
    for text in texts:
        body = text.strip("\n")
        if not body:
            newlines += len(text)
            continue
        newlines += len(text) - len(text.lstrip("\n"))
        if previous:
            parts.append("\n" * _line_ends(previous, body, newlines))
        parts.append(body)
        previous, newlines = body, len(text) - len(text.rstrip("\n"))
    return "".join(parts) + "\n"


def _line_ends(above: str, below: str, given: int) -> int:
    last = _last_statement(above)
    if not given or below[0].isspace() or last.startswith("@"):  # a fragment goes on
        return given
    if _DEFINITION.match(below) or _DEFINITION.match(last):
        return 3
    if last.startswith(_IMPORT) and not below.startswith(_IMPORT):
        return 2
    return min(given, 2)


def _last_statement(text: str) -> str:
    end = len(text)
    while True:
        start = text.rfind("\n", 0, end) + 1
        if not start or (start < end and text[start] not in " \t)]}"):
            return text[start:end]
        end = start - 1
