"""Encodes the plain data that recurs in many jobs, such as a model's options, once for all of them."""

from __future__ import annotations

import marshal
from typing import Any

from i6_serialization.hashing.digest import sha256
from i6_serialization.hashing.encode import Encoder, tell_observer
from i6_serialization.values.plain import LITERALS

_PLAIN = LITERALS | {dict, list, tuple}
_MOST_IMAGES = 100
_LONGEST_IMAGE = 256  # bytes; a digest stands for a longer one
_MOST_IMAGE_BYTES = 1 << 20
_MOST_ENCODINGS = 4096  # of up to 4 kB each

_encodings: dict[bytes, bytes] = {}  # by image, so that an edit to a value cannot make one stale


def encode_for_job(obj: Any) -> bytes:
    """Return `sis_hash_helper` of a value that Sisyphus asks for, as it does for each job anew."""
    tell_observer()
    return _RecurringEncoder().encode(obj)


class Images:
    """Tells plain data by its marshalled bytes, which takes a fraction of the time of a walk through it.

    Values with one image are equal in every part, type and order, with one exception: `marshal` writes NumPy's values
    as it writes bytes. So remember an image only for a value that holds neither.

    Each image costs the whole size of its value, whatever that shares with others, so only the first few are made.
    """

    def __init__(self) -> None:
        self._images_left, self._bytes_left = _MOST_IMAGES, _MOST_IMAGE_BYTES

    def of(self, value: Any) -> bytes:
        """Return the image, or nothing."""
        if self._images_left <= 0 or self._bytes_left <= 0:
            return b""
        if type(value) is dict and not _PLAIN.issuperset(map(type, value.values())):
            return b""  # marshal would find that out only after it has written all the rest
        self._images_left -= 1
        try:
            data = marshal.dumps(value)
        except ValueError:  # it holds an object
            return b""
        self._bytes_left -= len(data)
        return data if len(data) <= _LONGEST_IMAGE else sha256(data)


class _RecurringEncoder(Encoder):
    def __init__(self) -> None:
        super().__init__()
        self._images = Images()
        self._is_inside_image = False

    def _dict(self, mapping: dict[Any, Any], depth: int) -> bytes:
        image = b"" if self._is_inside_image else self._images.of(mapping)
        if not image:
            return super()._dict(mapping, depth)
        if encoding := _encodings.get(image):
            return encoding
        self._is_inside_image = True
        try:
            encoding = super()._dict(mapping, depth)
        finally:
            self._is_inside_image = False
        if _holds_only_literals(mapping):
            if len(_encodings) >= _MOST_ENCODINGS:
                _encodings.clear()
            _encodings[image] = encoding
        return encoding


def _holds_only_literals(root: dict[Any, Any]) -> bool:
    pending: list[Any] = [root]
    seen = set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) is dict:
            value = (*value, *value.values())
        elif type(value) is not list and type(value) is not tuple:
            return False
        pending += [part for part in value if type(part) not in LITERALS]
    return True
