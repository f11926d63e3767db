"""Values that versions of Sisyphus hash in different ways, and some that all hash alike."""

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import math
import operator
import pathlib
import re
import types
import typing

import attrs


def scale(x, factor=1):
    return x * factor


class Colour(enum.Enum):
    RED = 1


class Level(enum.IntEnum):
    LOW = 1


class Word(str, enum.Enum):
    A = "a"


class Rights(enum.Flag):
    READ = 1
    WRITE = 2


class Point(typing.NamedTuple):
    x: typing.Any
    y: typing.Any = 0


@dataclasses.dataclass
class Plain:
    a: typing.Any = 1

    def method(self):
        return self.a

    @classmethod
    def make(cls):
        return cls()


@dataclasses.dataclass(slots=True)
class Slotted:
    a: typing.Any = 1


@dataclasses.dataclass(slots=True, frozen=True)
class Frozen:
    a: typing.Any = 1


class MoreSlots(Slotted):
    __slots__ = ("b",)


class SlotsAndDict(Slotted):
    def __init__(self):
        self.a, self.b = 1, 2


@attrs.define
class Attributes:
    a: int = 1


class Empty:
    pass


class WithState:
    def __getstate__(self):
        return [range(2)]


class Items(list):
    pass


class Text(str):
    pass


def table():
    """Return new values, by name."""
    partial = functools.partial(scale, factor=2)
    deep = partial
    for _ in range(60):
        deep = [deep]
    return {
        "scalars": [1, 1.5, "a", b"b", None, True, 1j, {1, 2}, ("x" * 5000,)],
        "names": [scale, Plain, int, Colour, Level, pathlib.PurePosixPath],
        "partial": partial,
        "nested partial": {"a": [Plain(Point(partial))], "b": collections.OrderedDict(c=partial)},
        "deep partial": deep,
        "many": [Empty()] * 500,
        "method": Plain(2).method,
        "class method": Plain.make,
        "library's class method": fractions.Fraction.from_float,
        "built-in": math.sqrt,
        "built-in method": "a".join,
        "unbound built-in": str.lower,
        "enum": Colour.RED,
        "int enum": Level.LOW,
        "str enum": Word.A,
        "flag": Rights.READ | Rights.WRITE,
        "named tuple": Point(1),
        "dataclass": Plain(),
        "slots": Slotted(),
        "frozen slots": Frozen(),
        "inherited slots": MoreSlots(),
        "slots and dict": SlotsAndDict(),
        "attrs": Attributes(),
        "empty": Empty(),
        "own state": WithState(),
        "list subclass": Items([1]),
        "str subclass": Text("a"),
        "path": pathlib.Path("a/b"),
        "range": range(1, 5),
        "slice": slice(1, 5),
        "namespace": types.SimpleNamespace(a=1),
        "fraction": fractions.Fraction(1, 3),
        "decimal": decimal.Decimal("1.5"),
        "date": datetime.date(2024, 1, 2),
        "deque": collections.deque([1]),
        "pattern": re.compile("a"),
        "getter": operator.itemgetter(1),
        "ellipsis": ...,
    }
