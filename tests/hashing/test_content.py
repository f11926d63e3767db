"""The content hash of data."""

import collections
import copy
import dataclasses
import datetime
import decimal
import functools
import logging
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import ByContent, HashAs, Path, Unhashed, added_later, moved_from, serialize, serialize_cls
from i6_serialization.errors import LimitError, UnstableHashError
from i6_serialization.hashing.content import content_hash, key_hash
from tests.support import run_code


@dataclasses.dataclass
class Box:
    item: object = None


@pytest.mark.parametrize("hasher", [content_hash, key_hash])
def test_different_values_differ(hasher):
    values = [
        *(None, 0, 1, 1.0, True, 1j, "1", b"1", bytearray(b"1"), 0.0, -0.0, float("nan"), 10**5000, "\ud800", ...),
        *([], (), {}, set(), frozenset(), [[]], [None], [1, 2], [2, 1], [[1], 2], (1, 2), {1, 2}, ["a", "b"], ["ab"]),
        *({1: 2}, {2: 1}, {"1": 2}, {1.0: 2}, {(1, 2)}, {"item": 1}, Box(1), Box(), Box, int, len, max, range(2)),
        *(collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), collections.Counter("ab")),
        *(decimal.Decimal(1), datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), Path("a"), Path("b"), "a"),
    ]
    assert len(set(map(hasher, values))) == len(values)


def test_order_of_plain_dicts_and_sharing_do_not_count():
    a = {"x": [1], 2: Box()}
    assert content_hash([a, a]) == content_hash([a, copy.deepcopy(a)])
    assert content_hash(a) == content_hash(dict(reversed(a.items())))


def test_a_mutation_counts():
    box = Box([1])
    before = content_hash(box)
    box.item.append(2)
    assert content_hash(box) != before


def test_steering():
    assert content_hash({"a": 1, 2: Unhashed(threading.Lock())}) == content_hash({"a": 1})
    assert content_hash([Unhashed(0), 1, {Unhashed(2)}]) == content_hash([1, set()])
    assert content_hash(Box(Unhashed(1))) == content_hash(Box(Unhashed(2))) != content_hash(Box(None))
    assert content_hash([HashAs(1, "key"), HashAs(1, [2])]) == content_hash(["key", [2]])
    assert content_hash(ByContent(Box(1))) == content_hash(Box(1))
    assert content_hash(Path("/a", hash_overwrite="A")) == content_hash(Path("/b", hash_overwrite="A"))
    for value in (Unhashed(1), {Unhashed(1): 2}):
        with pytest.raises(UnstableHashError, match="nothing can leave it out"):
            content_hash(value)


def test_refactored_classes_keep_their_hash():
    @moved_from(f"{__name__}.Box")
    @added_later("size")
    @dataclasses.dataclass
    class Crate:
        item: object = None
        size: int = 1

    assert content_hash(Crate(5)) == content_hash(Box(5)) != content_hash(Crate(5, size=2))


def test_the_error_shows_the_way():
    with pytest.raises(UnstableHashError, match=r"value\['model'\]\.item\[1\]: an object of type lock"):
        content_hash({"model": Box([0, threading.Lock()])})


def test_a_logger_is_no_data():
    assert content_hash(logging.getLogger("a")) == content_hash(logging.getLogger("b"))


def build(edges, reverse=False):
    """Make a graph of dicts; node i has a label and links to other nodes."""
    nodes = [{} for _ in edges]
    for node, (label, links) in zip(nodes, edges, strict=True):
        entries = [("label", label), *((f"to{n}", nodes[link % len(nodes)]) for n, link in enumerate(links))]
        node.update(reversed(entries) if reverse else entries)
    return nodes[0]


def unfold(node, depth):
    return {key: unfold(v, depth - 1) if key != "label" else v for key, v in node.items()} if depth else None


GRAPHS = st.lists(st.tuples(st.integers(0, 1), st.lists(st.integers(0, 5), max_size=2)), min_size=1, max_size=5)


@given(GRAPHS, st.integers(0, 4))
def test_graphs_with_cycles(edges, edited):
    graph = build(edges)
    assert content_hash(graph) == content_hash(build(edges, reverse=True))
    assert content_hash([graph, graph]) == content_hash([graph, copy.copy(graph)])
    assert content_hash([graph, graph]) == content_hash([graph, copy.deepcopy(graph)])
    other = build([(label ^ (n == edited), links) for n, (label, links) in enumerate(edges)])
    for hasher in content_hash, key_hash:
        assert (hasher(graph) == hasher(other)) == (unfold(graph, 6) == unfold(other, 6))
    for twin in copy.copy(graph), copy.deepcopy(graph):
        assert key_hash([graph, graph]) == key_hash([graph, twin])


def test_cycles_through_sets_ignore_their_order():
    class Member:
        def __init__(self, name, place, group):
            self.name, self.group = name, group
            places[id(self)] = place

        def __hash__(self):
            return places[id(self)]

    def team(order):
        group = set()
        group.update(Member(name, place, group) for place, name in enumerate(order))
        return group

    places = type("Places", (dict,), {"__reduce__": lambda self: (dict, ())})()
    assert content_hash(team("abc")) == content_hash(team("cab")) != content_hash(team("abd"))


def test_heavy_sharing_and_dense_cycles_finish():
    node = []
    for _ in range(200):
        node = [node, node]
    clique = [[] for _ in range(100)]
    for member in clique:
        member += clique
    assert content_hash(node) != content_hash(clique)


def test_the_nesting_limit():
    value = 0
    for _ in range(100_000):
        value = [value]
    content_hash(value)
    with pytest.raises(LimitError, match="100,000 levels") as error:
        content_hash([value])
    assert len(str(error.value)) < 500


def test_arrays_count_by_content():
    np = pytest.importorskip("numpy")
    a = np.arange(6, dtype="int32")
    variants = [a, a.view("float32"), a.reshape(2, 3), a.reshape(3, 2), a + 1, a[0], 0]
    assert len(set(map(content_hash, variants))) == len(variants)
    assert content_hash(np.asfortranarray(a.reshape(2, 3))) == content_hash(a.reshape(2, 3))


def test_big_arrays_are_not_copied():
    np = pytest.importorskip("numpy")
    array = np.zeros((4096, 4096))
    tracemalloc.start()
    content_hash([array, array.T, array[:, ::2]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 10


def test_frames_count_by_content():
    pd = pytest.importorskip("pandas")
    frames = [pd.DataFrame({"a": [1, 2], "b": ["x", word]}) for word in "yyz"]
    assert content_hash(frames[0]) == content_hash(frames[1]) != content_hash(frames[2])


def test_modules_count_with_their_weights():
    torch = pytest.importorskip("torch")
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.SiLU())
    before = content_hash(model)
    assert content_hash(copy.deepcopy(model)) == before
    model[0].weight.data[0, 0] += 1
    assert content_hash(model) != before


def test_recorded_objects_count_by_their_live_state_and_their_record():
    class Counter:
        def __init__(self, start, lock=None):
            self.count = start

    for make in (functools.partial(serialize, Counter), serialize_cls(type("Own", (Counter,), {}))):
        recorded = make(1, threading.Lock())  # which it does not keep
        assert content_hash(recorded) == content_hash(make(1))
        recorded.count += 1
        assert len(set(map(content_hash, [recorded, make(1), make(2)]))) == 3


def test_the_first_weights_of_an_argument_do_not_count():
    nn = pytest.importorskip("torch").nn
    one, two = (serialize(nn.Sequential, nn.Linear(2, 2)) for _ in range(2))
    assert content_hash(one) != content_hash(two)
    two.load_state_dict(one.state_dict())
    assert content_hash(one) == content_hash(two)


def test_every_nan_is_alike():
    """Processors differ in the sign that they give one."""
    assert content_hash(float("nan")) == content_hash(-float("nan"))


@pytest.mark.reference
def test_the_same_with_sisyphus(tmp_path):
    code = """
        from i6_serialization import HashAs, Path, content_hash
        print(content_hash([Path("/a"), Path("/a") + "b", HashAs(1, 2), Path]))
    """
    assert run_code(code, cwd=tmp_path, reference=True) == run_code(code, cwd=tmp_path)


def test_pinned_data():
    value = {"a": [1, -(2**70), 2.5, "é", b"x", None, True], (1, 2): {3, "4"}, "date": datetime.date(2020, 1, 2)}
    value["self"] = value
    assert content_hash(value) == "1586327e16326d773e78d53be4762a2f55568ef72eabf11371b3f664adc7c204"
