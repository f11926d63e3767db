"""Which values differ between rows, and so are worth a column."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from i6_serialization.hashing.encode import short_hash
from i6_serialization.table.cells import Cell, DottedName, is_same

_MOST_ELEMENTS = 4  # of one list, as columns of their own
_ELEMENT = re.compile(r"(.+)\[\d+\]")


class Row(NamedTuple):
    """One experiment. A name that a row lacks is an empty cell."""

    labels: Mapping[str, Cell]  # the first columns, such as its name and hash
    values: Mapping[str, Cell]  # its flattened config; only the values that differ between rows become columns
    results: Mapping[str, Cell] = {}  # the last columns
    kind: str = ""  # such as a job's class; that only one kind has a value is no difference


def differing(rows: Sequence[Row]) -> list[str]:
    """Return the names of the values that differ, or that some rows of one kind have and others lack."""
    first: dict[str, Cell] = {}
    found = set()
    holders: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        holders[row.kind].update(row.values.keys())
        for name, cell in row.values.items():
            known = first.setdefault(name, cell)
            if known is not cell and name not in found and not is_same(known, cell):
                found.add(name)
    for kind, size in Counter(row.kind for row in rows).items():
        found.update(name for name, count in holders[kind].items() if count < size)
    names = [name for name in first if name in found]
    return [name for name in names if not (isinstance(first[name], DottedName) and _is_implied(name, names, rows))]


def _is_implied(name: str, columns: list[str], rows: Sequence[Row]) -> bool:
    """Tell whether a column only names the class of an object, which its fields show to be there or not."""
    first, *others = (row.values[name] for row in rows if name in row.values)
    if not all(cell == first for cell in others):
        return False
    fields = [column for column in columns if column.startswith(f"{name}.")]
    return any(all((field in row.values) == (name in row.values) for row in rows) for field in fields)


def with_lists_joined(names: list[str], rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """Give one column to a long list in which many elements differ, such as a learning rate for each epoch."""
    owners = {name: element[1] for name in names if (element := _ELEMENT.fullmatch(name))}
    counts = Counter(owners.values())
    joined = {owner for owner, count in counts.items() if count > _MOST_ELEMENTS}
    joined = {owner for owner in joined if all(_is_plain_list(owner, row) for row in rows)}
    if not joined:
        return names, list(rows)
    columns = [owners[name] if owners.get(name) in joined else name for name in names]
    return list(dict.fromkeys(columns)), [_with_outlines(row, joined) for row in rows]


def _elements(owner: str, row: Row) -> list[Cell]:
    elements: list[Cell] = []
    while (name := f"{owner}[{len(elements)}]") in row.values:
        elements.append(row.values[name])
    return elements


def _is_plain_list(owner: str, row: Row) -> bool:
    """Tell whether `_elements` finds all that the list holds: no dict or object stands between them."""
    return len(_elements(owner, row)) == sum(name.startswith(f"{owner}[") for name in row.values)


def _with_outlines(row: Row, owners: set[str]) -> Row:
    values = dict(row.values)
    for owner in owners:
        if elements := _elements(owner, row):
            ends = f"[{elements[0]!r:.24}, ..., {elements[-1]!r:.24}]"
            values[owner] = f"{ends} ({len(elements)} #{short_hash(repr(elements))[:8]})"
    return row._replace(values=values)
