import copy
import dataclasses
import gzip
import math
import os
import pickle
import string
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import i6_serialization as s
from i6_serialization import (
    ArgumentError,
    Assign,
    Call,
    CallImport,
    CodeFromFile,
    CodeFromFunction,
    Collection,
    Delayed,
    DelayedFormat,
    ExplicitHash,
    ExternalImport,
    Import,
    NonhashedCode,
    NonhashedCodeFromFile,
    PartialImport,
    Path,
    PyTorchModel,
    ReturnnConfig,
    SerializationError,
    SerializerObject,
    TorchCollection,
    UnstableHashError,
    Variable,
    short_hash,
)
from tests.emit import models
from tests.emit.comparing import assert_same_graph
from tests.support import execute, run_code, write_files


def imported(cls, hashed, unhashed=None, name="x"):
    return cls(
        code_object_path=models.keywords,
        unhashed_package_root=None,
        hashed_arguments=hashed,
        unhashed_arguments=unhashed or {},
        import_as=name,
    )


def texts(obj):
    """The text of `get()`, and the formatted one in a config file."""
    return obj.get(), ReturnnConfig({}, python_epilog=obj).text()


def arrivals(value):
    """What arrives of `value` by each route."""
    call = Collection([Import(models.keywords), Call("keywords", [("v", [value])], return_assign_variables="x")])
    for obj, read in [
        (imported(PartialImport, {"v": value}), lambda names: names["x"]()["v"]),
        (imported(CallImport, {}, {"v": value}), lambda names: names["x"]["v"]),
        (PyTorchModel("dict", {"v": value}), lambda names: names["get_model"](epoch=1, step=0)["v"]),
        (Assign("x", value), lambda names: names["x"]),
        (call, lambda names: names["x"]["v"][0]),
    ]:
        yield from (read(execute(text)) for text in texts(obj))
    yield execute(ReturnnConfig({"x": value}).text())["x"]


def every_kind():
    late = {"n": [Delayed(2) * 4, Path("/data/a")]}
    members = [Import(math.sqrt), imported(PartialImport, late), imported(CallImport, late), PyTorchModel("M", late)]
    members += [ExternalImport(Path("/opt/repo")), CodeFromFunction("f", models.scale), CodeFromFile(models.__file__)]
    members += [ExplicitHash(late), Call("f", [("x", Delayed(1))]), Assign("y", models.Config(late, lambda v: v + 1))]
    return [*members, Collection([*members, NonhashedCode("z = 1\n")]), TorchCollection(members)]


@pytest.mark.parametrize("obj", every_kind(), ids=lambda obj: type(obj).__name__)
def test_text_repr_and_copies_change_nothing(obj):
    before = short_hash(obj), repr(obj)
    text = obj.get()
    assert str(obj) == text and repr(obj).startswith(f"{type(obj).__name__}(")
    for twin in (obj, copy.copy(obj), copy.deepcopy(obj), pickle.loads(pickle.dumps(obj))):
        assert (twin.get(), short_hash(twin), type(twin)) == (text, before[0], type(obj))
    assert repr(obj) == before[1] and obj._sis_hash() == s.sis_hash_helper(obj)
    with pytest.raises(TypeError):
        iter(obj)


def test_repr_needs_no_value_of_a_variable():
    obj = imported(PartialImport, {"n": Variable("/not/there") + 1})
    assert repr(obj) == (
        "PartialImport(code_object_path='tests.emit.models.keywords', import_as='x', "
        "hashed_arguments={'n': DelayedAdd(a=Variable('/not/there'), b=1)})"
    )


@pytest.mark.parametrize(
    "value",
    [math.inf, math.nan, -0.0, models.Point(1, 2), set(), {"b", "a"}, -1j, models.Config([models.Level.LOW], len)],
)
def test_the_same_value_arrives(value):
    for result in arrivals(value):
        assert_same_graph(value, result)


@given(st.text() | st.text("'\"\\\n\r$ {}ü#", max_size=8))
def test_text_stays_text(text):
    assert set(arrivals(text)) == {text}
    assert set(arrivals(Path(f"/{text}"))) == {f"/{text}"}
    assert execute(ExternalImport(Path(f"/{text}")).get() + "first = sys.path[0]")["first"] == f"/{text}"


PLAIN = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.binary(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | inner.map(lambda shared: [shared, shared])
        | st.dictionaries(st.text() | st.tuples(st.integers()), inner, max_size=3)
        | st.sets(st.integers(), min_size=1)
    ),
    max_leaves=10,
)


@given(PLAIN)
def test_plain_arguments_keep_upstreams_text(value):
    assert f"\n    **{ {'v': value}!r}\n)\n" in imported(PartialImport, {"v": value}).get()


def test_a_set_has_the_same_text_under_any_hash_seed():
    code = """
        from i6_serialization import PyTorchModel, ReturnnConfig
        print(PyTorchModel("M", {"v": set("abcdefg")}).get(), ReturnnConfig({"v": set("abcdefg")}).text())
    """
    assert run_code(code, PYTHONHASHSEED="1") == run_code(code, PYTHONHASHSEED="2")


def test_a_collection_inside_a_collection():
    inner = Collection([Assign("a", 1), NonhashedCode("b = 2\n")])
    assert execute(Collection([inner]).get())["b"] == 2
    assert short_hash(Collection([inner])) == short_hash({"delayed_objects": [inner]})


def test_a_missing_line_end_is_added_but_fragments_stay_joined():
    parts = ["x = 1", "y = 2 # a =", "z = ", "3", "\n", "if x:\n    ", "w = 4"]
    names = execute(Collection(map(NonhashedCode, parts)).get())
    assert [names[name] for name in "xyzw"] == [1, 2, 3, 4]


def test_delayed_code_is_resolved():
    assert NonhashedCode(Path("/a")).get() == "/a"
    assert execute(NonhashedCode(DelayedFormat("x = {!r}", Path("/a"))).get())["x"] == "/a"


def test_unhashed_code_has_no_hash_of_its_own():
    with pytest.raises(UnstableHashError, match="Put it in a Collection"):
        short_hash([NonhashedCode("x = 1")])


def test_serializer_objects_as_values():
    inner = imported(CallImport, {"a": 1})
    value = [Import(models.scale), imported(PartialImport, {"b": inner}), CodeFromFunction("f", models.scale)]
    for function, partial, by_source in arrivals(value):
        assert function is models.scale and partial() == {"b": {"a": 1}} and by_source(2) == 4


@pytest.mark.parametrize("target", [models.Plain.Inner, models.Plain.method, models.Plain.create])
def test_nested_names_are_importable(target):
    partial = PartialImport(
        code_object_path=target, unhashed_package_root=None, hashed_arguments={}, unhashed_arguments={}
    )
    assert [execute(text)[target.__name__] for text in texts(Import(target))] == [target] * 2
    assert [execute(text)[target.__name__].func for text in texts(partial)] == [target] * 2


def test_a_folder_that_is_no_identifier(tmp_path, monkeypatch):
    write_files(tmp_path, {"runs/2026-01/net.py": "def make(): return 5"})
    monkeypatch.syspath_prepend(tmp_path)
    call = CallImport(
        code_object_path="runs.2026-01.net.make", unhashed_package_root=None, hashed_arguments={}, unhashed_arguments={}
    )
    assert [execute(text)["make"] for text in texts(call)] == [5, 5]
    assert execute(Import("runs.2026-01.net.make").get())["make"]() == 5


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Import(lambda: 0), "<lambda>"),
        (lambda: Import(lambda: (yield)), "<locals>"),
        (lambda: Import("nodots"), "'nodots' names no module"),
        (lambda: Import("a.b; print(1)"), "no dotted name"),
        (lambda: Import("a.b", import_as="a b"), "'a b'"),
        (lambda: Import("a.b", unhashed_package_root="c"), "'c' is no prefix"),
        (lambda: Import(models.Plain().method), "Plain.method"),
        (lambda: Import(3), "cannot import 3"),
        (lambda: imported(PartialImport, None), "must be a dict"),
        (lambda: Call("f", {"a": 1}), "pairs"),
        (lambda: Collection(Import("a.b")), "list of serializer objects"),
        (lambda: CodeFromFunction("a b", models.scale), "'a b'"),
        (lambda: Assign(1, 1), "name"),
        (lambda: TorchCollection([], make_local_package_copy=True), "packages"),
    ],
)
def test_mistakes_are_named_at_construction(make, named):
    with pytest.raises(ArgumentError, match=named):
        make()


def test_a_local_function_cannot_be_imported():
    def local(): ...

    with pytest.raises(ValueError, match=r"<locals>\.local.*CodeFromFunction"):
        Import(local)


def test_imports_are_hashable_and_equal_only_to_themselves():
    imports = [Import("a.b", import_as="c"), Import("a.b", import_as="c")]
    assert isinstance(hash(imports[0]), int) and len(dict.fromkeys(imports)) == 2


def test_call_quotes_paths_and_takes_strings_as_code():
    kwargs = [("p", Path("/a b")), ("q", Path("/a") + ".gz"), ("code", "1 + 1"), ("late", DelayedFormat("{} * 2", 3))]
    kwargs += [("inner", Call("dict", [("log", s.Unhashed("None"))])), ("class", 1)]
    for text in texts(Call("dict", kwargs, return_assign_variables="x")):
        assert execute(text)["x"] == {
            "p": "/a b",
            "q": "/a.gz",
            "code": 2,
            "late": 6,
            "inner": {"log": None},
            "class": 1,
        }


def test_one_keyword_twice():
    with pytest.raises(ArgumentError, match="'a' twice"):
        Call("f", [("a", 1)], [("a", 2)]).get()
    assert [execute(text)["x"] for text in texts(imported(CallImport, {"a": 1}, {"a": 2}))] == [{"a": 1}] * 2


@pytest.mark.parametrize("name", ["code.py", "code.py.gz"])
@pytest.mark.parametrize("data", [b"x = '\xc3\xbc'\r\n", b"\xef\xbb\xbfx = '\xc3\xbc'\n", b"x = '\xc3\xbc'"])
@pytest.mark.parametrize("cls", [CodeFromFile, NonhashedCodeFromFile])
def test_files_as_editors_save_them(tmp_path, name, data, cls):
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    file = Path(str(tmp_path / name))
    assert execute(Collection([NonhashedCode("w = 0\n"), cls(file), NonhashedCode("y = x")]).get())["y"] == "ü"
    assert short_hash(CodeFromFile(file, True)) == short_hash(data.decode().replace("\r", ""))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.py", "x = 'ü'".encode(code), "UTF-8") for code in ("latin-1", "utf-16")]
    + [
        ("a.py", "x = 1".encode("utf-16-le"), "UTF-8"),
        ("a.gz", b"x = 1", "gzip"),
        ("a.gz", gzip.compress(b"x = 1", mtime=0)[:-9], "gzip"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SerializationError, match=f"{name}.*{cause}"):
        CodeFromFile(str(tmp_path / name)).get()


def test_helper_names_of_several_objects_do_not_meet():
    def holding(value):
        return {"sizes": value, "again": models.Config(value), "read": lambda: value}

    members = [NonhashedCode("_sizes = Config = 'mine'\n"), Assign("a", holding([1])), Assign("b", holding([2]))]
    members += [imported(CallImport, holding([3]), name="c"), Assign("_sizes_2", 0)]
    for text in texts(Collection(members)):
        names = execute(text)
        assert [names[name]["read"]() for name in "abc"] == [[1], [2], [3]]
        assert (names["_sizes"], names["Config"], names["_sizes_2"]) == ("mine", "mine", 0)


def test_imports_rise_to_the_top_but_not_above_foreign_code():
    members = [Assign("a", 1), Assign("b", math.sqrt), NonhashedCode("c = 1\n"), Assign("d", [math.exp, os.getcwd])]
    assert (
        Collection(members).get()
        == "import math\n\na = 1\nb = math.sqrt\nc = 1\nimport os\n\nd = [math.exp, os.getcwd]\n"
    )


def test_subclasses_as_recipes_write_them():
    @dataclasses.dataclass
    class Comment(SerializerObject):  # the base constructor never runs
        text: str
        use_for_hash: bool = False

        def get(self):
            return f"# {self.text}"

    class Filled(PartialImport):
        def get(self):
            keys = {"OBJECT_NAME": "y", "IMPORT_PATH": self.module, "IMPORT_NAME": self.object_name}
            return string.Template(self.TEMPLATE).substitute(keys, KWARGS=repr(self.hashed_arguments))

        def _sis_hash(self):
            return Import._sis_hash(self)

    class Templated(PartialImport):
        TEMPLATE = "${OBJECT_NAME} = ${KWARGS}\n"

    collection = Collection([Comment("c"), imported(Filled, {"a": 1}), imported(Templated, {"b": math.inf})])
    for text in texts(copy.deepcopy(collection)):
        assert (execute(text)["y"](), execute(text)["x"]) == ({"a": 1}, {"b": math.inf})
    assert short_hash(imported(Filled, {"a": 1})) == short_hash(Import(models.keywords, import_as="x"))


def test_a_member_that_gives_no_text():
    with pytest.raises(SerializationError, match="NonhashedCode"):
        Collection(["x = 1"]).get()
    collection = Collection([])
    collection.serializer_objects.append(collection)
    with pytest.raises(s.LimitError, match="holds itself"):
        collection.get()


def test_the_stack_snippet():
    code = s.PythonEnlargeStackWorkaroundNonhashedCode.code + s.PythonModelineNonhashedCode.get()
    report = (
        "soft, hard = resource.getrlimit(resource.RLIMIT_STACK); print(sys.getrecursionlimit(), soft in (2**29, hard))"
    )
    assert run_code(code + report) == "1000000 True\n"


def test_the_cache_manager_snippet(tmp_path, monkeypatch):
    cf = execute(s.PythonCacheManagerFunctionNonhashedCode.get())["cf"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cf("/data/a b") == "/data/a b"
    (tmp_path / "cf").write_text(f"#!{sys.executable}\nprint({str(tmp_path)!r})\n")
    (tmp_path / "cf").chmod(0o755)
    assert cf("/data/a b") == str(tmp_path)
    monkeypatch.setenv("RETURNN_DEBUG", "1")
    assert cf("/data/other") == "/data/other"
