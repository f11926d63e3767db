"""List, show and prune the entries of a call cache. No result is ever unpickled."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import re
import time
from collections.abc import Iterable, Sequence

from i6_serialization.cache.entry import read_description, verify
from i6_serialization.cache.folder import StoredFile, survey, to_prune
from i6_serialization.cache.store import PickleFileCache
from i6_serialization.cli.terminal import printable
from i6_serialization.errors import ArgumentError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"": 1, "b": 1} | {unit + b: 1000**power for power, unit in enumerate("kmgt", 1) for b in ("", "b")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="list the entries, the least recently used first")
    show = actions.add_parser("show", help="show the call behind an entry, and test its checksum")
    prune = actions.add_parser("prune", help="remove entries by age, size or function")
    for action in listing, show, prune:
        action.add_argument("-d", "--directory", help="the cache folder (default: .checkpointing)")
    for action in listing, prune:
        action.add_argument("--function", metavar="NAME", help="only this function's entries; * matches anything")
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
    files = survey(directory)
    if getattr(args, "function", None) is not None:
        files = [file for file in files if file.belongs_to(args.function)]
    entries = [file for file in files if not file.unfinished]
    if args.action == "list":
        _print_files(entries)
        print(_total(entries))
    elif args.action == "show":
        _show(_find(entries, args.key))
    else:
        _prune(files, args)
    return 0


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
    rows += [("argument", f"{name} = {text}") for name, text in description.get("previews", {}).items()]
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


def _date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
