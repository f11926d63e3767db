"""Attributes that an object has, but that ``vars(obj)`` does not list, so that ``Cls(**vars(obj))`` keeps working.

Sisyphus finds hooks such as ``_sis_hash`` only as attributes, and `serialize` must not change the object's class.
Python looks attributes up past any method of a dict subclass, so the object's ``__dict__`` can hold more than it shows.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from typing import Any

from i6_serialization.values.markers import RECORD

_COPIER = "__reduce_ex__"
_HIDDEN = frozenset({RECORD, "_sis_hash", "__sis_state__", "__python_form__", _COPIER})


class Attributes(dict[str, Any]):
    """A ``__dict__`` that answers for the record and its hooks if asked by name, and otherwise leaves them out."""

    __slots__ = ()

    def copy(self) -> dict[str, Any]:
        return {name: value for name, value in super().items() if name not in _HIDDEN}

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __reversed__(self) -> Iterator[str]:
        return reversed(self.copy())

    def __len__(self) -> int:
        return len(self.copy())

    def __eq__(self, other: object) -> bool:
        return self.copy() == (other.copy() if isinstance(other, Attributes) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)

    def keys(self) -> Any:
        return self.copy().keys()

    def values(self) -> Any:
        return self.copy().values()

    def items(self) -> Any:
        return self.copy().items()


class _Copier:
    """The object's own ``__reduce_ex__``: Python's would copy only the attributes that are listed."""

    def __init__(self, obj: Any) -> None:
        self._obj = weakref.ref(obj)  # or the object would lie on a cycle, and be freed late

    def __call__(self, protocol: int) -> tuple[Any, ...]:
        obj = self._obj()
        return new_hiding, (type(obj),), all_attributes(obj)


def hide_record(obj: Any) -> None:
    """Keep a record that ``obj`` gets, and its hooks, out of ``vars(obj)``. Its class must be plainly pickled.

    Where that is not safe, they stay visible. No hash depends on which it is.
    """
    cls: Any = type(obj)
    if cls.__new__ is object.__new__ and cls.__weakrefoffset__ and not _shares_its_dict(obj):
        object.__setattr__(obj, "__dict__", Attributes(vars(obj), **{_COPIER: _Copier(obj)}))


class _Loner:
    """Its instances are the only holders of their ``__dict__``."""


def _shares_its_dict(obj: Any) -> bool:
    """Tell whether others hold the ``__dict__`` too, as after ``self.__dict__ = options``; they would lose touch.

    Which references are counted differs between Python versions, so the count is compared with a known case.
    """
    loner = _Loner()
    return sys.getrefcount(vars(obj)) > sys.getrefcount(vars(loner))


def new_hiding(cls: type) -> Any:
    """Return an empty object for a copy or pickle to fill. Stored pickles name this function."""
    obj: Any = object.__new__(cls)
    hide_record(obj)
    return obj


def all_attributes(obj: Any) -> dict[str, Any]:
    """Return the ``__dict__`` of ``obj``, with what that hides."""
    attributes: dict[str, Any] = obj.__dict__
    if type(attributes) is not Attributes:
        return attributes
    return {name: value for name, value in dict.items(attributes) if name != _COPIER}


def hides_attributes(obj: Any) -> bool:
    """Tell whether `hide_record` has taken effect on ``obj``."""
    return type(obj).__dictoffset__ != 0 and type(getattr(obj, "__dict__", None)) is Attributes
