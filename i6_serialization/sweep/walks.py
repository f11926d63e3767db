"""Two ways through the tree of choices that visit each leaf once: in order, and at random.

The tree is never built. A walk learns of a choice point when a run reaches it, and the next run starts from the top.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from attrs import define, field

from i6_serialization.sweep.domains import as_sequence, kept_copy, renewed
from i6_serialization.sweep.errors import ExceptionAsContinue, SweepError
from i6_serialization.sweep.options import Elements, Options
from i6_serialization.sweep.tracing import OpInfo

_NONE_LEFT = object()


def _check_same_point(before: OpInfo, now: OpInfo) -> None:
    if before is not now and before != now:
        raise SweepError(
            f"the same choices led to {before} in one run and to {now} in the next. "
            "A generator's path may depend on its arguments and choices only, not on random numbers or earlier runs."
        )


@define
class _Level:
    point: OpInfo
    domain: Any
    kept: Any  # the domain as it was then
    rest: Iterator[Any]
    choice: Any


class OrderedWalk:
    """Depth first, the last choice fastest. It holds one path, however large the space is."""

    def __init__(self) -> None:
        self.finished = False
        self.repeated: int | None = None
        self._path: list[_Level] = []
        self._depth = 0

    def choose(self, point: OpInfo, domain: Any, options: Callable[[Any], Iterable[Any]]) -> Any:
        """Return the next choice of this run."""
        if self._depth < len(self._path):
            level = self._path[self._depth]
            _check_same_point(level.point, point)
        else:
            kept = kept_copy(point.op_type, domain)
            rest = iter(options(kept))
            level = _Level(point, domain, kept, rest, next(rest, _NONE_LEFT))
            if level.choice is _NONE_LEFT:
                raise ExceptionAsContinue
            self._path.append(level)
        self._depth += 1
        return level.choice if level.domain is domain else renewed(point.op_type, level.choice, level.kept, domain)

    def advance(self) -> None:
        """Move on from the run that has just ended."""
        del self._path[self._depth :]  # a run may be dropped earlier than the last one, say by a hook that learns
        self._depth = 0
        while self._path:
            level = self._path[-1]
            level.choice = next(level.rest, _NONE_LEFT)
            if level.choice is not _NONE_LEFT:
                self.repeated = len(self._path) - 1
                return
            self._path.pop()
        self.finished = True


@define
class _Fork:
    """A choice point with ``open`` options left. They are an urn that stores only what differs from 0, 1, 2, ..."""

    point: OpInfo
    domain: Any
    kept: Any  # the domain as it was then
    options: Options
    open: int
    swapped: dict[int, int] = field(factory=dict)
    below: dict[int, _Fork] = field(factory=dict)

    def number_in(self, slot: int) -> int:
        return self.swapped.get(slot, slot)

    def close(self, slot: int) -> None:
        self.below.pop(self.number_in(slot), None)
        self.open -= 1
        self.swapped[slot] = self.number_in(self.open)


class ShuffledWalk:
    """Each choice is drawn evenly from the options that still lead somewhere new. Memory grows with the runs made."""

    repeated = None

    def __init__(self, seed: int) -> None:
        self.finished = False
        self._rng = random.Random(seed)
        self._last_kept: dict[str, Any] = {}  # so that many forks share one copy of a long list
        self._top: dict[int, _Fork] = {}
        self._path: list[tuple[_Fork, int]] = []

    def choose(self, point: OpInfo, domain: Any, options: Callable[[Any], Iterable[Any]]) -> Any:
        """Return the next choice of this run."""
        forks, number = self._top, 0
        if self._path:
            above, slot = self._path[-1]
            forks, number = above.below, above.number_in(slot)
        if number not in forks:
            kept = self._last_kept[point.sid] = kept_copy(point.op_type, domain, self._last_kept.get(point.sid))
            offered = options(kept)
            countable = offered if isinstance(offered, Options) else Elements(as_sequence(offered))
            forks[number] = _Fork(point, domain, kept, countable, countable.count())
        fork = forks[number]
        _check_same_point(fork.point, point)
        if not fork.open:
            raise ExceptionAsContinue
        slot = self._rng.randrange(fork.open)
        self._path.append((fork, slot))
        choice = fork.options.at(fork.number_in(slot))
        return choice if fork.domain is domain else renewed(point.op_type, choice, fork.kept, domain)

    def advance(self) -> None:
        """Move on from the run that has just ended."""
        path, self._path = self._path, []
        for fork, slot in reversed(path):
            fork.close(slot)
            if fork.open:
                return
        self.finished = True
