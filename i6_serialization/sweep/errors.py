"""What a sweep raises."""

from i6_serialization.errors import SerializationError


class SweepError(SerializationError):
    """A choice cannot be made, for example outside of a generator, or a generator has no result."""


class ReplayError(SweepError):
    """The choices that were to be repeated do not fit the choices that the generator makes."""


class ExceptionAsContinue(Exception):
    """Raise this inside a generator to drop the current point and go on with the next."""
