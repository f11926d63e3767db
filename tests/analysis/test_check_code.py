"""`check` on what a config writes: imports, arguments, syntax and names."""

import functools
import sys

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    Assign,
    Call,
    CallImport,
    CodeFromFile,
    CodeFromFunction,
    CodeWrapper,
    Collection,
    DelayedFormat,
    ExplicitHash,
    ExternalImport,
    Import,
    NonhashedCode,
    PartialImport,
    Path,
    Problem,
    PythonCacheManagerFunctionNonhashedCode,
    PythonEnlargeStackWorkaroundNonhashedCode,
    PyTorchModel,
    ReturnnConfig,
    SerializerObject,
    TorchCollection,
    Unhashed,
    Variable,
    check,
    serialize,
    short_hash,
)
from i6_serialization.analysis.checks.problems import CODES
from i6_serialization.errors import ArgumentError
from tests.support import ROOT, execute, write_files


class Model:
    def __init__(self, dim, dropout=0.0, **kwargs):
        raise AssertionError("check must not call this")


class Subclass(Model):
    def __init__(self, num_layers=1, **kwargs):
        super().__init__(num_layer=kwargs.pop("num_layer"), **kwargs)


def strict(size, *, scale=1.0):
    raise AssertionError("check must not call this")


def train_step(*, model, extern_data, loss_scale, **kwargs):
    raise AssertionError("check must not call this")


def supplying_size(function):
    @functools.wraps(function)
    def wrapper(*, scale=1.0):
        return function(3, scale=scale)

    return wrapper


@supplying_size
def decorated(size, *, scale):
    raise AssertionError("check must not call this")


def pasted(x):
    return torch_is_not_imported.relu(x)  # noqa: F821


def partial(callee, hashed, unhashed=(), kind=PartialImport, **options):
    arguments = {"hashed_arguments": hashed, "unhashed_arguments": dict(unhashed)}
    return kind(code_object_path=callee, unhashed_package_root=None, **arguments, **options)


def epilog(*parts, **options):
    return ReturnnConfig(options, python_epilog=list(parts))


def found(obj, **options):
    return [(problem.code, problem.path) for problem in check(obj, **options)]


def only(obj, code, path):
    (problem,) = check(obj)
    assert (problem.code, problem.path) == (code, path)
    return problem.message


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """Write modules into a folder on sys.path, and forget them afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda files: write_files(tmp_path, files)
    for name in [name for name in sys.modules if name.startswith("checked_")]:
        del sys.modules[name]


def test_a_sound_config_has_no_problem_and_is_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    members = [
        Import(Model),
        PyTorchModel("Model", {"dim": 3}),
        partial(train_step, {"loss_scale": 1.0}),
        Import(strict),
        Call("strict", [("size", "batch_size")], [("scale", 2.0)], "result"),
        Assign("schedule", lambda step: step / 2),
        NonhashedCode("raise SystemExit(config, __file__, __name__)\n"),
        PythonCacheManagerFunctionNonhashedCode,
        PythonEnlargeStackWorkaroundNonhashedCode,
    ]
    collection = TorchCollection(members, packages={"tests"}, make_local_package_copy=True)
    config = ReturnnConfig({"batch_size": 5, "a-b": Path("/data/a.hdf")}, {"log": "/x/y"}, python_epilog=[collection])
    before = short_hash(config), config.text(), list(sys.path)
    assert check(config) == []
    assert (short_hash(config), config.text(), sys.path) == before and not list(tmp_path.iterdir())


def test_a_problem_shows_its_code_path_and_fix():
    config = epilog("", Import("math.pi"), partial(Model, {"dim": 1, "dropuot": 0.1}))
    (problem,) = check(config)
    assert isinstance(problem, Problem)
    assert str(problem) == (
        'python_epilog[2].hashed_arguments["dropuot"]: '
        "'dropuot' would vanish in the **kwargs of Model; did you mean 'dropout'? [likely-typo]"
    )


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("jsn.loads", "no module 'jsn'; did you mean 'json'?"),
        ("json.decodr.JSONDecoder", "no module 'json.decodr'; did you mean 'decoder'?"),
        ("json.lods", "json has no 'lods'; did you mean 'loads'?"),
        ("json.JSONDecoder.decode", "no module 'json.JSONDecoder'"),
    ],
)
def test_an_import_that_does_not_resolve(path, said):
    assert said in only(Collection([Import(path)]), "unresolved-import", "[0]")
    assert said in only(ReturnnConfig({"f": partial(path, {})}), "unresolved-import", 'config["f"]')
    with pytest.raises(ImportError):
        execute(Import(path).get())


def test_a_module_that_fails_on_import(modules):
    modules(
        {"checked_bad.py": "def f(:", "checked_exit.py": "raise SystemExit(3)", "checked_dep.py": "import absent_x"}
    )
    assert "SyntaxError" in only(Import("checked_bad.f"), "unresolved-import", "value")
    assert "SystemExit" in only(Import("checked_exit.f"), "unresolved-import", "value")
    assert "'absent_x' is not installed" in only(Import("checked_dep.f"), "missing-package", "value")


def test_imports_in_plain_code():
    only(epilog("x = 1", "from json import lods"), "unresolved-import", "python_epilog[1]")
    only(epilog("import absent_x.nn as nn"), "missing-package", "python_epilog[0]")
    assert check(epilog("try:\n    import absent_x\nexcept ImportError:\n    pass", "from xml import dom")) == []


def test_each_external_folder_is_searched_for_its_own_config(tmp_path):
    write_files(tmp_path, {"a/checked_lib.py": "def f(x): ...", "b/checked_lib.py": "def f(y): ..."})

    def config(folder, keyword):
        return epilog(ExternalImport(Path(str(tmp_path / folder))), partial("checked_lib.f", {keyword: 1}))

    configs = [config("a", "x"), config("b", "y"), config("b", "x")]
    assert found(configs) == [("unknown-argument", '[2].python_epilog[1].hashed_arguments["x"]')]
    by_line = NonhashedCode(f"import sys\nsys.path.append({str(tmp_path / 'a')!r})\n")
    assert check(Collection([by_line, Import("checked_lib.f")])) == []
    only(Collection([by_line, Import("checked_lib.g")]), "unresolved-import", "[1]")
    assert "checked_lib" not in sys.modules and str(tmp_path / "a") not in sys.path


@pytest.mark.parametrize(
    "setup",
    [
        ExternalImport(Path("repository", creator="CloneJob.abc")),
        NonhashedCode("import os, sys\nsys.path.insert(0, os.environ['LIBRARY'])\n"),
        NonhashedCode("import sys\nsys.path += ['/only/on/the/cluster']\n"),
    ],
)
def test_a_folder_that_is_not_there_yet_excuses_only_what_it_could_hold(setup):
    members = [setup, Import("from_the_clone.Model"), Import("attrs.only_in_the_clone"), Import("math.sqr")]
    assert found(Collection([*members, Import(f"{__name__}.Modl")])) == [
        ("unresolved-import", "[3]"),
        ("unresolved-import", "[4]"),
    ]


def test_rejected_and_missing_arguments():
    assert "did you mean 'scale'" in only(
        partial(strict, {}, {"scal": 1}), "unknown-argument", 'unhashed_arguments["scal"]'
    )
    assert "'size'" in only(partial(strict, {"scale": 1}, kind=CallImport), "missing-argument", "value")
    assert "'loss_scale'" in only(partial(train_step, {}), "missing-argument", "value")
    assert "'dim'" in only(partial(Model, {}, import_as="get_model"), "missing-argument", "value")
    assert "'dim'" in only([Import(Model), PyTorchModel("Model", {})], "missing-argument", "[1]")
    only({"f": functools.partial(strict, siz=1)}, "unknown-argument", '["f"].keywords["siz"]')
    assert check(partial(strict, {"scale": 1})) == []  # its caller may pass the size
    assert check(partial(decorated, {}, kind=CallImport)) == []


def test_a_call_is_followed_to_what_the_file_imports_or_defines():
    nested = Call("dict", [("inner", Call("make", [("size", 1), ("shape", 2)]))])
    only([Import(strict, import_as="make"), nested], "unknown-argument", "[1].kwargs[0][1].kwargs[1]")
    only([CodeFromFunction("make", strict), Call("make")], "missing-argument", "[1]")
    only(["import json", Call("json.loads")], "missing-argument", "[1]")


@given(st.sets(st.sampled_from(["size", "scale", "other"])), st.booleans())
def test_argument_problems_are_what_the_call_would_raise(keywords, is_hashed):
    arguments = dict.fromkeys(keywords, 1)
    call = partial(strict, *([arguments, {}] if is_hashed else [{}, arguments]), kind=CallImport)
    with pytest.raises(TypeError if check(call) else AssertionError):
        execute(call.get())


@pytest.mark.parametrize("keyword", ["dropuot", "dropot", "droppout", "drop_out", "Dropout", "dropoud"])
def test_a_slip_that_kwargs_would_swallow(keyword):
    for callee in (Model, Subclass):
        assert "'dropout'" in only(partial(callee, {keyword: 0}), "likely-typo", f'hashed_arguments["{keyword}"]')


@pytest.mark.parametrize("keywords", [["dropout2"], ["att_dropout"], ["dropout", "dropouts"], ["din"], ["num_layer"]])
def test_other_keywords_may_go_to_kwargs(keywords):
    assert check(partial(Subclass, dict.fromkeys(keywords, 0))) == []


def test_one_keyword_both_hashed_and_unhashed():
    only(partial(Model, {"dim": 1}, {"dim": 2}), "duplicate-argument", 'unhashed_arguments["dim"]')
    only(Call("dict", [("a", 1)], [("a", 2)]), "duplicate-argument", "unhashed_kwargs[0]")


def test_text_that_does_not_compile(tmp_path):
    assert "`x = (1,`" in only(epilog("y = 1", "x = (1,"), "syntax-error", "python_epilog[1]")
    only(epilog(Collection([NonhashedCode("return 1")])), "syntax-error", "python_epilog[0][0]")
    only(ReturnnConfig({"f": CodeWrapper("1 +* 2")}), "syntax-error", 'config["f"]')
    only(ReturnnConfig({}, staged_network_dict={1: {}, 5: "network = {"}), "syntax-error", "staged_network_dict[5]")
    (tmp_path / "code.py").write_text("def f(:\n")
    only([CodeFromFile(Path(str(tmp_path / "code.py")))], "syntax-error", "[0]")


def test_a_config_that_cannot_be_written_is_still_checked_otherwise():
    config = ReturnnConfig({"a": 1}, {"a": 2}, python_epilog=[Import("math.sqr")])
    assert found(config) == [("unresolved-import", "python_epilog[0]"), ("unwritable", "value")]


def test_undefined_names():
    assert "'torch_is_not_imported'" in only(epilog("x = 1", pasted), "undefined-name", "python_epilog[1]")
    assert "did you mean 'Model'" in only([Import(Model), PyTorchModel("Modl", {})], "undefined-name", "[1]")
    only(Call("dict", [("mode", "train")]), "undefined-name", "kwargs[0][1]")
    early = ReturnnConfig({"f": CodeWrapper("late")}, python_epilog="def late(): ...")
    assert "python_prolog" in only(early, "undefined-name", 'config["f"]')
    only(epilog("from math import *", "x = sqrt(tau) + rho"), "undefined-name", "python_epilog[1]")


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    return later\nlater = 1",
        "def f():\n    global made\n    made = 1\nf()\nprint(made)",
        "def f(x: Tensor) -> Tensor:\n    y: Dim = x\n    return y",
        "try:\n    given\nexcept NameError:\n    pass",
        "globals()['a'] = 1\nprint(a)",
        "a = '\\d'\nprint(a is 1)",
        "globals().update(a=1)\nprint(a)",
        "if 'a' in globals():\n    print(a)",
        "a = 1; b = [x + a for x in range(3) if (c := x)]\nprint(c)",
        "class A:\n    x = 1\n    y = x\n    def f(self):\n        return super().f(), A, __class__",
        "@staticmethod\ndef f(): ...\nfor i in (1,):\n    pass\nwith open(__file__) as g:\n    print(i, g)",
        "text = '''\n\x0c\u2028\n'''\nprint(text)",
    ],
)
@pytest.mark.filterwarnings("error")
def test_names_that_are_defined(code):
    assert check(epilog(code)) == []


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc1")), max_size=5))
def test_undefined_names_are_what_running_would_raise(assignments):
    config = epilog(*(f"{name} = [{value}]" for name, value in assignments if name != value))
    if problems := check(config):
        with pytest.raises(NameError) as raised:
            execute(config.text())
        assert f"uses {raised.value.name!r}" in problems[0].message
    else:
        execute(config.text())


def test_two_things_under_one_name():
    assert "[0]" in only([Import("json.loads"), Import("pickle.loads")], "name-collision", "[1]")
    only(epilog(Import("math.log"), log=["a"]), "name-collision", "python_epilog[0]")
    assert check([Import("json.loads"), Import("json.loads")]) == []
    assert check([Import("json.loads"), Call("loads", [("s", "'1'")]), Import("pickle.loads")]) == []


class Doubled(SerializerObject):
    def __init__(self, variable):
        super().__init__()
        self.variable = variable

    def get(self):
        return f"doubled = {self.variable.get() + self.variable.get() / 1}\n"


def test_values_that_jobs_have_yet_to_give_stop_no_other_check(tmp_path):
    size = Variable(str(tmp_path / "size"), backup=None)
    vocabulary = Path("vocabulary", creator="Job.abc")
    options = {
        "plain": size,
        "computed": [(size + 1) * 2, size["a"], Unhashed(size), size.fallback(3)],
        "read": vocabulary.function(strict),
        "coded": CodeWrapper(DelayedFormat("max({:d}, 1)", size)),
    }
    members = [
        NonhashedCode(DelayedFormat("a = {:.2f}\n", size)),
        Call("dict", [("n", size), ("m", "a")]),
        partial(Model, {"dim": size}),
    ]
    assert check(epilog(Collection(members), **options)) == []
    only(epilog(Collection(members), "print(b)", **options), "undefined-name", "python_epilog[1]")
    assert check(epilog(CodeFromFile(vocabulary), "print(from_that_file)")) == []
    assert check(epilog(Doubled(size), "print(doubled)")) == []
    only(epilog(CodeFromFile(vocabulary), "x = ("), "syntax-error", "python_epilog[1]")
    assert not size.is_set() and "get" not in vars(vocabulary)


def test_a_missing_file_that_no_job_makes_is_reported(tmp_path):
    assert "gone.py" in only(CodeFromFile(Path(str(tmp_path / "gone.py"))), "unwritable", "value")


def test_what_is_hashed_but_not_written_is_not_imported():
    assert check(Collection([ExplicitHash(Import("gone.Model"))])) == []


def test_silencing():
    config = epilog(Import("math.sqr"), Import("math.sinn"), "print(x)")
    assert found(config, ignore="unresolved-import") == [("undefined-name", "python_epilog[2]")]
    assert found(config, ignore=["unresolved-import:[0]", "undefined-name"]) == [
        ("unresolved-import", "python_epilog[1]")
    ]
    with pytest.raises(ArgumentError, match="did you mean 'undefined-name'"):
        check(config, ignore=["undefined_name"])


def test_the_manual_lists_exactly_the_codes():
    rows = (ROOT / "docs" / "check.md").read_text("utf-8").splitlines()
    assert [row.split("`")[1] for row in rows if row.startswith("| `")] == list(CODES)


@pytest.mark.parametrize("code", ["if True:\n    sqrt = print", "sqrt, _ = print, 1", "for sqrt in [print]: pass"])
def test_a_name_that_the_code_binds_again_is_not_taken_for_its_import(code):
    config = epilog(Import("math.sqrt"), code, Call("sqrt", [("end", "''")]))
    assert check(config) == []


def test_a_wrapped_object_in_a_list_defines_its_name():
    assert check([Unhashed(Import("json.dumps")), Call("dumps", [("obj", 1)])]) == []


@attrs.define
class Fields:
    first: object


class Plain:
    def __init__(self, first):
        self.kept = first


@pytest.mark.parametrize("holder", [Fields, functools.partial(serialize, Plain)])
def test_imports_are_checked_inside_attrs_classes_and_records(holder):
    only(epilog(a=holder(Import("math.sqr"))), "unresolved-import", 'config["a"].first')


def test_an_object_that_several_serializers_hold_is_no_problem():
    shared = Fields(1)
    assert check(epilog(Assign("a", [shared]), Import("json.dumps"), Call("dumps", [("obj", shared)]), b=shared)) == []


def test_an_option_may_repeat_what_an_object_defines_under_its_name():
    for definer in (CodeFromFunction("scale", strict), Import(strict, import_as="scale")):
        for option in (CodeWrapper("scale"), strict):
            assert found(ReturnnConfig({"scale": option}, python_prolog=[definer])) == []
        only(
            ReturnnConfig({"scale": CodeWrapper("abs")}, python_prolog=[definer]), "name-collision", "python_prolog[0]"
        )
