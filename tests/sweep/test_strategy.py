import itertools

import pytest

from i6_serialization import (
    ArgumentError,
    DfsStrategy,
    ExceptionAsContinue,
    GeneratorModel,
    Hook,
    RandStrategy,
    Select,
    Strategy,
    SweepError,
    generator,
    method,
    operator,
    stub,
)
from tests.sweep.spaces import bits, optimizers, points


@stub
def Between(domain, **kwargs): ...


@stub
def note(text): ...


class Ranges(DfsStrategy):
    def __init__(self):
        self.notes = []

    @operator
    def Between(self, domain, step=1, **kwargs):
        yield from range(domain[0], domain[1] + 1, step)

    @method
    def note(self, text):
        self.notes.append(text)
        return len(self.notes)


def test_a_strategy_brings_its_own_operators_and_helpers():
    strategy = Ranges()
    space = generator(lambda: (Between((2, 6), step=2, uid="size"), note("ran")), strategy=strategy)
    assert list(space.generate()) == [(2, 1), (4, 2), (6, 3)]
    assert strategy.notes == ["ran"] * 3
    assert space.with_env(replay={"size": [4]}).call() == (4, 4)
    with pytest.raises(SweepError, match="Between 'size' in <lambda>: DfsStrategy has no operator"):
        space.with_env(strategy="dfs").call()


@pytest.mark.parametrize("scope", [{"uid": "x"}, {"tags": ["t", "u"]}, {"gen_name": "inner"}, {"gen_group": "scoped"}])
def test_an_operator_serves_only_its_scope(scope):
    class Backwards(DfsStrategy):
        @operator(name="Select", **scope)
        def backwards(self, domain, **kwargs):
            return reversed(domain)

    @generator(group="scoped")
    def inner():
        return Select("ab", uid="x", tags="t")

    assert points(lambda: inner() + Select("12"), strategy=Backwards()) == ["b1", "b2", "a1", "a2"]


def test_the_subclass_wins_and_a_tie_is_an_error():
    class First(DfsStrategy):
        @operator(name="Select")
        def first(self, domain, **kwargs):
            return domain[:1]

    class Overriding(DfsStrategy):
        def Select(self, domain, **kwargs):
            return list(super().Select(domain))[1:]

    class Tied(DfsStrategy):
        @operator(name="Select", uid="bit")
        def by_uid(self, domain, **kwargs): ...

        @operator(name="Select", gen_name="bits")
        def by_name(self, domain, **kwargs): ...

    assert list(bits.with_env(strategy=First()).generate(2)) == ["00"]
    assert list(bits.with_env(strategy=Overriding()).generate(2)) == ["11"]
    with pytest.raises(SweepError, match="by_uid and by_name"):
        bits.with_env(strategy=Tied()).call(1)


def test_a_strategy_from_scratch():
    class Diagonal(Strategy):
        def init(self):
            self.run = 0

        def finish_run(self):
            self.run += 1

        def is_finished(self):
            return self.run == 2

        @operator
        def Select(self, domain, **kwargs):
            return domain[self.run]

    space = bits.with_env(strategy=Diagonal())
    assert list(zip(space.generate(2), space.generate(3), strict=True)) == [("00", "000"), ("11", "111")]


def test_a_random_strategy_s_own_operator_is_seeded():
    class Uniform(RandStrategy):
        @operator
        def Between(self, domain, **kwargs):
            return self.rng.uniform(*domain)

    space = generator(lambda: Between((1, 2)))
    drawn = [space.with_env(strategy=Uniform(seed)).call() for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert all(1 <= value <= 2 for value in drawn)


class Nearest(GeneratorModel):
    def infer(self, domain, context=None, op_info=None, keep=None):
        if op_info.uid == "unknown":
            raise NotImplementedError
        return None if context is None else sorted(domain, key=lambda value: abs(value - context))[:keep]


def test_a_model_orders_and_narrows_the_choices_that_it_knows():
    space = generator(lambda: (Select([1, 5, 9], context=8, keep=2), Select("a", uid="unknown"), Select("x")))
    assert list(space.with_env(model=Nearest()).generate()) == [(9, "a", "x"), (5, "a", "x")]
    space.set_default_model(Nearest())
    assert {point[0] for point in itertools.islice(space.with_env(seed=0).generate(), 50)} == {5, 9}


class Log(Hook):
    def __init__(self):
        self.events = []

    def init(self, f_args, f_kwargs):
        self.events.append(f"init{f_args}")

    def init_run(self, f_args, f_kwargs):
        self.events.append("[")

    def before_op(self, domain, op_info, **kwargs):
        self.events.append(f"{op_info.sid} of {domain}")

    def after_op(self, retval, **kwargs):
        self.events.append(retval)

    def finish_run(self):
        self.events.append("]")

    def finish(self):
        self.events.append("finish")


def test_hooks_see_every_step_also_when_the_iteration_is_left_early():
    whole, first = Log(), Log()
    list(bits.with_env(hooks=[whole]).generate(1))
    bits.with_env(hooks=[first]).call(1)
    asked = "/bits/Select@bit@0 of 01"
    assert whole.events == ["init(1,)", "[", asked, "0", "]", "[", asked, "1", "]", "finish"]
    assert first.events == ["init(1,)", "[", asked, "0", "]", "finish"]


class NoAdam(Hook):
    def after_op(self, retval, **kwargs):
        if retval == "adam":
            raise ExceptionAsContinue


def test_a_hook_prunes():
    assert {point[0] for point in optimizers.with_env(hooks=[NoAdam()]).generate()} == {"sgd"}


def test_default_hooks_reach_the_group():
    one = generator(lambda: Select(["adam", "sgd"]), name="hooked-one", group="hooked")
    other = generator(lambda: Select(["adam", "lion"]), name="hooked-other", group="hooked")
    hook = NoAdam()
    one.register_default_hooks(hook)
    assert (one.call(), other.call()) == ("sgd", "lion")
    other.deregister_default_hook(hook)
    assert (one.call(), other.call()) == ("adam", "adam")
    with pytest.raises(ArgumentError, match="not a default hook"):
        one.deregister_default_hook(hook)
