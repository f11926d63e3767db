"""Importable classes and functions for the tests to write."""

import collections
import dataclasses
import enum
import functools
import typing

import attrs

Point = collections.namedtuple("Point", "x y")


class Span(typing.NamedTuple):
    start: typing.Any
    end: typing.Any = None


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 10


class Mode(str, enum.Enum):
    TRAIN = "train"


class Permission(enum.Flag):
    READ = 1
    WRITE = 2
    RUN = 4


@dataclasses.dataclass
class Config:
    first: typing.Any = None
    second: typing.Any = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Frozen:
    value: typing.Any


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlots:
    value: typing.Any


@dataclasses.dataclass
class Derived:
    dim: int
    hidden: int = dataclasses.field(init=False)

    def __post_init__(self):
        self.hidden = 4 * self.dim


@dataclasses.dataclass
class Doubling:
    rate: float
    log: list

    def __post_init__(self):
        self.rate *= 2
        self.log.append("made")


@dataclasses.dataclass
class WithInitVar:
    seed: dataclasses.InitVar[int]
    state: int = 0

    def __post_init__(self, seed):
        self.state += seed


@attrs.define
class Private:
    _secret: typing.Any
    sizes: tuple = attrs.field(default=(), converter=tuple)


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def method(self):
        return vars(self)

    @classmethod
    def create(cls):
        return cls()

    @functools.cached_property
    def cached(self):
        return 1

    class Inner:
        pass


class Slots:
    __slots__ = ("x", "y")

    def __init__(self, x):
        self.x = x


class Stateful:
    def __init__(self, items):
        self.items = items

    def __getstate__(self):
        return {"saved": self.items}

    def __setstate__(self, state):
        self.items = state["saved"]


class Sizes(list):
    pass


class Options(dict):
    pass


class Tags(set):
    pass


class Name(str):
    pass


def scale(x, factor=2):
    return x * factor


def keywords(**arguments):
    return arguments


@functools.lru_cache
def memoised(x):
    return x
