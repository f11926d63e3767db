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
    """Base class of values that are worked out later, such as a number that an earlier job has yet to compute.

    A config can hold such a value, and be hashed, before the result exists: the hash has the operation and its
    operands, never the result. `get` is called when the config is written. Arithmetic, indexing and calls on a delayed
    value give further delayed values.

    If the workflow manager Sisyphus is installed, the names of the delayed classes, `Path` and `Variable` stand for its
    own classes, which hash alike.

    Args:
        a: The first operand.
        b: The second operand, if the operation has one.

    Examples:
        >>> (Delayed(20) * 2 + 2).get()
        42
    """

    __iter__ = None  # or Python would iterate for ever through __getitem__

    def __init__(self, a: Any, b: Any = None) -> None:
        self.a = a
        self.b = b

    def get(self) -> Any:
        """Work out the value and return it."""
        raise NotImplementedError(f"{type(self).__qualname__} must define get()")

    def is_set(self) -> bool:
        """Tell whether all files and variables that the value needs are there."""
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
        """Return a delayed value for ``self.format(*args, **kwargs)``.

        Args:
            *args: The values for the positional fields. They may be delayed.
            **kwargs: The values for the named fields.
        """
        return DelayedFormat(self, *args, **kwargs)

    def rformat(self, fstring: Any, *args: Any, **kwargs: Any) -> DelayedBase:
        """Return a delayed value for ``fstring.format(self, *args, **kwargs)``.

        Args:
            fstring: The format string, whose first field takes this value.
            *args: The values for the further positional fields. They may be delayed.
            **kwargs: The values for the named fields.
        """
        return DelayedFormat(fstring, self, *args, **kwargs)

    def replace(self, *args: Any, **kwargs: Any) -> DelayedBase:
        """Return a delayed value for ``self.replace(*args, **kwargs)``.

        Args:
            *args: The old and the new text, as for ``str.replace``. They must not be delayed.
            **kwargs: Passed on to ``replace``.
        """
        return DelayedReplace(self, *args, **kwargs)

    def function(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> DelayedBase:
        """Return a delayed value for ``func(self, *args, **kwargs)``.

        Args:
            func: A function that is defined with ``def``. Its module and name enter the hash, and its code does not.
            *args: Further positional arguments, which are passed as they are.
            **kwargs: Keyword arguments, which are passed as they are.
        """
        return DelayedFunction(self, func, *args, **kwargs)

    def fallback(self, fallback: Any) -> DelayedBase:
        """Return a delayed value that gives this value once it is set, and another one until then.

        Args:
            fallback: The value until then. It enters the hash too.
        """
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
    """The delayed result of ``a + b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The left operand.
        b: The right operand.
    """

    _apply = operator.add


class DelayedSub(_Binary):
    """The delayed result of ``a - b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The left operand.
        b: The right operand.
    """

    _apply = operator.sub


class DelayedMul(_Binary):
    """The delayed result of ``a * b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The left operand.
        b: The right operand.
    """

    _apply = operator.mul


class DelayedTrueDiv(_Binary):
    """The delayed result of ``a / b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The dividend.
        b: The divisor.
    """

    _apply = operator.truediv


class DelayedFloorDiv(_Binary):
    """The delayed result of ``a // b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The dividend.
        b: The divisor.
    """

    _apply = operator.floordiv


class DelayedMod(_Binary):
    """The delayed result of ``a % b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The dividend, or a format string.
        b: The divisor, or the values to format.
    """

    _apply = operator.mod


class DelayedPow(_Binary):
    """The delayed result of ``a ** b``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The base.
        b: The exponent.
    """

    _apply = operator.pow


class DelayedRound(_Binary):
    """The delayed result of ``round(a, b)``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The number.
        b: How many decimal places to keep. ``None`` gives an integer.
    """

    _apply = round


class DelayedGetItem(_Binary):
    """The delayed result of ``a[b]``. Both operands may be delayed, and both enter the hash.

    Args:
        a: The list, dict or other container.
        b: The index or key.
    """

    _apply = operator.getitem


class DelayedFallback(DelayedBase):
    """A delayed value that gives ``a`` once that is set, and ``b`` until then. Both always enter the hash.

    Args:
        a: A delayed value, such as a `Variable`.
        b: The value until then, which may be delayed too.
    """

    def get(self) -> Any:
        return _get(self.a if self.a.is_set() else self.b)


class Delayed(HashedAs, DelayedBase):
    """Make a delayed value of a plain one, so that operations on it are delayed too. It hashes as the plain value.

    Args:
        a: The value.
    """

    _wraps_a_value = True

    def __init__(self, a: Any) -> None:
        DelayedBase.__init__(self, a)

    def get(self) -> Any:
        return _get(self.a)

    def _hashed_value(self) -> Any:
        return self.a


class DelayedFunctionBase(DelayedBase):
    """Base class of delayed calls on one value. The name of the class and all arguments enter the hash.

    Args:
        string: The value that the call works on. It may be delayed, and need not be a string.
        *args: The further positional arguments of the call.
        **kwargs: The keyword arguments of the call.
    """

    def __init__(self, string: Any, *args: Any, **kwargs: Any) -> None:
        self.string = string
        self.args = args
        self.kwargs = kwargs


class DelayedFormat(DelayedFunctionBase):
    """The delayed result of ``string.format(*args, **kwargs)``. All arguments enter the hash.

    Args:
        string: The format string, which may be delayed.
        *args: The values for the positional fields. They may be delayed.
        **kwargs: The values for the named fields.

    Examples:
        >>> DelayedFormat("epoch.{:03}.pt", Delayed(40) * 2).get()
        'epoch.080.pt'
    """

    def get(self) -> Any:
        return _get(self.string).format(*map(_get, self.args), **self.kwargs)


class DelayedReplace(DelayedFunctionBase):
    """The delayed result of ``string.replace(*args, **kwargs)``. All arguments enter the hash.

    Args:
        string: The text, which may be delayed.
        *args: The old and the new text, as for ``str.replace``. They must not be delayed.
        **kwargs: Passed on to ``replace``.
    """

    def get(self) -> Any:
        return _get(self.string).replace(*self.args, **self.kwargs)


class DelayedFunction(DelayedFunctionBase):
    """The delayed result of ``func(string, *args, **kwargs)``. All arguments enter the hash.

    Args:
        string: The first argument, of any type. If it is delayed, the function gets its result.
        func: A function that is defined with ``def``. Its module and name enter the hash, and its code does not.
        *args: Further positional arguments, which are passed as they are, even if they are delayed.
        **kwargs: Keyword arguments, which are passed as they are.
    """

    def __init__(self, string: Any, func: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if getattr(func, "__name__", None) == "<lambda>":
            raise ArgumentError("DelayedFunction cannot hash a lambda; define the function with `def` in a module.")
        super().__init__(string, *args, **kwargs)
        self.func = func

    def get(self) -> Any:
        return self.func(_get(self.string), *self.args, **self.kwargs)


class DelayedFunctionV2(DelayedBase):
    """The delayed result of ``func(*args, **kwargs)``, where the function and each argument may be delayed.

    Calling a delayed value gives such an object. The function and all arguments enter the hash.

    Args:
        func: The function. Its module and name enter the hash, and its code does not.
        args: A list or tuple of the positional arguments.
        kwargs: A dict of the keyword arguments.
    """

    def __init__(self, func: Any, args: Any, kwargs: Any) -> None:
        self.func = func
        self.args = args
        self.kwargs = kwargs

    def get(self) -> Any:
        named = _get(self.kwargs)
        return _get(self.func)(*map(_get, _get(self.args)), **{name: _get(named[name]) for name in named})


class DelayedSlice(DelayedBase):
    """The delayed result of ``iterable[index_start:index_end:step]``. All four may be delayed, and enter the hash.

    Args:
        iterable: The list, string or other sequence.
        index_start: The first index.
        index_end: The index before which the slice ends. The default leaves out the last item, and ``None`` keeps it.
        step: The distance between the indices.
    """

    def __init__(self, iterable: Any, index_start: Any = 0, index_end: Any = -1, step: Any = 1) -> None:
        self.iterable = iterable
        self.index_start = index_start
        self.index_end = index_end
        self.step = step

    def get(self) -> Any:
        return _get(self.iterable)[slice(*map(_get, (self.index_start, self.index_end, self.step)))]


class DelayedJoin(DelayedBase):
    """The delayed result of ``separator.join(iterable)``. Both arguments enter the hash.

    Args:
        iterable: A list of strings, or of delayed values that give strings, such as `Path` objects.
        separator: The text between them.
    """

    def __init__(self, iterable: Iterable[Any], separator: str) -> None:
        self.iterable = iterable
        self.separator = separator

    def get(self) -> Any:
        return self.separator.join(map(_get, self.iterable))
