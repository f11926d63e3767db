"""Making choices as a trace made them, or as a dict of values says."""

from __future__ import annotations

import difflib
import itertools
import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.sweep.domains import (
    BUILT_IN_OPERATORS,
    MAX_LISTED,
    from_parts,
    parts_and_pools,
    stable_repr,
)
from i6_serialization.sweep.errors import ExceptionAsContinue, ReplayError
from i6_serialization.sweep.options import allowed_lengths
from i6_serialization.sweep.tracing import GeneratorTrace, OpInfo, OpTrace

FREE = object()
"""The replay leaves this choice to the strategy."""

_NOT_OFFERED = object()
_MAX_NAMES_KEPT = 1000


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):  # JSON turns tuples into lists
        return len(one) == len(other) and all(map(_equal, one, other))
    try:
        return one is other or bool(one == other) or bool(one != one and other != other)
    except (ValueError, RuntimeError):  # arrays and tensors compare element by element
        return hasattr(one, "tolist") and hasattr(other, "tolist") and _equal(one.tolist(), other.tolist())


def _matches(value: Any, pool: Sequence[Any]) -> list[int]:
    """Return the positions of ``value`` in ``pool``. Among 1, 1.0 and True, its own type is preferred."""
    if isinstance(pool, range):
        return [pool.index(value)] if isinstance(value, int) and value in pool else []
    equal = [position for position, other in enumerate(pool) if _equal(value, other)]
    return [position for position in equal if type(pool[position]) is type(value)] or equal


def _offered(op_type: str, value: Any, domain: Any, kwargs: dict[str, Any]) -> Any:
    """Return the option that equals ``value``, made of the domain's own objects."""
    if op_type not in BUILT_IN_OPERATORS:
        return value  # only its strategy knows what such an operator gives
    if isinstance(domain, Iterator):
        return next((other for other in itertools.islice(domain, MAX_LISTED) if _equal(value, other)), _NOT_OFFERED)
    pairs = parts_and_pools(op_type, value, domain)
    if pairs is None:
        return _NOT_OFFERED
    if op_type not in ("Select", "Product") and len(pairs) not in allowed_lengths(op_type, domain, kwargs):
        return _NOT_OFFERED
    may_repeat = op_type not in ("Subset", "OrderedSubset")
    positions: list[int] = []
    for part, pool in pairs:
        free = [position for position in _matches(part, pool) if may_repeat or position not in positions]
        if not free:
            return _NOT_OFFERED
        positions.append(free[0])
    if op_type == "Subset":
        positions.sort()
    return from_parts(op_type, [pool[position] for (_, pool), position in zip(pairs, positions, strict=True)])


def _not_offered(point: OpInfo, value: Any, domain: Any) -> str:
    return f"{point} does not offer {reprlib.repr(value)}; it chooses from {reprlib.repr(domain)}"


def _found_again(step: OpTrace, domain: Any) -> Any:
    """Return the option that stands where the traced one stood, if it looks the same."""
    pairs = parts_and_pools(step.op_info.op_type, step.choice, domain)
    if pairs is None or all(position is None for position in step.positions):
        return _NOT_OFFERED
    parts = []
    for (part, pool), position in zip(pairs, step.positions, strict=True):
        places = _matches(part, pool) if position is None else [position]
        if not places or places[0] >= len(pool):
            return _NOT_OFFERED
        parts.append(pool[places[0]])
    choice = from_parts(step.op_info.op_type, parts)
    return choice if stable_repr(choice) == step.text else _NOT_OFFERED


class FullReplay:
    """One run that makes exactly the choices of a trace."""

    def __init__(self, trace: GeneratorTrace) -> None:
        self._steps = trace.op_traces
        self._made = 0

    def choose(self, point: OpInfo, domain: Any, kwargs: dict[str, Any]) -> Any:
        """Return the traced choice."""
        if self._made == len(self._steps):
            raise self.misfit(f"it ends after {self._made} choices, and the generator goes on to {point}")
        step = self._steps[self._made]
        self._made += 1
        if (step.op_info.op_type, step.op_info.uid) != (point.op_type, point.uid):
            raise self.misfit(f"its choice {self._made} is {step.op_info}, and the generator's is {point}")
        choice = _found_again(step, domain)
        if choice is _NOT_OFFERED:
            choice = _offered(point.op_type, step.choice, domain, kwargs)
        if choice is not _NOT_OFFERED:
            return choice
        if isinstance(step.domain, Iterator) or (
            _offered(point.op_type, step.choice, step.domain, step.kwargs) is _NOT_OFFERED
        ):
            return step.choice  # it cannot be looked up, or a model or an operator chose beyond the domain
        raise self.misfit(_not_offered(point, step.choice, domain))

    def check_run(self) -> None:
        """Refuse a run that has left choices over."""
        if self._made < len(self._steps):
            raise self.misfit(f"the generator returned before {self._steps[self._made].op_info}")

    @staticmethod
    def misfit(reason: str) -> ReplayError:
        """Return the error to raise."""
        return ReplayError(
            f"the trace does not fit: {reason}. Replay it with the generator and the arguments that made it, "
            "or keep some of its choices with replay={uid: [value]}."
        )


def checked_values(replay: Any) -> dict[str, list[Any]]:
    """Return a copy of a user's partial replay, or say what is wrong with it."""
    if not isinstance(replay, Mapping):
        raise ArgumentError(f"replay takes a trace or a dict like {{'opt': ['sgd']}}, not {reprlib.repr(replay)}.")
    for name, values in replay.items():
        if not isinstance(name, str) or not isinstance(values, (list, tuple)) or not values:
            raise ArgumentError(
                f"replay has {name!r}: {values!r}, but maps each uid to a list with one value for each time "
                f"that a run makes this choice, like {{{str(name)!r}: [{values!r}]}}."
            )
    return {name: list(values) for name, values in replay.items()}


class PartialReplay:
    """Keeps the runs in which each named choice, if it is made at all, takes exactly the given values in turn.

    A run that cannot take them is dropped, because they may fit after other choices. Values that fit in no run
    are an error.
    """

    def __init__(self, values: dict[str, list[Any]]) -> None:
        self._values = values
        self._used: Counter[str] = Counter()
        self._fitted: set[str] = set()
        self._misfits: dict[str, str] = {}
        self._other_uids: set[str] = set()

    def init_run(self) -> None:
        """Start again with each name's first value."""
        self._used.clear()

    def choose(self, point: OpInfo, domain: Any, kwargs: dict[str, Any]) -> Any:
        """Return the given value, or ``FREE``."""
        name = point.sid if point.sid in self._values else point.uid
        if name not in self._values:
            if name is not None and len(self._other_uids) < _MAX_NAMES_KEPT:
                self._other_uids.add(name)
            return FREE
        values, used = self._values[name], self._used[name]
        if used == len(values):
            raise self._drop(name, f"{point} is made more often than the {used} time(s) that there are values for")
        choice = _offered(point.op_type, values[used], domain, kwargs)
        if choice is _NOT_OFFERED:
            raise self._drop(name, _not_offered(point, values[used], domain))
        self._used[name] += 1
        return choice

    def check_run(self) -> None:
        """Drop a run that has left values over."""
        for name, used in self._used.items():
            if used < (given := len(self._values[name])):
                raise self._drop(
                    name, f"it has {given} values for {name!r}, but a run makes that choice {used} time(s)"
                )
        self._fitted.update(self._used)

    def check_all_used(self) -> None:
        """Raise if some name's values have fitted in none of the runs so far."""
        unused = [name for name in self._values if name not in self._fitted]
        for name in unused:
            if name in self._misfits:
                raise ReplayError(f"the replay does not fit: {self._misfits[name]}.")
        if unused:
            near = difflib.get_close_matches(unused[0], self._other_uids, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else "Check the uid, and the choices that lead to it."
            raise ReplayError(f"the replay does not fit: no result has a choice named {unused[0]!r}. {advice}")

    def _drop(self, name: str, reason: str) -> ExceptionAsContinue:
        self._misfits.setdefault(name, reason)
        return ExceptionAsContinue(reason)
