"""The digest of a graph of values, in linear time and without recursion. Stored hashes rest on every line.

A node's digest covers its kind, its labels and its children's digests, so sharing makes no difference. The nodes of
a cycle (a strongly connected component, found as by Tarjan) are numbered in a canonical order and hashed together.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from i6_serialization.errors import LimitError, SourceError, UnstableHashError, shortened_path
from i6_serialization.hashing.content.digest import UNORDERED, NodeDigest
from i6_serialization.values.plain import LITERALS

MAX_DEPTH = 100_000

# Where a value was found decides what may be left out of it.
IN_DATA, IN_LOGIC, IN_LIBRARY = range(3)

_REFINEMENT_ROUNDS = 3


class Node:
    """One value, taken apart. ``values`` are its children; the walk replaces them by their digests."""

    __slots__ = (
        "context", "digest", "has_gaps", "index", "kind", "labels", "lowlink", "names", "pending", "position",
        "values",
    )  # fmt: skip

    pending: Iterator[tuple[int, Any]]
    position: int  # of the child in hand
    index: int  # its place among the unfinished nodes
    lowlink: float  # Tarjan's lowlink. Links back subtract 0.5, so lowlink == index means "on no cycle".

    def __init__(self, kind: str, values: list[Any], context: int = IN_DATA, labels: list[str] | None = None) -> None:
        self.kind = kind
        self.values = values
        self.context = context  # of the children
        self.labels = labels  # of the first children
        self.names: Sequence[str] = ()  # what users call the children; not hashed
        self.has_gaps = False
        self.digest: bytes | None = None

    def step(self) -> str:
        """Return the way to the child in hand, for messages."""
        if self.names:
            return f" -> {self.names[self.position]}" if self.names[self.position] else ""
        if self.labels and self.position < len(self.labels):
            label = self.labels[self.position]
            if label == "__dict__":  # as in the state of a pydantic model
                return ""
            return f"[{label!r}]" if self.kind == "dict" else f".{label}" if label.isidentifier() else ""
        return f"[{self.position}]" if self.kind in ("list", "tuple") else ""

    def close_gaps(self) -> None:
        """Drop the children that count as absent."""
        if self.kind == "function":  # an Unhashed global must not shift the others
            self.labels = list(map(str, range(len(self.values))))
        if self.labels is not None:
            self.labels = [label for label, value in zip(self.labels, self.values, strict=False) if value is not GAP]
        self.values = [value for value in self.values if value is not GAP]


class SameAs(NamedTuple):
    """Says that a value hashes exactly as another one."""

    value: Any


GAP = SameAs(None)  # describes an entry that counts as absent


Rule = Callable[[Any, int], Node | SameAs]
"""Takes apart a value that was found in a context."""


def digest_of(root: Any, rules: Mapping[type, Rule], node_digest: NodeDigest, context: int = IN_DATA) -> str:
    """Return the digest of ``root``. ``rules`` has one for the type of whatever is no scalar."""
    node = top = Node("", [root], context)
    top.index = top.lowlink = 0
    top.pending = enumerate(top.values)
    stack, unfinished = [top], [top]
    nodes: dict[int, Node] = {}
    alive = []  # ids are only unique among live objects
    unrolled: dict[bytes, bytes] = {}
    known: Any
    try:
        while stack:
            node = stack[-1]
            values, context = node.values, node.context
            for position, child in node.pending:
                if type(child) in LITERALS:
                    continue
                key = id(child) + context  # ids are multiples of 8
                if key in nodes:
                    known = nodes[key]
                else:
                    node.position = position
                    alive.append(child)
                    known = rules[type(child)](child, context)
                    while type(known) is SameAs and known is not GAP and type(child := known.value) not in LITERALS:
                        alive.append(child)
                        key = id(child) + context
                        known = nodes.get(key) or rules[type(child)](child, context)
                    if type(known) is SameAs:
                        values[position] = GAP if known is GAP else child
                        if known is GAP:
                            node.has_gaps = True
                            _check_gap(node, child)
                        continue
                    if key not in nodes:
                        nodes[key] = values[position] = known
                        if len(stack) > MAX_DEPTH:
                            raise LimitError(f"it is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
                        # Most nodes hold only scalars and what is finished, such as their class, and skip the stack.
                        children, place = known.values, 0
                        for part in children:
                            if type(part) not in LITERALS:
                                if not ((met := nodes.get(id(part) + known.context)) and met.digest):
                                    break
                                children[place] = met.digest
                            place += 1  # quicker than enumerate
                        else:
                            digest = node_digest(known.kind, known.labels, children)
                            values[position] = known.digest = unrolled.get(digest, digest) if unrolled else digest
                            continue
                        known.index = known.lowlink = len(unfinished)
                        known.pending = enumerate(children[place:], place)
                        stack.append(known)
                        unfinished.append(known)
                        break
                values[position] = known.digest or known
                if known.digest is None:
                    node.lowlink = min(node.lowlink, known.index - 0.5)
            else:
                stack.pop()
                if node.has_gaps:
                    node.close_gaps()
                if node.lowlink == node.index:
                    unfinished.pop()
                    digest = node_digest(node.kind, node.labels, node.values)
                    node.digest = unrolled.get(digest, digest) if unrolled else digest
                    del node.values, node.labels, node.pending  # less for the garbage collector to scan
                elif node.lowlink > node.index - 1:
                    _finish_cycle(unfinished[node.index :], unrolled, node_digest)
                    del unfinished[node.index :]
                else:
                    stack[-1].lowlink = min(stack[-1].lowlink, node.lowlink)
                    continue
                if stack:
                    parent = stack[-1]
                    parent.values[parent.position] = node.digest
    except (LimitError, SourceError, UnstableHashError) as error:
        kind = LimitError if isinstance(error, LimitError) else UnstableHashError
        raise kind(f"cannot hash {shortened_path(['value', *filter(None, map(Node.step, stack))])}: {error}") from error
    return (top.digest or b"").hex()


def _check_gap(parent: Node, unhashed: Any) -> None:
    if parent.kind in ("", "entry"):  # the whole value, or a key
        unhashed._sis_hash()  # which says why that cannot be left out


def _finish_cycle(members: list[Node], unrolled: dict[bytes, bytes], node_digest: NodeDigest) -> None:
    """Give each node of a strongly connected component its digest."""

    def digests(stand_ins: dict[Node, Any]) -> dict[Node, bytes]:
        return {
            m: node_digest(m.kind, m.labels, [stand_ins[v] if type(v) is Node else v for v in m.values])
            for m in members
        }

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
        for link in sorted(links, key=colours.__getitem__) if member.kind in UNORDERED else links:
            if link not in numbers:
                numbers[link] = (len(order),)
                order.append(link)
    numbered = digests(numbers)
    whole = sha256(b"".join(map(numbered.__getitem__, order))).digest()
    final = {member: sha256(b"%b%d" % (whole, *numbers[member])).digest() for member in members}
    # A shallow copy of a member lies outside the cycle, and must hash as the member does.
    # Members that are shallow copies of each other are merged for that.
    for _ in range(_REFINEMENT_ROUNDS):
        as_copied, first = digests(final), dict[bytes, bytes]()
        final = {member: first.setdefault(as_copied[member], final[member]) for member in order}
        if len(first) == len(members):
            break
    unrolled.update(first)
    for member in members:
        member.digest = final[member]
