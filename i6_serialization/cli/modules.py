"""Imports a target's module under the name that a job would know it by, since functions and classes hash by it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, ClassVar

from i6_serialization.cli.bytecode import distrust_old_bytecode
from i6_serialization.errors import TargetError
from i6_serialization.source.homes import has_module, is_installed_path

_SISYPHUS_IMPORT_PATHS = ("config", "recipe", "recipe/")  # its default; with a slash, the folder is no package itself


class _LastResort:
    """Finds modules in folders that must stay off ``sys.path``."""

    folders: ClassVar[list[str]] = []

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if path else PathFinder.find_spec(name, cls.folders)


def _sisyphus_import_paths() -> list[str]:
    from i6_serialization.delayed.binding import HAS_SISYPHUS

    return list(sys.modules["sisyphus"].gs.IMPORT_PATHS if HAS_SISYPHUS else _SISYPHUS_IMPORT_PATHS)


def _is_in_setup() -> bool:
    return _LastResort in sys.meta_path


def prepare_path() -> None:
    """Let recipes import what they could under ``python`` or ``sis`` in the current folder."""
    from i6_serialization.delayed.binding import HAS_SISYPHUS

    distrust_old_bytecode()
    if HAS_SISYPHUS and os.path.isfile("settings.py") and not _is_in_setup():
        _take_path_of_sis()
    _add_folder(os.getcwd(), position=0)
    for entry in _sisyphus_import_paths():
        if entry.endswith("/") and os.path.isdir(entry):
            _add_folder(os.path.abspath(entry), position=len(sys.path))


def _take_path_of_sis() -> None:
    """Keep ``sys.path`` as it is under ``sis``, since a ``ReturnnConfigV2`` writes it into its file."""
    sys.meta_path.append(_LastResort)
    clone = os.path.dirname(sys.modules["sisyphus"].__path__[0])
    script = os.path.realpath(sys.argv[0])
    if not is_installed_path(clone) and not script.endswith(".py") and os.path.dirname(script) in sys.path:
        sys.path[sys.path.index(os.path.dirname(script))] = clone


def _add_folder(folder: str, *, position: int) -> None:
    if _is_in_setup():
        _LastResort.folders.append(folder)
    elif folder not in sys.path:
        sys.path.insert(position, folder)


def import_place(place: str) -> ModuleType:
    """Import a file, a package's folder, or a module whose name may have slashes for dots, as Sisyphus allows."""
    stem = place.removesuffix(".py").rstrip("/")
    if place.endswith(".py") and os.path.isfile(place):
        return import_file(place)
    if "/" not in place and not place.endswith(".py"):
        return import_by_name(place)
    for file in (f"{stem}.py", f"{stem}/__init__.py"):
        if os.path.isfile(file):
            return import_file(file)
    prefix = next((entry for entry in _sisyphus_import_paths() if entry.endswith("/") and stem.startswith(entry)), "")
    name = stem.removeprefix(prefix).replace("/", ".")
    if "." in name and all(map(str.isidentifier, name.split("."))) and has_module(name):
        return import_by_name(name)
    if os.path.isdir(place):
        raise TargetError(f"the folder {place} has no __init__.py; name a file in it.")
    raise TargetError(f"there is no file {place if place.endswith('.py') else stem + '.py'}.")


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
        hint = " A job's folder needs its exact hash, or a path below work/ or alias/." * os.path.isdir("work")
        raise TargetError(
            f"there is no module {error.name!r}; run from its folder, or give FILE.py:NAME.{hint}"
        ) from None


def import_file(file: str) -> ModuleType:
    """Import ``FILE.py``. Modules of an earlier target from another copy of the recipes are forgotten."""
    path = os.path.abspath(file)
    root = _root_of(path)
    parts = os.path.relpath(path, root).removesuffix(".py").removesuffix(f"{os.sep}__init__").split(os.sep)
    if any("." in part for part in parts):
        raise TargetError(f"{file} cannot be imported, because a dot in its name would mean a package; rename it.")
    _forget_other_copy(parts[0], root)
    if not _is_found_at(parts[0], root) or not (root in sys.path or _is_in_setup()):
        sys.path.insert(0, root)
    if not os.path.exists(os.path.join(os.path.dirname(path), "__init__.py")):
        _add_folder(os.path.dirname(path), position=len(sys.path))  # a loose script imports its neighbours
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
        for entry in (*sys.path, *_LastResort.folders[:1])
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
