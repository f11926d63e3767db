"""Experiments that became one job, and the records of arguments by which they are found."""

import collections
import functools
import json
import re
import threading
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from i6_serialization import CallImport, Collection, HashAs, NonhashedCode, PartialImport, Path, ReturnnConfig
from i6_serialization.analysis.checks.images import differences, image_of
from tests.support import run_command, write_files


def compared(one, other):
    return [("".join(steps), first, second) for steps, first, second in differences(image_of(one), image_of(other))]


def imported(kind=PartialImport, **unhashed):
    return kind(
        code_object_path="json.dumps", unhashed_package_root=None, hashed_arguments={}, unhashed_arguments=unhashed
    )


def scaled(factor):
    return lambda x: x * factor


@pytest.mark.parametrize(
    ("one", "other", "step", "shown"),
    [
        (ReturnnConfig({}), ReturnnConfig({}, {"amp": True}), '.post_config["amp"]', "True"),
        (imported(beam=1), imported(beam=2), '.unhashed_arguments["beam"]', "2"),
        ([imported()], [imported(CallImport)], "[0]", "CallImport('json.dumps')"),
        (Collection([]), Collection([NonhashedCode("x = 1")]), "", "NonhashedCode('x = 1')"),
        (Path("/a", hash_overwrite="X"), Path("/b", hash_overwrite="X"), "", "Path('/b')"),
        (HashAs(1, "key"), HashAs(2, "key"), ".value", "2"),
        (scaled(1), scaled(2), "", "factor=2"),
        (*[lambda x, by=by: x * by for by in (1, 2)], "", "by=2"),
        (*[lambda x, *, by=by: x * by for by in (1, 2)], "", "by=2"),
        (functools.partial(round, ndigits=1), functools.partial(round, ndigits=2), '.keywords["ndigits"]', "2"),
        (types.SimpleNamespace(), types.SimpleNamespace(rate=1), ".rate", "1"),
        (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1), ".keys()", "'b', 'a'"),
        ({1, 2}, {1, 3}, "", "{1, 3}"),
        ("x" * 500 + "early", "x" * 500 + "late", "", "late"),
    ],
)
def test_a_difference_is_named_with_its_place(one, other, step, shown):
    ((steps, _, second),) = compared(one, other)
    assert steps == step and shown in second and len(second) < 100


def test_equal_values_have_no_difference_whatever_their_order_and_identity():
    def value(keys):
        cycle = []
        cycle.append(cycle)
        return {"options": dict.fromkeys(keys), "rest": [float("nan"), threading.Lock(), cycle, scaled(1), imported()]}

    assert compared(value("ab"), value("ba")) == []
    assert compared(ReturnnConfig({}, black_formatting=False), ReturnnConfig({})) == []


def test_a_value_without_a_state_is_compared_by_its_text():
    torch = pytest.importorskip("torch")
    assert compared(torch.float16, torch.bfloat16) == [("", "torch.float16", "torch.bfloat16")]


def test_arrays_are_compared_by_their_data():
    numpy = pytest.importorskip("numpy")
    zeros, other = numpy.zeros(5000), numpy.zeros(5000)
    assert compared(zeros, other) == []
    other[2500] = 1
    assert len(compared(zeros, other)) == 1


PLAIN = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from("ab"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=6,
)


@given(PLAIN, PLAIN)
def test_plain_data_differs_exactly_if_it_is_unequal(one, other):
    assert bool(compared(one, other)) == (one != other)


RECIPE = """
    import os
    from i6_core.rasr import CommonRasrParameters, RasrConfig, WriteRasrConfigJob
    from i6_core.returnn import ReturnnTrainingJob
    from sisyphus import Job, tk

    if os.environ["CLASSES"] == "ours":
        from i6_serialization import Collection, PartialImport, ReturnnConfig
    else:
        from i6_core.returnn import ReturnnConfig
        from i6_core.serialization import Collection, PartialImport

    class CountJob(Job):
        def __init__(self, crp, options, threads=1):
            options["made"] = True
            self.out = self.output_path("count")

        @classmethod
        def hash(cls, arguments):
            del arguments["threads"]
            return super().hash({"lexicon": arguments["crp"].lexicon_config})

    def train(name, seed, post=None, unhashed=(), **arguments):
        dump = PartialImport(code_object_path="json.dumps", unhashed_package_root=None, import_as="dump",
                             hashed_arguments={}, unhashed_arguments=dict(unhashed))
        config = ReturnnConfig({"random_seed": seed, "backend": "torch"}, post, python_epilog=[Collection([dump])])
        job = ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/exe"), returnn_root=tk.Path("/r"), **arguments)
        tk.register_output(name, job.add_alias(name).out_learning_rates)

    def count(duration, **arguments):
        crp = CommonRasrParameters()
        crp.corpus_duration = duration
        tk.register_output("count", CountJob(crp, {}, **arguments).out)

    def merged():
        post = {}
        for amp in ("float32", "bfloat16"):
            post["torch_amp"] = amp
            train(amp, 1, post)
        for seed in (2, 3):
            train(f"short_{seed}", seed, num_epochs=10)
            train(f"long_{seed}", seed, num_epochs=20)
        train("flat", 4)
        train("indented", 4, unhashed={"indent": 2})
        count(1)
        count(1, threads=8)
        for level in ("low", "high"):
            post = RasrConfig()
            post.log.level = level
            tk.register_output(level, WriteRasrConfigJob(RasrConfig(), post).out_config)

    def harmless():
        train("one", 1, {"a": 1, "b": 2})
        train("two", 1, {"b": 2, "a": 1}, num_epochs=1, time_rqmt=99, log_verbosity=5)
        count(1)
        count(2)
"""


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, {"settings.py": "", "config/__init__.py": RECIPE})
    return lambda *arguments, classes="ours": run_command(*arguments, cwd=tmp_path, reference=True, CLASSES=classes)


@pytest.mark.reference
@pytest.mark.parametrize("classes", ["ours", "upstreams"])
def test_check_names_what_differs(command, classes):
    result = command("check", "config.merged", "--json", classes=classes)
    assert result.returncode == 1, result.stderr
    problems = json.loads(result.stdout)
    assert {problem["code"] for problem in problems} == {"merged-jobs"}
    messages = {re.sub(r"\.\w{12}\.", ".", problem["path"], count=1): problem["message"] for problem in problems}
    amp = 'ReturnnTrainingJob.returnn_config.post_config["torch_amp"]'
    assert set(messages) == {
        amp,
        "ReturnnTrainingJob.num_epochs",
        'ReturnnTrainingJob.returnn_config.python_epilog[0][0].unhashed_arguments["indent"]',
        "CountJob.threads",
        'WriteRasrConfigJob.post_config["log"]["level"]',
    }
    assert "'float32' in one call and 'bfloat16' in a later one" in messages[amp]
    assert "alias 'bfloat16', alias 'float32'" in messages[amp]


@pytest.mark.reference
def test_lock_says_each_difference_once_and_still_locks(command):
    result = command("lock", "config.merged")
    assert result.returncode == 0 and "locked 6 jobs" in result.stdout
    assert "alias 'indented'" in result.stderr
    assert result.stderr.count("num_epochs and 1 other place: this is 10 in one call and 20") == 1
    assert command("verify", "config.merged", "--strict").returncode == 0


@pytest.mark.reference
def test_a_job_may_be_asked_for_twice(command):
    result = command("check", "config.harmless")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
