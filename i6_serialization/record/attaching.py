"""Lets an object's record answer for it when it is hashed, searched for paths, written, copied or pickled."""

from __future__ import annotations

import contextlib
import copy
import copyreg
import functools
import types
from collections.abc import Callable
from typing import Any, SupportsIndex

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.steering import steered_sis_hash
from i6_serialization.record.pydantic_models import follow_pydantic
from i6_serialization.record.record import Record
from i6_serialization.record.storage import KEY, make_room, store, stored
from i6_serialization.values.general import pickles_as_its_dict
from i6_serialization.values.hidden import hide_record
from i6_serialization.values.markers import standing_in, stood_in_for

_HASH_HOOKS = {"_sis_hash": "_sis_hash", "__sis_state__": "__sis_state__"}
_TEXT_HOOKS = {"__python_form__": "python_form"}
_COPY_METHODS = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__copy__", "__deepcopy__")
_Recipe = tuple[Callable[..., type], tuple[Any, ...]]


def records_itself(cls: Any) -> bool:
    """Tell whether calling ``cls`` gives an object with a record."""
    return hasattr(cls.__init__, "_records_as") and bool(cls.__recording__.records)


class _FromRecord:
    """A method of the instance's record. Instances and subclasses that have no record have no such attribute."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, obj: Any, owner: type | None = None) -> Any:
        if obj is None and records_itself(owner):
            return self
        if (record := stored(obj)) is None:
            raise AttributeError(f"this {type(obj).__qualname__} was not built by a recording constructor.")
        return getattr(record, self._name)


class _RecordBeside:
    """Shows the content hash the record of an instance without a ``__dict__``. It yields to an entry in one."""

    def __get__(self, obj: Any, owner: type | None = None) -> Any:
        return self if obj is None else stored(obj)


def _hooks(cls: type) -> dict[str, str]:
    """Map hooks to the record's methods. A class that says itself how it is hashed or written keeps its word."""
    sis_hash, form = getattr(cls, "_sis_hash", None), getattr(cls, "__python_form__", None)
    hooks = _HASH_HOOKS if sis_hash is None or sis_hash is steered_sis_hash else {}
    return hooks | _TEXT_HOOKS if form is None else hooks


def attach_to_instance(obj: Any, record: Record) -> None:
    """Give one object a record. Its class must be one that `keeps_its_dict`."""
    cls = type(obj)
    hooks = _hooks(cls)
    # A class's own `_sis_hash` may hash the `__dict__` as it is.
    if "_sis_hash" in hooks and pickles_as_its_dict(cls) and cls not in copyreg.dispatch_table:
        hide_record(obj)
    store(obj, record)
    vars(obj).update({hook: getattr(record, name) for hook, name in hooks.items()})


def attach_to_class(cls: Any) -> None:
    """Prepare a class for instances whose record is put there by `store`."""
    make_room(cls)
    follow_pydantic(cls)
    if not cls.__dictoffset__:
        setattr(cls, KEY, standing_in(_RecordBeside()))
    for hook, name in _hooks(cls).items():
        setattr(cls, hook, standing_in(_FromRecord(name)))
    if not keeps_its_dict(cls) and not hasattr(cls.__reduce_ex__, "_carries_record"):
        cls.__reduce_ex__ = _carrying_record(cls.__reduce_ex__)
    for name in ("__copy__", "__deepcopy__"):
        if hasattr(cls, name) and not hasattr(getattr(cls, name), "_carries_record"):
            setattr(cls, name, _copying_record(getattr(cls, name)))


def keeps_its_dict(cls: type) -> bool:
    """Tell whether instances have a ``__dict__`` that reaches their copies and pickles whole."""
    return bool(cls.__dictoffset__) and all(
        base is object or base.__module__.startswith("torch.nn.") or vars(base).keys().isdisjoint(_COPY_METHODS)
        for base in cls.__mro__
    )


def subclass_standing_in(original: type, recipe: _Recipe) -> Any:
    """Return a subclass that passes for ``original``. ``recipe`` is the call that gives it in another process."""
    namespace = {name: getattr(original, name) for name in ("__module__", "__qualname__", "__doc__")}
    namespace.update(__slots__=(), __made_by__=recipe)
    if not hasattr(original, "_load_from_state_dict"):  # torch assigns to a module's __class__
        namespace["__class__"] = property(lambda obj: original_of(type(obj)))  # dataclasses compare this
    try:
        subclass: Any = types.new_class(original.__name__, (original,), exec_body=lambda body: body.update(namespace))
    except TypeError as error:
        raise ArgumentError(f"{original.__qualname__} cannot hold a record ({error}); build it directly.") from None
    subclass.__reduce_ex__ = _carrying_record(subclass.__reduce_ex__)
    return standing_in(subclass, original)


def original_of(cls: type) -> type:
    """Return the class that ``cls`` stands in for, or else ``cls``."""
    original: type = (stood_in_for(cls) or (cls,))[0]
    return original


def _carrying_record(reduce_ex: Callable[[Any, Any], Any]) -> Callable[[Any, SupportsIndex], Any]:
    def __reduce_ex__(self: Any, protocol: SupportsIndex) -> Any:
        reduced, cls = reduce_ex(self, protocol), type(self)
        original, recipe = original_of(cls), vars(cls).get("__made_by__")
        if isinstance(reduced, str) or reduced[0] is _rebuild or (recipe is None and stored(self) is None):
            return reduced
        create, args, *rest = reduced
        if rest and isinstance(rest[0], dict) and KEY in rest[0]:  # a user's __setstate__ need not know of it
            rest[0] = {name: value for name, value in rest[0].items() if name != KEY}
        # A stand-in's name leads to the original, so pickle cannot refer to it.
        call = tuple(original if part is cls else part for part in (create, *args))
        return (_rebuild, (stored(self), original, recipe, call), *rest)

    vars(__reduce_ex__)["_carries_record"] = True
    return standing_in(__reduce_ex__, None if reduce_ex is object.__reduce_ex__ else reduce_ex)


def _copying_record(own_copy: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(own_copy)
    def copy_with_record(self: Any, *memo: Any) -> Any:
        twin, cls = own_copy(self, *memo), type(self)
        if type(twin) is original_of(cls) is not cls:  # it was built from `self.__class__`
            with contextlib.suppress(TypeError):  # a type written in C
                twin.__class__ = cls
        if twin is not self and type(twin) is cls:
            store(twin, copy.deepcopy(stored(self), *memo) if memo else stored(self))
        return twin

    vars(copy_with_record)["_carries_record"] = True
    return copy_with_record


def _rebuild(record: Record | None, original: type, recipe: _Recipe | None, call: tuple[Any, ...]) -> Any:
    cls = original if recipe is None else recipe[0](*recipe[1])
    create, *args = (cls if part is original else part for part in call)
    obj = create(*args)
    if record is not None and type(obj) is cls:
        store(obj, record)
    return obj
