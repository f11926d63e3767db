import enum
import functools
import math
import pathlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    DfsStrategy,
    Product,
    RandStrategy,
    Select,
    Strategy,
    Subset,
    generator,
    named_results,
    operator,
)
from tests.sweep.spaces import OPTIMIZER_POINTS, optimizers


class Norm(enum.Enum):
    LAYER = 1


def names(func, **options):
    return [name for name, _ in named_results(generator(func), **options)]


def test_a_name_lists_the_choices():
    assert dict(named_results(optimizers)) == dict(
        zip(
            ["opt-adam_1", "opt-adam_2", "opt-sgd_0.0_1", "opt-sgd_0.0_2", "opt-sgd_0.9_1", "opt-sgd_0.9_2"],
            OPTIMIZER_POINTS,
            strict=True,
        )
    )


@pytest.mark.parametrize(
    ("func", "expected"),
    [
        (lambda: Select([math.tanh, dict, functools.partial(max, 0), Norm.LAYER]), "tanh dict max LAYER"),
        (lambda: Select([None, True, 1e-5, -1]), "None True 1e-05 _-1"),
        (lambda: Select([(3, 3), {"dim": 8}, pathlib.PurePath("/data/train.txt")]), "3+3 dim-8 train.txt"),
        (lambda: Select(["Größe", "../../etc", "a b\n$(c)"]), "Grosse etc a-b-c"),
        (lambda: Select([object(), object(), lambda: 0]), "object.0 object.1 lambda"),
        (lambda: Select(["adam", "Adam", 1, "1"], uid="x/y"), "x-y-adam.0 x-y-Adam.1 x-y-1.2 x-y-1.3"),
        (lambda: Subset("ab", include_empty=True, uid="on"), "on-none on-a on-b on-a+b"),
        (lambda: Product([[1], "ab"]), "1+a 1+b"),
        (lambda: Select([7, 7]), "7.0 7.0@2"),
        (lambda: 0, "lambda"),
    ],
)
def test_values_get_readable_labels(func, expected):
    assert names(func) == expected.split()


@given(st.lists(st.lists(st.text() | st.floats() | st.text("aA_./", max_size=2), min_size=1, max_size=4), max_size=3))
def test_names_are_unique_and_safe_whatever_is_chosen(domains):
    found = names(lambda: [Select(domain) for domain in domains])
    assert len({name.lower() for name in found}) == math.prod(map(len, domains))
    assert all(re.fullmatch(r"\w[\w.+@-]{0,125}", name, re.ASCII) for name in found)


def test_long_names_are_cut_and_stay_distinct():
    found = names(lambda: [Select(["x" * 30]) for _ in range(10)] + [Select([1, 2])])
    assert [len(name) for name in found] == [120, 120]
    assert found[0] != found[1]


def test_a_name_is_taken_before_the_choice_is_edited():
    assert names(lambda: Select([{"a": 1}, {"a": 2}]).clear()) == ["a-1", "a-2"]


def test_a_limit_makes_no_further_run():
    runs = []
    assert names(lambda: runs.append(Select(range(10**12))), limit=2) == ["0", "1"]
    assert runs == [0, 1]


@pytest.mark.parametrize("strategy", ["dfs", "randomized"])
def test_a_sample_is_distinct_keeps_its_names_and_ends_on_a_smaller_space(strategy):
    space = optimizers.with_env(strategy=strategy, tracing=True)
    everything = list(named_results(space, sample=100, seed=1))
    assert sorted(everything) == sorted(named_results(optimizers))
    assert list(named_results(space, sample=3, seed=1)) == everything[:3]
    assert list(named_results(space, sample=3, limit=2, seed=1)) == everything[:2]
    assert list(named_results(space, sample=100, seed=2)) != everything


def test_a_sample_spreads_over_a_huge_space():
    space = generator(lambda: [Select(range(10)) for _ in range(30)])
    sampled = [digits for _, digits in named_results(space, sample=200)]
    assert all(set(column) == set(range(10)) for column in zip(*sampled, strict=True))


def test_a_sample_respects_the_replay_and_the_strategy_s_operators():
    class Doubling(DfsStrategy):
        @operator(name="Select", uid="opt")
        def doubled(self, domain, **kwargs):
            yield from (2 * value for value in domain)

    class Fixed(RandStrategy):
        @operator(name="Select", uid="opt")
        def fixed(self, domain, **kwargs):
            return "lion"

    def sampled(**settings):
        return {point[0] for _, point in named_results(optimizers.with_env(**settings), sample=50)}

    assert sampled(replay={"opt": ["sgd"]}) == {"sgd"}
    assert sampled(strategy=Doubling()) == {"adamadam", "sgdsgd"}
    assert sampled(strategy=Fixed()) == {"lion"}


def test_endless_draws_give_each_point_once_in_a_repeatable_order():
    space = optimizers.with_env(strategy="randomized")
    found = list(named_results(space))
    assert sorted(found) == sorted(named_results(optimizers))
    assert list(named_results(space, limit=6)) == found


def test_wrong_options_are_refused_at_once():
    class Own(Strategy):
        def is_finished(self):
            return True

    with pytest.raises(ArgumentError, match="cannot be -1"):
        named_results(optimizers, limit=-1)
    with pytest.raises(ArgumentError, match="cannot sample with Own"):
        named_results(optimizers.with_env(strategy=Own()), sample=1)
