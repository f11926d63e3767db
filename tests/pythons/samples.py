"""Values, classes and functions whose hashes must not depend on the Python version. Their text reaches the hashes."""

# ruff: noqa: UP006, UP007, UP035, UP045

import abc
import argparse
import array
import collections
import collections.abc
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import ipaddress
import itertools
import json
import logging
import math
import operator
import os
import pathlib
import random
import re
import statistics
import string
import threading
import types
import typing
import uuid
import warnings
from dataclasses import MISSING
from typing import Annotated, Any, ClassVar, Generic, List, Literal, NamedTuple, Optional, Protocol, TypedDict, Union

import attrs

from i6_serialization import added_later, serialize_cls, unhashed_fields

T = typing.TypeVar("T")
Count = typing.NewType("Count", int)
SCALE = 2
LOCK = threading.Lock()
LOG = logging.getLogger(__name__)


class Plain:
    size: int = 3
    name: str

    def __init__(self, width: int = 1) -> None:
        self.width = width

    @property
    def area(self) -> int:
        return self.width * self.size

    @functools.cached_property
    def cached(self) -> int:
        return 1

    @classmethod
    def make(cls, width: int) -> "Plain":
        return cls(width)

    @staticmethod
    def helper(x: float) -> float:
        return x


class Child(Plain):
    def __init__(self):
        super().__init__(2)


class Conditional:
    if SCALE:
        size: int = 1


class Slotted:
    __slots__ = ("a",)
    a: int

    def __init__(self):
        self.a = 1


@dataclasses.dataclass
class Settings:
    lr: float = 0.1
    layers: list[int] = dataclasses.field(default_factory=list, metadata={"unit": "n"})
    limit: int | None = None
    shared: ClassVar[int] = 1
    seed: dataclasses.InitVar[int] = 0


@dataclasses.dataclass(frozen=True, order=True, slots=True, kw_only=True)
class Frozen:
    a: int = 1


@dataclasses.dataclass(unsafe_hash=True)
class Derived(Settings):
    extra: str = "x"

    def __post_init__(self, seed: int):
        self.extra += "!"


@added_later("b")
@unhashed_fields("c")
@dataclasses.dataclass
class Steered:
    a: int = 1
    b: int = 2
    c: int = 3


@attrs.define
class Defined:
    a: int = attrs.field(default=1, validator=attrs.validators.instance_of(int | None))
    b: list = attrs.Factory(list)


@attrs.frozen(slots=False)
class FrozenAttrs:
    a: int = 1


class Point(NamedTuple):
    x: int
    y: int = 2

    def norm(self) -> int:
        return self.x + self.y


Pair = collections.namedtuple("Pair", "a b", defaults=[1])


class Options(TypedDict, total=False):
    a: int


class Color(enum.Enum):
    RED = enum.auto()
    BLUE = enum.auto()

    def lower(self) -> str:
        return self.name.lower()


class Level(enum.IntEnum):
    LOW = 1


class Mode(str, enum.Enum):
    FAST = "fast"


class Permission(enum.Flag):
    READ = 1
    WRITE = 2


class Box(Generic[T]):
    item: T

    def __init__(self, item: T):
        self.item = item


@typing.runtime_checkable
class Sized(Protocol):
    size: int

    def grow(self, by: int) -> None: ...


class Abstract(abc.ABC):
    @abc.abstractmethod
    def run(self) -> int: ...


@functools.total_ordering
class Ordered:
    def __lt__(self, other: object) -> bool:
        return True


class Dispatching:
    @functools.singledispatchmethod
    def show(self, x):
        return 0

    @show.register
    def _(self, x: int):
        return 1

    once = functools.partialmethod(show, 1)


class Failure(ValueError):
    code: int = 1


@serialize_cls
class Recorded:
    size: int

    def __init__(self, size: int = 1, kind: Any = None):
        self.size = size


def annotated(x: int, /, y: Optional[Plain] = None, *rest: str, z: float = 1.0, **more: Any) -> list[int]:
    total: int = x * SCALE
    return [total + i for i in range(3) if (j := i) and j]


def nested(x):
    def inner(y: Plain, z: Settings = None) -> Point:
        return x + y

    @dataclasses.dataclass
    class Local:
        a: Plain = None
        b: int = x

    return inner, Local


def closing_over_a_type(kind):
    def outer():
        def inner(y: kind) -> kind:
            return y

        return inner

    return outer


def strings(x, width):
    return f"{x!r:>{width}} {x=} {x:.2f}{{}}" f"a{'b'}" "c", b"\xff", "é", 1e100, -1, 2**70, x[1:2, ...]  # fmt: skip


def control(x):
    import os.path
    from json import dumps as to_text

    try:
        with LOCK, contextlib.suppress(KeyError) as caught:
            assert x, "no"
            LOG.info("%s", caught)
    except (KeyError, ValueError) as error:
        raise Failure from error
    finally:
        del x
    match os.path.sep:
        case [1, *rest] | {"a": rest}:
            return {k: v for k, v in rest}, {*rest}  # noqa: C416
        case Point(x=1) if SCALE:
            return to_text
    return all(each for each in os.sep)


def with_markers(x):
    return x is MISSING or x is Any


async def waiting(x):
    async for each in x:
        yield await each


@functools.lru_cache(maxsize=4)
def remembered(x: int) -> int:
    return x


@functools.singledispatch
def dispatched(x: Any) -> int:
    return 0


@dispatched.register
def _(x: int) -> int:
    return 1


@contextlib.contextmanager
def managed(x: int) -> typing.Iterator[int]:
    yield x


@functools.wraps(annotated)
def wrapper(*args, **kwargs):
    return annotated(*args, **kwargs)


class Wrapping:
    def __init__(self, function):
        functools.update_wrapper(self, function)


def _read(value):
    """Look at the annotations, which a newer Python then keeps in the class."""
    typing.get_type_hints(value)
    return value


INSTANCES = {
    "plain": Plain(),
    "child": Child(),
    "slotted": Slotted(),
    "dataclass": Settings(),
    "frozen dataclass": Frozen(),
    "derived dataclass": Derived(),
    "steered dataclass": Steered(),
    "attrs": Defined(),
    "frozen attrs": FrozenAttrs(),
    "NamedTuple": Point(1),
    "namedtuple": Pair(1),
    "enum": Color.RED,
    "IntEnum": Level.LOW,
    "str enum": Mode.FAST,
    "flag": Permission.READ,
    "generic": Box[int](1),
    "exception": Failure("no"),
    "recorded": Recorded(2),
    "recorded with a union": Recorded(kind=int | None),
    "update_wrapper": Wrapping(annotated),
    "bound method": Plain().make,
}
CLASSES = {
    cls.__name__: cls
    for cls in (Conditional, Options, Sized, Abstract, Ordered, Dispatching, _read(nested(1)[1]), nested(2)[1])
}
FUNCTIONS = {
    **{f.__name__: f for f in (annotated, nested, strings, control, waiting, remembered, dispatched, managed)},
    "with markers": with_markers,
    "wraps": wrapper,
    "closure": nested(1)[0],
    "closure over a type": closing_over_a_type(int),
    "lambda": lambda x, y=2: x * y * SCALE,
    "partial": functools.partial(annotated, 1, z=2.0),
    "partial with update_wrapper": functools.update_wrapper(functools.partial(annotated, 1), annotated),
    "staticmethod": vars(Plain)["helper"],
    "classmethod": vars(Plain)["make"],
}
TYPES = {
    "int | None": int | None,
    "str | Plain": str | Plain,
    "list[int] | None": list[int] | None,
    "list[int | None]": list[int | None],
    "dict[str, Plain]": dict[str, Plain],
    "Optional[int]": Optional[int],
    "Union[int, str]": Union[int, str],
    "Optional[List[int]]": Optional[List[int]],
    "List[Optional[int]]": List[Optional[int]],
    "List[float | str]": List[float | str],
    "Optional['Plain']": Optional["Plain"],
    "List['Plain']": List["Plain"],
    "List[int]": List[int],
    "List": List,
    "Any": Any,
    "UnionType": types.UnionType,
    "Optional": Optional,
    "Literal": Literal["a", 1],
    "Annotated": Annotated[int, "unit"],
    "Callable": typing.Callable[[int], str],
    "abc.Callable": collections.abc.Callable[[int], str],
    "TypeVar": T,
    "NewType": Count,
    "Box[int]": Box[int],
    "ForwardRef": typing.ForwardRef("Plain"),
}
STANDARD = {
    "scalars": [1, 2**70, 0.1, 1e22, -0.0, math.inf, 1j, "é\n", b"\x00", None, True],
    "containers": {"a": (1,), 2: {3}, None: frozenset({4})},
    "ellipsis": ...,
    "range": range(3),
    "slice": slice(1, 2),
    "bytearray": bytearray(b"a"),
    "array": array.array("f", [1.0]),
    "OrderedDict": collections.OrderedDict(b=1, a=2),
    "defaultdict": collections.defaultdict(list, a=[1]),
    "deque": collections.deque([1], 2),
    "Counter": collections.Counter("aab"),
    "ChainMap": collections.ChainMap({"a": 1}),
    "UserDict": collections.UserDict(a=1),
    "mappingproxy": types.MappingProxyType({"a": 1}),
    "SimpleNamespace": types.SimpleNamespace(a=1),
    "Namespace": argparse.Namespace(a=1),
    "datetime": datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.timezone.utc),
    "date": datetime.date(2020, 1, 2),
    "timedelta": datetime.timedelta(1),
    "Decimal": decimal.Decimal("1.5"),
    "Fraction": fractions.Fraction(1, 3),
    "Path": pathlib.Path("/a/b"),
    "PurePath": pathlib.PurePosixPath("a"),
    "Pattern": re.compile("a+", re.I),
    "RegexFlag": re.I,
    "UUID": uuid.UUID(int=1),
    "address": ipaddress.ip_address("192.0.2.1"),
    "Random": random.Random(1),
    "NormalDist": statistics.NormalDist(),
    "Template": string.Template("$a"),
    "itemgetter": operator.itemgetter(1),
    "attrgetter": operator.attrgetter("a"),
    "methodcaller": operator.methodcaller("a", 1),
    "count": itertools.count(1),
    "MISSING": dataclasses.MISSING,
    "str.lower": str.lower,
    "built-in functions": [len, math.sqrt, operator.add, functools.reduce, os.getcwd],
    "library functions": [json.dumps, os.path.join, dataclasses.replace, statistics.mean, re.compile],
    "library classes": [int, pathlib.Path, collections.OrderedDict, functools.partial, decimal.Decimal, enum.Enum],
    "abstract classes": [collections.abc.Mapping, os.PathLike, Generic, Protocol],
    "renamed functions": [re.match, warnings.simplefilter, re.error, typing.ForwardRef],
    "random.random": random.random,
    "module": math,
}
SAMPLES = {**INSTANCES, **{f"class {k}": v for k, v in CLASSES.items()}, **FUNCTIONS, **TYPES, **STANDARD}
