"""A cached function that does not replace the original, as in ``cached = checkpoint(scores.square)``."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable
from typing import Any

from i6_serialization.source.homes import look_up


def keeps_its_name(func: Any) -> bool:
    """Tell whether ``func`` can be pickled by itself, so that it is not just being defined under the decorator."""
    if inspect.ismethod(func) or not hasattr(func, "__qualname__"):
        return True
    return look_up(getattr(func, "__module__", ""), func.__qualname__) is func


class CachedFunction:
    """A proxy of the function ``cached``, which pickle would refuse because its name leads to the original.

    To everything but pickle it is that function, so it is hashed and written as any cached function is.
    """

    __qualname__ = "function"  # Sisyphus's hash begins with the name of the type
    __slots__ = ("__dict__", "__weakref__", "cached")
    _wraps_a_value = True

    def __init__(self, cached: Callable[..., Any]) -> None:
        self.cached = cached
        vars(self).update(vars(cached), __doc__=cached.__doc__, __module__=cached.__module__)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.FunctionType

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cached, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # Not through `cached`, whose frame would be taken for the user's in warnings.
        return self._checkpoint[0]._call(self.__wrapped__, args, kwargs, force=False)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return repr(self.cached)

    def __copy__(self) -> CachedFunction:
        return self

    def __deepcopy__(self, memo: Any) -> CachedFunction:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        if look_up(self.__module__, self.cached.__qualname__) is self:  # after `f = checkpoint(f)`
            return str(self.cached.__qualname__)
        return self._checkpoint[0], (self.__wrapped__,)

    def _hashed_value(self) -> Any:
        return self.cached

    def _sis_hash(self) -> bytes:
        from i6_serialization.hashing.encode import sis_hash_helper

        return sis_hash_helper(self.cached)
