"""The wrappers and decorators that steer a hash, under our hasher and in Sisyphus's jobs."""

import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import json
import pickle
import sys
import types
import typing

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import (
    Assign,
    ByContent,
    Call,
    CodeFromFunction,
    Collection,
    HashAs,
    Import,
    PartialImport,
    Path,
    ReturnnConfig,
    Unhashed,
    added_later,
    moved_from,
    short_hash,
    sis_hash_helper,
    unhashed_fields,
)
from i6_serialization.errors import ArgumentError, UnstableHashError
from tests.support import execute, run_code, run_python, write_files

VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)
KINDS = {
    "dataclass": dataclasses.dataclass,
    "frozen_slots": dataclasses.dataclass(frozen=True, slots=True),
    "define": attrs.define,
    "frozen": attrs.frozen,
    "attrs_without_slots": attrs.define(slots=False),
}


def make(kind, name="Config", module="old.configs", **defaults):
    namespace = {"__annotations__": dict.fromkeys(defaults, object), "__module__": module, **defaults}
    return KINDS[kind](type(name, (), namespace))


@moved_from("old.models.Encoder")
class Conformer:
    def __init__(self, dim=1):
        self.dim = dim


@moved_from("old.steps.step")
def train_step():
    return "new"


def lists_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [value] * isinstance(value, list | dict) + [found for each in inner for found in lists_in(each)]


@given(st.lists(VALUES, max_size=3), VALUES, st.data())
def test_an_unhashed_entry_at_any_depth_is_written_but_not_hashed(value, extra, data):
    position = data.draw(st.integers(0, len(lists_in(value)) - 1))
    marked, plain = copy.deepcopy(value), copy.deepcopy(value)
    for whole, entry in ((marked, Unhashed(extra)), (plain, extra)):
        holder = lists_in(whole)[position]
        holder.update(extra=entry) if isinstance(holder, dict) else holder.insert(0, entry)
    for wrap in (lambda v: ReturnnConfig({"x": v}), lambda v: ReturnnConfig({}, python_epilog=Assign("x", v))):
        assert short_hash(wrap(marked)) == short_hash(wrap(value))
        assert execute(wrap(marked).text())["x"] == plain


@given(VALUES, VALUES)
def test_hash_as_hashes_the_key_and_writes_the_value(value, key):
    config = ReturnnConfig({"x": [HashAs(value, key)]})
    assert sis_hash_helper(config) == sis_hash_helper(ReturnnConfig({"x": [key]}))
    assert execute(config.text())["x"] == [value]


@pytest.mark.parametrize("sequence", [list, tuple])
@pytest.mark.parametrize("others", [[], [("a", 1)]])
def test_an_unhashed_pair_of_a_call_counts_as_absent(sequence, others):
    call = Call("dict", sequence([*others, ("k", Unhashed(2))]), return_assign_variables="x")
    assert short_hash(call) == short_hash(Call("dict", sequence(others), return_assign_variables="x"))
    assert execute(call.get())["x"] == dict(others, k=2)


def test_unhashed_in_other_holders():
    def rounder(**arguments):
        options = {"unhashed_package_root": None, "unhashed_arguments": {}}
        return PartialImport(code_object_path="builtins.round", hashed_arguments=arguments, **options)

    assert short_hash(rounder(ndigits=Unhashed(1))) == short_hash(rounder())
    assert execute(rounder(ndigits=Unhashed(1)).get())["round"](2.34) == 2.3
    assert short_hash(Collection([Unhashed(Import("math.pi"))])) == short_hash(Collection([]))
    assert "pi" in execute(Collection([Unhashed(Import("math.pi"))]).get())
    assert sis_hash_helper({1, Unhashed(2)}) == sis_hash_helper({1})
    assert sis_hash_helper(Conformer(Unhashed(2))) == b"(Encoder, (dict))"


@pytest.mark.parametrize("value", [Unhashed(1), {Unhashed(1): 2}, [HashAs(1, Unhashed(2))]], ids=["bare", "key", "as"])
def test_unhashed_where_nothing_can_leave_it_out(value):
    with pytest.raises(UnstableHashError, match="HashAs"):
        short_hash(value)


def test_by_content_follows_data_and_logic():
    def scaler(factor):
        return lambda x: factor * x

    assert short_hash(ByContent(scaler(1))) == short_hash(ByContent(scaler(1))) != short_hash(ByContent(scaler(2)))
    assert execute(ReturnnConfig({"f": ByContent(scaler(3))}).text())["f"](2) == 6


def test_wrappers_keep_their_hash_when_copied_or_pickled():
    value = [Unhashed(lambda: 0), HashAs(1, Path("/a")), ByContent(lambda: 1)]
    assert short_hash(copy.deepcopy(value)) == short_hash(pickle.loads(pickle.dumps(value))) == short_hash(value)


def test_values_that_upstream_cannot_hash():

    numpy = pytest.importorskip("numpy")
    makers = [
        lambda n: numpy.array([n, 1]),
        numpy.float32,
        lambda n: datetime.date(2026, 1, n),
        decimal.Decimal,
        lambda n: collections.deque([n]),
    ]
    assert len({short_hash(maker(n)) for maker in makers for n in (1, 2, 1)}) == 10
    assert [short_hash(maker(1)) for maker in makers] == [
        "kjZAicbcB9b1",
        "8W9RYZjjTSLz",
        "AxS6uR648ERi",
        "xvFvwLqv0jBL",
        "NfHYybHfjFV5",
    ]


def test_a_cycle_is_refused_with_a_way_round_that_works():
    parent = {"children": []}
    parent["children"].append({"parent": parent})
    with pytest.raises(UnstableHashError, match=r"\['parent'\].*Unhashed"):
        short_hash(parent)
    parent["children"][0]["parent"] = Unhashed(parent)
    assert short_hash(parent) == short_hash({"children": [{}]})


def test_a_moved_class_and_function_hash_under_their_old_names():
    old = type("Encoder", (), {"__module__": "old.models", "__init__": Conformer.__init__})
    assert sis_hash_helper([Conformer, Conformer(3)]) == sis_hash_helper([old, old(3)])
    assert sis_hash_helper(train_step) == b"(function, (tuple, (str, 'old.steps'), (str, 'step')))"
    assert short_hash(CodeFromFunction("f", train_step)) == short_hash(("f", "old.steps.step"))
    moved = Import(train_step, unhashed_package_root="old")
    assert short_hash(moved) == short_hash(Import("old.steps.step", unhashed_package_root="old"))
    assert execute(moved.get())["train_step"] is train_step


def test_a_moved_class_keeps_the_hash_of_an_assign(monkeypatch):

    module = types.ModuleType("old.models")
    module.Encoder = type("Encoder", (), {"__module__": "old.models", "__init__": Conformer.__init__})
    monkeypatch.setitem(sys.modules, "old.models", module)
    assert short_hash(Assign("x", [Conformer, Conformer(2)])) == short_hash(
        Assign("x", [module.Encoder, module.Encoder(2)])
    )


def test_a_subclass_does_not_inherit_the_old_name():
    assert sis_hash_helper(type("Branchformer", (Conformer,), {})()).startswith(b"(Branchformer, ")


def test_moved_enums_named_tuples_and_nested_classes():
    old, new = (enum.Enum(name, "A B", module=module) for name, module in (("Mode", "old"), ("Kind", "new")))
    assert short_hash(moved_from("old.Mode")(new).A) == short_hash(old.A)
    old, new = (typing.NamedTuple(name, [("a", int)]) for name in ("Pair", "Point"))
    assert short_hash(moved_from("old.Pair")(new)(1)) == short_hash(old(1))
    nested = moved_from("old.models:Outer.Inner")(type("New", (), {}))
    assert sis_hash_helper(nested) == b"(type, (tuple, (str, 'old.models'), (str, 'Outer.Inner')))"


@pytest.mark.parametrize("kind", KINDS)
def test_a_field_added_later_is_left_out_at_its_default(kind):
    old, new = make(kind, dim=1), added_later("dropout")(make(kind, dim=1, dropout=0.0))
    assert short_hash(new(2)) == short_hash(new(2, 0.0)) == short_hash(old(2))
    assert len({short_hash(new(2, dropout)) for dropout in (0.0, 0.1, 0.2, 0, False)}) == 5


@pytest.mark.parametrize("kind", KINDS)
def test_an_unhashed_field_never_counts_and_the_decorators_combine(kind):
    new = make(kind, "Renamed", "new", dim=1, workers=1, dropout=0.0)
    new = moved_from("old.configs.Config")(added_later("dropout")(unhashed_fields("workers")(new)))
    assert short_hash(new(2, workers=lambda: 0)) == short_hash(make(kind, dim=1)(2)) != short_hash(new(3))


def test_defaults_from_factories_and_base_classes():
    @added_later("sizes")
    @dataclasses.dataclass
    class Base:
        sizes: list = dataclasses.field(default_factory=lambda: [1])

    @added_later("twice")
    @attrs.define
    class Derived:
        dim: int = 1
        twice: int = attrs.Factory(lambda self: 2 * self.dim, takes_self=True)

    child = dataclasses.dataclass(type("Child", (Base,), {}))
    assert sis_hash_helper(child()) == b"(Child, (dict))" != sis_hash_helper(child([2]))
    assert b"twice" not in sis_hash_helper(Derived(4)) and b"twice" in sis_hash_helper(Derived(4, 2))


@pytest.mark.parametrize(
    ("misuse", "said"),
    [
        (lambda: moved_from("Encoder"), "names no module"),
        (lambda: moved_from(Conformer), "names no module"),
        (lambda: moved_from("a.b")(staticmethod(len)), "class or function"),
        (lambda: added_later(Conformer), "takes field names"),
        (lambda: added_later("dim")(Conformer), "above @dataclass"),
        (lambda: unhashed_fields("dmi")(make("dataclass", dim=1)), "the fields are dim"),
        (lambda: added_later("a")(dataclasses.make_dataclass("C", ["a"])), "no default"),
        (lambda: added_later("a")(dataclasses.make_dataclass("C", ["a"], namespace={"_sis_hash": len})), "own"),
    ],
)
def test_misuse_is_refused_where_it_is_written(misuse, said):
    with pytest.raises(ArgumentError, match=said):
        misuse()


RECIPES = {
    "old.py": """
        import dataclasses, enum

        @dataclasses.dataclass
        class Config:
            dim: int

        class Options(dict): ...

        class Mode(enum.Enum):
            A = 1

        def step(): ...
        """,
    "new.py": """
        import dataclasses, enum
        from i6_serialization import added_later, moved_from, unhashed_fields

        @moved_from("old.Config")
        @added_later("dropout")
        @unhashed_fields("cache")
        @dataclasses.dataclass
        class Settings:
            dim: int
            dropout: float = 0.0
            cache: object = None

        @moved_from("old.Options")
        class Table(dict): ...

        @moved_from("old.Mode")
        class Kind(enum.Enum):
            A = 1

        def train(): ...

        moved_from("old.step")(train)  # as a decorator, it would be pasted into the config
        """,
    "jobs.py": """
        from sisyphus import Job

        class UseJob(Job):
            def __init__(self, value):
                self.value = value
                self.out = self.output_path("out")
        """,
}
IN_JOBS = """
    import functools, json, pickle
    import i6_core.returnn, i6_core.serialization
    from sisyphus import tk
    from sisyphus.job import created_jobs
    import new, old
    from i6_serialization import *
    from jobs import UseJob

    def outcome(before, after):
        created_jobs.clear()
        try:
            job = UseJob(after)
        except Exception as error:
            return str(error)
        problems = [f"{problem.code} {problem.path}" for problem in check(job)]
        inputs = sorted(path.path for path in job._sis_inputs)
        pickle.dumps(job)
        return [job._sis_id() == UseJob(before)._sis_id(), *problems, *inputs]

    there, here = tk.Path("/there"), tk.Path("/here")
    theirs = i6_core.returnn.ReturnnConfig
    cases = {
        "instance": (old.Config(1), new.Settings(1, cache=here)),
        "changed field": (old.Config(1), new.Settings(1, 0.1)),
        "member": ([old.Mode.A], [new.Kind.A]),
        "hash as": ({"a": "x"}, {"a": HashAs(lambda: 0, "x")}),
        "hash as path": (there, HashAs(here, there)),
        "hash as path in config": (ReturnnConfig({"a": there}), ReturnnConfig({"a": HashAs(here, there)})),
        "by content": (ByContent(lambda x: x), ByContent(lambda x: x)),
        "unhashed in config": (theirs({}), ReturnnConfig({"a": Unhashed(here)})),
        "import": (i6_core.serialization.Import(old.step), Import(new.train)),
        "function in config": (theirs({}, python_prolog=old.step), ReturnnConfig({}, python_prolog=new.train)),
        "wrapped": ([old.step, old.Config, old.Options()], HashAs(v := [new.train, new.Settings, new.Table()], v)),
        "function": (old.step, new.train),
        "class": ([old.Config], [new.Settings]),
        "dict": ({"a": old.Options()}, {"a": new.Table()}),
        "partial": (functools.partial(old.step), functools.partial(new.train)),
        "bare unhashed": ({}, {"a": Unhashed(1)}),
        "their import": (i6_core.serialization.Import(old.step), i6_core.serialization.Import(new.train)),
        "their config": (theirs({}, python_prolog=old.step), theirs({}, python_prolog=new.train)),
    }
    print(json.dumps({name: outcome(*case) for name, case in cases.items()}))
"""
HOLDING = {
    "instance": [True, "/here"],
    "changed field": [False],
    "member": [True],
    "hash as": [True],
    "hash as path": [True, "/here"],
    "hash as path in config": [True, "/here"],
    "by content": [True],
    "unhashed in config": [True, "/here"],
    "import": [True],
    "function in config": [True],
    "wrapped": [True],
}


def outcomes_in_jobs(folder, settings=""):
    write_files(folder, {**RECIPES, "settings.py": settings, "outcomes.py": IN_JOBS})
    return json.loads(run_python("outcomes.py", cwd=folder, reference=True).stdout)


@pytest.mark.reference
def test_in_jobs_steering_holds_or_the_user_is_told(tmp_path):
    outcomes = outcomes_in_jobs(tmp_path)
    assert "among a job's arguments" in outcomes.pop("bare unhashed")
    assert outcomes == {
        **HOLDING,
        "function": [False, "steering-ignored value"],
        "class": [False, "steering-ignored value[0]"],
        "dict": [False, 'steering-ignored value["a"]'],
        "partial": [False, "steering-ignored value.func"],
        "their import": [False, "steering-ignored value"],
        "their config": [False, "steering-ignored value.python_prolog"],
    }


@pytest.mark.reference
def test_with_our_hasher_in_the_settings_it_holds_among_all_arguments(tmp_path):
    outcomes = outcomes_in_jobs(tmp_path, "from i6_serialization import short_hash as SIS_HASH\n")
    assert outcomes == {
        **HOLDING,
        **{name: [True] for name in ("function", "class", "dict", "partial", "bare unhashed")},
        "their import": [False, "steering-ignored value"],
        "their config": [False, "steering-ignored value.python_prolog"],
    }


@pytest.mark.reference
def test_a_job_class_cannot_be_moved_by_the_decorator(tmp_path):
    write_files(tmp_path, RECIPES)
    code = """
        import i6_serialization, jobs
        try:
            i6_serialization.moved_from("old.UseJob")(jobs.UseJob)
        except i6_serialization.SerializationError as error:
            print(error)

        old_id = jobs.UseJob(1)._sis_id()

        class UseJob(jobs.Job):
            __module__ = "jobs"
            __init__ = jobs.UseJob.__init__

        print(UseJob(1)._sis_id() == old_id)
    """
    error, is_kept = run_code(code, cwd=tmp_path, reference=True).splitlines()
    assert "__module__" in error and is_kept == "True"
