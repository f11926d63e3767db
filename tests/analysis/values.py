"""Classes and random configs for the tests of explain, diff and lock."""

import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib
from typing import Any

from hypothesis import strategies as st

from i6_serialization import (
    Assign,
    Call,
    Collection,
    ExplicitHash,
    HashAs,
    Import,
    NonhashedCode,
    PartialImport,
    Path,
    ReturnnConfig,
    Unhashed,
    serialize_cls,
    sis_hash_helper,
)


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Layer:
    inner: Any
    dim: int = 8


@serialize_cls
class Recorded:
    def __init__(self, inner, dropout=0.1):
        self.inner = inner


class OwnHash:
    def __init__(self, inner, note="first"):
        self.inner, self.note = inner, note

    def _sis_hash(self):
        return sis_hash_helper({"inner": self.inner})


def partial(hashed, unhashed=None, cls=PartialImport):
    return cls(
        code_object_path="models.train_step",
        unhashed_package_root=None,
        hashed_arguments=hashed,
        unhashed_arguments=unhashed or {},
    )


def shared_dag(levels, leaf):
    node = {"dim": leaf}
    for _ in range(levels):
        node = {"left": node, "right": node}
    return node


def nested(levels, leaf):
    for _ in range(levels):
        leaf = [leaf]
    return leaf


scalars = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=6))
leaves = st.one_of(
    scalars,
    st.binary(max_size=4),
    st.text(" =#@'\"\\\n", max_size=6),
    st.text(max_size=3).map(Path),
    st.frozensets(st.integers(0, 9), max_size=3),
    st.sampled_from(
        [*Colour, Layer, len, 2j, decimal.Decimal("1.5"), datetime.date(2020, 1, 2), pathlib.PurePath("a")]
    ),
)
keys = st.one_of(st.text(" =#]\"'ab\n", max_size=4), st.integers(0, 3), st.tuples(st.integers(0, 3), st.just("a")))


def _holders(inner):
    entries = inner | inner.map(Unhashed)
    return st.one_of(
        st.lists(entries, max_size=4),
        st.lists(entries, max_size=3).map(tuple),
        st.dictionaries(keys, entries, max_size=3),
        *map(inner.map, (Layer, Recorded, OwnHash, ExplicitHash, lambda value: Assign("x", value))),
        st.builds(Point, inner, inner),
        st.builds(HashAs, inner, inner),
        st.builds(lambda a, b: partial({"a": a}, {"b": b}), inner, inner),
    )


values = st.recursive(leaves, _holders, max_leaves=12)

# Each puts a value somewhere, beside another: the step to it, whether it is hashed there, and how.
PLACES = [
    ("[1]", True, lambda value, other: [other, value]),
    ("[2]", True, lambda value, other: (Unhashed(other), other, value, other)),
    ('["class"]', True, lambda value, other: {"class": value, 3: other}),
    ('["workers"]', False, lambda value, other: {"workers": Unhashed(value), "dim": other}),
    (".inner", True, lambda value, other: Layer(value, other)),
    (".inner", True, lambda value, other: Recorded(value)),
    (".inner", True, lambda value, other: OwnHash(value)),
    (".note", False, lambda value, other: OwnHash(other, value)),
    (".y", True, lambda value, other: Point(other, value)),
    (".key", True, lambda value, other: HashAs(other, value)),
    (".value", False, lambda value, other: HashAs(value, other)),
    (".value", True, lambda value, other: Assign("model", value)),
    ('.hashed_arguments["dropout"]', True, lambda value, other: partial({"dropout": value, "dim": other})),
    ('.unhashed_arguments["debug"]', False, lambda value, other: partial({"dim": other}, {"debug": value})),
    (".kwargs[0][1]", True, lambda value, other: Call("f", [("a", value), ("b", other)])),
    ("[2].hash", True, lambda value, other: Collection([NonhashedCode("x"), Import("a.b"), ExplicitHash(value)])),
    ('.config["optimizer"]', True, lambda value, other: ReturnnConfig({"optimizer": value}, {"log": other})),
    ('.post_config["log"]', False, lambda value, other: ReturnnConfig({"optimizer": other}, {"log": value})),
]
