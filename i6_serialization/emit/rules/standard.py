"""Forms for the standard library's usual values."""

from __future__ import annotations

import enum
import functools
import math
import operator
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from i6_serialization.emit.containers import in_stable_order
from i6_serialization.emit.forms import (
    Attribute,
    Code,
    Constructor,
    Context,
    Operation,
    Reference,
    Rule,
    Subscript,
    is_identifier,
    restore_attributes,
    staged,
)
from i6_serialization.emit.rules.instances import instance_form


def member_form(member: Any, context: Context) -> Any:
    """``Color.RED``, or ``Perm.READ | Perm.WRITE``."""
    cls = type(member)
    if member.name in cls.__members__:
        return Attribute(cls, member.name) if is_identifier(member.name) else Subscript(cls, member.name)
    if isinstance(member, enum.Flag):
        flags = [
            flag for flag in dict.fromkeys(cls.__members__.values()) if flag.value.bit_count() == 1 and flag in member
        ]
        if 1 < len(flags) <= 3 and functools.reduce(operator.or_, flags) == member:
            return Operation("|", flags)
    return Constructor(cls, member.value)


def _call(
    arguments: Callable[[Any], tuple[Any, ...]], keywords: Callable[[Any], dict[str, Any]] = lambda _: {}
) -> Rule:
    """Make a rule that calls the value's class. On a cycle, the pickle protocol knows better."""

    def form(value: Any, context: Context) -> Any:
        if id(value) in context.cyclic and type(value) not in (frozenset, slice):
            return instance_form(value, context)
        start = Constructor(type(value), *arguments(value), **keywords(value))
        return staged(start, restore_attributes(start, value, getattr(value, "__dict__", {})))

    return form


def _unless_empty(contents: Any) -> tuple[Any, ...]:
    return (contents,) if contents else ()


def _set_attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda value: {name: getattr(value, name) for name in names if getattr(value, name)}


def _clock(moment: Any) -> tuple[int, ...]:
    fields = (moment.hour, moment.minute, moment.second, moment.microsecond)
    return fields if moment.microsecond else fields[:3] if moment.second else fields[:2]


def _float(number: float, context: Context) -> Any:
    return Constructor(float, "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else repr(number))


def _complex(number: complex, context: Context) -> Any:
    if number.real and number.imag and math.isfinite(abs(number.real) + abs(number.imag)) and context.is_flat:
        return Code(repr(number))
    return Constructor(complex, number.real, number.imag)


def _timezone(zone: Any, context: Context) -> Any:
    return Attribute(type(zone), "utc") if zone is type(zone).utc else Constructor(type(zone), *zone.__getinitargs__())


def _pattern(pattern: re.Pattern[Any], context: Context) -> Any:
    flags = pattern.flags & ~re.UNICODE
    return Constructor(re.compile, pattern.pattern, *_unless_empty(re.RegexFlag(flags)))


def _namespace(namespace: Any, context: Context) -> Any:
    if id(namespace) in context.cyclic or not all(isinstance(name, str) for name in vars(namespace)):
        return instance_form(namespace, context)
    return Constructor(type(namespace), **vars(namespace))


def _generic_alias(alias: Any, context: Context) -> Any:
    return Subscript(alias.__origin__, alias.__args__[0] if len(alias.__args__) == 1 else alias.__args__)


def _union(union: Any, context: Context) -> Any:
    members = [None if member is type(None) else member for member in union.__args__]
    names_a_class = any(isinstance(member, typing.ForwardRef) for member in members)  # which has no `|` on Python 3.10
    if type(union) is types.UnionType and not names_a_class:
        return Operation("|", members)
    return Subscript(Reference("typing", "Union"), tuple(members))


def _interpolation(part: Any, context: Context) -> Any:
    cls = Reference("string.templatelib", "Interpolation")  # a t-string does not import that module
    return Constructor(cls, part.value, part.expression, part.conversion, part.format_spec)


def _path(path: Any, context: Context) -> Any:
    pathlib = sys.modules["pathlib"]
    return Constructor(pathlib.Path if isinstance(path, pathlib.Path) else type(path), str(path))


_as_text = _call(lambda value: (str(value),))

RULES: dict[str, Rule] = {
    "argparse.Namespace": _namespace,
    "array.array": _call(lambda array: (array.typecode, array.tolist())),
    "builtins.NotImplementedType": lambda *_: Reference("builtins", "NotImplemented"),
    "builtins.bytearray": _call(lambda data: (bytes(data),)),
    "builtins.complex": _complex,
    "builtins.ellipsis": lambda *_: Code("..."),
    "builtins.float": _float,
    "builtins.frozendict": _call(lambda mapping: _unless_empty(dict(mapping))),
    "builtins.frozenset": _call(lambda elements: _unless_empty(in_stable_order(elements))),
    "builtins.mappingproxy": lambda mapping, _: Constructor(type(mapping), dict(mapping)),
    "builtins.object": _call(lambda _: ()),
    "builtins.range": _call(lambda r: (r.start, r.stop, r.step) if r.step != 1 else (r.start, r.stop)),
    "builtins.slice": _call(lambda s: (s.start, s.stop, s.step) if s.step is not None else (s.start, s.stop)),
    "collections.Counter": _call(lambda counter: _unless_empty(dict(counter))),
    "collections.OrderedDict": _call(lambda mapping: _unless_empty(dict(mapping.items()))),
    "collections.defaultdict": _call(lambda mapping: (mapping.default_factory, *_unless_empty(dict(mapping)))),
    "collections.deque": _call(lambda d: (list(d),), lambda d: {} if d.maxlen is None else {"maxlen": d.maxlen}),
    "datetime.date": _call(lambda date: (date.year, date.month, date.day)),
    "datetime.datetime": _call(lambda t: (t.year, t.month, t.day, *_clock(t)), _set_attributes("tzinfo", "fold")),
    "datetime.time": _call(_clock, _set_attributes("tzinfo", "fold")),
    "datetime.timedelta": _call(lambda _: (), _set_attributes("days", "seconds", "microseconds")),
    "datetime.timezone": _timezone,
    "decimal.Decimal": _as_text,
    "fractions.Fraction": _call(lambda fraction: (fraction.numerator, fraction.denominator)),
    "functools.partial": _call(lambda partial: (partial.func, *partial.args), lambda partial: partial.keywords),
    "functools.partialmethod": lambda method, _: Constructor(
        type(method), method.func, *method.args, **method.keywords
    ),
    "pathlib.PosixPath": _path,
    "pathlib.PurePosixPath": _path,
    "pathlib.PureWindowsPath": _path,
    "pathlib.WindowsPath": _path,
    "re.Pattern": _pattern,
    "string.templatelib.Interpolation": _interpolation,
    "string.templatelib.Template": lambda parts, _: Constructor(Reference("string.templatelib", "Template"), *parts),
    "types.GenericAlias": _generic_alias,
    "types.SimpleNamespace": _namespace,
    "types.UnionType": _union,
    "typing.ForwardRef": lambda name, _: Constructor(Reference("typing", "ForwardRef"), name.__forward_arg__),
    "uuid.UUID": _as_text,
    "zoneinfo.ZoneInfo": _as_text,
}
