"""Choices that a constructor makes itself. They tell one model from another, so they belong to its record."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from i6_serialization.sweep.depth_first import DfsStrategy
from i6_serialization.sweep.errors import ReplayError
from i6_serialization.sweep.generator import Generator
from i6_serialization.sweep.run import active_runner


def _next_name(uid: str | None, counts: Counter[str | None]) -> str:
    """Name choices ``opt``, ``opt#1``, ... and unnamed ones ``#0``, ``#1``, ..., counting within one constructor."""
    count = counts[uid]
    counts[uid] += 1
    return uid if uid is not None and count == 0 else f"{uid or ''}#{count}"


@contextlib.contextmanager
def choices_made(*, number_from_zero: bool) -> Iterator[dict[str, Any]]:
    """Yield a dict that holds, after the block, what it chose."""
    made: dict[str, Any] = {}
    runner = active_runner()
    if runner is None:
        yield made
        return
    start = runner.choice_count()
    with runner.numbering_from_zero() if number_from_zero else contextlib.nullcontext():
        yield made
    counts: Counter[str | None] = Counter()
    made.update((_next_name(uid, counts), value) for uid, value in runner.choices(start))


class _GivenChoices(DfsStrategy):
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.left = dict(values)
        self._counts: Counter[str | None] = Counter()

    def generic_op(self, *args: Any, op_info: Any = None, **kwargs: Any) -> Any:
        name = _next_name(op_info.uid, self._counts)
        if name not in self.left:
            raise ReplayError(f"the constructor makes the choice {name!r}, for which its record has no value; add one.")
        return self.left.pop(name)


def with_choices(choices: Mapping[str, Any], build: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Return ``build(*args, **kwargs)``, whose choice points take the given values.

    This is how an object is written whose constructor made choices. A choice without a value, or a value that is not
    used, gives a `ReplayError`.

    Args:
        choices: The value for each choice, by its ``uid``. ``"#0"`` is the first choice without one, and ``"opt#1"``
            the second with the ``uid`` ``"opt"``.
        build: The class or function to call.
        *args: Its positional arguments.
        **kwargs: Its keyword arguments.

    Examples:
        >>> from i6_serialization import Select
        >>> with_choices({"opt": "sgd", "#0": 2}, lambda: (Select(["adam", "sgd"], uid="opt"), Select([1, 2])))
        ('sgd', 2)
    """
    strategy = _GivenChoices(choices)
    built = Generator(lambda: build(*args, **kwargs), strategy=strategy).call()
    if strategy.left:
        raise ReplayError(f"the record has the choices {list(strategy.left)}, which the constructor did not make.")
    return built
