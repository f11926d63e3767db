"""A value as plain text parts with their hashes: what `explain` prints, `diff` compares and a lock file stores."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from attrs import Factory, define

from i6_serialization.hashing.encode import shorten
from i6_serialization.hashing.parts import record
from i6_serialization.watch.record import Definition

SEQUENCES = ("list", "tuple")
SETS = ("set", "frozenset")
KINDS = (*SEQUENCES, *SETS, "dict", "object", "custom", "name", "job")
"""The class name of an ``object`` is hashed; that of a ``custom`` one, which has its own ``_sis_hash``, is not.
A ``name`` has no parts, and a ``job`` refers to `Snapshot.jobs`. The further kind ``literal`` is told by its text,
and of a ``missing`` one only the key is known."""

ENCODED = "_sis_hash()"
"""The label of bytes that a base class's hash gave."""

LITERAL = re.compile(
    r"(?P<str>'.*'|\".*\")|(?P<int>-?\d+)|(?P<float>-?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|inf)|nan)"
    r"|(?P<bool>True|False)|(?P<NoneType>None)",
    re.ASCII,
)
_LONGEST_PATH = 1000


class Role(enum.Enum):
    """What a part means to the hash of the value that holds it."""

    HASHED = "hashed"
    UNHASHED = "unhashed"
    WATCHED = "watched"  # unhashed, although it changes the experiment: carried code, and defaults
    UNSURE = "unsure"  # of an object whose own hash could not be traced


class Edge(NamedTuple):
    """A part, and the step that a user would type to reach it; the step is empty if they see no level there."""

    step: str
    role: Role
    node: Node


class Node:
    """One value. Equal nodes have the same ``key``; those below an unhashed part have no hash."""

    __slots__ = ("_hash", "edges", "key", "kind", "label", "live")

    def __init__(self, kind: str, label: str, hash: str = "", edges: Iterable[Edge] = ()) -> None:
        self.kind, self.label, self._hash, self.edges = kind, label, hash, tuple(edges)
        self.live: tuple[Any, ...] = ()  # holds the value itself, unless the node was read from a file
        text = f"{kind} {label} {hash}"
        for step, role, node in self.edges:
            text += f"\n{step} {role._value_} {node.key}"  # `value` is a slow property
        self.key: str = sha256(text.encode()).hexdigest()[:16]

    @classmethod
    def missing(cls, key: str) -> Node:
        """Return what stands for a shared value that a merge has dropped from a lock file."""
        node = cls("missing", "<a value that a merge has dropped from the lock file>")
        node.key = key
        return node

    @property
    def shown_hash(self) -> str:
        """The hash that users know the value by: for a job, the one in its id."""
        return self.label.rpartition(".")[2] if self.kind == "job" else self.hash

    @property
    def hash(self) -> str:
        """The `short_hash` of the value."""
        if not self._hash and self.kind == "job":
            self._hash = shorten(self.label.encode())
        elif not self._hash and self.kind == "literal" and (match := LITERAL.fullmatch(self.label)):
            tag = str(match.lastgroup)
            self._hash = shorten(record(tag.encode(), [] if tag == "NoneType" else [self.label.encode()]))
        return self._hash

    @property
    def value(self) -> Any:
        """The value itself if it is at hand or a literal, else its summary."""
        if self.live:
            return self.live[0]
        if self.kind == "literal":
            return float(self.label) if self.label.lstrip("-") in ("inf", "nan") else ast.literal_eval(self.label)
        return summary(self)


class Entry(NamedTuple):
    """A config by its name, or a job by its id."""

    is_job: bool
    name: str


@define
class Snapshot:
    """Named values, and the jobs that they depend on or that make up a graph."""

    configs: dict[str, Node] = Factory(dict)
    jobs: dict[str, Node] = Factory(dict)  # the arguments, by job id
    #: By id, the jobs of the graph with their names, such as ``alias 'train'``. The other jobs are just inputs.
    graph: dict[str, list[str]] = Factory(dict)
    code: dict[Entry, str] = Factory(dict)  # the key of the code behind each entry's imports
    definitions: dict[str, Definition] = Factory(dict)  # that code, by key
    fingerprints: dict[str, str] = Factory(dict)  # by job id; they only save time
    watches_code: bool = True  # a lock file of format 1 does not
    passed_waits: int = 0  # how often an async config has found the results that it asked for
    # A lock file has none of the rest.
    is_waiting: bool = False  # whether an async config has stopped for a result
    paths: dict[str, str] = Factory(dict)  # the files of the definitions
    notes: list[str] = Factory(list)  # what the snapshot cannot cover


def joined(path: str, step: str) -> str:
    """Return the path one step further. A very long one loses its middle."""
    whole = path + step if path else step.removeprefix(".")
    return whole if len(whole) <= _LONGEST_PATH else f"{whole[:400]} ... {whole[-400:]}"


def escaped(text: str) -> str:
    """Return ``text`` on one line, with what a terminal would act on spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def clipped(text: str, width: int) -> str:
    """Return ``text``, without its middle if it is longer than ``width``."""
    return text if len(text) <= width else f"{text[: width * 2 // 3]}...{text[-(width // 3 - 3) :]}"


def job_name(job_id: str) -> str:
    """Return a job's class name and hash."""
    return job_id.rpartition("/")[2]


def summary(node: Node, width: int = 100) -> str:
    """Return about ``width`` characters that read like the value's source."""
    text = ""
    for piece in _pieces(node, 6, width):
        text += piece
        if len(text) > width + 20:
            return f"{text[:width]}..."
    return text


def _pieces(node: Node, depth: int, width: int) -> Iterator[str]:
    if node.kind in ("literal", "name", "job", "missing"):
        yield job_name(node.label) if node.kind == "job" else clipped(node.label, width)
        return
    edges = [edge for edge in node.edges[:width] if edge.role in (Role.HASHED, Role.UNSURE)]
    if node.kind == node.label and (edges or node.kind not in SETS):
        edges = list(node.edges[:width])
        opening, closing = {"list": "[]", "tuple": "()", "frozenset": ("frozenset({", "})")}.get(node.kind, "{}")
        closing = ",)" if node.kind == "tuple" and len(edges) == 1 else closing
    else:
        opening, closing = ("", "") if node.label == ENCODED else (f"{node.label}(", ")")
    yield opening
    for position, (step, _, part) in enumerate(edges if depth else ()):
        yield ", " * bool(position)
        if step.startswith("."):
            yield f"{step[1:]}="
        elif step and node.kind not in SEQUENCES + SETS:
            yield f"{step[1:-1]}: "
        yield from _pieces(part, depth - 1, width)
    yield closing if depth or not edges else f"...{closing}"
