import itertools
import json
import math
import pickle

import pytest

from i6_serialization import (
    ArgumentError,
    ExceptionAsContinue,
    GeneratorModel,
    OrderedSubset,
    Product,
    ReplayError,
    Select,
    Sequence,
    Subset,
    generator,
)
from tests.sweep.spaces import OPTIMIZER_POINTS, bits, optimizers, points


@generator
def every_operator():
    return (
        Select([1, 1.0, True, math.inf]),
        Subset("aab", lengths=[2], uid="subset"),
        OrderedSubset([(1, 2), None]),
        Product(["ab", range(2)]),
        Sequence("xy", max_len=2),
    )


def test_a_trace_tells_what_was_chosen():
    result, trace = bits.with_env(tracing=True).call(length=2)
    assert (result, trace.f_inputs) == ("00", ((), {"length": 2}))
    assert [(step.op_info.uid, step.op_info.index, step.choice, step.domain) for step in trace.op_traces] == [
        ("bit", 0, "0", "01"),
        ("bit", 1, "0", "01"),
    ]


def test_a_trace_repeats_its_run_also_after_being_stored():
    for result, trace in itertools.islice(every_operator.with_env(seed=0, tracing=True).generate(), 100):
        for replay in (trace, pickle.loads(pickle.dumps(trace)), json.loads(json.dumps(trace.as_replay()))):
            assert repr(list(every_operator.with_env(replay=replay).generate())) == repr([result])


def test_a_trace_brings_its_arguments_and_ends_a_random_iteration():
    result, trace = bits.with_env(seed=5, tracing=True).call(20)
    assert list(bits.with_env(strategy="randomized", replay=trace).generate()) == [result]


def test_a_trace_finds_objects_that_each_run_builds_anew_and_edits():
    class Layer:
        def __init__(self, size):
            self.size = size

    @generator
    def space():
        config = Select([{"opt": "adam"}, {"opt": "sgd"}])
        config["size"] = Select([Layer(1), Layer(2)]).size
        config["act"] = Select([lambda: "relu", lambda: "gelu"])()
        return config

    for result, trace in list(space.with_env(tracing=True).generate()):
        again = space.with_env(replay=trace).call()
        assert again == result
        assert again is not result


def test_a_trace_repeats_what_a_model_chose_beyond_the_domain():
    class Doubling(GeneratorModel):
        def infer(self, domain, **kwargs):
            return [2 * max(domain)]

    space = generator(lambda: Select([1, 2]))
    _, trace = space.with_env(model=Doubling(), tracing=True).call()
    assert space.with_env(replay=trace).call() == 4


def dropping():
    raise ExceptionAsContinue


@pytest.mark.parametrize(
    ("func", "message"),
    [
        (lambda: bits(3), "ends after 2 choices"),
        (lambda: bits(1), "returned before Select 'bit' in bits"),
        (lambda: Select("01", uid="digit"), "its choice 1 is Select 'bit' in bits, and the generator's is"),
        (lambda: Select("ab", uid="bit"), "does not offer '0'; it chooses from 'ab'"),
        (dropping, "drops this point"),
    ],
)
def test_a_trace_that_does_not_fit_says_where(func, message):
    _, trace = generator(lambda: bits(2)).with_env(tracing=True).call()
    with pytest.raises(ReplayError, match=message):
        points(func, replay=trace)


def test_a_trace_does_not_take_another_object_at_the_same_position():
    _, trace = generator(lambda: Select([{"dim": 1}])).with_env(tracing=True).call()
    with pytest.raises(ReplayError, match="does not offer"):
        points(lambda: Select([{"dim": 2}]), replay=trace)


def test_a_partial_replay_leaves_the_other_choices_free():
    sgd = optimizers.with_env(replay={"opt": ["sgd"]})
    assert list(sgd.generate()) == OPTIMIZER_POINTS[2:]
    assert set(itertools.islice(sgd.with_env(seed=0).generate(), 50)) == set(OPTIMIZER_POINTS[2:])
    assert list(bits.with_env(replay={"bit": ["1", "0"]}).generate(2)) == ["10"]


def test_values_that_fit_only_some_branches_keep_those():
    def sizes():
        name = Select(["small", "none", "large"])
        return name, None if name == "none" else Select([1, 2] if name == "small" else [3, 4], uid="size")

    assert points(sizes, replay={"size": [4]}) == [("none", None), ("large", 4)]
    assert points(lambda: bits(Select([1, 2, 3])), replay={"bit": ["1", "0"]}) == ["10"]


def test_a_partial_replay_finds_arrays_and_nan():
    np = pytest.importorskip("numpy")
    replay = {"a": [np.ones(2)], "b": [float("nan")]}
    ((array, number),) = points(
        lambda: (Select([np.zeros(3), np.ones(2)], uid="a"), Select([0.0, math.nan], uid="b")), replay=replay
    )
    assert array.tolist() == [1, 1]
    assert math.isnan(number)


@pytest.mark.parametrize(
    ("replay", "message"),
    [
        ({"opt": ["lion"]}, r"Select 'opt' in optimizers does not offer 'lion'; it chooses from \['adam', 'sgd'\]"),
        ({"opt": ["sgd", "adam"]}, "2 values for 'opt', but a run makes that choice 1 time"),
        ({"optt": ["sgd"]}, "Did you mean 'opt'"),
    ],
)
def test_a_partial_replay_that_fits_nowhere_says_why(replay, message, monkeypatch):
    monkeypatch.setattr("i6_serialization.sweep.iteration.MAX_FRUITLESS_DRAWS", 50)
    space = optimizers.with_env(replay=replay)
    for use in (lambda: list(space.generate()), space.call, space.with_env(seed=0).call):
        with pytest.raises(ReplayError, match=message):
            use()


@pytest.mark.parametrize("subset", [("a",), ("b", "b"), ("a", "z"), "ab"])
def test_a_replayed_tuple_must_be_one_of_the_options(subset):
    with pytest.raises(ReplayError, match="does not offer"):
        every_operator.with_env(replay={"subset": [subset]}).call()


def test_too_few_values_are_an_error():
    with pytest.raises(ReplayError, match="made more often than the 1 time"):
        bits.with_env(replay={"bit": ["1"]}).call(2)


@pytest.mark.parametrize("replay", [{"opt": "sgd"}, {"opt": []}, {0: [1]}, ["sgd"]])
def test_a_replay_of_the_wrong_shape_is_refused_at_once(replay):
    with pytest.raises(ArgumentError, match="like"):
        optimizers.with_env(replay=replay)
