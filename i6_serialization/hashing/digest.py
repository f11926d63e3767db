"""SHA-256 for the modules that every import of the package loads."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def sha256(data: bytes) -> bytes:
    """Return the digest of ``data``."""
    digest: bytes = _hasher()(data).digest()
    return digest


@functools.cache
def _hasher() -> Callable[[bytes], Any]:
    import hashlib  # slow to import, since it loads OpenSSL, and writing a value needs none

    return hashlib.sha256
