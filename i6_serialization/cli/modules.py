"""Imports a target's module under the name that a job would know it by, since functions and classes hash by it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from types import ModuleType

from i6_serialization.errors import TargetError
from i6_serialization.source.homes import is_installed_path

_SISYPHUS_IMPORT_PATHS = ("config", "recipe", "recipe/")  # its default; with a slash, the folder is no package itself


def _sisyphus_import_paths() -> list[str]:
    from i6_serialization.delayed.binding import HAS_SISYPHUS

    return list(sys.modules["sisyphus"].gs.IMPORT_PATHS if HAS_SISYPHUS else _SISYPHUS_IMPORT_PATHS)


def prepare_path() -> None:
    """Let recipes import what they could under ``python`` or ``sis`` in the current folder."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    for entry in _sisyphus_import_paths():
        if entry.endswith("/") and os.path.isdir(entry) and os.path.abspath(entry) not in sys.path:
            sys.path.append(os.path.abspath(entry))


def import_by_name(name: str) -> ModuleType:
    """Import ``package.module``."""
    if not all(name.split(".")):
        raise TargetError(
            f"{name!r} is neither a .py file nor a module name; write FILE.py:NAME or package.module:NAME."
        )
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the recipe's own import
        raise TargetError(f"there is no module {error.name!r}; run from its folder, or give FILE.py:NAME.") from None


def import_file(file: str) -> ModuleType:
    """Import ``FILE.py``. Modules of an earlier target from another copy of the recipes are forgotten."""
    if not os.path.isfile(file):
        raise TargetError(f"there is no file {file}.")
    path = os.path.abspath(file)
    root = _root_of(path)
    parts = os.path.relpath(path, root).removesuffix(".py").removesuffix(f"{os.sep}__init__").split(os.sep)
    if any("." in part for part in parts):
        raise TargetError(f"{file} cannot be imported, because a dot in its name would mean a package; rename it.")
    _forget_other_copy(parts[0], root)
    if root not in sys.path or not _is_found_at(parts[0], root):
        sys.path.insert(0, root)
    if not os.path.exists(os.path.join(os.path.dirname(path), "__init__.py")):
        sys.path.append(os.path.dirname(path))  # a loose script imports its neighbours by their bare names
    importlib.invalidate_caches()
    if not _is_found_at(parts[0], root):
        raise TargetError(
            f"{file} would be imported as {'.'.join(parts)}, but {parts[0]!r} is another module; rename it."
        )
    return importlib.import_module(".".join(parts))


def _root_of(path: str) -> str:
    def holds(folder: str) -> bool:
        return path.startswith(os.path.join(os.path.abspath(folder), ""))

    for entry in sorted(_sisyphus_import_paths(), key=lambda entry: not entry.endswith("/")):
        is_package = entry.endswith("/") and os.path.exists(os.path.join(entry, "__init__.py"))
        if holds(entry) and not (is_package and "sisyphus" not in sys.modules):
            return os.path.abspath(entry if entry.endswith("/") else os.path.dirname(entry))
    above_packages = folder = os.path.dirname(path)
    while os.path.exists(os.path.join(above_packages, "__init__.py")) and above_packages != os.sep:
        above_packages = os.path.dirname(above_packages)
    # Folders without `__init__.py` are packages too, counted from the nearest folder that Python searches.
    searched = [
        os.path.abspath(entry)
        for entry in sys.path
        if holds(entry) and len(os.path.abspath(entry)) <= len(above_packages)
    ]
    if above_packages != folder:
        searched = [entry for entry in searched if entry != os.getcwd()]
    nearest = max(searched, key=len, default=above_packages)
    between = os.path.relpath(above_packages, nearest).split(os.sep)
    return nearest if all(part.isidentifier() for part in between) else above_packages


def _places(name: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        return []
    if spec is None:
        return []
    return list(spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else []))


def _is_found_at(name: str, root: str) -> bool:
    return any(os.path.realpath(os.path.dirname(place)) == os.path.realpath(root) for place in _places(name))


def _forget_other_copy(package: str, root: str) -> None:
    if package not in sys.modules or _is_found_at(package, root) or package in sys.stdlib_module_names:
        return
    earlier = [os.path.dirname(place) for place in _places(package) if not is_installed_path(place)]
    for name in list(sys.modules):
        top = name.partition(".")[0]
        exists_here = os.path.isdir(os.path.join(root, top)) or os.path.isfile(os.path.join(root, f"{top}.py"))
        if earlier and exists_here and top not in ("i6_serialization", "sisyphus", *sys.stdlib_module_names):
            del sys.modules[name]
