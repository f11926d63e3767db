"""From flat rows to a table: which columns it has, what they are called, and in which order the rows come."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from i6_serialization.errors import ArgumentError
from i6_serialization.table.cells import Cell, DottedName, rounded
from i6_serialization.table.columns import Row, differing, with_lists_joined
from i6_serialization.table.names import endings, matching, short_names

_DIGITS = re.compile(r"([0-9]{1,100})")


class Table(NamedTuple):
    """The headings of the columns, and for each row its cells by heading."""

    headings: list[str]
    rows: list[dict[str, Cell]]


def build_table(
    rows: Iterable[Row],
    *,
    columns: Sequence[str] = (),
    sort: Sequence[str] = (),
    results: Sequence[str] = (),
    digits: int | None = None,
) -> Table:
    """Return the table of these rows.

    Args:
        rows: The experiments.
        columns: The values to show in place of those that differ. Each is a name, the end of one, the name of a
            branch, or a pattern with ``*`` and ``?``. Naming a label or a result leaves out the others of its kind.
        sort: The columns to order the rows by, shown or not. A leading ``-`` puts the largest first. Empty cells and
            NaN always come last.
        results: Results that get a column even if no row has them.
        digits: The decimal places of the results. The rows are sorted by the exact numbers.

    >>> rows = [Row({"name": "a"}, {"opt.lr": 0.2, "dim": 8}), Row({"name": "b"}, {"opt.lr": 0.1, "dim": 8})]
    >>> build_table(rows, sort=["lr"]).rows
    [{'name': 'b', 'lr': 0.1}, {'name': 'a', 'lr': 0.2}]
    """
    rows = list(rows)
    labels = _names(row.labels for row in rows)
    values = _names(row.values for row in rows)
    outcomes = _names([dict.fromkeys(results), *(row.results for row in rows)])
    result_headings = {name: f"result.{name}" if name in labels else name for name in outcomes}
    fixed = [*labels, *result_headings.values()]
    named: list[str] = []
    if columns and rows:
        shown, named = _picked(columns, values, fixed, rows)
    else:
        shown, rows = with_lists_joined(differing(rows), rows)
    headings = short_names(shown, taken=fixed)
    cells = [
        {
            **row.labels,
            **{heading: row.values[name] for name, heading in headings.items() if name in row.values},
            **{result_headings[name]: cell for name, cell in row.results.items()},
        }
        for row in rows
    ]
    for heading in headings.values():
        _shorten_dotted_names(cells, heading)
    table = Table([*labels, *headings.values(), *result_headings.values()], cells)
    order = list(range(len(rows)))
    for key in reversed(sort if rows else ()):
        name = key.removeprefix("-")
        column = _column_to_sort(name, table, rows, values, list(result_headings.values()))
        order = _sorted(order, column, is_descending=name != key)
    if digits is not None:
        for row in cells:
            row.update({heading: rounded(row[heading], digits) for heading in row.keys() & result_headings.values()})
    kept = [*_narrowed(labels, named), *headings.values(), *_narrowed(list(result_headings.values()), named)]
    if named:
        cells = [{heading: row[heading] for heading in kept if heading in row} for row in cells]
    return Table(kept, [cells[index] for index in order])


def _narrowed(headings: list[str], named: list[str]) -> list[str]:
    return [heading for heading in headings if heading in named] or headings


def _names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    names: dict[str, Any] = {}
    for row in rows:
        names.update(row)
    return list(names)


def _picked(
    patterns: Sequence[str], names: list[str], fixed: list[str], rows: list[Row]
) -> tuple[list[str], list[str]]:
    """Return the values that the patterns name, and the labels and results that the remaining patterns name."""
    picked: list[str] = []
    named: list[str] = []
    for pattern in patterns:
        found = matching(pattern, names) or matching(pattern.removeprefix("config."), names)
        if pattern in fixed:  # a value of this name has a longer heading, such as config.name
            found = []
        if not found:
            if not (headings := matching(pattern, fixed)):
                raise _no_column(pattern, names, fixed)
            named += headings
        picked += found if "*" in pattern else _with_fields(found, names, rows)
    return list(dict.fromkeys(picked)), named


def _with_fields(found: list[str], names: list[str], rows: list[Row]) -> list[str]:
    """Whoever names an object means its fields, and its own cell, the class, only if that differs."""
    picked = []
    for name in found:
        fields = [other for other in names if other.startswith(f"{name}.")]
        if not fields or len({repr(row.values.get(name)) for row in rows}) > 1:
            picked.append(name)
        picked += fields
    return picked


def _no_column(pattern: str, names: list[str], headings: list[str]) -> ArgumentError:
    known = dict.fromkeys([*headings, *(end for name in names for end in endings(name))])
    if near := difflib.get_close_matches(pattern, known, 3):
        return ArgumentError(f"there is no column {pattern!r}; did you mean {' or '.join(map(repr, near))}?")
    return ArgumentError(f"there is no column {pattern!r}; --columns '*' shows all that there are.")


def _shorten_dotted_names(rows: list[dict[str, Cell]], heading: str) -> None:
    cells = [row.get(heading) for row in rows]
    texts = {cell for cell in cells if type(cell) is str}
    short = short_names({cell for cell in cells if isinstance(cell, DottedName)} - texts, taken=texts)
    for row, cell in zip(rows, cells, strict=True):
        if isinstance(cell, DottedName):
            row[heading] = str(short.get(cell, cell))


def _column_to_sort(name: str, table: Table, rows: list[Row], values: list[str], results: list[str]) -> list[Cell]:
    if name in table.headings:
        return [row.get(name) for row in table.rows]
    if fitting := [heading for heading in results if heading.endswith((f"/{name}", f".{name}"))]:
        return [row.get(_only_one(name, fitting)) for row in table.rows]
    found = matching(name, values)
    if not found:
        raise _no_column(name, values, table.headings)
    column = _only_one(name, [each for each in differing(rows) if each in found] or found[:1])
    return [row.values.get(column) for row in rows]


def _only_one(name: str, columns: list[str]) -> str:
    if len(columns) > 1:
        raise ArgumentError(f"cannot sort by {name!r}, which may be {' or '.join(map(repr, columns[:4]))}; name one.")
    return columns[0]


def _sorted(order: list[int], cells: list[Cell], *, is_descending: bool) -> list[int]:
    empty = {index for index in order if cells[index] is None or cells[index] != cells[index]}
    filled = [index for index in order if index not in empty]
    filled.sort(key=lambda index: sort_key(cells[index]), reverse=is_descending)
    return filled + [index for index in order if index in empty]


def sort_key(cell: Cell) -> tuple[int, Any]:
    """Numbers come before text, in which ``run2`` comes before ``run10``."""
    if isinstance(cell, int | float):
        return 0, cell
    if isinstance(cell, list):
        return 2, [sort_key(element) for element in cell]
    parts = _DIGITS.split(str(cell))
    return 1, [int(part) if index % 2 else part for index, part in enumerate(parts)]
