"""The attributes that a user has added to an object whose state a library's rule describes.

Such a rule, be it a row of `KINDS` or the library's pickling, knows only the library's own data. Stored hashes rest on
every line.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import sys
from types import CodeType, MemberDescriptorType
from typing import Any

from i6_serialization.values.general import without_caches
from i6_serialization.values.kind import kind_of
from i6_serialization.values.markers import RECORD
from i6_serialization.values.origin import cache_clearers, is_library, module_globals

_STATE_HOOKS = ("__getstate__", "__reduce__", "__reduce_ex__", "__sis_state__")


def with_added_attributes(obj: Any, state: Any) -> Any:
    """Return ``state`` with the user's attributes that it lacks; as it is if there are none."""
    if not _may_hide_attributes(type(obj)):
        return state
    entries = state if type(state) is dict else {"<state>": state}
    pickled = entries.get("<state>")
    parts = [entries, *(pickled if type(pickled) is tuple else [pickled])]
    notes: dict[str, dict[str, Any]] = {}
    for name, value in added_attributes(obj, {name for part in parts if type(part) is dict for name in part}).items():
        notes.setdefault("<private notes>" if name[0] == "_" else "<notes>", {})[name] = value
    if isinstance(getattr(type(obj), "attrs", None), property) and hasattr(obj, "__array__") and obj.attrs:
        notes.setdefault("<notes>", {})["attrs"] = obj.attrs  # where pandas keeps them
    return {**entries, **notes} if notes else state


def added_attributes(obj: Any, known: set[Any]) -> dict[str, Any]:
    """Return the attributes of ``obj`` that are the user's, but for the ``known`` names."""
    cls: type = type(obj)
    attributes = dict(getattr(obj, "__dict__", ()))
    for name, slot in _own_slots(cls):
        with contextlib.suppress(AttributeError):
            attributes[name] = slot.__get__(obj)
    added = {name: value for name, value in attributes.items() if name not in known and _is_users(cls, name)}
    return without_caches(cls, added)


def _is_own(cls: type) -> bool:
    return not is_library(module_globals(cls.__module__))


@functools.lru_cache(maxsize=1024)
def _may_hide_attributes(cls: type) -> bool:
    kind, own = kind_of(cls), list(filter(_is_own, cls.__mro__))
    if kind.sees_attributes or issubclass(cls, enum.Enum):  # those of a member belong to its class
        return False
    if kind.state:
        return bool(own or cls.__dictoffset__)
    if any(hook in vars(base) for base in own for hook in _STATE_HOOKS):  # the user has said what counts
        return False
    has_library_base = len(own) < len(cls.__mro__) - 1
    return has_library_base and (bool(own) or str(cls.__module__).partition(".")[0] in sys.stdlib_module_names)


@functools.lru_cache(maxsize=1024)
def _own_slots(cls: type) -> list[tuple[str, Any]]:
    members = (member for base in filter(_is_own, cls.__mro__) for member in vars(base).items())
    return [(name, member) for name, member in members if isinstance(member, MemberDescriptorType)]


@functools.lru_cache(maxsize=4096)
def _is_users(cls: type, name: Any) -> bool:
    """A public name is the user's unless a library's class sets it, and a private one if the user's class does."""
    if type(name) is not str or not name or name[0] == name[-1] == "_" or name == RECORD or name.startswith("_sis_"):
        return False
    if any(sets_attribute(base, name) for base in cls.__mro__ if not _is_own(base)):
        return False
    is_slot = name in dict(_own_slots(cls))
    return name[0] != "_" or is_slot or any(sets_attribute(base, name) for base in filter(_is_own, cls.__mro__))


@functools.lru_cache(maxsize=4096)
def sets_attribute(cls: type, name: str) -> bool:
    """Tell whether a method or property that ``cls`` itself defines assigns to an attribute of this name."""
    import dis

    members = list(vars(cls).values())
    functions = [getattr(member, "__func__", member) for member in members if not isinstance(member, property)]
    functions += [part for member in members if isinstance(member, property) for part in (member.fget, member.fset)]
    codes = [getattr(function, "__code__", None) for function in functions]
    return any(
        instruction.opname == "STORE_ATTR" and instruction.argval == name
        for code in codes
        if isinstance(code, CodeType) and name in code.co_names
        for instruction in dis.get_instructions(code)
    )


cache_clearers += [cached.cache_clear for cached in (_may_hide_attributes, _own_slots, _is_users)]
