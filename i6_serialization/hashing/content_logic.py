"""Functions and modules as `content_hash` sees them. Stored hashes rest on every line."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

from i6_serialization.errors import SourceError
from i6_serialization.hashing.content_graph import IN_LIBRARY, IN_LOGIC, Node, SameAs
from i6_serialization.hashing.portable import class_path
from i6_serialization.source.fingerprint import Fingerprint, Reference, bytecode_fingerprint, fingerprint_of
from i6_serialization.source.homes import import_path, is_installed, is_installed_path
from i6_serialization.source.variables import Absent, closure_of, global_value

# Some users install these and others clone them; both must get the same hashes.
_LIBRARIES = frozenset({"i6_core", "i6_models", "i6_serialization", "returnn", "sisyphus"})
_TALLIES = frozenset({int, float, list, set, dict, Counter, defaultdict, deque})
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9

_is_installed_file = functools.lru_cache(maxsize=4096)(is_installed_path)


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Tell whether these are the globals of a module that counts by name, as opposed to the user's own code."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package in _LIBRARIES or package.startswith("_cython_"):  # the home of compiled functions' type
        return True
    if package in ("__main__", "__mp_main__"):
        return False
    if file := namespace.get("__file__"):
        return _is_installed_file(file)
    is_on_disk = not {"__file__", "__path__"}.isdisjoint(module_globals(package))
    return is_installed(package) if is_on_disk else package in sys.stdlib_module_names


def module_globals(name: Any) -> Mapping[str, Any]:
    """Return the globals of a module, or just its name if it is not imported."""
    return getattr(sys.modules.get(name), "__dict__", None) or {"__name__": name}


def library_path(obj: Any) -> str | None:
    """Return the name of a function or class that a library offers."""
    if is_library(module_globals(getattr(obj, "__module__", None))):
        is_built_in = isinstance(obj, type) and obj.__flags__ & (_IMMUTABLE_TYPE | _HEAP_TYPE) != _HEAP_TYPE
        if is_built_in or import_path(obj):
            return class_path(obj)
    return None


def function_node(func: FunctionType, *, needs_source: bool) -> Node | SameAs:
    """Describe a function by its name if a library offers it, and else by what it does."""
    if is_library(func.__globals__):
        path = library_path(func)
        return Node("import", [path]) if path else _library_closure(func)
    try:
        fingerprint = fingerprint_of(func)
    except SourceError:
        if needs_source:
            raise
        fingerprint = bytecode_fingerprint(func)
    inherited = getattr(vars(func).get("__wrapped__"), "__dict__", {})  # functools.wraps copies these
    attributes = {
        name: value
        for name, value in vars(func).items()
        if name[0] != "_" and name not in inherited and f".{name}" not in fingerprint.only_written
    }
    values = [fingerprint.digest, func.__defaults__ or None, func.__kwdefaults__ or None, attributes or None]
    names = [""] * len(values)
    closure = closure_of(func)
    for reference in fingerprint.references:
        name, value = _resolve(reference, func, closure, fingerprint)
        names.append(name)
        values.append(value)
    # Labels, so that an Unhashed global leaves a gap and does not shift the others.
    node = Node("function", values, IN_LOGIC, list(map(str, range(len(values)))))
    node.names = names
    return node


def _resolve(
    reference: Reference, func: FunctionType, closure: dict[str, Any], fingerprint: Fingerprint
) -> tuple[str, Any]:
    """Return what a reference leads to, with a name for it; no name if the value is only a stand-in."""
    kind, name, attributes = reference
    if kind == "import":
        value = _import_own(name, func.__globals__.get("__package__"))
    else:
        value = closure.get(name, Absent.UNDEFINED) if kind == "closure" else global_value(func.__globals__, name)
    if type(value) is Absent:
        return "", f"<{value.name.lower()} {name if kind != 'closure' else ''}>"
    if name in fingerprint.only_written and type(value) in _TALLIES:
        return "", "<only written>"  # a log of calls cannot change the result, and would change every key
    if name == "__name__" and value == "__mp_main__":
        return name, "__main__"
    for attribute in attributes:
        if not isinstance(value, ModuleType) or is_library(vars(value)):
            break
        module, name = value, f"{name}.{attribute}"
        value = getattr(module, attribute, Absent.UNDEFINED)
        if value is Absent.UNDEFINED and hasattr(module, "__path__"):
            value = _import_own(f"{module.__name__}.{attribute}", None)
    return ("", "<undefined>") if type(value) is Absent else (name, value)


def _import_own(name: str, package: str | None) -> Any:
    """Import a module of the user's, as the function will. Its text names a library, which is left alone."""
    with contextlib.suppress(Exception):  # the function may never get there, or may expect the failure
        name = importlib.util.resolve_name(name, package)
        top = name.partition(".")[0]
        if not (is_library(module_globals(top)) if top in sys.modules else top in _LIBRARIES or is_installed(top)):
            return importlib.import_module(name)
    return Absent.UNDEFINED


def _library_closure(func: FunctionType) -> Node | SameAs:
    """Describe what a library's decorator or factory made: it holds the user's function or values."""
    module, code, attributes = str(func.__globals__.get("__name__")), func.__code__, vars(func)
    if module.startswith("i6_serialization.") and "__wrapped__" in attributes:
        decorator = attributes.get("_checkpoint", (None,))[0]
        version = getattr(getattr(decorator, "identifier", None), "version", None)
        return SameAs(func.__wrapped__ if version is None else (func.__wrapped__, version))  # type: ignore[attr-defined]
    if module == "functools" and "registry" in attributes:  # singledispatch, whose closure holds a cache
        return Node("singledispatch", [dict(attributes["registry"])], IN_LOGIC)
    name = func.__qualname__ if func.__name__ == code.co_name and "__wrapped__" not in attributes else code.co_name
    if code.co_name == "<lambda>":  # which has no name to tell it from its neighbours
        try:
            name = fingerprint_of(func).digest
        except SourceError:
            name = bytecode_fingerprint(func).digest
    closure = {name: value for name, value in closure_of(func).items() if type(value) is not Absent}
    held = [closure, func.__defaults__, func.__kwdefaults__, attributes.get("__wrapped__")]
    return Node("library function", [module.partition(".")[0], name, *held], IN_LIBRARY)


def module_node(module: ModuleType) -> Node:
    """Describe a module that is used as a whole, as in ``getattr(module, name)``."""
    if is_library(vars(module)):
        return Node("module", [module.__name__])
    # Submodules are left out, since they appear whenever someone imports them.
    labels = sorted(n for n, v in vars(module).items() if not n.startswith("__") and not isinstance(v, ModuleType))
    return Node("own module", [vars(module)[label] for label in labels], IN_LIBRARY, labels)
