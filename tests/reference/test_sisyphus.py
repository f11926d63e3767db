"""Our objects in real Sisyphus jobs, and side by side with upstream's."""

import pytest

from tests.support import ROOT, SISYPHUS_SETTINGS, run_code, run_command, run_python, write_files

pytestmark = pytest.mark.reference


@pytest.fixture
def setup(tmp_path):
    write_files(tmp_path, {"settings.py": SISYPHUS_SETTINGS})
    (tmp_path / "work").mkdir()
    (tmp_path / "recipe").mkdir()
    return tmp_path


def run_manager(setup, config, reference=True):
    result = run_python("-m", "sisyphus", "m", "-r", config, cwd=setup, reference=reference, check=False)
    logs = "".join(path.read_text() for path in setup.glob("work/**/log.*"))
    assert "All output calculated" in result.stdout + result.stderr, result.stdout + result.stderr + logs


def train_the_example(setup, reference):
    pytest.importorskip("torch"), pytest.importorskip("returnn")
    (setup / "recipe" / "recipes").symlink_to(ROOT / "recipes")
    run_manager(setup, "recipes.sisyphus_jobs.py", reference)
    assert (setup / "output/tagger/models/epoch.002.pt").stat().st_size > 1000
    assert "def get_model" in (setup / "output/tagger/returnn.config").read_text()


@pytest.mark.slow
def test_the_example_is_written_and_trained_in_jobs(setup):
    train_the_example(setup, True)


@pytest.mark.slow
@pytest.mark.parametrize("pinned", ["2023"], indirect=True)
def test_the_example_is_trained_with_the_oldest_checkouts(setup, pinned):
    train_the_example(setup, pinned)


ANY_VALUE = """
    import dataclasses, datetime
    import numpy, torch
    from i6_core.returnn import WriteReturnnConfigJob
    from sisyphus import Job, Task, tk
    from i6_serialization import Assign, Collection, ReturnnConfig
    from lab.values import Data

    class VocabJob(Job):
        def __init__(self, size):
            self.size = size
            self.out_file = self.output_path("vocab")
            self.out_size = self.output_var("size")

        def tasks(self):
            yield Task("run", mini_task=True)

        def run(self):
            open(self.out_file, "w").write("words")
            self.out_size.set(self.size)

    def make(offset):
        def shifted(x):
            return numpy.abs(x) + offset
        return shifted

    def values(size):
        closure, file = make(VocabJob(-size).out_size), VocabJob(size).out_file
        return Data(numpy.arange(3), datetime.date(2026, 1, 2), torch.float16, closure, file)

    config = ReturnnConfig({"a": values(1)}, python_epilog=[Collection([Assign("b", values(2))])])

    def py():
        tk.register_output("returnn.config", WriteReturnnConfigJob(config).out_returnn_config_file)
"""


@pytest.mark.slow
def test_a_job_writes_any_value_after_the_jobs_that_it_needs(setup):
    pytest.importorskip("torch")
    fields = "".join(f"    {name}: object\n" for name in ("array", "day", "dtype", "f", "file"))
    data = f"import dataclasses\n@dataclasses.dataclass\nclass Data:\n{fields}"
    write_files(setup / "recipe", {"lab/__init__.py": "", "lab/exp.py": ANY_VALUE, "lab/values.py": data})
    run_manager(setup, "lab.exp.py")
    report = "for d in a, b: print(d.array, d.day, d.dtype, d.f(-5), open(d.file).read())"
    assert run_code((setup / "output/returnn.config").read_text() + report).splitlines() == [
        "[0 1 2] 2026-01-02 torch.float16 4 words",
        "[0 1 2] 2026-01-02 torch.float16 3 words",
    ]
    in_job = "from sisyphus.hash import short_hash; import lab.exp; print(short_hash(lab.exp.config))"
    by_command = run_command("hash", "recipe/lab/exp.py:config", cwd=setup, reference=True).stdout
    assert by_command == run_code(in_job, cwd=setup, reference=True)


PRELUDE = """
        import types
        import i6_serialization as ours
        from i6_core import serialization as core
        from i6_core.returnn import config as core_config, ReturnnTrainingJob, WriteReturnnConfigJob
        from i6_experiments.common.setups.returnn_pytorch import serialization as pytorch
        from sisyphus import tk
        from tests.emit import models
        from tests.support import execute
        theirs = types.SimpleNamespace(**{**vars(core), **vars(core_config)})
        theirs.PyTorchModel, theirs.TorchCollection = pytorch.PyTorchModel, pytorch.Collection

        def output(n):
            return WriteReturnnConfigJob(theirs.ReturnnConfig({"n": n})).out_returnn_config_file

        def members(api):
            arguments = dict(code_object_path=models.keywords, unhashed_package_root="tests")
            arguments.update(hashed_arguments={"a": [output(2)]}, unhashed_arguments={"b": output(3) + ".gz"})
            return [
                api.NonhashedCode("import sys\\n"),
                api.ExternalImport(output(1)),
                api.Import(models.Config, import_as="Net"),
                api.CallImport(**arguments),
                api.PyTorchModel("Net", {"first": {"x": output(4)}}),
                api.CodeFromFunction("f", models.scale),
                api.ExplicitHash(models.Config(output(5))),
                api.Call("dict", [("a", "1")], [("b", output(6).rformat("{!r}"))], "called"),
            ]
"""


def test_job_ids_and_inputs_are_upstreams_in_every_mixture():
    pytest.importorskip("torch")
    code = """
        import itertools, sisyphus.job
        results = set()
        for outer, middle, inner in itertools.product([theirs, ours], repeat=3):
            sisyphus.job.created_jobs.clear()
            epilog = [middle.TorchCollection(members(inner))]
            options = {"backend": "torch", "c": outer.CodeWrapper("1")}
            config = outer.ReturnnConfig(options, {"p": output(7)}, python_epilog=epilog)
            exe = tk.Path("/python")
            jobs = WriteReturnnConfigJob(config), ReturnnTrainingJob(config, returnn_python_exe=exe, returnn_root=exe)
            assert all(job._sis_inputs >= set(map(output, range(1, 8))) for job in jobs)
            ids = tuple(job._sis_id() for job in jobs)
            names = execute(jobs[1].returnn_config._serialize())
            results.add((ids, repr([names[n] for n in "keywords model_kwargs called p c task model".split()])))
        print(len(results))
    """
    assert run_code(PRELUDE + code, reference=True) == "1\n"


def test_upstreams_objects_as_values():
    pytest.importorskip("torch")
    code = """
        from i6_core.returnn import Checkpoint, PtCheckpoint
        values = [PtCheckpoint(tk.Path("/it's.pt")), Checkpoint(tk.Path("/e.1.index")), theirs.Import("math.sqrt")]
        print(execute(ours.ReturnnConfigV2({"x": values}).text())["x"])
        print(len({ours.short_hash(api.ReturnnConfigV2({"x": values})) for api in (ours, theirs)}) == 1)
    """
    assert run_code(PRELUDE + code, reference=True) == """["/it's.pt", '/e.1', <built-in function sqrt>]\nTrue\n"""


def test_the_commands_take_upstreams_config(tmp_path):
    recipe = "from i6_core.returnn import ReturnnConfig\nconfig = ReturnnConfig({'a': 1}, {'b': 2}, {1: {}})"
    write_files(tmp_path, {"exp.py": recipe})
    _, digest, file = run_command("write", "exp.py:config", "-o", "out", cwd=tmp_path, reference=True).stdout.split()
    assert run_command("show", "exp.py:config", cwd=tmp_path, reference=True).stdout == (tmp_path / file).read_text()
    assert (tmp_path / f"out/config.{digest}/networks/network_1.py").exists()
