"""What records and their JSON raise."""

from i6_serialization.errors import SerializationError


class NoRecordError(SerializationError, ValueError):
    """An object has no record of the constructor call that made it. `serialize_cls` and `serialize` give it one."""


class JsonError(SerializationError, ValueError):
    """A value cannot be written as JSON, or a JSON text cannot be loaded."""


class NotAllowedError(JsonError):
    """A JSON text names a class or function that is neither recorded nor allowed."""
