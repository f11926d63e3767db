"""Whether an installer has put a file where it is, as in a cluster's software module or after ``pip --target``.

The answer comes from the metadata beside the package. `importlib.metadata` would take longer to import than this takes
to run, and would count the ``.egg-info`` that a build leaves in a clone.
"""

from __future__ import annotations

import functools
import os
import pathlib

_INSTALLATION_FOLDERS = ("site-packages", "dist-packages")


@functools.lru_cache(maxsize=4096)
def is_distributed(place: str, module: str) -> bool:
    """Tell whether the file or folder of ``module`` belongs to an installed distribution. An editable one has none."""
    path = pathlib.PurePath(os.path.abspath(place))
    levels = module.count(".") + (path.stem == "__init__")
    for level, folder in enumerate(path.parents):
        if _metadata_in(str(folder)) and _is_listed(str(folder), path.parts[-level - 1 :]):
            return True
        if level >= levels and not os.path.exists(folder / "__init__.py"):
            break
    return False


def _is_listed(folder: str, parts: tuple[str, ...]) -> bool:
    """Tell whether a distribution has this file, a package around it or, for a folder, something in it."""
    packages = ["/".join((*parts[:length], "__init__.py,")) for length in range(1, len(parts))]
    itself = "/".join(parts) + ("/" if os.path.isdir(os.path.join(folder, *parts)) else ",")
    name = parts[0].partition(".")[0]
    return any(_has_entry(folder, name, entry) for entry in (*packages, itself))


@functools.lru_cache(maxsize=4096)
def _has_entry(folder: str, package: str, entry: str) -> bool:
    # Most distributions are named after their package, which saves reading the others.
    likely_first = sorted(_metadata_in(folder), key=lambda name: not name.lower().startswith(package.lower()))
    return any(f"\n{entry}" in _installed_files(folder, name) for name in likely_first)


@functools.lru_cache(maxsize=1024)
def _metadata_in(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info", "EGG-INFO"))]
    except OSError:
        return []


@functools.lru_cache(maxsize=1024)
def _installed_files(folder: str, metadata: str) -> str:
    """Return the files of a distribution as in a ``RECORD``, each between a line break and a comma."""
    if metadata.endswith(".dist-info"):
        if record := _read(folder, metadata, "RECORD"):
            return f"\n{record}"
    elif files := _read(folder, metadata, "installed-files.txt"):
        return "".join(f"\n{file.removeprefix('../')}," for file in files.splitlines())
    # System packages and eggs list no files. In any other folder, such metadata is left over from a build.
    if os.path.basename(folder) not in _INSTALLATION_FOLDERS and not folder.endswith(".egg"):
        return ""
    names = _read(folder, metadata, "top_level.txt").split() or [metadata.partition("-")[0]]
    return "".join(f"\n{name}/__init__.py,\n{name}.py," for name in names)


def _read(*path: str) -> str:
    try:
        return pathlib.Path(*path).read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""
