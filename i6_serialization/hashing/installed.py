"""The hasher of the installed Sisyphus, where it is not the one that ``docs/hash-format.md`` describes.

Labs pin Sisyphus so that ids stay. Its versions differ in an object's state and in the names of classes, so these two
are asked of it, and no version is imitated. Sisyphus is never imported here, as that executes ``./settings.py``.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

from i6_serialization.hashing.digest import sha256

# The SHA-256 of the `sisyphus/hash.py` that the format describes. Any other file is asked, which only costs time.
_DESCRIBED = "7fb62dfa4a726336aee70d63d3f4fb1f6b62c7151cdb29c7ffb3a1af2db287aa"

_is_own_format = contextvars.ContextVar("is_own_format", default=False)


class InstalledHasher(NamedTuple):
    """The functions of ``sisyphus.hash``. Both raise any kind of error for a value that they cannot hash."""

    encode: Callable[[Any], bytes]
    state: Callable[[Any], Any]


def installed_hasher() -> InstalledHasher | None:
    """Return the hasher to ask, or ``None`` if the described format applies."""
    module = sys.modules.get("sisyphus.hash") or _hash_module_alone()
    if module is None:
        return None
    hasher = _unless_described(module, module.sis_hash_helper, module.get_object_state)  # settings may patch them
    return None if hasher is None or _is_own_format.get() else hasher


@contextlib.contextmanager
def own_format() -> Iterator[None]:
    """Ignore the installed hasher, also in the ``_sis_hash`` methods of users that call `sis_hash_helper`."""
    token = _is_own_format.set(True)
    try:
        yield
    finally:
        _is_own_format.reset(token)


def ignores_sisyphus() -> bool:
    """Tell whether the user has asked for the stand-alone classes and hashes."""
    return os.environ.get("I6_SERIALIZATION_STANDALONE", "") not in ("", "0")


@functools.lru_cache(maxsize=8)
def _unless_described(module: ModuleType, *functions: Callable[[Any], Any]) -> InstalledHasher | None:
    is_unpatched = all(getattr(function, "__globals__", None) is vars(module) for function in functions)
    if ignores_sisyphus() or (is_unpatched and _is_described(module.__spec__)):
        return None
    return InstalledHasher(*functions)


def _is_described(spec: Any) -> bool:
    return spec is not None and sha256(spec.loader.get_data(spec.origin)).hex() == _DESCRIBED


@functools.cache
def _hash_module_alone() -> ModuleType | None:
    """Load that one file without its package, so that a hash does not depend on what has been imported so far."""
    if ignores_sisyphus():
        return None
    import importlib.machinery
    import importlib.util

    try:
        package = importlib.util.find_spec("sisyphus")
    except ValueError:  # a stand-in in sys.modules
        return None
    folders = list(package.submodule_search_locations or ()) if package else []
    spec: Any = importlib.machinery.PathFinder.find_spec("sisyphus.hash", folders)
    if spec is None or _is_described(spec):
        return None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
