import argparse
import collections
import dataclasses
import datetime
import enum
import functools
import json
import pathlib
import types

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    Assign,
    Call,
    CodeWrapper,
    Collection,
    HashAs,
    Import,
    PartialImport,
    Path,
    PyTorchModel,
    ReturnnConfig,
    Unhashed,
    register_state,
    serialize,
    unhashed_fields,
)
from i6_serialization.table import flatten
from i6_serialization.table.flattening import MAX_VALUES
from tests.support import run_code


@dataclasses.dataclass(frozen=True, slots=True)
class Data:
    lr: float
    inner: object = None


@attrs.define
class Attrs:
    lr: float
    inner: object = None


class Plain:
    def __init__(self, lr, inner):
        self.lr, self.inner = lr, inner


class Color(enum.Enum):
    RED = 1


def of_pydantic(**values):
    return pytest.importorskip("pydantic").create_model("Model", lr=(float, ...), inner=(dict, ...))(**values)


MAKERS = {
    "dataclass": Data,
    "attrs": Attrs,
    "plain": Plain,
    "dict": dict,
    "ordered": collections.OrderedDict,
    "namespace": argparse.Namespace,
    "named tuple": collections.namedtuple("Named", "lr inner"),
    "recorded": functools.partial(serialize, Plain),
    "pydantic": of_pydantic,
    "omegaconf": lambda **values: pytest.importorskip("omegaconf").OmegaConf.create(values),
    "returnn": lambda **values: ReturnnConfig(values),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_of_config_gives_the_same_names(kind):
    config = MAKERS[kind](lr=0.1, inner={"sizes": [1, 2], "layers": [{"dim": 8}]})
    flat = flatten(config, "cfg", with_classes=False)
    assert flat == {"cfg.lr": 0.1, "cfg.inner.sizes": [1, 2], "cfg.inner.layers[0].dim": 8}


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (Color.RED, "RED"),
        (pathlib.PurePosixPath("a/b"), "a/b"),
        (Path("/data/x"), "/data/x"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (json.dumps, "json.dumps"),
        ({2, 1}, [1, 2]),
        ({}, "{}"),
        (Unhashed(4), 4),
        (CodeWrapper("a + 1"), "a + 1"),
        (b"ab", "b'ab'"),
    ],
)
def test_a_leaf_is_one_cell(value, cell):
    assert flatten({"x": value}) == {"x": cell}


def test_the_class_of_an_object_has_a_cell():
    assert flatten(Data(1, Attrs(2))).items() >= {"config": f"{__name__}.Data", "inner": f"{__name__}.Attrs"}.items()


@pytest.mark.parametrize(
    "make",
    [lambda n: [0.5] * 5000 + [n], lambda n: "x" * 5000 + str(n), lambda n: lambda: n, lambda n: 10**5000 + n],
)
def test_a_summary_is_short_and_differs_where_the_values_do(make):
    first, again, other = (flatten({"x": make(n)})["x"] for n in (1, 1, 2))
    assert first == again != other and len(first) < 100


def test_numpy_and_torch():
    numpy, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    numbers = {"a": numpy.float32(0.1), "b": list(numpy.arange(2)), "c": torch.tensor(3), "d": torch.float16}
    assert json.dumps(flatten(numbers)) == '{"a": 0.1, "b": [0, 1], "c": 3, "d": "torch.float16"}'
    assert flatten(numpy.zeros((9, 9))) != flatten(numpy.ones((9, 9)))
    first, second = (flatten(torch.nn.Sequential(torch.nn.Linear(2, 3))) for _ in range(2))
    assert first == second and first["0.out_features"] == 3  # whatever the random weights


def test_code_is_named_by_what_it_defines():
    step = PartialImport(
        code_object_path="lab.steps.train",
        unhashed_package_root=None,
        import_as="train_step",
        hashed_arguments={"scale": 2},
        unhashed_arguments={"debug": False},
    )
    code = [Import("lab.Net"), PyTorchModel("Net", {"dim": 8}), step, Assign("opt", {"lr": 1})]
    code.append(Call("Schedule", [("peak", "7e-4")], return_assign_variables="schedule"))
    assert flatten(ReturnnConfig({"a": 1}, {"b": 2}, python_epilog=[Collection(code), "x = 1"])) == {
        "a": 1,
        "b": 2,
        "Net": "lab.Net",
        "get_model": "Net",
        "get_model.dim": 8,
        "train_step": "lab.steps.train",
        "train_step.scale": 2,
        "train_step.debug": False,
        "opt.lr": 1,
        "schedule": "Schedule",
        "schedule.peak": 7e-4,
        "python_epilog[0]": "x = 1",
    }


@pytest.mark.reference
def test_upstreams_objects_give_the_names_of_ours():
    run_code(
        """
        import i6_core.returnn, i6_core.serialization, i6_serialization as ours
        from i6_core.rasr import RasrConfig
        from i6_serialization.table import flatten

        def config(returnn, objects):
            code = [objects.Import("lab.Net"), objects.Call("f", [("a", "1")], return_assign_variables="v")]
            code += [objects.NonhashedCode("import os\\n"), objects.ExplicitHash(1)]
            options = {"lr": returnn.CodeWrapper("x")}
            return flatten(returnn.ReturnnConfig(options, {"b": 2}, python_epilog=[objects.Collection(code)]))

        assert config(i6_core.returnn, i6_core.serialization) == config(ours, ours) != {}
        rasr = RasrConfig()
        rasr.lm.scale = 2
        rasr["lm"] = True
        rasr.search.beam_pruning = 14
        assert flatten(rasr) == {"lm": True, "lm.scale": 2, "search.beam-pruning": 14}, flatten(rasr)
        """,
        reference=True,
    )


def test_what_is_not_hashed_can_be_left_out():
    @unhashed_fields("token")
    @dataclasses.dataclass
    class Login:
        user: str
        token: str

    value = {"login": Login("a", "secret"), "list": [1, Unhashed("secret")], "moved": HashAs("secret", "old")}
    flat = flatten(value, with_classes=False, with_unhashed=False)
    assert flat == {"login.user": "a", "list[0]": 1, "moved": "old"}


def test_a_registered_state_counts():
    class Lexicon(types.SimpleNamespace): ...

    register_state(Lexicon, lambda lexicon: {"file": lexicon.file})
    assert flatten(Lexicon(file="a", lookups=7), with_classes=False) == {"file": "a"}


def test_cycles_sharing_and_depth_end():
    cycle = {"a": 1}
    cycle["self"] = cycle
    assert flatten(cycle) == {"a": 1, "self": "<cycle>"}
    shared = {"a": 1}
    assert flatten([shared, shared]) == {"[0].a": 1, "[1].a": 1}
    for _ in range(200):
        shared = [shared, shared]
    assert len(flatten(shared)) <= MAX_VALUES
    assert len(json.dumps(flatten([[[0.5] * 32] * 32] * 1000, max_values=1000))) < 100_000


KEYS = st.one_of(st.text('ab.[]"#0 ', max_size=3), st.integers(0, 1))
TREES = st.recursive(st.integers(0, 2), lambda inner: st.dictionaries(KEYS, inner, min_size=1, max_size=3))


@given(TREES, TREES)
def test_trees_are_equal_only_if_their_flat_forms_are(first, second):
    assert (flatten(first, "x") == flatten(second, "x")) == (first == second)
