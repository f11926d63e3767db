"""Writes a snapshot as the text of a lock file (``docs/locking.md``)."""

from __future__ import annotations

import collections
import os
from collections.abc import Iterator
from hashlib import sha256

from i6_serialization.analysis.snapshot import Edge, Entry, Node, Role, Snapshot
from i6_serialization.errors import LimitError
from i6_serialization.files import write_text
from i6_serialization.watch.record import reached_from

FORMAT = "i6-serialization lock"
VERSION = 2
MAX_BYTES = 256 << 20

_HEAD = f"{FORMAT} {VERSION}\n# Do not edit. `i6-serialization verify` checks it, and `lock` renews it.\n"
_REPEATED_UP_TO = 300  # characters; a larger value that is used twice gets a section of its own
_DEEPEST = 40  # a deeper value does too, or indentation would be quadratic


def write_lock(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    """Replace the file atomically."""
    text = lock_text(snapshot)
    if len(text.encode()) > MAX_BYTES:
        raise LimitError(f"{path} would be larger than {MAX_BYTES >> 20} MB; lock fewer experiments in one file.")
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    write_text(path, text)


def lock_text(snapshot: Snapshot) -> str:
    """Return the text. It depends only on what the snapshot holds, not on the order in which that was added."""
    sections: list[tuple[str, list[str], str, Node]] = []
    for name in sorted(snapshot.configs):
        sections.append((f"config {name!r}", [], snapshot.code.get(Entry(False, name), ""), snapshot.configs[name]))
    # Sorted by class and name, a job stays in its place when its id changes.
    for job_id in sorted(snapshot.jobs, key=lambda i: (snapshot.jobs[i].label, snapshot.graph.get(i, []), i)):
        title = f"{'job' if job_id in snapshot.graph else 'input'} {job_id!r}"
        code = snapshot.code.get(Entry(True, job_id), "")
        facts = list(snapshot.graph.get(job_id, []))
        if job_id in snapshot.fingerprints:
            facts.append(f"values @{snapshot.fingerprints[job_id]}")
        sections.append((title, facts, code, snapshot.jobs[job_id]))
    shared = _shared([node for *_, node in sections])
    sections += [("shared", [], "", node) for _, node in sorted(shared.values(), key=lambda use: (use[0], use[1].key))]
    lines = [_HEAD, *[f"waits passed: {snapshot.passed_waits}\n"] * bool(snapshot.passed_waits)]
    for title, facts, code, node in sections:
        lines += [
            f"{title} @{checksum(node, code)}",
            *(f"  {fact}" for fact in facts),
            *[f"  code @{code}"] * bool(code),
            *_lines(node, shared, title == "shared"),
            "",
        ]
    return "\n".join([*lines, *_definition_lines(snapshot), "end\n"])


def checksum(node: Node, code: str) -> str:
    """Return what a section's title has after ``@``. It covers the values and the watched code."""
    return sha256(f"{node.key} {code}".encode()).hexdigest()[:16] if code else node.key


def _definition_lines(snapshot: Snapshot) -> Iterator[str]:
    definitions = reached_from(snapshot.code.values(), snapshot.definitions)
    for key in sorted(definitions, key=lambda key: (definitions[key].file, definitions[key].name, key)):
        name, file, digest, uses, members = definitions[key]
        words = [f"code @{key} {name!r}", f"in {file!r}" * bool(file), f"#{digest}" * bool(digest)]
        words += [*["uses"] * bool(uses), *uses, *(f"+{member}" for member in members)]
        yield " ".join(filter(None, words))
    yield from [""] * bool(definitions)


def _shared(roots: list[Node]) -> dict[str, tuple[str, Node]]:
    """Return by key the nodes that get a section of their own, with the least step to each, which sorts them."""
    uses = collections.Counter(root.key for root in roots)
    steps: dict[str, str] = {}
    inner_first: dict[str, Node] = {}
    for root in roots:
        frames = [] if root.key in inner_first else [(root, iter(root.edges))]
        while frames:
            for step, _, node in frames[-1][1]:
                uses[node.key] += 1
                steps[node.key] = min(step, steps.get(node.key, step))
                if node.key not in inner_first:
                    frames.append((node, iter(node.edges)))
                    break
            else:
                node = frames.pop()[0]
                inner_first[node.key] = node
    shared = {}
    extents: dict[str, tuple[int, int]] = {}  # the characters and levels that a use of the node takes
    for key, node in inner_first.items():
        size = len(node.label) + 20 + sum(len(edge.step) + extents[edge.node.key][0] for edge in node.edges)
        height = 1 + max((extents[edge.node.key][1] for edge in node.edges), default=0)
        if node.kind != "missing" and ((uses[key] > 1 and size > _REPEATED_UP_TO) or height > _DEEPEST):
            shared[key] = steps.get(key, ""), node
            size, height = 20, 1
        extents[key] = size, height
    return shared


def _lines(root: Node, shared: dict[str, tuple[str, Node]], is_definition: bool) -> Iterator[str]:
    pending = [(1, Edge("", Role.HASHED, root))]
    while pending:
        depth, (step, role, node) = pending.pop()
        start = "  " * depth + ("" if role is Role.HASHED else f"{role.value} ") + (f"{step} = " if step else "= ")
        if node.kind == "missing" or (node.key in shared and not (is_definition and depth == 1)):
            yield f"{start}@{node.key}"
        elif node.kind == "literal":
            yield start + node.label
        else:
            label = "" if node.label == node.kind else f" {node.label}"
            yield f"{start}{node.kind}{label}" + (f" #{node.hash}" if node.kind != "job" and node.hash else "")
            pending += [(depth + 1, edge) for edge in reversed(node.edges)]
