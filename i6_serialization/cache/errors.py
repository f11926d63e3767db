"""The errors and warnings of the call cache."""

from i6_serialization.errors import SerializationError


class CheckpointNotExist(SerializationError):
    """A store has no result under this key. It is how ``CacheBase.retrieve`` reports a miss."""


class CheckpointFailedError(SerializationError, RuntimeError):
    """Making the key, loading or saving failed under ``on_error="raise"``. ``__cause__`` is the original error."""


class DamagedEntryError(SerializationError):
    """A file in the cache folder is cut short, altered, or in a format that this release cannot read."""


class CheckpointFailedWarning(RuntimeWarning):
    """Making the key, loading or saving failed, and the call went on without the cache."""


class SideEffectWarning(UserWarning):
    """A cached call changes an argument or a global, which taking its result from the cache does not do."""


class AcceptWarning(UserWarning):
    """``accept`` has taken an entry that may not be from the code just before the last edit."""


class ExpensiveOverheadWarning(UserWarning):
    """Caching a call took over 0.1 s longer than the call itself."""
