"""The errors and warnings of the call cache."""

from i6_serialization.errors import SerializationError


class CheckpointNotExist(SerializationError):
    """A cache has no result under a key. `CacheBase.retrieve` raises this, and the function is then run."""


class CheckpointFailedError(SerializationError, RuntimeError):
    """Making the key, loading or saving failed under ``on_error="raise"``. ``__cause__`` is the original error."""


class DamagedEntryError(SerializationError):
    """A file in the cache folder is cut short, altered, or in a format that this release cannot read."""


class CheckpointFailedWarning(RuntimeWarning):
    """Making the key, loading or saving failed, and the call went on without the cache."""


class SideEffectWarning(UserWarning):
    """A cached call changes an argument or a global, which taking its result from the cache does not do."""


class AcceptWarning(UserWarning):
    """``f.accept(...)`` has taken a stored result that may not be from the code just before the last edit."""


class ExpensiveOverheadWarning(UserWarning):
    """Caching a call took over 0.1 s longer than the call itself."""
