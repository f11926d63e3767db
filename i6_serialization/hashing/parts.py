"""What a value's hashed parts are, and how their encodings join. The hash, `explain` and `lock` all ask here."""

from __future__ import annotations

import contextlib
import enum
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from i6_serialization.errors import LimitError, UnstableHashError
from i6_serialization.hashing.digest import sha256
from i6_serialization.hashing.installed import InstalledHasher, installed_hasher
from i6_serialization.hashing.left_out import is_steered, steer
from i6_serialization.hashing.protocol import Encoded, NotHashed, Tagged, hashed_value_getter
from i6_serialization.values.fields import old_name
from i6_serialization.values.plain import SCALARS
from i6_serialization.values.sisyphus_state import NoStateError, has_endless_state, object_state

FOLD_ABOVE = 4096


class Kind(enum.Enum):
    """How a value's ``content`` makes its encoding."""

    SCALAR = "the bytes that follow the tag, or None"
    SEQUENCE = "elements, in order"
    SET = "elements, in any order"
    DICT = "a mapping"
    NAME = "the module and qualified name of a function or class"
    STATE = "one value that stands for an object"
    SAME = "one value whose encoding is taken as it is"
    ENCODED = "one value whose encoding is taken as a bytes object"
    OWN = "what the object's own _sis_hash returned"


class Parts(NamedTuple):
    """One level of a value. Containers in ``content`` still hold their `NotHashed` entries."""

    kind: Kind
    tag: bytes
    content: Any

    def children(self) -> list[Any]:
        """Return the values whose encodings `join` needs; for a dict, keys and values in turn."""
        if self.kind in (Kind.SCALAR, Kind.OWN):
            return []
        if self.kind in (Kind.SEQUENCE, Kind.SET):
            return [element for element in self.content if not isinstance(element, NotHashed)]
        if self.kind is Kind.DICT:
            return [half for item in self.content.items() if not isinstance(item[1], NotHashed) for half in item]
        return [self.content]

    def join(self, encodings: list[bytes]) -> bytes:
        """Return the value's encoding, given those of its `children`."""
        if self.kind is Kind.OWN:
            own: bytes = self.content
            return own
        if self.kind is Kind.SAME:
            return encodings[0]
        if self.kind is Kind.SCALAR:
            encodings = [] if self.content is None else [self.content]
        elif self.kind is Kind.DICT:
            # Sort the encoded items, not the keys: keys of mixed types have no order.
            encodings = sorted(record(b"tuple", item) for item in zip(encodings[::2], encodings[1::2], strict=True))
        elif self.kind is Kind.SET:
            encodings = sorted(encodings)
        return record(self.tag, encodings)


def record(tag: bytes, encodings: Iterable[bytes]) -> bytes:
    """Return ``(tag, part, ...)``, or its digest if that is too long."""
    return folded(b"(%b)" % b", ".join((tag, *encodings)))


def folded(whole: bytes) -> bytes:
    """Return a record as it is, or its digest if it is too long."""
    return whole if len(whole) <= FOLD_ABOVE else sha256(whole)


def tag_of(cls: type) -> bytes:
    """Return the name that opens the encoding of an instance."""
    if cls is enum.EnumMeta:  # renamed in 3.11
        return b"EnumMeta"
    moved = old_name(cls)
    return (moved[1] if moved else cls.__qualname__).encode()


def parts_of(obj: Any, encode: Callable[[Any], bytes]) -> Parts:
    """Take ``obj`` apart by one level. ``encode`` serves to compare an `added_later` field with its default."""
    cls = type(obj)
    tag = tag_of(cls)
    if cls in SCALARS:
        return Parts(Kind.SCALAR, tag, _scalar_text(obj))
    if obj is None or isinstance(obj, bytes):
        return Parts(Kind.SCALAR, tag, obj)
    if cls is list or cls is tuple:
        return Parts(Kind.SEQUENCE, tag, obj)
    if cls is set or cls is frozenset:
        return Parts(Kind.SET, tag, obj)
    if isinstance(obj, dict):
        return Parts(Kind.DICT, tag, obj)
    if isinstance(obj, types.FunctionType | type):
        return _name_parts(obj, tag)
    if cls is Encoded:
        return Parts(Kind.ENCODED, b"bytes", obj.value)
    if cls is Tagged:
        return Parts(Kind.STATE, obj.tag.encode(), obj.state)
    sis_hash = getattr(obj, "_sis_hash", None)
    if sis_hash is None or is_steered(sis_hash):
        return state_parts(obj, encode)
    if getter := hashed_value_getter(sis_hash):
        return Parts(Kind.SAME, tag, getter(getattr(sis_hash, "__self__", obj)))
    own = sis_hash()
    if not isinstance(own, bytes | bytearray):
        raise UnstableHashError(
            f"{cls.__qualname__}._sis_hash() returned {type(own).__qualname__}; return sis_hash_helper(...) instead."
        )
    return Parts(Kind.OWN, tag, own)


def state_parts(obj: Any, encode: Callable[[Any], bytes]) -> Parts:
    """Take an object apart by its state, whatever its ``_sis_hash``."""
    installed = installed_hasher()
    if installed is None or has_endless_state(obj):
        return described_state_parts(obj, encode)
    try:
        state = installed.state(obj)
    except Exception:  # so no job id depends on what is hashed instead
        parts = described_state_parts(obj, encode)
        if isinstance(obj, types.BuiltinFunctionType) and isinstance(obj.__self__, types.ModuleType):
            # Such a hasher would take the function's whole module apart.
            return parts._replace(content=parts.content | {"__self__": Tagged("module", obj.__self__.__name__)})
        return parts
    return Parts(Kind.STATE, tag_of(type(obj)), _steered_as_installed(obj, state, encode, installed))


def described_state_parts(obj: Any, encode: Callable[[Any], bytes]) -> Parts:
    """Take an object apart by the state that today's Sisyphus sees, whichever is installed."""
    cls = type(obj)
    if has_endless_state(obj):
        return _parts_beyond_sisyphus(obj)
    try:
        state = object_state(obj)
    except (NoStateError, TypeError, RuntimeError) as error:  # `typing.Optional[int]`; a parametrized torch module
        from i6_serialization.values.kind import has_state  # seldom needed
        from i6_serialization.values.pytorch.parametrized import is_parametrized

        if isinstance(error, RuntimeError) and not is_parametrized(obj):
            raise
        if has_state(cls):
            return _parts_beyond_sisyphus(obj)
        if isinstance(error, TypeError):
            raise
        raise UnstableHashError(
            f"an object of type {cls.__qualname__} has no state to hash. "
            f"Say what counts in it with register_state({cls.__name__}, function), "
            "or wrap it in HashAs(value, key), or in ByContent(value) if it can be pickled."
        ) from None
    return Parts(Kind.STATE, tag_of(cls), _steered(obj, state, encode))


def _parts_beyond_sisyphus(obj: Any) -> Parts:
    """Take apart an object that Sisyphus fails on. Registering its class must not move a hash that it has already."""
    from i6_serialization.values.kind import built_in_state, class_path, kind_of, state_of  # seldom needed
    from i6_serialization.values.pythons import union_members

    cls: type = type(obj)
    if class_path(cls) == "types.UnionType":
        return Parts(Kind.STATE, b"types.UnionType", union_members(obj))
    state = built_in_state(obj) if kind_of(cls).state else state_of(obj)
    return Parts(Kind.STATE, class_path(cls).encode(), state)


def _steered(obj: Any, state: Any, encode: Callable[[Any], bytes]) -> Any:
    if not hasattr(type(obj), "_sis_hash"):
        return state
    return steer(obj, state, lambda value, default: value is default or encode(value) == encode(default))


class _NoAttributes:
    """An object for asking a hasher what state it gives to those."""


def _steered_as_installed(obj: Any, state: Any, encode: Callable[[Any], bytes], installed: InstalledHasher) -> Any:
    """Leave fields out of a state that may be from ``object.__getstate__``: nothing, a dict, or a dict and slots."""
    if state is None:
        return None
    is_split = type(state) is tuple and len(state) == 2 and all(h is None or type(h) is dict for h in state)
    halves = [None if half is None else _steered(obj, half, encode) for half in (state if is_split else [state])]
    is_emptied = {_is_all_left_out(half) for half in halves if half is not None} == {True}
    if is_emptied and installed.state(_NoAttributes()) is None:
        return None
    return tuple(halves) if is_split else halves[0]


def _is_all_left_out(state: Any) -> bool:
    return type(state) is dict and bool(state) and all(isinstance(value, NotHashed) for value in state.values())


def _name_parts(obj: Any, tag: bytes) -> Parts:
    if installed := installed_hasher():
        with contextlib.suppress(Exception):  # `_stable_name` says why
            # Old versions accept what is defined in __main__, and tag an enum as this Python names its metaclass.
            installed_tag = installed.encode(obj)[1:].partition(b", ")[0]
            return Parts(Kind.NAME, installed_tag, old_name(obj) or (obj.__module__, obj.__qualname__))
    return Parts(Kind.NAME, tag, old_name(obj) or _stable_name(obj))


def _scalar_text(scalar: Any) -> bytes:
    try:
        return repr(scalar).encode()
    except ValueError:
        raise LimitError("an int has more digits than Python writes; wrap it in HashAs(value, hex(value)).") from None


def _stable_name(obj: Any) -> tuple[str, str]:
    way_round = "wrap it in ByContent(value) to hash its logic, or in HashAs(value, key)."
    if obj.__name__ == "<lambda>":
        raise UnstableHashError(f"a lambda has no name to hash. Define it with `def` in a module, or {way_round}")
    if obj.__module__ == "__main__":
        raise UnstableHashError(
            f"{obj.__qualname__} is defined in __main__, so it has no importable name to hash. "
            f"Move it to a module, or {way_round}"
        )
    return obj.__module__, obj.__qualname__
