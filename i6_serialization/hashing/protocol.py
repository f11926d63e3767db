"""Values that tell the encoder what to hash in their place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from i6_serialization.errors import UnstableHashError


def hashed_value_getter(sis_hash: Any) -> Callable[[Any], Any] | None:
    """Given a ``_sis_hash`` method, return the function that gives the value it encodes, if that is known."""
    getter: Callable[[Any], Any] | None = getattr(sis_hash, "hashed_value", None)
    return getter or _FOREIGN_GETTERS.get((getattr(sis_hash, "__module__", ""), getattr(sis_hash, "__qualname__", "")))


_FOREIGN_GETTERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    # Sisyphus's `Delayed` must hash arrays and `Unhashed` entries as our stand-alone class does.
    ("sisyphus.delayed_ops", "Delayed._sis_hash"): lambda delayed: delayed.a,
    # RETURNN's own method imports Sisyphus.
    ("returnn.tensor._tensor_extra", "_TensorMixin._sis_hash"): lambda tensor: (
        tensor.raw_tensor if hasattr(tensor.raw_tensor, "_sis_hash") else tensor.get_kwargs()
    ),
}


class NotHashed:
    """Marks an entry of a dict, list, tuple, set or object: the whole hashes as if the entry were absent."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def _sis_hash(self) -> bytes:
        raise UnstableHashError(
            "Unhashed(...) stands where nothing can leave it out: on its own, as a key, or among a job's arguments. "
            "Put it inside a serializer object or ReturnnConfig, or use HashAs(value, fixed_key)."
        )


class Encoded:
    """Hashes as the ``bytes`` object that ``value`` encodes to."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Tagged:
    """Hashes as an object of a class named ``tag`` with the given state."""

    def __init__(self, tag: str, state: Any) -> None:
        self.tag = tag
        self.state = state
