"""Guards hashes from a test."""

from __future__ import annotations

import contextlib
import contextvars
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from i6_serialization.analysis.comparison.report import Report
from i6_serialization.analysis.lock.reader import read_lock
from i6_serialization.analysis.lock_errors import HashChangedError, SameHashWarning
from i6_serialization.analysis.parts.capture import Capture
from i6_serialization.analysis.parts.job_graph import is_graph
from i6_serialization.errors import ArgumentError
from i6_serialization.sweep.generator import Generator
from i6_serialization.sweep.naming import named_results

_is_suspended = contextvars.ContextVar("is_suspended", default=False)


@contextlib.contextmanager
def guards_suspended() -> Iterator[None]:
    """Let `assert_locked` pass within the block, so that a command can load a recipe that guards itself."""
    token = _is_suspended.set(True)
    try:
        yield
    finally:
        _is_suspended.reset(token)


def assert_locked(configs: Any, lock_file: str | os.PathLike[str]) -> None:
    """Raise `HashChangedError`, with the diff, if a hash in ``lock_file`` has changed or vanished. New ones pass.

    An edit to imported or carried code, or to a recorded class's default, gives a `SameHashWarning`.

    Args:
        configs: A dict of name to config, a sweep, one config, or Sisyphus's ``tk.sis_graph``.
        lock_file: The file that the command ``lock`` wrote.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if _is_suspended.get():
        return
    locked = read_lock(lock_file)
    capture = Capture(portable=True, locked=locked)
    if is_graph(configs):
        capture.add_graph(configs)
    elif isinstance(configs, Generator):
        for name, config in named_results(configs):
            capture.add(name, config)
            capture.forget_values()
    elif isinstance(configs, Mapping):
        if len({*map(str, configs)}) < len(configs):
            raise ArgumentError("two keys of `configs` give the same name as text; change one.")
        for name, config in configs.items():
            capture.add(str(name), config)
    elif len(locked.configs) == 1:
        capture.add(next(iter(locked.configs)), configs)
    else:
        raise ArgumentError(f"{lock_file} does not lock just one config; pass a dict of name to config, or the graph.")
    report = Report(locked, capture.snapshot)
    if not report.holds:
        raise HashChangedError(f"hashes differ from {lock_file}\n{report.text()}")
    if lines := report.warnings():
        warnings.warn("\n".join(lines).replace("warning: ", "", 1), SameHashWarning, stacklevel=2)
