"""A recipe with one function for each kind of carried code. Each is called without arguments."""

import abc
import collections
import contextlib
import dataclasses
import enum
import functools
import math
import typing as t

FACTOR = 3


def helper(x):
    return x * FACTOR


def with_import():
    return math.floor(helper(1.5))


def keyword_only(*, scale=2):
    return scale


def keyword_only_with_needs(*, scale=FACTOR):
    return helper(scale)


def recursive(n=5):
    return n and helper(n) + recursive(n - 1)


def is_even(n=7):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


@functools.lru_cache(maxsize=32)
def cached(n=20):
    return n if n < 2 else cached(n - 1) + cached(n - 2)


class Phase(enum.Enum):
    WARM = 2
    COLD = 3

    @property
    def double(self):
        return 2 * self.value


def with_enum(phase=Phase.COLD):
    return phase is Phase.COLD, phase.double


class Point(t.NamedTuple):
    x: int
    y: int = 2


Pair = collections.namedtuple("Pair", "a b")
Color = enum.Enum("Color", "RED GREEN")
ORIGIN = Point(0)


def with_tuples():
    return isinstance(ORIGIN, Point), Pair(1, 2)._asdict(), Color.RED.name, Point(1)._replace(y=3).y


@dataclasses.dataclass(frozen=True)
class Plan:
    count: t.ClassVar[int] = 7
    peak: float = 0.5
    steps: tuple = dataclasses.field(default_factory=lambda: (1, FACTOR))


PLAN = Plan(0.25)


def with_dataclass():
    return dataclasses.asdict(Plan()), Plan(0.25) == PLAN, PLAN.count


class Base(abc.ABC):
    @abc.abstractmethod
    def size(self): ...

    @classmethod
    def make(cls):
        return cls()

    @staticmethod
    def one(*, n=1):
        return n


class Child(Base):
    class Inner:
        __slots__ = ("value",)

    def size(self):
        return super().one() + self.width

    @functools.cached_property
    def width(self):
        return helper(2)


INNER = Child.Inner()
INNER.value = 4


def with_members():
    return Child.make().size(), isinstance(INNER, Child.Inner), INNER.value


class Schedule:
    def rate(self):
        return 0.1


Schedule.rate = lambda self: 0.5


def with_replaced_method():
    return Schedule().rate()


STEPS, TABLE, CLASSES = [], {}, []


def step(function):
    STEPS.append(function.__name__)
    return function


def entry(name):
    def register(function):
        TABLE[name] = function
        return function

    return register


def listed(cls):
    CLASSES.append(cls.__name__)
    return cls


@step
def normalize():
    return 1


@entry("count")
def count_entries():
    return sorted(TABLE), TABLE["count"] is count_entries


@listed
class Listed:
    pass


def with_registries():
    return normalize(), STEPS, TABLE["count"]()[0], Listed.__name__, CLASSES


SUBCLASSES = []


class Plugin:
    def __init_subclass__(cls):
        SUBCLASSES.append(cls.__name__)


class Reverb(Plugin):
    pass


def with_subclass_hook():
    return Reverb.__name__, SUBCLASSES


def doubled(function):
    @functools.wraps(function)
    def wrapper():
        return 2 * function()

    return wrapper


@doubled
def decorated():
    return FACTOR


@contextlib.contextmanager
def opened():
    yield FACTOR


def with_context():
    with opened() as value:
        return value


@functools.singledispatch
def describe(value):
    return "other", describe(1)


@describe.register
def describe_number(value: int):
    return "int"


def with_attribute():
    return with_attribute.limit


with_attribute.limit = 9


def closure(n):
    return lambda *, offset=1: helper(n) + offset


def local_class():
    @dataclasses.dataclass
    class Local:
        size: int

        def __call__(self):
            return helper(self.size)

    return Local(2)


FUNCTIONS = [with_import, keyword_only, keyword_only_with_needs, recursive, is_even, cached, with_enum, with_tuples]
FUNCTIONS += [with_dataclass, with_members, with_replaced_method, count_entries, with_registries, with_subclass_hook]
FUNCTIONS += [decorated, with_context, with_attribute]


def with_overloads():
    return describe(None)


class Hen:
    def lay(self):
        return Egg()


class Egg:
    def hatch(self):
        return Hen()


def with_classes_on_a_cycle():
    return isinstance(Hen().lay(), Egg), isinstance(Egg().hatch(), Hen)


class Room:
    @property
    def size(self):
        return 1


Room.size = property(lambda self: 2)
WRAPPED = []


def wrapped_and_listed(function):
    WRAPPED.append(function.__name__)

    @functools.wraps(function)
    def wrapper():
        return function() + 1

    return wrapper


@wrapped_and_listed
def count_wrapped():
    return len(WRAPPED)


def with_later_changes():
    return Room().size, count_wrapped(), count_wrapped.__name__, WRAPPED


Item = t.TypeVar("Item", bound=int, covariant=True)
Epoch = t.NewType("Epoch", int)


class Box(t.Generic[Item]):
    def __init__(self, item):
        self.item = item


def with_type_variables():
    return Box[int](Epoch(3)).item, Box.__parameters__ == (Item,), Item, Item.__bound__, Epoch.__supertype__


@dataclasses.dataclass
class Window:
    size: int
    _: dataclasses.KW_ONLY
    shift: int = 1


Shape = t.Tuple[int, ...]  # noqa: UP006


def with_constants(index=(..., None)):
    return index, Shape, Window(2, shift=3).shift, [field.name for field in dataclasses.fields(Window)]


FUNCTIONS += [with_overloads, with_classes_on_a_cycle, with_later_changes, with_type_variables, with_constants]
VALUES = {"bare": lambda: 1, "closed": closure(2), "local": local_class(), "method": local_class().__call__}


class Speed(enum.Enum):
    FAST = 1


@dataclasses.dataclass
class Options:
    shared: t.ClassVar[int] = 1
    speed: Speed = Speed.FAST

    @property
    def name(self):
        return self.speed.name


@functools.cache
def pasted_cached():
    return Options().name, len(dataclasses.fields(Options))


def pasted_keyword_only(*, n=4):
    return n, pasted_cached()


PASTED = [Speed, Options, pasted_cached, pasted_keyword_only]
