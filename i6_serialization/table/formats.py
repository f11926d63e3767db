"""A table as text, CSV, Markdown, LaTeX or JSON. In each, what users wrote stays text."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from i6_serialization.errors import ArgumentError
from i6_serialization.table.building import Table
from i6_serialization.table.cells import Cell, Rounded, cell_text

# A spreadsheet computes a cell that starts with one of these, or with its full-width form.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_MARKDOWN_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKDOWN_MARKS = re.compile(
    r"""[\\`*\[\]|~$&<>@^{}]
    | (?<![^\W_])_ | _(?![^\W_])  # inside a word it is no emphasis
    | :(?=[^\s\d]) | (?<=www)\.   # a link or an emoji
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LATEX_MARKS = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "{}$&#_%"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # the `\\` of the row before would take these for its options
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
    }
)
_LATEX_LIGATURES = re.compile(r"([-,])(?=\1)")


class _Column(NamedTuple):
    texts: list[str]  # the heading comes first
    is_numeric: bool


def render(table: Table, format: str = "text") -> str:
    """Return the table in one of `FORMATS`. The text ends in a line break, and has no other control character.

    >>> print(render(Table(["name", "lr"], [{"name": "=a", "lr": 0.1}, {"name": "b"}]), "csv"), end="")
    name,lr
    '=a,0.1
    b,
    """
    if format not in _WRITERS:
        raise ArgumentError(f"there is no table format {format!r}; choose one of {', '.join(FORMATS)}.")
    return _WRITERS[format](table)


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _texts(table: Table, heading: str) -> list[str]:
    """Return a column's cells as text. Its strings are quoted if two values would look alike, as 1 and "1" do."""
    exact = [repr(row[heading]) if heading in row else "" for row in table.rows]
    if not any(isinstance(row.get(heading), str) for row in table.rows):
        return exact
    plain = [cell_text(row[heading]) if heading in row else "" for row in table.rows]
    return exact if len(set(map(_visible, plain))) < len(set(exact)) else plain


def _columns(table: Table, escape: Callable[[str], str]) -> list[_Column]:
    columns = []
    for heading in table.headings:
        texts = [heading, *_texts(table, heading)]
        escaped = {text: escape(_visible(text)) for text in set(texts)}
        kinds = {type(row.get(heading)) for row in table.rows} - {type(None)}
        is_numeric = bool(kinds) and kinds <= {int, float, Rounded}
        columns.append(_Column([escaped[text] for text in texts], is_numeric))
    return columns


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _aligned(columns: list[_Column], least_width: int = 0) -> list[tuple[str, ...]]:
    """Return the heading and the rows, with the cells of a column padded to one width."""
    padded = []
    for texts, is_numeric in columns:
        widths = {text: _width(text) for text in set(texts)}
        widest = max(least_width, *widths.values())
        pad = str.rjust if is_numeric else str.ljust
        padded.append([pad(text, widest - widths[text] + len(text)) for text in texts])
    return list(zip(*padded, strict=True))


def _as_text(table: Table) -> str:
    return "".join("  ".join(line).rstrip() + "\n" for line in _aligned(_columns(table, str)))


def _as_csv(table: Table) -> str:
    columns = []
    for heading in table.headings:
        column = [_csv_text(heading)]
        for row, text in zip(table.rows, _texts(table, heading), strict=True):
            column.append(text if isinstance(row.get(heading), int | float) else _csv_text(text))
        columns.append(column)
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(zip(*columns, strict=True))
    return output.getvalue()


def _csv_text(text: str) -> str:
    """Put an apostrophe before a formula, also after a semicolon, where spreadsheets in much of Europe split."""
    parts = _visible(text).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)


def _markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(lambda mark: _MARKDOWN_ENTITIES.get(mark[0], f"\\{mark[0]}"), text)


def _as_markdown(table: Table) -> str:
    columns = _columns(table, _markdown_text)
    if not columns:
        return ""
    headings, *rows = _aligned(columns, least_width=3)
    rule = tuple(
        "-" * (_width(heading) - 1) + (":" if column.is_numeric else "-")
        for heading, column in zip(headings, columns, strict=True)
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in (headings, rule, *rows))


def _latex_text(text: str) -> str:
    return _LATEX_LIGATURES.sub(r"\1{}", text.translate(_LATEX_MARKS))


def _as_latex(table: Table) -> str:
    columns = _columns(table, _latex_text)
    if not columns:
        return ""
    headings, *rows = (" & ".join(line) + r" \\" for line in _aligned(columns))
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", headings, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "".join(f"{line}\n" for line in lines)


def json_value(cell: Cell) -> Cell:
    """Return a cell for strict JSON, which has no NaN or infinity: those become strings."""
    if isinstance(cell, list):
        return [json_value(element) for element in cell]
    if isinstance(cell, float) and not math.isfinite(cell):
        return repr(cell)
    return cell


def _as_json(table: Table) -> str:
    rows = [json.dumps({heading: json_value(row.get(heading)) for heading in table.headings}) for row in table.rows]
    return "[\n  " + ",\n  ".join(rows) + "\n]\n" if rows else "[]\n"


_WRITERS = {"text": _as_text, "csv": _as_csv, "markdown": _as_markdown, "latex": _as_latex, "json": _as_json}

FORMATS = tuple(_WRITERS)
