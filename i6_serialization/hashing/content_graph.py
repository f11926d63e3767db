"""The digest of a graph of values, in linear time and without recursion. Stored hashes rest on every line.

A node's digest covers its kind, its labels and its children's digests, so sharing makes no difference. The nodes of
a cycle (a strongly connected component, found as by Tarjan) are numbered in a canonical order and hashed together.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from i6_serialization.errors import LimitError, SourceError, UnstableHashError, shortened_path
from i6_serialization.hashing.protocol import NotHashed

MAX_DEPTH = 100_000

# Where a value was found decides what may be left out of it.
IN_DATA, IN_LOGIC, IN_LIBRARY = range(3)

SCALARS = frozenset({type(None), bool, int, float, str})

_REFINEMENT_ROUNDS = 3


class Node:
    """One value, taken apart. ``values`` are its children; the walk replaces them by their digests."""

    __slots__ = (
        "context",
        "digest",
        "index",
        "kind",
        "labels",
        "low",
        "names",
        "pending",
        "position",
        "unordered",
        "values",
    )

    index: int  # its place among the unfinished nodes
    low: float  # just below the lowest such place that it reaches; its index if it reaches none
    position: int  # of the child in hand

    def __init__(
        self,
        kind: str,
        values: list[Any],
        context: int = IN_DATA,
        labels: list[str] | None = None,
        *,
        names: Sequence[str] = (),
        unordered: bool = False,
    ) -> None:
        self.kind = kind
        self.context = context  # of the children
        self.names = names  # what users call the children; not hashed
        self.unordered = unordered
        self.digest: bytes | None = None
        pending = [position for position, value in enumerate(values) if type(value) not in SCALARS]
        for position in pending:
            if isinstance(values[position], NotHashed):
                kept = [position for position, value in enumerate(values) if not isinstance(value, NotHashed)]
                values, labels = [values[i] for i in kept], labels and [labels[i] for i in kept]
                self.names = names and [names[i] for i in kept]
                pending = [position for position, value in enumerate(values) if type(value) not in SCALARS]
                break
        self.values = values
        self.labels = labels or None
        self.pending: Iterator[int] = iter(pending)

    def step(self) -> str:
        """Return the way to the child in hand, for messages."""
        if self.names:
            return f" -> {self.names[self.position]}" if self.names[self.position] else ""
        if self.labels:
            label = self.labels[self.position]
            return f"[{label!r}]" if self.kind == "dict" else f".{label}" if label.isidentifier() else ""
        return f"[{self.position}]" if self.kind in ("list", "tuple") else ""


class SameAs(NamedTuple):
    """Says that a value hashes exactly as another one."""

    value: Any


def digest_of(root: Any, describe: Callable[[Any, int], Node | SameAs], context: int = IN_DATA) -> str:
    """Return the digest of ``root``. ``describe`` takes apart whatever is no scalar."""
    top = Node("", [SameAs(root)], context)
    top.index = top.low = 0
    stack, unfinished = [top], [top]
    nodes: dict[int, Node] = {}
    alive = []  # ids are only unique among live objects
    unrolled: dict[bytes, bytes] = {}
    try:
        while stack:
            node = stack[-1]
            values, context = node.values, node.context
            for position in node.pending:
                child: Any = values[position]
                key = id(child) + context  # ids are multiples of 8
                if (known := nodes.get(key)) is None:
                    node.position = position
                    while True:
                        alive.append(child)
                        described = child if type(child) is SameAs else describe(child, context)
                        if type(described) is Node:
                            break
                        child = described.value  # type: ignore[union-attr]
                        key = id(child) + context
                        if type(child) in SCALARS or (known := nodes.get(key)):
                            break
                    if type(described) is Node:
                        if len(stack) > MAX_DEPTH + 1:
                            raise LimitError(f"it is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
                        nodes[key] = values[position] = described
                        described.index = described.low = len(unfinished)
                        stack.append(described)
                        unfinished.append(described)
                        break
                if known is None:
                    values[position] = child
                elif known.digest:
                    values[position] = known.digest
                else:
                    values[position] = known
                    node.low = min(node.low, known.index - 0.5)
            else:
                stack.pop()
                if node.low == node.index:
                    unfinished.pop()
                    digest = _digest(node, values)
                    node.digest = unrolled.get(digest, digest)
                elif node.low > node.index - 1:
                    _finish_cycle(unfinished[node.index :], unrolled)
                    del unfinished[node.index :]
                else:
                    stack[-1].low = min(stack[-1].low, node.low)
                    continue
                if stack:
                    stack[-1].values[stack[-1].position] = node.digest
    except (LimitError, SourceError, UnstableHashError) as error:
        kind = LimitError if isinstance(error, LimitError) else UnstableHashError
        raise kind(f"cannot hash {shortened_path(['value', *filter(None, map(Node.step, stack))])}: {error}") from error
    return (top.digest or b"").hex()


def _digest(node: Node, values: list[Any]) -> bytes:
    """Digests are the only bytes among ``values``, so no scalar can pass for one."""
    try:
        text = ascii(sorted(map(ascii, values)) if node.unordered else values)
    except ValueError:  # an int with more digits than Python is set to print
        from decimal import Decimal

        texts = [f"{Decimal(value):f}" if type(value) is int else ascii(value) for value in values]
        text = ascii(sorted(texts)) if node.unordered else f"[{', '.join(texts)}]"
    return sha256(f"{node.kind!a}{node.labels!a}{text}".encode()).digest()


def _finish_cycle(members: list[Node], unrolled: dict[bytes, bytes]) -> None:
    """Give each node of a strongly connected component its digest."""

    def digests(stand_ins: dict[Node, Any]) -> dict[Node, bytes]:
        return {m: _digest(m, [stand_ins[v] if type(v) is Node else v for v in m.values]) for m in members}

    # Tell the members apart by their surroundings, so that the numbering does not follow the way in.
    colours = dict.fromkeys(members, b"")
    for _ in range(_REFINEMENT_ROUNDS):
        colours = digests(colours)
        counts = collections.Counter(colours.values())
        if len(counts) == len(members):
            break
    order = [min(members, key=lambda member: (counts[colours[member]], colours[member]))]
    numbers = {order[0]: (0,)}
    for member in order:
        links = [value for value in member.values if type(value) is Node]
        for link in sorted(links, key=colours.__getitem__) if member.unordered else links:
            if link not in numbers:
                numbers[link] = (len(order),)
                order.append(link)
    numbered = digests(numbers)
    whole = sha256(b"".join(map(numbered.__getitem__, order))).digest()
    final = {member: sha256(b"%b%d" % (whole, *numbers[member])).digest() for member in members}
    # A shallow copy of a member lies outside the cycle, and must hash as the member does.
    for member, digest in digests(final).items():
        member.digest = unrolled[digest] = final[member]
