"""Local copies of packages beside a config file."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterable
from typing import Any

from i6_serialization.emit.text.foreign_code import bindings_in
from i6_serialization.errors import ArgumentError
from i6_serialization.files import temporary_name, write_text
from i6_serialization.source.search_path import roots_of

# Without an `__init__.py`, the folders above a copy would lose against the original package.
_FINDS_THE_REST = '__path__ = __import__("pkgutil").extend_path(__path__, __name__)\n'
# The original one may build a Sisyphus graph, and upstream's copies never ran it.
_RUNS_THE_ORIGINAL = '''

def __getattr__(name):
    """Run the package's own __init__.py once something needs a name from it."""
    import importlib.util
    import sys

    names = ["__all__", *{names!r}]  # a star import asks for the first
    is_offered = name in names or ("*" in names and not name.startswith("__"))
    if not is_offered or importlib.util.find_spec(f"{{__name__}}.{{name}}"):
        raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
    del globals()["__getattr__"]
    exec({source!r}, globals())
    return getattr(sys.modules[__name__], name)
'''


def copy_packages(packages: Iterable[Any], root: str, folder: str) -> None:
    """Copy each package, a dotted name below ``root`` or a path, into ``folder``. An earlier copy is replaced."""
    sources = dict(_locate(package, root) for package in packages)
    for relative, source in sorted(sources.items()):
        if any(relative.startswith(other + os.sep) for other in sources):
            continue  # it is copied with the package around it
        target = os.path.join(folder, relative)
        both = os.path.realpath(source), os.path.realpath(target)
        if os.path.commonpath(both) in both:
            raise ArgumentError(
                f"cannot copy {source} to {target}, as one holds the other; write the config elsewhere."
            )
        _replace_tree(source, target)
        while relative := os.path.dirname(relative):
            source, target = os.path.dirname(source), os.path.dirname(target)
            _stand_in_for(os.path.join(source, "__init__.py"), os.path.join(target, "__init__.py"))


def _stand_in_for(original: str, target: str) -> None:
    """Write the ``__init__.py`` of a package of which only a part is copied."""
    if not os.path.exists(original):
        return
    if os.path.exists(target) and not _source(target).startswith(_FINDS_THE_REST):
        return  # another collection has copied this package whole
    source = _source(original)
    names = sorted(bindings_in(source))
    write_text(target, _FINDS_THE_REST + (_RUNS_THE_ORIGINAL.format(names=names, source=source) if names else ""))


def _source(path: str) -> str:
    import tokenize

    with tokenize.open(path) as file:
        return file.read()


def _locate(package: Any, root: str) -> tuple[str, str]:
    if isinstance(package, str):
        relative = package.replace(".", os.sep)
        candidates = [os.path.join(folder, relative) for folder in (root, *roots_of(package))]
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
        with contextlib.suppress(FileNotFoundError):
            os.rename(target, old)
        try:
            os.rename(new, target)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # else another process has just put its copy there
                raise
    finally:
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
