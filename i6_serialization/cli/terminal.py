"""Notes and progress on the standard error stream."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from i6_serialization.errors import printable as printable

T = TypeVar("T")

_SECONDS_WITHOUT_BAR = 1.0


def note(message: str) -> None:
    """Tell the user something that is no part of the command's result."""
    print(f"note: {printable(message)}", file=sys.stderr)


def with_progress(items: Iterable[T], total: int | None = None, label: str = "configs") -> Iterator[T]:
    """Yield ``items``, with a progress bar in a terminal once that has taken a while.

    Args:
        items: what is worked on, one after the other.
        total: how many there are. By default their length, if they have one.
        label: what the bar counts, such as ``jobs``.
    """
    if not sys.stderr.isatty():
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    rest = iter(items)
    deadline = time.monotonic() + _SECONDS_WITHOUT_BAR
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() > deadline:
            yield from _with_bar(rest, done, total, label)


def _with_bar(items: Iterator[T], done: int, total: int | None, label: str) -> Iterator[T]:
    from rich.console import Console  # only now, as the import takes longer than a short run
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task("", total=total, completed=done)
        for item in items:
            yield item
            progress.advance(task)
