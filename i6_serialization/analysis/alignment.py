"""Pairs the elements of two lists, so that an inserted one is one change."""

from __future__ import annotations

import bisect
import collections
import difflib
import itertools
from collections.abc import Callable, Iterator, Sequence

Pair = tuple[int | None, int | None]

_SMALL = 10_000  # the product of two lengths up to which a quadratic search is quick


def aligned(old: Sequence[str], new: Sequence[str], likeness: Callable[[int, int], float]) -> list[Pair]:
    """Pair the indices of equal tokens and, between those, of the most alike. ``None`` is a missing partner.

    >>> aligned("abc", "axbc", lambda i, j: 0)
    [(0, 0), (None, 1), (1, 2), (2, 3)]
    """
    pairs: list[Pair] = []
    i = j = 0
    for next_i, next_j in [*_equal_tokens(old, new), (len(old), len(new))]:
        pairs += _between(range(i, next_i), range(j, next_j), likeness)
        pairs.append((next_i, next_j))
        i, j = next_i + 1, next_j + 1
    pairs.pop()
    edits = sum(i is None or j is None or old[i] != new[j] for i, j in pairs)
    if len(old) == len(new) and sum(a != b for a, b in zip(old, new, strict=True)) <= edits:
        return [(index, index) for index in range(len(old))]
    return pairs


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    """Return the length of the start that both have."""
    shorter = min(len(old), len(new))
    return next((n for n in range(shorter) if old[n] != new[n]), shorter)


def _equal_tokens(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    yield from ((n, n) for n in range(head))
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(a) * len(b) <= _SMALL:
        for i, j, size in difflib.SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks():
            yield from ((head + i + n, head + j + n) for n in range(size))
    else:
        yield from ((head + i, head + j) for i, j in _in_order(a, b))
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


def _in_order(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Pair each token's n-th occurrences, and keep the longest run of pairs that do not cross."""
    places: dict[str, collections.deque[int]] = collections.defaultdict(collections.deque)
    for j, token in enumerate(new):
        places[token].append(j)
    ends: list[int] = []  # by length, the lowest index in `new` at which a run ends
    before: dict[int, tuple[int, int | None]] = {}
    for i, token in enumerate(old):
        if places[token]:
            j = places[token].popleft()
            length = bisect.bisect_left(ends, j)
            before[j] = i, ends[length - 1] if length else None
            ends[length : length + 1] = [j]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append((before[last][0], last))
        last = before[last][1]
    return run[::-1]


def _between(old: range, new: range, likeness: Callable[[int, int], float]) -> Iterator[Pair]:
    if len(old) == len(new) or len(old) * len(new) > _SMALL // 10:
        yield from itertools.zip_longest(old, new)
        return
    while old and new:
        spare = len(old) - len(new)
        if spare > 0:
            skipped = max(range(spare + 1), key=lambda n: likeness(old[n], new[0]))
            yield from ((i, None) for i in old[:skipped])
            old = old[skipped:]
        else:
            skipped = max(range(1 - spare), key=lambda n: likeness(old[0], new[n]))
            yield from ((None, j) for j in new[:skipped])
            new = new[skipped:]
        yield old[0], new[0]
        old, new = old[1:], new[1:]
    yield from itertools.zip_longest(old, new)
