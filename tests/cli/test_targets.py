"""Sisyphus's spellings of a target, several targets, and what loading one must not get wrong."""

import os

import pytest

from tests.support import REFERENCE, run_code, run_command, write_files

JOBS = """
    import functools
    from sisyphus import Job, tk

    class Step(Job):
        def __init__(self, source):
            self.out = self.output_path("out")

    def keep(name):
        job = Step(name)
        tk.register_output(str(name), job.out)
        return job

    once = functools.cache(keep)
"""
CONFIG = """
    from i6_serialization import ReturnnConfig
    from jobs import Step, keep, once

    def py():
        once("py")

    def f(a, b=""):
        keep(f"f{a}{b}")

    def main():
        job = keep("first")
        keep("second")
        return job

    def configured():
        keep("beside")
        return ReturnnConfig({})
"""
FILES = {
    "settings.py": "",
    "recipe/jobs.py": JOBS,
    "recipe/lab/exp.py": "from jobs import keep\ndef run(): keep('lab')",
    "config/__init__.py": "from jobs import keep\ndef main(): keep('package')",
    "config/x.py": CONFIG,
}


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, FILES)
    return lambda *arguments, **options: run_command(*arguments, cwd=tmp_path, **{"reference": True, **options})


@pytest.mark.reference
def test_several_targets_give_the_graph_that_sisyphus_loads(command, tmp_path):
    targets = ["config.x.main", "config/x.py", "config/x.f(3)", "config.x.f(4, 'a:(b)')", "config/x/f(5)"]
    targets += ["config.main", "recipe/lab/exp.run", "config.x.py", "recipe/lab.exp.run", "config.x.configured"]
    code = f"""
        from sisyphus import loader, tk
        loader.config_manager.load_configs({targets!r})
        print(*sorted(job._sis_id() for job in tk.sis_graph.jobs()))
    """
    expected = run_code(code, cwd=tmp_path, reference=True).split()
    lines = command("hash", *targets, check=True).stdout.splitlines()
    assert [line.split()[0] for line in lines] == expected and len(expected) == 9
    assert "locked 9 jobs" in command("lock", *targets).stdout


@pytest.mark.reference
def test_what_a_function_returns_does_not_hide_its_graph(command, tmp_path):
    assert "locked 2 jobs" in command("lock", "config/x.py:main").stdout
    write_files(tmp_path, {"config/y.py": "from jobs import *\ndef main(): return keep(1) and keep(2) and Step(3)"})
    assert "locked 2 jobs" in command("lock", "config/y.py:main").stdout
    result = command("lock", "config/x.py:configured")
    assert "locked 1 config" in result.stdout and "config/x.configured has those" in result.stderr


@pytest.mark.reference
def test_diff_loads_each_side_afresh(command):
    assert command("diff", "config/x.py", "config/x.py").stdout == "1 job unchanged\n"
    broken = command("diff", "config/x.f", "config/x.py")
    assert broken.returncode == 2 and broken.stderr.count("error:") == 1


@pytest.mark.reference
def test_a_clone_of_sisyphus_is_found_or_asked_for(command, tmp_path):
    assert "set PYTHONPATH" in command("hash", "config.main", reference=False).stderr
    (tmp_path / "sisyphus").mkdir()
    (tmp_path / "sisyphus/sisyphus").symlink_to(os.path.join(REFERENCE, "sisyphus"))
    assert "(output 'package')" in command("hash", "config.main", reference=False).stdout


@pytest.mark.reference
def test_a_rasr_config_is_shown_and_keeps_its_hash(command, tmp_path):
    write_files(tmp_path, {"exp.py": "from i6_core.rasr import RasrConfig\nc = RasrConfig()\nc.search.beam = 10"})
    assert command("show", "exp.py:c").stdout.split() == ["search.beam", "=", "10"]
    code = "import sisyphus.hash, exp; print(sisyphus.hash.short_hash(exp.c))"
    assert command("hash", "exp.py:c").stdout == run_code(code, cwd=tmp_path, reference=True)


PLAIN = "from i6_serialization import ReturnnConfig\nconfig = ReturnnConfig({'rate': 0.1})\n"


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        (["exp.config(x=1)"], "plain values without keywords"),
        (["exp.config(1)"], "no plain function"),
        (["exp.config", "exp.config"], "only graphs can be joined"),
        (["work/Job.abc"], "has written no RETURNN config"),
        (["AAAAAAAAAAAA"], "needs its exact hash"),
        (["work/"], "has no __init__.py"),
        (["lab/absent.main"], "no file lab/absent.py"),
    ],
)
def test_a_wrong_target_gets_its_reason(tmp_path, targets, cause):
    write_files(tmp_path, {"exp.py": PLAIN, "work/Job.abc/info": ""})
    result = run_command("show", *targets, cwd=tmp_path)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr


def test_files_go_where_the_command_was_started(tmp_path):
    write_files(tmp_path, {"lab/exp.py": f"import os\nos.chdir('lab')\n{PLAIN}"})
    run_command("lock", "lab/exp.py:config", cwd=tmp_path, check=True)
    run_command("write", "lab/exp.py:config", "-o", "out", cwd=tmp_path, check=True)
    assert sorted(os.listdir(tmp_path)) == ["hashes.lock", "lab", "out"]


def test_bytecode_hides_no_edit_of_equal_length_in_the_same_second(tmp_path):
    def edit(rate, moment):
        (tmp_path / "exp.py").write_text(PLAIN.replace("0.1", rate))
        os.utime(tmp_path / "exp.py", (moment, moment))

    edit("0.1", 1e9 + 0.1)
    run_code("import py_compile; py_compile.compile('exp.py')", cwd=tmp_path)
    edit("0.2", 1e9 + 0.9)
    assert "rate = 0.2" in run_command("show", "exp.py:config", cwd=tmp_path).stdout
