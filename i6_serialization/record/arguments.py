"""A constructor call's arguments by name, and the way back to a call."""

from __future__ import annotations

import abc
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Any

from i6_serialization.errors import ArgumentError
from i6_serialization.source.annotations import lenient_signature
from i6_serialization.values.markers import unwrapped

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_ANY_CALL = inspect.Signature(
    [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)],
)


class Translatable(abc.ABC):
    """Base class for an argument that stands for another value, such as a corpus's name for its loaded data.

    A recording class's constructor receives the result of ``_translate()``, which a subclass defines. The record
    holds the argument as it was given, so that is what is hashed and written.
    """

    @abc.abstractmethod
    def _translate(self) -> Any:
        """Return the value for the constructor."""


def translated(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return a call's arguments as the constructor receives them."""
    return tuple(map(_translated, args)), {name: _translated(value) for name, value in kwargs.items()}


def _translated(value: Any) -> Any:
    value = unwrapped(value)
    return value._translate() if isinstance(value, Translatable) else value


def first_init(classes: Iterable[type]) -> Any:
    """Return the first ``__init__`` that these classes were written with, other than that of ``object``."""
    inits = (vars(cls).get("__init__") for cls in classes if cls is not object)
    return next((init for init in inits if init is not None and not hasattr(init, "_only_records")), None)


def constructor_signature(cls: Any) -> inspect.Signature:
    """Return what a call of ``cls`` takes."""
    if init := first_init(cls.__mro__):
        return _signature_without_first(init)
    return inspect.Signature() if cls.__new__ is object.__new__ else _signature_without_first(cls.__new__)


@functools.lru_cache(maxsize=1024)
def _signature_without_first(function: Callable[..., Any]) -> inspect.Signature:
    try:
        signature = lenient_signature(function)
    except ValueError:  # written in C
        return _ANY_CALL
    parameters = list(signature.parameters.values())
    if parameters[0].kind is Parameter.VAR_POSITIONAL:  # it takes the instance too
        return signature
    return signature.replace(parameters=parameters[1:])


def by_name(cls: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that a call gives, by name. ``*args`` is one tuple, and ``**kwargs`` is spread.

    >>> class Stack:
    ...     def __init__(self, first, /, *rest, dim=8, **more): ...
    >>> by_name(Stack, (1, 2, 3), {"bias": True, "rest": 4})
    {'first': 1, 'rest': (2, 3), 'bias': True, '**rest': 4}
    """
    signature = constructor_signature(cls)
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{cls.__qualname__}{signature}: {error}") from None
    named = {}
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is not Parameter.VAR_KEYWORD:
            named[name] = value
            continue
        for keyword, entry in value.items():
            clashes = keyword in signature.parameters and signature.parameters[keyword].kind in _BY_POSITION
            named[f"**{keyword}" if clashes or keyword.startswith("**") else keyword] = entry
    return named


def as_call(cls: type, named: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Undo `by_name`. Whatever can be a keyword is one."""
    parameters = list(constructor_signature(cls).parameters.values())
    last = max((i for i, p in enumerate(parameters) if p.kind in _BY_POSITION and p.name in named), default=-1)
    left, args = dict(named), []
    for parameter in parameters[: last + 1]:
        value = left.pop(parameter.name, parameter.default)
        if value is Parameter.empty:
            raise ArgumentError(f"{cls.__qualname__} needs the argument {parameter.name!r}.")
        if parameter.kind is not Parameter.VAR_POSITIONAL:
            args.append(value)
        elif isinstance(value, (list, tuple)):
            args += value
        else:
            raise ArgumentError(f"{cls.__qualname__} takes *{parameter.name}, so that argument must be a list.")
    return tuple(args), {name.removeprefix("**"): value for name, value in left.items()}


def defaults_beside(cls: type, named: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults that a call with these arguments relies on, also those of bases behind ``**kwargs``."""
    defaults: dict[str, Any] = {}
    seen = set(named)
    for base in cls.__mro__:
        parameters = constructor_signature(base).parameters.values()
        for parameter in parameters:
            if parameter.name not in seen and parameter.default is not Parameter.empty:
                defaults[parameter.name] = parameter.default
        seen.update(parameter.name for parameter in parameters if parameter.kind not in _VARIADIC)
        if all(parameter.kind is not Parameter.VAR_KEYWORD for parameter in parameters):
            break
    return defaults
