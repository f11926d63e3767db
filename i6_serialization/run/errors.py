"""The errors and warnings of the executor."""

from i6_serialization.errors import SerializationError


class JobFailedError(SerializationError, RuntimeError):
    """A call ended without a result or an exception of its own: its job was refused, killed or cancelled."""


class RemoteTraceback(SerializationError):
    """The ``__cause__`` of an exception from a worker. Its text is the traceback there."""


class IgnoredResourceWarning(UserWarning):
    """``resource_dict`` asks for something that the engine cannot honour, and the call runs without it."""


class CodeChangedWarning(UserWarning):
    """A worker has other code or globals than the process that submitted the call, so the result has another key."""
