import collections
import json
import pathlib
import shutil
import subprocess

import pytest

from i6_serialization import ExternalImport, Import, Path, ReturnnConfig, SameHashWarning, assert_locked
from i6_serialization.analysis.comparison.report import Report
from i6_serialization.analysis.lock.reader import parse_lock, read_lock
from i6_serialization.analysis.lock.writer import lock_text
from i6_serialization.analysis.lock_errors import LockFileError
from tests.analysis import sample
from tests.analysis.test_lock import SAMPLE, snapshot
from tests.support import run_code, run_command, write_files
from tests.watch.lab import write_lab

FORMAT_2 = pathlib.Path(__file__).with_name("sample_2.lock")
WARNING = "warning: same hash, other behaviour: "


@pytest.fixture
def run(tmp_path):
    def command(line, reference=False):
        return run_command(*line.split(), cwd=tmp_path, reference=reference, PYTHONDONTWRITEBYTECODE="1")

    return command


@pytest.fixture
def edit(tmp_path):
    def replace(name, old, new):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new))

    return replace


def lab_configs(folder):
    external = ExternalImport(Path(str(folder), hash_overwrite="models"))
    imports = {"model": Import("lab.Model"), "step": Import("lab.nets.train_step", import_as="step")}
    return {name: ReturnnConfig({}, python_epilog=[external, each]) for name, each in imports.items()}


def test_the_sample_of_format_2_has_the_digests_of_today(tmp_path, monkeypatch):
    """The file stays as it is: every later release, under every Python, must find no edit in it."""
    monkeypatch.chdir(tmp_path)
    write_lab(tmp_path / "models")
    text = FORMAT_2.read_text(encoding="utf-8")
    assert lock_text(snapshot(lab_configs(tmp_path / "models"))) == text == lock_text(read_lock(FORMAT_2))
    write_lab(tmp_path / "models", ("infinity=True", "infinity=False"))
    with pytest.warns(SameHashWarning, match=r"step \w+\n  models/lab/nets.py: lab.nets.train_step has changed$"):
        assert_locked(lab_configs(tmp_path / "models"), FORMAT_2)


def test_a_renamed_config_is_still_watched():
    def configs(name, *keys):
        return snapshot({name: ReturnnConfig({"layers": collections.OrderedDict.fromkeys(keys)})})

    report = Report(configs("old", "a", "b"), configs("new", "b", "a"))
    assert report.counts() == ["1 renamed"] and report.warnings()[0].startswith(f"{WARNING}new")


def test_format_1_verifies_with_a_note():
    report = Report(read_lock(SAMPLE), snapshot(sample.configs))
    assert report.holds and not report.warnings() and "format 1, which watches no code" in report.notes()[-1]


def test_the_checksum_covers_an_entrys_code():
    lines = [line for line in FORMAT_2.read_text(encoding="utf-8").split("\n") if not line.startswith("  code")]
    with pytest.raises(LockFileError, match="was edited"):
        parse_lock("\n".join(lines), "f")


def test_an_edit_is_still_reported_if_a_merge_has_dropped_the_old_definitions(tmp_path):
    lines = [line for line in FORMAT_2.read_text(encoding="utf-8").split("\n") if not line.startswith("code")]
    write_lab(tmp_path, ("infinity=True", "infinity=False"))
    heading, edit = Report(parse_lock("\n".join(lines), "f"), snapshot(lab_configs(tmp_path))).warnings()
    assert heading.startswith(f"{WARNING}step") and "lab.nets.train_step" in edit


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_clean_merge_that_drops_a_shared_value_is_read(tmp_path):
    def configs(**sizes):
        return {name: [name, {f"layer_{i}": {"n": n} for i in range(12)}] for name, n in sizes.items()}

    rest = {"b": 1, "m": 2, "n": 3, "z": 4}
    for name, sizes in {"base": {"a": 1}, "ours": {}, "theirs": {"a": 1, "mm": 1}}.items():
        (tmp_path / name).write_text(lock_text(snapshot(configs(**rest, **sizes))))
    subprocess.run(["git", "merge-file", "ours", "base", "theirs"], cwd=tmp_path, check=True)
    merged = parse_lock(lock_text(read_lock(tmp_path / "ours")), "f")
    assert Report(merged, snapshot(configs(**rest, mm=1))).text() == "5 configs unchanged"
    assert [pair.old for pair in Report(merged, snapshot(configs(**rest, mm=5))).changed] == ["mm"]


def test_every_way_to_name_code_is_watched_and_no_model_is_imported(tmp_path, run, edit):
    recipe = """
        import collections, functools
        import own.values
        from own.values import Scaler, scale
        from i6_serialization import *

        def carried(x):
            return own.values.scale(x)

        def pasted(x):
            # a comment
            from own.model import step
            return step(x), 1

        def config(*epilog, **options):
            return ReturnnConfig(options, python_epilog=list(epilog))

        arguments = dict(unhashed_package_root="own", hashed_arguments={}, unhashed_arguments={})
        configs = {
            "partial import": config(Collection([PartialImport(code_object_path="own.model.step", **arguments)])),
            "call import": config(CallImport(code_object_path="own.model.step", import_as="f", **arguments)),
            "unhashed import": config(Collection([Import("own.model.step", use_for_hash=False)])),
            "text": config("from own.model import step"),
            "pasted": config(pasted),
            "carried": config(CodeFromFunction("f", carried)),
            "function": config(f=scale),
            "class": config(f=[Scaler]),
            "partial": config(f=functools.partial(scale, 1)),
            "instance": config(Assign("f", Scaler(), unhashed_package_root="own")),
            "other": config(CodeFromFile("snippet.py"), f=collections.OrderedDict(a=1, b=2)),
            "data": config(f=Path("/data/100h", hash_overwrite="train")),
        }
    """
    values = """
        from .constants import FACTOR
        def scale(x): return x * FACTOR
        class Scaler:
            def __call__(self, x): return scale(x)
    """
    model = "raise SystemExit('imported')\nfrom .constants import FACTOR\ndef step(x): return x + FACTOR"
    files = {"own/values.py": values, "own/model.py": model, "own/constants.py": "FACTOR = 2", "snippet.py": "x = 1"}
    write_files(tmp_path, {"exp.py": recipe, **files})
    assert run("lock exp.py:configs").returncode == 0
    edit("exp.py", "a comment", "another one")
    edit("snippet.py", "1", "1  # one")
    edit("exp.py", "100h", "960h")
    result = run("verify exp.py:configs --strict --unhashed")
    assert (result.returncode, result.stderr) == (0, "") and "'/data/100h' -> '/data/960h'" in result.stdout

    edit("own/constants.py", "2", "3")
    (code,) = json.loads(run("verify exp.py:configs --json").stdout)["code"]
    assert (code["definition"], code["file"], len(code["reused"])) == ("own.constants.FACTOR", "own/constants.py", 10)

    edit("own/constants.py", "3", "2")
    edit("exp.py", "step(x), 1", "step(x), 2")
    edit("exp.py", "a=1, b=2", "b=2, a=1")
    edit("snippet.py", "1", "2")
    result = run("verify exp.py:configs --strict")
    assert result.returncode == 1 and result.stdout.count(WARNING) == 2
    assert all(step in result.stdout for step in ('source["pasted"]', ".content", '["f"].keys()'))


def test_the_methods_of_a_written_object_are_watched_and_its_fields_are_not(tmp_path, run, edit):
    sizes = """
        from dataclasses import dataclass
        from i6_serialization import added_later

        class Base:
            def heads(self): return self.dim // 64

        @dataclass
        class Sizes(Base):
            dim: int = 256
            @property
            def inner(self): return 4 * self.dim
            def wider(self): return Sizes(self.dim + 1)
    """
    recipe = """
        from i6_serialization import *
        from sizes import Sizes

        arguments = dict(unhashed_package_root=None, hashed_arguments={}, unhashed_arguments={"s": Sizes(8)})
        configs = {
            "plain": Sizes(8),
            "option": ReturnnConfig({"sizes": [Sizes(8)]}),
            "argument": Collection([PartialImport(code_object_path="builtins.dict", **arguments)]),
        }
    """
    write_files(tmp_path, {"sizes.py": sizes, "exp.py": recipe})
    assert run("lock exp.py:configs").returncode == 0
    edit("sizes.py", "dim: int = 256", "dim: int = 512\n    bias: bool = True")
    edit("sizes.py", "@dataclass", "@added_later('bias')\n@dataclass")
    assert run("verify exp.py:configs --strict").stdout == "3 configs unchanged\n"

    edit("sizes.py", "64", "32")
    edit("sizes.py", "4 *", "2 *")
    code = json.loads(run("verify exp.py:configs --json").stdout)["code"]
    assert {each["definition"]: len(each["reused"]) for each in code} == {"sizes.Base.heads": 3, "sizes.Sizes.inner": 3}


def test_add_records_only_what_is_new_and_lock_says_what_it_accepts(tmp_path, run, edit):
    recipe = """
        from i6_serialization import Import, ReturnnConfig
        rates = {"a": 1, "b": 2}
        configs = {name: ReturnnConfig({"lr": lr}, python_epilog=[Import("own.f")]) for name, lr in rates.items()}
    """
    write_files(tmp_path, {"exp.py": recipe, "own.py": "import absent\ndef f(): return absent.g(1)"})
    assert "not found here: absent" in run("lock exp.py:configs --add").stderr
    edit("own.py", "1", "2")
    edit("exp.py", '"b": 2', '"renamed": 2, "c": 3')
    result = run("lock exp.py:configs --add")
    assert result.returncode == 0 and result.stdout.endswith("locked 3 configs (1 renamed, 1 new)\n")
    report = json.loads(run("verify exp.py:configs --json").stdout)
    assert report["same_hash"] and not report["new"] and report["code"][0]["reused"] == ["a", "renamed"]

    before = (tmp_path / "hashes.lock").read_bytes()
    for old, new, word in (('"a": 1', '"a": 5, "d": 6', "changed: a"), ('"a": 5, ', "", "vanished: a")):
        edit("exp.py", old, new)
        result = run("lock exp.py:configs --add")
        assert result.returncode == 1 and word in result.stdout and (tmp_path / "hashes.lock").read_bytes() == before

    result = run("lock exp.py:configs")
    assert "own.py: own.f has changed" in result.stdout and "no longer warns" in result.stdout
    assert run("verify exp.py:configs --strict").returncode == 0


GRAPH = """
    from sisyphus import Job, tk
    from i6_core.returnn import ReturnnConfig, ReturnnTrainingJob
    from i6_experiments.common.setups.returnn_pytorch.serialization import Collection
    from i6_experiments.common.setups.serialization import PartialImport
    from i6_serialization import assert_locked

    def train(name):
        model = PartialImport(code_object_path="v1.net.Model", unhashed_package_root="v1",
                              hashed_arguments={"dropout": 0.125}, unhashed_arguments={"debug": 1})
        config = ReturnnConfig({"learning_rate": 0.01}, {"backend": "torch"}, python_epilog=[Collection([model])])
        job = ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/python"), returnn_root=tk.Path("/returnn"))
        tk.register_output(name, job.out_learning_rates)
        return job

    def py():
        train("base")
        assert_locked(tk.sis_graph, "hashes.lock")
"""


@pytest.mark.reference
def test_a_graph_of_upstreams_classes_that_guards_itself(tmp_path, run, edit):
    models = {f"recipe/v{n}/net.py": f"class Model:\n    size = {n}" for n in (1, 2)}
    write_files(tmp_path, {"config/x.py": GRAPH, "settings.py": "", **models})
    assert run("lock config/x.py", True).returncode == 0
    edit("config/x.py", "returnn_pytorch.serialization import Collection", "serialization import Call")
    edit("config/x.py", "import assert_locked", "import assert_locked, PartialImport, TorchCollection as Collection")
    edit("config/x.py", "v1", "v2")
    edit("config/x.py", '"debug": 1', '"debug": 2')
    edit("config/x.py", 'train("base")', 'train("base"), train("again").returnn_config.config.update(learning_rate=5)')
    result = run("verify config/x.py --unhashed", True)
    assert result.returncode == 0
    for line in (
        "new: output 'again' of ReturnnTrainingJob.",
        "  recipe/v2/net.py: v2.net.Model differs from v1.net.Model",
        '  returnn_config.config["learning_rate"]: (absent) -> 5',
        '.unhashed_arguments["debug"]: 1 -> 2',
    ):
        assert line in result.stdout
    edit("config/x.py", "0.125", "0.375")
    assert '["dropout"]: 0.125 -> 0.375' in run("verify config/x.py", True).stdout


@pytest.mark.reference
def test_an_argument_that_is_edited_after_its_job_was_made_warns(tmp_path):
    code = """
        from i6_core.returnn import WriteReturnnConfigJob
        from i6_serialization import ReturnnConfig
        from i6_serialization.analysis.comparison.report import Report
        from tests.analysis.test_lock import snapshot

        job = WriteReturnnConfigJob(ReturnnConfig({"lr": 1}))
        old = snapshot({"a": job})
        job.returnn_config.config["lr"] = 2
        print(*Report(old, snapshot({"a": job})).warnings()[1:])
    """
    assert run_code(code, cwd=tmp_path, reference=True) == '  returnn_config.config["lr"]: 1 -> 2\n'


@pytest.mark.reference
def test_jobs_that_come_after_results_are_noted(tmp_path, run, edit):
    config = """
        from sisyphus import Job, tk

        class Step(Job):
            def __init__(self, size):
                self.out = self.output_path("out")

        class Summary(Step):
            def update(self): ...

        async def py():
            tk.register_output("first", Summary(1).out)
            tk.register_output("second", Step(2).out)
            await tk.async_run(tk.Path("work/result"))
            for size in range(3, 9):
                tk.register_output(f"later_{size}", Step(size).out)
    """
    write_files(tmp_path, {"config/x.py": config, "settings.py": "", "work/result": ""})
    assert "not covered, for jobs of Summary" in run("lock config/x.py", True).stderr
    assert len(run("explain config/x.py", True).stdout.splitlines()) == 8  # only listed
    shutil.rmtree(tmp_path / "work")
    result = run("verify config/x.py --strict", True)
    assert result.returncode == 0 and "6 locked jobs may come after" in result.stderr
    assert "6 jobs that may come after a wait" in run("lock config/x.py", True).stderr
    edit("config/x.py", 'tk.register_output("second", Step(2).out)', "")
    assert "vanished: Step." in run("verify config/x.py", True).stdout


@pytest.mark.reference
def test_a_job_with_a_new_id_and_name_is_not_taken_for_one_after_a_wait(tmp_path, run, edit):
    config = """
        from sisyphus import Job, tk

        class Step(Job):
            def __init__(self, size):
                self.out = self.output_path("out")

        async def py():
            for size in (1, 2):
                tk.register_output(f"size_{size}", Step(size).out)
                await tk.async_run(tk.Path(f"work/result_{size}"))
    """
    write_files(tmp_path, {"config/x.py": config, "settings.py": "", "work/result_1": "", "work/result_2": ""})
    run("lock config/x.py", True)
    edit("config/x.py", "(1, 2)", "(3, 2)")
    result = run("verify config/x.py", True)
    assert result.returncode == 1 and "-> 3" in result.stdout and "some jobs are not locked" in result.stderr


@pytest.mark.reference
def test_a_later_option_that_leads_to_a_changed_job_is_a_warning(tmp_path):
    code = """
        from i6_core.returnn import ReturnnTrainingJob, WriteReturnnConfigJob
        from sisyphus import tk
        from i6_serialization import ReturnnConfig, explain
        from i6_serialization.analysis.comparison.report import Report
        from tests.analysis.test_lock import snapshot

        config = ReturnnConfig({"backend": "torch"})
        job = ReturnnTrainingJob(config, returnn_python_exe=tk.Path("/python"), returnn_root=tk.Path("/returnn"))
        assert ".config: {}" not in str(explain(job))

        def preloading(size):
            source = WriteReturnnConfigJob(ReturnnConfig({"n": size}))
            job.returnn_config.config["preload"] = source.out_returnn_config_file
            return snapshot({"a": job})

        print(*Report(preloading(1), preloading(2)).warnings())
    """
    assert 'returnn_config.config["preload"].creator: Write' in run_code(code, cwd=tmp_path, reference=True)


@pytest.mark.reference
def test_jobs_are_shown_by_their_ids_and_rasr_options_by_their_names(tmp_path):
    code = """
        from i6_core.rasr import RasrConfig, WriteRasrConfigJob
        from i6_serialization import diff, explain

        def job(size, level):
            config, post = RasrConfig(), RasrConfig()
            config.size, post["*"].log.level = size, level
            return WriteRasrConfigJob(config, post)

        old, new = job(1, 1), job(2, 2)
        assert str(explain(old)).split()[0] == old.job_id().rpartition(".")[2]
        assert str(diff(old, new)).splitlines()[0] == f"other hash: {old.job_id()} -> {new.job_id()}"
        print(diff(old, new).changes[-1])
    """
    assert run_code(code, cwd=tmp_path, reference=True) == 'post_config["*"]["log"]["level"]: 1 -> 2\n'
