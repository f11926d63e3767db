"""Our objects with the Sisyphus and i6_core of earlier years."""

import json
import pathlib
import shutil
import sys

import pytest

from tests.reference.test_sisyphus import run_manager, setup  # noqa: F401
from tests.support import REFERENCE, run_code, run_command, run_python, write_files

# Before 3.11 an old hasher fails on many values that it later takes for empty.
needs_default_state = pytest.mark.skipif(sys.version_info < (3, 11), reason="expects object.__getstate__")

SIDE_BY_SIDE = """
    import importlib.util, types
    import i6_serialization as ours
    import sisyphus.job
    from i6_core import returnn
    from sisyphus import delayed_ops, hash as installed, tk
    from tests.reference.pinned_values import table

    theirs = types.SimpleNamespace(**vars(returnn), sis_hash_helper=installed.sis_hash_helper)
    theirs.Delayed = delayed_ops.Delayed

    def users(api, value):
        return type("Users", (), {"_sis_hash": lambda self: api.sis_hash_helper({"value": value})})()

    holders = [
        lambda api, value: value,
        lambda api, value: api.ReturnnConfig({"a": value}, python_prolog_hash=[value]),
        lambda api, value: api.ReturnnConfig({}, staged_network_dict={1: {"a": api.Delayed(value) + tk.Path("/a")}}),
        users,
    ]
    if importlib.util.find_spec("i6_core.serialization"):
        from i6_core import serialization
        vars(theirs).update(vars(serialization))
        named = dict(code_object_path="a.b.C", unhashed_package_root="a", unhashed_arguments={})
        holders += [
            lambda api, value: api.Collection([api.PartialImport(**named, hashed_arguments={"a": value})]),
            lambda api, value: api.Collection([api.ExplicitHash(value), api.Call("f", [("a", value)])]),
        ]

    def job_ids(api, value):
        config = api.ReturnnConfig({"a": value, "b": tk.Path("/b"), "backend": "torch"})
        exe = dict(returnn_python_exe=tk.Path("/python"), returnn_root=tk.Path("/returnn"))
        sisyphus.job.created_jobs.clear()
        jobs = [returnn.WriteReturnnConfigJob(config), returnn.ReturnnTrainingJob(config, **exe)]
        return [job._sis_id() for job in jobs], installed.short_hash(config)

    compared = []
    for name in table():
        try:
            installed.short_hash(table()[name])
        except Exception:  # no id to keep
            continue
        for holder in holders:
            expected = installed.short_hash(holder(theirs, table()[name]))
            for hasher in installed.short_hash, ours.short_hash, lambda value: ours.explain(value).hash:
                assert hasher(holder(ours, table()[name])) == expected, (name, holders.index(holder))
        try:
            expected = job_ids(theirs, table()[name])
        except Exception:  # its search for paths fails
            continue
        assert job_ids(ours, table()[name]) == expected, name
        compared.append(name)
    print(len(compared))
"""


def test_ids_are_those_of_upstreams_classes(pinned):
    assert int(run_code(SIDE_BY_SIDE, reference=pinned)) >= 24


OUR_OWN = """
    import json
    from i6_serialization import *
    from tests.reference.pinned_values import Plain, table

    class Users:
        def __init__(self, value):
            self.value = value

        def _sis_hash(self):
            return sis_hash_helper(self.value)
    Users.__module__ = "lab"

    def hashes(value):
        own = Assign("a", value), ByContent(value), serialize(Plain, value)
        return [*(short_hash(ReturnnConfig({"a": each})) for each in own), content_hash(value)]

    def wrapped(value):
        delayed = [Path("/a") + "b", Variable("/v"), Delayed(value), DelayedRound(Delayed(1.5), 1)]
        return [delayed, HashAs(0, value), ReturnnConfig({"a": value}), ExplicitHash(value)]

    results = {name: hashes(value) + hashes(wrapped(value)) for name, value in table().items()}
    users = Users(table()["partial"])
    results["users"] = short_hash(Assign("a", users))
    # One value inside and outside in one call, in either order.
    both = [users, Assign("a", users), users]
    assert sis_hash_helper(both) == b"(list, %b)" % b", ".join(map(sis_hash_helper, both))
    print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def without_sisyphus():
    return json.loads(run_code(OUR_OWN))


def test_our_own_hashes_do_not_follow(pinned, without_sisyphus):
    assert json.loads(run_code(OUR_OWN, reference=pinned)) == without_sisyphus


def test_steering_keeps_the_ids_of_that_hasher(pinned):
    code = """
        import dataclasses, enum, functools, math
        from i6_core.returnn import ReturnnConfig as Theirs
        from sisyphus.hash import short_hash
        from i6_serialization import *
        from tests.reference.pinned_values import Colour, Plain, Point, table

        def same(new, old):
            assert short_hash(ReturnnConfig({"a": new})) == short_hash(Theirs({"a": old})), (new, old)

        method = Plain().method
        same({"f": method, "workers": Unhashed(4)}, {"f": method})
        same(HashAs(1, [method, Point(Colour.RED)]), [method, Point(Colour.RED)])
        same(Plain([method, Unhashed(lambda: 0)]), Plain([method]))
        for slots in False, True:
            for fields in [], [("a", object, method)]:
                old = dataclasses.make_dataclass("Config", fields, slots=slots)
                new = added_later("b")(dataclasses.make_dataclass("Config", [*fields, ("b", int, 0)], slots=slots))
                same(new(), old())
                assert short_hash(new(b=1)) != short_hash(new())
        Color = moved_from(f"{Colour.__module__}.Colour")(enum.Enum("Color", {"RED": 1}, module="lab"))
        same([Color, Color.RED], [Colour, Colour.RED])
        assert short_hash(ReturnnConfig({"a": math.sqrt}))  # also where that hasher fails
    """
    run_code(code, reference=pinned)


def test_a_hash_does_not_depend_on_whether_sisyphus_was_imported(pinned):
    code = """
        import sys
        from i6_serialization import short_hash
        from tests.reference.pinned_values import Plain
        before = short_hash(Plain().method)
        assert "sisyphus" not in sys.modules
        import sisyphus.hash
        print(before, sisyphus.hash.short_hash(Plain().method))
    """
    before, installed = run_code(code, reference=pinned).split()
    assert before == installed
    assert run_code(code, reference=pinned, I6_SERIALIZATION_STANDALONE="1").split()[0] != installed


def test_delayed_classes_that_it_lacks(pinned):
    code = """
        import pickle
        from i6_serialization import *
        half = DelayedTrueDiv(Delayed(7), 2)
        values = [half + 1, DelayedFloorDiv(Delayed(7), 2), DelayedRound(half), DelayedFunctionV2(max, (half, 0), {})]
        assert all(isinstance(value, DelayedBase) and value.is_set() for value in values)
        print(ReturnnConfig({"a": pickle.loads(pickle.dumps(values))}).text(), short_hash(values[:3]))
        unset = DelayedFunctionV2(max, (Variable("/unset"), 0), {})
        assert unset.fallback(1).get() == 1
        try:
            ReturnnConfig({"a": unset}).text()
        except SerializationError as error:
            print(error)
    """
    printed = run_code(code, reference=pinned)
    assert "a = [4.5, 3, 4, 3.5]" in printed and "/unset is not set" in printed
    assert printed == run_code(code)


@needs_default_state
def test_check_and_diff_tell_what_is_left_out(pinned):
    code = """
        import datetime, functools, json, pathlib
        from i6_serialization import *
        from tests.reference.pinned_values import *

        def config(n):
            options = dict(partial=functools.partial(scale, factor=n), method=Plain(n).method, range=range(n))
            options.update(path=pathlib.Path("a"), fine=[Colour.RED, Point(1), Slotted(), Empty(), Plain(), scale])
            options.update(safe=ByContent(functools.partial(scale)), free=Unhashed(range(n)))
            return ReturnnConfig(options, python_epilog=[Assign("b", functools.partial(scale))])

        one = config(1)
        before = short_hash(one)
        reported = [problem.path for problem in check(one) if problem.code == "old-hasher"]
        unhashed = [row.path for row in explain(config(1)).rows() if row.hashed is False]
        print(json.dumps([reported, unhashed, str(diff(config(1), config(2)))]))
    """
    reported, unhashed, difference = json.loads(run_code(code, reference=pinned))
    expected = ["method"] if pinned.name == "2025" else ["method", "partial", "path", "range"]
    assert sorted(reported) == [f'config["{name}"]' for name in expected]
    assert 'config["method"].__self__.a' in unhashed
    assert ('config["partial"].keywords["factor"]' in unhashed) == (pinned.name != "2025")
    assert 'config["method"].__self__.a' in difference and 'config["partial"].keywords["factor"]' in difference


EXPERIMENT = """
    import functools
    from i6_core.returnn import ReturnnTrainingJob, WriteReturnnConfigJob
    from sisyphus import Job, Task, tk
    from i6_serialization import *
    from lab.model import Schedule

    class CountJob(Job):
        def __init__(self):
            self.out_size = self.output_var("size")

        def tasks(self):
            yield Task("run", mini_task=True)

        def run(self):
            self.out_size.set(7)

    def py():
        half = DelayedTrueDiv(CountJob().out_size, 2)
        options = {"size": half, "rate": Schedule(10).rate, "workers": Unhashed(4), "batch": 100, "backend": "torch"}
        epilog = [TorchCollection([Import("lab.model.Schedule"), Assign("twice", lambda x: 2 * x)])]
        config = ReturnnConfig(options, python_epilog=epilog)
        tk.register_output("returnn.config", WriteReturnnConfigJob(config).out_returnn_config_file)
        exe = dict(returnn_python_exe=tk.Path(__import__("sys").executable), returnn_root=tk.Path(tk.gs.BASE_DIR))
        tk.register_output("trained.config", ReturnnTrainingJob(config, **exe).out_returnn_config_file)
"""
MODEL = """
    import dataclasses

    @dataclasses.dataclass
    class Schedule:
        steps: int

        def rate(self):
            return 1 / self.steps
"""


@pytest.mark.slow
def test_a_setup_is_run_locked_and_verified(pinned, setup):  # noqa: F811
    write_files(setup / "recipe", {"lab/__init__.py": "", "lab/exp.py": EXPERIMENT, "lab/model.py": MODEL})

    def command(*arguments):
        result = run_command(*arguments, "recipe/lab/exp.py:py", cwd=setup, reference=pinned)
        return result.returncode, result.stdout + result.stderr

    def edit(old, new):
        write_files(setup / "recipe", {"lab/exp.py": EXPERIMENT.replace(old, new)})

    assert "[old-hasher]" in command("check")[1]
    assert command("lock")[0] == 0
    run_manager(setup, "lab.exp.py", reference=pinned)
    for name in "returnn.config", "trained.config":
        text = (setup / "output" / name).read_text() + "print(size, rate(), workers, twice(2))"
        assert run_code(text) == "3.5 0.1 4 4\n"
    assert command("verify")[0] == 0
    edit('"batch": 100', '"batch": 2000')
    status, report = command("verify")
    assert status == 1 and 'returnn_config.config["batch"]' in report, report
    edit("Schedule(10)", "Schedule(2)")  # the id stays
    assert '["rate"].__self__.steps' in command("verify")[1]


@pytest.mark.reference
@pytest.mark.parametrize(
    ("file", "removal", "oldest"),
    [
        ("sisyphus/delayed_ops.py", "del DelayedJoin", "oldest supported Sisyphus is commit 5e8468d"),
        ("i6_core/returnn/config.py", "del ReturnnConfig.update", "oldest supported i6_core is commit dbb856e"),
    ],
)
def test_an_older_version_is_refused_by_name(tmp_path, file, removal, oldest):
    for package in "sisyphus", "i6_core":
        shutil.copytree(pathlib.Path(REFERENCE, package), tmp_path / package, copy_function=shutil.copyfile)
    with open(tmp_path / file, "a") as module:
        module.write(f"\n{removal}\n")
    result = run_python("-c", "from i6_serialization import ReturnnConfig", reference=tmp_path, check=False)
    assert oldest in result.stderr.splitlines()[-1] and str(tmp_path) in result.stderr.splitlines()[-1]


@pytest.mark.reference
def test_todays_hasher_is_asked_only_once_it_is_patched():
    code = """
        import sisyphus.hash
        from i6_serialization import sis_hash_helper
        from i6_serialization.hashing.installed import installed_hasher
        assert installed_hasher() is None and b"stop" in sis_hash_helper(range(2))
        sisyphus.hash.get_object_state = lambda obj: "patched"
        print(sis_hash_helper(range(2)).decode())
    """
    assert run_code(code, reference=True) == "(range, (str, 'patched'))\n"


def test_a_tree_that_no_sisyphus_can_hash_counts_by_its_values(pinned):
    pytest.importorskip("omegaconf")
    code = """
        from omegaconf import OmegaConf
        from i6_serialization import short_hash
        for rate, other in (1, 1), (1, 2), (2, 1):
            print(short_hash(OmegaConf.create({"optimizer": {"rates": [rate]}, "other": other}).optimizer))
    """
    first, same, different = hashes = run_code(code, reference=pinned).split()
    assert first == same != different and hashes == run_code(code).split()
