"""Where a function, class or module can be imported from."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

from i6_serialization.source.copies import path_of_original
from i6_serialization.source.distributions import is_distributed

_MISSING = object()
# Where people import from what these modules define.
_PUBLIC_HOMES = {
    **dict.fromkeys(("posix", "posixpath", "genericpath"), ("os", "os.path")),
    "torch": ("torch.nn.functional", "torch.linalg", "torch.special", "torch.fft"),
}
_RENAMED = {
    ("annotationlib", "ForwardRef"): ("typing", "ForwardRef"),
    ("annotationlib", "get_annotations"): ("inspect", "get_annotations"),
    ("re", "PatternError"): ("re", "error"),
    ("re", "prefixmatch"): ("re", "match"),
}


def look_up(module: str, qualname: str) -> Any:
    """Return what ``qualname`` leads to in an already imported module, or a value equal to nothing."""
    found: Any = sys.modules.get(module, _MISSING)
    for name in qualname.split("."):
        found = getattr(found, name, _MISSING)
    return found


def has_module(module: str) -> bool:
    """Tell whether ``module`` exists, without importing it or its packages.

    ``except ImportError`` would also hide a broken installation.
    """
    if module in sys.modules:
        return sys.modules[module] is not None
    package, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a stand-in in sys.modules
        return False
    folders = list(spec.submodule_search_locations or ()) if spec else []
    if not inner:
        return spec is not None
    below = [os.path.join(folder, *inner[:-1]) for folder in folders]
    return importlib.machinery.PathFinder.find_spec(inner[-1], below) is not None


def import_path(obj: Any) -> tuple[str, str] | None:
    """Return the module and qualified name under which another process finds ``obj``, if there are any."""
    module, qualname = getattr(obj, "__module__", None), getattr(obj, "__qualname__", None)
    if hasattr(type(obj), "__self__") and not isinstance(obj.__self__, type | type(sys) | None):
        return _exported_method(obj)
    if module is None and type(obj).__name__ == "ufunc" and look_up("numpy", obj.__name__) is obj:
        return "numpy", obj.__name__  # which only later versions of NumPy tell
    if not isinstance(module, str) or not isinstance(qualname, str) or module in ("__main__", "__mp_main__"):
        return None
    if qualname.endswith("]"):  # pydantic puts `Box[int]` into the module that happens to subscript it first
        return None
    for name in (qualname, qualname.rpartition(".")[2]):  # C functions may name a class that is not exported
        if look_up(module, name) is obj:
            return _lasting(module, name)
    return path_of_original(obj)


def _lasting(module: str, name: str) -> tuple[str, str]:
    """Return the path that every supported Python has for what a newer one has moved or renamed."""
    if module == "_py_warnings" and look_up("warnings", name) is look_up(module, name):
        return "warnings", name
    return _RENAMED.get((module, name), (module, name))


def _exported_method(method: Any) -> tuple[str, str] | None:
    """Find ``random.random`` and ``numpy.random.uniform``, which are methods of a hidden instance."""
    name = getattr(method, "__name__", "")
    module = type(method.__self__).__module__
    while module and module != "__main__":
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is method:
            return module, name
        module = module.rpartition(".")[0]
    return None


def public_home(module: str, qualname: str) -> str:
    """Return the shortest public module that offers the same object as ``module`` does.

    >>> import json
    >>> public_home("json.decoder", "JSONDecoder")
    'json'
    """
    name = qualname.partition(".")[0]
    obj = look_up(module, name)
    if obj is _MISSING:
        return module
    parts = module.split(".")
    candidates = [".".join(parts[:length]) for length in range(1, len(parts))]
    if module.startswith("_") and module in sys.stdlib_module_names:
        candidates.append(module.lstrip("_"))
    elif module.startswith("torch._C"):
        candidates += _PUBLIC_HOMES["torch"]
    elif module != "torch":
        candidates += _PUBLIC_HOMES.get(module, ())
    for candidate in candidates:
        # vars() and not getattr(): a lazy package would import or warn.
        if getattr(sys.modules.get(candidate), "__dict__", {}).get(name, _MISSING) is obj:
            return candidate
    return module


def public_path(obj: Any) -> tuple[str, str] | None:
    """Return the module and name by which a config should import ``obj``: those that its library keeps stable.

    >>> public_path(os.path.normpath)
    ('os.path', 'normpath')
    """
    path = import_path(obj)
    if path:
        path = public_home(*path), path[1]
        if not any(part.startswith("_") for part in ".".join(path).split(".")):
            return path
    module = path[0] if path else getattr(obj, "__module__", None)
    if not isinstance(module, str) or not is_installed(module):
        return path
    homes = _PUBLIC_HOMES.get(module) or _PUBLIC_HOMES.get(module.partition("._")[0], ())
    for home in (*homes, module.partition("._")[0]):
        # vars() and not getattr(): a lazy package would import or warn.
        for name, value in list(getattr(sys.modules.get(home), "__dict__", {}).items()):
            if value is obj and not name.startswith("_"):
                return home, name
    return path


@functools.cache
def _installation_folders() -> tuple[str, ...]:
    import site
    import sysconfig

    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple({os.path.join(spell(folder), "") for folder in folders for spell in (str, os.path.realpath)})


def is_installed_path(path: str) -> bool:
    """Tell whether a file or folder lies where this Python looks by itself: in its library or site-packages."""
    return os.path.join(path, "").startswith(_installation_folders())


def import_roots(module: str) -> list[str]:
    """Return the folders that ``sys.path`` needs for importing ``module``; none if it needs none or is unknown.

    Nothing is imported. An editable install has such a folder, and so has a library on the ``PYTHONPATH``.
    """
    return list(dict.fromkeys(map(os.path.dirname, _places_outside(module.partition(".")[0]))))


def _places_outside(package: str) -> list[str]:
    """Return the folders, or the file, of a top-level package, as far as they lie outside of this Python."""
    if package in sys.stdlib_module_names and package not in sys.modules:
        return []
    if package in sys.modules:
        attributes = getattr(sys.modules[package], "__dict__", {})
        folders, file = attributes.get("__path__"), attributes.get("__file__")
    elif (spec := importlib.util.find_spec(package)) is not None:
        folders, file = spec.submodule_search_locations, spec.origin if spec.has_location else None
    else:
        return []
    places = list(folders or ()) or [file]
    return [os.path.abspath(place) for place in places if place and not is_installed_path(place)]


def is_installed(module: str) -> bool:
    """Tell whether ``module`` comes with Python or from an installed package, and so is not the user's own code."""
    package = module.partition(".")[0]
    if package in ("__main__", "__mp_main__"):
        return False
    return all(is_distributed(place, package) for place in _places_outside(package))
