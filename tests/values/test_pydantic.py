import copy
import pickle
import sys
import types

import pytest

from i6_serialization import (
    Assign,
    Import,
    Path,
    ReturnnConfig,
    Unhashed,
    check,
    content_hash,
    diff,
    get_init_parameters_or_fail,
    json_dumps,
    json_loads,
    omitted_defaults,
    short_hash,
    sis_hash_helper,
    to_python,
)
from i6_serialization.hashing.content import key_hash
from tests.support import execute

pydantic = pytest.importorskip("pydantic")
m = pytest.importorskip("tests.values.models")


def hashes(value):
    return content_hash(value), key_hash(value), short_hash(Assign("x", value))


def test_equal_models_hash_alike_also_after_reading():
    model = m.Training()
    before = hashes(model)
    assert model.depth == 1
    twins = [model, m.Training(sizes=[1]), m.Training.model_validate_json(model.model_dump_json())]
    twins += [m.Training.model_construct(), copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    assert {hashes(twin) for twin in twins} == {before}


def test_extra_entries_and_private_attributes_count():
    noted = m.Aliased(lr=1)
    noted._note = "x"
    all_hashes = [hashes(model) for model in (m.Aliased(lr=1), m.Aliased(lr=1, more=2), noted)]
    assert [len(set(column)) for column in zip(*all_hashes, strict=True)] == [3, 3, 3]


def test_diff_names_the_fields():
    old, new = (m.Training(opt=m.Optimizer(lr=lr)) for lr in (0.1, 0.2))
    assert [change.path for change in diff(old, new).changes] == ["opt.lr"]
    assert [change.path for change in diff(Assign("x", old), Assign("x", new)).changes] == ["value.opt.lr"]


def test_diff_lists_the_bookkeeping_only_if_no_value_differs():
    old, new = m.Training(), m.Training(opt={"lr": 0.2})
    found = diff(old, new)
    assert [change.path for change in found.changes] == ["opt.lr"]
    assert (found.old_hash, found.new_hash) == (short_hash(old), short_hash(new))
    (change,) = diff(old, m.Training(opt=old.opt)).changes
    assert change.hashed and "fields_set" in change.path


def test_check_reports_the_hash_of_sisyphus_only():
    assert [problem.code for problem in check(ReturnnConfig({"x": m.Optimizer()}))] == ["drifting-state"]
    assert not check(Assign("x", m.Optimizer()))


DEFINITION = """
from typing import Annotated, Optional
import pydantic
class Inner(pydantic.BaseModel):
    size: int = 1
class Model(pydantic.BaseModel):
    rate: float = pydantic.Field(0.5, gt=0, description="how fast")
    inner: Optional[Inner] = None
    steps: list[Annotated[int, pydantic.Field(lt=9)]] = pydantic.Field(default_factory=list)
    later: "Later" = None
    _seed: int = 3
    check = pydantic.field_validator("rate")(abs)
class Later(pydantic.BaseModel): ...
"""


@pytest.fixture
def defined(monkeypatch):
    def define(old="", new=""):
        assert old in DEFINITION
        module = types.ModuleType("definitions")
        monkeypatch.setitem(sys.modules, "definitions", module)
        exec(DEFINITION.replace(old, new), vars(module))
        return module.Model

    return define


@pytest.mark.parametrize(
    "edit",
    [
        ("0.5", "0.25"),
        ("gt=0", "gt=-1"),
        ("rate: float", "rate: int"),
        ("size: int = 1", "size: int = 2"),
        ("lt=9", "lt=8"),
        ("=list", "=tuple"),
        ("= 3", "= 4"),
        ('validator("rate")', 'validator("steps")'),
        ("Model(pydantic.BaseModel", "Model(pydantic.BaseModel, strict=True"),
    ],
)
def test_an_edited_declaration_counts(defined, edit):
    assert content_hash(defined(*edit)) != content_hash(defined())


def test_spelling_descriptions_and_a_first_use_do_not_count(defined):
    before = content_hash(defined())
    assert content_hash(defined("Optional[Inner]", "Inner | None")) == content_hash(defined("how fast", "")) == before
    used = defined()
    used(rate=1)
    assert content_hash(used) == before


@pytest.mark.parametrize("hasher", [short_hash, lambda value: short_hash(Assign("x", value))])
def test_the_field_decorators(hasher):
    assert hasher(m.Extended(lr=0.5, decay=0.0, fused=True)) == hasher(m.Optimizer(lr=0.5))
    assert hasher(m.Extended()) == hasher(m.Optimizer())
    assert hasher(m.Extended(betas=[0.9])) != hasher(m.Optimizer())


def noted():
    model = m.Aliased(lr=1, more=2)
    model._note = "x"
    return model


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (m.Training(), "x = Training(opt=Optimizer(lr=0.1), sizes=[1])"),
        (m.Aliased(lr=1, more=2), "x = Aliased(lr=1.0, more=2)"),
        (noted(), '._note = "x"'),
        (m.Doubling(sizes=[1]), "x = Doubling.model_construct(sizes=[1, 1])"),
        (m.Optimizer.model_construct(lr="high"), 'x = Optimizer.model_construct(lr="high")'),
        (m.Sizes([1]), "x = Sizes(root=[1])"),
        (m.Box[int](held=1), "x = Box[int](held=1)"),
    ],
)
def test_a_model_is_written_as_a_call(model, text):
    before = hashes(model)
    written = to_python({"x": model})
    assert text in written
    assert hashes(execute(written)["x"]) == hashes(model) == before


def test_what_the_file_replaces_is_not_validated_as_it_was():
    typed = m.Typed.model_construct(activation=Import("math.tanh"))
    assert execute(to_python({"x": typed}))["x"].activation(0) == 0
    assert 'Holder(held=["/data/a", 1])' in to_python({"x": m.Holder(held=[Path("/data/a"), Unhashed(1)])})


def test_a_model_on_a_cycle_is_written():
    model = m.Holder(held=[])
    model.held.append(model)
    loaded = execute(to_python({"x": model}))["x"]
    assert loaded.held[0] is loaded


@pytest.mark.parametrize(
    "build",
    [
        lambda: m.Search.model_validate({"beam": 8}),
        lambda: m.Search.model_validate_json('{"beam": 8}'),
        lambda: m.Search.model_construct(beam=8),
        lambda: m.Search(beam=2).model_copy(update={"beam": 8}),
        lambda: m.Search().model_copy(update={"beam": 8}, deep=True),
        lambda: m.Search(beam=8).model_copy(),
    ],
)
def test_each_way_to_a_recorded_model_gives_the_record_of_the_call(build):
    assert get_init_parameters_or_fail(build()) == {"beam": 8}
    assert omitted_defaults(build()) == {"scale": 1.0}
    assert short_hash(build()) == short_hash(m.Search(beam=8))


def test_inner_models_get_records_and_a_copy_that_no_call_gives_has_none():
    decoding = m.Decoding.model_validate_json('{"search": {"beam": 8}}')
    assert json_loads(json_dumps(decoding)) == decoding
    invalid = m.Search().model_copy(update={"beam": "wide"})
    assert get_init_parameters_or_fail(invalid, silently=True) is None
    assert execute(to_python({"x": invalid}))["x"].beam == "wide"
    assert set(hashes(invalid)).isdisjoint(hashes(m.Search()))


def test_a_whole_number_as_the_default_of_a_float_counts_as_that_float():
    model = m.WholeDefaults()
    assert hashes(model) == hashes(m.WholeDefaults(scale=1, betas=[0, 1], decay=0))
    assert hashes(model) == hashes(m.WholeDefaults.model_validate_json(model.model_dump_json()))
    assert "decay" not in sis_hash_helper(Assign("x", m.WholeDefaults(decay=0))).decode()
    assert hashes(model)[2] != hashes(m.WholeDefaults(either=1.0))[2]


def test_the_arguments_of_a_generic_model_count():
    namesake = pydantic.create_model("Optimizer", __module__="elsewhere")
    classes = [m.Box, m.Box[int], m.Box[str], m.Box[list[int]], m.Box[m.Optimizer], m.Box[namesake]]
    assert [len(set(column)) for column in zip(*map(hashes, classes), strict=True)] == [len(classes)] * 3
    assert b"tests.values.models.Box[int]" in sis_hash_helper(Assign("x", m.Box[int](held=1)))
