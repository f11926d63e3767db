"""Which code is a library's, and counts by name, and which is the user's. Stored hashes rest on every line."""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping
from typing import Any

from i6_serialization.source.homes import is_installed, is_installed_path

# Some users install these and others clone them; both must get the same hashes.
_LIBRARIES = frozenset({"i6_core", "i6_models", "i6_serialization", "returnn", "sisyphus"})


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
    if package in _LIBRARIES or package.startswith("_cython_"):  # the home of compiled functions' type
        return True
    if package in ("__main__", "__mp_main__"):
        return False
    return is_installed_path(file) if file else None


def module_globals(name: Any) -> Mapping[str, Any]:
    """Return the globals of a module, or just its name if it is not imported."""
    return getattr(sys.modules.get(name), "__dict__", None) or {"__name__": name}


def is_library_package(name: str) -> bool:
    """Tell whether a top-level package is a library, without importing it."""
    return is_library(module_globals(name)) if name in sys.modules else name in _LIBRARIES or is_installed(name)
