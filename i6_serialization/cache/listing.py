"""The stored calls of a function as rows, for ``f.entries()`` and ``cache table``."""

from __future__ import annotations

import contextlib
import datetime
import itertools
from collections.abc import Sequence
from typing import Any

from i6_serialization.cache.authorship import author_of, is_from_unknown_script, is_same_function
from i6_serialization.cache.context import FuncCallContext
from i6_serialization.cache.description import Description, key_prefix
from i6_serialization.cache.errors import CheckpointNotExist
from i6_serialization.cache.identifier import AutoFuncCallIdentifier, FuncCallIdentifierBase
from i6_serialization.cache.lookup import result_of
from i6_serialization.cache.remembered import Cells, argument_cells, column_name
from i6_serialization.cache.scripts import SCRIPT_MODULES, may_be_a_script
from i6_serialization.cache.settings import OnError, report_failure
from i6_serialization.cache.store import CacheBase
from i6_serialization.errors import ArgumentError
from i6_serialization.table.cells import DottedName

_OWN_COLUMNS = ("key", "date", "duration", "version", "result")
_USER_FRAME = 3  # as a stacklevel: list_calls, f.entries, its caller


def list_calls(
    context: FuncCallContext,
    identifier: FuncCallIdentifierBase,
    cache: CacheBase,
    on_error: OnError | None,
    with_results: bool,
) -> list[dict[str, Any]]:
    """Return a flat dict for each entry of the context's function, the oldest first."""
    entries = sorted(_entries_of(context, identifier, cache), key=lambda entry: (entry["created"], entry["key"]))
    rows = []
    for entry, cells in zip(entries, flat_arguments(entries), strict=True):
        row: dict[str, Any] = {name: str(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
        if with_results:
            try:
                row["result"] = result_of(entry, context, cache)
            except CheckpointNotExist:  # pruned meanwhile
                continue
            except Exception as error:
                report_failure(on_error, f"load the result of {entry['key']}", error, stacklevel=_USER_FRAME)
        date = datetime.datetime.fromtimestamp(entry["created"], datetime.timezone.utc)
        row.update(key=entry["key"], date=date, duration=entry.get("seconds"), version=version_of(entry))
        rows.append(row)
    return rows


def flat_arguments(entries: Sequence[Description]) -> list[Cells]:
    """Return the arguments of each entry in one dict. An object's class is left out if all entries agree on it."""
    rows: list[Cells] = []
    classes: dict[str, set[str]] = {}
    arguments = list(map(argument_cells, entries))
    lookalikes = _lookalikes(entries, arguments)
    for entry, by_argument in zip(entries, arguments, strict=True):
        row: Cells = {}
        for argument, cells in by_argument.items():
            row.update({_free_name(name): cell for name, cell in cells.items()})
            if argument in lookalikes:
                row[f"{column_name(argument)} (hash)"] = _digest_of(argument, entry)[:8]
        for name, cell in row.items():
            if isinstance(cell, DottedName):
                classes.setdefault(name, set()).add(cell)
        rows.append(row)
    for row in rows:
        for name, following in itertools.pairwise(list(row)):
            has_fields = following.startswith((f"{name.removesuffix(' (argument)')}.", f"{name}["))
            if has_fields and isinstance(row[name], DottedName) and len(classes[name]) == 1:
                del row[name]
    return rows


def _lookalikes(entries: Sequence[Description], arguments: list[dict[str, Cells]]) -> set[str]:
    """Name the arguments that differ between entries where their cells do not, as models with other weights do."""
    seen: dict[tuple[Any, ...], str] = {}
    names = set()
    for entry, by_argument in zip(entries, arguments, strict=True):
        for argument, cells in by_argument.items():
            digest = _digest_of(argument, entry)
            if seen.setdefault((argument, entry.get("logic"), hash(repr(cells))), digest) != digest:
                names.add(argument)
    return names


def _digest_of(argument: str, entry: Description) -> str:
    return entry.get("arguments", {}).get(argument, "")


def version_of(entry: Description) -> str | None:
    """Return the entry's ``version``, or else the beginning of the digest of its code and globals."""
    return entry.get("version", entry.get("logic", "")[:8] or None)


def _free_name(name: str) -> str:
    return f"{name} (argument)" if name in _OWN_COLUMNS else name


def _entries_of(context: FuncCallContext, identifier: FuncCallIdentifierBase, cache: CacheBase) -> list[Description]:
    if type(cache).descriptions is CacheBase.descriptions:
        raise ArgumentError(f"{type(cache).__name__} cannot list its entries; give it a method `descriptions`.")
    author = author_of(context)
    prefix, logic = "", None
    if isinstance(identifier, AutoFuncCallIdentifier):
        if type(identifier).identify is AutoFuncCallIdentifier.identify:
            prefix = key_prefix(context.name)
        with contextlib.suppress(Exception):  # earlier versions of the code can be listed all the same
            logic = identifier.key_maker(context).logic(context.function)
    may_be_script = context.module in SCRIPT_MODULES or may_be_a_script(context.module)

    def belongs(entry: Description) -> bool:
        if entry.get("name") != context.qualified_name:
            return False
        would_hit = logic is not None and entry.get("logic") == logic  # even if the file has had another name
        return would_hit or is_same_function(entry, author) or (may_be_script and is_from_unknown_script(entry))

    return list(filter(belongs, cache.descriptions(prefix)))
