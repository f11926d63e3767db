import copy
import dataclasses
import functools
import inspect
import logging
import pickle
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    ArgumentError,
    AutoFuncCallIdentifier,
    CacheBase,
    CheckpointFailedError,
    CheckpointFailedWarning,
    CheckpointNotExist,
    DecoratorCheckpoint,
    ExpensiveOverheadWarning,
    FuncCallContext,
    FuncCallIdentifierBase,
    PickleFileCache,
    SideEffectWarning,
    Unhashed,
    checkpoint,
    defaults,
)

pytestmark = pytest.mark.filterwarnings(
    "error::i6_serialization.CheckpointFailedWarning", "ignore::i6_serialization.ExpensiveOverheadWarning"
)


@checkpoint
def echo(a, b=2, *rest, c=3, **more):
    """Return what came in."""
    print("ran")
    return a, b, rest, c, more


@checkpoint
def fibonacci(n):
    print("ran")
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@dataclasses.dataclass
class Scorer:
    scale: int

    @checkpoint
    def score(self, x):
        print("ran")
        return self.scale * x

    @checkpoint
    @classmethod
    def make(cls, scale):
        print("ran")
        return cls(scale)

    @staticmethod
    @checkpoint
    def double(x):
        print("ran")
        return 2 * x

    @property
    @checkpoint
    def square(self):
        print("ran")
        return self.scale**2

    def __call__(self, x):
        return self.scale * x


def test_spellings_of_one_call_share_an_entry(runs):
    results = [echo(1, x=4, y=5), echo(1, y=5, x=4), echo(a=1, b=2, x=4, y=5), echo(1, 2, c=3, x=4, y=5)]
    assert results == [(1, 2, (), 3, {"x": 4, "y": 5})] * 4
    assert runs() == 1


def test_sharing_does_not_count(runs):
    a = [1, {"b": 2}]
    assert echo([a, a]) == echo([a, copy.deepcopy(a)])
    assert runs() == 1


def test_equal_values_of_other_types_differ():
    assert [type(echo(value)[0]) for value in (1, 1.0, True) * 2] == [int, float, bool] * 2


def test_arrays_go_by_content_dtype_and_shape(runs):
    np = pytest.importorskip("numpy")
    arrays = [np.zeros(4, "i4"), np.zeros(4, "f4"), np.zeros((2, 2), "i4"), np.zeros(2, "i8"), np.ones(4, "i4")]
    arrays.append(np.asfortranarray(np.arange(60_000).reshape(200, 300)))
    for array in arrays * 2:
        result = echo(array.copy("K"))[0]
        assert result.dtype == array.dtype and np.array_equal(result, array) and result.flags.writeable
    assert runs() == len(arrays)


def test_frames_and_tensors_go_by_content(runs):
    pd, torch = pytest.importorskip("pandas"), pytest.importorskip("torch")
    for value in 1, 2, 1, 2:
        assert echo(pd.DataFrame({"a": [value], "b": ["x"]}))[0].a[0] == value
        assert echo(torch.tensor([value]))[0].item() == value
    assert runs() == 4


_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.0, -0.0, 1.0, "", "1", b"1"]),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(st.just("k"), inner),
    max_leaves=4,
)


def test_no_call_gets_the_result_of_another():
    @given(st.lists(_values, min_size=1, max_size=3), st.dictionaries(st.sampled_from(["c", "rest", "more"]), _values))
    def check(args, kwargs):
        assert repr(echo(*args, **kwargs)[:4]) == repr(echo.__wrapped__(*args, **kwargs)[:4])
        assert echo(*args, **kwargs)[4] == {name: value for name, value in kwargs.items() if name != "c"}

    check()


def test_the_function_looks_like_the_original():
    assert (echo.__name__, echo.__doc__) == ("echo", "Return what came in.")
    assert str(inspect.signature(echo)) == "(a, b=2, *rest, c=3, **more)"
    assert pickle.loads(pickle.dumps(echo)) is echo


def test_recursion_is_cached_at_each_level(runs):
    assert (fibonacci(10), runs()) == (55, 11)
    assert (fibonacci(11), runs()) == (89, 1)


def test_rerun_runs_and_stores():
    now = checkpoint(time.time_ns)
    first = now()
    assert first == now() != now.rerun() == now()


def test_none_is_a_result_and_an_exception_is_not(runs):
    @checkpoint
    def check(x):
        print("ran")
        if x:
            raise CheckpointNotExist("from the function")

    assert (check(0), check(0), runs()) == (None, None, 1)
    for _ in range(2):
        with pytest.raises(CheckpointNotExist, match="from the function") as caught:
            check(1)
        assert caught.value.__context__ is None
    assert runs() == 2


def test_wrong_arguments_raise_the_functions_own_error():
    with pytest.raises(TypeError, match="missing 1 required positional argument"):
        echo()


def test_arguments_are_keyed_as_they_came_in():
    @checkpoint
    def pop(items):
        return items.pop()

    with pytest.warns(SideEffectWarning):
        assert [pop([1, 2]), pop([1]), pop([1, 2])] == [2, 1, 2]
    assert pop.why([3]).differences == ("argument items differs: [1] -> [3]",)


def test_changing_a_result_does_not_change_the_entry():
    for _ in range(2):
        echo([1])[0].append(2)
    assert echo([1])[0] == [1]


def test_methods(runs):
    assert [Scorer(2).score(3), Scorer(2).score(x=3), Scorer.score(Scorer(2), 3), Scorer(3).score(3)] == [6, 6, 6, 9]
    assert runs() == 2
    assert Scorer(2).score.why(3) and not Scorer(4).score.why(3)
    assert (Scorer(2).score.rerun(3), runs()) == (6, 1)
    assert pickle.loads(pickle.dumps(Scorer(2).score))(3) == 6
    assert str(inspect.signature(Scorer(2).score)) == "(x)"
    for _ in range(2):
        assert (Scorer.make(5), Scorer.double(4), Scorer(3).square) == (Scorer(5), 8, 9)
    assert runs() == 3


def test_partials_and_callable_objects():
    assert [checkpoint(functools.partial(pow, base))(3) for base in (2, 3, 2)] == [8, 27, 8]
    for options in {}, {"version": "1"}:
        assert [checkpoint(**options)(Scorer(scale))(3) for scale in (2, 3, 2)] == [6, 9, 6]
        assert [checkpoint(**options)(Scorer(scale).__call__)(3) for scale in (2, 3, 2)] == [6, 9, 6]


def test_unhashed_arguments(runs):
    @checkpoint(unhashed=["verbose", "lock"])
    def work(x, verbose=False, **options):
        print("ran")
        return x

    assert [work(1), work(1, True), work(1, lock=threading.Lock()), work(1, other=1)] == [1] * 4
    assert runs() == 2
    echo(1, Unhashed(4))
    echo(1, Unhashed(8))
    assert runs() == 1


def test_version_stands_in_for_the_logic():
    def define(answer, version):
        @checkpoint(version=version)
        def work():
            return answer

        return work

    assert [define(1, "1")(), define(2, "1")(), define(3, "2")(), define(4, None)(), define(5, None)()] == [
        1,
        1,
        3,
        4,
        5,
    ]


@pytest.mark.parametrize(
    ("decorate", "message"),
    [
        (lambda: checkpoint(on_error="loud"), "choose 'raise'"),
        (lambda: checkpoint(cache_pickle_protocol=99), "protocol is 99"),
        (lambda: checkpoint(version=[2]), "give a string"),
        (lambda: checkpoint(version="2")(lambda: 0), "not a lambda"),
        (lambda: checkpoint(unhashed=["verbos"])(lambda verbose: 0), r"'verbos'.*\(verbose\)"),
        (lambda: checkpoint(lambda: (yield)), "generator"),
        (lambda: checkpoint(property(len)), "below @property"),
        (lambda: DecoratorCheckpoint(AutoFuncCallIdentifier(), "folder"), "CacheBase"),
    ],
)
def test_mistakes_are_refused_where_they_are_written(decorate, message):
    with pytest.raises(ArgumentError, match=message):
        decorate()


def _size(thing):
    return threading.Lock() if thing == "unpicklable result" else 7


@pytest.fixture(params=["make the key", "load the result", "save the result"])
def trouble(request, folder):
    """The step that fails, and an argument of `_size` on which it does."""
    if request.param == "load the result":
        checkpoint(_size)("x")
        (entry,) = folder.glob("*.entry")
        entry.write_bytes(entry.read_bytes()[:-40])
    arguments = {"make the key": threading.Lock(), "load the result": "x", "save the result": "unpicklable result"}
    return request.param, arguments[request.param]


def test_on_error_raise(trouble):
    step, argument = trouble
    with pytest.raises(CheckpointFailedError, match=f"cannot {step} of .*_size") as caught:
        checkpoint(on_error="raise")(_size)(argument)
    assert caught.value.__cause__ is not None


def test_on_error_warn_is_the_default(trouble):
    step, argument = trouble
    with pytest.warns(CheckpointFailedWarning, match=step) as caught:
        assert type(checkpoint(_size)(argument)) is type(_size(argument))
    assert caught[0].filename == __file__


def test_on_error_ignore(trouble, folder):
    assert type(checkpoint(on_error="ignore")(_size)(trouble[1])) is type(_size(trouble[1]))
    assert not list(folder.glob(".*.tmp"))


def test_defaults_reach_functions_decorated_earlier(monkeypatch, tmp_path):
    monkeypatch.setitem(defaults, "cache.filesystem.directory", str(tmp_path / "elsewhere"))
    monkeypatch.setitem(defaults, "cache.pickle_protocol", 3)
    monkeypatch.setitem(defaults, "checkpoint.on_error", "raise")
    echo(1)
    (entry,) = (tmp_path / "elsewhere").glob("*.entry")
    assert entry.read_bytes().split(b"\n", 2)[2].startswith(b"\x80\x03")
    with pytest.raises(CheckpointFailedError, match="argument b"):
        echo(1, threading.Lock())


def test_options_win_over_defaults(tmp_path, folder):
    checkpoint(tmp_path / "own", cache_pickle_protocol=2)(_size)(1)
    (entry,) = (tmp_path / "own").glob("*.entry")
    assert entry.read_bytes().split(b"\n", 2)[2].startswith(b"\x80\x02") and not folder.exists()


def test_hits_and_misses_are_logged(caplog):
    with caplog.at_level(logging.INFO, "i6_serialization.cache"):
        echo(1), echo(1), echo.rerun(1)
    assert [line.partition(" (")[0] for line in caplog.messages] == [
        f"{event}: {__name__}.echo" for event in ("miss", "hit", "rerun")
    ]


class ByFirstArgument(FuncCallIdentifierBase):
    def identify(self, context):
        return context.qualified_name, next(iter(context.arguments.values()))


class InMemory(CacheBase):
    def __init__(self, delay=0):
        self.results, self.delay = {}, delay

    def retrieve(self, context_id):
        if context_id not in self.results:
            raise CheckpointNotExist
        return self.results[context_id]

    def save(self, context_id, result):
        time.sleep(self.delay)
        self.results[context_id] = result


@pytest.mark.parametrize("store", [InMemory, PickleFileCache])
def test_identifier_and_store_can_be_replaced(store):
    power = DecoratorCheckpoint(ByFirstArgument(), store(), "raise")(pow)
    assert [power(2, 3), power(2, 4), power(3, 2)] == [8, 8, 9]
    assert power.why(2, 9) and not power.why(4, 1)


def test_context_names():
    context = FuncCallContext(Scorer(2).__call__, (), {"x": 1})
    assert (context.qualified_name, context.full_name) == ("Scorer.__call__", f"{__name__}.Scorer.__call__")
    assert context.arguments == {"self": Scorer(2), "x": 1}


def test_a_cache_slower_than_the_call_is_reported():
    sleep = DecoratorCheckpoint(ByFirstArgument(), InMemory(delay=0.15))(lambda seconds: time.sleep(seconds))
    with pytest.warns(ExpensiveOverheadWarning, match="faster without"):
        sleep(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sleep(0.6)


def test_threads():
    with ThreadPoolExecutor(8) as pool:
        assert [result[0] for result in pool.map(echo, [1, 2, 3] * 40)] == [1, 2, 3] * 40
