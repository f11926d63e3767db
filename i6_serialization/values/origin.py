"""Which code is a library's, and counts by name, and which is the user's. Stored hashes rest on every line."""

from __future__ import annotations

import functools
import importlib.util
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.source.distributions import is_distributed
from i6_serialization.source.homes import is_installed, is_installed_path

# Some users install these and others clone them; both must get the same hashes.
_LIBRARIES = frozenset({"i6_core", "i6_models", "i6_serialization", "returnn", "sisyphus"})

_own_packages: set[str] = set()
#: Each forgets answers that rest on what is a library.
cache_clearers: list[Callable[[], None]] = []


def register_own_code(*packages: str) -> None:
    """Let installed packages count by their code in `content_hash` and in the keys of the cache, not just by name.

    Use it for your project after ``pip install .``, or for an edited clone of i6_models. Call it before anything is
    hashed: at the top of the script or, under Sisyphus, in ``settings.py``, which every worker runs too. An `Executor`
    tells its workers.

    Args:
        *packages: Names as in an import, such as ``"my_project"`` or ``"i6_models.parts"``. Nothing is imported.
    """
    for package in packages:
        if not isinstance(package, str) or not all(map(str.isidentifier, package.split("."))):
            raise ArgumentError(f"register_own_code takes names as in an import, like 'my_project', not {package!r}.")
        if package.partition(".")[0] in ("i6_serialization", "sisyphus", *sys.stdlib_module_names):
            raise ArgumentError(f"{package} always counts by name; register only packages that you edit.")
        if package not in _own_packages and _is_surely_missing(package.partition(".")[0]):
            message = f"register_own_code finds no package {package!r} on sys.path; give the name that you import."
            warnings.warn(message, stacklevel=2)
    if not _own_packages.issuperset(packages):
        _own_packages.update(packages)
        for clear in (_is_library_by_name.cache_clear, *cache_clearers):
            clear()


def _is_surely_missing(package: str) -> bool:
    if package in sys.modules or "sisyphus" in sys.modules:  # which finds recipes only after it has read settings.py
        return False
    return importlib.util.find_spec(package) is None


def own_packages() -> tuple[str, ...]:
    """Return the names that `register_own_code` was given."""
    return tuple(sorted(_own_packages))


def _is_own(module: str) -> bool:
    """The packages around a registered one are the user's too, since they are the way to it."""
    return any(f"{module}.".startswith(f"{own}.") or own.startswith(f"{module}.") for own in _own_packages)


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Tell whether these are the globals of a module that counts by name, as opposed to the user's own code."""
    name = str(namespace.get("__name__"))
    if (known := _is_library_by_name(name, namespace.get("__file__"))) is not None:
        return known
    package = name.partition(".")[0]
    is_on_disk = not {"__file__", "__path__"}.isdisjoint(module_globals(package))
    return is_installed(package) if is_on_disk else package in sys.stdlib_module_names


@functools.lru_cache(maxsize=4096)
def _is_library_by_name(module: str, file: str | None) -> bool | None:
    package = module.partition(".")[0]
    if _is_own(module):
        return False
    if package in _LIBRARIES or package.startswith("_cython_"):  # the home of compiled functions' type
        return True
    if package in ("__main__", "__mp_main__"):
        return False
    if not file:
        return None
    return is_installed_path(file) or is_distributed(file, module)


def module_globals(name: Any) -> Mapping[str, Any]:
    """Return the globals of a module, or just its name if it is not imported."""
    return getattr(sys.modules.get(name), "__dict__", None) or {"__name__": name}


def is_library_class(cls: type) -> bool:
    """Tell whether a library's module defines ``cls``."""
    return is_library(module_globals(cls.__module__))


def is_library_package(name: str) -> bool:
    """Tell whether a top-level package is a library, without importing it."""
    if _is_own(name):
        return False
    return is_library(module_globals(name)) if name in sys.modules else name in _LIBRARIES or is_installed(name)
