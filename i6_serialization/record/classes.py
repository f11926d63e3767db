"""The decorators that make a class record its constructor calls, and `serialize` for classes that do not."""

from __future__ import annotations

import functools
import inspect
import sys
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from i6_serialization.errors import ArgumentError
from i6_serialization.record import attaching
from i6_serialization.record.arguments import by_name, constructor_signature, first_init, translated
from i6_serialization.record.choices import choices_made
from i6_serialization.record.record import Record
from i6_serialization.record.storage import store
from i6_serialization.record.weights import Weights
from i6_serialization.source.homes import import_path
from i6_serialization.values.markers import standing_in
from i6_serialization.values.pytorch.modules import is_module

T = TypeVar("T")
_Class = TypeVar("_Class", bound=type)


class _Mode(NamedTuple):
    """What a class's constructor does beside translating. Subclasses inherit it."""

    records: bool
    numbers_from_zero: bool = False


_RECORD = _Mode(records=True)

recorded_classes: weakref.WeakValueDictionary[tuple[str, str], type] = weakref.WeakValueDictionary()
"""The classes that JSON may build without being allowed to, by module and qualified name."""


def serialize_cls(cls: _Class) -> _Class:
    """Make a class and its subclasses record the arguments of each constructor call.

    An instance then hashes as its class and these arguments, whatever state it gains, and is written as that call.
    Defaults that the call leaves out are not hashed; `omitted_defaults` lists them.

    Args:
        cls: The class. For another module's class, a subclass is returned and the original stays as it is.

    Examples:
        >>> from i6_serialization import get_init_parameters_or_fail
        >>> @serialize_cls
        ... class Encoder:
        ...     def __init__(self, dim, dropout=0.1): ...
        >>> get_init_parameters_or_fail(Encoder(512))
        {'dim': 512}
    """
    return _decorated(cls, _RECORD, "serialize_cls")


def transparent_serialize(cls: _Class) -> _Class:
    """Make a class translate its `Translatable` arguments, without recording anything.

    Its instances are hashed and written by their attributes, like those of any plain class.

    Args:
        cls: The class. For another module's class, a subclass is returned and the original stays as it is.
    """
    return _decorated(cls, _Mode(records=False), "transparent_serialize")


def basic_unit(cls: _Class) -> _Class:
    """Make a layer record the arguments of each constructor call, as `serialize_cls` does.

    An instance hashes as its class and these arguments, and is written as that call. Its weights enter neither; if
    they have changed since the call, writing it gives a `WeightsWarning`.

    Args:
        cls: A subclass of ``torch.nn.Module``.
    """
    torch = sys.modules.get("torch")
    if not (torch and isinstance(cls, type) and issubclass(cls, torch.nn.Module)):
        raise ArgumentError(f"@basic_unit is for subclasses of nn.Module, and {cls!r} is none; use @serialize_cls.")
    return _decorated(cls, _RECORD, "basic_unit")


def model_wrapper(cls: _Class) -> _Class:
    """Make a whole model record the arguments of each constructor call, as `serialize_cls` does.

    The choices without a ``uid`` in its constructor are numbered from zero, however many came before the call. An
    instance hashes as its class, its arguments and the values that were chosen.

    Args:
        cls: The model's class.
    """
    return _decorated(cls, _Mode(records=True, numbers_from_zero=True), "model_wrapper")


def serialize(cls: type[T], /, *args: Any, **kwargs: Any) -> T:
    """Return ``cls(*args, **kwargs)`` with a record of this call. The class and its other instances stay as they are.

    Use it for a class that you cannot decorate. The object hashes as its class and these arguments, whatever state it
    gains, and is written as this call, in Python and in JSON.

    Args:
        cls: The class to call.
        *args: Its positional arguments. They are recorded by name, so they hash like the same keywords.
        **kwargs: Its keyword arguments.

    Examples:
        >>> from textwrap import TextWrapper
        >>> from i6_serialization import json_dumps
        >>> json_dumps(serialize(TextWrapper, 40))
        '{"__type__": "textwrap.TextWrapper", "arguments": {"width": 40}}'
    """
    if not isinstance(cls, type):
        raise ArgumentError(
            f"serialize takes a class and then its arguments, like serialize(Linear, 4, 8), not {cls!r}."
        )
    if attaching.records_itself(cls):
        return cls(*args, **kwargs)
    if not attaching.keeps_its_dict(cls):
        built: T = _stand_in(cast(Any, cls), _RECORD)(*args, **kwargs)
        return built

    def construct(*args: Any, **kwargs: Any) -> T:
        return cls(*args, **kwargs)

    obj, record = _recorded_call(cls, _RECORD, construct, args, kwargs)
    record.translates_itself = False
    attaching.attach_to_instance(obj, record)
    return obj


def _recorded_call(
    cls: type, mode: _Mode, construct: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[T, Record]:
    record = Record(cls, by_name(cls, args, kwargs))
    with choices_made(number_from_zero=mode.numbers_from_zero) as choices:
        args, kwargs = translated(args, kwargs)
        obj = construct(*args, **kwargs)
    record.add_choices(choices)
    if is_module(obj):
        record.weights = Weights(obj)
    return obj, record


def _decorated(cls: _Class, mode: _Mode, decorator: str) -> _Class:
    if not isinstance(cls, type):
        raise ArgumentError(f"@{decorator} decorates a class, not {cls!r}.")
    # Changing a foreign class would move the hashes of everybody who uses it, depending on the order of imports.
    is_foreign = import_path(cls) is not None and sys._getframe(2).f_globals.get("__name__") != cls.__module__
    cls = _stand_in(cls, mode) if is_foreign else _equip(cls, mode)
    _register(cls)
    return cls


def _register(cls: Any) -> None:
    if cls.__recording__.records:
        recorded_classes[cls.__module__, cls.__qualname__] = cls
    else:
        recorded_classes.pop((cls.__module__, cls.__qualname__), None)


@functools.cache
def _stand_in(original: type, mode: _Mode) -> Any:
    """Return a recording subclass whose instances are hashed, written and compared as those of ``original``."""
    return _equip(attaching.subclass_standing_in(original, (_stand_in, (original, mode))), mode)


def _equip(cls: Any, mode: _Mode) -> Any:
    if not hasattr(cls, "__recording__"):
        _watch_subclasses(cls)
    cls.__recording__ = mode
    if not hasattr(cls.__init__, "_records_as"):
        _wrap_constructor(cls)
    if mode.records:
        attaching.attach_to_class(cls)
    return cls


def _watch_subclasses(base: Any) -> None:
    own_hook = vars(base).get("__init_subclass__")

    def __init_subclass__(cls: Any, /, **options: Any) -> None:
        (super(base, cls).__init_subclass__ if own_hook is None else own_hook.__get__(None, cls))(**options)
        # Never add an __init__ here: a @dataclass above the subclass would then not write its own.
        if "__init__" in vars(cls) and not hasattr(cls.__init__, "_records_as"):
            _wrap_constructor(cls)
        if cls.__recording__.records:
            attaching.attach_to_class(cls)
        if attaching.original_of(cls) is cls:
            _register(cls)

    base.__init_subclass__ = standing_in(classmethod(standing_in(__init_subclass__, own_hook)), own_hook)


def _wrap_constructor(cls: Any) -> None:
    own_init = vars(cls).get("__init__")

    def initialized(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        bases = type(self).__mro__
        if own_init is not None:
            own_init(self, *args, **kwargs)
        elif first_init(bases[bases.index(cls) :]):
            super(cls, self).__init__(*args, **kwargs)
        return self

    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        actual = type(self)
        if own_init is None and (args or kwargs) and not constructor_signature(actual).parameters:
            raise TypeError(f"{cls.__qualname__}() takes no arguments; if it is a dataclass, put @dataclass innermost.")
        # The outermost constructor wins: it is the one that the instance's own class has.
        if actual.__recording__.records and getattr(actual.__init__, "_records_as", None) is __init__:
            original, construct = attaching.original_of(actual), functools.partial(initialized, self)
            _, record = _recorded_call(original, actual.__recording__, construct, args, kwargs)
            record.translates_itself = original is actual
            store(self, record)
        else:
            args, kwargs = translated(args, kwargs)
            initialized(self, *args, **kwargs)

    if init := first_init(cls.__mro__):
        functools.update_wrapper(__init__, init)
    else:  # it is built by __new__, like a named tuple, or takes nothing
        parameters = constructor_signature(cls).parameters.values()
        self_parameter = inspect.Parameter("_self", inspect.Parameter.POSITIONAL_ONLY)
        vars(__init__)["__signature__"] = inspect.Signature([self_parameter, *parameters])
        if parameters:
            cls.__new__ = staticmethod(_translating(cls.__new__))
    vars(__init__)["_records_as"] = __init__  # a decorator around it copies this
    if own_init is None:
        vars(__init__)["_only_records"] = True
        standing_in(__init__)
    cls.__init__ = __init__


def _translating(new: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(new)
    def __new__(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = translated(args, kwargs)
        return new(cls, *args, **kwargs)

    return __new__
