"""The attributes that a user has added to an object whose state a library's rule describes.

Such a rule, be it a row of `KINDS` or the library's pickling, knows only the library's own data. Stored hashes rest on
every line.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import sys
from collections.abc import Collection
from types import CodeType, MemberDescriptorType
from typing import Any

from i6_serialization.values.general import without_caches
from i6_serialization.values.kind import kind_of
from i6_serialization.values.markers import RECORD
from i6_serialization.values.origin import cache_clearers, is_library_class
from i6_serialization.values.plain import LITERALS
from i6_serialization.values.reduction import Reduction, reduction_of

_STATE_HOOKS = ("__getstate__", "__reduce__", "__reduce_ex__", "__sis_state__")


def with_added_attributes(obj: Any, state: Any) -> Any:
    """Return ``state`` with the user's attributes that it lacks; as it is if there are none."""
    cls: type = type(obj)
    if not _may_hide_attributes(cls):
        return state
    entries = state if type(state) is dict else {"<state>": state}
    notes: dict[str, dict[str, Any]] = {}
    for name, value in added_attributes(obj, known=_names_in(entries)).items():
        notes.setdefault("<private notes>" if name[0] == "_" else "<notes>", {})[name] = value
    if isinstance(getattr(cls, "attrs", None), property) and hasattr(obj, "__array__") and obj.attrs:
        notes.setdefault("<notes>", {})["attrs"] = obj.attrs  # where pandas keeps them
    return {**entries, **notes} if notes else state


def dropped_attributes(obj: Any) -> dict[str, Any]:
    """Return the user's attributes that a library's pickling leaves out, as that of a ``Counter`` or an array does."""
    cls: type = type(obj)
    if not _may_drop_attributes(cls) or not (added := added_attributes(obj)):
        return {}
    reduction = _reduction_if_any(obj)
    if not isinstance(reduction, Reduction):
        return {}
    carried = _names_in({**reduction.attributes, "<state>": reduction.state})
    # A lock or an open file cannot be carried, and the constructor makes a new one.
    return {name: value for name, value in added.items() if name not in carried and _can_be_rebuilt(value)}


def _reduction_if_any(obj: Any) -> Reduction | str | None:
    try:
        return reduction_of(obj)
    except Exception:  # a reducer may raise anything
        return None


def _can_be_rebuilt(value: Any) -> bool:
    return type(value) in LITERALS or callable(value) or _reduction_if_any(value) is not None


def _names_in(entries: dict[Any, Any]) -> set[Any]:
    """Return the attributes that a state has already, also inside what ``__getstate__`` gave."""
    pickled = entries.get("<state>")
    parts = pickled if type(pickled) is tuple else [pickled]
    return set(entries).union(*(part for part in parts if type(part) is dict))


def added_attributes(obj: Any, known: Collection[Any] = ()) -> dict[str, Any]:
    """Return the attributes of ``obj`` that are the user's, but for the ``known`` names."""
    cls: type = type(obj)
    attributes = dict(getattr(obj, "__dict__", ()))
    for name, slot in _own_slots(cls).items():
        with contextlib.suppress(AttributeError):
            attributes[name] = slot.__get__(obj)
    added = {name: value for name, value in attributes.items() if name not in known and _is_users(cls, name)}
    return without_caches(cls, added)


def own_bases(cls: type) -> list[type]:
    """Return the classes of the user's among ``cls`` and its bases."""
    return [base for base in cls.__mro__ if not is_library_class(base)]


@functools.lru_cache(maxsize=1024)
def _may_hide_attributes(cls: type) -> bool:
    kind, own = kind_of(cls), own_bases(cls)
    if kind.sees_attributes or issubclass(cls, enum.Enum):  # those of a member belong to its class
        return False
    if kind.state:
        return bool(own or cls.__dictoffset__)
    if _has_state_hook(cls):
        return False
    if own:
        return any(map(is_library_class, cls.__mro__[:-1]))
    return _comes_with_python(cls)


@functools.lru_cache(maxsize=1024)
def _may_drop_attributes(cls: type) -> bool:
    """Libraries set attributes on their other objects from outside, as ``logging`` does, and restore them too."""
    is_users_to_mark = bool(own_bases(cls)) or hasattr(cls, "__array__")
    return is_users_to_mark and _may_hide_attributes(cls) and not _has_state_hook(cls)


def _has_state_hook(cls: type) -> bool:
    """Tell whether the user has said what counts in an instance."""
    return any(hook in vars(base) for base in own_bases(cls) for hook in _STATE_HOOKS)


@functools.lru_cache(maxsize=1024)
def _own_slots(cls: type) -> dict[str, Any]:
    members = (member for base in own_bases(cls) for member in vars(base).items())
    return {name: member for name, member in members if isinstance(member, MemberDescriptorType)}


@functools.lru_cache(maxsize=4096)
def _is_users(cls: type, name: Any) -> bool:
    """Tell whether an attribute on an instance of ``cls`` is the user's, and not a library's own data or mark."""
    if type(name) is not str or not name or name[0] == name[-1] == "_" or name == RECORD or name.startswith("_sis_"):
        return False
    library_bases, own = list(filter(is_library_class, cls.__mro__)), own_bases(cls)
    if any(sets_attribute(base, name) for base in library_bases):
        return False
    if name[0] != "_" or name in _own_slots(cls) or any(sets_attribute(base, name) for base in own):
        return True
    # A private name that was set from outside. Libraries mark objects so, but Python's own modules do not.
    if not own or any(_mentions(base, name) for base in library_bases):
        return False
    return all(map(_comes_with_python, library_bases)) or any(_mentions(base, name) for base in own)


def _comes_with_python(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] in sys.stdlib_module_names


@functools.lru_cache(maxsize=4096)
def sets_attribute(cls: type, name: str) -> bool:
    """Tell whether a method or property that ``cls`` itself defines assigns to an attribute of this name."""
    return any(name in code.co_names and name in _assigned_attributes(code) for code in _method_codes(cls))


def _mentions(cls: type, name: str) -> bool:
    return name in vars(cls) or any(name in code.co_names or name in code.co_consts for code in _method_codes(cls))


def _assigned_attributes(code: CodeType) -> frozenset[str]:
    import dis

    return frozenset(step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR")


def _method_codes(cls: type) -> list[CodeType]:
    functions: list[Any] = []
    for member in vars(cls).values():
        if isinstance(member, property):
            functions += [member.fget, member.fset]
        else:
            functions.append(getattr(member, "__func__", member))
    codes = (getattr(function, "__code__", None) for function in functions)
    return [code for code in codes if isinstance(code, CodeType)]


cache_clearers += [cached.cache_clear for cached in (_may_hide_attributes, _may_drop_attributes, _own_slots, _is_users)]
