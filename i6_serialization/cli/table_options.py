"""The options that shape a table, for ``table`` and ``cache table``."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable, Sequence

from i6_serialization.cli.terminal import note
from i6_serialization.table import FORMATS, Row, build_table, render

_MANY_COLUMNS = 20
_NAME = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^,])+')  # a comma inside a quoted key separates nothing


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Add ``--format``, ``--columns``, ``--sort``, ``--reverse`` and ``--digits``."""
    parser.add_argument("--format", choices=FORMATS, default="text", help="how to write the table (default: text)")
    parser.add_argument(
        "--columns",
        action="extend",
        type=names_in,
        default=[],
        metavar="NAMES",
        help="show these values in place of those that differ: names or their ends, with commas, * and ?",
    )
    parser.add_argument(
        "--sort", action="extend", type=names_in, default=[], metavar="NAMES", help="order the rows by these columns"
    )
    parser.add_argument("--reverse", action="store_true", help="with --sort, put the largest first")
    parser.add_argument("--digits", type=int, choices=range(16), metavar="N", help="round results to N decimal places")


def names_in(text: str) -> list[str]:
    """Split the value of an option at its commas."""
    if names := [name.strip() for name in _NAME.findall(text) if name.strip()]:
        return names
    raise argparse.ArgumentTypeError("name at least one column")


def print_table(rows: Iterable[Row], options: argparse.Namespace, *, results: Sequence[str] = ()) -> None:
    """Print the rows as the options of `add_table_arguments` ask. ``results`` get a column even if no row has them."""
    sort = options.sort
    if options.reverse:
        sort = [key[1:] if key.startswith("-") else f"-{key}" for key in sort]
    table = build_table(rows, columns=options.columns, sort=sort, results=results, digits=options.digits)
    if options.reverse and not sort:
        table.rows.reverse()
    sys.stdout.write(render(table, options.format))
    if options.format == "text" and not options.columns and len(table.headings) > _MANY_COLUMNS:
        sys.stdout.flush()
        note(f"these are {len(table.headings):,} columns; pick some with --columns, or compare fewer rows")
