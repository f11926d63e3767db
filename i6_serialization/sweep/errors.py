"""What a sweep raises."""

from i6_serialization.errors import SerializationError


class SweepError(SerializationError):
    """A choice cannot be made, or a generator has no result."""


class ReplayError(SweepError):
    """A replay does not fit the generator."""


class ExceptionAsContinue(Exception):
    """Raise this inside a generator to drop the current point and go on with the next."""
