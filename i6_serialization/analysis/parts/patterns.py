"""Recognises equal copies. Each job holds its own copy of a config, and most of that is as in other jobs."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterable
from typing import Any

from i6_serialization.hashing.encode import Encoder
from i6_serialization.hashing.recurring import Images


class Same:
    """Is equal only for the very same function or class, whatever a metaclass says, and keeps that alive."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and other.value is self.value


_UNKNOWN = object()  # which has no pattern
_SHORT = 8  # a shorter sequence is as quickly walked as marshalled
_DEEPEST = 30  # a deeper value is recognised in pieces, which spares the stack
_OWN_KEYS = frozenset({str, int, type(None), Same})  # their equality can be trusted, unlike `True == 1`
_PACKAGES = ("i6_serialization.", "i6_core.", "i6_experiments.common.", "sisyphus.")
_CONFIGS = ("ReturnnConfig", "ReturnnConfigV2")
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
        self.forget_values()

    def forget_values(self) -> None:
        """Let go of the values that were seen so far."""
        super().__init__()
        self._by_id: dict[int, Pattern] = {}
        self._images = Images()

    def of(self, value: Any, depth: int = 0) -> Pattern:
        """Return the pattern of a value, or `NO_PATTERN`."""
        by_id = self._by_id
        if pattern := by_id.get(id(value)):
            return pattern
        cls: Any = type(value)
        self._alive.append(value)
        image = b""
        parts: Iterable[Any]
        if cls is dict:
            image = self._images.of(value)
            parts = (*value, *value.values())
        elif cls is list or cls is tuple:
            image = self._images.of(value) if len(value) > _SHORT else b""
            parts = value
        elif parts_of := _parts_getter(cls):
            parts = parts_of(value)
        else:
            return NO_PATTERN
        if image and (pattern := self._by_image.get(image)):
            by_id[id(value)] = pattern
            return pattern
        if depth > _DEEPEST:
            return NO_PATTERN
        by_id[id(value)] = NO_PATTERN  # which ends a cycle
        content: list[Any] = [cls]
        for part in parts:  # the hottest loop of `verify`, so it tries strings and known values first
            kind = type(part)
            if kind is str or kind in _OWN_KEYS:
                content.append(part)
            elif kind is float or kind is bool:
                content.append((repr(part),))
            elif (pattern := by_id.get(id(part)) or self.of(part, depth + 1)) is NO_PATTERN:
                return NO_PATTERN
            else:
                content.append(pattern)
        key = tuple(content)
        pattern = self._by_content.get(key)
        if pattern is None:
            pattern = self._by_content[key] = self._new_pattern(value, key)
        by_id[id(value)] = pattern
        if image:  # it has a pattern, so it holds neither bytes nor arrays
            self._by_image[image] = pattern
        return pattern

    def _new_pattern(self, value: Any, content: tuple[Any, ...]) -> Pattern:
        """Return the pattern of a new value. ``content`` has its class, then its parts or their patterns."""
        return Pattern()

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
    if cls is types.FunctionType or issubclass(cls, type):
        return lambda definition: (Same(definition),)
    if hasattr(cls, "_sis_hash_static"):
        return lambda job: (job._sis_id(),)
    if not str(cls.__module__).startswith(_PACKAGES):
        return None
    if cls.__module__.startswith("i6_serialization.") and cls.__qualname__ in _CONFIGS:
        return _config_parts
    if cls.__qualname__ in _PATHS:
        return _path_parts
    return _attributes if cls.__qualname__ in _TOLD_BY_ATTRIBUTES else None


def _path_parts(path: Any) -> Iterable[Any]:
    creator, own_hash = path.creator, path.__dict__.get("_sis_hash")
    if hasattr(creator, "_sis_id"):
        place = path.rel_path() if path.hash_overwrite else path.path
        return "job", creator._sis_id(), place, own_hash, *(path.hash_overwrite or ())
    return "other", creator, path.path, own_hash, *(path.hash_overwrite or ())


def _config_parts(config: Any) -> Iterable[Any]:
    from i6_serialization.returnn.code import leaves  # only now, as it loads Sisyphus

    code = [config.python_prolog, config.python_epilog]
    if any(isinstance(part, types.FunctionType | type) for _, part in leaves(code)):
        return (_UNKNOWN,)  # its text is pasted, and is no attribute
    unhashed = config._unhashed_parts()
    return config._hashed_value(), *unhashed, *unhashed.values(), *code, vars(config).get("_sis_hash")


def _attributes(value: Any) -> Iterable[Any]:
    return (*vars(value), *vars(value).values())
