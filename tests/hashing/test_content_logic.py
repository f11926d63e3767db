"""The content hash of functions and classes."""

import pickle

import pytest

from i6_serialization.errors import UnstableHashError
from i6_serialization.hashing.content import content_hash, key_hash, logic_parts
from tests.source.support import load  # noqa: F401
from tests.support import execute, run_python, write_files

# ruff: noqa: F811

RECIPE = '''
import abc, collections, contextlib, dataclasses, enum, functools, logging, math, sys, threading, typing
from concurrent.futures import ThreadPoolExecutor
from os import environ
from random import choice
from sys import stderr

LOG, LOCK, POOL = logging.getLogger(__name__), threading.Lock(), ThreadPoolExecutor(1)
SCALE = 2
TABLE = {"a": 1}
UNUSED = 0
CALLS = []
count = 0

class Mode(enum.IntEnum):
    FAST = 1
    SLOW = enum.auto()

class Planet(enum.Enum):
    EARTH = 3, "third"
    def __new__(cls, number, word):
        member = object.__new__(cls)
        member._value_ = number
        return member

class Options(enum.Flag):
    A = 1
    B = 2

class Pair(typing.NamedTuple):
    left: int
    right: int = 7

class Sized(typing.Protocol):
    def size(self): ...

class Base(abc.ABC, typing.Generic[typing.AnyStr]):
    @property
    def offset(self):
        return 11

@dataclasses.dataclass(frozen=True, order=True)
class Config(Base):
    """Settings."""
    size: int = 12
    items: list = dataclasses.field(default_factory=list)
    limit: typing.ClassVar[int] = 13
    @functools.cached_property
    def total(self):
        return self.size + self.limit + super().offset
    @staticmethod
    def version():
        return 14

def even(n): return n == 0 or odd(n - 1)
def odd(n): return n != 0 and even(n - 1)

@functools.lru_cache
def cached(x): return x + 15

@contextlib.contextmanager
def managed():
    yield 16

@functools.singledispatch
def show(x): return "any"
@show.register(int)
def _(x): return "integer"

def times(k):
    def decorate(func):
        @functools.wraps(func)
        def wrapper(*args):
            wrapper.calls += 1
            return k * func(*args)
        wrapper.calls = 0
        return wrapper
    return decorate

@times(17)
def decorated(x): return x + 18

partial = functools.partial(cached, 19)

def f(data, /, rate=0.5, *, mode=Mode.FAST) -> float:
    """Do it."""
    global count
    count += 1
    CALLS.append(data)
    result: int = 0  # a comment
    with LOCK, managed() as extra:
        LOG.info(f"{data!r:>{SCALE}} {rate=} {{}}" f'{rate:.2f}{extra:}' "é\\n", choice("ab"), environ, stderr, POOL)
    values = sorted([TABLE["a"] * item for item in data], key=lambda value: -value)
    try:
        match values:
            case [first, *others] if first > 0: result = first
            case {"k": _, **rest}: result = rest
    except (KeyError, ValueError) as error:
        raise RuntimeError from error
    def inner(step=20):
        return step + result
    return [inner(), even(4), partial(), show(1), decorated(1), Config().total, Pair(1), math.floor(rate), b"\\0"], (
        Planet.EARTH, Options.A | Options.B, Sized, 1e100, 2j, ...)
'''


@pytest.fixture
def hash_after(load):
    """Hash `f` of the recipe after replacing a text in it."""

    def hash_after(old="", new="", hasher=content_hash):
        assert old in RECIPE
        return hasher(load(RECIPE.replace(old, new), "recipe").f)

    return hash_after


@pytest.mark.parametrize(
    "old, new",
    [
        ("# a comment", "# another\n"),
        ("Do it.", "Do it well."),
        ('"""Settings."""', ""),
        ("-> float", ""),
        ("result: int = 0", "result = (\n0)"),
        ("size: int", "size: float"),
        ("result", "outcome"),
        ("others", "remainder"),
        ("item for item in", "x for x in"),
        ("value: -value", "v: -v"),
        ("error", "problem"),
        ("inner", "nested"),
        ("even", "is_even"),
        ("UNUSED = 0", "UNUSED = 1"),
        ("import abc,", "from __future__ import annotations\nimport abc,"),
    ],
)
def test_edits_that_do_not_count(hash_after, old, new):
    assert hash_after(old, new) == hash_after()


@pytest.mark.parametrize(
    "old, new",
    [
        *((f" {number}", " 99") for number in (7, 11, 12, 13, 14, 15, 16, 18, 19)),
        ("times(17)", "times(99)"),
        ("step=20", "step=99"),
        ("SCALE = 2", "SCALE = 2.0"),
        ('{"a": 1}', '{"a": True}'),
        ("rate=0.5", "rate=0.6"),
        ("mode=Mode.FAST", "mode=Mode.SLOW"),
        ("mode=", "kind="),
        ("FAST = 1", "FAST = 0"),
        ("n != 0", "n > 0"),
        ('"integer"', '"number"'),
        ("math.floor", "math.ceil"),
        ("sorted(", "max("),
        ("default_factory=list", "default_factory=dict"),
        ("frozen=True", "frozen=False"),
        ("step + result", "result + step"),
        (".2f", ".3f"),
    ],
)
def test_edits_that_count(hash_after, old, new):
    assert hash_after(old, new) != hash_after()


def test_calling_does_not_move_the_hash(load):
    module = load(RECIPE)
    before = content_hash(module.f)
    module.f([1])
    assert (module.count, module.CALLS, content_hash(module.f)) == (1, [[1]], before)


def test_a_log_that_is_read_counts(load):
    module = load("seen = []\ndef f(x):\n    seen.append(x)\n    return len(seen)")
    before = content_hash(module.f)
    module.f(1)
    assert content_hash(module.f) != before


def test_patches_in_this_process_count(load):
    module = load(RECIPE)
    hashes = [content_hash(module.f)]
    for owner, name, value in [(module, "SCALE", 3), (module.Config, "limit", 13.0), (module.Base, "extra", [1])]:
        setattr(owner, name, value)
        hashes.append(content_hash(module.f))
    module.Base.extra.append(2)
    assert len({*hashes, content_hash(module.f)}) == 5


def test_pinned_logic(hash_after):
    assert hash_after() == "4cb100b22669b7f1698c0727dea247af1b0e0edab7cd1affab658378491ab03c"


def test_pinned_machinery(load):
    """What Python and this package add to classes and functions must not move a hash."""
    text = """
        import dataclasses, functools, types, typing, i6_serialization as s
        class Movie(typing.TypedDict):
            year: int
        class Pair(typing.NamedTuple):
            left: int = 1
        @s.serialize_cls
        class Slots:
            __slots__ = ("x",)
            __abs__ = staticmethod(abs)
            __class_getitem__ = classmethod(types.GenericAlias)
            def __init__(self, x): self.x = x
        @s.serialize_cls
        @dataclasses.dataclass(slots=True, frozen=True)
        class Data:
            x: int = dataclasses.field(metadata={"unit": "s"})
        class Plain:
            def __init__(self, x): ...
            @s.checkpoint(version=2)
            def run(self): return 1
        @s.generator
        def space(): return s.Select([1, 2])
        space.call()
        values = [Movie, Pair(), Slots(1), Data(1), s.serialize(Plain, 1).run, s.serialize(Pair, 2), space]
        values += [functools.partial(max, 1, key=abs), Slots(1).__init__]
    """
    digest = content_hash(load(text, "recipe").values)
    assert digest == "9c7de3ab056efddbbe3ee7afe549a0787783710c1c5f997b837ae24ddd260389"


def test_a_private_attribute_counts_if_the_function_reads_it(load):
    def hashed(read, unread):
        return content_hash(load(f"def f(): return f._k\nf._k, f._mark = {read}, {unread}").f)

    assert hashed(1, 1) == hashed(1, 2) != hashed(2, 1)


def test_an_unhashed_global_does_not_shift_the_others(load):
    text = "from i6_serialization import Unhashed\nA, B = {}\ndef f(): return A, B"
    values = ["Unhashed(0), 1", "Unhashed(5), 1", "1, Unhashed(0)"]
    first, second, third = (content_hash(load(text.format(pair)).f) for pair in values)
    assert first == second != third


def test_scripts_hash_alike_in_every_process(tmp_path):
    write_files(tmp_path, {"script.py": RECIPE + "import i6_serialization\nprint(i6_serialization.content_hash(f))"})
    assert len({run_python("script.py", cwd=tmp_path, PYTHONHASHSEED=seed).stdout for seed in "12"}) == 1


@pytest.mark.parametrize(
    "texts",
    [
        ["f = lambda a, b, /: a - b", "f = lambda a, b, /: b - a", "f = lambda a, /, *b: a - b"],
        ["def f():\n a = 1\n return locals()", "def f():\n b = 1\n return locals()"],
        ["f = lambda: lambda a: 0", "f = lambda: lambda b: 0"],
        ["def f():\n global a\n a = 1", "def f():\n global b\n b = 1", "def f():\n a = 1"],
        ["def f():\n import os.path\n return os", "def f():\n import os.path as os\n return os"],
        ["def f():\n class A:\n  x = 1\n return A", "def f():\n class A:\n  y = 1\n return A"],
        ["from math import floor as g\nf = lambda: g", "from math import ceil as g\nf = lambda: g"],
        ["def f(): return f.k\nf.k = 1", "def f(): return f.k\nf.k = 2"],
        ["f = [lambda x, i=i: i for i in (1, 2)][0]", "f = [lambda x, i=i: i for i in (1, 2)][1]"],
        [f"class A:\n def g(self): return {n}\nf = A().g" for n in (1, 2)],
        [f"import statistics\nf = statistics.NormalDist({n}).cdf" for n in (1, 2)],
    ],
)
def test_near_functions_differ(load, texts):
    assert len({content_hash(load(text, "recipe").f) for text in texts}) == len(texts)


def test_an_instance_includes_its_class_with_its_module(load):
    text = "class A:\n    def run(self): return 1"
    pairs = [(text, "one"), (text, "two"), (text.replace("1", "2"), "one")]
    assert len({content_hash(load(*pair).A()) for pair in pairs}) == 3


@pytest.mark.parametrize(
    "main",
    [
        "import pkg.helpers\ndef f(): return pkg.helpers.used()",
        "from pkg import helpers as h\ndef f(): return [h.used() for _ in 'a']",
        "def f():\n    import pkg.helpers\n    return pkg.helpers.used()",
        "def f():\n    from .helpers import used\n    return used()",
        "def f():\n    from . import helpers\n    import not_installed\n    return helpers.used()",
    ],
)
def test_helpers_in_other_modules(tmp_path, main):
    def hashed(used, other):
        helpers = f"def used(): return {used}\ndef other(): return {other}"
        write_files(tmp_path, {"pkg/__init__.py": "", "pkg/main.py": main, "pkg/helpers.py": helpers})
        code = "import pkg.main, i6_serialization as s; print(s.content_hash(pkg.main.f))"
        return run_python("-B", "-c", code, cwd=tmp_path).stdout

    assert hashed(1, 1) == hashed(1, 2) != hashed(2, 1)


def test_a_module_used_as_a_whole(load):
    def hashed(number):
        load(f"def helper(): return {number}", "helpers")
        return content_hash(load("import helpers\ndef f(name): return getattr(helpers, name)()").f)

    assert hashed(1) == hashed(1) != hashed(2)


@pytest.mark.parametrize(
    "decorator, package",
    [
        ("torch.no_grad()", "torch"),
        ("numpy.vectorize", "numpy"),
        ("i6_serialization.checkpoint(directory=FOLDER)", "i6_serialization"),
        ("i6_serialization.generator", "i6_serialization"),
    ],
)
def test_installed_decorators_hide_nothing(load, tmp_path, decorator, package):
    pytest.importorskip(package)

    def make(number):
        return load(f"import {package}\nFOLDER = {str(tmp_path)!r}\n@{decorator}\ndef f(x): return {number}").f

    f = make(1)
    before = content_hash(f)
    f.call(0) if hasattr(f, "call") else f(0)
    assert content_hash(f) == before == content_hash(make(1)) != content_hash(make(2))


def test_a_librarys_hidden_generator_counts_by_name(load):
    pytest.importorskip("numpy")
    f, g = (load(f"from numpy.random import {name} as draw\ndef f(): return draw()").f for name in ("rand", "randn"))
    before = content_hash(f)
    f()
    assert content_hash(f) == before != content_hash(g)
    assert list(logic_parts(f)) == ["f"]


def test_attrs_classes(load):
    def hashed(field):
        return content_hash(load(f"import attrs\n@attrs.define\nclass A:\n    x: int = {field}", "recipe").A)

    assert hashed("1") == hashed("1  # one") != hashed("attrs.field(default=1, converter=str)")


def test_a_generator_among_the_globals_is_refused(load):
    with pytest.raises(UnstableHashError, match="value -> numbers: an object of type generator"):
        content_hash(load("numbers = (n for n in [1])\ndef f(): return next(numbers)").f)


def test_functions_without_source():
    def make(number, scale):
        return execute(f"def helper(): return {number}\nSCALE = {scale}\nf = lambda: [SCALE * helper() for _ in 'a']")

    with pytest.raises(UnstableHashError, match="no source text"):
        content_hash(make(1, 1)["f"])
    assert len({key_hash(make(*pair)["f"]) for pair in [(1, 1), (1, 1), (2, 1), (1, 2)]}) == 3


def test_a_cloudpickled_copy_hashes_alike(load):
    import cloudpickle

    from i6_serialization.source.definition import remember_source, restore_source

    f = load("import math\nK = 2\ndef make(n):\n    return lambda x: math.floor(K * n * x)").make(3)
    assert content_hash(restore_source(*pickle.loads(cloudpickle.dumps((f, remember_source(f)))))) == content_hash(f)


@pytest.mark.parametrize(
    "old, new, part",
    [
        ("SCALE = 2", "SCALE = 3", "SCALE"),
        ("n != 0", "n > 0", "odd"),
        ("rate=0.5", "rate=0.6", "f"),
        ("= 13", "= 99", "Config"),
        ("return 11", "return 99", "Base.offset"),
        ("x + 15", "x + 99", "cached"),
        ("times(17)", "times(99)", "k"),
    ],
)
def test_logic_parts_name_the_one_edit(hash_after, old, new, part):
    before, after = hash_after(hasher=logic_parts), hash_after(old, new, hasher=logic_parts)
    assert [name for name in before | after if before.get(name) != after.get(name)] == [part]
