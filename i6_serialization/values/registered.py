"""The states that users have registered for classes. They come before every other rule of our own hashes."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, KeysView
from typing import Any, TypeVar

from i6_serialization.errors import ArgumentError, UnstableHashError
from i6_serialization.source.homes import import_path
from i6_serialization.values.plain import ATOMS, CONTAINERS

T = TypeVar("T")

_FIXED = ATOMS | CONTAINERS | {object, types.FunctionType, types.MethodType, types.ModuleType}

_functions: dict[type, Callable[[Any], Any]] = {}


def register_state(cls: type[T], function: Callable[[T], Any]) -> None:
    """Say what counts in an object of a class: one that cannot be pickled, or holds caches, or stands for a file.

    The hash of `Assign`, `content_hash`, the keys of the cache, `explain`, `diff` and `check` all follow the state,
    and each `Path` in it is an input of the job. The class counts too. The written text stays as it is, and so does
    the hash of Sisyphus. Register a class before anything hashes it, best where it is defined or first imported.
    An `Executor` tells its workers.

    Args:
        cls: The class. Its subclasses are covered, unless they are registered themselves.
        function: Takes an object, and returns any value that can be hashed. The keys of a dict name the parts.

    Examples:
        >>> from i6_serialization import content_hash
        >>> from types import SimpleNamespace
        >>> class Lexicon(SimpleNamespace): ...
        >>> register_state(Lexicon, lambda lexicon: {"file": lexicon.file})
        >>> content_hash(Lexicon(file="words.txt", lookups=7)) == content_hash(Lexicon(file="words.txt", lookups=0))
        True
    """
    if not isinstance(cls, type) or isinstance(cls, types.GenericAlias) or not callable(function):
        raise ArgumentError(
            f"register_state takes a class and a function of its instances, not {cls!r:.100} and {function!r:.100}."
        )
    is_ours = str(cls.__module__).startswith(("i6_serialization.", "sisyphus.")) and import_path(cls)
    if cls in _FIXED or issubclass(cls, type) or is_ours or hasattr(cls, "_sis_path") or hasattr(cls, "_sis_id"):
        raise ArgumentError(
            f"the hash of {cls.__qualname__} is fixed. Register the class that holds such a value, "
            "or wrap one value in HashAs(value, key)."
        )
    _functions[cls] = function
    _nearest.cache_clear()


def registered_classes() -> KeysView[type]:
    """Return the classes that `register_state` was given."""
    return _functions.keys()


def is_registered(cls: type) -> bool:
    """Tell whether `register_state` covers the instances of ``cls``."""
    return bool(_functions) and _nearest(cls) is not None


def state_functions() -> list[tuple[type, Callable[[Any], Any]]]:
    """Return each registered class with its function. A worker needs these to hash alike."""
    return list(_functions.items())


@functools.lru_cache(maxsize=1024)
def _nearest(cls: Any) -> type | None:
    return next((base for base in cls.__mro__ if base in _functions), None)


def registered_state(obj: Any) -> Any:
    """Return the state of an object whose class `is_registered`."""
    cls: type = type(obj)
    base, name = _nearest(cls), cls.__qualname__
    assert base is not None
    try:
        state = _functions[base](obj)
    except Exception as error:
        raise UnstableHashError(
            f"the function that register_state was given for {name} fails with {type(error).__name__}: {error}"
        ) from error
    if type(state) is type(obj):
        raise UnstableHashError(
            f"the function that register_state was given for {name} returns a {name} again. "
            "Return the values that count in it, for example in a dict."
        )
    return state
