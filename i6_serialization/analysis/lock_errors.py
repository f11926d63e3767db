"""What can go wrong with a lock file."""

from i6_serialization.errors import SerializationError


class LockFileError(SerializationError):
    """A lock file is missing, damaged, or of a later format."""


class HashChangedError(SerializationError, AssertionError):
    """A locked hash has changed or vanished."""


class SameHashWarning(UserWarning):
    """Imported or carried code or a default has changed, and the hash has not: old results would be reused."""
