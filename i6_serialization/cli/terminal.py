"""Notes and progress on the standard error stream."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_SECONDS_WITHOUT_BAR = 1.0


def printable(text: str) -> str:
    """Return ``text`` on one line, with what a terminal would act on spelled out."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def note(message: str) -> None:
    """Tell the user something that is no part of the command's result."""
    print(f"note: {printable(message)}", file=sys.stderr)


def with_progress(items: Iterable[T], total: int | None) -> Iterator[T]:
    """Yield ``items``, with a progress bar in a terminal once that has taken a while."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("configs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    task = progress.add_task("", total=total)
    start = time.monotonic()
    with contextlib.ExitStack() as stack:
        for item in items:
            yield item
            progress.advance(task)
            if not progress.live.is_started and time.monotonic() - start > _SECONDS_WITHOUT_BAR:
                stack.enter_context(progress)
