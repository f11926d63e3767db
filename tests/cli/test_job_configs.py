"""show and write for graphs, compared with what the real jobs write from their pickles."""

import re

import pytest

from tests.support import execute, run_code, run_command, write_files

pytestmark = pytest.mark.reference

JOBS = """
    import os, subprocess, time
    import h5py
    from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob
    from sisyphus import Job, Task

    class Count(Job):
        def __init__(self, name):
            self.size = self.output_var("size")

    class Tuned(ReturnnTrainingJob):
        def create_files(self):
            self.returnn_config.post_config["tuned"] = True
            super().create_files()

    class InTask(Job):
        "It has no config until its task runs."

        def __init__(self, size):
            self.size, self.out, self.data = size, self.output_path("own.config"), self.output_path("data.hdf")

        def tasks(self):
            yield Task("run")

        def run(self):
            h5py.File(self.data.get_path(), "w").close()
            self.make().write(self.out.get_path())
            subprocess.check_call(["true"])

        def make(self):
            return ReturnnConfig({"size": self.size.get() * 2, "data": self.data.get_path()}, black_formatting=False)

    class Odd(Job):
        def __init__(self, config, first):
            self.config, self.first, self.out = config, first, self.output_path("returnn.config")

        def tasks(self):
            yield Task("run")

        def run(self):
            exec(self.first)
            self.config.write(self.out.get_path())
"""
CONFIG = """
    import i6_core.returnn as core
    import i6_serialization as ours
    from i6_core.returnn.compile import CompileTFGraphJob, TorchOnnxExportJob
    from i6_core.returnn.dataset import ExtractDatasetMeanStddevJob
    from i6_core.returnn.forward import ReturnnForwardJobV2
    from i6_core.serialization import Import
    from i6_experiments.common.setups.returnn_pytorch.serialization import Collection
    from sisyphus import tk
    from sisyphus.delayed_ops import DelayedFormat
    from lab.jobs import *

    RETURNN = {"returnn_python_exe": tk.Path("/bin/true"), "returnn_root": tk.Path("/returnn")}

    def keep(name, job):
        job.add_alias(name)
        tk.register_output(name, next(iter(job._sis_outputs.values())))
        return job

    def main():
        size = Count("labels").size
        kinds = {
            "theirs": (core.ReturnnConfig, Collection, Import),
            "ours": (ours.ReturnnConfig, ours.TorchCollection, ours.Import),
            "v2": (ours.ReturnnConfigV2, ours.TorchCollection, ours.Import),
        }
        for kind, (cls, collection, importing) in kinds.items():
            def config(**more):
                epilog = collection([importing("lab.nets.build")], packages={"lab.nets"}, make_local_package_copy=True)
                options = {"backend": "torch", "size": size, "name": DelayedFormat("n{:03d}", size), **more}
                return cls(options, python_epilog=[epilog], black_formatting=kind != "theirs")

            model = keep(f"{kind}/train", core.ReturnnTrainingJob(config(), num_epochs=2, **RETURNN)).out_checkpoints[2]
            keep(f"{kind}/tuned", Tuned(config(), **RETURNN))
            forward = ReturnnForwardJobV2(model_checkpoint=model, returnn_config=config(), output_files=[], **RETURNN)
            keep(f"{kind}/forward", forward)
            keep(f"{kind}/search", core.ReturnnSearchJobV2({}, model.path, config(network={}), **RETURNN))
            keep(f"{kind}/prior", core.ReturnnComputePriorJobV2(model.path, config(network={}, train={}), **RETURNN))
            keep(f"{kind}/compile", CompileTFGraphJob(config(), **RETURNN))
            keep(f"{kind}/export", TorchOnnxExportJob(returnn_config=config(), checkpoint=model, **RETURNN))
            keep(f"{kind}/mean", ExtractDatasetMeanStddevJob(config(), **RETURNN))
            keep(f"{kind}/write", core.WriteReturnnConfigJob(config()))
            RETURNN["returnn_root"] = tk.Path(f"/returnn-{kind}")
            size = Count(kind).size
        keep("in_task", InTask(size))
        keep("staged", core.WriteReturnnConfigJob(ours.ReturnnConfig({}, staged_network_dict={1: {"a": {}}})))

    def odd(first):
        keep("odd", Odd(ours.ReturnnConfig({"a": 1}), first))

    def their_v2():
        keep("v2", core.WriteReturnnConfigJob(core.ReturnnConfigV2({"job": Count}, black_formatting=False)))

    def percent():
        size = Count("labels").size
        options = {"a": ours.Delayed("%d%%") % size, "b": size.fallback(3), "c": size.function(int) + 1}
        keep("percent", core.WriteReturnnConfigJob(ours.ReturnnConfig(options)))
"""
SET_UP_JOBS = """
    from sisyphus import tk
    from sisyphus.loader import config_manager

    tk._sis_running_in_worker = True  # the jobs' info files show their variables
    config_manager.load_configs(["config.x.main"])
    for job in tk.sis_graph.jobs():
        job._sis_setup_directory()
        if type(job).__name__ == "Count":
            job.size.set(7)
"""
RUN_JOBS = """
    import contextlib, glob, gzip, os, pickle
    import sisyphus

    sisyphus.toolkit._sis_running_in_worker = True
    for file in glob.glob("work/**/job.save", recursive=True):
        if "Count." not in file and "/input/" not in file:
            job = pickle.load(gzip.open(file))
            with sisyphus.tools.execute_in_dir(job._sis_path("work")), contextlib.suppress(Exception):
                getattr(job, next(job.tasks()).name())()  # some go on to what needs a trained model
"""


@pytest.fixture
def command(tmp_path):
    files = {"config/x.py": CONFIG, "recipe/lab/jobs.py": JOBS, "recipe/lab/nets/__init__.py": "def build(): ..."}
    write_files(tmp_path, {**files, "recipe/lab/__init__.py": "", "settings.py": "DELAYED_CHECK_FOR_WORKER = True"})
    return lambda *arguments, **options: run_command(*arguments, cwd=tmp_path, reference=True, **options)


def contents(folder):
    return {path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_the_files_are_those_that_the_jobs_write_from_their_pickles(command, tmp_path):
    run_code(SET_UP_JOBS, cwd=tmp_path, reference=True)
    run_code(RUN_JOBS, cwd=tmp_path, reference=True)
    before = contents(tmp_path / "work")
    written = command("write", "config.x.main", "-o", "out", check=True)
    rows = {name: tmp_path / file for name, _, file in map(str.split, written.stdout.splitlines())}
    assert len(rows) == 29 and "note:" not in written.stderr
    real_folders = {path.parent.name: path.parent for path in before if path.name == "job.save"}
    for name, file in rows.items():
        (real,) = real_folders[file.parent.name].glob(f"*/{file.name}")
        assert file.read_text() == real.read_text(), name
    for name in ("theirs/train", "ours/forward"):
        assert (rows[name].parent / "lab/nets/__init__.py").exists()
    assert (rows["staged"].parent / "networks/network_1.py").exists()
    assert command("show", "config/x.main", "--only", "th*/forward").stdout == rows["theirs/forward"].read_text()
    assert "is in the work folder" in command("write", "config.x.main", "-o", "work/here").stderr
    assert contents(tmp_path / "work") == before


def test_results_that_do_not_exist_get_a_placeholder(command, tmp_path):
    shown = command("show", "config.x.main", "config.x.percent", "--only=/train", "--only=in_task", "--only=percent")
    parts = re.split(r"^# ---- \S+ \(alias '(.*)'\) ----$", shown.stdout, flags=re.M)
    texts = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert sorted(texts) == ["in_task", "ours/train", "percent", "theirs/train", "v2/train"]
    assert all(re.search("size = ._not_known_yet_.\n", text) for name, text in texts.items() if name != "percent")
    values = execute(texts["percent"])
    assert [values[name] for name in "abc"] == ["_not_known_yet_%", "_not_known_yet_", "_not_known_yet_"]
    assert "stands for results" in shown.stderr and "/output/size" in shown.stderr
    assert shown.stderr.count("its task reads a variable that is not set yet") == 1
    assert not (tmp_path / "work").exists()


def test_a_task_that_does_more_than_write_is_stopped(command, tmp_path):
    causes = {
        f"os.remove({str(tmp_path / 'settings.py')!r})": "it would change",
        f"os.system({f'rm {tmp_path}/settings.py'!r})": "it starts a program",
        "time.sleep(100)": "takes more than 3 seconds",
        "os._exit(3)": "ends Python with the status 3",
        "open(self.out.get_path())": "FileNotFoundError",
    }
    shown = command("show", *(f"config/x.odd({first!r})" for first in causes), "--timeout", "3", check=True)
    assert shown.stdout.count("\na = 1\n") == shown.stderr.count("the config that the job holds") == len(causes)
    assert all(cause in shown.stderr for cause in causes.values())
    assert (tmp_path / "settings.py").exists()


def test_a_bare_config_of_upstream_copies_only_beside_its_file(command, tmp_path):
    source = """
        from config.x import *

        epilog = Collection([], packages={"lab.nets"}, make_local_package_copy=True)
        config = core.ReturnnConfig({"data": tk.Path("/data")}, python_epilog=[epilog])
    """
    write_files(tmp_path, {"bare.py": source})
    assert "data = '/data'" in command("show", "bare.py:config", check=True).stdout
    file = tmp_path / command("write", "bare.config", "-o", "out", check=True).stdout.split()[-1]
    assert (file.parent / "lab/nets/__init__.py").exists() and not (tmp_path.parent / "output").exists()


def test_nothing_to_show_is_said(command):
    assert "no job's id, alias or output name matches 'zzz'" in command("show", "config.x.percent", "--only=zzz").stderr
    assert "writes a RETURNN config" in command("show", "config.x.percent", "--only", "Count").stderr


def test_upstreams_second_config_class_may_ask_python_for_its_path(command):
    pytest.importorskip("returnn")
    assert "from lab.jobs import Count" in command("show", "config.x.their_v2", check=True).stdout
