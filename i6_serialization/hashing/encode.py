"""The hash that Sisyphus computes, byte for byte (``docs/hash-format.md``)."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from i6_serialization.errors import ArgumentError, LimitError, UnstableHashError
from i6_serialization.hashing.digest import sha256
from i6_serialization.hashing.error_path import CycleError, extend_trail, located
from i6_serialization.hashing.installed import installed_hasher, own_format
from i6_serialization.hashing.parts import FOLD_ABOVE, Kind, Parts, folded, parts_of, state_parts, tag_of
from i6_serialization.hashing.protocol import Encoded, NotHashed, Tagged
from i6_serialization.values.plain import ATOMS, SCALARS
from i6_serialization.values.sisyphus_state import STATE_HOOKS, state_is_instance_dict

MAX_DEPTH = 100_000
DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

before_encoding: contextvars.ContextVar[Callable[[], None] | None] = contextvars.ContextVar("before", default=None)
"""Is called before a value is encoded, so that an analysis can see from the stack what a job is hashing."""

_RECURSIVE_DEPTH = 40  # Recursion is quicker; below this depth, a loop takes over and spares the stack.
_LEAST_INT, _SMALL_INT = -(1 << 64), 1 << 64  # others may need folding
_NEVER_FOLDED = FOLD_ABOVE // 16  # a shorter str fits, whatever its escapes
_OPENING = 0  # no id: where the bytes that open the items of a key are kept
_ABSENT = b"absent"  # compared by identity
_NO_SHORT_CUT, _LEFT_OUT, _OWN_FORMAT, _PATH = object(), object(), object(), object()
_CONSTANTS = {id(None): b"(NoneType)", id(True): b"(bool, True)", id(False): b"(bool, False)"}
# No repr holds a null character, so that marks the text of None, which its record lacks.
_SCALAR_OPENINGS = {cls: f"), ({cls.__name__}, " for cls in SCALARS} | {type(None): "), (NoneType\0"}
_VIEWS = "i6_serialization.hashing.assign_view"  # which imports this module
_PLAIN = (dict, list, tuple)
_FAILURES = (UnstableHashError, LimitError, RecursionError)


def sis_hash_helper(obj: Any) -> bytes:
    """Return the bytes that stand for ``obj`` in a job id, under the installed Sisyphus if there is one.

    Args:
        obj: Any value that Sisyphus can hash, or that holds this package's objects.

    Examples:
        >>> sis_hash_helper({"a": [1, b"z"]})
        b"(dict, (tuple, (str, 'a'), (list, (int, 1), (bytes, z))))"
    """
    if getattr(type(obj), "_sis_path", None) is True:  # it encodes itself, in less time than an encoder takes to start
        own: bytes = obj._sis_hash()
        return own
    tell_observer()
    return Encoder().encode(obj)


def tell_observer() -> None:
    """Call the function in `before_encoding`, if there is one."""
    if observer := before_encoding.get():
        observer()


def short_hash(obj: Any, length: int = 12, chars: str = DIGITS) -> str:
    """Return the hash of ``obj`` as it appears in a job id.

    Args:
        obj: Any value that `sis_hash_helper` takes.
        length: The number of digits.
        chars: The digits to use.

    Examples:
        >>> short_hash("abc")
        'TmLmRrLma9wV'
    """
    return shorten(sis_hash_helper(obj), length, chars)


def short_hashes(objs: Iterable[Any]) -> list[str]:
    """Return the `short_hash` of each value. What several of them share is encoded once.

    Args:
        objs: The values. Only those of a list or tuple can share work.
    """
    if isinstance(objs, list | tuple):
        encode = Encoder().encode
        return [shorten(encode(obj)) for obj in objs]
    return [short_hash(obj) for obj in objs]  # an iterator may change a shared value between two items


def shorten(encoding: bytes, length: int = 12, chars: str = DIGITS) -> str:
    """Return the short hash of an encoding."""
    base = len(chars)
    if length < 0 or not base:
        raise ArgumentError(f"a short hash needs a length of 0 or more and some digits, not {length} and {chars!r}.")
    number = int.from_bytes(sha256(encoding), "big")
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

    _of_views: Encoder | None = None

    def __init__(self) -> None:
        self._memo = _CONSTANTS.copy()
        self._alive: list[Any] = []  # or a later object could get the id of a temporary one
        # For each key, its encoded items by the value, if that is a str, or else by its id.
        self._items_by_key: dict[str, dict[int | str, bytes]] = {}
        self._short_cuts: dict[type, Any] = {}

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
            elif cls is list or cls is tuple:
                encoding = self._sequence(obj, depth + 1)
            elif cls is str:
                return folded(f"(str, {obj!r})".encode())
            elif cls is Encoded:
                return folded(b"(bytes, %b)" % self._present(obj.value, depth + 1))
            elif (short_cut := self._short_cuts.get(cls) or self._learn(cls)) is _LEFT_OUT:
                return _ABSENT
            elif short_cut is _PATH:
                encoding = obj._sis_hash()
            elif callable(short_cut) and "_sis_hash" not in obj.__dict__:
                encoding = self._present(short_cut(obj), depth + 1)
            elif type(short_cut) is bytes and type(obj.__dict__) is dict and STATE_HOOKS.isdisjoint(obj.__dict__):
                encoding = folded(b"(%b, %b)" % (short_cut, self._dict(obj.__dict__, depth + 1)))
            else:
                parts = self._view_parts(obj) if short_cut is _OWN_FORMAT else parts_of(obj, self.encode)
                encoding = parts.join([self._present(child, depth + 1) for child in parts.children()])
        except _FAILURES as error:
            extend_trail(error, [obj])
            raise
        self._memo[id(obj)] = encoding
        self._alive.append(obj)
        return encoding

    def _view_parts(self, view: Any) -> Parts:
        self._of_views = self._of_views or Encoder()  # a value may have two encodings, so it needs two memos
        with own_format():
            return Parts(Kind.OWN, b"", self._of_views.encode(view._hashed_value()))

    def _learn(self, cls: type) -> Any:
        """Note the tag if instances hash by their ``__dict__``, or the function that gives the value they hash as."""
        short_cut: Any
        if _shuts_out_sisyphus(cls):
            short_cut = _OWN_FORMAT
        elif hasattr(cls, "_has_hashed_value") and not issubclass(cls, dict):
            short_cut = getattr(getattr(cls, "_sis_hash", None), "hashed_value", None)
        elif cls.__module__ == "sisyphus.job_path" and getattr(cls, "_sis_path", None) is True:
            short_cut = _PATH
        elif issubclass(cls, NotHashed):
            short_cut = _LEFT_OUT
        else:
            is_plain = cls is not Tagged and not hasattr(cls, "_sis_hash") and state_is_instance_dict(cls)
            short_cut = is_plain and not installed_hasher() and tag_of(cls)
        return self._short_cuts.setdefault(cls, short_cut or _NO_SHORT_CUT)

    def _sequence(self, elements: Sequence[Any], depth: int) -> bytes:
        opening = b"(list" if type(elements) is list else b"(tuple"
        if len(elements) > 50 and (scalars := _joined_scalars(elements)):
            return folded(b"%b, %b)" % (opening, scalars))
        parts = [opening]
        for element in elements:
            cls = type(element)
            if cls is str:
                part = f"(str, {element!r})".encode()
                parts.append(part if len(part) <= FOLD_ABOVE else sha256(part))
            elif cls is int and _LEAST_INT < element < _SMALL_INT:
                parts.append(b"(int, %d)" % element)
            elif cls is float:
                parts.append(b"(float, %a)" % element)
            elif cls is NotHashed:
                continue
            elif (part := self._memo.get(id(element)) or self._value(element, depth)) is not _ABSENT:
                parts.append(part)
        whole = b", ".join(parts) + b")"
        return whole if len(whole) <= FOLD_ABOVE else sha256(whole)

    def _dict(self, mapping: dict[Any, Any], depth: int) -> bytes:
        items = []
        items_by_key = self._items_by_key
        for key, value in mapping.items():
            cls = type(value)
            known = items_by_key.get(key) if type(key) is str else None
            if known is not None:
                if item := known.get(value if cls is str else id(value)):
                    items.append(item)
                    continue
                opening = known[_OPENING]
            elif cls is not str and isinstance(value, NotHashed):
                continue
            elif type(key) is not str or len(key) >= _NEVER_FOLDED:
                opening = b"(tuple, %b, " % self._present(key, depth)
            elif len(mapping) > 100:  # the keys of a large dict are names, and do not recur
                opening = f"(tuple, (str, {key!r}), ".encode()
            else:
                opening = _item_opening(key)
                known = items_by_key[key] = {_OPENING: opening}
            if cls is str and len(value) + len(opening) < _NEVER_FOLDED:
                items.append(item := opening + f"(str, {value!r}))".encode())
                if known:
                    known[value] = item
                continue
            if (cls is list or cls is tuple) and len(value) < 4:  # as quickly encoded again as remembered
                known = None
                try:
                    part = self._sequence(value, depth + 1)
                except _FAILURES as error:
                    extend_trail(error, [value])
                    raise
            elif cls is int and _LEAST_INT < value < _SMALL_INT:
                part = b"(int, %d)" % value
            elif cls is float:
                part = b"(float, %a)" % value
            elif (part := self._memo.get(id(value)) or self._value(value, depth)) is _ABSENT:
                continue
            item = opening + part + b")"
            items.append(item := item if len(item) <= FOLD_ABOVE else sha256(item))
            if known:
                known[id(value)] = item
                self._alive.append(value)
        items.sort()
        whole = b"(dict, %b)" % b", ".join(items) if items else b"(dict)"
        return whole if len(whole) <= FOLD_ABOVE else sha256(whole)

    def _present(self, obj: Any, depth: int) -> bytes:
        if type(obj) is str and len(obj) < _NEVER_FOLDED:
            return f"(str, {obj!r})".encode()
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
                    if type(child) in _PLAIN:
                        frames.append((None, _nested_values(child), []))
                        break
                    is_view = _shuts_out_sisyphus(type(child))
                    below = self._view_parts(child) if is_view else parts_of(child, self.encode)
                    frames.append((below, iter(below.children()), []))
                    break
                else:
                    frames.pop()
                    if not frames:
                        return encodings[0]
                    key, finished = unfinished.popitem()
                    if parts is None:  # all that is nested in it is in the memo now, so this goes no deeper
                        frames[-1][2].append(self._value(finished, 0))
                        continue
                    self._memo[key] = encoding = parts.join(encodings)
                    self._alive.append(finished)
                    frames[-1][2].append(encoding)
        except _FAILURES as error:
            extend_trail(error, reversed(unfinished.values()))
            raise


def _shuts_out_sisyphus(cls: type) -> bool:
    """Tell whether this is the view of `Assign` and of records, which have no old ids to keep, under another hasher."""
    return cls.__module__ == _VIEWS and installed_hasher() is not None


def _nested_values(container: Any) -> Iterator[Any]:
    """Yield what a dict, list or tuple holds beside scalars and entries that are left out."""
    for key, value in container.items() if type(container) is dict else enumerate(container):
        if not isinstance(value, NotHashed):
            if type(key) not in ATOMS:
                yield key
            if type(value) not in ATOMS:
                yield value


def _joined_scalars(elements: Sequence[Any]) -> bytes | None:
    """Encode short scalars without a loop in Python; ``None`` if there is anything else."""
    joined = [""] * (2 * len(elements))
    try:
        joined[::2] = map(_SCALAR_OPENINGS.__getitem__, map(type, elements))
        joined[1::2] = texts = list(map(repr, elements))
    except (KeyError, ValueError):  # ValueError: an int with too many digits
        return None
    if max(map(len, texts)) > FOLD_ABOVE // 8:
        return None
    joined[0] = joined[0].removeprefix("), ")
    return "".join(joined).encode().replace(b"\0None", b"") + b")"


@functools.lru_cache(maxsize=4096)
def _item_opening(key: str) -> bytes:
    return f"(tuple, (str, {key!r}), ".encode()
