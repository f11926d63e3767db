"""What Sisyphus jobs expect of a config that they hold.

Jobs are written for upstream's class: they read options as plain values, also after writing, and they copy the options
apart from the prolog and epilog. A recipe must keep the wrappers and its own objects, or its hashes would move, so the
config serves a job differently from any other caller.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from i6_serialization.delayed.binding import HAS_SISYPHUS, DelayedBase
from i6_serialization.delayed.resolve import get_for_writing, with_leaves_replaced
from i6_serialization.delayed.steering import HashAs, Unhashed
from i6_serialization.errors import SerializationError
from i6_serialization.hashing.encode import sis_hash_helper
from i6_serialization.values.plain import ATOMS
from i6_serialization.values.sisyphus_state import members


def is_called_by_job(config: Any, *, or_its_class: bool = False) -> bool:
    """Tell whether the code that called a method of ``config`` is a method of a job, or else of a job's class."""
    if not HAS_SISYPHUS:
        return False
    frame: Any = sys._getframe(2)
    while frame and _first_argument(frame) is config:  # a subclass that hands the call on
        frame = frame.f_back
    owner = _first_argument(frame) if frame else None
    job = sys.modules["sisyphus"].Job
    if or_its_class and isinstance(owner, type):
        return issubclass(owner, job)
    return isinstance(owner, job)


def _first_argument(frame: Any) -> Any:
    code = frame.f_code
    is_method = code.co_argcount and code.co_varnames[0] in ("self", "cls")
    return frame.f_locals.get(code.co_varnames[0]) if is_method else None


def as_written(options: Any) -> Any:
    """Return a copy of the options with the values that the file has, as far as they can be known without it."""

    def plain(value: Any) -> Any:
        if isinstance(value, Unhashed | HashAs):
            return as_written(value.value)
        is_code = hasattr(value, "use_for_hash") or hasattr(value, "_steers_the_hash")
        return value if is_code else get_for_writing(value)

    return with_leaves_replaced(options, plain)


class Options:
    """The attribute ``config`` or ``post_config``. It only watches assignments; reading goes to the instance."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, config: Any, options: Any) -> None:
        own = vars(config).get(self._name)
        if own and type(options) is type(own) is dict and is_called_by_job(config, or_its_class=True):
            _keep_own_objects(options, own)
        vars(config)[self._name] = options


def _keep_own_objects(copied: Any, own: Any) -> None:
    """Put the objects of the options ``own`` back into the dict ``copied``, where that has equal copies of them.

    An object is then still the one that the epilog holds, and has lost nothing to a plain ``deepcopy``.
    """
    pending, seen = [(copied, own)], set()
    while pending:
        copy, original = pending.pop()
        if id(copy) in seen:
            continue
        seen.add(id(copy))
        if ATOMS.issuperset(map(type, copy.values() if type(copy) is dict else copy)):
            continue
        for key in _common_keys(copy, original):
            twin, value = copy[key], original[key]
            if type(twin) in ATOMS or twin is value or type(twin) is not type(value):
                continue
            if type(twin) in (dict, list):
                pending.append((twin, value))
            elif _holds_an_object(value) and _are_equal(twin, value):
                copy[key] = value


def _common_keys(one: Any, other: Any) -> Iterable[Any]:
    """Return the keys that two dicts share, or the positions that two lists share."""
    if type(one) is dict:
        return [key for key in one if key in other]
    return range(min(len(one), len(other)))


def _holds_an_object(value: Any) -> bool:
    if type(value) is tuple:
        return not ATOMS.issuperset(map(type, value))
    return not isinstance(value, DelayedBase) or hasattr(value, "_holds_any_value")


def _are_equal(one: Any, other: Any) -> bool:
    from i6_serialization.hashing.content import key_hash  # slow to import, and most configs hold no object
    from i6_serialization.values.contents import objects_within

    def whole(value: Any) -> list[Any]:
        # An object that steers its own hash may differ in what that leaves out.
        return [value, *(members(obj) for obj in objects_within(value) if hasattr(type(obj), "_sis_hash"))]

    try:
        return key_hash(whole(one)) == key_hash(whole(other)) and sis_hash_helper([one]) == sis_hash_helper([other])
    except SerializationError:
        return False
