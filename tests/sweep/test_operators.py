import itertools
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    LimitError,
    OrderedSubset,
    Product,
    Select,
    Sequence,
    Subset,
    SweepError,
    generator,
)
from i6_serialization.sweep.options import built_in_options
from tests.support import run_code
from tests.sweep.spaces import points

CHOICES = {
    "a b c": lambda: Select("abc"),
    "a b c ab ac bc abc": lambda: Subset("abc"),
    "- a b ab": lambda: Subset("ab", include_empty=True),
    "ab ac bc -": lambda: Subset("abc", lengths=[2, 0, 4]),
    "a b ab ba": lambda: OrderedSubset("ab"),
    "ab ac ba bc ca cb": lambda: OrderedSubset(iter("abc"), lengths=iter([2])),
    "ax ay bx by": lambda: Product(["ab", iter("xy")]),
    "a b aa ab ba bb": lambda: Sequence("ab", max_len=2),
    "- aaa": lambda: Sequence("a", lengths=[0, 3]),
    "k l": lambda: Select({"k": 1, "l": 2}),
}


@pytest.mark.parametrize(("expected", "choose"), CHOICES.items())
def test_all_strategies_agree_on_the_options(expected, choose):
    ordered = points(choose)
    assert ["".join(option) or "-" for option in ordered] == expected.split()
    assert sorted(points(choose, strategy="shuffled", seed=1)) == sorted(ordered)
    assert set(itertools.islice(generator(choose).with_env(seed=1).generate(), 300)) == set(ordered)


@given(st.sampled_from(["Subset", "OrderedSubset", "Sequence"]), st.integers(0, 5), st.lists(st.integers(0, 4)))
def test_an_option_by_number_is_the_one_that_itertools_gives(op_type, size, lengths):
    reference = {
        "Subset": itertools.combinations,
        "OrderedSubset": itertools.permutations,
        "Sequence": lambda pool, length: itertools.product(pool, repeat=length),
    }[op_type]
    expected = [option for length in lengths for option in reference(range(size), length)]
    options = built_in_options(op_type, range(size), {"lengths": lengths})
    assert list(options) == [options.at(number) for number in range(options.count())] == expected


@pytest.mark.parametrize("strategy", ["dfs", "shuffled", "randomized"])
@pytest.mark.parametrize(
    "empty",
    [lambda: Select([]), lambda: Subset([]), lambda: Product([[1], []]), lambda: OrderedSubset([1], lengths=[2])],
)
def test_an_empty_domain_prunes_its_branch(strategy, empty):
    space = generator(lambda: empty() if Select([True, False]) else "kept").with_env(strategy=strategy)
    assert set(itertools.islice(space.generate(), 20)) == {"kept"}


@pytest.mark.parametrize("strategy", ["dfs", "shuffled", "randomized"])
def test_huge_domains_are_not_listed(strategy):
    space = generator(lambda: (Select(range(2**80)), Subset(range(200)), Sequence(range(10**9), lengths=[5])))
    assert len(set(itertools.islice(space.with_env(strategy=strategy).generate(), 5))) == 5


def test_an_endless_iterator_is_read_lazily_or_refused():
    space = generator(lambda: (Select(itertools.count()), Select("ab")))
    assert list(itertools.islice(space.generate(), 3)) == [(0, "a"), (0, "b"), (1, "a")]
    with pytest.raises(LimitError, match="use a range"):
        space.with_env(seed=0).call()


def test_a_set_has_the_same_order_in_every_process():
    code = """
        from i6_serialization import Select, generator
        print(list(generator(lambda: Select({"b", "c", "a", None})).generate()))
    """
    assert {run_code(code, PYTHONHASHSEED=seed) for seed in "123"} == {"['a', 'b', 'c', None]\n"}
    assert points(lambda: Select({10, 9, -math.inf})) == [-math.inf, 9, 10]


@pytest.mark.parametrize("strategy", ["dfs", "shuffled"])
def test_results_do_not_share_the_objects_of_a_domain_built_in_the_generator(strategy):
    def configs():
        config = Select([{"opt": "adam"}, {"opt": "sgd"}])
        (extra,) = Subset([[], ["dropout"]], lengths=[1])
        config["layers"] = Select([1, 2])
        extra.append(config["layers"])
        return config, extra

    found = [(config["opt"], config["layers"], extra) for config, extra in points(configs, strategy=strategy)]
    expected = [(opt, n, [*extra, n]) for opt in ("adam", "sgd") for extra in ([], ["dropout"]) for n in (1, 2)]
    assert sorted(map(repr, found)) == sorted(map(repr, expected))


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda: Select(3), r"like \[3\]"),
        (lambda: Product([1, 2]), "cannot choose from 1"),
        (lambda: Select([1], uid=7), "a uid is a name"),
        (lambda: Select([1], uuid="x"), "Did you mean uid="),
        (lambda: Select([1], model="x"), "context="),
        (lambda: Subset([1], length=1), "Did you mean lengths="),
        (lambda: Subset([1], max_len=1), "no option max_len"),
        (lambda: Subset([1], lengths=2), r"like \[2\]"),
        (lambda: Subset([1], lengths=[-1]), "from 0 up"),
        (lambda: Sequence([1]), "needs one of them"),
        (lambda: Sequence([1], max_len=1, lengths=[1]), "either max_len"),
    ],
)
def test_a_wrong_choice_says_how_to_write_it_even_if_exceptions_are_ignored(choose, message):
    with pytest.raises(SweepError, match=message):
        points(choose, ignore_exceptions=True)


def test_a_choice_outside_a_generator_is_an_error():
    with pytest.raises(SweepError, match=r"Select\(\) was called outside a generator"):
        Select([1])
    late = generator(lambda: lambda: Subset([1])).call()
    with pytest.raises(SweepError, match=r"Subset\(\) was called outside"):
        late()


def test_a_seed_gives_the_same_draws_on_every_python():
    space = generator(lambda: (Select(range(100)), Subset("abc")))
    assert list(itertools.islice(space.with_env(seed=7).generate(), 3)) == [(41, ("b",)), (83, ("a",)), (68, ("b",))]
    assert list(itertools.islice(space.with_env(strategy="shuffled", seed=7).generate(), 3)) == [
        (41, ("b",)),
        (50, ("b", "c")),
        (6, ("a",)),
    ]


def test_without_a_seed_the_random_module_decides():
    space = generator(lambda: Select(range(10**9)), strategy="randomized")
    random.seed(1)
    first = space.call(), space.call()
    random.seed(1)
    assert (space.call(), space.call()) == first
    assert first[0] != first[1]


@pytest.mark.parametrize("strategy", ["dfs", "shuffled"])
@pytest.mark.parametrize("item", [int, lambda number: [number]], ids=["numbers", "objects"])
@pytest.mark.parametrize(
    "choose",
    [Select, lambda pool: Product([pool])[0], lambda pool: Sequence(pool, max_len=1)[0]],
    ids=["Select", "Product", "Sequence"],
)
def test_a_domain_may_be_edited_after_the_choice(choose, item, strategy):
    @generator
    def orders():
        left, order = [item(number) for number in range(3)], []
        while left:
            order.append(choose(left))
            assert any(order[-1] is other for other in left)
            left.remove(order[-1])
        return tuple(order)

    found = list(orders.with_env(strategy=strategy, tracing=True).generate())
    assert sorted(order for order, _ in found) == list(itertools.permutations(map(item, range(3))))
    assert all(orders.with_env(replay=trace).call() == order for order, trace in found)
