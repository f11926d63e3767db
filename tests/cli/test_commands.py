import os
import subprocess
import sys

import pytest

from tests.support import ROOT, environment, execute, run_code, run_command, run_python, write_files

RECIPE = """
    from i6_serialization import *
    print("chatter")

    def step(): ...

    config = ReturnnConfig({"step": step, "name": "ü"})
    many = {"small": ReturnnConfig({"dim": 1}), "group/large": ReturnnConfig({"dim": 2})}
    collection = Collection([Assign("a", 1)])
    def make():
        return many
    def needs(argument): ...
    number = 3
    empty = {}
    outside = {**many, "../up": config}
    escape = {**many, "\\x1b[2J": config}
    unhashable = ReturnnConfig({"f": lambda: 0})
    unwritable = ReturnnConfig({}, {"f": (n for n in [1])})
    def failing():
        return helper()
    def helper():
        return Import("nodots")
    def exits():
        raise SystemExit(0)
"""


@pytest.fixture
def command(tmp_path):
    write_files(tmp_path, {"exp.py": RECIPE})
    return lambda *arguments, **options: run_command(*arguments, cwd=tmp_path, **options)


def test_write_show_and_hash_agree(command, tmp_path):
    name, digest, file = command("write", "exp.py:config", "-o", "out").stdout.split()
    assert (name, file) == ("config", f"out/config.{digest}/returnn.config")
    assert command("hash", "exp.py:config").stdout == command("hash", "exp:config").stdout == f"{digest}\n"
    assert command("show", "exp.py:config").stdout == (tmp_path / file).read_text("utf-8")
    assert run_code("import exp; print(exp.short_hash(exp.config))", cwd=tmp_path).split()[-1] == digest


@pytest.mark.parametrize("name", ["many", "make"])
def test_several_configs(command, tmp_path, name):
    rows = [line.split() for line in command("write", f"exp.py:{name}", "-o", "out").stdout.splitlines()]
    assert [(row[0], execute((tmp_path / row[2]).read_text())["dim"]) for row in rows] == [
        ("small", 1),
        ("group/large", 2),
    ]
    assert command("hash", f"exp.py:{name}").stdout.split() == [*rows[0][:2], *rows[1][:2]]
    assert "# ---- group/large ----\n#!rnn.py\n\ndim = 2\n" in command("show", f"exp.py:{name}").stdout


def test_a_collection_becomes_a_file_that_returnn_reads(command):
    assert command("show", "exp.py:collection").stdout == "#!rnn.py\n\na = 1\n"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("exp.py", "gives no config"),
        ("exp.py:", "needs a place and a name"),
        ("missing.py:config", "no file missing.py"),
        ("missing.module:config", "no module 'missing'"),
        ("..:config", "neither"),
        ("exp.py:confg", "did you mean config?"),
        ("exp.py:number", "of type int"),
        ("exp.py:needs", "without arguments"),
        ("exp.py:empty", "holds no config"),
        ("exp.py:outside", "would lead out of"),
        ("exp.py:escape", "unprintable"),
        ("exp.py:exits", "the recipe exited"),
        ("exp.py:unhashable", "unhashable: cannot hash value.config['f']"),
        ("exp.py:unwritable", "unwritable: cannot write f (of type generator)"),
    ],
)
def test_a_mistake_gets_one_line(command, target, cause):
    result = command("write", target, "-o", "out")
    (line,) = result.stderr.removeprefix("chatter\n").splitlines()
    assert result.returncode == 2 and cause in line and "\x1b" not in line


@pytest.mark.parametrize("name", ["outside", "escape"])
def test_a_bad_name_is_refused_before_any_config_is_written(command, tmp_path, name):
    assert command("write", f"exp.py:{name}", "-o", "out").returncode == 2
    assert not (tmp_path / "out").exists()


def test_an_output_that_is_no_folder(command):
    result = command("write", "exp.py:config", "-o", "exp.py")
    assert result.returncode == 2 and result.stderr.endswith("Not a directory\n")


def test_an_exception_shows_the_users_frames_only(command):
    result = command("hash", "exp.py:failing")
    files = [line for line in result.stderr.splitlines() if line.startswith("  File ")]
    assert [line.rpartition(" in ")[2] for line in files] == ["failing", "helper"]
    assert result.returncode == 2 and "'nodots' names no module" in result.stderr


@pytest.mark.parametrize(("source", "shown"), [("x = (", "SyntaxError"), ("import absent", "No module named 'absent'")])
def test_a_broken_recipe_shows_its_line(command, tmp_path, source, shown):
    write_files(tmp_path, {"broken.py": source})
    error = command("hash", "broken:x").stderr
    assert shown in error and 'broken.py", line 1' in error and "importlib" not in error


NAMED = "from i6_serialization import ReturnnConfig\nconfig = ReturnnConfig({'module': __name__})\n"


@pytest.mark.parametrize(
    ("file", "packages", "cwd", "module"),
    [
        ("lab/asr/exp.py", ["lab", "lab/asr"], ".", "lab.asr.exp"),
        ("lab/asr/exp.py", ["lab", "lab/asr"], "lab/asr", "lab.asr.exp"),
        ("src/lab/exp.py", ["src/lab"], ".", "lab.exp"),
        ("lab/__init__.py", [], ".", "lab"),
        ("lab/exp.py", [], ".", "lab.exp"),
        ("my runs/exp.py", [], ".", "exp"),
        ("recipe/lab/asr/exp.py", ["recipe/lab/asr"], ".", "lab.asr.exp"),
        ("config/exp.py", [], ".", "config.exp"),
    ],
)
def test_a_file_gets_the_name_that_an_import_would_give_it(tmp_path, file, packages, cwd, module):
    write_files(tmp_path, {file: NAMED, **{f"{package}/__init__.py": "" for package in packages}})
    result = run_command("show", f"{tmp_path / file}:config", cwd=tmp_path / cwd, check=True)
    assert execute(result.stdout)["module"] == module


@pytest.mark.parametrize(("file", "cause"), [("sys.py", "another module"), ("exp.v2.py", "a dot in its name")])
def test_a_file_that_cannot_be_imported_by_name(command, tmp_path, file, cause):
    write_files(tmp_path, {file: NAMED})
    assert cause in command("hash", f"{file}:config").stderr


def test_a_recipe_as_windows_saves_it(command, tmp_path):
    clean = command("hash", "exp.py:config").stdout
    (tmp_path / "exp.py").write_bytes(b"\xef\xbb\xbf" + (tmp_path / "exp.py").read_bytes().replace(b"\n", b"\r\n"))
    assert command("hash", "exp.py:config").stdout == clean != ""


def test_a_closed_pipe_is_no_error(tmp_path):
    write_files(tmp_path, {"big.py": NAMED + "config.config['a'] = list(range(50000))"})
    read, write = os.pipe()
    os.close(read)
    arguments = [sys.executable, "-m", "i6_serialization", "show", "big.py:config"]
    result = subprocess.run(arguments, cwd=tmp_path, env=environment(), stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (result.returncode, result.stderr) == (141, b"")


def test_the_example_needs_no_torch():
    result = run_python("-X", "importtime", "-m", "i6_serialization", "show", "recipes/tagger.py:config", cwd=ROOT)
    assert "def get_model" in result.stdout and " torch\n" not in result.stderr
