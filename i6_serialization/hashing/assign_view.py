"""A value as `Assign` hashes it: by portable states, and with the import path of every class and function."""

from __future__ import annotations

import types
import weakref
from typing import Any

from i6_serialization.hashing.content import content_hash
from i6_serialization.hashing.content.rules import hashed_state
from i6_serialization.hashing.encode import short_hash
from i6_serialization.hashing.hashed_as import HashedAs
from i6_serialization.hashing.left_out import is_steered
from i6_serialization.hashing.protocol import NotHashed, Tagged, hashed_value_getter
from i6_serialization.source.homes import import_path
from i6_serialization.values.fields import old_name
from i6_serialization.values.kind import class_path
from i6_serialization.values.libraries.pydantic import subscripted
from i6_serialization.values.plain import ATOMS, CONTAINERS
from i6_serialization.values.pytorch.modules import construction_of, is_module
from i6_serialization.values.pytorch.parametrized import plain_class
from i6_serialization.values.pytorch.weights import warn_of_left_out
from i6_serialization.values.registered import is_registered

_HEAP_TYPE = 1 << 9

# A view holds no result, so handing it out again is safe. While an encoder keeps it alive, that one's memo applies,
# also to a value that many `Assign` objects share.
_views: weakref.WeakValueDictionary[tuple[int, str | None], View] = weakref.WeakValueDictionary()


class Viewer:
    """Hands out one view for each value, so that the encoder still notices sharing and cycles."""

    def __init__(self, unhashed_package_root: str | None) -> None:
        self._prefix = f"{unhashed_package_root.rstrip('.')}." if unhashed_package_root else None

    def view(self, value: Any) -> Any:
        """Return what is hashed in place of ``value``."""
        if type(value) is View:  # as a record's own, which must follow this viewer's root and share its memo
            value = value.value
        if type(value) in ATOMS or isinstance(value, NotHashed):
            return value
        key = id(value), self._prefix
        view = _views.get(key)
        if view is None:
            view = _views[key] = View(value, self)
        return view

    def one_level(self, value: Any) -> Any:
        """Return a copy of a plain container that holds views, or else the view of ``value``."""
        cls = type(value)
        if cls is dict:
            return {self.view(key): self.view(entry) for key, entry in value.items()}
        return cls(map(self.view, value)) if cls in CONTAINERS else self.view(value)

    def name(self, obj: Any) -> str:
        """Return what stands for a class or function: its path below the root, or its logic if it has no path."""
        if generic := subscripted(obj):
            origin, arguments = generic
            return f"{self.name(origin)}[{', '.join(map(self._argument_name, arguments))}]"
        is_built_in = isinstance(obj, type) and not obj.__flags__ & _HEAP_TYPE  # so it has no source
        if not (old_name(obj) or is_built_in or import_path(obj)):
            return f"{obj.__name__}@{content_hash(obj)}"
        path = class_path(obj)
        if self._prefix and path.startswith(self._prefix):
            return f".{path.removeprefix(self._prefix)}"
        return path

    def _argument_name(self, argument: Any) -> str:
        if type(argument) is type and argument.__module__ == "builtins":
            return argument.__name__
        return short_hash(self.view(argument))


def _has_sis_hash(value: Any) -> bool:
    """Ask the class first, as a ``__getattr__`` may answer for any name. A recorded class's hook needs a record."""
    if hasattr(type(value), "_sis_hash") and hasattr(value, "_sis_hash"):
        return True
    return "_sis_hash" in getattr(value, "__dict__", ())


class View(HashedAs):
    """Takes ``value`` apart when the encoder asks, one level at a time, so that depth costs no recursion."""

    _wraps_a_value = True

    def __init__(self, value: Any, viewer: Viewer) -> None:
        self.value = value
        self.viewer = viewer

    def __repr__(self) -> str:
        return repr(self.value)

    def _hashed_value(self) -> Any:
        value, viewer = self.value, self.viewer
        cls = type(value)
        if cls in CONTAINERS:
            return viewer.one_level(value)
        if isinstance(value, types.FunctionType) or issubclass(cls, type):
            return Tagged("import", viewer.name(value))
        if cls is Tagged:  # a record is tagged with its class
            tag = viewer.name(value.tag) if isinstance(value.tag, type) else value.tag
            return Tagged(tag, viewer.one_level(value.state))
        if cls.__module__ == Tagged.__module__:
            return value
        if is_registered(cls):
            return Tagged(viewer.name(cls), viewer.one_level(hashed_state(value)))
        if _has_sis_hash(value) and not is_steered(sis_hash := value._sis_hash):
            getter = hashed_value_getter(sis_hash)
            if not getter:
                return value
            hashed = viewer.view(getter(getattr(sis_hash, "__self__", value)))
            # On their own, `PartialImport` hashes like `CallImport`, and `Import` like a string.
            return Tagged(viewer.name(cls), hashed) if hasattr(cls, "use_for_hash") else hashed
        if callable(value) and import_path(value):  # built-in, or behind a decorator such as lru_cache
            return Tagged("import", viewer.name(value))
        if is_module(value):
            made, cls = construction_of(value), plain_class(value)
            warn_of_left_out(cls, made.left_out)
            return Tagged(viewer.name(cls), viewer.one_level(made.hashed_state()))
        return Tagged(viewer.name(cls), viewer.one_level(hashed_state(value)))
