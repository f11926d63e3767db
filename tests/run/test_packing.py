import dataclasses
import functools

import pytest

from i6_serialization import ArgumentError, checkpoint, serialize_funct
from tests.support import run_code, run_python, write_files


def add(a, b=2):
    return a + b


@dataclasses.dataclass
class Adder:
    amount: int

    def __call__(self, x):
        return x + self.amount


def key(*args, **kwargs):
    return serialize_funct(*args, **kwargs)[0]


def test_data():
    assert serialize_funct(add)[1] == {"fn": add, "args": [], "kwargs": {}, "resource_dict": {}}
    data = serialize_funct(add, [1], {"b": 3}, {"cores": 2})[1]
    assert data == {"fn": add, "args": [1], "kwargs": {"b": 3}, "resource_dict": {"cores": 2}}


def test_equal_calls_have_one_key():
    keys = {key(add, [1]), key(add, (1, 2)), key(add, None, {"b": 2, "a": 1}), key(add, [1], None, {"cores": 8})}
    assert keys == {key(functools.partial(add, 1))} != {key(add, [1, 3])}


def test_keys_never_change():
    assert key(add, [1]) == "add-5109e06275ac2f837438fb313b810bcd"
    assert key(checkpoint(version="2")(round), [2.5]) == "round-2c8fa2b58b148a9299e12e98845d5616"


def test_callable_objects():
    assert key(Adder(1), [1]).startswith("Adder-")
    assert key(Adder(1), [1]) == key(Adder(1), [], {"x": 1}) != key(Adder(2), [1])


def test_a_cached_function_keeps_its_key(tmp_path):
    cached = checkpoint(tmp_path, unhashed=["b"])(add)
    assert key(cached, [1, 5]) == cached.why(1, 6).key
    assert key(checkpoint(add), [1]) == key(add, [1])


def test_a_decorator_around_a_cached_function_counts():
    cached = checkpoint(add)
    negated = functools.wraps(cached)(lambda *args: -cached(*args))
    assert key(negated, [1]) != key(cached, [1])


def test_cache_key():
    assert key(add, [1], cache_key="my run.1") == "my run.1"


@pytest.mark.parametrize("bad", ["", "..", "../up", "/absolute", "a\\b", "a\0", 5])
def test_a_key_never_leads_outside_the_folder(bad):
    with pytest.raises(ArgumentError, match="cache_key"):
        key(add, [1], cache_key=bad)


def test_odd_names_make_plain_keys():
    def odd():
        pass

    odd.__qualname__ = "../a/b"
    assert key(odd).startswith("ab-") and key(lambda: 0).startswith("lambda-")


def test_cloudpickle_register_sends_the_calling_module_by_value(tmp_path):
    module = "from i6_serialization import cloudpickle_register\ncloudpickle_register()\ndef answer(): return 42"
    write_files(tmp_path, {"private/mine.py": module})
    run_code("import cloudpickle, mine; cloudpickle.dump(mine.answer, open('../f', 'wb'))", cwd=tmp_path / "private")
    assert run_python("-c", "import pickle; print(pickle.load(open('f', 'rb'))())", cwd=tmp_path).stdout == "42\n"
