"""`check` on what enters a hash. Each test first shows the fault in the hash itself."""

import copy
import dataclasses
import enum
import functools
import pathlib
import sys
import threading

import pytest

from i6_serialization import (
    Assign,
    ByContent,
    CallImport,
    CodeFromFunction,
    Collection,
    DelayedFormat,
    DelayedJoin,
    ExplicitHash,
    HashAs,
    Import,
    NonhashedCode,
    Path,
    ReturnnConfig,
    SerializerObject,
    Unhashed,
    check,
    moved_from,
    serialize,
    short_hash,
    sis_hash_helper,
)
from tests.analysis.test_check_code import Model, epilog, found, only, partial
from tests.support import run_code


def scaler(factor):
    def scale(x):
        return factor * x

    return scale


@dataclasses.dataclass
class Sizes:
    dim: object = 4

    @functools.cached_property
    def doubled(self):
        return 2 * self.dim


class SizesWithState(Sizes):
    def __sis_state__(self):
        return {"dim": self.dim}


@moved_from("old.models.Encoder")
class Conformer: ...


class OwnHash(SerializerObject):
    def __init__(self, hashed, unhashed):
        super().__init__()
        self.hashed, self.unhashed = hashed, unhashed

    def get(self):
        return ""

    def _sis_hash(self):
        return sis_hash_helper({"hashed": self.hashed})


def test_the_data_of_a_tensor():
    torch = pytest.importorskip("torch")
    one, two = torch.ones(2), torch.zeros(3)
    assert short_hash(one) == short_hash(two) and short_hash(ByContent(one)) != short_hash(ByContent(two))
    assert "ByContent" in only(ReturnnConfig({"a": Sizes(one)}), "data-not-hashed", 'config["a"].dim')
    assert (
        check(ReturnnConfig({"a": ByContent(one), "b": Unhashed(one)}, {"c": one}, python_epilog=Assign("d", one)))
        == []
    )


def test_the_values_of_a_closure():
    assert short_hash(scaler(1)) == short_hash(scaler(2))
    assert short_hash(CodeFromFunction("f", scaler(1))) == short_hash(CodeFromFunction("f", scaler(2)))
    assert short_hash(ByContent(scaler(1))) != short_hash(ByContent(scaler(2)))
    assert "factor" in only(ReturnnConfig({"f": scaler(1)}), "data-not-hashed", 'config["f"]')
    only(epilog(CodeFromFunction("f", scaler(1))), "data-not-hashed", "python_epilog[0]")
    assert check(epilog(Assign("g", scaler(1)), CodeFromFunction("h", scaler), f=ByContent(scaler(1)))) == []


def test_the_advice_for_a_closure_under_code_from_function_works():
    def config(factor):
        function = scaler(factor)
        return epilog(HashAs(CodeFromFunction("f", function), ByContent(function)), "f(1)")

    assert "HashAs(" in check(CodeFromFunction("f", scaler(1)))[0].message
    assert check([config(1), config(2)]) == []


def test_partial_import_against_call_import():
    fixed, called = partial(Model, {"dim": 1}), partial(Model, {"dim": 1}, kind=CallImport)
    assert short_hash(fixed) == short_hash(called)
    message = only({"a": epilog(fixed), "b": epilog(called)}, "hash-collision", '["b"].python_epilog[0]')
    assert 'a PartialImport at ["a"].python_epilog[0]' in message
    only(ReturnnConfig({"a": fixed, "b": called}), "hash-collision", 'config["b"]')
    assert check({"a": epilog(fixed, size=1), "b": epilog(called, size=2)}) == []


def test_classes_of_one_name():
    one, other = (type("Config", (), {"__module__": module})() for module in ("encoder", "decoder"))
    assert short_hash(one) == short_hash(other)
    assert "encoder.Config" in only([one, other], "hash-collision", "[1]")
    other.size = 1
    assert check([one, other]) == []


def test_dims_that_differ_by_name():
    dim = pytest.importorskip("returnn.tensor").Dim
    time, label = dim(None, name="time"), dim(None, name="label")
    assert short_hash(time) == short_hash(label)
    only([ReturnnConfig({"axis": time}), ReturnnConfig({"axis": label})], "hash-collision", '[1].config["axis"]')
    only({"a": time, "b": label}, "hash-collision", '["b"]')
    assert check([time, dim(3, name="feature"), HashAs(label, (label.name, label.dimension))]) == []
    assert check(Assign("dims", [time, label])) == []


def test_a_torch_module_is_hashed_by_private_attributes():
    nn = pytest.importorskip("torch").nn
    assert b"_backward_hooks" in sis_hash_helper(nn.SiLU())
    message = only(ReturnnConfig({"act": nn.SiLU()}), "torch-internals", 'config["act"]')
    assert "serialize(SiLU" in message and "HashAs" in message
    options = {"a": serialize(nn.SiLU), "b": HashAs(nn.SiLU(), "silu"), "c": serialize(nn.Linear, 2, 3)}
    assert check(epilog(Assign("d", nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4))), **options)) == []


def test_random_weights_under_assign():
    torch = pytest.importorskip("torch")

    def holder(data):
        module = torch.nn.Module()
        module.scale = torch.nn.Parameter(data)
        return Assign("model", [module])

    def initialised(initialiser):
        layer = torch.nn.Linear(4, 4)
        initialiser(layer.weight)
        return layer

    assert short_hash(holder(torch.randn(4))) != short_hash(holder(torch.randn(4)))
    assert "scale" in only(holder(torch.randn(4)), "random-weights", "value[0]")
    only(holder(torch.tensor(0.123456)), "random-weights", "value[0]")
    only(Assign("model", torch.nn.Sequential(initialised(torch.nn.init.normal_))), "random-weights", 'value["0"]')
    assert check(holder(torch.full([4], 0.1))) == check(holder(torch.tensor(0.1))) == []
    assert check(Assign("a", [initialised(torch.nn.init.eye_), ByContent(initialised(torch.nn.init.normal_))])) == []


def test_a_move_behind_an_import_by_string():
    assert short_hash(Import(Conformer)) == short_hash(Import("old.models.Encoder"))
    assert "old.models.Encoder" in only([Import(f"{__name__}.Conformer")], "steering-ignored", "[0]")
    assert check([Import(Conformer), Import(f"{__name__}.Conformer", use_for_hash=False)]) == []


@pytest.mark.parametrize("name", ["python_prolog", "python_epilog"])
@pytest.mark.parametrize(
    "options",
    [{}, {"": "x = 1"}, {"": [Import("math.sin")]}, {"": scaler, "hash_full_python_code": True}],
    ids=["default", "text", "objects", "source"],
)
@pytest.mark.parametrize("other", ["x = 2", [Import("math.cos")]], ids=["text", "objects"])
def test_code_that_is_replaced_after_construction(name, options, other):
    config = ReturnnConfig({}, **{key or name: value for key, value in options.items()})
    config.update(copy.deepcopy(ReturnnConfig({}, **{name: ""})))
    before = short_hash(config)
    assert check(config) == []
    setattr(config, name, other)
    assert short_hash(config) == before
    assert ("stale-hash", name) in found(config)


def test_code_that_the_hash_follows_or_is_not_meant_to():
    labelled = ReturnnConfig({}, python_epilog="x = 1", python_epilog_hash="my-code v2")
    updated = ReturnnConfig({}, python_epilog=[Import("math.sin")], python_prolog="a = 1")
    updated.update(ReturnnConfig({}, python_epilog="y = 1", python_prolog=scaler, hash_full_python_code=True))
    extended = epilog(Import("math.sin"))
    extended.python_epilog = [Import("math.sin"), Collection([NonhashedCode("x = 1")])]
    assert check([labelled, updated, extended]) == []


def test_one_dict_changed_in_a_loop():
    arguments, configs = {}, {}
    for dim in (1, 2, 3):
        arguments["dim"] = dim
        configs[f"dim{dim}"] = epilog(partial(Model, arguments))
    assert found(configs) == [("shared-hash", '["dim2"]'), ("shared-hash", '["dim3"]')]
    assert found({"group": list(configs.values())[:2]}) == [("shared-hash", '["group"][1]')]
    assert found([config.python_epilog[0] for config in configs.values()][:2]) == [("shared-hash", "[1]")]
    assert check({"a": 1, "b": 1, "c": configs["dim1"], "d": Import(Model), "e": Import(Model), "f": Unhashed(1)}) == []


@pytest.mark.parametrize(
    "value",
    [
        f"{Path('/work/corpus.hdf')}",
        "--lexicon=/u/me/lexicon.xml",
        "open('/data/a.txt')",
        "file:///data/a",
        "/corpus.hdf",
        pathlib.PurePosixPath("/data/a"),
    ],
)
def test_an_absolute_path_in_a_hashed_string(value):
    only(ReturnnConfig({"train": {"files": [value]}}), "absolute-path", 'config["train"]["files"][0]')
    only(Assign("a", Sizes(value)), "absolute-path", "value.dim")
    assert check(ReturnnConfig({"a": Unhashed(value), "b": HashAs(value, "corpus")}, {"c": value})) == []


def test_the_advice_on_a_path_needs_no_sisyphus(tmp_path):
    code = """
        import pathlib
        from i6_serialization import check
        print(check({"corpus": pathlib.Path("/data/a")})[0].message)
    """
    assert "Make the path relative, or wrap it in HashAs" in run_code(code, cwd=tmp_path)


@pytest.mark.parametrize(
    "value",
    [
        "output/rec/W",
        "https://example.org/a/b",
        "a / b / c",
        "</s>",
        "/dev/null",
        "s/a/b/g",
        "x = 1\n# from /u/me/setup\n",
        Path("/data/a.hdf"),
        Path("/data") + "/sub/file",
        DelayedJoin([Path("/data"), "/sub/file"], ""),
        DelayedFormat("{}/a/b", Path("/data")),
    ],
)
def test_what_only_looks_like_an_absolute_path(value):
    assert check({"a": value}) == []


def test_only_the_hashed_parts_of_a_users_class_count():
    only([OwnHash("/data/a", "/data/b")], "absolute-path", "[0].hashed")
    only(ExplicitHash({"/data/a": 1}), "absolute-path", "hash.keys()")


def test_a_cached_property_that_was_read():
    sizes, careful = Sizes(), SizesWithState()
    before = short_hash(sizes)
    assert check(sizes) == [] and sizes.doubled == careful.doubled and short_hash(sizes) != before
    only({"a": sizes}, "drifting-state", '["a"].doubled')
    assert check(careful) == check(Assign("a", sizes)) == []


@pytest.mark.skipif(sys.version_info < (3, 11), reason="earlier flags do not store their inverse")
def test_a_flag_that_was_inverted():
    mode = enum.Flag("Mode", "READ WRITE", module=__name__)
    before = short_hash(mode.READ)
    assert check([mode.READ]) == [] and ~mode.READ and short_hash(mode.READ) != before
    only([mode.READ], "drifting-state", "[0]")


def test_a_memory_address_in_a_string():
    only({"a": str(object())}, "drifting-state", '["a"]')


def test_values_without_a_hash():
    assert "ByContent" in only(ReturnnConfig({"f": lambda: 0}), "unhashable", 'config["f"]')
    only({"a": [threading.Lock()]}, "unhashable", '["a"][0]')
    only(Unhashed(1), "unhashable", "value")
    cycle = {"a": []}
    cycle["a"].append(cycle)
    assert "Unhashed" in only(cycle, "unhashable", "value")
    assert check(NonhashedCode("x = 1")) == []


def test_deep_and_heavily_shared_values():
    deep, shared = "/data/a", ["/data/a"]
    for _ in range(5000):
        deep = [deep]
    for _ in range(200):
        shared = [shared, shared]
    assert check(ReturnnConfig({"a": Path("/a")}, {"deep": deep})) == []
    assert [code for code, _ in found({"deep": deep})] == [code for code, _ in found(shared)] == ["absolute-path"]


def test_check_needs_none_of_the_optional_packages():
    code = """
        import sys, i6_serialization as s
        print(s.check(s.ReturnnConfig({"a": 1})), {"torch", "numpy", "returnn", "rich"} & set(sys.modules))
    """
    assert run_code(code) == "[] set()\n"


def test_a_partial_and_a_call_do_not_collide_under_assign():
    first, second = (partial("json.dumps", {"obj": 1}, **kind) for kind in ({}, {"kind": CallImport}))
    assert short_hash(Assign("a", first)) != short_hash(Assign("a", second))
    assert check(Assign("a", [first, second])) == []


def test_carried_code_leaves_out_its_closure_under_assign_too():
    first, second = (Assign("a", [CodeFromFunction("scale", scaler(factor))]) for factor in (2, 3))
    assert short_hash(first) == short_hash(second)
    only(first, "data-not-hashed", "value[0]")


def test_by_content_does_not_hide_an_absolute_path():
    only({"train": ByContent("/data/train.hdf")}, "absolute-path", '["train"]')


def test_a_replaced_epilog_is_stale_although_the_old_one_was_wrapped():
    config = epilog(HashAs(Import("math.sqrt"), "v1"))
    before = short_hash(config)
    config.python_epilog = [Import("math.exp")]
    assert short_hash(config) == before
    only(config, "stale-hash", "python_epilog")
