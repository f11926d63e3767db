"""The names of classes and functions in JSON, and which of them a text may use."""

from __future__ import annotations

import importlib
import inspect
import sys
import types
from collections.abc import Iterable
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.record.attaching import original_of, records_itself
from i6_serialization.record.classes import recorded_classes
from i6_serialization.record.errors import JsonError, NotAllowedError
from i6_serialization.source.homes import import_path, look_up
from i6_serialization.values.fields import old_name
from i6_serialization.values.kind import class_path

_MISSING = object()
_MAX_NAME_LENGTH = 1000
_CLASS_METHODS = (classmethod, types.ClassMethodDescriptorType)


def _is_torch_dtype(obj: Any) -> bool:
    return "torch" in sys.modules and isinstance(obj, sys.modules["torch"].dtype)


def _is_class_method(obj: Any) -> bool:
    if type(obj) not in (types.MethodType, types.BuiltinMethodType) or not isinstance(obj.__self__, type):
        return False
    member = inspect.getattr_static(obj.__self__, getattr(obj, "__name__", ""), None)
    return type(member) in _CLASS_METHODS and member.__get__(None, obj.__self__) == obj


def name_of(obj: Any) -> str | None:
    """Return the dotted name that leads to a class, function, class method or torch dtype, if it has one."""
    if _is_torch_dtype(obj):
        return str(obj)
    if isinstance(obj, type):
        if original_of(obj) is not obj:
            return name_of(original_of(obj))
        if recorded_classes.get((obj.__module__, obj.__qualname__)) is obj:
            return f"{obj.__module__}.{obj.__qualname__}"
    if not callable(obj):
        return None
    if _is_class_method(obj):
        owner = name_of(obj.__self__)
        return owner and f"{owner}.{obj.__name__}"
    if path := import_path(obj):
        is_own = old_name(obj) or path[0].startswith("i6_serialization.")  # class_path would not lead to these
        return ".".join(path) if is_own else class_path(obj)
    qualname = getattr(obj, "__qualname__", "")
    return f"__main__.{qualname}" if look_up("__main__", qualname) is obj else None


class Resolver:
    """Finds what a name stands for. Outside what is allowed, it imports nothing and runs no attribute hook."""

    def __init__(self, allow: str | Iterable[str]) -> None:
        self._allowed = [allow] if isinstance(allow, str) or not isinstance(allow, Iterable) else list(allow)
        for entry in self._allowed:
            if entry != "*" and not (isinstance(entry, str) and all(map(str.isidentifier, entry.split(".")))):
                raise ArgumentError(f"allow takes names, like allow=['torch.nn', 'math'], or '*'; not {entry!r}.")
        self._found: dict[str, Any] = {}

    def resolve(self, name: Any) -> Any:
        """Return the class or function of that name."""
        if not isinstance(name, str) or "." not in name or len(name) > _MAX_NAME_LENGTH:
            raise JsonError(f"{name!r:.100} is not the dotted name of a class or function, like 'models.Encoder'.")
        if name not in self._found:
            self._found[name] = _recorded_class(name) or self._import(name)
        return self._found[name]

    def _covers(self, name: str) -> bool:
        return any(entry in ("*", name) or name.startswith(f"{entry}.") for entry in self._allowed)

    def _import(self, name: str) -> Any:
        parts = name.split(".")
        if not all(map(str.isidentifier, parts)) or any(part.startswith("__") for part in parts[1:]):
            raise JsonError(f"{name!r} cannot be imported. A class that is defined in a function must be recorded.")
        if not self._covers(name):
            raise NotAllowedError(
                f"{name} is not a recorded class that has been imported. Import its module first if it is one; "
                f"otherwise pass allow=[{parts[0]!r}] if you trust the file to use that package."
            )
        found = _walk(parts, importing=True)
        real_name = None if found is _MISSING else name_of(found)
        if real_name is None:
            problem = "does not exist" if found is _MISSING else "is not a class or function with a name of its own"
            raise JsonError(f"{name} {problem}; check its spelling, or mark its new place with @moved_from.")
        # What an allowed module has merely imported, such as os.system, is not thereby allowed.
        if not (name in self._allowed or self._covers(real_name) or self._covers(".".join(import_path(found) or ()))):
            raise NotAllowedError(
                f"{name} is {real_name}, which is outside the allowed packages. "
                f"Add {real_name!r} to allow=[...] if you trust the file to use it."
            )
        return found


def _recorded_class(name: str) -> type | None:
    known = [cls for reference in recorded_classes.valuerefs() if (cls := reference()) and records_itself(cls)]
    last = name.rpartition(".")[2]
    for cls in known:
        if cls.__name__ == last and f"{cls.__module__}.{cls.__qualname__}" == name:
            return cls
    alias = _walk(name.split("."), importing=False)  # as a package exports it
    return next((cls for cls in known if alias is original_of(cls) or ".".join(old_name(cls) or ()) == name), None)


def _walk(parts: list[str], *, importing: bool) -> Any:
    """Go through modules by their own names, and then through classes; never from an attribute into a module."""
    found: Any = _MISSING
    for length, part in enumerate(parts, 1):
        if issubclass(type(found), type):  # isinstance would ask a lazy proxy for its __class__
            member = inspect.getattr_static(found, part, _MISSING)
            is_method = type(member) is staticmethod or type(member) in _CLASS_METHODS
            found = member.__get__(None, found) if is_method else member
            if issubclass(type(found), types.ModuleType):
                return _MISSING
            continue
        if length > 1 and not issubclass(type(found), types.ModuleType):
            return _MISSING
        module_name = ".".join(parts[:length])
        # Not vars(): that would make a lazily loaded module execute.
        attributes = object.__getattribute__(found, "__dict__") if length > 1 else {}
        member = attributes.get(part, _MISSING)
        is_attribute = member is not _MISSING and not issubclass(type(member), types.ModuleType)
        if is_attribute and (length == len(parts) or module_name not in sys.modules):
            found = member
        elif importing and (length == 1 or "__path__" in attributes or module_name in sys.modules):
            found = _imported(module_name)
        else:
            found = sys.modules.get(module_name, _MISSING)
    return found


def _imported(module_name: str) -> Any:
    try:
        return importlib.import_module(module_name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module_name:
            return _MISSING
        raise JsonError(f"importing {module_name} failed with {type(error).__name__}: {error}") from error
