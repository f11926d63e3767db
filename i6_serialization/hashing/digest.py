"""SHA-256 for the modules that every import of the package loads."""

from __future__ import annotations


def sha256(data: bytes) -> bytes:
    """Return the digest of ``data``."""
    import hashlib  # slow to import, since it loads OpenSSL, and writing a value needs none

    return hashlib.sha256(data).digest()
