"""`check` on graphs: jobs of one shape, a job's own RETURNN, and i6_core's values."""

import json

import pytest

from tests.support import run_code, run_command, write_files

pytestmark = pytest.mark.reference

JOBS = """
    import random
    from i6_core.returnn import ReturnnTrainingJob
    from sisyphus import Job, tk
    from sisyphus.delayed_ops import DelayedFormat
    from i6_serialization import *
    from i6_serialization.analysis.check import Checker, place_of_job

    class MakeJob(Job):
        def __init__(self, number):
            self.out = self.output_path("code.py")
            self.size = self.output_var("size")

    def train(options, *code):
        config = ReturnnConfig(options, {"backend": "torch"}, python_epilog=[Collection(list(code))])
        return ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/exe"), returnn_root=tk.Path("/returnn"))

    def fixed(kind, name, **arguments):
        return kind(code_object_path="json.JSONEncoder", unhashed_package_root=None, import_as=name,
                    hashed_arguments=arguments, unhashed_arguments={}, ignore_import_as_for_hash=True)

    def findings(checker, jobs):
        return [problem for job in jobs for problem in checker.problems(job, place_of_job(job))] + checker.notes
"""


def test_jobs_that_differ_in_numbers_labels_and_inputs_are_written_once(tmp_path):
    code = """
    from i6_serialization.analysis.checks import code

    written, text_of = [], code.text_of
    code.text_of = lambda config: written.append(config) or text_of(config)
    jobs = [
        train({"rate": n + 0.5, "name": f"run_{n}", "data": MakeJob(n).out, "size": MakeJob(n).size},
              fixed(PartialImport, "encoder", indnet=n + 100))
        for n in range(30)
    ]
    problems = [problem for problem in findings(Checker(), jobs) if problem.code == "unknown-argument"]
    places = [problem.path.partition(".returnn_config")[0] for problem in problems]
    assert places == [str(place_of_job(job)) for job in jobs]
    print(len(written))
    """
    assert run_code(JOBS + code, cwd=tmp_path, reference=True) == "1\n"


def test_a_job_has_the_problems_that_it_has_alone(tmp_path):
    code = """
    import os

    os.makedirs(os.path.dirname(MakeJob(0).out.get_path()))
    with open(MakeJob(0).out.get_path(), "w") as file:
        file.write("made = (")
    rng = random.Random(0)
    number = lambda: rng.choice([2, 3, 2.0, 10**400])
    made = lambda: MakeJob(rng.randrange(3))
    kinds = [
        lambda: ({"corpus": rng.choice(["dev-1", "dev-2", "/data/dev-1", "<f at 0x12345678>"])}, []),
        lambda: ({}, [fixed(PartialImport, "a", indent=number()), fixed(CallImport, "b", indent=number())]),
        lambda: ({}, [fixed(PartialImport, "a", indent=number()), fixed(PartialImport, "a", indent=number())]),
        lambda: ({"x": CodeWrapper(DelayedFormat("{}.real", number()))}, []),
        lambda: ({"x": [number(), CodeWrapper("unknown")]}, []),
        lambda: ({}, [CodeFromFile(made().out)]),
        lambda: ({}, [ExternalImport(made().out), Import("absent.thing")]),
        lambda: ({"x": [tk.Path("/a"), tk.Variable(rng.choice(["/a", "/b"]))]}, []),
        lambda: ({"x": [Unhashed("/data/a"), "/data/b"][rng.randrange(2)]}, []),
    ]
    jobs = []
    for seed in range(120):
        options, objects = rng.choice(kinds)()
        jobs.append(train({**options, "random_seed": seed + 100}, *objects))
    together = findings(Checker(), jobs)
    assert set(together) == {problem for job in jobs for problem in findings(Checker(), [job])}
    print(*{problem.code for problem in together})
    """
    codes = set(run_code(JOBS + code, cwd=tmp_path, reference=True).split())
    assert codes >= {"absolute-path", "hash-collision", "name-collision", "syntax-error", "undefined-name", "unchecked"}


CONFIG = """
    from i6_core.rasr import RasrConfig, WriteRasrConfigJob
    from i6_core.returnn import PtCheckpoint, ReturnnTrainingJob
    from sisyphus import Job, tk
    from sisyphus.hash import sis_hash_helper
    from i6_serialization import Import, ReturnnConfig

    class Model:
        def __init__(self, path, text):
            self.path, self.text = path, text

        def _sis_hash(self):
            return self.path._sis_hash() + sis_hash_helper(self.text)

    class ChangingJob(Job):
        def __init__(self, options):
            options["seen"] = True
            self.out = self.output_path("out")

    class LateJob(Job):
        def __init__(self):
            self.out = self.output_path("out")

        def tasks(self):
            yield Task("run")

        def run(self):
            ReturnnConfig({}).write("returnn.config")

    def train(options, *code):
        config = ReturnnConfig(options, {"backend": "torch"}, python_epilog=list(code))
        job = ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/exe"), returnn_root=tk.Path("fork"))
        tk.register_output("scores", job.out_learning_rates)

    def paths():
        train({"load": PtCheckpoint(tk.Path("/models/epoch.300.pt")), "lm": Model(tk.Path("/models/lm"), "/data/text")})

    def rasr():
        config = RasrConfig()
        config.search.beam = 10
        if config.search.lookahead is None:
            pass
        tk.register_output("config", WriteRasrConfigJob(config, RasrConfig()).out_config)

    def fork():
        train({"forked_option": 1, "forked_optoin": 1}, Import("returnn.only_in_the_fork.thing"))

    def unchecked():
        tk.register_output("changing", ChangingJob({}).out)
        tk.register_output("late", LateJob().out)
"""


@pytest.fixture
def checked(tmp_path):
    def run(function):
        fork = {"fork/returnn/engine.py": "config.has('forked_option')"}
        write_files(tmp_path, {"settings.py": "", "config/__init__.py": CONFIG, **fork})
        result = run_command("check", f"config.{function}", "--json", cwd=tmp_path, reference=True)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout), result.stderr

    return run


def test_a_path_inside_an_object_with_its_own_hash_is_no_text(checked):
    (problem,), _ = checked("paths")
    assert problem["code"] == "absolute-path" and "'/data/text'" in problem["message"]


def test_reading_an_unset_attribute_of_a_rasr_config_is_reported(checked):
    (problem,), _ = checked("rasr")
    assert problem["code"] == "drifting-state" and problem["path"].endswith('.config["search"]["lookahead"]')


def test_a_job_with_its_own_returnn_is_not_judged_by_the_installed_one(checked):
    (problem,), notes = checked("fork")
    assert problem["message"].endswith("did you mean 'forked_option'?")
    assert "the job runs its own RETURNN" in notes


def test_jobs_that_cannot_be_looked_into_get_a_note(checked):
    problems, notes = checked("unchecked")
    assert problems == []
    assert "do not give its id again" in notes and "makes its config only when it runs" in notes
