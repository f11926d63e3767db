"""All that a built-in operator can give, countable and reachable by number without being listed."""

from __future__ import annotations

import abc
import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

from i6_serialization.sweep.domains import size
from i6_serialization.sweep.errors import SweepError


class Options(abc.ABC):
    """Options in depth-first order. There may be far more than fit in memory."""

    @abc.abstractmethod
    def __iter__(self) -> Iterator[Any]: ...

    @abc.abstractmethod
    def count(self) -> int:
        """Return how many there are."""

    @abc.abstractmethod
    def at(self, number: int) -> Any:
        """Return the one that iterating gives after ``number`` others."""

    def draw(self, rng: random.Random) -> Any:
        """Return one at random."""
        return self.at(rng.randrange(self.count()))


class Elements(Options):
    """Each value of a sequence."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def count(self) -> int:
        return size(self._values)

    def at(self, number: int) -> Any:
        return self._values[number]


class Products(Options):
    """Tuples of one value from each pool."""

    def __init__(self, pools: Sequence[Sequence[Any]]) -> None:
        self._pools = pools

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(self.count()))  # itertools.product would copy each range into memory

    def count(self) -> int:
        return math.prod(map(size, self._pools))

    def at(self, number: int) -> Any:
        parts = []
        for pool in reversed(self._pools):
            number, position = divmod(number, size(pool))
            parts.append(pool[position])
        return tuple(reversed(parts))


class Combinations(Options):
    """Tuples of ``length`` different elements, in the pool's order."""

    def __init__(self, pool: Sequence[Any], length: int) -> None:
        self._pool, self._length = pool, length

    def __iter__(self) -> Iterator[Any]:
        return itertools.combinations(self._pool, self._length)

    def count(self) -> int:
        return math.comb(len(self._pool), self._length)

    def at(self, number: int) -> Any:
        parts: list[Any] = []
        for position, value in enumerate(self._pool):
            if len(parts) == self._length:
                break
            with_value = math.comb(len(self._pool) - position - 1, self._length - len(parts) - 1)
            if number < with_value:
                parts.append(value)
            else:
                number -= with_value
        return tuple(parts)


class Permutations(Options):
    """Tuples of ``length`` different elements, in any order."""

    def __init__(self, pool: Sequence[Any], length: int) -> None:
        self._pool, self._length = pool, length

    def __iter__(self) -> Iterator[Any]:
        return itertools.permutations(self._pool, self._length)

    def count(self) -> int:
        return math.perm(len(self._pool), self._length)

    def at(self, number: int) -> Any:
        left, parts = list(self._pool), []
        for still_to_pick in reversed(range(self._length)):
            position, number = divmod(number, math.perm(len(left) - 1, still_to_pick))
            parts.append(left.pop(position))
        return tuple(parts)


class ByLength(Options):
    """The tuples of one length after those of another."""

    def __init__(self, blocks: Sequence[Options]) -> None:
        self._blocks = blocks

    @functools.cached_property
    def _counted(self) -> list[tuple[Options, int]]:
        return [(block, count) for block in self._blocks if (count := block.count())]

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._blocks)

    def count(self) -> int:
        return sum(count for _, count in self._counted)

    def at(self, number: int) -> Any:
        for block, count in self._counted:
            if number < count:
                return block.at(number)
            number -= count
        raise IndexError(number)

    def draw(self, rng: random.Random) -> Any:
        # The length first, as in Atlas: otherwise short tuples would hardly ever come.
        block, _ = rng.choice(self._counted)
        return block.draw(rng)


def allowed_lengths(op_type: str, domain: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[int]:
    """Return the lengths that ``Subset``, ``OrderedSubset`` or ``Sequence`` may give, from their keywords."""
    lengths, max_len = kwargs.get("lengths"), kwargs.get("max_len")
    if op_type == "Sequence" and (lengths is None) == (max_len is None):
        raise SweepError("Sequence takes either max_len=3 or lengths=[2, 3], and needs one of them.")
    if lengths is not None:
        return lengths  # type: ignore[no-any-return]
    return range(0 if kwargs.get("include_empty") else 1, (len(domain) if max_len is None else max_len) + 1)


def built_in_options(op_type: str, domain: Sequence[Any], kwargs: dict[str, Any]) -> Options:
    """Return the options of one of the five built-in operators.

    >>> list(built_in_options("Subset", "abc", {"lengths": [2]}))
    [('a', 'b'), ('a', 'c'), ('b', 'c')]
    """
    if op_type == "Select":
        return Elements(domain)
    if op_type == "Product":
        return Products(domain)
    lengths = allowed_lengths(op_type, domain, kwargs)
    if op_type == "Sequence":
        return ByLength([Products([domain] * length) for length in lengths])
    kind = Combinations if op_type == "Subset" else Permutations
    return ByLength([kind(domain, length) for length in lengths])
