"""A small Sisyphus setup whose jobs a real manager runs, and what the tests do with it."""

import json
import shutil

from tests.support import SISYPHUS_SETTINGS, run_command, run_python, write_files

JOBS = """
    import os
    import runpy

    from sisyphus import Job, Task, gs


    class TrainingJob(Job):
        def __init__(self, returnn_config, data, num_epochs=1, mem_rqmt=1, readers=1):
            self.returnn_config, self.data = returnn_config, data
            self.returnn_config.post_config["num_epochs"] = num_epochs
            self.out_config = self.output_path("returnn.config")
            self.out_model = self.output_path("model")

        def tasks(self):
            yield Task("create_files", mini_task=True)
            yield Task("run", resume="run", rqmt={"cpu": 1, "mem": 1, "time": 1})

        def create_files(self):
            self.returnn_config.write(self.out_config.get_path())

        def run(self):
            options = runpy.run_path(self.out_config.get_path())
            if os.path.exists(os.path.join(gs.BASE_DIR, "crash")):
                raise RuntimeError("out of memory")
            with open(self.out_model.get_path(), "w") as file:
                print(options["num_epochs"], options["get_model"]().forward(1), file=file)

        @classmethod
        def hash(cls, kwargs):
            return super().hash({name: kwargs[name] for name in ("returnn_config", "data")})


    class StepJob(Job):
        def __init__(self, source, beam=1):
            self.out = self.output_path("text")

        def tasks(self):
            yield Task("run", mini_task=True)

        def run(self):
            open(self.out.get_path(), "w").close()


    class DataJob(StepJob):
        pass


    class ScoreJob(StepJob):
        pass
"""

NETS = """
    from lab.nets.ops import scaled


    class Model:
        def __init__(self, width, dropout):
            self.width = width

        def forward(self, x):
            return scaled(x) * self.width


    def unused():
        return 1
"""

IMPORTS = {
    "ours": "from i6_serialization import NonhashedCode, PartialImport, ReturnnConfig, TorchCollection as Collection",
    "upstream": (
        "from i6_core.returnn.config import ReturnnConfig; "
        "from i6_experiments.common.setups.serialization import NonhashedCode, PartialImport; "
        "from i6_experiments.common.setups.returnn_pytorch.serialization import Collection"
    ),
}

EXPERIMENTS = """
    from sisyphus import tk

    IMPORTS
    from lab.jobs import DataJob, ScoreJob, StepJob, TrainingJob


    def experiment(name, width, copies=False, aliased=True):
        data = DataJob(tk.Path(__file__, hash_overwrite="corpus"), beam=0).out
        model = PartialImport(
            code_object_path="lab.nets.ff.Model",
            unhashed_package_root="lab.nets",
            hashed_arguments={"width": width},
            unhashed_arguments={"dropout": 0.1},
            import_as="get_model",
        )
        code = [NonhashedCode("seed = 1\\n"), model]
        config = ReturnnConfig(
            {"optimizer": {"class": "adam", "epsilon": 1e-08}, "train": {"path": data}},
            {"log_verbosity": 3},
            python_epilog=[Collection(code, packages={"lab.nets"}, make_local_package_copy=copies)],
            black_formatting=False,
        )
        training = TrainingJob(config, data, num_epochs=1, mem_rqmt=1, readers=1)
        if aliased:
            training.add_alias(f"ctc/{name}/training")
        search = StepJob(training.out_model, beam=8)
        tk.register_output(f"ctc/{name}/wer", ScoreJob(search.out).out)


    def main():
        experiment("base", 4)
        experiment("big", 16, copies=True)
"""


class Setup:
    def __init__(self, folder, reference=True):
        self.folder, self.reference = folder, reference

    def create(self, classes):
        files = {
            "settings.py": SISYPHUS_SETTINGS,
            "config/__init__.py": EXPERIMENTS.replace("IMPORTS", IMPORTS[classes]),
            "recipe/lab/__init__.py": "",
            "recipe/lab/jobs.py": JOBS,
            "recipe/lab/nets/__init__.py": "",
            "recipe/lab/nets/ff.py": NETS,
            "recipe/lab/nets/ops.py": "def scaled(x):\n    return 2 * x\n",
        }
        write_files(self.folder, files)
        (self.folder / "work").mkdir()
        return self

    def copy_to(self, folder):
        """A moved setup: its links and pickles still name the old place."""
        shutil.copytree(self.folder, folder, symlinks=True, dirs_exist_ok=True)
        return Setup(folder, self.reference)

    def edit(self, old, new, file="config/__init__.py"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def python(self, *arguments, **options):
        return run_python(*arguments, cwd=self.folder, reference=self.reference, PYTHONDONTWRITEBYTECODE="1", **options)

    def run_manager(self, *, succeeds=True):
        result = self.python("-m", "sisyphus", "m", "-r", *([] if succeeds else ["-io"]), check=False)
        output = result.stdout + result.stderr
        logs = "".join(path.read_text() for path in self.folder.glob("work/**/log.*"))
        assert ("All output calculated" in output) == succeeds, output + logs
        return self

    def run_until_it_crashes(self):
        """The trainings write their files, and then fail."""
        (self.folder / "crash").touch()
        return self.run_manager(succeeds=False)

    def resume(self):
        """Let the crashed trainings go on in their folders."""
        for pattern in ("crash", "work/**/error.*", "work/**/log.run.*"):
            for mark in list(self.folder.glob(pattern)):
                mark.unlink()
        return self.run_manager()

    def pack(self, *patterns):
        """Let Sisyphus clean up the finished jobs whose ids hold one of the patterns."""
        code = (
            "from sisyphus import job, loader; loader.config_manager.load_configs(); "
            f"[each._sis_cleanup() for name, each in job.created_jobs.items() if any(p in name for p in {patterns})]"
        )
        self.python("-c", code)
        return self

    def command(self, *arguments):
        return run_command(*arguments, cwd=self.folder, reference=self.reference, PYTHONDONTWRITEBYTECODE="1")

    def status(self, *options, expected):
        result = self.command("status", "config", *options)
        assert result.returncode == expected, result.stdout + result.stderr
        return result.stdout

    def report(self, *options):
        result = self.command("status", "config", "--json", *options)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def job(self, alias):
        """The folder in this setup that an alias led to when it was made."""
        name = (self.folder / "alias" / alias).readlink().name
        return next(self.folder.glob(f"work/lab/jobs/{name}"))
