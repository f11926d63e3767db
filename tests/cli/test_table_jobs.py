"""`table` on the work folder of a real Sisyphus run."""

import json
import os
import shutil
import tarfile

import pytest

from tests.reference.test_sisyphus import run_manager
from tests.support import ROOT, SISYPHUS_SETTINGS, run_command, write_files

pytestmark = [pytest.mark.reference, pytest.mark.slow]

JOBS = """
    import dataclasses, pathlib
    import numpy
    from sisyphus import Job, Task

    @dataclasses.dataclass
    class Model:
        dim: int
        kinds: tuple = ("a", "b")

    class TrainJob(Job):
        def __init__(self, config, start=None, epochs=2):
            self.lr = float(config.config["learning_rate"])
            self.out_model = self.output_path("model")

        def tasks(self):
            yield Task("run", mini_task=True)

        def run(self):
            pathlib.Path(self.out_model).write_text(str(self.lr))

    class ScoreJob(Job):
        def __init__(self, model, offset):
            self.model, self.offset = model, offset
            self.out_wer = self.output_var("wer")
            self.out_details = self.output_var("details", pickle=True)
            self.out_remark = self.output_path("remark.txt")

        def tasks(self):
            yield Task("run", mini_task=True)

        def run(self):
            wer = numpy.float64(10 * float(pathlib.Path(self.model).read_text()) + self.offset)
            self.out_wer.set(wer)
            self.out_details.set({"sub": wer / 2, "words": 7})
            pathlib.Path(self.out_remark).write_text("=1+1\\n")
"""
EXPERIMENTS = """
    import os
    import numpy
    from sisyphus import tk
    from i6_serialization import Assign, Collection, PartialImport, ReturnnConfig, Unhashed
    from lab.jobs import Model, ScoreJob, TrainJob

    def experiment(name, lr, dim, start=None):
        step = PartialImport(
            code_object_path="lab.steps.train", unhashed_package_root=None,
            hashed_arguments={"scale": dim / 8}, unhashed_arguments={},
        )
        options = {"learning_rate": numpy.float64(lr), "workers": Unhashed(2), "mask": lambda x: x}
        epilog = [Collection([Assign("model", Model(dim)), step, Assign("mask", options.pop("mask"))])]
        job = TrainJob(ReturnnConfig(options, python_epilog=epilog), start)
        job.add_alias(f"ctc/{name}/training")
        for corpus, offset in (("dev", 0), ("test", 0.5)):
            score = ScoreJob(job.out_model, offset)
            score.add_alias(f"ctc/{name}/{corpus}/score")
            tk.register_output(f"ctc/{name}/{corpus}/wer", score.out_wer)
        tk.register_output(f"ctc/{name}/details", score.out_details)
        tk.register_output(f"ctc/{name}/remark.txt", score.out_remark)
        return job

    def py():
        small = experiment("small", float(os.environ.get("SMALL_LR", 0.5)), 8)
        experiment("copy", 0.5, 8)
        experiment("tuned", 0.25, 16, small.out_model)

    def outputs():
        return {"model": experiment("small", 0.5, 8).out_model}
"""


def create(folder):
    pytest.importorskip("numpy")
    files = {"settings.py": SISYPHUS_SETTINGS, "recipe/lab/__init__.py": "", "recipe/lab/jobs.py": JOBS}
    write_files(folder, {**files, "config/exp.py": EXPERIMENTS})
    (folder / "work").mkdir()


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("setup")
    create(folder)
    run_manager(folder, "config/exp.py")
    return folder


def table(setup, *arguments, reference=True, **variables):
    result = run_command("table", *arguments, "--format=json", cwd=setup, reference=reference, check=True, **variables)
    return {row.pop("name"): row for row in json.loads(result.stdout)}


def listing(folder):
    return {(parent, name, os.lstat(f"{parent}/{name}").st_mtime) for parent, _, ns in os.walk(folder) for name in ns}


def test_results_follow_from_each_job_up_to_the_next_experiment(setup):
    before = listing(setup / "work")
    rows = table(setup, "config/exp.py", "--result", "wer", "--result", "details,remark", "--sort", "dev/wer")
    assert list(rows) == ["ctc/tuned/training", "ctc/copy/training", "ctc/small/training"]
    tuned, copy, small = rows.values()
    assert small == {
        "job": copy["job"],
        "same_as": "ctc/copy/training",
        "learning_rate": 0.5,
        "dim": 8,
        "scale": 1.0,
        "start": None,
        "dev/wer": 5.0,
        "test/wer": 5.5,
        "details.sub": 2.75,
        "details.words": 7,
        "remark.txt": "=1+1",
    }
    assert copy == {**small, "same_as": "ctc/small/training"}
    assert (tuned["dev/wer"], tuned["same_as"], tuned["start"]) == (2.5, None, f"{small['job']}/output/model")
    assert listing(setup / "work") == before


def test_a_stale_link_gives_no_result(setup):
    assert "5.0" in (setup / "output/ctc/small/dev/wer").read_text()
    rows = table(setup, "config/exp.py", "--result", "dev/wer", SMALL_LR="0.7")
    assert [row["dev/wer"] for row in rows.values()] == [5.0, None, None]


def test_the_file_of_an_unfinished_job_is_no_result(setup, tmp_path):
    shutil.copytree(setup, tmp_path / "setup", symlinks=True)
    name = os.path.basename(os.path.realpath(setup / "alias/ctc/tuned/dev/score"))
    (tmp_path / "setup/work/lab/jobs" / name / "finished").unlink()
    (row,) = table(tmp_path / "setup", "config/exp.py", "--only", "tuned", "--result", "wer").values()
    assert (row["dev/wer"], row["test/wer"]) == (None, 3.0)


def test_folders_give_the_values_of_the_graph_without_any_import(setup, tmp_path):
    folders = sorted(setup.glob("work/lab/jobs/TrainJob.*"))
    saved = table(tmp_path, *folders, "--columns", "*", "--result", "model", reference=False)
    live = table(setup, "config/exp.py", "--columns", "*")
    assert saved.keys() == live.keys()
    for name, row in saved.items():
        assert row.pop("model") == row["learning_rate"]
        assert row.pop("mask").startswith("<lambda #") and live[name].pop("mask")
        assert row.pop("config.model") == live[name].pop("model")
        assert row == live[name]


def test_an_old_folder_stands_beside_the_graph(setup):
    rows = table(setup, "config/exp.py", "alias/ctc/tuned/training", "--only", "tuned", "--result", "dev/wer")
    assert [row["dev/wer"] for row in rows.values()] == [2.5]


def test_a_damaged_folder_is_named_and_hides_no_other(setup, tmp_path):
    first, second = (shutil.copytree(f, tmp_path / f.name, symlinks=True) for f in setup.glob("work/**/TrainJob.*"))
    (first / "job.save").write_bytes(b"cut off")
    result = run_command("table", first, second, check=True)
    assert second.name in result.stdout and first.name not in result.stdout and first.name in result.stderr
    assert run_command("table", first).returncode == 2


def test_an_unknown_result_is_an_empty_column_and_a_note(setup):
    result = run_command("table", "config/exp.py", "--result", "wre", "--format=csv", cwd=setup, reference=True)
    heading, *rows = result.stdout.splitlines()
    assert heading.endswith(",wre") and all(row.endswith(",") for row in rows) and "there are wer" in result.stderr


def test_a_function_that_registers_outputs_and_returns_a_dict_stays_a_graph(setup):
    result = run_command("hash", "config/exp.py:outputs", cwd=setup, reference=True, check=True)
    assert "lab/jobs/TrainJob." in result.stdout and "--single" in result.stderr
    single = run_command("hash", "config/exp.py:outputs", "--single", cwd=setup, reference=True, check=True)
    assert len(single.stdout.strip()) == 12


@pytest.mark.parametrize("pinned", ["2023"], indirect=True)
def test_the_oldest_sisyphus_and_its_packed_folders(tmp_path, pinned):
    create(tmp_path)
    run_manager(tmp_path, "config/exp.py", pinned)
    for folder in tmp_path.glob("work/lab/jobs/*"):  # as the clean-up does, which would run beside this test
        with tarfile.open(folder / "finished.tar.gz", "w:gz") as archive:
            for name in ("job.save", "finished"):
                archive.add(folder / name, name)
                (folder / name).unlink()
    live = table(tmp_path, "config/exp.py", "--result", "test/wer", reference=pinned)
    assert [row.pop("test/wer") for row in live.values()] == [5.5, 5.5, 3.0]
    assert table(tmp_path, *tmp_path.glob("work/lab/jobs/TrainJob.*"), reference=False) == live


def test_the_final_scores_of_a_real_training(tmp_path):
    pytest.importorskip("torch")
    control = pytest.importorskip("returnn.learning_rate_control")
    create(tmp_path)
    (tmp_path / "recipe" / "recipes").symlink_to(ROOT / "recipes")
    run_manager(tmp_path, "recipes.sisyphus_jobs.py")
    file = tmp_path / "output/tagger/learning_rates"
    last = control.ConstantLearningRate(default_learning_rate=1.0, filename=str(file)).epoch_data[2].error
    for target in ("recipes.sisyphus_jobs.py", file.resolve().parent.parent):
        rows = table(tmp_path, target, "--only", "Training", "--result", "dev_loss_ce,epoch", "--columns", "hidden_dim")
        (row,) = rows.values()
        assert (row["dev_loss_ce"], row["epoch"], row["hidden_dim"]) == (last["dev_loss_ce"], 2, 32)
