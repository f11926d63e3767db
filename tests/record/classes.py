"""Recorded classes, in a module that other processes can import. Hashes that the tests pin rest on these names."""

import collections
import dataclasses
import enum
from typing import NamedTuple

import attrs

from i6_serialization import Select, Translatable, model_wrapper, moved_from, serialize_cls, transparent_serialize


@serialize_cls
class Encoder:
    """Encodes."""

    def __init__(self, dim, layers=(), *, dropout=0.1):
        """Takes a size."""
        self.dim, self.layers, self.dropout = dim, layers, dropout


@serialize_cls
class Wide(Encoder):
    def __init__(self, factor):
        super().__init__(dim=512 * factor)


@transparent_serialize
class Transparent(Encoder):
    pass


@serialize_cls
class Holder:
    def __init__(self, value=None, **more):
        self.value, self.more = value, more


@serialize_cls
class Odd:
    def __init__(self, first, /, second=2, *rest, last=None, **more):
        self.got = first, second, rest, last, more


@serialize_cls
class Slotted:
    __slots__ = ("x",)

    def __init__(self, x):
        self.x = x


@serialize_cls
@dataclasses.dataclass(frozen=True)
class Frozen:
    x: int
    sizes: list = dataclasses.field(default_factory=lambda: [1])


@serialize_cls
@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlotted:
    x: int


@serialize_cls
@attrs.frozen
class Private:
    _x: int
    _sizes: list = attrs.Factory(lambda: [1])


@serialize_cls
class Row(NamedTuple):
    x: int


@serialize_cls
class OwnState:
    def __init__(self, x):
        self.x = x

    def __getstate__(self):
        return [self.x]

    def __setstate__(self, state):
        (self.x,) = state


@moved_from("old.models.Net")
@serialize_cls
class MovedAbove:
    def __init__(self, x): ...


@serialize_cls
@moved_from("old.models.Net")
class MovedBelow:
    def __init__(self, x): ...


@serialize_cls
class Doubled(Translatable):
    def __init__(self, value):
        self.value = value

    def _translate(self):
        return 2 * self.value


@model_wrapper
class Searched:
    def __init__(self, depth=2):
        self.sizes = [Select([8, 16]) for _ in range(depth)]
        self.activation = Select(["relu", "gelu"], uid="act")


class Plain:
    def __init__(self, x, y=2):
        self.x, self.y = x, y


@dataclasses.dataclass(frozen=True, slots=True)
class PlainSlotted:
    x: int


class Mode(enum.Flag):
    READ = 1
    WRITE = 2


Pair = collections.namedtuple("Pair", "left right")
