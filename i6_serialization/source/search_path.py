"""Where the recipe finds its packages, noted when a config is made.

A job writes the config later, from its own folder and perhaps with another ``sys.path``. With the note, it puts the
same folders into the file as the recipe would have.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import importlib.machinery
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from i6_serialization.source.homes import import_roots, is_installed_path

_active_note: contextvars.ContextVar[str | None] = contextvars.ContextVar("search_path", default=None)


def note_search_path() -> str:
    """Return the note for this process. It is JSON text, which costs nothing to copy with a config."""
    settings = sys.modules.get("sisyphus.global_settings")
    setup = getattr(settings, "BASE_DIR", None)
    recipe_paths = tuple(getattr(settings, "IMPORT_PATHS", ()))
    # A task runs in its work folder, but relative entries were meant for the setup's.
    return _note(tuple(sys.path), setup or os.getcwd(), recipe_paths, len(sys.modules))


@functools.lru_cache(maxsize=1)
def _note(path: tuple[str, ...], start: str, recipe_paths: tuple[str, ...], module_count: int) -> str:
    import json  # slow to import, and only a config needs it

    folders = [os.path.normpath(os.path.join(start, entry)) for entry in path]
    # Sisyphus looks after sys.path. An entry is one package or, with a final slash, a folder of packages.
    recipes = [os.path.split(os.path.join(start, entry)) for entry in recipe_paths]
    # A lazy module, of which RETURNN has many, would import something when it is looked at.
    packages = [name for name, module in list(sys.modules.items()) if "." not in name and type(module) is ModuleType]
    loaded = {name: roots for name in packages if name not in sys.stdlib_module_names and (roots := import_roots(name))}
    return json.dumps(
        {
            "loaded": loaded,
            "places": [*((folder, "") for folder in dict.fromkeys(folders)), *recipes],
            "installed": list(filter(is_installed_path, folders)),
        }
    )


@contextlib.contextmanager
def using_search_path(note: str) -> Iterator[None]:
    """Let `roots_of` and `own_folders` answer from ``note`` within the block."""
    token = _active_note.set(note)
    try:
        yield
    finally:
        _active_note.reset(token)


@functools.lru_cache(maxsize=8)
def _parsed(note: str) -> Any:
    import json

    return json.loads(note)


def _noted() -> Any:
    return _parsed(_active_note.get() or note_search_path())


def roots_of(module: str) -> list[str]:
    """Return the folders that a config must put on ``sys.path`` for ``module``; none if it is installed or unknown."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return import_roots(package)
    noted = _noted()
    if package in noted["loaded"]:
        return list(noted["loaded"][package])
    roots = _search(package, [folder for folder, only in noted["places"] if only in ("", package)])
    if not roots:  # an import hook may know it, as for an editable install
        return import_roots(package)
    return [root for root in roots if root not in noted["installed"]]


def _search(package: str, folders: list[str]) -> list[str]:
    """Return the first folder with a module or regular package of this name, or else all parts of a namespace."""
    parts = []
    for folder in folders:
        spec = importlib.machinery.PathFinder.find_spec(package, [folder])
        if spec and spec.has_location:
            return [folder]
        if spec:
            parts.append(folder)
    return list(dict.fromkeys(parts))


def own_folders() -> list[str]:
    """Return, in order, the folders in which the recipe finds packages that are not installed."""
    noted = _noted()
    folders = dict.fromkeys(folder for folder, only in noted["places"] if not only)
    return [folder for folder in folders if folder not in noted["installed"]]
