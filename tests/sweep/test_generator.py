import inspect
import itertools
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    DfsStrategy,
    ExceptionAsContinue,
    Select,
    SweepError,
    generator,
    get_generator_by_name,
    get_group_by_name,
)
from tests.sweep.spaces import OPTIMIZER_POINTS, bits, optimizers, points

TREES = st.recursive(st.integers(), lambda trees: st.lists(trees, max_size=4), max_leaves=30)


def test_later_choices_depend_on_earlier_ones():
    assert list(optimizers.generate()) == OPTIMIZER_POINTS
    assert optimizers.call() == optimizers() == OPTIMIZER_POINTS[0]


@given(TREES, st.booleans(), st.integers())
def test_a_recursive_generator_finds_every_leaf_once(tree, caching, seed):
    def leaves(node):
        return [leaf for child in node for leaf in leaves(child)] if isinstance(node, list) else [node]

    @generator(caching=caching)
    def descend(node):
        return descend(Select(node)) if isinstance(node, list) else node

    pairs = generator(lambda: (descend(tree), Select("xy"), descend(tree)))
    expected = list(itertools.product(leaves(tree), "xy", leaves(tree)))
    assert list(pairs.generate()) == expected
    assert sorted(pairs.with_env(strategy="shuffled", seed=seed).generate()) == sorted(expected)


def test_results_are_computed_on_demand():
    runs = []
    results = generator(lambda: runs.append(Select(range(10)))).generate()
    assert runs == []
    next(results), next(results)
    assert runs == [0, 1]


def test_memory_does_not_grow_with_the_number_of_points():
    def peak(length):
        tracemalloc.start()
        try:
            space = generator(lambda: [Select(range(length)) for _ in range(3)])
            assert sum(1 for _ in space.generate()) == length**3
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(20) < peak(2) + 10_000  # 8,000 points: under two bytes for each


def test_plain_helpers_closures_and_methods_make_choices():
    def helper(values):
        return Select(values)

    class Space:
        def __init__(self, sizes):
            self.sizes = sizes

        @generator
        def inner(self):
            return helper(self.sizes)

        @generator
        def outer(self, factor):
            return self.inner() * factor

        @staticmethod
        @generator
        def static():
            return Select("ab")

        @generator
        @classmethod
        def of_class(cls):
            return cls, Select("ab")

    assert list(Space([1, 2]).outer.generate(10)) == [10, 20]
    assert list(Space.outer.generate(Space([3]), factor=2)) == [6]
    assert list(inspect.signature(Space([]).outer).parameters) == ["factor"]
    assert list(Space([]).static.generate()) == ["a", "b"]
    assert list(Space.of_class.generate()) == [(Space, "a"), (Space, "b")]


def test_a_function_without_source_works():
    names = {"generator": generator, "Select": Select}
    exec("@generator\ndef cell(): return Select([1, 2])", names)
    assert list(names["cell"].generate()) == [1, 2]


def test_generate_call_and_with_env_inside_a_generator_run_by_themselves():
    def outer():
        return Select(bits.generate(1)), bits.call(1), bits.with_env(replay={"bit": ["1"]})(1), Select("ab")

    assert points(outer) == [(bit, "0", "1", letter) for bit in "01" for letter in "ab"]


def test_exceptions_prune_or_say_which_point_failed():
    def inverse():
        value = Select([1, 0, 2, 4], uid="value")
        if value == 2:
            raise ExceptionAsContinue
        return 1 / value

    assert points(inverse, ignore_exceptions=True) == [1, 0.25]
    with pytest.raises(ZeroDivisionError) as caught:
        points(inverse)
    if sys.version_info >= (3, 11):
        assert caught.value.__notes__ == ["in the generator inverse, after choosing value=0"]
    with pytest.raises(SweepError, match="outside a generator"):
        Select([1])


def test_a_space_without_points_is_an_error_for_call_and_for_endless_draws(monkeypatch):
    monkeypatch.setattr("i6_serialization.sweep.iteration.MAX_FRUITLESS_DRAWS", 50)
    nothing = generator(lambda: Select([]))
    assert list(nothing.generate()) == []
    with pytest.raises(SweepError, match="has no result"):
        nothing.call()
    with pytest.raises(SweepError, match="dropped 50 random draws"):
        nothing.with_env(seed=0).call()


def test_a_run_may_be_dropped_earlier_than_the_one_before():
    done = set()

    def first_of_each():
        letter = Select("ab")
        if letter in done:
            raise ExceptionAsContinue
        done.add(letter)
        return letter, Select([1, 2, 3])

    assert points(first_of_each) == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("strategy", ["dfs", "shuffled"])
def test_a_generator_whose_path_wanders_is_refused(strategy):
    runs = itertools.count()
    with pytest.raises(SweepError, match="'run0' in <lambda> in one run and to Select 'run1'"):
        points(lambda: Select([1, 2], uid=f"run{next(runs)}"), strategy=strategy)


@pytest.mark.parametrize("settings", [{}, {"strategy": DfsStrategy()}, {"seed": 3}, {"replay": {"opt": ["sgd"]}}])
def test_interleaved_iterations_stay_apart(settings):
    space = optimizers.with_env(**settings)
    alone = list(itertools.islice(space.generate(), 4))
    ahead, behind = space.generate(), space.generate()
    next(ahead)
    assert [(next(behind), next(ahead)) for _ in range(3)] == list(itertools.pairwise(alone))


def test_threads_stay_apart():
    barrier = threading.Barrier(4)

    @generator
    def in_step(offset):
        first = Select([offset, offset + 1])
        barrier.wait(timeout=60)
        return first, Select("ab")

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda offset: list(in_step.generate(offset)), [0, 10, 20, 30]))
    assert found == [list(itertools.product([n, n + 1], "ab")) for n in (0, 10, 20, 30)]


def test_a_cached_sub_generator_runs_once_for_each_of_its_points_and_still_shows_in_traces():
    runs = []

    @generator(caching=True)
    def costly():
        runs.append(Select("ab", uid="letter") + Select("c"))
        return runs[-1]

    def whole():
        return costly(), Select([1, 2, 3])

    traced = points(whole, tracing=True)
    assert [result for result, _ in traced] == list(itertools.product(["ac", "bc"], [1, 2, 3]))
    assert runs == ["ac", "bc"]
    assert traced[4][1].as_replay() == {"letter": ["b"], "/costly/Select@@0": ["c"], "/whole/Select@@1": [2]}
    assert points(whole, replay={"letter": ["b"]}) == [("bc", 1), ("bc", 2), ("bc", 3)]


def test_generators_are_found_by_name_and_group_and_configured_together():
    for _ in range(2):  # as when a notebook's cell is run again

        @generator(name="test-low", group="test-bits", metadata={"by": "test"})
        def low():
            return Select([0, 1])

        @generator(group="test-bits")
        def high():
            return Select([0, 2])

    assert get_generator_by_name("test-low") is low
    assert low.metadata == {"by": "test"}
    assert get_group_by_name("test-bits") == [low, high]
    low.set_default_strategy(DfsStrategy(operator_iterator_bound=1))
    assert list(high.generate()) == [0]
    low.set_default_strategy("dfs", as_group=False)
    assert (list(low.generate()), list(high.generate())) == ([0, 1], [0])
    with pytest.raises(ArgumentError, match="test-low"):
        get_generator_by_name("low")
    with pytest.raises(ArgumentError, match="test-bits"):
        get_group_by_name("bits")


def test_a_generator_keeps_its_function_s_face_and_can_be_pickled():
    assert (bits.__name__, bits.__doc__, str(inspect.signature(bits))) == ("bits", "Strings of 0 and 1.", "(length)")
    assert pickle.loads(pickle.dumps(bits)) is bits
    local = generator(lambda: Select([1, 2]))
    assert list(local.generate()) == list(pickle.loads(cloudpickle.dumps(local)).generate())


def yielding():
    yield 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: generator("randomized"), "by keyword"),
        (lambda: generator(yielding), "uses yield"),
        (lambda: bits.with_env(strategy="bfs"), "'dfs', 'shuffled'"),
        (lambda: bits.with_env(strategy=DfsStrategy), "instance"),
        (lambda: bits.with_env(strategy="dfs", seed=1), "seed= goes with"),
        (lambda: bits.with_env(hooks=[print]), "subclass of Hook"),
    ],
)
def test_wrong_settings_are_refused_where_they_are_written(mistake, message):
    with pytest.raises(ArgumentError, match=message):
        mistake()
