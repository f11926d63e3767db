"""The hash that Sisyphus computes, byte for byte (``docs/hash-format.md``)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import Any

from i6_serialization.errors import ArgumentError, LimitError, UnstableHashError
from i6_serialization.hashing.parts import FOLD_ABOVE, Parts, parts_of, state_parts, tag_of
from i6_serialization.hashing.protocol import Encoded, HashedAs, NotHashed, hashed_value_getter
from i6_serialization.hashing.state import STATE_HOOKS, state_is_instance_dict
from i6_serialization.hashing.trail import CycleError, extend_trail, located

MAX_DEPTH = 100_000
DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

_RECURSIVE_DEPTH = 40  # Recursion is quicker; below this depth, a loop takes over and spares the stack.
_LEAST_INT, _SMALL_INT = -(1 << 64), 1 << 64  # others may need folding
_ABSENT = b"absent"  # compared by identity
_CONSTANTS = {id(None): b"(NoneType)", id(True): b"(bool, True)", id(False): b"(bool, False)"}
_FAILURES = (UnstableHashError, LimitError, RecursionError)


def sis_hash_helper(obj: Any) -> bytes:
    """Return the bytes that stand for ``obj`` in a job id.

    >>> sis_hash_helper({"a": [1, b"z"]})
    b"(dict, (tuple, (str, 'a'), (list, (int, 1), (bytes, z))))"
    """
    return Encoder().encode(obj)


def short_hash(obj: Any, length: int = 12, chars: str = DIGITS) -> str:
    """Return the hash of ``obj`` as it appears in a job id.

    >>> short_hash("abc")
    'TmLmRrLma9wV'
    """
    return shorten(Encoder().encode(obj), length, chars)


def short_hashes(objs: Iterable[Any]) -> list[str]:
    """Return the `short_hash` of each value. What several of them share is encoded once."""
    if isinstance(objs, list | tuple):
        encode = Encoder().encode
        return [shorten(encode(obj)) for obj in objs]
    return [short_hash(obj) for obj in objs]  # an iterator may change a shared value between two items


def shorten(encoding: bytes, length: int = 12, chars: str = DIGITS) -> str:
    """Return the short hash of an encoding."""
    base = len(chars)
    if length < 0 or not base:
        raise ArgumentError(f"a short hash needs a length of 0 or more and some digits, not {length} and {chars!r}.")
    number = int.from_bytes(sha256(encoding).digest(), "big")
    if length == 12 and chars is DIGITS:  # two digits at a time, and in small numbers
        high, low = divmod(number % 62**12, 62**6)
        pairs = _digit_pairs()
        return (
            f"{pairs[low % 3844]}{pairs[low // 3844 % 3844]}{pairs[low // 3844**2]}"
            f"{pairs[high % 3844]}{pairs[high // 3844 % 3844]}{pairs[high // 3844**2]}"
        )
    digits = ""
    for _ in range(length):
        digits += chars[number % base]
        number //= base
    return digits


@functools.cache
def _digit_pairs() -> list[str]:
    return [low + high for high in DIGITS for low in DIGITS]


def encode_by_state(obj: Any) -> bytes:
    """Encode an object as if it had no ``_sis_hash``."""
    encode = Encoder().encode
    parts = state_parts(obj, encode)
    return parts.join([encode(parts.content)])


class Encoder:
    """Encodes values that do not change while it lives, each of them once.

    `parts_of` defines the format. The recursive methods are short cuts through it for the commonest types.
    """

    def __init__(self) -> None:
        self._memo = _CONSTANTS.copy()
        self._alive: list[Any] = []  # or a later object could get the id of a temporary one
        self._item_openings: dict[str, bytes] = {}
        self._short_cuts: dict[type, bytes | Callable[[Any], Any] | None] = {}

    def encode(self, obj: Any) -> bytes:
        """Return `sis_hash_helper` of ``obj``."""
        try:
            return self._present(obj, 0)
        except _FAILURES as error:
            raise located(error) from None

    def _value(self, obj: Any, depth: int) -> bytes:
        """Encode a value that is not in the memo."""
        if depth > _RECURSIVE_DEPTH:
            return _ABSENT if isinstance(obj, NotHashed) else self._without_recursion(obj, depth)
        cls = type(obj)
        try:
            if cls is dict:
                encoding = self._dict(obj, depth + 1)
            elif cls is list:
                encoding = self._sequence(b"(list", obj, depth + 1)
            elif cls is tuple:
                encoding = self._sequence(b"(tuple", obj, depth + 1)
            elif cls is str:
                return _folded(f"(str, {obj!r})".encode())
            elif isinstance(obj, NotHashed):
                return _ABSENT
            elif cls is Encoded:
                return _folded(b"(bytes, %b)" % self._present(obj.value, depth + 1))
            else:
                encoding = self._object(obj, cls, depth + 1)
        except _FAILURES as error:
            extend_trail(error, [obj])
            raise
        self._memo[id(obj)] = encoding
        self._alive.append(obj)
        return encoding

    def _sequence(self, opening: bytes, elements: Iterable[Any], depth: int) -> bytes:
        parts = [opening]
        memo = self._memo
        for element in elements:
            cls = type(element)
            if cls is str:
                part = f"(str, {element!r})".encode()
                parts.append(part if len(part) <= FOLD_ABOVE else sha256(part).digest())
            elif cls is int and _LEAST_INT < element < _SMALL_INT:
                parts.append(b"(int, %d)" % element)
            elif cls is float:
                parts.append(b"(float, %a)" % element)
            elif (part := memo.get(id(element)) or self._value(element, depth)) is not _ABSENT:
                parts.append(part)
        whole = b", ".join(parts) + b")"
        return whole if len(whole) <= FOLD_ABOVE else sha256(whole).digest()

    def _dict(self, mapping: dict[Any, Any], depth: int) -> bytes:
        items = []
        openings, memo = self._item_openings, self._memo
        for key, value in mapping.items():
            opening = openings.get(key) if type(key) is str else None
            if opening is None:
                if isinstance(value, NotHashed):
                    continue
                if type(key) is str and len(key) < FOLD_ABOVE // 16:  # too short to fold, whatever its escapes
                    opening = openings[key] = f"(tuple, (str, {key!r}), ".encode()
                else:
                    opening = b"(tuple, %b, " % self._present(key, depth)
            cls = type(value)
            if cls is str:
                item = opening + f"(str, {value!r}))".encode()
                if len(item) <= FOLD_ABOVE:
                    items.append(item)
                    continue
                item = b"%b%b)" % (opening, self._value(value, depth))  # the string itself may be folded
            elif cls is int and _LEAST_INT < value < _SMALL_INT:
                item = opening + b"(int, %d))" % value
            elif cls is float:
                item = opening + b"(float, %a))" % value
            elif (part := memo.get(id(value)) or self._value(value, depth)) is not _ABSENT:
                item = opening + part + b")"
            else:
                continue
            items.append(item if len(item) <= FOLD_ABOVE else sha256(item).digest())
        if not items:
            return b"(dict)"
        items.sort()
        whole = b"(dict, %b)" % b", ".join(items)
        return whole if len(whole) <= FOLD_ABOVE else sha256(whole).digest()

    def _object(self, obj: Any, cls: type, depth: int) -> bytes:
        if cls in self._short_cuts:
            short_cut = self._short_cuts[cls]
        else:
            short_cut = self._short_cuts[cls] = _short_cut(cls)
        if isinstance(short_cut, bytes):
            if STATE_HOOKS.isdisjoint(obj.__dict__):
                return _folded(b"(%b, %b)" % (short_cut, self._dict(obj.__dict__, depth)))
        elif short_cut is not None and "_sis_hash" not in obj.__dict__:
            return self._present(short_cut(obj), depth)
        parts = parts_of(obj, self.encode)
        return parts.join([self._present(child, depth) for child in parts.children()])

    def _present(self, obj: Any, depth: int) -> bytes:
        encoding = self._memo.get(id(obj)) or self._value(obj, depth)
        return obj._sis_hash() if encoding is _ABSENT else encoding

    def _without_recursion(self, root: Any, depth: int) -> bytes:
        unfinished: dict[int, Any] = {}
        frames: list[tuple[Parts | None, Iterator[Any], list[bytes]]] = [(None, iter([root]), [])]
        try:
            while True:
                parts, children, encodings = frames[-1]
                for child in children:
                    if (known := self._memo.get(id(child))) is not None:
                        encodings.append(known)
                        continue
                    if id(child) in unfinished:
                        raise extend_trail(CycleError(), [child])
                    if depth + len(frames) > MAX_DEPTH:
                        raise LimitError(f"the value is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
                    unfinished[id(child)] = child
                    below = parts_of(child, self.encode)
                    frames.append((below, iter(below.children()), []))
                    break
                else:
                    if parts is None:
                        return encodings[0]
                    frames.pop()
                    key, finished = unfinished.popitem()
                    self._memo[key] = encoding = parts.join(encodings)
                    self._alive.append(finished)
                    frames[-1][2].append(encoding)
        except _FAILURES as error:
            extend_trail(error, reversed(unfinished.values()))
            raise


def _folded(whole: bytes) -> bytes:
    return whole if len(whole) <= FOLD_ABOVE else sha256(whole).digest()


def _short_cut(cls: type) -> bytes | Callable[[Any], Any] | None:
    """Return the tag if instances hash by their ``__dict__``, or the function that gives the value they hash as."""
    sis_hash = getattr(cls, "_sis_hash", None)
    if sis_hash is not None:
        return hashed_value_getter(sis_hash) if issubclass(cls, HashedAs) and not issubclass(cls, dict) else None
    return tag_of(cls) if cls.__module__ != HashedAs.__module__ and state_is_instance_dict(cls) else None
