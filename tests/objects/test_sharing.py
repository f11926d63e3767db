"""What is one object in the recipe, and what upstream's text made several."""

import collections
import copy
import dataclasses
import functools
import os
import pickle
import random

import pytest

from i6_serialization import (
    Assign,
    Call,
    CallImport,
    CodeFromFunction,
    CodeWrapper,
    Collection,
    Import,
    LimitError,
    NonhashedCode,
    PartialImport,
    PyTorchModel,
    ReturnnConfig,
    ReturnnConfigV2,
    Unhashed,
    build_config_constructor_serializers,
    short_hash,
    to_python,
)
from tests.emit import models
from tests.emit.comparing import round_trip
from tests.hashing.values import nested
from tests.objects.test_objects import imported, texts
from tests.support import execute


@pytest.mark.parametrize("shared", [models.Plain(a=1), models.Config(models.Config([1]))])
@pytest.mark.parametrize("cls", [ReturnnConfig, ReturnnConfigV2])
def test_an_object_is_one_throughout_the_file(cls, shared):
    members = [Assign("a", shared), NonhashedCode("b, a = a, None\n"), imported(CallImport, {"v": [shared]})]
    members += [PyTorchModel("dict", {"v": shared}), CodeFromFunction("f", lambda: shared)]
    names = execute(cls({"option": {"v": shared}}, python_epilog=Collection(members)).text())
    arrivals = [names["option"]["v"], names["b"], names["x"]["v"][0], names["model_kwargs"]["v"], names["f"]()]
    assert type(arrivals[0]) is type(shared) and len(set(map(id, arrivals))) == 1


def test_a_dim_is_one_for_the_data_and_the_model():
    dim = pytest.importorskip("returnn.tensor").Dim(8, name="feature")
    names = execute(ReturnnConfig({"dims": [dim + 1]}, python_epilog=PyTorchModel("dict", {"dim": dim})).text())
    assert names["dims"] == [names["model_kwargs"]["dim"] + 1]


def test_a_call_that_is_used_twice_is_made_twice():
    inner = Call("list")
    for text in texts(Call("dict", [("a", inner), ("b", inner)], return_assign_variables="x")):
        assert (made := execute(text)["x"])["a"] is not made["b"]


def test_a_module_in_two_fields_is_built_twice_as_upstream_does():
    layer = pytest.importorskip("torch").nn.LayerNorm(2)
    call, imports = build_config_constructor_serializers(models.Config(layer, layer), "x")
    made = execute(Collection([*imports, call]).get())["x"]
    assert made.first.weight is not made.second.weight


def test_code_that_edits_plain_data_in_place_has_a_copy_of_its_own():
    data = {"order": "random"}
    names = execute(ReturnnConfig({"train": data, "dev": data}, python_epilog="dev['order'] = 'sorted'").text())
    assert (names["train"], names["dev"]) == (data, {"order": "sorted"})
    for text in texts(imported(CallImport, {"a": data, "b": data})):
        assert (made := execute(text)["x"])["a"] is not made["b"]


def test_imports_of_the_epilog_stay_below_the_options():
    prolog = [Import("__future__.annotations"), Import("math.sqrt")]
    config = ReturnnConfig(
        {"f": CodeWrapper("sqrt"), "g": models.scale}, python_prolog=prolog, python_epilog=Import("cmath.sqrt")
    )
    assert execute(config.text())["f"](4) == 2 and isinstance(execute(config.text())["f"](4), float)
    text = ReturnnConfig({"dim": 1}, python_epilog=Import("math.exp")).text()
    assert text.index("dim = 1") < text.index("import exp")


def test_a_made_up_import_defines_no_option():
    path = "a_package_with_a_rather_long_name.schedules.dynamic_learning_rate"
    partial = PartialImport(
        code_object_path=path, unhashed_package_root=None, hashed_arguments={}, unhashed_arguments={}, import_as="f"
    )
    assert "dynamic_learning_rate as _dynamic_learning_rate," in ReturnnConfig({}, python_epilog=partial).text()


def test_an_enum_that_is_a_string_is_no_code():
    assert execute(Call("dict", [("m", models.Mode.TRAIN)], None, "x").get())["x"]["m"] is models.Mode.TRAIN


@dataclasses.dataclass
class Editing:
    options: object
    holder: object
    on: bool = False

    def __post_init__(self):
        self.options["dim"] *= 2
        self.holder.count += 1


@dataclasses.dataclass
class Switch:
    on: bool

    def __post_init__(self):
        self.mode = "on" if self.on else "off"


def test_trying_a_constructor_changes_no_object_that_it_is_given():
    value = Editing(collections.OrderedDict(dim=1), models.Plain(count=0))
    for result in (round_trip(value), value):
        assert (result.options["dim"], result.holder.count) == (2, 1)


def test_a_wrapper_is_as_true_as_its_value():
    assert to_python({"x": Switch(Unhashed(False))}).endswith("\nx = Switch(on=False)\n")


@pytest.mark.parametrize("method", [random.random, random.choice])
def test_a_method_that_a_module_exports_stays_an_import(method):
    assign = Assign("x", method)
    for twin in (assign, copy.deepcopy(assign), pickle.loads(pickle.dumps(assign))):
        assert (short_hash(twin), execute(twin.get())["x"]) == (short_hash(assign), method)
        random.random()


@functools.singledispatch
def kind(value):
    return "other"


@kind.register(int)
def _(value):
    return "int"


def test_overloads_and_class_methods_by_source():
    assert execute(CodeFromFunction("f", lambda: [kind(1), kind("a")]).get())["f"]() == ["int", "other"]
    assert type(execute(CodeFromFunction("create", models.Plain.create).get())["create"]()).__name__ == "Plain"


def test_a_copy_that_python_cannot_make_is_refused_clearly():
    with pytest.raises(LimitError, match="setrecursionlimit"):
        copy.deepcopy(ReturnnConfig({"a": nested(1, 5000)}))


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    ReturnnConfig({"a": 1}).write(tmp_path / "pipe")
    assert os.read(reader, 100).endswith(b"a = 1\n")
    os.close(reader)
