"""One file under two names: ``__main__`` under ``python train.py``, and ``train`` under ``import train``.

A key holds the names of classes as they are. After a miss, the call is also looked up as the other way of loading the
file would name them. Either way, the classes in a stored result are found under the reader's name for the file.
"""

from __future__ import annotations

import functools
import linecache
import os
import sys
from collections.abc import Iterable, Iterator

SCRIPT = "__main__"
SCRIPT_MODULES = (SCRIPT, "__mp_main__")  # the second is the script in a child of multiprocessing


def importable_name(module: str) -> str:
    """Name a script as an import would, so that two scripts differ and running one equals importing it."""
    if module not in SCRIPT_MODULES:
        return module
    script = sys.modules[module]
    if spec := getattr(script, "__spec__", None):
        return str(spec.name)
    return os.path.splitext(os.path.basename(getattr(script, "__file__", SCRIPT)))[0]


def script_names() -> tuple[str, ...]:
    """Return the names under which the running script can be imported."""
    script = sys.modules.get(SCRIPT)
    if spec := getattr(script, "__spec__", None):
        return (spec.name,)
    return _names_of(getattr(script, "__file__", None))


@functools.lru_cache(maxsize=16)
def _names_of(file: str | None) -> tuple[str, ...]:
    if file is None:
        return ()
    folder, name = os.path.split(os.path.splitext(os.path.abspath(file))[0])
    names = [name]
    while os.path.basename(folder) and os.path.isfile(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        names.append(f"{package}.{names[-1]}")
    return tuple(names)


def other_names(modules: Iterable[str], home: str) -> Iterator[tuple[str, str]]:
    """Yield each of ``modules`` that another process may know by another name, with that name.

    ``home`` is the module of the cached function.
    """
    for module in sorted(modules):
        if module in SCRIPT_MODULES:
            yield from ((module, name) for name in script_names())
        elif module == home or may_be_a_script(module):
            yield module, SCRIPT


def may_be_a_script(module: str) -> bool:
    """Tell whether the file of an imported module mentions ``__main__``."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return any(SCRIPT in line for line in linecache.getlines(file))


def path_in(module: str, cls: type) -> str:
    """Return the name that the content hash would give ``cls`` if its module were called ``module``."""
    is_importable = module != SCRIPT and "<locals>" not in cls.__qualname__
    return f"{module}.{cls.__qualname__ if is_importable else cls.__name__}"


def modules_here(home: str | None, *, written_by_script: bool) -> dict[str, str]:
    """Return, by the writer's name for a module, this process's name for it, where the two may differ.

    Args:
        home: The reader's module of the cached function, or the one that it has in place of the writer's script.
        written_by_script: Whether the writer had that module as its script.
    """
    if written_by_script and home and home not in SCRIPT_MODULES:
        return dict.fromkeys(SCRIPT_MODULES, home)
    names = [name for name in script_names() if name not in sys.modules or _is_second_copy(name, home)]
    return dict.fromkeys([*names, "__mp_main__"], SCRIPT)


def _is_second_copy(name: str, home: str | None) -> bool:
    """Tell whether a script with a cached function was also imported, so that its classes exist twice."""
    file = getattr(sys.modules[name], "__file__", None)
    return home in SCRIPT_MODULES and file == getattr(sys.modules[SCRIPT], "__file__", "")
