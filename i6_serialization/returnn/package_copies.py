"""The lines that make a config import its local package copies, whatever its other code does to ``sys.path``."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from i6_serialization.objects.pieces import Piece
from i6_serialization.source.indentation import split_lines

_COPIES_FIRST = "sys.path.insert(0, os.path.dirname(__file__))\n"
_REORDERS_PATH = re.compile(r"sys(_\d+)?\.path(\.insert\(|\[| = )")


def with_copies_on_path(pieces: list[Piece], roots: Iterable[str]) -> list[Piece]:
    """Return the pieces of a file with the copies put first on the path, and ``roots`` last for what is not copied.

    This stands at the top, because the first import from a package decides where all of it comes from.
    """
    lines = ["import os\nimport sys\n\n", _COPIES_FIRST, *(f"sys.path.append({root!r})\n" for root in roots), "\n"]
    first_lines = [n for n, piece in enumerate(pieces) if isinstance(piece, str) and "from __future__ " in piece]
    position = max(first_lines, default=0) + 1
    return [*pieces[:position], "\n", "".join(lines), *pieces[position:]]


def keeping_copies_first(text: str) -> str:
    """Return the text of a file with the copies put first again after each statement that may have displaced them."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError):  # `check` and RETURNN say where
        return text
    lines = split_lines(text)
    is_on_path = False
    ends = []
    for statement, following in zip(statements, [*statements[1:], None], strict=True):
        source = "".join(lines[statement.lineno - 1 : statement.end_lineno])
        shares_its_line = following is not None and following.lineno == statement.end_lineno
        if source == _COPIES_FIRST:
            is_on_path = True
        elif is_on_path and _REORDERS_PATH.search(source) and not shares_its_line:
            ends.append(statement.end_lineno or statement.lineno)
    for end in reversed(ends):
        lines.insert(end, _COPIES_FIRST)
    return "".join(lines)
