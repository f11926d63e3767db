"""List, tabulate, show and prune the entries of a call cache. No result is ever unpickled."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import functools
import json
import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import Any

from i6_serialization.cache.authorship import full_names
from i6_serialization.cache.description import Description
from i6_serialization.cache.entry import read_description, verify
from i6_serialization.cache.folder import StoredFile, survey, to_prune
from i6_serialization.cache.listing import flat_arguments, version_of
from i6_serialization.cache.remembered import argument_cells, restored, value_text
from i6_serialization.cache.settings import DIRECTORY_VARIABLE
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.cli.table_options import add_table_arguments, print_table
from i6_serialization.cli.terminal import note, printable
from i6_serialization.errors import ArgumentError, suggestion
from i6_serialization.table import Cell, Row
from i6_serialization.table.formats import json_value

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"": 1, "b": 1} | {unit + b: 1000**power for power, unit in enumerate("kmgt", 1) for b in ("", "b")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def add_action(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        action: argparse.ArgumentParser = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        action.set_defaults(example=f"cache {name} {example}")
        action.add_argument(
            "-d",
            "--directory",
            metavar="DIR",
            help=f"the cache folder (default: ${DIRECTORY_VARIABLE}, else cache-directory in pyproject.toml, "
            "else .checkpointing)",
        )
        return action

    listing = add_action("list", "list the entries, the least recently used first", "--function train")
    table = add_action("table", "print a function's stored calls, with their results", "train --sort wer")
    show = add_action("show", "show the call behind an entry, and test its checksum", "train-3fa9")
    prune = add_action("prune", "remove entries by age, size or function", "--older-than 30d")
    for action in listing, prune:
        action.add_argument("--function", metavar="NAME", help="only this function's entries; * matches anything")
    listing.add_argument("--json", action="store_true", help="print the entries as JSON, with their arguments")
    table.add_argument("function", metavar="FUNCTION", help="a name such as train or asr.train; * matches anything")
    add_table_arguments(table)
    show.add_argument("key", help="a key, or its beginning")
    prune.add_argument(
        "--older-than",
        metavar="AGE",
        type=functools.partial(_quantity, units=_SECONDS, examples="90m, 12h or 30d"),
        help="remove entries that were not used for this long, such as 30d",
    )
    prune.add_argument(
        "--max-size",
        metavar="SIZE",
        type=functools.partial(_quantity, units=_BYTES, examples="500M or 20G"),
        help="remove the least recently used entries until the rest fit, such as 20G",
    )
    prune.add_argument("--all", action="store_true", help="remove every entry")
    prune.add_argument("-n", "--dry-run", action="store_true", help="only say what would be removed")


def run(args: argparse.Namespace) -> int:
    directory = PickleFileCache(args.directory).directory
    if not os.path.isdir(directory):
        raise ArgumentError(f"there is no cache folder {directory}; name one with --directory.")
    pattern = getattr(args, "function", None)

    def is_chosen(file: StoredFile) -> bool:
        return pattern is None or file.belongs_to(pattern)

    shows_values = args.action == "table" or getattr(args, "json", False)
    all_files = survey(directory, lambda file: shows_values and is_chosen(file))
    files = list(filter(is_chosen, all_files))
    entries = [file for file in files if not file.unfinished]
    if args.action == "list" and args.json:
        print(json.dumps(list(map(_as_json, entries)), indent=2))
    elif args.action == "list":
        _print_files(entries)
        print(_total(entries))
    elif args.action == "table":
        if not entries:
            names = {file.description.get("name", "") for file in all_files}
            hint = suggestion(args.function, names) or " `cache list` shows what is there."
            raise ArgumentError(f"{directory} has no entry of a function {args.function!r}.{hint}")
        _tabulate([entry.description for entry in entries], args)
    elif args.action == "show":
        _show(_find(entries, args.key))
    else:
        _prune(files, args)
    return 0


def _as_json(entry: StoredFile) -> dict[str, Any]:
    description = entry.description
    arguments = {name: cell for cells in argument_cells(description).values() for name, cell in cells.items()}
    return {
        "key": description.get("key", entry.name),
        "function": description.get("function"),
        "version": version_of(description),
        "date": _iso_date(description["created"]) if description else None,
        "last_used": _iso_date(entry.last_used),
        "duration": description.get("seconds"),
        "size": entry.size,
        "path": entry.path,
        "accepted_from": description.get("accepted_from"),
        "arguments": {name: json_value(cell) for name, cell in arguments.items()},
    }


def _tabulate(entries: list[Description], args: argparse.Namespace) -> None:
    entries.sort(key=lambda entry: (entry["created"], entry["key"]))
    has_many_functions = len({_function_of(entry) for entry in entries}) > 1
    has_many_versions = len(set(map(version_of, entries))) > 1
    rows = []
    for entry, arguments in zip(entries, flat_arguments(entries), strict=True):
        labels: dict[str, Cell] = {"key": entry["key"], "date": _date(entry["created"])}
        if "seconds" in entry:
            labels["duration"] = round(entry["seconds"], 3)
        if has_many_functions:
            labels["function"] = _function_of(entry)
        if has_many_versions:
            labels["version"] = version_of(entry)
        rows.append(Row(labels, arguments, restored(entry.get("result", []))))
    print_table(rows, args)
    if older := sum("result" not in entry for entry in entries):
        note(f"{older} of these entries are from an earlier release, and only f.entries() can give their results.")


def _function_of(entry: Description) -> str:
    return full_names(entry)[-1]


def _find(entries: list[StoredFile], key: str) -> StoredFile:
    matches = [entry for entry in entries if key in (entry.name, entry.description.get("key"))]
    matches = matches or [entry for entry in entries if entry.name.startswith(key)]
    if len(matches) != 1:
        raise ArgumentError(f"{len(matches) or 'no'} keys begin with {key!r}; `cache list` shows them all.")
    return matches[0]


def _show(entry: StoredFile) -> None:
    with open(entry.path, "rb") as file:
        description = read_description(file)
        file.seek(0)
        verify(file, description["key"])
    rows = [
        ("key", description["key"]),
        ("function", description.get("function", "?")),
        ("created", _date(description["created"])),
        ("last used", _date(entry.last_used)),
        ("size", _size(entry.size)),
    ]
    if "seconds" in description:
        rows.append(("run time", f"{description['seconds']:.2f} s"))
    if "version" in description:
        rows.append(("version", description["version"]))
    if "accepted_from" in description:
        rows.append(("accepted from", description["accepted_from"]))
    for cells in argument_cells(description).values():
        rows += [("argument", f"{name} = {value_text(cell)}") for name, cell in cells.items()]
    rows += [("unhashed", name) for name in description.get("unhashed", [])]
    rows += [
        ("returns", f"{name} = {value_text(cell)}") for name, cell in restored(description.get("result", [])).items()
    ]
    rows += [("changes", str(name)) for name in description.get("side_effects", [])]
    rows += [("uses", name) for name in description.get("parts", {})]
    _print_table(rows)


def _prune(files: list[StoredFile], args: argparse.Namespace) -> None:
    narrowed = any(option is not None for option in (args.older_than, args.max_size, args.function))
    if narrowed == args.all:
        raise ArgumentError("say what to prune: either --all, or any of --older-than, --max-size and --function.")
    chosen = to_prune(files, older_than=args.older_than, max_size=args.max_size)
    if args.dry_run:
        _print_files(chosen)
    else:
        for file in chosen:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(file.path)
    print("would remove" if args.dry_run else "removed", _total(chosen))


def _print_files(files: list[StoredFile]) -> None:
    _print_table((f.name, f.description.get("function", "?"), _date(f.last_used), _size(f.size)) for f in files)


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _quantity(text: str, *, units: dict[str, int], examples: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text.lower())
    if not match or match[2] not in units:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}; write it like {examples}")
    return float(match[1]) * units[match[2]]


def _total(files: list[StoredFile]) -> str:
    return f"{len(files)} {'entry' if len(files) == 1 else 'entries'}, {_size(sum(file.size for file in files))}"


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


def _iso_date(timestamp: float) -> str:
    return datetime.datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="seconds")


def _date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
