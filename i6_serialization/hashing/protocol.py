"""How this package's own objects say what they hash as."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from i6_serialization.errors import UnstableHashError


class HashedAs:
    """Base of objects that hash exactly as the value that ``_hashed_value()`` returns.

    Each subclass that defines that method gets a ``_sis_hash`` for Sisyphus's hasher. Ours looks through it, and so
    shares one memo and can explain the parts.
    """

    #: What users call an entry of the hashed dict or tuple, as in ``{"returnn_config": ".config"}``.
    _part_labels: ClassVar[Mapping[Any, str]] = {}

    _sis_hash: Callable[[], bytes]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_hashed_value" in vars(cls):
            # One for each class, because recipes call the `_sis_hash` of a particular base.
            cls._sis_hash = _as_sis_hash(vars(cls)["_hashed_value"])  # type: ignore[assignment]

    def _hashed_value(self) -> Any:
        raise NotImplementedError

    def _unhashed_parts(self) -> Mapping[str, Any]:
        """Return, by attribute name, what shapes the text but not the hash."""
        return {}


def _as_sis_hash(hashed_value: Callable[[Any], Any]) -> Callable[[Any], bytes]:
    def _sis_hash(self: Any) -> bytes:
        from i6_serialization.hashing.encode import sis_hash_helper  # which imports this module

        return sis_hash_helper(hashed_value(self))

    _sis_hash.hashed_value = hashed_value  # type: ignore[attr-defined]
    return _sis_hash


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


def unwrapped(value: Any) -> Any:
    """Return the value inside `Unhashed`, `HashAs` or `ByContent`, without importing them, which loads Sisyphus."""
    while hasattr(type(value), "_steers_the_hash"):
        value = value.value
    return value


class Encoded:
    """Hashes as the ``bytes`` object that ``value`` encodes to."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Tagged:
    """Hashes as an object of a class named ``tag`` with the given state."""

    def __init__(self, tag: str, state: Any) -> None:
        self.tag = tag
        self.state = state
