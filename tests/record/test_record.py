"""The hash and the text that a record gives."""

import dataclasses
import datetime
import functools
import pickle

import pytest
from hypothesis import given

from i6_serialization import (
    Assign,
    Hook,
    Path,
    ReplayError,
    ReturnnConfig,
    Select,
    Unhashed,
    content_hash,
    generator,
    json_dumps,
    json_loads,
    serialize,
    serialize_cls,
    short_hash,
    sis_hash_helper,
    to_python,
    unhashed_fields,
    with_choices,
)
from tests.record import classes
from tests.record.classes import Doubled, Encoder, Holder, Odd, Plain, PlainSlotted, Searched
from tests.record.test_json import VALUES
from tests.support import execute, run_code, run_python, write_files


def rebuilt(obj):
    return execute(to_python({"x": obj}))["x"]


def test_the_hash_is_the_class_path_and_the_arguments():
    assert sis_hash_helper(Encoder(512)) == b"(tests.record.classes.Encoder, (dict, (tuple, (str, 'dim'), (int, 512))))"
    assert short_hash(Encoder(dim=512)) == "WxUvObPTGJeH"
    assert short_hash(Encoder(512)) != short_hash(Encoder(512, dropout=0.1))


def test_a_new_default_and_a_move_keep_the_hash_and_another_module_does_not(tmp_path):
    write_files(
        tmp_path,
        {
            f"{folder}/{module}.py": f"""
                from i6_serialization import serialize_cls
                @serialize_cls
                class Net:
                    def __init__(self, {parameters}): ...
            """
            for folder, module, parameters in [
                ("before/old", "models", "x"),
                ("after/old", "models", "x, added=1"),
                ("after/old", "other", "x"),
            ]
        },
    )
    code = "from i6_serialization import short_hash; from old.{} import Net; print(short_hash(Net(1)), end='')"
    before = run_code(code.format("models"), cwd=tmp_path / "before")
    assert run_code(code.format("models"), cwd=tmp_path / "after") == before
    assert run_code(code.format("other"), cwd=tmp_path / "after") != before
    assert short_hash(classes.MovedAbove(1)) == short_hash(classes.MovedBelow(1)) == before


def test_unhashed_fields_and_a_class_s_own_hash_are_honoured():
    @serialize_cls
    @unhashed_fields("workers")
    @dataclasses.dataclass
    class Loader:
        size: int
        workers: int = 0

    @serialize_cls
    class Own:
        def __init__(self, x): ...

        def _sis_hash(self):
            return b"own"

    assert short_hash(Loader(1, workers=4)) == short_hash(Loader(1)) != short_hash(Loader(2))
    assert sis_hash_helper(Own(1)) == b"own"


def test_containers_hash_the_record_and_not_the_state():
    def hashes(model):
        return short_hash(Assign("model", model)), short_hash(ReturnnConfig({"model": model}))

    for build in (Encoder, functools.partial(serialize, Plain)):
        used = build(1)
        used.cache = object()
        assert hashes(used) == hashes(build(1))
        assert set(hashes(used)).isdisjoint(hashes(build(2)))


def test_a_package_root_is_cut_from_nested_records_too():
    encoded = sis_hash_helper(Assign("model", Holder(Encoder(1)), unhashed_package_root="tests.record"))
    assert b"tests.record" not in encoded
    assert b".classes.Holder" in encoded
    assert b".classes.Encoder" in encoded


def test_shared_records_cost_linear_time():
    shared = functools.reduce(lambda inner, _: Holder([inner, inner]), range(60), 0)
    assert short_hash(pickle.loads(pickle.dumps(Assign("x", shared)))) == short_hash(Assign("x", shared))


def test_the_content_hash_follows_the_state():
    encoder = Encoder(1)
    before = content_hash(encoder)
    encoder.dim = 2
    assert content_hash(encoder) != before == content_hash(Encoder(1))


def test_the_text_is_the_call():
    text = to_python({"model": Encoder(512, dropout=Unhashed(0.2))})
    assert text.endswith("model = Encoder(dim=512, dropout=0.2)\n")
    assert to_python({"x": serialize(Plain, 1)}).endswith("x = Plain(x=1)\n")
    assert rebuilt(Encoder(Path("/data"))).dim == "/data"


@given(VALUES)
def test_the_text_rebuilds_an_object_with_the_same_hash(value):
    assert short_hash(rebuilt(Holder(value))) == short_hash(Holder(value))


@pytest.mark.parametrize(
    "odd", [Odd(1), Odd(1, 2, 3, last=5), Odd(1, first=2, rest=3, cls=4, **{"class": 5, "a b": 6})]
)
def test_the_text_passes_every_kind_of_parameter(odd):
    assert rebuilt(odd).got == odd.got


def test_the_text_of_slotted_classes_and_of_translated_arguments():
    assert rebuilt(classes.FrozenSlotted(1)) == classes.FrozenSlotted(1)
    assert rebuilt(classes.Row(1)) == (1,)
    assert rebuilt(serialize(PlainSlotted, 1)) == PlainSlotted(1)
    for obj in (classes.Frozen(Doubled(4)), serialize(Plain, Doubled(4)), serialize(PlainSlotted, Doubled(4))):
        assert rebuilt(obj).x == 8


def test_an_instance_of_a_subclass_that_does_not_record_is_written_by_its_state():
    assert rebuilt(classes.Transparent(3)).dim == 3


def test_a_class_in_a_script_has_a_stable_hash_and_is_written_with_its_source(tmp_path):
    script = """
        import sys
        from i6_serialization import serialize_cls, short_hash, to_python

        @serialize_cls
        class Net:
            def __init__(self, dim):
                self.size = 2 * dim

        print(short_hash(Net(4)))
        open("config.py", "w").write(to_python({"net": Net(4)}) + "print(net.size)")
    """
    write_files(tmp_path, {"script.py": script})
    assert run_python("script.py", cwd=tmp_path).stdout == run_python("script.py", cwd=tmp_path).stdout
    assert run_python("config.py", cwd=tmp_path).stdout == "8\n"


def test_each_model_counts_its_unnamed_choices_from_zero():
    class Numbers(Hook):
        def __init__(self):
            self.seen = []

        def before_op(self, op_info, **kwargs):
            self.seen.append(op_info.uid or op_info.index)

    numbers = Numbers()
    generator(lambda: (Select("a"), Searched(), Searched(1), Select("b"))).with_env(hooks=[numbers]).call()
    assert numbers.seen == [0, 0, 1, "act", 0, "act", 1]


def test_choices_made_in_a_constructor_reach_the_hash_the_text_and_json():
    models = list(generator(lambda: Holder(Searched(depth=2))).generate())
    assert len({short_hash(model) for model in models}) == 8
    for model in models:
        for again in (rebuilt(model), json_loads(json_dumps(model, sort_keys=True))):
            assert (again.value.sizes, again.value.activation) == (model.value.sizes, model.value.activation)
            assert short_hash(again) == short_hash(model)


def test_choices_that_no_longer_fit_the_constructor_are_an_error():
    with pytest.raises(ReplayError, match="makes the choice 'act'"):
        with_choices({}, Searched, depth=0)
    with pytest.raises(ReplayError, match=r"\['#0'\], which the constructor did not make"):
        with_choices({"#0": 8, "act": "relu"}, Searched, depth=0)


@pytest.mark.reference
def test_sisyphus_hashes_a_record_alike_finds_its_paths_and_carries_it_in_a_job(tmp_path):
    jobs = """
        from sisyphus import Job

        class Use(Job):
            def __init__(self, model):
                self.model = model
                self.out = self.output_path("out")
    """
    write_files(tmp_path, {"recipe/jobs.py": jobs, "settings.py": ""})
    code = """
        import datetime, pickle
        from sisyphus import hash as upstream, tools
        from i6_serialization import *
        from recipe.jobs import Use
        from tests.record.classes import *

        made = Use(None).out
        for build in (Encoder, Slotted, lambda x: serialize(Plain, x), lambda x: serialize(PlainSlotted, x)):
            plain = build([datetime.date(2024, 2, 1), Holder(Path("/a"))])
            for value in (plain, Assign("model", plain), ReturnnConfig({"model": plain})):
                assert upstream.short_hash(value) == short_hash(value)
                assert {path.path for path in tools.extract_paths(value)} == {"/a"}
                print(short_hash(value))
            model = build(Holder(Unhashed(made), key=Unhashed(lambda: 1), path=made))
            job = Use(model)
            assert {path.creator for path in job._sis_inputs} == {made.creator}
            assert upstream.short_hash(job.model) == short_hash(model)
            assert short_hash(pickle.loads(pickle.dumps(Use(plain))).model) == short_hash(plain)
        loaded = json_loads(json_dumps(Holder(made)))
        assert (short_hash(loaded), loaded.value.get()) == (short_hash(Holder(made)), made.get())
    """
    builds = (Encoder, classes.Slotted, functools.partial(serialize, Plain), functools.partial(serialize, PlainSlotted))
    models = [build([datetime.date(2024, 2, 1), Holder(Path("/a"))]) for build in builds]
    alone = [short_hash(value) for m in models for value in (m, Assign("model", m), ReturnnConfig({"model": m}))]
    assert run_code(code, cwd=tmp_path, reference=True).split() == alone
