import argparse
import array
import collections
import datetime
import decimal
import fractions
import functools
import logging
import math
import operator
import os
import pathlib
import re
import threading
import types
import typing
import uuid

import pytest

from i6_serialization import ArgumentError, Constructor, Delayed, Path, SerializationError, register, to_python
from tests.emit import models
from tests.emit.comparing import assert_same_graph, round_trip
from tests.support import execute, run_code, write_files

ZONE = datetime.timezone(datetime.timedelta(hours=-2), "west")
VALUES = [
    *(None, True, -7, 10**5000 // 10**4000, 0.1, 1e22, -0.0, math.inf, -math.inf, math.nan, -1j, 1 + 2j, ...),
    *("", "a'b\"c\\d\n$x {y} ü 語 \0 \ud800", "'", '"', '\'""', "\\'\"", b"\xff'\"", bytearray(b"a")),
    *([], (), (1,), {}, set(), frozenset(), {1, "a", (2, None)}, frozenset({"b", "a"}), {(1, 2): 3, None: math.inf}),
    *(models.Level.HIGH, models.Mode.TRAIN, models.Permission.READ | models.Permission.RUN, models.Permission(0)),
    re.IGNORECASE | re.MULTILINE,
    collections.OrderedDict(b=1, a=2),
    collections.defaultdict(list, a=[1]),
    collections.deque([1, 2], maxlen=3),
    collections.Counter("aab"),
    collections.ChainMap({"a": 1}, {}),
    types.MappingProxyType({"a": 1}),
    types.SimpleNamespace(a=1, **{"class": 2}),
    argparse.Namespace(lr=0.1),
    array.array("d", [1.5]),
    *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), uuid.UUID(int=5)),
    *(datetime.date(2026, 1, 2), datetime.timedelta(), datetime.timedelta(-1, 5), datetime.time(1, 2, 3, 4, fold=1)),
    *(datetime.datetime(2026, 1, 2, tzinfo=datetime.timezone.utc), datetime.datetime(2026, 1, 2, 3, 4, 5, tzinfo=ZONE)),
    *(pathlib.Path("/a b"), pathlib.PureWindowsPath("c:/a"), range(3), range(9, 0, -2), slice(None, 2), slice(1, 2, 3)),
    *(re.compile(r"a\d", re.IGNORECASE), re.compile(b"a"), ValueError("a", 1), logging.getLogger("some.logger")),
    *(list[int], dict[str, list[int]], int | None, typing.Optional[int], typing.Any),  # noqa: UP045
    *(
        len,
        int,
        type(None),
        types.FunctionType,
        math.sqrt,
        os.path.join,
        os.getcwd,
        os.path,
        str.lower,
        object.__init__,
    ),
    *(operator.add, operator.itemgetter(1), collections.abc, models.scale, models.Plain.Inner, models.Plain.method),
    *(models.Plain.create, functools.partial(models.scale, 1, factor=3), functools.partial(dict, **{"a b": 1})),
    *(models.Point(1, [2]), models.Span("a"), models.Config(1, models.Config()), models.Frozen(value=1)),
    *(models.FrozenSlots([1]), models.Derived(2), models.Doubling(0.1, []), models.WithInitVar(3)),
    *(models.Private(1, [2]), models.Plain(a=1, **{"b c": 2}), models.Slots([1]), models.Stateful([1])),
    *(models.Sizes([1]), models.Options(a=1), models.Tags("ab"), models.Name("n")),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_the_same_type_and_value_arrive(value):
    copy = round_trip(value)
    if isinstance(value, types.MethodType):
        assert copy == value
    else:
        assert_same_graph(value, copy)


def test_black_leaves_the_text_unchanged():
    black = pytest.importorskip("black")
    text = to_python({f"value_{i}": value for i, value in enumerate(VALUES)})
    assert black.format_str(text, mode=black.Mode()) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (models.Config(1, "a"), 'Config(first=1, second="a")'),
        (models.Derived(2), "Derived(dim=2)"),
        (models.Private(1, [2]), "Private(secret=1, sizes=(2,))"),
        (models.Point(1, 2), "Point(x=1, y=2)"),
        (models.Permission.READ | models.Permission.RUN, "Permission.READ | Permission.RUN"),
        (functools.partial(math.pow, 2), "functools.partial(math.pow, 2)"),
        (collections.defaultdict(list), "collections.defaultdict(list)"),
        (pathlib.Path("/a"), 'Path("/a")'),
    ],
)
def test_readable_forms(value, text):
    assert to_python({"x": value}).endswith(f"\nx = {text}\n")


def test_a_huge_int_and_a_decorated_function():
    assert round_trip(-(7**20000)) == -(7**20000)
    assert round_trip(models.memoised) is models.memoised


def test_a_bound_method_keeps_its_object():
    owner = models.Plain(a=1)
    copy, method = round_trip([owner, owner.method])
    assert method.__self__ is copy and method() == {"a": 1}


def test_changes_after_construction_arrive():
    derived, config = models.Derived(2), models.Config()
    derived.hidden, config.extra = 5, [1]
    assert_same_graph([derived, config], round_trip([derived, config]))


def test_trying_a_constructor_does_not_change_the_input():
    value = models.Doubling(0.1, [])
    to_python({"x": value})
    assert (value.rate, value.log) == (0.2, ["made"])


def test_delayed_values_are_resolved_at_any_depth():
    value = models.Config(models.Plain(file=Path("/a b")), {Path("/key"): collections.deque([Delayed(2) * 4])})
    expected = models.Config(models.Plain(file="/a b"), {"/key": collections.deque([8])})
    assert_same_graph(expected, round_trip(value))
    assert isinstance(value.first.file, Path)


def test_names_that_are_no_identifiers_or_hide_something():
    values = {"class": 1, "a b": [2], "µ": 3, "globals": 4, "set": 5, "float": 6, "sys": 7, "math": 8, "Config": 9}
    values |= {"uses": [set(), math.inf, math.sqrt, models.Config(), dict], "dict": 10, "tests": models.scale}
    result = execute(to_python(values))
    assert_same_graph(values, {name: result[name] for name in values})


def test_two_classes_of_one_name(tmp_path, monkeypatch):
    write_files(tmp_path, {"first_home.py": "class Net: pass", "second_home.py": "class Net: pass"})
    monkeypatch.syspath_prepend(tmp_path)
    text = to_python({"x": [__import__("first_home").Net, __import__("second_home").Net]})
    assert run_code(text + "print([cls.__module__ for cls in x])") == "['first_home', 'second_home']\n"


def test_only_code_that_is_not_installed_gets_a_path():
    assert "sys.path" not in to_python({"x": [fractions.Fraction, pytest.raises]})
    assert to_python({"x": [models.Config, models.Point]}).count("sys.path") == 1


def test_the_text_is_the_same_under_any_hash_seed():
    code = """
        from i6_serialization import to_python
        from tests.emit import models
        sets = [set("abcdefg"), {None, "a", 1.5, ("b", 1), frozenset("xyz")}, models.Tags("abcdefg")]
        sets.append(set(models.Permission))
        print(to_python({"x": [*sets, {models.Plain(n=n) for n in range(6)}]}))
    """
    assert len({run_code(code, PYTHONHASHSEED=seed) for seed in "123"}) == 1


@pytest.mark.parametrize("make", [lambda: open(os.devnull), threading.Lock, lambda: (n for n in [1])])  # noqa: SIM115
def test_the_error_gives_the_way_to_the_value(make):
    bad = make()
    model = models.Plain(layers=[1, 2, models.Plain(log=bad)])
    with pytest.raises(
        SerializationError, match=rf"model\.layers\[2\]\.log \(of type {type(bad).__name__}\).*register"
    ):
        to_python({"model": model})
    with pytest.raises(SerializationError, match=r"model\.second\['a'\]\.x\[0\] "):
        to_python({"model": models.Config(1, {"a": models.Point([bad], 2)})})
    getattr(bad, "close", int)()


def test_users_register_a_form():
    class Unit:
        def __init__(self, share):
            self.share = share

    class Own:
        def __python_form__(self):
            return [1, 2]

    register(Unit, lambda unit: Constructor(fractions.Fraction, unit.share, denominator=4))
    assert round_trip([Unit(1), Own()]) == [fractions.Fraction(1, 4), [1, 2]]
    register(Unit, lambda unit: Unit(unit.share))
    with pytest.raises(SerializationError, match="without end"):
        to_python({"x": Unit(1)})


@pytest.mark.parametrize("names", [[1], {1: 2}])
def test_bad_names_are_refused(names):
    with pytest.raises(ArgumentError):
        to_python(names)


def test_no_optional_package_is_imported():
    code = """
        import sys, i6_serialization as s
        from tests.emit import models
        config = s.ReturnnConfig({"a": models.Config(1)}, python_epilog=[s.Assign("b", models.Plain(c=models.scale))])
        config.text(), s.short_hash(config)
        print({"numpy", "torch", "returnn", "rich", "cloudpickle", "black"} & set(sys.modules))
    """
    assert run_code(code) == "set()\n"
