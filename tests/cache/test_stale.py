"""Edits and arguments that change a result. Each is run through the cache, which must give what the function does."""

import collections
import functools

import pytest

from i6_serialization import Select, SweepError, checkpoint, generator, json_dumps, serialize, serialize_cls
from tests.source.support import load  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.filterwarnings(
    "ignore::i6_serialization.ExpensiveOverheadWarning", "ignore::i6_serialization.SideEffectWarning"
)

cached = checkpoint(on_error="raise")

# `$` is 1, and then 2.
EDITS = {
    "which list is added to": "L1, L2 = [], []\ndef size(): return len(L1)\ndef f():\n L$.append(0)\n return size()",
    "a counter that another function reads": "def g(): g.calls += 1\ng.calls = $\ndef f(): return g.calls",
    "a private attribute of a function": "def f(): return f._k\nf._k = $",
    "an attribute that a wrapper sets anew": (
        "import functools\ndef g(): pass\ng.k = 0\n@functools.wraps(g)\ndef w(): pass\nw.k = $\n"
        "def k(func): return func.k\ndef f(): return k(w)"
    ),
    "the name of a helper that is read": "def m$(): pass\ndef f(): return m$.__name__",
    "the names of listed helpers": "def m$(): pass\nALL = [m$]\ndef f(): return [m.__name__ for m in ALL]",
    "the order of a global dict": "D = {$: 0, 3 - $: 0}\ndef f(): return list(D)",
    "a global behind a class attribute": "k = $\ndef f():\n class A:\n  k = k\n return A.k",
    "a special method that is no function": "class A:\n __call__ = staticmethod((0).__add__ if $ == 1 else str)\n"
    "def f(): return A()(1)",
    "a partial method": "import functools\nclass A:\n def g(self, k): return k\n"
    " __call__ = functools.partialmethod(g, $)\ndef f(): return A()()",
    "the metadata of a field": "import dataclasses as d\n@d.dataclass\nclass A:\n x: int = d.field(metadata={'k': $})\n"
    "def f(): return d.fields(A)[0].metadata['k']",
    "a helper found in globals()": "def g(): return $\ndef f(): return globals()['g']()",
    "a constant found by eval": "K = $\ndef f(): return eval('K')",
    "a helper found in sys.modules": "import sys\ndef g(): return $\n"
    "def f(): return getattr(sys.modules[__name__], 'g')()",
    "a context variable": "import contextvars\nV = contextvars.ContextVar('v', default=$)\ndef f(): return V.get()",
    "thread-local settings": "import threading\nS = threading.local()\nS.k = $\ndef f(): return S.k",
    "a weak registry": "import weakref\ndef g(): return $\nR = weakref.WeakValueDictionary(g=g)\n"
    "def f(): return R['g']()",
    "a weak reference": "import weakref\ndef g(): return $\nR = weakref.ref(g)\ndef f(): return R()()",
    "a future": "from concurrent.futures import Future\nF = Future()\nF.set_result($)\ndef f(): return F.result()",
    "a shared number": "import multiprocessing as m\nV = m.Value('i', $)\ndef f(): return V.value",
    "the factory of a defaultdict": "import collections\nD = collections.defaultdict(lambda: $)\n"
    "def f(): return D.copy()[0]",
    "the generator of a strategy": "import random, i6_serialization as s\nclass Own(s.DfsStrategy):\n"
    " def __init__(self): self.rng = random.Random($)\nS = Own()\ndef f(): return S.rng.getstate()",
    "the pickling of a recorded class": "import copy, i6_serialization as s\n@s.serialize_cls\nclass A:\n"
    " def __reduce_ex__(self, protocol): return int, ($,)\ndef f(): return A.__reduce_ex__(object.__new__(A), 2)[1]",
    "a class inside a type": "import typing\nclass A: k = $\nT = typing.Optional[A]\ndef f(): return T.__args__[0].k",
    "a base's method": "class B:\n def g(self): return $\nclass A(B): pass\ndef f(): return A().g()",
    "a metaclass": "class M(type):\n def __call__(cls): return $\nclass A(metaclass=M): pass\ndef f(): return A()",
    "a default of a helper": "def g(*, k=$): return k\ndef f(): return [g() for _ in 'a']",
    "a default of a named tuple": "import collections as c\nP = c.namedtuple('P', 'x', defaults=[$])\n"
    "def f(): return P().x",
    "a cached helper": "import i6_serialization as s\n@s.checkpoint\ndef g(): return $\ndef f(): return g()",
    "a cached method": "import i6_serialization as s\nclass A:\n @s.checkpoint\n def g(self): return $\n"
    "G = A().g\ndef f(): return G()",
    "a recorded constructor": "import i6_serialization as s\n@s.serialize_cls\nclass A:\n"
    " def __init__(self): self.k = $\ndef f(): return A().k",
}


@pytest.mark.parametrize("text", EDITS.values(), ids=EDITS)
def test_an_edit_is_computed_again(load, text):
    def function(number):
        return load(text.replace("$", number), "recipe").f

    expected = [function(number)() for number in "12"]
    assert expected[0] != expected[1]
    assert [cached(function(number))() for number in "12"] == expected
    assert cached(function("2")).why().hit


def test_a_module_that_a_module_offers(load):
    def result(name):
        load(f"import {name} as backend", "helpers")
        return cached(load("import helpers\ndef f(): return getattr(helpers, 'backend').sqrt(4)", "recipe").f)()

    assert [type(result(name)) for name in ("math", "cmath")] == [float, complex]


@pytest.mark.parametrize("kind", [dict, collections.Counter, functools.partial(collections.defaultdict, int)])
@pytest.mark.parametrize("keys", ["ab", (1, 2)])
def test_the_order_of_a_dict_counts(kind, keys):
    listed = cached(lambda config: list(config["counts"]))
    for order in keys, keys[::-1]:
        assert listed({"counts": kind(dict.fromkeys(order, 1))}) == list(order)


def test_why_shows_the_order_of_a_dict():
    listed = cached(lambda counts: list(counts))
    listed({"a": 1, "b": 2})
    (difference,) = listed.why({"b": 2, "a": 1}).differences
    assert difference == "argument counts differs: {'a': 1, 'b': 2} -> {'b': 2, 'a': 1}"


def test_the_order_of_a_partials_keywords_does_not_count():
    call = cached(lambda func: func())
    call(functools.partial(dict, a=1, b=2))
    assert call.why(functools.partial(dict, b=2, a=1)).hit


@pytest.mark.parametrize(
    "wrapper",
    ["(*args, **kwargs): return func(*args, **{'k': 5, **kwargs})", "(x, k=5): return func(x, k)"],
)
def test_a_decorator_with_a_default_of_its_own(load, wrapper):
    text = f"import functools\ndef func(x, k=1): return k * x\n@functools.wraps(func)\ndef f{wrapper}"
    f = cached(load(text).f)
    assert (f(1), f(1, k=1)) == (5, 1)


def test_a_decorator_that_passes_its_arguments_on_keeps_equal_calls_equal(load):
    text = "import functools\ndef g(x, k=1): pass\n@functools.wraps(g)\ndef f(*a, **kw): return [g(*a, **kw)]"
    f = cached(load(text).f)
    f(1)
    assert f.why(k=1, x=1).hit


def test_a_docstring_under_a_decorator_object_does_not_count(load):
    text = (
        "import functools\nclass Twice:\n def __init__(self, g): functools.update_wrapper(self, g)\n"
        " def __call__(self): return 2 * self.__wrapped__()\n@Twice\ndef g() -> {}:\n '{}'\n return 1\nf = lambda: g()"
    )
    cached(load(text.format("int", "One."), "recipe").f)()
    assert cached(load(text.format("float", "Two."), "recipe").f).why().hit


def test_variables_of_a_script_do_not_count_behind_globals(load):
    module = load("def g(): return 1\ndef f(): return globals()['g']()")
    module.result = cached(module.f)()
    assert cached(module.f).why().hit


def test_a_cached_function_cannot_make_the_choices_of_a_sweep():
    double = cached(lambda x=None: 2 * (x or Select([1, 2])))
    assert list(generator(lambda: double(Select([1, 2]))).generate()) == [2, 4]
    for _ in range(2):
        with pytest.raises(SweepError, match="cannot make choices"):
            list(generator(lambda: double()).generate())


def test_what_is_noted_on_an_array_counts():
    np, pd = pytest.importorskip("numpy"), pytest.importorskip("pandas")
    unit_of = cached(lambda data: getattr(data, "attrs", vars(data))["unit"])
    signal, frame = np.zeros(2).view(type("Signal", (np.ndarray,), {})), pd.DataFrame({"a": [1]})
    for unit in "s", "ms":
        signal.unit = frame.attrs["unit"] = unit
        assert unit_of(signal) == unit_of(frame) == unit


class Named:
    __name__ = "named"

    def __init__(self, text):
        self.text = text

    def __call__(self):
        return self.text.upper()


@pytest.mark.parametrize("make", [Named, lambda text: text.upper])
def test_a_version_does_not_stand_in_for_the_state_of_a_callable(make):
    assert [checkpoint(version="1", on_error="raise")(make(text))() for text in "ab"] == ["A", "B"]


class Plain:
    def __init__(self, dim): ...


@serialize_cls
class Decorated(Plain): ...


@serialize_cls
class Slotted:
    __slots__ = ()

    def __init__(self, dim): ...


@pytest.mark.parametrize("make", [functools.partial(serialize, Plain), Decorated, Slotted])
def test_a_record_counts_although_the_state_is_the_same(make):
    dumps = cached(lambda obj: json_dumps(obj))
    assert [dumps(make(dim)) for dim in (1, 2)] == [json_dumps(make(dim)) for dim in (1, 2)]
    assert dumps.why(make(dim=2)).hit
