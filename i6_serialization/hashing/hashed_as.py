"""How this package's own objects say what they hash as."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from i6_serialization.hashing.recurring import encode_for_job


class HashedAs:
    """Base of objects that hash exactly as the value that ``_hashed_value()`` returns.

    Each subclass that defines that method gets a ``_sis_hash`` for Sisyphus's hasher. Ours looks through it, and so
    shares one memo and can explain the parts.
    """

    #: What users call an entry of the hashed dict or tuple, as in ``{"returnn_config": ".config"}``.
    _part_labels: ClassVar[Mapping[Any, str]] = {}

    _has_hashed_value = True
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
        return encode_for_job(hashed_value(self))

    _sis_hash.hashed_value = hashed_value  # type: ignore[attr-defined]
    return _sis_hash
