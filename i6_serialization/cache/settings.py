"""The global defaults, and what ``on_error`` means."""

from __future__ import annotations

import warnings
from typing import Any, Literal, get_args

from i6_serialization.cache.errors import CheckpointFailedError, CheckpointFailedWarning
from i6_serialization.errors import ArgumentError

OnError = Literal["raise", "warn", "ignore"]

defaults: dict[str, Any] = {
    "cache.filesystem.directory": ".checkpointing",
    "cache.pickle_protocol": 5,
    "checkpoint.on_error": "warn",
}
"""What an option of ``None`` stands for. It is read at each call, so it also reaches functions decorated earlier."""


def resolve_on_error(on_error: OnError | None) -> OnError:
    """Return the policy in force, and refuse an unknown one."""
    policy: OnError = defaults["checkpoint.on_error"] if on_error is None else on_error
    if policy not in get_args(OnError):
        raise ArgumentError(f"on_error is {policy!r}; choose 'raise', 'warn' or 'ignore'.")
    return policy


def report_failure(on_error: OnError | None, step: str, error: Exception, *, stacklevel: int) -> None:
    """Raise, warn or keep quiet about ``error``, which came up while trying to do ``step``."""
    policy = resolve_on_error(on_error)
    message = f"cannot {step}: {type(error).__name__}: {error}"
    if policy == "raise":
        raise CheckpointFailedError(message) from error
    if policy == "warn":
        warnings.warn(message, CheckpointFailedWarning, stacklevel=stacklevel + 1)
