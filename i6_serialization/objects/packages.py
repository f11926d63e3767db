"""Local copies of packages beside a config file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.files import temporary_name
from i6_serialization.source.homes import import_roots


def copy_packages(packages: Iterable[Any], root: str, folder: str) -> None:
    """Copy each package, a dotted name below ``root`` or a path, into ``folder``. An earlier copy is replaced."""
    for relative, source in sorted(_locate(package, root) for package in packages):  # a package before its parts
        target = os.path.join(folder, relative)
        if os.path.commonpath([os.path.realpath(source), os.path.realpath(target)]) in map(
            os.path.realpath, (source, target)
        ):
            raise ArgumentError(
                f"cannot copy {source} to {target}, as one holds the other; write the config elsewhere."
            )
        _replace_tree(source, target)
        # A folder without `__init__.py` would lose against any other copy of that package on the path.
        while relative := os.path.dirname(relative):
            source, target = os.path.dirname(source), os.path.dirname(target)
            marker = os.path.join(target, "__init__.py")
            if os.path.exists(os.path.join(source, "__init__.py")) and not os.path.exists(marker):
                with open(marker, "x", encoding="utf-8") as file:
                    file.write('__path__ = __import__("pkgutil").extend_path(__path__, __name__)\n')


def _locate(package: Any, root: str) -> tuple[str, str]:
    if isinstance(package, str):
        relative = package.replace(".", os.sep)
        candidates = [os.path.join(folder, relative) for folder in (root, *import_roots(package))]
    else:
        candidates = [os.path.abspath(package)]
        is_recipe = candidates[0].startswith(os.path.join(root, ""))
        relative = os.path.relpath(candidates[0], root) if is_recipe else os.path.basename(candidates[0])
    source = next(filter(os.path.isdir, candidates), None)
    if source is None or os.path.isabs(relative) or not relative:
        raise ArgumentError(
            f"cannot copy the package {package!r}: there is no folder {candidates[0]}; correct its name."
        )
    return relative, source


def _replace_tree(source: str, target: str) -> None:
    import shutil

    os.makedirs(os.path.dirname(target), exist_ok=True)
    new, old = temporary_name(target), temporary_name(target)
    try:
        shutil.copytree(source, new, ignore=shutil.ignore_patterns("__pycache__", ".git"))
        if os.path.lexists(target):
            os.rename(target, old)
        os.rename(new, target)
    finally:
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
