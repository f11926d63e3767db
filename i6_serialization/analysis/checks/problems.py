"""What `check` reports, and where."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from attrs import frozen

from i6_serialization.analysis.parts.steps import item_step
from i6_serialization.errors import ArgumentError, shortened_path

#: Users silence problems by these names, so none may change. docs/check.md explains each.
CODES = (
    "unresolved-import",
    "missing-package",
    "unknown-argument",
    "missing-argument",
    "likely-typo",
    "duplicate-argument",
    "unwritable",
    "syntax-error",
    "undefined-name",
    "name-collision",
    "unknown-option",
    "pasted-repr",
    "carried-code",
    "load-fails",
    "worker-fails",
    "unhashable",
    "shared-hash",
    "merged-jobs",
    "hash-collision",
    "data-not-hashed",
    "stale-hash",
    "absolute-path",
    "drifting-state",
    "torch-internals",
    "random-weights",
    "steering-ignored",
    "old-hasher",
)
#: In place of a code, this marks a note on what could not be checked. A note is no problem, and sets no status.
UNCHECKED = "unchecked"


@frozen(kw_only=True)
class Problem:
    """One finding of `check`. It prints as ``path: message [code]``.

    Attributes:
        code: The kind of problem, such as ``"unresolved-import"``. Codes do not change, so ``ignore`` can name them.
        path: The way to the value, such as ``python_epilog[0]``.
        message: What is wrong, and how to fix it.
    """

    code: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message} [{self.code}]"


class Place(NamedTuple):
    """The way to a value. It links to the place above, so that depth costs nothing until there is a problem."""

    above: Place | None = None
    step: str = ""

    def then(self, step: str) -> Place:
        """Return the place one step further, such as ``.name``."""
        return Place(self, step) if step else self

    def item(self, key: Any) -> Place:
        """Return the place of an entry of a dict or list."""
        return self.then(item_step(key))

    def problem(self, code: str, message: str) -> Problem:
        """Return a problem at this place."""
        return Problem(code=code, path=str(self), message=message)

    def unchecked(self, message: str) -> Problem:
        """Return a note that something at this place could not be checked."""
        return self.problem(UNCHECKED, message)

    def __str__(self) -> str:
        steps, place = [], self
        while place.above is not None:
            steps.append(place.step)
            place = place.above
        return shortened_path(steps[::-1]).removeprefix(".") or "value"


def place_of_job(job: Any) -> Place:
    """Return the place that stands for a job of a graph: the last part of its id."""
    return Place().then(job._sis_id().rpartition("/")[2])


def suggestion(name: str, known: Iterable[str], otherwise: str) -> str:
    """Return the end of a message: the name that was probably meant, or else other advice."""
    near = difflib.get_close_matches(name, list(known), 1, 0.75)
    return f"did you mean {near[0]!r}?" if near else otherwise


def silencer(ignore: str | Iterable[str]) -> Callable[[Problem], bool]:
    """Return a test for the problems that entries like ``CODE`` and ``CODE:PART_OF_PATH`` silence."""
    rules = [str(entry).partition(":") for entry in ([ignore] if isinstance(ignore, str) else ignore)]
    for code, _, _ in rules:
        if code not in CODES:
            advice = suggestion(code, CODES, f"the codes are {', '.join(CODES)}.")
            raise ArgumentError(f"cannot ignore {code!r}, as no problem has that code; {advice}")
    return lambda problem: any(problem.code == code and part in problem.path for code, _, part in rules)
