"""Reads a pickle without importing or running anything: each class and function in it becomes an inert stand-in."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
from typing import Any, ClassVar

# These differ from one process to the next, and shape no result.
_NOTES_ON_THE_PROCESS = ("_search_path", "_black_path")
_CLASS_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")
_STATE_SETTERS = ("_function_setstate", "_class_setstate")
_OBJECT_MAKERS = ("object.__new__", "tuple.__new__", "__newobj__", "_reconstructor")
_PACKED = "__packed__"


class StandIn:
    """What a pickle says of one object. Its class stands for the class or function that would have made the object.

    >>> import fractions
    >>> half = read_pickle(pickle.dumps(fractions.Fraction(1, 2)))
    >>> type(half).module, type(half).name, isinstance(half, fractions.Fraction)
    ('fractions', 'Fraction', False)
    """

    module: ClassVar[str] = ""
    name: ClassVar[str] = ""
    members: ClassVar[dict[str, Any] | None] = None  # of a class that was pickled by value

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    state: Any
    elements: list[Any]
    entries: dict[Any, Any]

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        if cls.name in _HELPERS and (made := _as_helper_would(cls, arguments)) is not None:
            return made
        self = object.__new__(cls)
        self.__dict__ = {"arguments": arguments, "keywords": keywords, "state": None, "elements": [], "entries": {}}
        return self

    def __call__(self, /, *arguments: Any) -> Any:
        return named("", "call")(self, *arguments)

    def __setstate__(self, state: Any) -> None:
        if type(state) is dict:
            for name in _NOTES_ON_THE_PROCESS:
                state.pop(name, None)
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def append(self, element: Any) -> None:
        """Take an element of a pickled list's subclass."""
        self.elements.append(element)

    add = append

    def __eq__(self, other: object) -> bool:
        """Tell quickly that nothing differs. Objects that are unequal here may still mean the same."""
        if type(self) is not type(other):
            return isinstance(other, StandIn) and _are_counterparts(self, other)
        if type(self.state) is dict and "_sis_id_cache" in self.state:  # a job, which holds all jobs before it
            return self.arguments == other.arguments
        return self.__dict__ == other.__dict__

    __hash__ = object.__hash__  # it is put into sets before it has its state


def _are_counterparts(one: StandIn, other: StandIn) -> bool:
    """Tell whether one is upstream's serializer object, and the other is ours with the same attributes."""
    packages = {each.module.partition(".")[0] for each in (one, other)}
    if "i6_serialization" not in packages or packages.isdisjoint(("i6_core", "i6_experiments")):
        return False
    if one.name.removeprefix("Torch") != other.name.removeprefix("Torch"):
        return False
    if type(one.state) is not dict or type(other.state) is not dict:
        return False
    first, second = (
        {key: value for key, value in each.state.items() if value or key[0] != "_"} for each in (one, other)
    )
    return first == second


_HELPERS = frozenset({"getattr", *_CLASS_MAKERS, *_STATE_SETTERS, *_OBJECT_MAKERS})


def _as_helper_would(helper: type[StandIn], arguments: tuple[Any, ...]) -> Any:
    """Follow the helpers of pickle and cloudpickle that give a class, or that fill in an object."""
    padded: tuple[Any, ...] = (*arguments, None, None)
    first, second = padded[:2]
    if helper.name == "getattr" and is_definition(first) and type(second) is str:
        return named(first.module, f"{first.name}.{second}")
    if helper.name in _OBJECT_MAKERS and is_definition(first):
        return first(*arguments[1:])
    if helper.name in _CLASS_MAKERS and type(second) is str:
        return type("StandIn", (StandIn,), {"name": second, "members": {}})
    if helper.name in _STATE_SETTERS and isinstance(first, StandIn):
        first.state = second
    elif helper.name in _STATE_SETTERS and is_definition(first) and first.members is not None:
        first.members = dict(second[0])
        first.module = str(first.members.get("__module__", ""))
        first.name = str(first.members.get("__qualname__", first.name))
    return None


@functools.cache
def named(module: str, name: str) -> type[StandIn]:
    """Return the stand-in for the class or function of this name."""
    return type("StandIn", (StandIn,), {"module": module, "name": name})


def is_definition(value: Any) -> bool:
    """Tell whether ``value`` stands for a class or function, rather than for an object."""
    return isinstance(value, type) and issubclass(value, StandIn)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[StandIn]:
        return named(module, name)


def read_pickle(data: bytes) -> Any:
    """Return the plain containers and the stand-ins that ``data`` describes."""
    return _Unpickler(io.BytesIO(data)).load()


def attributes_of(value: StandIn) -> dict[Any, Any] | None:
    """Return an object's attributes, or ``None`` if its state is not made of attributes."""
    state = value.state
    if type(state) is dict and _PACKED in state:
        state = value.state = _unpacked(value, *state[_PACKED])
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict and type(state[0] or {}) is dict:
        return {**(state[0] or {}), **state[1]}  # with slots
    return state if type(state) is dict else None


def _unpacked(argument: StandIn, packed: bytes, outside: list[Any]) -> Any:
    """Read the inner pickle of a `JobArgument` that holds functions or classes by value."""

    class Unpacker(_Unpickler):
        def persistent_load(self, position: int) -> Any:
            return argument if position < 0 else outside[position]

    with contextlib.suppress(Exception):  # a later release may pack in another way
        return Unpacker(io.BytesIO(packed)).load()
    return {"packed": packed}
