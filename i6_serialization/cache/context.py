"""One call of a function, as identifiers see it."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any

from i6_serialization.cache.binding import bind
from i6_serialization.source.annotations import lenient_signature


class FuncCallContext:
    """One call of a cached function, from which a `FuncCallIdentifierBase` makes the key.

    A partial or a bound method is taken apart, so that equal calls look alike however they are spelled.

    Args:
        func: The function, or any other callable.
        args: The positional arguments of the call.
        kwargs: The keyword arguments of the call.

    Attributes:
        function: The callable that is left when partials and bound methods are taken apart.
        arguments: The arguments by the names of their parameters, with the defaults filled in.
        qualified_name: A name like ``Scorer.score``. For a callable object, it is the name of the class.

    Examples:
        >>> def scale(x, factor=2, *, offset=0): ...
        >>> FuncCallContext(functools.partial(scale, offset=1), (5,), {}).arguments
        {'x': 5, 'factor': 2, 'offset': 1}
    """

    def __init__(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        while True:
            if type(func) is functools.partial:
                func, args, kwargs = func.func, (*func.args, *args), {**func.keywords, **kwargs}
            elif type(func) in (types.MethodType, BoundCall):
                func, args = func.__func__, (func.__self__, *args)
            else:
                break
        self.function, self.args, self.kwargs = func, args, kwargs
        self.arguments, self.keywords_parameter = bind(func, args, kwargs)
        name = getattr(func, "__qualname__", None) or getattr(func, "__name__", None)
        self.qualified_name = name if isinstance(name, str) else type(func).__qualname__

    @property
    def name(self) -> str:
        """The last part of the qualified name."""
        return self.qualified_name.rpartition(".")[2]

    @property
    def module(self) -> str:
        """The name of the module that defines the function."""
        return getattr(self.function, "__module__", None) or type(self.function).__module__

    @property
    def full_name(self) -> str:
        """The module and the qualified name."""
        return f"{self.module}.{self.qualified_name}"


class BoundCall:
    """A cached method of one object. Unlike Python's bound methods, it passes that object to ``why`` and the like."""

    def __init__(self, func: Any, instance: Any) -> None:
        self.__func__ = func
        self.__self__ = instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__(self.__self__, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("rerun", "why", "accept"):
            return functools.partial(getattr(self.__func__, name), self.__self__)
        if name in ("__name__", "__qualname__", "entries"):
            return getattr(self.__func__, name)
        raise AttributeError(f"a cached method has no attribute {name!r}")

    @property
    def __stands_in_for__(self) -> tuple[Any, ...]:
        return self.__self__, self.__func__

    @property
    def __signature__(self) -> inspect.Signature:
        return lenient_signature(types.MethodType(self.__func__, self.__self__))
