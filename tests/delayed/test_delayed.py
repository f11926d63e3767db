import copy
import math
import pickle

import pytest

from i6_serialization import (
    ArgumentError,
    Delayed,
    DelayedFormat,
    DelayedJoin,
    DelayedSlice,
    LimitError,
    Path,
    SerializationError,
    Variable,
    VariableNotSet,
    instanciate_delayed,
    short_hash,
    to_python,
    try_get,
)
from tests.emit import models
from tests.support import run_code, run_python, write_files

EXPRESSIONS = [
    *("x + 1", "1 + x", "x - 1", "1 - x", "x * 2", "2 * x", "x / 2", "2 / x", "x // 2", "20 // x", "x % 4"),
    *("x ** 2", "2 ** x", "pow(x, 2, 5)", "round(x / 3, 1)", "round(x / 3)"),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_operators_give_what_python_gives(expression):
    assert eval(expression, {"x": Delayed(7)}).get() == eval(expression, {"x": 7})


def test_methods_and_helpers():
    path = Path("/data/a.wav")
    delayed = [path.replace(".wav", ".ogg"), path.rformat("{}:{n}", n=Delayed(1)), Delayed("{}!").format(path)]
    delayed += [path.function(len), Delayed(max)(Delayed(1), 2), Delayed([1, 2])[1], DelayedSlice([1, 2, 3], 1)]
    delayed += [DelayedJoin([path, "b"], ":"), DelayedFormat("{:.1f}", Delayed(1))]
    expected = ["/data/a.ogg", "/data/a.wav:1", "/data/a.wav!", 11, 2, 2, [2], "/data/a.wav:b", "1.0"]
    assert list(map(try_get, delayed)) == expected


def test_a_delayed_value_is_not_iterable():
    with pytest.raises(TypeError):
        list(Delayed([1]))


@pytest.mark.parametrize("pickled", [False, True])
def test_a_variable_holds_a_value_once_it_is_set(tmp_path, pickled):
    variable = Variable(str(tmp_path / "v"), pickle=pickled)
    total = variable["a"] + 1
    with pytest.raises(VariableNotSet):
        total.get()
    assert not total.is_set() and total.fallback(0).get() == 0
    variable.set({"a": 1, "ü": -math.inf})
    assert total.fallback(0).get() == 2 and variable.get()["ü"] == -math.inf


def test_a_variable_file_is_data_and_never_code(tmp_path):
    (tmp_path / "v").write_bytes(b"\xef\xbb\xbf 5\r\n")
    assert Variable(str(tmp_path / "v")).get() == 5
    (tmp_path / "v").write_text("print(1)")
    with pytest.raises(SerializationError, match="no Python literal"):
        Variable(str(tmp_path / "v")).get()


def test_paths_copy_compare_and_open(tmp_path):
    path = Path(str(tmp_path), hash_overwrite="DIR").join_right("a")
    with open(path, "w") as file:
        file.write("text")
    for twin in (copy.deepcopy(path), pickle.loads(pickle.dumps(path)), path.copy()):
        assert (twin, twin.available(), short_hash(twin)) == (path, True, short_hash(Path("DIR/a")))
    with pytest.raises(ArgumentError, match="str"):
        Path(tmp_path)


def test_instanciate_delayed_leaves_its_argument_alone():
    shared = [Delayed(1)]
    value = {"a": shared, "b": models.Point(shared, Path("/a"))}
    result = instanciate_delayed(value)
    assert result == {"a": [1], "b": models.Point([1], "/a")} and result["b"].x is result["a"]
    assert isinstance(shared[0], Delayed)


def test_a_long_chain_is_refused_clearly():
    with pytest.raises(LimitError, match="chained deeper"):
        to_python({"x": sum([Delayed(1)] * 5000)})


@pytest.mark.reference
@pytest.mark.parametrize(("standalone", "module"), [("", "sisyphus.job_path"), ("1", "i6_serialization.delayed.paths")])
def test_the_classes_are_sisyphuss_unless_opted_out(standalone, module):
    code = "import i6_serialization as s; print(s.Path.__module__)"
    assert run_code(code, reference=True, I6_SERIALIZATION_STANDALONE=standalone) == f"{module}\n"


@pytest.mark.reference
def test_new_hashes_are_the_same_with_and_without_sisyphus():
    code = """
        import datetime
        from i6_serialization import *
        value = [Path("/a") + ".gz", Delayed({"day": datetime.date(2026, 1, 2), "n": Unhashed(1)}), CodeWrapper("f")]
        print(short_hashes([value, Assign("x", value), ByContent(value)]))
    """
    assert run_code(code) == run_code(code, reference=True)


def test_an_unrelated_sisyphus_is_ignored_and_a_broken_one_is_not(tmp_path):
    code = "import i6_serialization as s; print(s.Path.__module__)"
    write_files(tmp_path, {"sisyphus/__init__.py": "import a_missing_dependency"})
    assert run_code(code, cwd=tmp_path) == "i6_serialization.delayed.paths\n"
    write_files(tmp_path, {"sisyphus/delayed_ops.py": ""})
    assert "a_missing_dependency" in run_python("-c", code, cwd=tmp_path, check=False).stderr
