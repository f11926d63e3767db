"""Recognises equal copies. Each job holds its own copy of a config, and most of that is as in other jobs."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterable
from typing import Any

from i6_serialization.hashing.encode import Encoder
from i6_serialization.hashing.recurring import Images

_DEEPEST = 30  # a deeper value is recognised in pieces, which spares the stack
_OWN_KEYS = frozenset({str, int, type(None)})  # unlike `True == 1` and `0.0 == -0.0`, their equality can be trusted
_PACKAGES = ("i6_serialization.", "i6_core.", "i6_experiments.common.", "sisyphus.")
_PATHS = ("Path", "Variable")
# Of these classes it is known that the attributes alone decide the hash and all that is written.
_TOLD_BY_ATTRIBUTES = (
    *("Import", "PartialImport", "CallImport", "ExternalImport", "Call", "Collection", "NonhashedCode"),
    *("ExplicitHash", "CodeWrapper", "Checkpoint", "PtCheckpoint"),
)


class Pattern:
    """Stands for all values that are equal in every part, type and order, whether hashed or not."""

    encoding = b""  # until one of them is encoded


NO_PATTERN = Pattern()
"""Stands for a value whose equals cannot be told for sure."""


class Patterns(Encoder):
    """Gives equal values one `Pattern`, and encodes only the first of them.

    It remembers values by ``id()``, so call `forget_values` after changing one. The patterns outlive that.
    """

    def __init__(self) -> None:
        self._by_content: dict[tuple[Any, ...], Pattern] = {}
        self._by_image: dict[bytes, Pattern] = {}
        self._kept: dict[int, Any] = {}  # what is told by its id for good
        self.forget_values()

    def forget_values(self) -> None:
        """Let go of the values that were seen so far."""
        super().__init__()
        self._by_id: dict[int, Pattern] = {}
        self._images = Images()

    def of(self, value: Any, depth: int = 0) -> Pattern:
        """Return the pattern of a value, or `NO_PATTERN`."""
        if pattern := self._by_id.get(id(value)):
            return pattern
        if depth > _DEEPEST:
            return NO_PATTERN
        self._alive.append(value)
        cls = type(value)
        image = self._images.of(value) if cls is dict or cls is list else b""
        pattern = self._by_image.get(image)
        if pattern is None:
            self._by_id[id(value)] = NO_PATTERN  # which ends a cycle
            pattern = self._of_parts(value, depth)
            if image and pattern is not NO_PATTERN:  # so it holds neither bytes nor arrays
                self._by_image[image] = pattern
        self._by_id[id(value)] = pattern
        return pattern

    def _of_parts(self, value: Any, depth: int) -> Pattern:
        cls = type(value)
        parts: Iterable[Any]
        if cls is dict:
            parts = (*value, *value.values())
        elif cls is list or cls is tuple:
            parts = value
        elif (parts_of := _parts_getter(cls)) is None:
            return NO_PATTERN
        elif parts_of is _identity:
            parts = _identity(self._kept.setdefault(id(value), value))
        else:
            parts = parts_of(value)
        content: list[Any] = [cls]
        for part in parts:
            if type(part) in _OWN_KEYS:
                content.append(part)
            elif type(part) is float or type(part) is bool:
                content.append((repr(part),))
            elif (pattern := self.of(part, depth + 1)) is NO_PATTERN:
                return NO_PATTERN
            else:
                content.append(pattern)
        return self._by_content.setdefault(tuple(content), Pattern())

    def _value(self, obj: Any, depth: int) -> bytes:
        pattern = self.of(obj)
        if pattern is NO_PATTERN:
            return super()._value(obj, depth)
        if not pattern.encoding:
            pattern.encoding = super()._value(obj, depth)
        return pattern.encoding


@functools.lru_cache(maxsize=1024)
def _parts_getter(cls: type) -> Callable[[Any], Iterable[Any]] | None:
    """Return the function that gives all that tells the instances of a class apart, if there is one."""
    if cls is types.FunctionType or issubclass(cls, type) or hasattr(cls, "_sis_hash_static"):  # the last is a job
        return _identity
    if not str(cls.__module__).startswith(_PACKAGES):
        return None
    if cls.__qualname__ in _PATHS:
        return _path_parts
    return _attributes if cls.__qualname__ in _TOLD_BY_ATTRIBUTES else None


def _identity(value: Any) -> Iterable[Any]:
    return (id(value),)


def _path_parts(path: Any) -> Iterable[Any]:
    return path.creator, path.path, path.hash_overwrite, vars(path).get("_sis_hash")


def _attributes(value: Any) -> Iterable[Any]:
    return (*vars(value), *vars(value).values())
