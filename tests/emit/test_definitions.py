import collections
import dataclasses
import enum
import functools
import math

import pytest

from i6_serialization import Path, SerializationError, to_python
from tests.emit import models
from tests.emit.comparing import round_trip
from tests.support import execute, run_code, run_python, write_files

OFFSET = 10


def helper(x):
    return x + OFFSET


def test_a_plain_lambda_stands_in_place():
    assert to_python({"f": [lambda x: x + 1]}) == "f = [lambda x: x + 1]\n"


def test_lambdas_keep_their_own_values():
    functions = round_trip([lambda x, i=i: math.floor(helper(x)) * i for i in range(3)])
    assert [function(1.5) for function in functions] == [0, 11, 22]


def test_closures_share_what_they_close_over():
    log, file = [], Path("/data/a")

    def note(entry):
        log.append((entry, file))

    copy, first = round_trip((log, note))
    first(1)
    assert copy == [(1, "/data/a")] and log == []


def test_recursion_and_cycles():
    table = {}

    def is_even(n):
        return n == 0 or is_odd(n - 1)

    def is_odd(n):
        return n != 0 and table["even"](n - 1)

    table["even"] = is_even
    assert [round_trip(is_even)(n) for n in range(4)] == [True, False, True, False]


def test_a_name_of_the_file_does_not_hide_a_built_in():
    assert execute(to_python({"max": 1, "f": lambda a: max(a)}))["f"]([1, 5]) == 5


def test_local_classes_are_written_once():
    @dataclasses.dataclass
    class Local:
        size: int

        def double(self):
            return Local(2 * self.size)

    class Child(Local):
        def double(self):
            return super().double().double()

    pair = collections.namedtuple("pair", "a b", defaults=[2])
    color = enum.Enum("color", "RED GREEN")
    one, child, is_local, numbers, red = round_trip(
        [Local(1), Child(1), lambda v: isinstance(v, Local), pair(1), color.RED]
    )
    assert is_local(one) and is_local(child) and child.double().size == 4
    assert (numbers.b, red.name, red.value) == (2, "RED", 1)


def test_a_decorated_local_function():
    @functools.lru_cache(maxsize=3)
    def square(x):
        return models.scale(x, x)

    copy = round_trip(square)
    assert copy(3) == 9 and copy.cache_info().maxsize == 3


def test_functions_and_classes_of_main(tmp_path):
    script = """
        import dataclasses
        from i6_serialization import to_python
        BASE = [1, 2]
        @dataclasses.dataclass
        class Config:
            n: int
        def total(config):
            return sum(BASE) + config.n
        print(to_python({"f": total, "config": Config(4)}))
    """
    write_files(tmp_path, {"script.py": script})
    assert run_code(run_python(tmp_path / "script.py").stdout + "print(f(config))") == "7\n"


def test_a_function_without_source_is_refused():
    with pytest.raises(SerializationError, match=r"x\['f'\] \(of type function\)"):
        to_python({"x": {"f": eval("lambda: 0")}})


def test_black_leaves_the_text_unchanged():
    black = pytest.importorskip("black")
    sizes = [1, 2]

    def total():
        return math.fsum(map(helper, sizes))

    text = to_python({"first": 1, "total": total, "again": [lambda: helper(1)]})
    assert black.format_str(text, mode=black.Mode()) == text
