"""The digest of one node, given scalars and digests for its children. Only digests are bytes."""

from __future__ import annotations

import marshal
from collections.abc import Callable
from hashlib import sha256
from typing import Any

UNORDERED = frozenset({"frozenset", "mapping", "set"})

_SHORT = 256  # bytes. Such an encoding is its own digest, but for the root, which has no kind.

NodeDigest = Callable[[str, list[str] | None, list[Any]], bytes]
"""Takes a node's kind, labels and children."""


def lasting_digest(kind: str, labels: list[str] | None, values: list[Any]) -> bytes:
    """Hash a text that is the same on every machine and Python version. Job ids rest on it.

    >>> lasting_digest("list", None, [255, "a"]) == sha256(b"list None 0xff 'a'").digest()
    True
    """
    words = [hex(v) if type(v) is int else f"#{v.hex()}" if type(v) is bytes else ascii(v) for v in values]
    return sha256(f"{kind} {labels!a} {' '.join(sorted(words) if kind in UNORDERED else words)}".encode()).digest()


def quick_digest(kind: str, labels: list[str] | None, values: list[Any]) -> bytes:
    """Hash for the cache. Python does not promise to keep marshal's format, but a change would only cause misses."""
    # Version 2 knows nothing of sharing or interning.
    if kind in UNORDERED:
        values = sorted([marshal.dumps(value, 2) for value in values])
    encoded = marshal.dumps((kind, labels, values), 2)
    return encoded if len(encoded) < _SHORT and kind else sha256(encoded).digest()
