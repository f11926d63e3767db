"""Says a finding once, with its places: one mistake in a recipe tends to reach many experiments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from i6_serialization.analysis.checks.problems import Problem

_MOST_PLACES = 3
# The parts of messages that only say where: a line, the place of another value, the names of a job.
_WHEREABOUTS = re.compile(
    r", in line \d+| at \S.*?(?=, so one could)|(?<=, so what ).*?(?= defines is lost)"
    r"|(?<=which runs as first called).*"
)


def groups_of(problems: Iterable[Problem]) -> list[list[Problem]]:
    """Put together the problems that say the same, in the order of their first occurrence."""
    groups: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.code, _WHEREABOUTS.sub("", problem.message)), []).append(problem)
    return list(groups.values())


def folded_lines(problems: Iterable[Problem]) -> Iterator[str]:
    """Yield a line for each distinct problem, followed by its further places."""
    for first, *others in groups_of(problems):
        yield str(first)
        yield from (f"  also at {other.path}" for other in others[:_MOST_PLACES])
        if (more := len(others) - _MOST_PLACES) > 0:
            yield f"  and at {more:,} more {_places(more)}; --all lists them"


def note_lines(problems: Iterable[Problem]) -> Iterator[str]:
    """Yield just one line for each distinct finding, without its code."""
    for first, *others in groups_of(problems):
        more = f" and {len(others):,} other {_places(len(others))}" if others else ""
        yield f"{first.path}{more}: {first.message}"


def _places(count: int) -> str:
    return "place" if count == 1 else "places"
