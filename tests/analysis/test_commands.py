import json
import signal

import pytest

from tests.support import run_command, run_python, write_files

RECIPE = """
    from i6_serialization import CodeFromFunction, Collection, ReturnnConfig, Select, generator

    SCALE = 2

    class Loss:
        power = 1

    def scaled(x):
        y = x * SCALE
        return y

    def step(x):
        return scaled(x) ** Loss.power

    def make(dim):
        epilog = Collection([CodeFromFunction("step", step)])
        return ReturnnConfig({"dim": dim, "lr": 0.1}, {"device": "cpu"}, python_epilog=epilog)

    config = make(8)
    configs = {f"dim_{dim}": make(dim) for dim in (8, 16, 32)}
    space = generator(lambda: make(Select([1, 2, 3, 4], uid="dim")))

    shared, looped = {}, {}
    for dim in (1, 2, 3):
        shared["dim"] = dim
        looped[f"run_{dim}"] = ReturnnConfig(shared)
"""


@pytest.fixture
def run(tmp_path):
    """Run a command on the recipe with some texts replaced; return status, output lines and errors."""

    def command(line, *edits):
        text = RECIPE
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        write_files(tmp_path, {"new/exp.py": text, "old/exp.py": RECIPE})
        result = run_command(*line.split(), cwd=tmp_path / "new", PYTHONDONTWRITEBYTECODE="1")
        return result.returncode, result.stdout.splitlines(), result.stderr

    return command


def test_verify_names_a_cause_once_and_lock_accepts_it(run):
    assert run("lock exp.py:configs") == (0, ["hashes.lock: locked 3 configs"], "")
    assert run("verify exp.py:configs") == (0, ["3 configs unchanged"], "")
    status, lines, _ = run("verify exp.py:configs", ("0.1", "0.2"))
    assert (status, lines[3:]) == (1, ['  config["lr"]: 0.1 -> 0.2', "0 configs unchanged, 3 changed"])
    status, lines, _ = run("verify exp.py:configs --json", ("0.1", "0.2"))
    change = {"path": 'config["lr"]', "old": "0.1", "new": "0.2", "hashed": True}
    assert [entry["changes"] for entry in json.loads("".join(lines))["entries"]] == [[change]] * 3
    assert run("lock exp.py:configs", ("0.1", "0.2"))[1] == ["hashes.lock: locked 3 configs (3 changed)"]


def test_new_experiments_pass_unless_strict(run):
    run("lock exp.py:configs")
    assert run("verify exp.py:configs", ("32)", "32, 64)"))[:2] == (0, ["new: dim_64", "3 configs unchanged, 1 new"])
    assert run("verify exp.py:configs --strict", ("32)", "32, 64)"))[0] == 1


def test_carried_code_and_values_warn(run):
    run("lock exp.py:config")
    edits = ("SCALE = 2", "SCALE = 3"), ("x * SCALE", "x / SCALE"), ("power = 1", "power = 2"), ("cpu", "gpu")
    status, lines, _ = run("verify exp.py:config", *edits)
    assert status == 0 and lines[0].startswith("warning: same hash, other behaviour: config ")
    assert lines[1:] == [
        "  python_epilog[0].code:",
        "    -     y = x * SCALE",
        "    +     y = x / SCALE",
        '  python_epilog[0].needs["Loss"]:',
        "    -     power = 1",
        "    +     power = 2",
        '  python_epilog[0].needs["SCALE"]: 2 -> 3',
        "1 config unchanged",
    ]
    assert run("verify exp.py:config --strict", *edits)[0] == 1
    assert run("verify exp.py:config --unhashed", edits[-1])[1][1] == "  post_config[\"device\"]: 'cpu' -> 'gpu'"


def test_lock_reports_experiments_that_share_a_hash(run):
    errors = run("lock exp.py:looped")[2]
    assert "run_2 has the same hash as run_1" in errors and "run_3 has the same hash as run_1" in errors


def test_a_selection_leaves_the_other_entries_alone(run):
    run("lock exp.py:space")
    assert run("verify exp.py:space --sample 2")[:2] == (0, ["2 configs unchanged"])
    assert run("lock exp.py:space --limit 1", ("0.1", "0.2"))[1] == ["hashes.lock: locked 4 configs (1 changed)"]


def test_diff_compares_two_copies_of_a_recipe(run):
    assert run("diff ../old/exp.py:config exp.py:config", ("cpu", "gpu"))[0] == 0
    status, lines, _ = run("diff ../old/exp.py:config exp.py:config", ("0.1", "0.2"))
    assert (status, lines[1:]) == (1, ['  config["lr"]: 0.1 -> 0.2'])
    status, lines, _ = run("diff ../old/exp.py:space exp.py:space", ("3, 4]", "3, 5]"))
    assert (status, lines) == (1, ["vanished: dim-4", "new: dim-5", "3 configs unchanged, 1 vanished, 1 new"])
    status, _, errors = run("diff exp.py:config exp.py:configs")
    assert status == 2 and "must be alike" in errors


def test_explain_is_plain_in_a_pipe(run):
    digest = run("hash exp.py:config")[1][0]
    assert run("explain exp.py:config")[1][0] == f"{digest}  ReturnnConfig"
    assert json.loads("".join(run("explain exp.py:configs --only _8 --json")[1]))["dim_8"]["hash"] == digest


def test_lock_replaces_a_conflicted_file_but_no_other(run, tmp_path):
    status, _, errors = run("lock exp.py:config --file ../old/exp.py")
    assert status == 2 and "no lock file" in errors and "SCALE" in (tmp_path / "old/exp.py").read_text()
    (tmp_path / "new/hashes.lock").write_text("i6-serialization lock 1\n<<<<<<< HEAD\n")
    status, _, errors = run("verify exp.py:config")
    assert status == 2 and "hashes.lock, line 2: a merge" in errors
    assert "written anew" in run("lock exp.py:config")[2]
    status, _, errors = run("lock exp.py")
    assert status == 2 and "FILE.py:NAME" in errors and run("verify exp.py:config")[0] == 0


def test_a_lock_that_is_killed_while_it_writes_leaves_the_old_file(run, tmp_path):
    run("lock exp.py:config")
    before = (tmp_path / "new/hashes.lock").read_bytes()
    # The kernel kills a process that writes past this limit.
    code = (
        "import resource, signal, sys; from i6_serialization.cli.main import main;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); main(['lock', 'exp.py:configs'])"
    )
    assert run_python("-B", "-c", code, cwd=tmp_path / "new", check=False).returncode == -signal.SIGXFSZ
    assert (tmp_path / "new/hashes.lock").read_bytes() == before
