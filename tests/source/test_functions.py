import functools
import inspect
import linecache
import math
import pathlib
import sys

import pytest

from i6_serialization.errors import SourceError
from i6_serialization.source.definition import definition_of
from tests.source.support import rebuild
from tests.support import execute, run_code, write_files


@pytest.mark.parametrize(
    "text",
    [
        "def f(x, y=2**10, *, z=float('inf'), w=[1.0, {'a': ()}], key=lambda v: -v) -> int:\n    return len(x)\n",
        "def f(n):\n    '''Doc.\n\n    More.\n    '''\n    return f(n - 1)  # again\n\n    # the end\n\n# no\nx = 1\n",
        "def f(é='é'): return é\n",
        "async def f():\n\tasync with f() as x:\n\t\tyield x",
        "from __future__ import annotations\ndef f(x: list[int] | None = None) -> 'Later':\n    y: Unknown = x\n",
    ],
)
def test_a_function_without_needs_is_its_source(load, text):
    f = load(text).f
    definition = definition_of(f)
    assert (definition.name, definition.text) == ("f", inspect.getsource(f))
    assert not (definition.needs or definition.unresolved or definition.attributes)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfdef f():\n    return '''\xc3\xa9\n'''\n",
        b"if True:\r\n\tdef f():\r\n\t\treturn '''\xc3\xa9\r\n'''\r\n",
        b"# coding: latin-1\n\x0c\ndef f():\n    return '\xe9\\n'",
    ],
)
def test_encodings_and_line_ends(load, data):
    assert rebuild(load(data).f)() == "é\n"


def test_needs_come_from_everywhere_in_order_of_use(load):
    module = load("""
        import math, xml.dom.minidom
        from fractions import Fraction
        A, B, C, D, unused, shadowed = range(6)
        max = min
        def f(x: Fraction = A):
            class Inner(Fraction):
                value = B
            def inner():
                return [C for shadowed in range(2) if (last := shadowed)], last
            xml.dom.minidom.parseString
            return x, Inner.value, inner(), f"{D}", max(1, math.pi), later
    """)
    definition = definition_of(module.f)
    assert list(definition.needs) == ["Fraction", "A", "B", "C", "xml", "D", "max", "math"]
    assert (definition.unresolved, definition.submodules) == (("later",), ("xml.dom.minidom",))
    assert rebuild(module.f, later=9)() == (0, 1, ([2], 1), "3", 1, 9)


def test_a_comprehension_variable_does_not_hide_a_global(load):
    assert rebuild(load("x = [1, 2]\ndef f():\n    return [x for x in x], x").f)() == ([1, 2], [1, 2])


def test_closures_keep_their_own_state():
    def counter(count):
        def step():
            nonlocal count
            count += 1
            return count

        return step

    original = counter(5)
    rebuilt = rebuild(original)
    assert (rebuilt(), rebuilt(), original()) == (6, 7, 6)


def test_empty_cells(load):
    module = load("""
        def make():
            def f(value):
                nonlocal empty
                empty = value
                return empty
            return f
            empty = 1
    """)
    assert definition_of(module.make()).unresolved == ("empty",)
    assert rebuild(module.make())(3) == 3


def test_global_statements(load):
    module = load("""
        calls = 10
        def f():
            global calls, fresh
            calls += 1
            fresh = calls
            return fresh
        def g():
            calls = "local"
            def inner():
                global calls
                return calls
            return calls, inner()
    """)
    assert "nonlocal calls; global fresh" in definition_of(module.f).text
    assert (rebuild(module.f)(), module.calls) == (11, 10)
    assert rebuild(module.g)() == ("local", 10)


def test_lambdas_on_one_line(load):
    module = load("fs = [lambda x: x + 1, lambda x: x + 1.0, lambda x: x - 1, lambda y: lambda x: x * y, lambda x: é]")
    texts = [definition_of(f).text for f in [*module.fs[:3], module.fs[3](2), module.fs[4]]]
    assert texts == ["lambda x: x + 1", "lambda x: x + 1.0", "lambda x: x - 1", "lambda x: x * y", "lambda x: é"]


def test_lambdas_that_differ_in_defaults_only(load):
    assert [rebuild(f)() for f in load("fs = [lambda x=1: x, lambda x=2: x]").fs] == [1, 2]


def test_a_lambda_over_several_lines(load):
    module = load("if True:\n    f = dict(key=lambda x: x  # why\n        + 1)['key']")
    assert definition_of(module.f).text == "(lambda x: x  # why\n    + 1)"
    assert rebuild(module.f)(1) == 2


def test_defaults_are_the_actual_ones(load):
    module = load("""
        import math, itertools
        fs = [lambda x, i=i: x + i for i in range(3)]
        ids = itertools.count()
        N = 1
        def f(a=N, b=math.pi, *, c=next(ids), d=[]):
            d.append(0)
            return a, b, c, len(d), N
        f()
        N = 2
        def g(a, b=1):
            return a, b
        g.__defaults__ = (5, 6)
    """)
    assert [rebuild(f)(10) for f in module.fs] == [10, 11, 12]
    assert definition_of(module.fs[1]).text == "lambda x, i=i: x + i"
    assert definition_of(module.f).text.startswith("def f(a=N_, b=math.pi, *, c=c, d=d):")
    assert rebuild(module.f)() == (1, math.pi, 0, 2, 2)
    assert rebuild(module.g)() == (5, 6)


def test_annotations_are_quoted_only_if_they_would_fail(load):
    module = load("""
        from __future__ import annotations
        from typing import TYPE_CHECKING
        import pathlib
        if TYPE_CHECKING:
            from torch import Tensor
        def f(x: Tensor, y: pathlib.Path, z: pathlib.Missing = 1) -> f:
            def inner(a: dict[str, Tensor]): return a
            return inner(x)
    """)
    assert rebuild(module.f).__annotations__ == {
        "x": "Tensor",
        "y": pathlib.Path,
        "z": "pathlib.Missing",
        "return": "f",
    }
    assert rebuild(module.f)(1, 2) == 1


def test_an_annotation_from_an_ended_call():
    def make(kind):
        def f(x: kind):
            return x

        return f

    assert definition_of(make(int)).text == 'def f(x: "kind"):\n    return x\n'


DECORATED = """
    import functools
    def times(k):
        def decorate(func):
            @functools.wraps(func)
            def wrapper(*args):
                return k * func(*args)
            return wrapper
        return decorate

    @functools.lru_cache(
        maxsize=None)
    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)
    fib.note = ["set later"]

    @times(2)
    def doubled(x):
        "Twice."
        return x

    @times(2)
    def rewrapped(x):
        return x
    rewrapped = times(5)(rewrapped)

    def local(k):
        @times(k)
        def f(x):
            return x
        return f

    looped = []
    for k in (2, 3):
        @times(k)
        def f(x):
            return x
        looped.append(f)

    cached = functools.lru_cache(7)(lambda x: x)
"""


def test_decorators_stay_with_their_result(load):
    module = load(DECORATED)
    assert definition_of(module.fib).text == inspect.getsource(module.fib)
    assert list(definition_of(module.fib).needs) == ["functools"]
    fib = rebuild(module.fib)
    assert (fib(80), fib.note) == (23416728348467685, ["set later"])
    assert definition_of(module.doubled).text.startswith("@times(2)\n")


def test_the_function_underneath_has_no_decorators(load):
    module = load(DECORATED)
    assert rebuild(module.doubled.__wrapped__)(1) == 1
    raw = definition_of(module.fib.__wrapped__)
    assert raw.text.startswith("def fib(n):") and raw.needs == {"fib_": module.fib}


def test_wrappers_whose_decorators_cannot_run_again(load):
    module = load(DECORATED)
    functions = [module.rewrapped, module.rewrapped.__wrapped__, module.local(4), *module.looped, module.cached]
    assert [rebuild(f)(1) for f in functions] == [10, 2, 4, 2, 3, 1]
    assert definition_of(module.local(4)).name == "wrapper"
    assert rebuild(module.times(3)(module.doubled)).__doc__ == "Twice."
    assert rebuild(module.local(4)).__name__ == "f"
    assert rebuild(module.cached).cache_parameters()["maxsize"] == 7


def test_torch_no_grad(load):
    torch = pytest.importorskip("torch")
    f = load("import torch\n@torch.no_grad()\ndef f():\n    return torch.is_grad_enabled()").f
    assert definition_of(f).needs == {"torch": torch}
    assert rebuild(f)() is False


def test_methods_stand_alone(load):
    module = load("""
        from math import sqrt
        class Base:
            def name(self): return "base"
        class A(Base):
            SCALE = 3
            def __init__(self): self.__secret = 16
            def name(self): return super().name() + "!"
            def sqrt(self): return sqrt(self.__secret)
            def max(self): return max(1, 2)
            @staticmethod
            def scaled(x, scale=SCALE): return x * scale
            @property
            def size(self): return 7
    """)
    a, cls = module.A(), module.A
    assert [rebuild(f)(a) for f in (cls.name, cls.sqrt, cls.max, cls.size.fget)] == ["base!", 4, 2, 7]
    assert rebuild(cls.scaled)(2) == 6


def test_super_outside_a_class(load):
    f = load("def f(x):\n    return super(bool, x).__repr__()").f
    assert rebuild(f)(True) == "1"


def test_a_redefined_name(load):
    module = load("def f(): return 1\nold = f\ndef f(f=f): return f() + 1\ndef g(): return g\nfirst = g\ng = 5")
    assert (rebuild(module.old)(), rebuild(module.f)(), rebuild(module.first)()) == (1, 2, 5)


def test_relative_imports(tmp_path):
    write_files(tmp_path, {"p/__init__.py": "", "p/a.py": "def f():\n    from .b import x as y\n    return y"})
    code = "import p.a, i6_serialization.source.definition as d; print(d.definition_of(p.a.f).text)"
    assert "from p.b import x as y" in run_code(code, cwd=tmp_path)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters")
def test_type_parameters(load):
    module = load("from numbers import Real\nT = 1\ndef f[T: Real](x: T) -> T:\n    return T.__name__")
    assert list(definition_of(module.f).needs) == ["Real"]
    assert rebuild(module.f)(0) == "T"


def test_functions_that_pytest_rewrote():
    def f(x):
        assert x + 1 == math.floor(2.5), "no"
        return x

    assert definition_of(f).needs == {"math": math}
    assert rebuild(f)(1) == 1


@pytest.mark.parametrize(
    "edited", ["def f(x):\n    return x - 1\n", "def g(x):\n    return x + 1\n", "def f(:", "x = 1"]
)
def test_an_edited_file_is_refused(load, edited):
    module = load("def f(x):\n    return x + 1\n")
    pathlib.Path(module.__file__).write_text(edited)
    with pytest.raises(SourceError, match="edited after it was imported"):
        definition_of(module.f)


def test_notebook_cells(monkeypatch):
    lines = ["import math\n", "def f(x):\n", "    return math.floor(x)\n", "class Point:\n", "    x = 1"]
    monkeypatch.setitem(linecache.cache, "<cell-1>", (0, None, lines, "<cell-1>"))
    namespace = {"__name__": "notebook", "math": math}
    exec(compile("\n" + "".join(lines[1:]), "<cell-1>", "exec"), namespace)  # a notebook runs statements one by one
    assert rebuild(namespace["f"])(1.5) == 1
    assert rebuild(namespace["Point"]).x == 1


def test_what_has_no_source(load):
    module = load("import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: int")
    for obj in (module.A.__init__, execute("def f(): pass")["f"], len, functools.partial(len), module.A(1).__eq__):
        with pytest.raises(SourceError, match="no source text"):
            definition_of(obj)
