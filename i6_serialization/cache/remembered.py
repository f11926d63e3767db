"""The values that an entry's header holds of its arguments and its result, as the cells of a table."""

from __future__ import annotations

import ast
import contextlib
import datetime
import enum
import json
import numbers
import pathlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from i6_serialization.cache.description import Description
from i6_serialization.cache.digests import digests_of
from i6_serialization.cache.keys import SPELLING
from i6_serialization.cache.scripts import SCRIPT_MODULES, importable_name
from i6_serialization.table import Cell, flatten
from i6_serialization.table.cells import DottedName
from i6_serialization.table.names import key_step
from i6_serialization.values.kind import fields_of

MAX_ARGUMENT_VALUES = 2000  # for each argument
MAX_ARGUMENT_BYTES = 64_000  # for all arguments together
MAX_RESULT_VALUES = 100
MAX_RESULT_BYTES = 4000

_DIGEST_LENGTH = 8
_PLAIN = (numbers.Number, str, enum.Enum, pathlib.PurePath, datetime.date, datetime.timedelta)
_KEYWORD = re.compile(r"(\w+)\[(['\"].*)\]")
_NO_TEXT = re.compile(r"<.*>( #\w+)?|\{\}")  # a cell that stands for another kind of value
_NO_VALUE = object()

Cells = dict[str, Cell]
#: Cells in a header: ``[name, cell]``, with a third element for the name of a class or function. They are no JSON
#: object because a hit searches the header for its fields without parsing it, and users' names must not look like one.
StoredCells = list[list[Any]]


def remember_arguments(arguments: Mapping[str, Any], tokens: Mapping[str, str]) -> dict[str, StoredCells]:
    """Return the cells of each argument. ``tokens`` are the digests that the key has of them."""
    cells = {name: _cells_of(name, value, tokens[name]) for name, value in arguments.items() if name != SPELLING}
    kept = _within(MAX_ARGUMENT_BYTES, cells)
    for name, own in kept.items():
        if missing := len(cells[name]) - len(own):
            own[f"{column_name(name)} (rest)"] = f"<{missing} more #{tokens[name][:_DIGEST_LENGTH]}>"
    return {name: _stored(own) for name, own in kept.items()}


def remember_result(result: Any) -> StoredCells:
    """Return the cells of a result. Whatever is large is only named, and nothing is hashed."""
    try:
        plain = _plain_part(result)
    except Exception:  # the result must be stored, whatever it does when it is looked at
        plain = f"<{type(result).__name__}>"
    cells = _flattened(plain, "result", 2 * MAX_RESULT_VALUES, _no_digest)
    kept = _within(MAX_RESULT_BYTES, {"result": cells})["result"]
    if len(kept) < len(cells):
        kept["result (rest)"] = f"<{len(cells) - len(kept)} more>"
    return _stored(kept)


def argument_cells(description: Description) -> dict[str, Cells]:
    """Return the cells of each argument of an entry. Of an entry without them, return what its short texts tell."""
    if "values" in description:
        return {name: restored(cells) for name, cells in description["values"].items()}
    tokens, previews = description.get("arguments", {}), description.get("previews", {})
    return {name: _recovered(name, tokens.get(name, ""), text) for name, text in previews.items() if name != SPELLING}


def restored(cells: StoredCells) -> Cells:
    """Return the cells in a header by name."""
    return {name: DottedName(cell) if is_dotted else cell for name, cell, *is_dotted in cells}


def value_text(cell: Cell) -> str:
    """Return a cell on one line, with strings in quotes so that ``1`` and ``'1'`` differ."""
    if isinstance(cell, str) and cell.isprintable() and (isinstance(cell, DottedName) or _NO_TEXT.fullmatch(cell)):
        return cell
    return repr(cell)


def column_name(argument: str) -> str:
    """Return how the names of an argument's cells begin.

    >>> column_name("cfg"), column_name("options['seed']")
    ('cfg', 'options.seed')
    """
    if keyword := _KEYWORD.fullmatch(argument):
        return keyword[1] + key_step(_literal(keyword[2]))
    return argument


def _cells_of(name: str, value: Any, token: str) -> Cells:
    """Flatten an argument. If it has parts that need a digest, a first pass collects these to hash them together."""
    parts = []

    def collect(part: Any) -> str:
        if part is not value:
            parts.append(part)
        return token[:_DIGEST_LENGTH]

    def look_up(part: Any) -> str:
        return (token if part is value else next(digests))[:_DIGEST_LENGTH]

    cells = _flattened(value, column_name(name), MAX_ARGUMENT_VALUES, collect)
    if not parts:
        return cells
    try:
        digests = iter(digests_of(parts))
    except Exception:  # a part that the key does not look at, so the digest of the whole must do
        return cells
    return _flattened(value, column_name(name), MAX_ARGUMENT_VALUES, look_up)


def _flattened(value: Any, name: str, limit: int, digest: Callable[[Any], str]) -> Cells:
    return flatten(value, name, with_unhashed=False, max_values=limit, digest=digest)


def _plain_part(result: Any) -> Any:
    """Keep numbers, texts, arrays, containers and fields. Other objects are only named: their state may cost much."""
    room = MAX_RESULT_VALUES

    def plain(value: Any) -> Any:
        nonlocal room
        cls = type(value)
        if value is None or isinstance(value, _PLAIN) or (hasattr(cls, "__array__") and hasattr(cls, "shape")):
            return value
        if isinstance(value, tuple) and hasattr(cls, "_asdict"):
            value = cls._asdict(value)
        elif fields := fields_of(cls):
            value = {field.name: getattr(value, field.name) for field in fields}
        if not isinstance(value, dict | list | tuple):
            return f"<{cls.__name__}>"
        if len(value) > room:
            return f"<{cls.__name__} of {len(value)}>"
        room -= len(value)
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value]

    return plain(result)


def _no_digest(part: Any) -> str:
    raise LookupError


def _within(limit: int, groups: dict[str, Cells]) -> dict[str, Cells]:
    """Drop the longest cells until the others fit into ``limit`` bytes."""
    sizes = [
        (len(json.dumps([name, cell, 1])) + 2, group, name)
        for group, cells in groups.items()
        for name, cell in cells.items()
    ]
    kept = {group: dict(cells) for group, cells in groups.items()}
    for size, group, name in sorted(sizes, key=lambda item: item[0]):
        limit -= size
        if limit < 0:
            del kept[group][name]
    return kept


def _stored(cells: Cells) -> StoredCells:
    return [
        [name, _as_imported(cell), 1] if isinstance(cell, DottedName) else [name, cell] for name, cell in cells.items()
    ]


def _as_imported(dotted_name: str) -> str:
    """Name a script's class as an import would, so that it does not differ between the two ways to run the file."""
    module, dot, rest = dotted_name.partition(".")
    return importable_name(module) + dot + rest if module in SCRIPT_MODULES else dotted_name


def _recovered(name: str, token: str, preview: str) -> Cells:
    value = _NO_VALUE
    if token.startswith("="):  # a scalar, spelled out
        value = _literal(token[1:])
    elif "..." not in preview:
        value = _literal(preview)
    if value is _NO_VALUE:
        return {column_name(name): f"{preview} #{token[:_DIGEST_LENGTH]}" if token else preview}
    return _flattened(value, column_name(name), MAX_ARGUMENT_VALUES, _no_digest)


def _literal(text: str) -> Any:
    if text in ("nan", "inf", "-inf"):
        return float(text)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return _NO_VALUE
