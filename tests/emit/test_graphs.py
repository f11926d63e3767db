import collections
import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import workloads
from i6_serialization import LimitError, SerializationError, to_python
from i6_serialization.emit.passes.describe import MAX_DEPTH
from tests.emit import models
from tests.emit.comparing import assert_same_graph, round_trip
from tests.hashing.values import nested
from tests.support import execute

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=40) | st.binary(max_size=5)
MUTABLE = {
    list: list.extend,
    dict: lambda obj, parts: obj.update({f"k{i}": part for i, part in enumerate(parts)}),
    collections.deque: collections.deque.extend,
    collections.OrderedDict: lambda obj, parts: obj.update(enumerate(parts)),
    models.Sizes: list.extend,
    models.Plain: lambda obj, parts: vars(obj).update({f"a{i}": part for i, part in enumerate(parts)}),
    models.Config: lambda obj, parts: vars(obj).update(zip(("first", "second"), parts, strict=False)),
    functools.partial(models.Slots, 0): lambda obj, parts: setattr(obj, "y", parts),
    functools.partial(models.Stateful, 0): lambda obj, parts: setattr(obj, "items", parts),
}
IMMUTABLE = [lambda a, b: (a, b), models.Point, lambda a, b: models.Frozen(value=a), lambda a, b: models.FrozenSlots(b)]


@st.composite
def graphs(draw):
    """Objects that refer to each other at random, so that sharing and cycles are common."""
    makers = draw(st.lists(st.sampled_from(list(MUTABLE)), min_size=1, max_size=7))
    pool = [make() for make in makers]

    def part():
        return pool[draw(st.integers(0, len(pool) - 1))] if draw(st.booleans()) else draw(SCALARS)

    for make in draw(st.lists(st.sampled_from(IMMUTABLE), max_size=3)):
        pool.append(make(part(), part()))
    for make, obj in zip(makers, pool, strict=False):
        MUTABLE[make](obj, [part() for _ in range(draw(st.integers(0, 3)))])
    return {f"name_{i}": part() for i in range(draw(st.integers(1, 3)))}


@settings(max_examples=600)
@given(graphs())
def test_random_graphs_keep_their_shape(values):
    result = execute(to_python(values))
    assert_same_graph(values, {name: result[name] for name in values})


WORDS = st.text("abcdefgh_'\"ü語", max_size=30)
TREES = st.recursive(
    SCALARS | WORDS | st.text("xy", min_size=60, max_size=90),
    lambda inner: (
        st.lists(inner, max_size=6)
        | st.lists(inner, max_size=3).map(tuple)
        | st.dictionaries(WORDS | st.integers(), inner, max_size=4)
        | st.builds(models.Config, inner, inner)
        | st.builds(models.FrozenSlots, inner)
    ),
    max_leaves=25,
)


@settings(max_examples=300)
@given(st.text("abc", min_size=1, max_size=30), TREES)
def test_lines_break_as_black_breaks_them(name, value):
    black = pytest.importorskip("black")
    text = to_python({name: value})
    assert black.format_str(text, mode=black.Mode()) == text


@settings(max_examples=300)
@given(TREES | st.sampled_from(range(15)).map(lambda depth: nested(workloads.dataclass_tree(2), depth)))
def test_the_short_cut_for_trees_gives_the_same_text(value):
    assert to_python({"x": value, "y": set()}) == to_python({"x": value}) + "y = set()\n"  # a set needs the graph


def test_the_breaks_are_blacks_own_and_not_just_kept_by_trailing_commas():
    black = pytest.importorskip("black")
    text = to_python({"tree": workloads.dataclass_tree(2), "network": workloads.network_dict(9)})
    assert black.format_str(text, mode=black.Mode(magic_trailing_comma=False)) == text


def test_a_list_that_holds_itself():
    value = [1]
    value.append(value)
    assert to_python({"x": value}) == "x = []\nx.extend([1, x])\n"


def test_two_objects_that_hold_each_other():
    one = models.Config()
    one.first = models.Plain(owner=one)
    copy = round_trip(one)
    assert copy.first.owner is copy


def test_a_shared_value_is_named_after_its_field():
    sizes = [1, 2]
    assert to_python({"x": {"sizes": sizes, "y": sizes}}) == 'sizes = [1, 2]\nx = {"sizes": sizes, "y": sizes}\n'
    assert to_python({"a": [sizes], "b": sizes}) == "b = [1, 2]\na = [b]\n"


def test_sets_on_a_cycle_are_filled_last():
    node = models.Plain()
    node.peers, node.ranks = {node}, {node: 1}
    copy = round_trip(node)
    assert copy.peers == {copy} and copy.ranks == {copy: 1}


class NeedsItself:
    def __reduce__(self):
        return NeedsItself, (self,)


class Endless:
    def __reduce__(self):
        return list, (Endless(),)


def test_an_object_that_is_its_own_argument_is_refused():
    with pytest.raises(SerializationError, match="needed to construct itself"):
        to_python({"x": NeedsItself()})


@pytest.mark.parametrize("wrap", [lambda v: [v], lambda v: {"k": v}, models.Config, lambda v: models.Plain(a=v)])
def test_deep_nesting(wrap):
    value = functools.reduce(lambda inner, _: wrap(inner), range(3000), 1)
    assert_same_graph(value, round_trip(value))


def test_nesting_past_the_limit_is_refused():
    with pytest.raises(LimitError, match=f"more than {MAX_DEPTH:,} levels"):
        to_python({"x": Endless()})


def test_heavy_sharing_stays_small():
    text = to_python({"x": workloads.shared_dag(200)})
    assert text.count("\n") == 201
    copy = execute(text)["x"]
    assert copy["left"] is copy["right"]
