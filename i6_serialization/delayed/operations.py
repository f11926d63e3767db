"""Delayed operations for use without Sisyphus.

Most have no ``_sis_hash``, so their class names and their exact sets of instance attributes are the hash.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from i6_serialization.errors import ArgumentError
from i6_serialization.hashing.hashed_as import HashedAs


def _get(value: Any) -> Any:
    return value.get() if isinstance(value, _bases) else value


def _operator(class_name: str, *, reflected: bool = False) -> Callable[[Any, Any], DelayedBase]:
    def delay(self: Any, other: Any) -> DelayedBase:
        operation: type[DelayedBase] = globals()[class_name]  # defined below the class that needs it
        return operation(other, self) if reflected else operation(self, other)

    return delay


class DelayedBase:
    """A value that `get` works out later. Operators on it give further delayed values.

    >>> (Delayed(20) * 2 + 2).get()
    42
    """

    __iter__ = None  # or Python would iterate for ever through __getitem__

    def __init__(self, a: Any, b: Any = None) -> None:
        self.a = a
        self.b = b

    def get(self) -> Any:
        """Return the value."""
        raise NotImplementedError(f"{type(self).__qualname__} must define get()")

    def is_set(self) -> bool:
        """Tell whether everything that the value needs is there."""
        return _is_set(self)

    __add__, __radd__ = _operator("DelayedAdd"), _operator("DelayedAdd", reflected=True)
    __sub__, __rsub__ = _operator("DelayedSub"), _operator("DelayedSub", reflected=True)
    __mul__, __rmul__ = _operator("DelayedMul"), _operator("DelayedMul", reflected=True)
    __truediv__, __rtruediv__ = _operator("DelayedTrueDiv"), _operator("DelayedTrueDiv", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("DelayedFloorDiv"), _operator("DelayedFloorDiv", reflected=True)
    __mod__ = _operator("DelayedMod")
    __rpow__ = _operator("DelayedPow", reflected=True)
    __getitem__ = _operator("DelayedGetItem")

    def __pow__(self, other: Any, modulo: Any = None) -> DelayedBase:
        power = DelayedPow(self, other)
        return power if modulo is None else power % modulo

    def __round__(self, n: Any = None) -> DelayedBase:
        return DelayedRound(self, n)

    def __call__(self, *args: Any, **kwargs: Any) -> DelayedBase:
        return DelayedFunctionV2(self, args, kwargs)

    def format(self, *args: Any, **kwargs: Any) -> DelayedBase:
        """Delay ``self.format(...)``."""
        return DelayedFormat(self, *args, **kwargs)

    def rformat(self, fstring: Any, *args: Any, **kwargs: Any) -> DelayedBase:
        """Delay ``fstring.format(self, ...)``."""
        return DelayedFormat(fstring, self, *args, **kwargs)

    def replace(self, *args: Any, **kwargs: Any) -> DelayedBase:
        """Delay ``self.replace(...)``."""
        return DelayedReplace(self, *args, **kwargs)

    def function(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> DelayedBase:
        """Delay ``func(self, ...)``."""
        return DelayedFunction(self, func, *args, **kwargs)

    def fallback(self, fallback: Any) -> DelayedBase:
        """Stand for ``fallback`` as long as this value is not set."""
        return DelayedFallback(self, fallback)

    # Recipes hash such strings, so both are the value's text, as in Sisyphus.
    def __str__(self) -> str:
        return str(self.get())

    __repr__ = __str__


_bases: tuple[type[DelayedBase], ...] = (DelayedBase,)


def rebased(class_name: str, base: Any, module: str) -> type:
    """Return an operation that Sisyphus lacks as a subclass of its ``base``. Pickles will look in ``module``."""
    global _bases
    _bases = (DelayedBase, base)
    operation = globals()[class_name]
    own_classes = operation.__mro__[: operation.__mro__.index(DelayedBase)]
    members = {name: member for cls in reversed(own_classes) for name, member in vars(cls).items()}
    return type(class_name, (base,), {**members, "__module__": module, "is_set": _is_set})


def _is_set(operation: Any) -> bool:
    return all(operand.is_set() for operand in _operands(operation) if isinstance(operand, _bases))


def _operands(operation: Any) -> Iterable[Any]:
    for attribute in vars(operation).values():
        if type(attribute) in (list, tuple, dict):
            yield from attribute.values() if isinstance(attribute, dict) else attribute
        else:
            yield attribute


class _Binary(DelayedBase):
    _apply: ClassVar[Callable[..., Any]]

    def get(self) -> Any:
        return type(self)._apply(_get(self.a), _get(self.b))


class DelayedAdd(_Binary):
    """``a + b``"""

    _apply = operator.add


class DelayedSub(_Binary):
    """``a - b``"""

    _apply = operator.sub


class DelayedMul(_Binary):
    """``a * b``"""

    _apply = operator.mul


class DelayedTrueDiv(_Binary):
    """``a / b``"""

    _apply = operator.truediv


class DelayedFloorDiv(_Binary):
    """``a // b``"""

    _apply = operator.floordiv


class DelayedMod(_Binary):
    """``a % b``"""

    _apply = operator.mod


class DelayedPow(_Binary):
    """``a ** b``"""

    _apply = operator.pow


class DelayedRound(_Binary):
    """``round(a, b)``"""

    _apply = round


class DelayedGetItem(_Binary):
    """``a[b]``"""

    _apply = operator.getitem


class DelayedFallback(DelayedBase):
    """``a`` once it is set, and ``b`` until then."""

    def get(self) -> Any:
        return _get(self.a if self.a.is_set() else self.b)


class Delayed(HashedAs, DelayedBase):
    """Makes any value a delayed one, and hashes as that value."""

    _wraps_a_value = True

    def __init__(self, a: Any) -> None:
        DelayedBase.__init__(self, a)

    def get(self) -> Any:
        return _get(self.a)

    def _hashed_value(self) -> Any:
        return self.a


class DelayedFunctionBase(DelayedBase):
    """Base of delayed calls whose subject, ``string``, may be delayed itself."""

    def __init__(self, string: Any, *args: Any, **kwargs: Any) -> None:
        self.string = string
        self.args = args
        self.kwargs = kwargs


class DelayedFormat(DelayedFunctionBase):
    """``string.format(*args, **kwargs)``"""

    def get(self) -> Any:
        return _get(self.string).format(*map(_get, self.args), **self.kwargs)


class DelayedReplace(DelayedFunctionBase):
    """``string.replace(*args, **kwargs)``"""

    def get(self) -> Any:
        return _get(self.string).replace(*self.args, **self.kwargs)


class DelayedFunction(DelayedFunctionBase):
    """``func(string, *args, **kwargs)``, where only ``string`` is resolved."""

    def __init__(self, string: Any, func: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if getattr(func, "__name__", None) == "<lambda>":
            raise ArgumentError("DelayedFunction cannot hash a lambda; define the function with `def` in a module.")
        super().__init__(string, *args, **kwargs)
        self.func = func

    def get(self) -> Any:
        return self.func(_get(self.string), *self.args, **self.kwargs)


class DelayedFunctionV2(DelayedBase):
    """``func(*args, **kwargs)``, where everything is resolved."""

    def __init__(self, func: Any, args: Any, kwargs: Any) -> None:
        self.func = func
        self.args = args
        self.kwargs = kwargs

    def get(self) -> Any:
        named = _get(self.kwargs)
        return _get(self.func)(*map(_get, _get(self.args)), **{name: _get(named[name]) for name in named})


class DelayedSlice(DelayedBase):
    """``iterable[index_start:index_end:step]``"""

    def __init__(self, iterable: Any, index_start: Any = 0, index_end: Any = -1, step: Any = 1) -> None:
        self.iterable = iterable
        self.index_start = index_start
        self.index_end = index_end
        self.step = step

    def get(self) -> Any:
        return _get(self.iterable)[slice(*map(_get, (self.index_start, self.index_end, self.step)))]


class DelayedJoin(DelayedBase):
    """``separator.join(iterable)``"""

    def __init__(self, iterable: Iterable[Any], separator: str) -> None:
        self.iterable = iterable
        self.separator = separator

    def get(self) -> Any:
        return self.separator.join(map(_get, self.iterable))
