"""The smallest differences between two values that are made of stand-ins."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from attrs import frozen

from i6_serialization.analysis.alignment import aligned
from i6_serialization.analysis.changes import ABSENT, Change
from i6_serialization.analysis.snapshot import SEQUENCES, SETS, Node, Role, escaped, joined, summary
from i6_serialization.watch.syntax import is_same_code
from i6_serialization.work.levels import Level, Part, Use, opened
from i6_serialization.work.nodes import Nodes, role_of

RAN_WITH = "ran with {old}, the recipe says {new}"

_CODE_STEPS = (".code", ".helpers", ".python_prolog", ".python_epilog")
_ABSENT = Part("", Use.BOTH, object())


@frozen(kw_only=True)
class Difference:
    """One way in which a job that ran differs from the recipe's."""

    kind: str  # "argument", "code", "config" for the written file, or "copy" for a package copy
    path: str  # of the argument or option, or the dotted name of the code
    text: str  # the whole line for the user
    digest: str  # of this change only; the same in every process and checkout
    old: str | None = None
    new: str | None = None
    quiet: str = ""  # why it is shown only on request

    def as_json(self) -> dict[str, Any]:
        """Return the difference as plain data."""
        names = ("kind", "path", "old", "new", "text", "digest")
        return {name: getattr(self, name) for name in names} | {"quiet": self.quiet or None}


def digest_of(*texts: str) -> str:
    """Return twelve characters that stand for these texts."""
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:12]


class Found(NamedTuple):
    """A difference, with what tells whether it matters."""

    steps: tuple[str, ...]
    use: Use  # what all parts on the way go into
    before: Node | None
    after: Node | None
    is_attribute: bool = False  # of an object, rather than an entry or element

    @property
    def path(self) -> str:
        """The place as a user would type it."""
        path = ""
        for step in self.steps:
            path = joined(path, step)
        return path

    def change(self) -> Change:
        """Return it as `diff` does."""
        return Change(self.path, role_of(self.use), self.before, self.after)

    def difference(self, kind: str = "argument", *, wording: str = "", quiet: str = "") -> Difference:
        """Return it for a report. A ``wording`` with the fields ``old`` and ``new`` replaces the arrow."""
        change = Change(self.path, Role.HASHED, self.before, self.after)
        text = str(change)
        if wording and "\n" not in text:
            old, new = (shown.replace(repr(ABSENT), "nothing") for shown in change.shown_values())
            text = f"{self.path}: {wording.format(old=old, new=new)}"
        old_key, new_key = (node.key if node else "" for node in (self.before, self.after))
        old_text, new_text = (summary(node, 400) if node else None for node in (self.before, self.after))
        digest = digest_of(self.path, old_key, new_key)
        return Difference(kind=kind, path=self.path, text=text, digest=digest, old=old_text, new=new_text, quiet=quiet)


class Differ:
    """Compares either what is hashed in two values, or what is written.

    Args:
        use: `Use.HASHED` or `Use.WRITTEN`.
        setups: Folders that count as the same in what is written.
    """

    def __init__(self, use: Use, setups: tuple[str, ...] = ()) -> None:
        self._use = use
        self.nodes = Nodes(use, setups)
        self._seen: dict[tuple[int, int], Any] = {}

    def between(self, old: Iterable[Part], new: Iterable[Part]) -> list[Found]:
        """Return the differences between the parts of two objects. A shared value is told of at its first place."""
        old_parts, new_parts = ([part for part in parts if self._use in part.use] for parts in (old, new))
        pairs = _by_step(old_parts, new_parts)
        return [found for pair in pairs for found in self._of_parts(*pair, (), Use.BOTH, is_attribute=True)]

    def _of_parts(self, old: Part, new: Part, steps: tuple[str, ...], use: Use, is_attribute: bool) -> Iterator[Found]:
        steps = (*steps, old.step if new is _ABSENT else new.step)
        use = _narrowed(use, old.use, new.use)
        if old is _ABSENT or new is _ABSENT:
            before, after = (None if part is _ABSENT else self.nodes.node(part.value) for part in (old, new))
            yield Found(steps, use, before, after, is_attribute and steps[-1].startswith("."))
        elif not self._is_equal(old.value, new.value):
            yield from self._of_values(old.value, new.value, steps, use)

    def _is_equal(self, old: Any, new: Any) -> bool:
        if type(old) in (str, int, bool, type(None)):
            return type(old) is type(new) and old == new
        try:
            # To the hash 1 is not 1.0, but to a job it is.
            return self._use is Use.WRITTEN and bool(old == new)
        except RecursionError:
            return False

    def _of_values(self, old: Any, new: Any, steps: tuple[str, ...], use: Use) -> Iterator[Found]:
        (first, old_use), (second, new_use) = opened(old, self._use), opened(new, self._use)
        use = _narrowed(use, old_use, new_use)
        if first.parts or second.parts:
            if (id(old), id(new)) in self._seen:
                return
            self._seen[id(old), id(new)] = old, new
        if not _are_comparable(first, second):
            if not self._means_the_same(first, second, steps):
                yield Found(steps, use, self.nodes.node(old), self.nodes.node(new))
            return
        is_object = first.kind in ("object", "definition")
        if first.label != second.label and (is_object or self._use is Use.HASHED):
            yield Found(steps, use, Node("name", escaped(first.label)), Node("name", escaped(second.label)))
        for pair in self._paired(first, second):
            yield from self._of_parts(*pair, steps, use, is_object)

    def _means_the_same(self, old: Level, new: Level, steps: tuple[str, ...]) -> bool:
        if old.parts or new.parts:
            return False
        before, after = Node(old.kind, self.nodes.label(old)), Node(new.kind, self.nodes.label(new))
        if before.label == after.label:
            return True
        if self._use is Use.HASHED or not old.kind == new.kind == "literal":
            return False
        if type(before.value) is type(after.value) is str:
            is_code = any(step in _CODE_STEPS for step in steps[-2:])
            return is_code and is_same_code(before.value, after.value)
        return bool(before.value == after.value)

    def _paired(self, old: Level, new: Level) -> Iterable[tuple[Part, Part]]:
        first, second = list(old.parts), list(new.parts)
        if old.kind not in SEQUENCES + SETS:
            return _by_step(first, second)
        if old.kind in SETS:
            first, second = (sorted(parts, key=self._key) for parts in (first, second))
        elif self._use is Use.WRITTEN and list(map(_kind_of, first)) == list(map(_kind_of, second)):
            return zip(first, second, strict=True)
        old_nodes, new_nodes = ([self.nodes.node(part.value) for part in parts] for parts in (first, second))
        old_keys, new_keys = ([node.key for node in nodes] for nodes in (old_nodes, new_nodes))
        pairs = aligned(old_keys, new_keys, lambda i, j: _likeness(old_nodes[i], new_nodes[j]))
        return [
            (_ABSENT if i is None else first[i], _ABSENT if j is None else second[j])
            for i, j in pairs
            if i is None or j is None or old_keys[i] != new_keys[j]
        ]

    def _key(self, part: Part) -> str:
        return self.nodes.node(part.value).key


def _kind_of(part: Part) -> str:
    return str(getattr(part.value, "name", type(part.value).__name__)).removeprefix("Torch")


def _narrowed(use: Use, *inner: Use) -> Use:
    """A part is hashed if all around it is, and unsure if anything around it is."""
    for each in inner:
        use = (use & each) | ((use | each) & Use.UNSURE)
    return use


def _by_step(old: list[Part], new: list[Part]) -> Iterator[tuple[Part, Part]]:
    both: dict[str, tuple[list[Part], list[Part]]] = {}
    for side, parts in enumerate((old, new)):
        for part in parts:
            both.setdefault(part.step, ([], []))[side].append(part)
    for first, second in both.values():
        yield from itertools.zip_longest(first, second, fillvalue=_ABSENT)


def _are_comparable(old: Level, new: Level) -> bool:
    if any(old.kind in family and new.kind in family for family in (SEQUENCES, SETS, ("dict",))):
        return True
    if old.kind != new.kind or old.kind not in ("object", "definition"):
        return False
    return old.label == new.label or {part.step for part in old.parts} == {part.step for part in new.parts} != set()


def _likeness(old: Node, new: Node) -> float:
    same_parts = {edge.node.key for edge in old.edges[:100]} & {edge.node.key for edge in new.edges[:100]}
    return (old.label == new.label) + len(same_parts) / 100
