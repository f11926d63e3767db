"""What a value holds, for all that search it: for the inputs of a job, for modules, or for mistakes."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import types
from collections.abc import Iterator
from typing import Any

from i6_serialization.errors import LimitError, SourceError
from i6_serialization.source.homes import import_path, is_installed
from i6_serialization.values.general import attribute_steps, pickles_as_its_dict
from i6_serialization.values.hidden import all_attributes, hides_attributes
from i6_serialization.values.kind import Steps, built_in_state, kind_of, no_contents
from i6_serialization.values.markers import HOLDS_ANY_VALUE, KEY_IS_NO_INPUT
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.registered import is_registered, registered_state
from i6_serialization.values.sisyphus_state import STATE_HOOKS, has_only_its_dict, members, object_state

MAX_DEPTH = 100_000

# Nothing inside these is part of a value; a frame would lead to every global.
_CLOSED = (type, enum.Enum, types.ModuleType, types.FrameType, types.GeneratorType, types.CodeType)
_END_OF_OBJECT = object()

# How far the search must look into the instances of a class. No enum, whose members are slow to get.
_NOTHING = "not at all"
_ITS_DICT = "at the values of the `__dict__`, unless hooks are among them"
_ARGUMENT = "at the values of the `__dict__`, and no further"
_ATTRIBUTES = "at what `_attributes` finds"
_MORE = "also at what only `contents` finds"


def is_path(obj: Any) -> bool:
    """Tell whether ``obj`` is a `Path` or `Variable`, by the mark that Sisyphus looks for."""
    return getattr(type(obj), "_sis_path", None) is True


def is_job(obj: Any) -> bool:
    """Tell whether ``obj`` is a Sisyphus job."""
    return hasattr(type(obj), "_sis_id") and hasattr(type(obj), "_sis_hash")


def is_exported_method(obj: Any) -> bool:
    """Tell whether ``obj`` is like ``random.choice``: a copy would be bound to a copy, and have no name any more."""
    owner = obj.__self__ if hasattr(type(obj), "__self__") else None
    return not isinstance(owner, type | types.ModuleType | None) and import_path(obj) is not None


def contents(value: Any) -> Steps:
    """Return the values directly inside ``value``, each with its step, such as ``.dropout`` or ``[0]``.

    These are the values that are written or hashed with it. A value without state has no contents.

    >>> contents(types.SimpleNamespace(sizes=[1, 2])), contents([1, 2])
    ([('.sizes', [1, 2])], [('[0]', 1), ('[1]', 2)])
    """
    cls = type(value)
    if cls is dict:
        entries = [(_key_step(key), entry) for key, entry in value.items()]
        return entries + [(".keys()", key) for key in value if type(key) not in ATOMS]
    if cls is list or cls is tuple:
        return [(f"[{index}]", element) for index, element in enumerate(value)]
    if cls is set or cls is frozenset:
        return [("{...}", element) for element in value]
    if isinstance(value, types.FunctionType) or issubclass(cls, type):
        return _needs(value)
    found: Steps = []
    if is_registered(cls):
        with contextlib.suppress(Exception):  # hashing it will say so, and name the place
            found += _steps(registered_state(value))
    if cls in ATOMS or isinstance(value, _CLOSED) or is_exported_method(value):
        return found
    with contextlib.suppress(Exception):  # and so will writing it
        rule = kind_of(cls).contents
        found += rule(value) if rule else _steps(built_in_state(value))
    return found


def _key_step(key: Any) -> str:
    return f"[{key!r}]" if type(key) in ATOMS else "[...]"


def _steps(state: Any) -> Steps:
    if type(state) is not dict:
        return [("", state)]
    return attribute_steps(state) + [(".keys()", key) for key in state if type(key) not in ATOMS]


def _needs(definition: Any) -> Steps:
    """Return the values that are written with a function or class which has to go by its source."""
    if import_path(definition) or is_installed(str(definition.__module__ or "__main__")):
        return []
    from i6_serialization.source.definition import definition_of  # slow to import

    try:
        return [(f" -> {name}", value) for name, value in definition_of(definition).needs.items()]
    except SourceError:  # writing it will say so, and name the place
        return []


def objects_within(root: Any, *, with_keys: bool = True, by_attributes: bool = False) -> Iterator[Any]:
    """Yield, once each, what ``root`` holds at any depth, other than scalars and plain containers.

    Args:
        root: Any value.
        with_keys: Also look into the key of a `HashAs`, which no job reads. Without, this is the search for a job's
            inputs, which also follows what a class that is written by its source refers to.
        by_attributes: Follow only what Sisyphus would. A hash rests on this search, so it must never find more.
    """
    pending, seen, depth = [root], {}, 0
    while pending:
        obj = pending.pop()
        cls: type = type(obj)
        if cls in ATOMS or id(obj) in seen:
            continue
        if obj is _END_OF_OBJECT:
            depth -= 1
            continue
        seen[id(obj)] = obj
        if cls is dict:
            for part in obj.values():  # plain loops are quickest for the small containers of a config
                if type(part) not in ATOMS:
                    pending.append(part)
            for part in obj:
                if type(part) not in ATOMS:
                    pending.append(part)
        elif cls is list or cls is tuple:
            if not ATOMS.issuperset(map(type, obj)):
                pending += obj
        else:
            yield obj
            holding = _holding(cls)
            if holding is _NOTHING:
                continue
            depth += 1
            if depth > MAX_DEPTH:  # a state may be made of new objects without end
                raise LimitError(f"a {cls.__qualname__} is nested more than {MAX_DEPTH:,} levels deep; flatten it.")
            pending.append(_END_OF_OBJECT)
            if not with_keys and hasattr(cls, KEY_IS_NO_INPUT):
                pending.append(obj.value)
                continue
            if holding is _ARGUMENT and not is_registered(cls):
                pending += obj.__dict__.values()
                continue
            if holding is _ITS_DICT and type(obj.__dict__) is dict and STATE_HOOKS.isdisjoint(obj.__dict__):
                pending += obj.__dict__.values()
            else:
                pending += _attributes(obj)  # Sisyphus's own view, so that no input is lost
            if by_attributes:
                continue
            if holding is _MORE or is_registered(cls):
                pending += [value for _, value in contents(obj)]
            may_be_own = holding in (_ITS_DICT, _MORE) or issubclass(cls, enum.Enum)
            if not with_keys and may_be_own:  # reading a class's source is slow
                pending.append(cls)
            elif not with_keys and issubclass(cls, type):
                pending += [value for _, value in _needs(obj)]


@functools.lru_cache(maxsize=1024)
def _holding(cls: type) -> str:
    """Tell how far the search must look into instances of ``cls``."""
    if getattr(cls, "_sis_path", None) is True:
        return _NOTHING
    if hasattr(cls, HOLDS_ANY_VALUE) and has_only_its_dict(cls):
        return _ARGUMENT
    is_machinery = hasattr(cls, "_sis_id") or hasattr(cls, HOLDS_ANY_VALUE)
    if is_machinery or issubclass(cls, (*_CLOSED, types.FunctionType)) or kind_of(cls).contents is no_contents:
        return _ATTRIBUTES
    is_special = issubclass(cls, collections.deque) or hasattr(cls, "__self__") or hasattr(cls, "__array__")
    if is_special or kind_of(cls).state or not pickles_as_its_dict(cls):
        return _MORE
    return _ITS_DICT


def _attributes(obj: Any) -> list[Any]:
    """Return what Sisyphus's search for inputs would look into, also where that search fails."""
    if is_path(obj) or isinstance(obj, _CLOSED) or is_exported_method(obj):
        return []
    if isinstance(obj, types.FunctionType):
        return [value for _, value in _needs(obj)]
    if isinstance(obj, dict):
        with contextlib.suppress(KeyError, TypeError):  # its `__getattr__` takes `__slots__` for a key
            return [dict(obj), members(obj)]
        return [dict(obj), vars(obj)]
    if isinstance(obj, list | tuple | set | frozenset | collections.deque):
        return [list(obj), getattr(obj, "__dict__", None)]
    if is_job(obj):
        return [value for name, value in vars(obj).items() if not name.startswith("_sis_")]
    if hides_attributes(obj):
        return [all_attributes(obj)]
    if hasattr(type(obj), HOLDS_ANY_VALUE):
        return [members(obj)]
    if hasattr(type(obj), "__array__") and hasattr(type(obj), "shape"):  # an array or tensor
        return [getattr(obj, "__dict__", None)]
    try:
        return [object_state(obj), getattr(obj, "__dict__", None) if hasattr(obj, "__python_form__") else None]
    except Exception:  # it has no state, or refuses to be pickled; writing it will say so
        return []
